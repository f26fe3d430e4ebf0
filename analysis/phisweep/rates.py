"""The rates at which modes decay, and the dynamic exponent z that they give."""

import cmath
import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Array, Floats
from .display import shown_as_table
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit, fit_power_law
from .modes import ModeCorrelation, mode_correlations
from .point import Point

# An exponential is fitted while C(t)/C(0) falls between these values. That is the same stretch
# of the scaling function on each lattice, so faster decays do not bias z.
WINDOW = (0.9, 0.3)
# The kinetic coefficient is taken where C(t)/C(0) has fallen this far.
EARLY_LEVEL = 0.8
MOST_FITTED_LAGS = 60
# Inertia shows in a damped mode for this long, in units of 1/friction.
INERTIAL_TIME = 6
# Replicas that are together shorter than this many decay times give a biased rate.
LEAST_DECAY_TIMES = 200


@dataclass(frozen=True)
class ModeDecay:
    """C(k, t) falls as exp(-`rate` t), and oscillates at the angular `frequency` if there is one.

    `fitted` holds the indices of the lags that were fitted.
    """

    correlation: ModeCorrelation
    fitted: Array
    fit: Fit
    rate: Estimate
    frequency: Estimate | None = None

    def curve(self, times: ArrayLike) -> Floats:
        """The fit of C(k, t)/C(k, 0)."""
        rows = np.asarray(times, dtype=float) / self.correlation.times[1]
        shape = _oscillator if "friction" in self.fit.parameters else _exponential
        return shape(rows, *(each.mean for each in self.fit.parameters.values()))


def _exponential(t: Floats, rate: float, amplitude: float = 1) -> Floats:
    return np.asarray(amplitude * np.exp(-rate * t))


def _oscillator(t: Floats, friction: float, spring: float) -> Floats:
    """The solution of C'' + friction C' + spring C = 0 that begins at rest at 1."""
    root = cmath.sqrt(friction**2 / 4 - spring) or 1e-8
    slow, fast = (np.exp((sign * root - friction / 2) * t) for sign in (1, -1))
    return np.asarray(np.real((slow + fast) / 2 + friction / 4 * (slow - fast) / root))


def _first_below(values: Floats, level: float) -> int:
    """The length of `values` if none is."""
    return int(np.argmax([*(values < level), True]))


def _lags(first: int, last: int) -> Array:
    return np.unique(np.linspace(first, last, MOST_FITTED_LAGS).round().astype(int))


def _fit_exponential(correlation: ModeCorrelation, earliest: int) -> ModeDecay:
    shape = correlation.normalised
    first = max(_first_below(shape.mean, WINDOW[0]), earliest)
    last = _first_below(shape.mean, WINDOW[1]) - 1
    if shape.mean[1] < 5 * shape.error[1]:
        raise InputError(f"wave {correlation.name} decays within a row; shorten the interval")
    if first < last:
        lags = _lags(first, last)
        start = {"rate": 1 / last, "amplitude": 1.0}
    else:  # With so few rows, the curve must pass through C(0).
        lags, start = np.array([max(last, 1)]), {"rate": 1 / max(last, 1)}
    found = fit(lambda *free: _exponential(lags, *free), shape[lags], start, correlated=False)
    return ModeDecay(correlation, lags, found, found["rate"] / correlation.times[1])


def _fit_oscillator(correlation: ModeCorrelation, half_life: int, friction: float) -> ModeDecay:
    """Times are in rows. The first swing gives the start for a fit of all that stand out."""
    shape = correlation.normalised
    if half_life < 2:
        raise InputError(f"wave {correlation.name} swings within a row; shorten the interval")

    def fit_up_to(last: int, start: dict[str, float]) -> tuple[Array, Fit]:
        lags = _lags(1, min(last, len(shape.mean) - 1))
        return lags, fit(lambda *free: _oscillator(lags, *free), shape[lags], start, False)

    spring = (1 + 0.7 * friction * half_life) / half_life**2
    _, first = fit_up_to(2 * half_life, {"friction": friction, "spring": spring})
    envelope = 2 * math.log(1 / WINDOW[1]) / max(first["friction"].mean, 1e-9)
    last = int(np.clip(envelope, 2 * half_life, 30 * half_life))
    lags, found = fit_up_to(last, {name: x.mean for name, x in first.parameters.items()})
    half, row_time = found["friction"] / 2, correlation.times[1]
    excess = half**2 - found["spring"]
    # Near critical damping some jackknife samples lie on the other side, where the root is 0.
    rate = (half - Estimate(np.maximum(excess.samples, 0)) ** 0.5) / row_time
    frequency = Estimate(np.maximum(-excess.samples, 0)) ** 0.5 / row_time
    return ModeDecay(correlation, lags, found, rate, frequency if excess.mean < 0 else None)


def fit_decay(point: Point, correlation: ModeCorrelation) -> ModeDecay:
    """Fits an exponential, or under damped dynamics an oscillator if the mode's inertia shows."""
    if not correlation.susceptibility.mean > 0:
        raise InputError(f"wave {correlation.name} does not move")
    half_life = _first_below(correlation.normalised.mean, 0.5)
    if half_life == len(correlation.times):
        raise InputError(
            f"wave {correlation.name} has not decayed to half by t = {correlation.times[-1]:.6g}; "
            "run for longer, with a longer interval"
        )
    if point.dynamics.get("model") != "damped":
        return _fit_exponential(correlation, 1)
    friction = point.dynamics["friction"] * correlation.times[1]
    if friction * half_life < 2 * INERTIAL_TIME:
        return _fit_oscillator(correlation, half_life, friction)
    return _fit_exponential(correlation, math.ceil(INERTIAL_TIME / friction))


