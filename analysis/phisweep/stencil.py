"""Differences between neighbours, on fields of shape (N, batch..., ..., Ly, Lx).

No array is changed in place, which JAX forbids and which would break PyTorch's gradients.
"""

from dataclasses import dataclass, replace
from typing import Any

from .arrays import AnyArray, namespace
from .boundaries import Boundary


@dataclass(frozen=True, eq=False)
class Stencil:
    """Axes are counted from x. The link angles have the shape (d, ..., Ly, Lx)."""

    boundaries: tuple[Boundary, ...]
    links: AnyArray | None = None

    @property
    def axes(self) -> range:
        return range(len(self.boundaries))

    def without_wall_values(self) -> "Stencil":
        """The linear part of this stencil, which is symmetric."""
        return replace(self, boundaries=tuple(Boundary(each.kind) for each in self.boundaries))

    def neighbours(self, phi: AnyArray, axis: int, sign: int) -> AnyArray:
        """The field one site further along an axis. Beyond its end, that is the ghost layer."""
        there = self._transported(namespace(phi).roll(phi, -sign, axis=-1 - axis), axis, sign)
        boundary = self.boundaries[axis]
        if boundary.kind == "periodic":
            return there
        ghost = self._wall(phi, axis, sign) if boundary.is_wall else -there[_end(axis, sign)]
        return _with_end(there, ghost, axis, sign)

    def squared_difference(self, phi: AnyArray, axis: int) -> AnyArray:
        """Each site counts its forward link, and the first layer also its link to a wall."""
        squares = (self.neighbours(phi, axis, 1) - phi) ** 2
        if self.boundaries[axis].is_wall:
            first = _end(axis, -1)
            to_wall = (self._wall(phi, axis, -1) - phi[first]) ** 2
            squares = _with_end(squares, squares[first] + to_wall, axis, -1)
        return namespace(phi).sum(squares, axis=0)

    def second_difference(self, phi: AnyArray, axis: int) -> AnyArray:
        return self.neighbours(phi, axis, 1) + self.neighbours(phi, axis, -1) - 2 * phi

    def laplacian(self, phi: AnyArray) -> AnyArray:
        return sum(self.second_difference(phi, axis) for axis in self.axes)

    def _wall(self, phi: AnyArray, axis: int, sign: int) -> AnyArray:
        """The ghost layer beyond a wall."""
        boundary, layer = self.boundaries[axis], phi[_end(axis, sign)]
        if boundary.kind == "neumann":
            return layer
        return uniform(boundary.ghosts(phi.shape[0])[int(sign > 0)], layer)

    def _transported(self, there: AnyArray, axis: int, sign: int) -> AnyArray:
        """A neighbour's field, carried to the site along their link."""
        if self.links is None:
            return there
        xp, forward = namespace(there), self.links[axis, ...]
        angles = forward if sign > 0 else -xp.roll(forward, 1, axis=-1 - axis)
        if there.shape[0] != 2:
            return there * xp.cos(angles)
        # psi times exp(-i angle).
        (real, imaginary), cos, sin = xp.unstack(there), xp.cos(angles), xp.sin(angles)
        return xp.stack([cos * real + sin * imaginary, cos * imaginary - sin * real])


def uniform(components: tuple[float, ...], phi: AnyArray) -> AnyArray:
    """A field in the shape of `phi` that has these components at every site."""
    xp = namespace(phi)
    return xp.stack([xp.full_like(phi[0, ...], value) for value in components])


def _layers(axis: int, part: slice) -> tuple[Any, ...]:
    return (..., part, *[slice(None)] * axis)


def _end(axis: int, sign: int) -> tuple[Any, ...]:
    """The index of the last layer of sites along an axis, or of the first if `sign` < 0."""
    return _layers(axis, slice(-1, None) if sign > 0 else slice(0, 1))


def _with_end(values: AnyArray, layer: AnyArray, axis: int, sign: int) -> AnyArray:
    """The values with `layer` in the place of that end."""
    others = values[_layers(axis, slice(0, -1) if sign > 0 else slice(1, None))]
    return namespace(values).concat([others, layer][::sign], axis=-1 - axis)
