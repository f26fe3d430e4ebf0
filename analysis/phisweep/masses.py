"""Particle masses, from correlated fits to the correlation of slices."""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats
from .errors import InputError
from .estimate import BLOCKS, Estimate
from .fitting import Fit, fit
from .model import Model
from .point import AXES, Point

# The jackknife has too few blocks to estimate the covariance of more distances than this.
MOST_DISTANCES = 20


@dataclass(frozen=True)
class MassFit:
    """`slices` is C(r), and was fitted from `first` to `last`.

    `sign` is -1 on an antiperiodic axis, where C(L - r) = -C(r).
    """

    side: int
    slices: Estimate
    first: int
    last: int
    fit: Fit
    axis: str = "x"
    sign: int = 1

    @property
    def mass(self) -> Estimate:
        return Estimate(np.abs(self.fit["mass"].samples))

    def curve(self, r: ArrayLike) -> Floats:
        amplitude, mass = self.fit["amplitude"].mean, self.fit["mass"].mean
        return one_particle(r, self.side, amplitude, mass, self.sign)


def one_particle(r: ArrayLike, side: int, amplitude: float, mass: float, sign: int = 1) -> Floats:
    """A cosh about the middle, or a sinh if `sign` is -1, written so that it cannot overflow."""
    r = np.asarray(r, dtype=float)
    return np.asarray(amplitude * (np.exp(-abs(mass) * r) + sign * np.exp(-abs(mass) * (side - r))))


def free_mass(model: Model, axis: str | None = None) -> float | None:
    """The exact mass of a free field along an axis, which matters only if the axes differ.

    None if there is interaction, if C(r) oscillates, or if the boundaries across the axis do not
    allow a uniform slice.
    """
    along = range(model.dimensions) if axis is None else [AXES.index(axis)]
    across = [b for i, b in enumerate(model.stencil.boundaries) if axis is None or i not in along]
    stiffness, *others = {model.stiffnesses[index] for index in along}
    if others or not model.is_free or not all(each.allows_uniform_field for each in across):
        return None
    # A pole has mass2 + stiffness K + lambda K^2 = 0, with K = 2 - 2 cosh(mass).
    root = cmath.sqrt(stiffness**2 - 4 * model.lambda_ * model.mass2)
    if stiffness <= 0 or model.mass2 < 0 or root.imag:
        return None
    return math.acosh(1 + model.mass2 / (stiffness + root.real))


def _closed_axis(point: Point, axis: str | None) -> str:
    """Between walls, the correlation depends on both sites, and not on their distance alone."""
    axes = zip(AXES, point.size, point.boundaries, strict=False)
    closed = {name: side for name, side, boundary in axes if not boundary.is_wall}
    if axis is None and closed:
        return max(closed, key=closed.__getitem__)
    if axis is None or axis not in closed:
        choice = f"choose {' or '.join(closed)}" if closed else "it has none"
        raise InputError(f"{point.id}: a mass needs a periodic or antiperiodic axis; {choice}")
    return axis


def fit_mass(
    point: Point,
    axis: str | None = None,
    distances: tuple[int, int] | None = None,
    connected: bool = False,
) -> MassFit:
    """Fits a cosh along an axis, by default the longest without walls. `connected` is for ordered
    phases, and is implied by an external field.

    Without `distances`, the fit ends where the signal does, and begins after the first
    distance that lies within two errors of the cosh through the later ones.
    """
    if point.options("correlation") is None:
        raise InputError(f'{point.id} has no correlations; add "correlation" to its observables')
    point.require_no_ramp("a mass")
    axis = _closed_axis(point, axis)
    slices = Estimate.from_series(point.column(f"slice_correlation_{axis}"), BLOCKS)
    side = point.size[AXES.index(axis)]
    sign = 1 if axis in point.periodic_sides else -1
    if sign < 0 and (connected or point.has_field()):
        raise InputError(f"order is not uniform along the antiperiodic axis {axis}; choose another")
    if connected or point.has_field():
        fixed = [point.column("m")[..., a] for a in point.fixed_components()]
        for order in fixed or [point.column("abs_m")]:
            slices = slices - point.volume / side * Estimate.from_series(order) ** 2

    def fit_range(first: int, last: int) -> MassFit:
        r = np.arange(first, last + 1)
        data = slices[r]
        mass = math.log(max(abs(data.mean[0] / data.mean[1]), 1.01))
        start = {"amplitude": data.mean[0] / one_particle(first, side, 1, mass, sign), "mass": mass}
        found = fit(lambda a, m: one_particle(r, side, a, m, sign), data, start, correlated=True)
        return MassFit(side, slices, first, last, found, axis, sign)

    if distances is not None:
        if not 0 <= distances[0] < distances[1] < len(slices.mean):
            raise InputError(f"the distances must rise, within 0 to {len(slices.mean) - 1}")
        # The sinh's middle is 0 in every row, so it has no error and says nothing.
        last = distances[1] if sign > 0 else min(distances[1], (side - 1) // 2)
        return fit_range(distances[0], last)

    end = int(np.argmin([*(slices.mean > 3 * slices.error), False])) - 1
    for first in range(end - 2):
        last = min(end, first + MOST_DISTANCES - 1)
        wider, found = fit_range(first, last), fit_range(first + 1, last)
        if wider.fit.chi2 - found.fit.chi2 < 4 and found.fit.p_value > 0.001:
            # If short distances had to be dropped, a heavier state also biases the next one.
            return fit_range(first + 2, last) if 0 < first < last - 3 else found
    raise InputError(
        "no range of C(r) fits one cosh: the signal is too short, C oscillates, or the phase is "
        "ordered and needs the connected correlation"
    )
