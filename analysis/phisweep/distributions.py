"""The distribution of one variable as a coupling changes, and its peaks and valleys."""

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .aliases import Floats
from .errors import InputError
from .estimate import Estimate
from .reweighting import Reweighting

MOST_BINS = 120
LEAST_IN_BIN = 8
# The bins leave out this much of the probability at each end.
TAIL = 0.001
# A peak has this much of the probability or more, so that noise in a tail is none.
LEAST_PEAK_SHARE = 0.02
# Peaks are lowered, and the valley is raised, by this many errors before they are compared.
DIP_ERRORS = 3
# A parabola is fitted where ln p is this near to its extreme, give or take two errors. A peak is
# nearly Gaussian, while a valley may be flat or sharp.
PEAK_DEPTH = 0.6
VALLEY_DEPTH = 0.1
FITTED_BINS = 5
SEARCH_STEPS = 24


@dataclass(frozen=True)
class Distribution:
    """The logarithm of the probability density between each pair of `edges`."""

    edges: Floats
    log_density: Estimate

    @property
    def x(self) -> Floats:
        return np.asarray((self.edges[:-1] + self.edges[1:]) / 2)


@dataclass(frozen=True)
class Dip:
    """A valley between two peaks. `depth` is the least that the errors allow, in ln p."""

    depth: float
    peaks: tuple[float, float]
    valley: float


@dataclass(frozen=True)
class Extremum:
    """A peak or a valley. Its height is the sum of `factors` times ln p between the `edges`."""

    place: Estimate
    edges: Floats
    factors: Floats


def deepest_dip(
    distribution: Distribution, low: float = -math.inf, high: float = math.inf
) -> Dip | None:
    """The most certain valley between `low` and `high`, unless there is just one peak."""
    inside = np.flatnonzero((low <= distribution.x) & (distribution.x <= high))
    x, log_density = distribution.x[inside], distribution.log_density[inside]
    shares = np.exp(log_density.mean) * np.diff(distribution.edges)[inside]
    lowered, raised = (log_density.mean + s * DIP_ERRORS * log_density.error for s in (-1, 1))
    dips = []
    for valley in range(1, len(x) - 1):
        if min(shares[:valley].sum(), shares[valley + 1 :].sum()) >= LEAST_PEAK_SHARE:
            left, right = lowered[:valley].argmax(), valley + 1 + lowered[valley + 1 :].argmax()
            depth = min(lowered[left], lowered[right]) - raised[valley]
            dips.append(Dip(depth, (x[left], x[right]), x[valley]))
    return max((dip for dip in dips if dip.depth > 0), key=lambda dip: dip.depth, default=None)


class CouplingRange:
    """Reweighting along one coupling, as far as the histograms reach: from `low` to `high`."""

    def __init__(self, reweighting: Reweighting, coupling: str, fixed: dict[str, Any]) -> None:
        self.reweighting, self._coupling, self._fixed = reweighting, coupling, fixed
        self.width = reweighting.width(coupling, **fixed)
        self.simulated = sorted({point.flat_couplings[coupling] for point in reweighting.points})
        self.low = self._furthest(self.simulated[0], -self.width)
        self.high = self._furthest(self.simulated[-1], self.width)

    def couplings(self, value: float) -> dict[str, Any]:
        return self._fixed | {self._coupling: value}

    def weights(self, value: float) -> Floats:
        return self.reweighting.weights(**self.couplings(value))

    def _furthest(self, value: float, step: float) -> float:
        """How far the histograms reach: the steps grow until one fails, and then shrink."""
        self.weights(value)
        failures = 0
        for _ in range(40):
            try:
                self.weights(value + step)
                value += step
            except InputError:
                failures += 1
            if failures == 3:
                break
            step *= 0.5 if failures else 2
        return value


