"""Differences between neighbours, on fields of shape (N, batch..., ..., Ly, Lx)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .aliases import Floats
from .boundaries import Boundary


@dataclass(frozen=True, eq=False)
class Stencil:
    """Axes are counted from x. The link angles have the shape (d, ..., Ly, Lx)."""

    boundaries: tuple[Boundary, ...]
    links: Floats | None = None

    @property
    def axes(self) -> range:
        return range(len(self.boundaries))

    def without_wall_values(self) -> "Stencil":
        """The linear part of this stencil, which is symmetric."""
        return replace(self, boundaries=tuple(Boundary(each.kind) for each in self.boundaries))

    def neighbours(self, phi: Floats, axis: int, sign: int) -> Floats:
        """The field one site further along an axis. Beyond its end, that is the ghost layer."""
        there = self._transported(np.roll(phi, -sign, -1 - axis), axis, sign)
        boundary, end = self.boundaries[axis], _end_layer(axis, sign)
        if boundary.kind == "antiperiodic":
            there[end] *= -1
        elif boundary.kind == "neumann":
            there[end] = phi[end]
        elif boundary.kind == "dirichlet":
            ghost = boundary.values(len(phi))[int(sign > 0)]
            there[end] = ghost.reshape(-1, *[1] * (phi.ndim - 1))
        return there

    def squared_difference(self, phi: Floats, axis: int) -> Floats:
        """Each site counts its forward link, and the first layer also its link to a wall."""
        squares = (self.neighbours(phi, axis, 1) - phi) ** 2
        if self.boundaries[axis].is_wall:
            first = _end_layer(axis, -1)
            squares[first] += (self.neighbours(phi, axis, -1) - phi)[first] ** 2
        return np.asarray(squares.sum(axis=0))

    def second_difference(self, phi: Floats, axis: int) -> Floats:
        return self.neighbours(phi, axis, 1) + self.neighbours(phi, axis, -1) - 2 * phi

    def laplacian(self, phi: Floats) -> Floats:
        return np.asarray(sum(self.second_difference(phi, axis) for axis in self.axes))

    def _transported(self, there: Floats, axis: int, sign: int) -> Floats:
        """A neighbour's field, carried to the site along their link."""
        if self.links is None:
            return there
        angles = self.links[axis] if sign > 0 else -np.roll(self.links[axis], 1, -1 - axis)
        if len(there) != 2:
            return np.asarray(there * np.cos(angles))
        psi = np.exp(-1j * angles) * (there[0] + 1j * there[1])
        return np.stack([psi.real, psi.imag])


def _end_layer(axis: int, sign: int) -> tuple[Any, ...]:
    """The index of the last layer of sites along an axis, or of the first if `sign` < 0."""
    layer = slice(-1, None) if sign > 0 else slice(0, 1)
    return (..., layer, *[slice(None)] * axis)
