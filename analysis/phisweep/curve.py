"""Reweighted averages as smooth functions of one coupling."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy import interpolate, optimize

from .errors import InputError, OverlapError
from .estimate import Estimate
from .observables import derive
from .point import Point
from .reweighting import Reweighting

# With quintic splines, this keeps the error of interpolation far below that of the data.
NODES_PER_WIDTH = 2


class Curve:
    """Covers the range from `low` to `high` that the histograms of some points reach."""

    def __init__(self, points: Iterable[Point], coupling: str, **fixed: float) -> None:
        reweighting = Reweighting(points)
        self.coupling = coupling
        self.points = reweighting.points
        self.side = self.points[0].side
        self.warnings = reweighting.warnings
        self.width = reweighting.width(coupling, **fixed)

        def means(value: float) -> dict[str, Estimate]:
            return reweighting.means(**fixed | {coupling: value})

        simulated = sorted(point.couplings[coupling] for point in self.points)
        middle = simulated[len(simulated) // 2]
        nodes = {middle: means(middle)}
        for step in (self.width / NODES_PER_WIDTH, -self.width / NODES_PER_WIDTH):
            # The end of the overlap, or of the coupling's own range.
            with contextlib.suppress(InputError):
                for value in itertools.count(middle + step, step):
                    nodes[value] = means(value)
                    if not simulated[0] - 3 * self.width < value < simulated[-1] + 3 * self.width:
                        break
        if len(nodes) < 4:
            raise OverlapError(f"{self.points[0].id} has too few measurements to reweight")
        values = sorted(nodes)
        self.low, self.high = values[0], values[-1]
        self._splines = {
            name: interpolate.make_interp_spline(
                values, [nodes[value][name].samples for value in values], 5 if len(nodes) > 5 else 3
            )
            for name in nodes[middle]
        }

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

    def _interpolate(self, value: float | Estimate) -> dict[str, Estimate]:
        means = {
            name: Estimate(
                np.diagonal(spline(value.samples)) if isinstance(value, Estimate) else spline(value)
            )
            for name, spline in self._splines.items()
        }
        return means | derive(means, self.points[0].size)


def find_root(function: Callable[[float], Estimate], low: float, high: float) -> Estimate | None:
    """The best determined zero in a range, if there is one. Noise in the wings can add others."""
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
        roots.append(Estimate.from_shifts(root, -function(root).shifts / slope))
    return min((r for r in roots if math.isfinite(r.error)), key=lambda r: r.error, default=None)