class Distributions:
    """Those of one variable along a coupling. `energy` is H/V at the `reference` coupling."""

    def __init__(self, along: CouplingRange, variable: str, reference: float) -> None:
        self.along, self.variable = along, variable
        self.values = along.reweighting.variable(variable, **along.couplings(reference))
        self._order = np.argsort(self.values)
        self.sorted = self.values[self._order]

    def at(self, value: float, edges: Floats | None = None) -> Distribution:
        edges = self._edges(value) if edges is None else edges
        # The first and the last bin hold what lies outside, which counts in the normalisation.
        bins = np.empty(len(self.values), dtype=np.intp)
        sizes = np.diff([0, *np.searchsorted(self.sorted, edges), len(bins)])
        bins[self._order] = np.repeat(np.arange(len(sizes)), sizes)
        found = self.along.reweighting.log_probabilities(
            bins, len(sizes), **self.along.couplings(value)
        )
        return Distribution(edges, found[1:-1] - np.log(np.diff(edges)))

    def rise(self, start: Extremum, end: Extremum, value: float) -> Estimate:
        """How much higher ln p is at `end` than at `start`."""
        heights = [x.factors @ self.at(value, x.edges).log_density.samples for x in (start, end)]
        return Estimate(heights[1] - heights[0])

    def log_odds(self, value: float, cut: float) -> Estimate:
        """ln of the probability above the cut over that below it."""
        above = (self.values > cut).astype(np.intp)
        found = self.along.reweighting.log_probabilities(above, 2, **self.along.couplings(value))
        return Estimate(found.samples[1] - found.samples[0])

    @cached_property
    def clearest_dip(self) -> tuple[float, Dip] | None:
        """The coupling at which two peaks show best, and their valley; None if they never do."""
        if not np.ptp(self.values) > 0:
            return None
        variances = self._variances()
        broad = [value for value in variances if variances[value] > 0.3 * max(variances.values())]
        dips = [(value, dip) for value in broad if (dip := deepest_dip(self.at(value)))]
        return max(dips, key=lambda found: found[1].depth, default=None)

    def extremum(self, value: float, low: float, high: float, sign: int, depth: float) -> Extremum:
        """The highest peak in a range, or for `sign` = -1 the lowest valley, by a parabola.

        That is fitted no further than `depth` from the extreme.
        """
        edges, depth = self._edges(value), min(depth, PEAK_DEPTH if sign > 0 else VALLEY_DEPTH)
        first, last = np.searchsorted(edges, [low, high])
        edges = edges[max(first - 1, 0) : last + 1]
        for _ in range(4):  # Each pass has finer bins, around the extreme of the one before.
            found = self.at(value, edges)
            y, errors = sign * found.log_density.mean, found.log_density.error
            best = np.argmax(y - errors)
            near = np.flatnonzero(y > y[best] - depth - 2 * errors[best])
            first, last = near[0], near[-1] + 1
            if last - first >= FITTED_BINS:
                break
            ends = edges[max(first - 1, 0)], edges[min(last + 1, len(y))]
            edges = self._filled(np.linspace(*ends, 2 * FITTED_BINS + 3))
        window = Distribution(found.edges[first : last + 1], found.log_density[first:last])
        return _vertex(window, sign)

    def _variances(self) -> dict[float, float]:
        """At couplings so close that the mean moves by a small part of its whole change."""
        means: dict[float, float] = {}
        variances: dict[float, float] = {}

        def add(value: float) -> None:
            with contextlib.suppress(InputError):  # The histograms may be thin between points.
                weights = self.along.weights(value)
                means[value] = mean = float(weights @ self.values)
                variances[value] = float(weights @ (self.values - mean) ** 2)

        for value in (self.along.low, *self.along.simulated, self.along.high):
            add(value)
        # A move by a small part of the width changes no shape.
        step = max(np.ptp(list(means.values())) / SEARCH_STEPS, max(variances.values()) ** 0.5 / 4)
        for _ in range(SEARCH_STEPS):
            known = np.array(sorted(means))
            coarse = np.flatnonzero(np.abs(np.diff([means[value] for value in known])) > step)
            for value in (known[coarse] + known[coarse + 1]) / 2:
                add(value)
        return variances

    def _edges(self, value: float) -> Floats:
        """Bins that are narrow in a peak and where samples are dense, and nowhere very wide."""
        below = np.cumsum(self.along.weights(value)[self._order])
        first, last = np.searchsorted(below, [TAIL, 1 - TAIL])
        x, below = self.sorted[first : last + 1], below[first : last + 1]
        progress = below + np.linspace(0, 1, len(x)) + (x - x[0]) / (np.ptp(x) or 1)
        count = min(round(2 * len(x) ** (1 / 3)), MOST_BINS)
        levels = np.linspace(progress[0], progress[-1], count + 1)
        return self._filled(np.interp(levels, progress, x))

    def _filled(self, edges: Floats) -> Floats:
        """Joins bins until each has enough samples for an error."""
        ranks, kept = np.searchsorted(self.sorted, edges), [0]
        for index, rank in enumerate(ranks):
            if rank - ranks[kept[-1]] >= LEAST_IN_BIN:
                kept.append(index)
        return np.asarray(edges[kept if kept[1:] else [0, -1]])


def _vertex(window: Distribution, sign: int) -> Extremum:
    """The extreme of a parabola through the bins. It may lie at an end, as at abs_m = 0."""
    middle, half = window.edges[[0, -1]].mean(), np.ptp(window.edges) / 2
    powers = np.vander((window.x - middle) / half, min(len(window.x), 3), increasing=True)
    precision = 1 / np.maximum(window.log_density.error, 1e-9)
    solver = np.linalg.pinv(powers * precision[:, None]) * precision
    coefficients = solver @ window.log_density.samples
    grid = np.linspace(-1, 1, 201)
    curve = np.vander(grid, len(solver), increasing=True)
    best = np.argmax(sign * curve @ coefficients[:, 0])
    place = Estimate(np.full(coefficients.shape[1], grid[best]))
    if 0 < best < len(grid) - 1:
        place = Estimate(-coefficients[1] / (2 * coefficients[2]))
        # On a plateau the vertex is anywhere, but never outside the window.
        place = Estimate.from_shifts(place.mean, place.shifts / max(place.error, 1))
    return Extremum(middle + half * place, window.edges, curve[best] @ solver)
