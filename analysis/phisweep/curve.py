"""Reweighted averages as smooth functions of one coupling."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy import interpolate, optimize

from .aliases import Floats
from .display import html_table, short
from .errors import InputError, OverlapError
from .estimate import Estimate
from .observables import derive
from .point import Point
from .results import SHOWN
from .reweighting import Reweighting

NODES_PER_WIDTH = 2
# Intervals are halved until interpolation is good to this fraction of the statistical error.
TOLERANCE = 0.1
MOST_HALVINGS = 5
ROWS_SHOWN = 9

Means = dict[str, Estimate]


class Curve:
    """Averages against one coupling, from `low` to `high`: as far as the histograms reach."""

    def __init__(self, points: Iterable[Point], coupling: str, **fixed: Any) -> None:
        reweighting = Reweighting(points)
        self.coupling = coupling
        self.points = reweighting.points
        self.side = self.points[0].side
        self.warnings = reweighting.warnings
        self.width = reweighting.width(coupling, **fixed)
        # Along a field the curve takes it as present, even where it passes through 0.
        self._derive = functools.partial(
            derive,
            size=self.points[0].size,
            fixed_components=reweighting.fixed_components(**fixed | {coupling: 1}),
            periodic_sides=list(self.points[0].periodic_sides.values()),
            conserves_m=self.points[0].conserves_m,
        )

        def means(value: float) -> Means:
            return reweighting.means(**fixed | {coupling: value})

        simulated = sorted(point.flat_couplings[coupling] for point in self.points)
        middle = simulated[len(simulated) // 2]
        nodes = {middle: means(middle)}
        # A flat histogram is narrow in the coupling, yet it holds each phase far beyond that.
        reach = (30 if any(point.multicanonical for point in self.points) else 3) * self.width
        for step in (self.width / NODES_PER_WIDTH, -self.width / NODES_PER_WIDTH):
            # Walk outwards until the histograms end, or the coupling is no longer valid.
            with contextlib.suppress(InputError):
                for value in itertools.count(middle + step, step):
                    nodes[value] = means(value)
                    if not simulated[0] - reach < value < simulated[-1] + reach:
                        break
        if len(nodes) < 4:
            raise OverlapError(f"{self.points[0].id} has too few measurements to reweight")
        self.low, self.high = min(nodes), max(nodes)
        self._splines = _refined_splines(nodes, means)

    def at(self, value: float | Estimate) -> dict[str, Estimate]:
        """Means and derived values. The error of an uncertain coupling is carried along."""
        centre = value.mean if isinstance(value, Estimate) else value
        if not self.low <= centre <= self.high:
            raise OverlapError(
                f"the histograms of L = {self.side} reach from {self.coupling} = {self.low:.8g} "
                f"to {self.high:.8g}, and not {centre:.8g}; simulate nearer to it"
            )
        return self._interpolate(value)

    def slope(self, name: str, value: float | Estimate) -> Estimate:
        """The derivative of a result with respect to the coupling."""
        self.at(value)
        step = 1e-4 * self.width
        rise = self._interpolate(value + step)[name] - self._interpolate(value - step)[name]
        return Estimate(rise.samples / (2 * step))

    def where(self, name: str, level: float) -> Estimate:
        """The coupling at which a result has this value."""
        root = find_root(lambda value: self.at(value)[name] - level, self.low, self.high)
        if root is None:
            raise OverlapError(f"{name} does not reach {level:.4g} in the range of L = {self.side}")
        return root

    def _repr_html_(self) -> str:
        values = np.linspace(self.low, self.high, ROWS_SHOWN).tolist()
        found = {value: self.at(value) for value in values}
        names = [name for name in SHOWN if name in found[self.low]]
        rows = [[short(value), *(each[name] for name in names)] for value, each in found.items()]
        return html_table([self.coupling, *names], rows, f"L = {self.side}", self.warnings)

    def _interpolate(self, value: float | Estimate) -> dict[str, Estimate]:
        means = {
            name: Estimate(
                np.diagonal(spline(value.samples)) if isinstance(value, Estimate) else spline(value)
            )
            for name, spline in self._splines.items()
        }
        return means | self._derive(means)


def _splines(nodes: dict[float, Means]) -> dict[str, Callable[[Any], Floats]]:
    values = sorted(nodes)
    degree = 5 if len(nodes) > 5 else 3
    return {
        name: interpolate.make_interp_spline(
            values, [nodes[x][name].samples for x in values], degree
        )
        for name in nodes[values[0]]
    }


def _refined_splines(
    nodes: dict[float, Means], means: Callable[[float], Means]
) -> dict[str, Callable[[Any], Floats]]:
    too_coarse = list(itertools.pairwise(sorted(nodes)))
    for _ in range(MOST_HALVINGS):
        splines, intervals, too_coarse = _splines(nodes), too_coarse, []
        for left, right in intervals:
            middle = (left + right) / 2
            nodes[middle] = means(middle)
            if any(
                abs(splines[name](middle)[0] - exact.mean)
                > TOLERANCE * exact.error + 1e-12 * abs(exact.mean)
                for name, exact in nodes[middle].items()
            ):
                too_coarse += [(left, middle), (middle, right)]
    return _splines(nodes)


def find_root(function: Callable[[Any], Estimate], low: float, high: float) -> Estimate | None:
    """The best determined zero in a range, if there is one. Noise near its ends can add others."""
    if not low < high:
        return None
    grid = np.linspace(low, high, 25)
    values = np.array([function(value).mean for value in grid])
    roots = []
    for index in np.flatnonzero(values[:-1] * values[1:] <= 0):
        left, right = grid[index : index + 2]
        root = optimize.brentq(lambda x: function(x).mean, left, right, xtol=1e-9 * (high - low))
        left, right = np.clip(root + 1e-4 * (high - low) * np.array([-1, 1]), low, high)
        slope = (function(right).mean - function(left).mean) / (right - left)
        # Two Newton steps take each jackknife sample to its own root.
        first = Estimate.from_shifts(root, -function(root).shifts / slope)
        roots.append(Estimate.from_shifts(root, first.shifts - function(first).shifts / slope))
    return min((r for r in roots if math.isfinite(r.error)), key=lambda r: r.error, default=None)
