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
    """`slices` is C(r), and was fitted from `first` to `last`."""

    side: int
    slices: Estimate
    first: int
    last: int
    fit: Fit

    @property
    def mass(self) -> Estimate:
        return Estimate(np.abs(self.fit["mass"].samples))

    def curve(self, r: ArrayLike) -> Floats:
        return one_particle(r, self.side, self.fit["amplitude"].mean, self.fit["mass"].mean)


def one_particle(r: ArrayLike, side: int, amplitude: float, mass: float) -> Floats:
    """A cosh about the middle, written so that it cannot overflow."""
    r = np.asarray(r, dtype=float)
    return np.asarray(amplitude * (np.exp(-abs(mass) * r) + np.exp(-abs(mass) * (side - r))))


def free_mass(model: Model) -> float | None:
    """The exact mass at gamma = 0. None if there is interaction, or if C(r) oscillates."""
    # A pole has mass2 + stiffness K + lambda K^2 = 0, with K = 2 - 2 cosh(mass).
    root = cmath.sqrt(model.stiffness**2 - 4 * model.lambda_ * model.mass2)
    if model.gamma != 0 or model.stiffness <= 0 or root.imag:
        return None
    return math.acosh(1 + model.mass2 / (model.stiffness + root.real))


def fit_mass(
    point: Point,
    axis: str | None = None,
    distances: tuple[int, int] | None = None,
    connected: bool = False,
) -> MassFit:
    """Fits a cosh along an axis, by default the longest. `connected` is for ordered phases,
    and is implied by an external field.

    Without `distances`, the fit ends where the signal does, and begins after the first
    distance that lies within two errors of the cosh through the later ones.
    """
    if point.options("correlation") is None:
        raise InputError(f'{point.id} has no correlations; add "correlation" to its observables')
    axis = axis or point.longest_axis
    slices = Estimate.from_series(point.column(f"slice_correlation_{axis}"), BLOCKS)
    side = point.size[AXES.index(axis)]
    if connected or point.has_field():
        order = point.column("m")[..., 0] if point.has_field() else point.column("abs_m")
        slices = slices - point.volume / side * Estimate.from_series(order) ** 2

    def fit_range(first: int, last: int) -> MassFit:
        r = np.arange(first, last + 1)
        data = slices[r]
        mass = math.log(max(abs(data.mean[0] / data.mean[1]), 1.01))
        start = {"amplitude": data.mean[0] / one_particle(first, side, 1, mass), "mass": mass}
        found = fit(lambda *free: one_particle(r, side, *free), data, start, correlated=True)
        return MassFit(side, slices, first, last, found)

    if distances is not None:
        if not 0 <= distances[0] < distances[1] < len(slices.mean):
            raise InputError(f"the distances must rise, within 0 to {len(slices.mean) - 1}")
        return fit_range(*distances)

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
