"""Relaxation and autocorrelation times, and their growth with L (critical slowing down)."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .aliases import Floats
from .autocorrelation import autocorrelation
from .display import shown_as_table
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit, fit_power_law
from .point import Point


@shown_as_table("time")
@dataclass(frozen=True)
class Relaxation:
    """`gap` falls as exp(-step/`time`) over the `fitted` rows."""

    steps: Floats
    gap: Estimate
    fitted: slice
    time: Estimate


def _require_scalar(column: str, values: Floats) -> None:
    if values.ndim > 2:
        raise InputError(f"{column} is an array; choose a column of single values")


def relaxation(point: Point, column: str = "m2") -> Relaxation:
    """Fits the decay of the gap between cold and hot starts, or from one start to equilibrium."""
    point.require_no_ramp("a relaxation time")
    steps, values = point.history(column)
    _require_scalar(column, values)
    settled = values[len(values) // 2 :]
    starts = np.array(point.starts[: values.shape[1]])
    hot, cold = values[:, starts == "hot"], values[:, starts == "cold"]
    if pairs := min(hot.shape[1], cold.shape[1]):
        gaps = cold[:, :pairs] - hot[:, :pairs]
        noise = (2 / pairs) ** 0.5
    else:
        gaps, noise = values - settled.mean(), values.shape[1] ** -0.5
    gap = Estimate.from_replicas(gaps)

    # Only the last stretch above the noise is fitted, where the faster modes have died away.
    floor = settled.std() * max(2.5 * noise, 0.15)
    ceiling = max(8 * floor, 2.5 * settled.std())
    peak = int(np.argmax(np.abs(gap.mean)))
    gap = gap * np.sign(gap.mean[peak])
    below = np.flatnonzero(gap.mean[peak:] < floor)
    if not below.size:
        raise InputError(f"{column} has not relaxed by the end of the run")
    end = peak + int(below[0])
    start = min(peak + int(np.argmax(gap.mean[peak:] < ceiling)), end - 2)
    if start < peak or gap.mean[peak] < 2 * floor:
        raise InputError(f"{column} starts too near equilibrium, or relaxes within two rows")
    fitted = slice(start, end + 1)
    elapsed = steps[fitted] - steps[start]
    found = fit(
        lambda amplitude, rate: amplitude * np.exp(-rate * elapsed),
        gap[fitted],
        {"amplitude": gap.mean[start], "rate": 2 / elapsed[-1]},
        correlated=False,
    )
    return Relaxation(steps, gap, fitted, 1 / found["rate"])


def tau_in_steps(point: Point, column: str = "m2") -> tuple[float, float]:
    """The integrated autocorrelation time and its error."""
    point.require_no_ramp("tau")
    if point.bin > 1 or not point.evenly_spaced:
        raise InputError(f"{point.id}: tau needs evenly spaced rows that are not binned")
    values = point.column(column)
    _require_scalar(column, values)
    found = autocorrelation(values, point.slowest_tau)
    interval = point.settings["schedule"]["interval"]
    return found.tau * interval, found.tau_error * interval


@shown_as_table("z", "sides", "times", "fit.quality")
@dataclass(frozen=True)
class Slowing:
    """Critical slowing down: a time in steps for each side L, fitted to L^z."""

    sides: list[int]
    times: Estimate
    fit: Fit

    @property
    def z(self) -> Estimate:
        return self.fit["exponent"]


def _slowing(found: dict[Point, tuple[float, float]]) -> Slowing:
    if len({point.side for point in found}) < 2:
        raise InputError("z needs times on two sizes at least")
    if len({len(point.size) for point in found}) > 1:
        raise InputError("the lattices differ in dimension; select those of one")
    if len({point.time_step for point in found}) > 1:
        raise InputError("the points differ in dynamics.dt, so their steps cannot be compared")
    sides, means, errors = zip(*sorted((p.side, *found[p]) for p in found), strict=True)
    times = Estimate.independent(means, errors)
    return Slowing(list(sides), times, fit_power_law(sides, times))


def tau_against_size(points: Iterable[Point], column: str = "m2") -> Slowing:
    return _slowing({point: tau_in_steps(point, column) for point in points})


def relaxation_against_size(points: Iterable[Point], column: str = "m2") -> Slowing:
    """Leaves out the sizes whose relaxation cannot be measured."""
    found = {}
    for point in points:
        with contextlib.suppress(InputError):
            time = relaxation(point, column).time
            found[point] = time.mean, time.error
    return _slowing(found)
