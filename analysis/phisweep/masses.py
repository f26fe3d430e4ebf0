"""Particle masses, from correlated fits to the correlation of slices."""

import cmath
import contextlib
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from . import poles
from .aliases import Floats
from .display import shown_as_table
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit
from .model import Model
from .point import AXES, Point
from .poles import PolePair, fit_poles

MOST_DISTANCES = poles.MOST_DISTANCES
# A wave has two more parameters than a cosh. They lower chi2 by this much once in 1,000 fits.
LEAST_GAIN_OF_A_WAVE = 13.8


@shown_as_table("mass", "wave_number", "axis", "first", "last", "fit.quality")
@dataclass(frozen=True)
class MassFit:
    """`slices` is C(r), and was fitted from `first` to `last`.

    `fit` has `amplitude` and `mass`; if C(r) oscillates, also `wave_number` and `phase`.
    `sign` is -1 on an antiperiodic axis, where C(L - r) = -C(r). `pair` is the fit of two poles,
    if the data show a second.
    """

    side: int
    slices: Estimate
    first: int
    last: int
    fit: Fit
    axis: str = "x"
    sign: int = 1
    pair: PolePair | None = None

    @property
    def mass(self) -> Estimate:
        return Estimate(np.abs(self.fit["mass"].samples))

    @property
    def wave_number(self) -> Estimate | None:
        """q, from 0 to pi, if C(r) oscillates."""
        return self.fit.parameters.get("wave_number")

    @property
    def warnings(self) -> list[str]:
        found = self.fit.warnings("C(r)")
        if self.pair and self.pair.nearly_meet:
            found.append(
                f"near the disorder line: two poles meet at {self.pair.fit['mass']}, and a cosh "
                "finds too low a mass"
            )
        return found

    def curve(self, r: ArrayLike) -> Floats:
        means = {name: value.mean for name, value in self.fit.parameters.items()}
        return damped_wave(r, self.side, sign=self.sign, **means)


def damped_wave(
    r: ArrayLike,
    side: int,
    amplitude: float,
    mass: float,
    wave_number: float = 0,
    phase: float = 0,
    sign: int = 1,
) -> Floats:
    """A exp(-mr) cos(qr + delta), and its image from the other end of the axis."""

    def wave(x: Floats) -> Floats:
        return np.asarray(amplitude * np.exp(-abs(mass) * x) * np.cos(wave_number * x + phase))

    r = np.asarray(r, dtype=float)
    return wave(r) + sign * wave(side - r)


def one_particle(r: ArrayLike, side: int, amplitude: float, mass: float, sign: int = 1) -> Floats:
    """A cosh about the middle, or a sinh if `sign` is -1, written so that it cannot overflow."""
    return damped_wave(r, side, amplitude, mass, sign=sign)


def free_pole(model: Model, axis: str | None = None) -> complex | None:
    """The exact m + iq of a free field along an axis, which matters only if the axes differ.

    None if there is interaction, or if the boundaries across the axis do not allow a uniform slice.
    """
    along = range(model.dimensions) if axis is None else [AXES.index(axis)]
    across = [b for i, b in enumerate(model.stencil.boundaries) if axis is None or i not in along]
    stiffness, *others = {model.stiffnesses[index] for index in along}
    if others or not model.is_free or not all(each.allows_uniform_field for each in across):
        return None
    if model.mass2 < 0:
        return None
    # A pole has mass2 + stiffness K + lambda K^2 = 0, with K = 2 - 2 cosh(m + iq).
    roots = np.roots([model.lambda_, stiffness, model.mass2])
    found = [cmath.acosh(1 - complex(root) / 2) for root in roots]
    lightest = min(found, key=lambda pole: pole.real, default=None)
    return None if lightest is None else complex(lightest.real, abs(lightest.imag))


def free_mass(model: Model, axis: str | None = None) -> float | None:
    """The m of `free_pole`, unless C(r) oscillates."""
    pole = free_pole(model, axis)
    return None if pole is None or pole.imag else pole.real


def can_oscillate(model: Model) -> bool:
    """Without lambda, a positive stiffness makes C(r) a sum of positive exponentials."""
    return model.lambda_ > 0 or min(model.stiffnesses) < 0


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


def _sign(point: Point, axis: str) -> int:
    return 1 if axis in point.periodic_sides else -1


def _slices(point: Point, axis: str, connected: bool) -> Estimate:
    if point.options("correlation") is None:
        raise InputError(f'{point.id} has no correlations; add "correlation" to its observables')
    point.require_no_ramp("a mass")
    slices = point.estimate(f"slice_correlation_{axis}")
    if not (connected or point.has_field()):
        return slices
    if _sign(point, axis) < 0:
        raise InputError(f"order is not uniform along the antiperiodic axis {axis}; choose another")
    fixed = [point.column("m")[..., a] for a in point.fixed_components()]
    for order in fixed or [point.column("abs_m")]:
        squared = point.estimate(order) ** 2
        slices = slices - point.volume / point.size[AXES.index(axis)] * squared
    return slices


