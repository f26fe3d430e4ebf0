"""Values that carry their jackknife samples, so that any formula of them has an error."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Array, Floats
from .display import html_table
from .errors import InputError

BLOCKS = 64


def with_error(mean: float, error: float) -> str:
    """1.6036(12): two digits of the error, in units of the last digit."""
    if not math.isfinite(mean):
        return "-"
    if not 0 < error < math.inf:
        return f"{mean:.6g}"
    exponent = math.floor(math.log10(max(abs(mean), error)))
    if not -5 <= exponent < 7:
        return f"{with_error(mean / 10.0**exponent, error / 10.0**exponent)}e{exponent}"
    decimals = max(1 - int(f"{error:.1e}".partition("e")[2]), 0)
    digits = f"{error:.1f}" if decimals == 1 else f"{error * 10**decimals:.0f}"
    return f"{mean:.{decimals}f}({digits})"


def entries(name: str, *parts: ArrayLike) -> Iterator[tuple[Any, ...]]:
    """For each entry of arrays such as means and errors: its name, as `m[0]`, then its parts."""
    arrays = np.broadcast_arrays(*parts)
    for index in np.ndindex(arrays[0].shape):
        yield f"{name}{list(index) or ''}", *(float(each[index]) for each in arrays)


class Estimate(np.lib.mixins.NDArrayOperatorsMixin):
    """A number or an array with errors. Arithmetic and NumPy's ufuncs keep their correlations.

    The last axis of `samples` holds the value from all data, then those with one block left out.
    """

    def __init__(self, samples: ArrayLike) -> None:
        self.samples: Floats = np.asarray(samples, dtype=float)

    @classmethod
    def from_shifts(cls, mean: ArrayLike, shifts: Floats) -> "Estimate":
        centre = np.asarray(mean, dtype=float)[..., None]
        return cls(np.concatenate([centre, centre + shifts], axis=-1))

    @classmethod
    def from_series(
        cls, values: Floats, blocks: int = BLOCKS, weights: Floats | None = None
    ) -> "Estimate":
        """The mean of a column of shape (rows, replicas, ...), with `weights` for the first two."""
        weights = np.ones(values.shape[:2]) if weights is None else weights
        parts = list(zip(*(split_into_blocks(x, blocks) for x in (values, weights)), strict=True))
        sums = np.stack([np.tensordot(own, part, 1) for part, own in parts], axis=-1)
        shares = np.array([own.sum() for _, own in parts])
        mean = sums.sum(axis=-1) / shares.sum()
        rest = np.maximum(shares.sum() - shares, 1e-12 * shares.sum())
        return cls.from_shifts(mean, (np.multiply.outer(mean, shares) - sums) / rest)

    @classmethod
    def from_replicas(cls, values: Floats) -> "Estimate":
        """For each row of a column of shape (rows, replicas, ...), the mean over the replicas."""
        rows, replicas = values.shape[:2]
        if rows == 0:
            raise InputError("there are no measurements yet")
        if replicas < 2:
            raise InputError("errors out of equilibrium need two replicas or more of each start")
        return cls.from_series(values.swapaxes(0, 1)[:, None], min(replicas, BLOCKS))

    @classmethod
    def independent(cls, means: ArrayLike, errors: ArrayLike) -> "Estimate":
        """Uncorrelated values that are known only by their errors."""
        shifts = np.diag(np.asarray(errors, dtype=float))
        count = 2 * len(shifts)
        return cls.from_shifts(
            means, np.hstack([shifts, -shifts]) * (count / (count - 1) / 2) ** 0.5
        )

    @classmethod
    def stack(cls, estimates: Sequence["Estimate"]) -> "Estimate":
        return cls(np.stack([each.samples for each in estimates]))

    @property
    def mean(self) -> Any:
        return self.samples[..., 0][()]

    @property
    def shifts(self) -> Floats:
        """What leaving out each block does to the value."""
        return np.asarray(self.samples[..., 1:] - self.samples[..., :1])

    @property
    def error(self) -> Any:
        return np.sqrt(self.blocks - 1) * self.shifts.std(axis=-1)

    @property
    def covariance(self) -> Floats:
        return np.atleast_2d(np.cov(self.shifts, bias=True)) * float(self.blocks - 1)

    @property
    def blocks(self) -> int:
        return int(self.samples.shape[-1]) - 1

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # `x += 1` passes x as `out`. Python rebinds x to the result, so a new Estimate will do.
        targets = options.pop("out", ())
        if method != "__call__" or options or any(each is not self for each in targets):
            return NotImplemented
        arrays = [
            x.samples if isinstance(x, Estimate) else np.asarray(x)[..., None] for x in inputs
        ]
        with np.errstate(invalid="ignore", divide="ignore"):
            return Estimate(ufunc(*arrays))

    __eq__ = object.__eq__
    __ne__ = object.__ne__
    __hash__ = object.__hash__

    def __getitem__(self, index: int | slice | Array) -> "Estimate":
        return Estimate(self.samples[index, :])

    def __iter__(self) -> Iterator["Estimate"]:
        return (self[index] for index in range(len(self.mean)))

    def __repr__(self) -> str:
        if self.samples.ndim == 1:
            return with_error(self.mean, self.error)
        return f"[{', '.join(map(repr, self))}]"

    def _repr_html_(self) -> str | None:
        """A single number is clearest as text."""
        if self.samples.ndim == 1:
            return None
        return html_table(
            ("index", "value"),
            [(name, with_error(*both)) for name, *both in entries("", self.mean, self.error)],
        )


def split_into_blocks(values: Floats, blocks: int) -> list[Floats]:
    """Lays the replicas of (rows, replicas, ...) end to end, and cuts them into equal blocks."""
    joined = values.swapaxes(0, 1).reshape(math.prod(values.shape[:2]), *values.shape[2:])
    if not 2 <= blocks <= len(joined):
        raise InputError(f"{len(joined)} measurements are too few for {blocks} jackknife blocks")
    return np.array_split(joined, blocks)
