"""Arrays of any library that follows the array API standard, such as PyTorch, JAX and CuPy."""

from typing import Any, TypeAlias

import array_api_compat as compat
import numpy as np

from .aliases import Array
from .errors import InputError

AnyArray: TypeAlias = Any  # The standard has no type for its arrays.


def namespace(array: AnyArray) -> Any:
    """The standard's functions for this array, which are called `xp` by custom."""
    return compat.array_namespace(array)


def is_foreign(values: Any) -> bool:
    """Whether this is an array of another library than NumPy."""
    return bool(compat.is_array_api_obj(values) and not compat.is_numpy_array(values))


def as_fields(values: Any) -> AnyArray:
    """Another library's floats stay as they are. Whatever else NumPy reads becomes float64."""
    fields = values if is_foreign(values) else np.asarray(values)
    xp = namespace(fields)
    if xp.isdtype(fields.dtype, "complex floating"):
        raise InputError("fields must be real; give psi as its two components, sqrt(2) (Re, Im)")
    if not is_foreign(fields):
        return np.asarray(fields, dtype=float)
    if xp.isdtype(fields.dtype, "real floating"):
        return fields
    return xp.astype(fields, xp.asarray(0.0).dtype)


def like(values: Any, fields: AnyArray) -> AnyArray:
    """A number or a table that can meet these fields without changing their type or device."""
    if isinstance(values, int | float | np.number):
        return float(values)  # NumPy's own float64 would widen a float32 array.
    if is_foreign(values):
        return values
    if not is_foreign(fields):
        return np.asarray(values)
    # A copy, since PyTorch warns of read-only memory, such as that of a stored table.
    xp = namespace(fields)
    return xp.asarray(np.array(values), dtype=fields.dtype, device=compat.device(fields))


def to_numpy(values: Any) -> Array:
    """The values on the host, wherever they were."""
    if compat.is_torch_array(values):
        values = values.detach().cpu()
        # NumPy has no bfloat16.
        return np.asarray(values.float() if values.element_size() < 4 else values)
    return np.asarray(values.get() if compat.is_cupy_array(values) else values)