def decay_rates(point: Point) -> list[ModeDecay]:
    """The decay of each wave, by rising k. Leaves out those that the rows do not resolve."""
    found, failures = [], []
    for correlation in mode_correlations(point):
        try:
            found.append(fit_decay(point, correlation))
        except InputError as error:
            failures.append(error)
    if not found:
        raise InputError(f"{point.id}: {failures[0]}")
    return found


def kinetic_coefficient(point: Point, decay: ModeDecay) -> Estimate:
    """The rate times the susceptibility.

    It takes the mean rate down to EARLY_LEVEL, whose noise cancels most of the susceptibility's.
    With inertia the decay begins slowly, so there it takes the fitted rate.
    """
    correlation = decay.correlation
    rate = decay.rate
    if point.dynamics.get("model") != "damped":
        shape = correlation.normalised
        after = _first_below(shape.mean, EARLY_LEVEL)
        share = np.interp(EARLY_LEVEL, shape.mean[[after, after - 1]], [1, 0])
        lags = np.array([max(after - 1, 1), after])
        early, late = -np.log(shape[lags].samples) / correlation.times[lags, None]
        rate = Estimate(early + share * (late - early))
    return Estimate(rate.samples * correlation.susceptibility.samples)


def decay_warnings(point: Point, decay: ModeDecay) -> list[str]:
    lived = point.rows().size * decay.correlation.times[1] * decay.rate.mean
    if lived >= LEAST_DECAY_TIMES:
        return []
    return [
        f"short series: wave {decay.correlation.name} was followed for only {lived:.0f} decay "
        "times, so its rate may be too high"
    ]


def free_decay(point: Point, correlation: ModeCorrelation) -> complex | None:
    """rate + i frequency of a free field's wave under `dynamics`; None if that is not known."""
    model = point.model
    if not point.dynamics or not model.is_free or point.settings["couplings"] or point.spacing != 1:
        return None
    if point.conserves_field and any(each.kind == "dirichlet" for each in point.boundaries):
        return None  # Nothing flows through the walls, so their waves mix.
    k2 = correlation.eigenvalues.sum()
    cost = model.mass2 + correlation.eigenvalues @ model.stiffnesses + model.lambda_ * k2**2
    if point.dynamics["model"] != "damped":
        return complex(point.dynamics["mobility"] * cost * (k2 if point.conserves_field else 1))
    half = point.dynamics["friction"] / 2
    root = cmath.sqrt(half**2 - cost)
    return complex(half - root.real, abs(root.imag))


@shown_as_table("z", "z_plus_eta", "sides", "rates")
@dataclass(frozen=True)
class DynamicScaling:
    """The decay of the longest wave on each lattice, fitted to powers of its `lengths`.

    `kinetic` is the rate times the susceptibility. Both feel a coupling that is a little off
    the critical one, but their product hardly does. It falls as L^-(z - 2 + eta).
    """

    sides: list[int]
    lengths: Floats
    decays: list[ModeDecay]
    rates: Estimate
    kinetic: Estimate
    rate_fit: Fit
    kinetic_fit: Fit

    @property
    def z(self) -> Estimate:
        return -self.rate_fit["exponent"]  # type: ignore[no-any-return]

    @property
    def z_plus_eta(self) -> Estimate:
        return 2 - self.kinetic_fit["exponent"]  # type: ignore[no-any-return]


def _independent(values: list[Estimate]) -> Estimate:
    return Estimate.independent([each.mean for each in values], [each.error for each in values])


def _length(point: Point, correlation: ModeCorrelation) -> float:
    """L at k = 0. Otherwise 2 pi/sqrt(K), which takes out the lattice's own dispersion."""
    k2 = correlation.eigenvalues.sum()
    return 2 * math.pi / math.sqrt(k2) if k2 > 0 else point.side


def dynamic_exponent(points: Iterable[Point]) -> DynamicScaling:
    """z from critical points of several sizes. Leaves out those whose decay is not resolved."""
    found: dict[Point, ModeDecay] = {}
    for point in sorted(points, key=lambda point: point.side):
        with contextlib.suppress(InputError):
            found[point] = fit_decay(point, mode_correlations(point)[0])
    if len({point.side for point in found}) < 2:
        raise InputError("z needs the decay of the longest wave on two sizes at least")
    if len({(p.dynamics.get("model"), d.correlation.waves[0]) for p, d in found.items()}) > 1:
        raise InputError("the points differ in their dynamics or their longest wave; select some")
    lengths = np.array([_length(point, decay.correlation) for point, decay in found.items()])
    decays = list(found.values())
    rates = _independent([each.rate for each in decays])
    kinetic = _independent([kinetic_coefficient(*each) for each in found.items()])
    fits = fit_power_law(lengths, rates), fit_power_law(lengths, kinetic)
    return DynamicScaling([point.side for point in found], lengths, decays, rates, kinetic, *fits)