def _equal_axes(point: Point, axis: str) -> list[str]:
    if point.settings["couplings"]:
        return [axis]
    stiffnesses = point.model_of(point.couplings).stiffnesses
    kinds = dict(
        zip(AXES, zip(point.size, point.boundaries, stiffnesses, strict=True), strict=False)
    )
    return [name for name, kind in kinds.items() if kind == kinds[axis]]


def fit_pole_pair(
    point: Point, axis: str | None = None, distances: tuple[int, int] | None = None
) -> PolePair:
    """Gives q^2 on both sides of the disorder line. Without `axis`, equal axes are averaged."""
    along = _closed_axis(point, axis)
    axes = [along] if axis else _equal_axes(point, along)
    slices = Estimate(np.mean([_slices(point, each, False).samples for each in axes], axis=0))
    return fit_poles(slices, point.size[AXES.index(along)], _sign(point, along), distances)


def _fit_cosh(slices: Estimate, side: int, sign: int, distances: tuple[int, int] | None) -> MassFit:
    def fit_range(first: int, last: int) -> MassFit:
        r = np.arange(first, last + 1)
        data = slices[r]
        mass = math.log(max(abs(data.mean[0] / data.mean[1]), 1.01))
        start = {"amplitude": data.mean[0] / one_particle(first, side, 1, mass, sign), "mass": mass}
        found = fit(lambda a, m: one_particle(r, side, a, m, sign), data, start, correlated=True)
        return MassFit(side, slices, first, last, found)

    if distances is not None:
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
        "no range of C(r) fits a cosh or a damped wave: the signal is too short, the phase is "
        "modulated, or it is ordered and needs the connected correlation"
    )


def _two_poles(
    slices: Estimate, side: int, sign: int, distances: tuple[int, int] | None
) -> PolePair | None:
    """None unless they fit, and a cosh does clearly worse on the same distances."""
    try:
        pair = fit_poles(slices, side, sign, distances)
    except InputError:
        return None
    r, mass = pair.distances, pair.fit["mass"].mean
    start = {"amplitude": slices.mean[r[0]] * math.exp(min(mass * r[0], 30)), "mass": mass}
    with contextlib.suppress(InputError):  # A cosh may not converge at all.
        cosh = fit(lambda a, m: one_particle(r, side, a, m, sign), slices[r], start, True)
        if cosh.chi2 - pair.fit.chi2 < LEAST_GAIN_OF_A_WAVE:
            return None
    return pair


def _staggered(found: Fit) -> Fit:
    """The fit of (-1)^r times what was fitted."""
    zero = 0 * found["mass"]
    wave = {
        "wave_number": np.pi - found.parameters.get("wave_number", zero),
        "phase": zero - found.parameters.get("phase", zero),
    }
    return replace(found, parameters=found.parameters | wave)


def fit_mass(
    point: Point,
    axis: str | None = None,
    distances: tuple[int, int] | None = None,
    connected: bool = False,
) -> MassFit:
    """Fits C(r) along an axis, by default the longest without walls: with a damped wave if the
    data show one, and else with a cosh. `connected` is for ordered phases, and is implied by an
    external field.

    Without `distances`, the fit ends where the signal does, and begins where heavier states no
    longer show.
    """
    axis = _closed_axis(point, axis)
    slices, side = _slices(point, axis, connected), point.size[AXES.index(axis)]
    if distances is not None and not 0 <= distances[0] < distances[1] < len(slices.mean):
        raise InputError(f"the distances must rise, within 0 to {len(slices.mean) - 1}")
    waves = can_oscillate(point.model_of(point.couplings))
    # Taking out (-1)^r turns q near pi into q near 0, where the fits are well behaved.
    step = -1 if waves and (slices.mean < -3 * slices.error)[1:2].any() else 1
    smooth, sign = slices * step ** np.arange(len(slices.mean)), _sign(point, axis) * step**side
    pair = _two_poles(smooth, side, sign, distances) if waves else None
    if pair and pair.oscillates:
        first, last = pair.distances[[0, -1]].tolist()
        found = MassFit(side, smooth, first, last, pair.as_damped_wave())
    else:
        found = _fit_cosh(smooth, side, sign, distances)
    fitted = found.fit if step > 0 else _staggered(found.fit)
    return MassFit(side, slices, found.first, found.last, fitted, axis, _sign(point, axis), pair)
