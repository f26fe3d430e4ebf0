"""Ramps: means over the replicas at each time, Jarzynski's equality, and Kibble-Zurek scaling."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .aliases import Floats
from .display import shown_as_table
from .errors import InputError
from .estimate import BLOCKS, Estimate
from .fitting import Fit, fit_power_law
from .point import Point

# An exponential average that rests on fewer replicas is biased, and its error is too small.
LEAST_EFFECTIVE_REPLICAS = 30


@dataclass(frozen=True)
class RampMeans:
    """At each row, the ramped `key` has its entry of `values`, and a column its `mean`."""

    key: str
    values: Floats
    times: Floats
    mean: Estimate

    def at(self, value: float) -> Estimate:
        """The mean where the ramp passes a value, interpolated between two rows."""
        order = np.argsort(self.values)
        low, high = self.values[order[[0, -1]]]
        rounding = 1e-6 * (high - low)
        if not low - rounding <= value <= high + rounding:
            raise InputError(f"the rows reach from {self.key} = {low:.8g} to {high:.8g} only")
        place = float(np.interp(value, self.values[order], order))
        before, after = self.mean.samples[[int(place), int(np.ceil(place))]]
        return Estimate(before + (place - int(place)) * (after - before))


def _ramped_key(point: Point, key: str | None = None) -> str:
    """By default the first key whose value moves."""
    if not point.ramp:
        raise InputError(f'{point.id} has no "ramp"')
    if key is None:
        return max(point.ramp, key=lambda name: point.ramp[name][0] != point.ramp[name][1])
    if key not in point.ramp:
        raise InputError(f"{point.id} ramps {' and '.join(point.ramp)}, and not {key}")
    return key


def ramp_means(point: Point, column: str = "m2", key: str | None = None) -> RampMeans:
    """A column's mean over the replicas at each row, against a ramped key."""
    key = _ramped_key(point, key)
    mean = Estimate.from_replicas(point.column(column))
    return RampMeans(key, point.column(key)[:, 0], point.times(), mean)


@dataclass(frozen=True)
class FreeEnergyChange:
    """`change` is -ln(Z/Z at the start) of the whole lattice, at each row of a ramp.

    `work` is the mean work over the first temperature, which is never less. The average of
    exp(-work) rests on `effective_replicas`.
    """

    change: Estimate
    work: Estimate
    effective_replicas: Floats
    warnings: list[str]


def jarzynski(point: Point) -> FreeEnergyChange:
    """From <exp(-work/temperature)> = Z/Z0, which holds however fast the ramp is."""
    _ramped_key(point)
    if point.bin > 1:
        raise InputError(f"{point.id} is binned, and Jarzynski's equality needs each row's work")
    work = point.column("work") / point.couplings["temperature"]
    mean_work, replicas = Estimate.from_replicas(work), work.shape[1]
    blocks = np.array_split(work, min(replicas, BLOCKS), axis=1)
    sums = np.array([special.logsumexp(-block, axis=1) for block in blocks])
    total = special.logsumexp(sums, axis=0)
    # The other blocks are summed anew, since one replica may hold nearly all of the total.
    samples = [np.log(replicas) - total] + [
        np.log(replicas - block.shape[1]) - special.logsumexp(np.delete(sums, i, axis=0), axis=0)
        for i, block in enumerate(blocks)
    ]
    effective = np.exp(2 * total - special.logsumexp(-2 * work, axis=1))
    warnings = []
    if effective[-1] < LEAST_EFFECTIVE_REPLICAS:
        warnings.append(
            f"few replicas: the free energy rests on {effective[-1]:.1f} of {replicas}, so it may "
            "be too high by more than its error; ramp more slowly, or add replicas"
        )
    is_drawn = point.starts[0] not in ("file", "equilibrium")
    if point.settings["schedule"].get("thermalisation") == 0 and is_drawn:
        warnings.append("not thermalised: Jarzynski's equality needs a start in equilibrium")
    return FreeEnergyChange(Estimate(np.transpose(samples)), mean_work, effective, warnings)


@shown_as_table("exponent", "durations", "means", "fit.quality")
@dataclass(frozen=True)
class KibbleZurek:
    """The `means` of a column where ramps of these `durations` pass `key` = `value`."""

    column: str
    key: str
    value: float
    durations: Floats
    means: Estimate
    fit: Fit

    @property
    def exponent(self) -> Estimate:
        return self.fit["exponent"]


def ramp_duration(point: Point) -> float:
    """The time from the end of thermalisation to the last row."""
    if not point.finished:
        raise InputError(f"{point.id} has not reached the end of its ramp")
    return float(point.times()[-1] - point.summary["thermalisation"] * point.time_step)


def kibble_zurek(
    points: Iterable[Point], at: float | None = None, column: str = "m2"
) -> KibbleZurek:
    """Fits a column to a power of the ramps' duration, where they pass `at`, or at their end.

    At a critical point, `m2` should have the exponent nu (2 - eta)/(1 + nu z).
    """
    ordered = sorted(points, key=ramp_duration)
    durations = np.array([ramp_duration(point) for point in ordered])
    if len(set(durations)) < 2:
        raise InputError("a Kibble-Zurek exponent needs ramps of two lengths at least")
    first, key = ordered[0], _ramped_key(ordered[0])
    for point in ordered:
        if (point.ramp, point.size, point.couplings) != (first.ramp, first.size, first.couplings):
            raise InputError(f"{first.id} and {point.id} differ in more than the ramp's length")
    value = first.ramp[key][1] if at is None else at
    found = [ramp_means(point, column).at(value) for point in ordered]
    if np.ndim(found[0].mean):
        raise InputError(f"{column} is an array; choose a column of single values")
    means = Estimate.independent([each.mean for each in found], [each.error for each in found])
    return KibbleZurek(column, key, value, durations, means, fit_power_law(durations, means))
