"""Boundaries between polarised phases, which no symmetry tells apart: there m jumps.

Where chains pass between the phases, the peak of dm/d(coupling) lies at their equal weights, and
grows as the volume. At a crossover it does not grow. Where chains keep to one phase, mixed starts
find the balance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from .aliases import Floats, Json
from .curve import find_root
from .cuts import Cut
from .estimate import Estimate
from .locating import locate
from .mixed_starts import LEAST_JUMP
from .phase_boundary import FIRST_ORDER, UNDECIDED, Crossover, Located, PhaseBoundary
from .point import Point
from .reweighting import Reweighting
from .search_lattices import open_axes
from .site_potential import minima_along
from .survey import survey_values
from .transition_search import Search, at_values, settled_curve
from .trial_phases import Trial, model_of
from .trial_runs import ROWS, steps_of, trial_settings

ZOOM_VALUES = 8
MOST_ZOOMS = 12
# Neighbouring histograms of m overlap if their means are at most this many widths apart.
OVERLAP = 1.5
# The power of L by which the peak grows at the critical end of a line, by dimension: 2 - eta.
CRITICAL_POWER = {2: 1.75, 3: 1.96, 4: 2}


@dataclass(frozen=True)
class Reading:
    """A short run from the two outermost wells, alone and half in each."""

    point: Point
    value: float
    state: Floats  # The m at which the mixed starts end.
    m: float  # Its polarised component.
    width: float  # Of that component's histogram.
    gap: float  # Between the replicas that end furthest apart.

    @property
    def has_two_states(self) -> bool:
        return self.gap > LEAST_JUMP * self.width


@dataclass(frozen=True)
class Peak:
    """The steepest change of m on one lattice."""

    side: int
    place: Located
    height: Estimate
    warnings: list[str]


def _outer_wells(cut: Cut, settings: Json) -> tuple[Trial, Trial]:
    lattice = settings["lattice"]
    axis = np.eye(lattice["components"])[cut.polarised[0]]
    minima, uniform = minima_along(model_of(settings), axis) or [0], (0,) * len(lattice["size"])
    low, high = (Trial(uniform, tuple(round(end(minima), 3) * axis)) for end in (min, max))
    return low, high


def _read(cut: Cut, settings: Json, values: Floats) -> Search[list[Reading]]:
    wanted, steps = [], steps_of(settings) // 4
    for place in at_values(settings, cut.coupling, values, values[1] - values[0]):
        low, high = _outer_wells(cut, place)
        run = trial_settings(place, [(low, low), (high, high), (low, high), (high, low)], steps)
        wanted.append(run | {"schedule": run["schedule"] | {"thermalisation": steps // 2}})
    readings = []
    for point in (yield wanted):
        m = point.column("m")[ROWS // 4 :]
        own, state = m[..., cut.polarised[0]], m[:, 2:].mean(axis=(0, 1))
        width, gap = np.median(own.std(axis=0)), np.ptp(own.mean(axis=0))
        value = point.flat_couplings[cut.coupling]
        readings.append(Reading(point, value, state, own[:, 2:].mean(), float(width), gap))
    return readings


def _rises(readings: Sequence[Reading]) -> Floats:
    return np.asarray(np.abs(np.diff([each.m for each in readings])))


def _peak(cut: Cut, settings: Json, low: float, high: float) -> Search[Peak | None]:
    """None if chains keep to the phases on this lattice."""
    bounds = low, high
    for _ in range(MOST_ZOOMS):
        values, step = np.linspace(low, high, ZOOM_VALUES, retstep=True)
        readings = yield from _read(cut, settings, values)
        if any(each.has_two_states for each in readings):
            return None
        steepest = int(np.argmax(_rises(readings)))
        pair = readings[steepest : steepest + 2]
        centre = (pair[0].value + pair[1].value) / 2
        if _rises(pair)[0] < OVERLAP * max(each.width for each in pair):
            break
        low, high = max(centre - step, bounds[0]), min(centre + step, bounds[1])
    else:
        return None

    width = min(Reweighting([each.point]).width(cut.coupling) for each in pair)
    wells = [(each, each) for each in _outer_wells(cut, pair[0].point.settings)]
    starts = wells * math.ceil(settings["replicas"] / 2)
    run = trial_settings(settings, starts, ROWS) | {"schedule": settings["schedule"]}
    curve, _ = yield from settled_curve(run, cut.coupling, centre, width)
    codes = set().union(*(point.warning_codes for point in curve.points))
    if "replicas disagree" in codes:
        return None
    name, reach = f"m_{cut.polarised[0] + 1}", curve.width / 2
    top = find_root(
        lambda x: curve.slope(name, x + reach) - curve.slope(name, x - reach),
        curve.low + 2 * reach,
        curve.high - 2 * reach,
    )
    found = top is not None and top.error < curve.width
    place = Located(top.mean, top.error, 0) if top and found else Located(centre, float(step), 0)
    warnings = [f"at L = {curve.side}: short series"] * ("short series" in codes)
    return Peak(curve.side, place, abs(curve.slope(name, place.mean)), warnings)


def _by_peaks(cut: Cut, small: Peak, large: Peak, phase: str) -> PhaseBoundary | Crossover:
    dimensions = len(open_axes(cut.ladder[-1]))
    critical = CRITICAL_POWER[dimensions]
    power = np.log(large.height / small.height) / math.log(large.side / small.side)
    evidence = (
        f"m changes fastest near {cut.coupling} = {large.place}, with a slope of {small.height} "
        f"on L = {small.side} and {large.height} on L = {large.side}, which grows as L^{power}; "
        f"first order gives L^{dimensions}, a critical point L^{critical}, and a crossover L^0"
    )
    if power.mean + 2 * power.error < critical / 2:
        return Crossover(large.place.mean, evidence)
    steep = power.mean - 2 * power.error > (critical + dimensions) / 2
    found = replace(large.place, drift=abs(large.place.mean - small.place.mean))
    order, warnings = FIRST_ORDER if steep else UNDECIDED, small.warnings + large.warnings
    return PhaseBoundary(found, (phase, phase), order, evidence, warnings=warnings)


def _examine(
    cut: Cut, around: Sequence[Reading], phase: str
) -> Search[PhaseBoundary | Crossover | None]:
    """What lies between the first and the last of some readings, where m changes fast."""
    first, last = around[0], around[-1]
    peaks: list[Peak] = []
    balanced = None
    for settings in reversed(cut.ladder):
        if peak := (yield from _peak(cut, settings, first.value, last.value)):
            peaks.insert(0, peak)
        elif settings is cut.ladder[-1]:
            uniform = (0,) * len(settings["lattice"]["size"])
            below, above = (Trial(uniform, tuple(x.state.round(3))) for x in (first, last))
            balanced = yield from locate(cut, below, above, (first.value, last.value))
            if isinstance(balanced, PhaseBoundary) and balanced.order == FIRST_ORDER:
                break
        if len(peaks) == 2:
            found = _by_peaks(cut, peaks[0], peaks[1], phase)
            # Small lattices cannot make a crossover of what splits the largest in two.
            if balanced is None or (isinstance(found, PhaseBoundary) and found.order != UNDECIDED):
                return found
            break
    if isinstance(balanced, PhaseBoundary):
        return replace(balanced, phases=(phase, phase))
    if not abs(last.m - first.m) > max(each.gap for each in around) / 2 > 0:
        return None  # The second state is metastable throughout.
    bracket = Located((first.value + last.value) / 2, 0, (last.value - first.value) / 2)
    evidence = f"m goes from {first.m:.3g} to {last.m:.3g}, but that is {balanced or 'unresolved'}"
    return PhaseBoundary(bracket, (phase, phase), UNDECIDED, evidence)


def find_jumps(cut: Cut, phase: str, low: float, high: float) -> Search[None]:
    """Adds to the cut what it finds within one stretch of a uniform phase."""
    readings = yield from _read(cut, cut.ladder[-2], survey_values(low, high))
    rises = np.pad(_rises(readings), 1)
    noise = 2 * np.median([each.width for each in readings])
    tops, shapes = signal.find_peaks(rises, prominence=0)
    clear = shapes["prominences"] > np.maximum(rises[tops] / 2, noise)
    for top in sorted({*tops[clear], np.argmax(rises[1:]) + 1}):
        found = yield from _examine(cut, readings[max(top - 2, 0) : top + 2], phase)
        if isinstance(found, Crossover):
            cut.crossovers.append(found)
        elif found and not any(found.meets(each) for each in cut.boundaries):
            cut.boundaries.append(found)
