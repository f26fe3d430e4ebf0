"""What lies beyond the two ends of an axis, and the waves that fit between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats
from .errors import InputError

KINDS = ("periodic", "antiperiodic", "neumann", "dirichlet")


@dataclass(frozen=True)
class Boundary:
    """`low` and `high` are the first components of Dirichlet's ghosts; the others are 0."""

    kind: str = "periodic"
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()

    @property
    def is_wall(self) -> bool:
        """Whether the axis ends, rather than closing on itself."""
        return self.kind in ("neumann", "dirichlet")

    @property
    def has_values(self) -> bool:
        return any(self.low + self.high)

    @property
    def allows_uniform_field(self) -> bool:
        """Whether a constant is one of the axis's waves."""
        return self.kind in ("periodic", "neumann")

    def ghosts(self, components: int) -> list[tuple[float, ...]]:
        """All components of Dirichlet's ghosts: the low one, then the high one."""
        if any(len(given) not in (0, 1, components) for given in (self.low, self.high)):
            raise InputError(f"a dirichlet value must be a number, or a list of {components}")
        return [(*given, *[0.0] * (components - len(given))) for given in (self.low, self.high)]

    def values(self, components: int) -> Floats:
        """The same as an array of shape (2, N)."""
        return np.array(self.ghosts(components), dtype=float)

    def wave_number(self, index: ArrayLike, side: int) -> Floats:
        """k of the axis's eigenfunctions, which are counted from 0."""
        n = np.asarray(index, dtype=float)
        half_turns = {
            "periodic": 2 * n / side,
            "antiperiodic": (2 * n + 1) / side,
            "neumann": n / side,
            "dirichlet": (n + 1) / (side + 1),
        }
        return np.asarray(np.pi * half_turns[self.kind])

    def eigenvalue(self, index: ArrayLike, side: int) -> Floats:
        """K = 4 sin^2(k/2): minus the second difference of that eigenfunction, over itself."""
        return np.asarray(4 * np.sin(self.wave_number(index, side) / 2) ** 2)


def _boundary(value: Any) -> Boundary:
    if isinstance(value, str) and value.lower() in KINDS:
        return Boundary(value.lower())
    if isinstance(value, Mapping) and list(value) == ["dirichlet"]:
        try:
            low, high = (tuple(map(float, np.ravel(end))) for end in value["dirichlet"])
        except (TypeError, ValueError) as error:
            raise InputError("dirichlet needs two values, [low, high]") from error
        return Boundary("dirichlet", low, high)
    raise InputError(
        f'{value} is not a boundary; there are {", ".join(KINDS)} and {{"dirichlet": [low, high]}}'
    )


def read_boundaries(value: Any, dimensions: int) -> tuple[Boundary, ...]:
    """One for each axis, x first, from a run file's `lattice.boundary`."""
    if not isinstance(value, list | tuple):
        return (_boundary(value),) * dimensions
    if len(value) != dimensions:
        raise InputError(f"boundary has {len(value)} entries, and needs {dimensions}: one an axis")
    return tuple(map(_boundary, value))
