"""The fields of all replicas, which array libraries take without a copy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .aliases import Array
from .arrays import to_numpy
from .errors import InputError

# DLPack's numbers.
CPU, CUDA, CUDA_HOST = 1, 2, 3
DEFAULT_STREAM = 1


class Field(np.lib.mixins.NDArrayOperatorsMixin):
    """An array of shape (replicas, N, ..., Ly, Lx) on a simulation's device.

    It is a snapshot: later steps leave it as it is, and it outlives the simulation. Pass it to
    `from_dlpack` of NumPy, PyTorch, CuPy or JAX. In all else it acts as a NumPy array, which on a
    GPU takes one copy to the host.
    """

    def __init__(self, fields: Any) -> None:
        self._fields = fields
        self._on_host: Array | None = None
        self.shape: tuple[int, ...] = tuple(fields.shape)
        self.dtype = np.dtype(f"f{fields.itemsize}")
        self.device = "cuda" if fields.on_gpu else "cpu"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __dlpack_device__(self) -> tuple[int, int]:
        return (CUDA if self._fields.on_gpu else CPU, 0)

    def __dlpack__(
        self,
        *,
        stream: Any = None,  # The values are complete, so no stream has to wait for them.
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        fields = self._fields
        if dl_device not in (None, self.__dlpack_device__()):
            if dl_device != (CPU, 0) or copy is False:
                raise BufferError(f"this field is on {self.device}, and cannot be shared there")
            fields = fields.on_host()
        elif copy:
            fields = fields.copy()
        return fields.to_dlpack().__dlpack__(max_version=max_version)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if not self._fields.on_gpu:
            raise AttributeError("this field is not on a GPU")
        data = (self._fields.address, False)
        return {"shape": self.shape, "typestr": self.dtype.str, "data": data, "version": 3}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False and self._fields.on_gpu:
            raise ValueError("this field is on a GPU, so NumPy needs a copy of it")
        if self._on_host is None:
            self._on_host = self._fields.on_host().to_numpy()
        return np.array(self._on_host, dtype) if copy else np.asarray(self._on_host, dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # For `simulation.field *= -1`, whose result Python then assigns.
        if any(isinstance(each, Field) for each in options.get("out", ())):
            del options["out"]
        arrays = [np.asarray(each) if isinstance(each, Field) else each for each in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a Field has no attribute {name!r}")
        return getattr(np.asarray(self), name)

    def __getitem__(self, index: Any) -> Any:
        view = np.asarray(self).view()
        view.flags.writeable = False
        return view[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        raise InputError(
            "a Field is a snapshot; change a copy, and assign that: "
            "phi = simulation.field.copy(); phi[...] = ...; simulation.field = phi"
        )

    def __iter__(self) -> Iterator[Array]:
        return iter(np.asarray(self[:]))

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"Field(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"


def for_assignment(values: Any) -> Any:
    """A user's fields as the native module takes them: where they are, if that is a GPU."""
    values = values.detach() if hasattr(values, "detach") else values
    if hasattr(values, "__dlpack_device__") and values.__dlpack_device__()[0] not in (
        CPU,
        CUDA_HOST,
    ):
        return values.__dlpack__(stream=DEFAULT_STREAM)
    array = to_numpy(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"field: must hold real numbers, not {array.dtype}")
    return np.require(array, np.float32 if array.dtype == np.float32 else float, ["C", "A"])
