"""Figures of reweighting, finite-size scaling and critical lines."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..critical_line import CriticalLine
from ..curve import Curve
from ..estimate import Estimate, with_error
from ..finite_size import (
    EXPONENT_OF_POWER,
    RATIOS,
    CorrectedExponent,
    CriticalPoint,
    Exponent,
    Scaling,
)
from .canvas import band, dots, label, legend, legend_below, panels, shades

_POWER_LAWS = {
    "nu": (r"the slope of $\xi/L$", r"$\nu$"),
    "nu_binder": ("the slope of $U_4$", r"$\nu$"),
    "eta": ("the susceptibility", r"$\eta$"),
}


def _draw_curves(axes: Axes, curves: list[Curve], name: str, low: float, high: float) -> None:
    for curve, colour in zip(curves, shades(len(curves)), strict=True):
        if max(low, curve.low) < min(high, curve.high):
            grid = np.linspace(max(low, curve.low), min(high, curve.high), 60)
            values = Estimate.stack([curve.at(value)[name] for value in grid])
            band(axes, grid, values, colour, f"$L$ = {curve.side}")
    axes.set(xlabel=curves[0].coupling, ylabel=label(name))
    axes.locator_params(axis="x", nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False)


def _draw_drift(axes: Axes, scaling: Scaling, found: CriticalPoint | None) -> None:
    for ratio in RATIOS:
        crossings = scaling.crossings(ratio)
        means = [each.coupling.mean for each in crossings]
        errors = [each.coupling.error for each in crossings]
        dots(axes, [1 / each.sides[1] for each in crossings], means, errors, label=label(ratio))
    if found:
        axes.axhspan(found.mean - found.error, found.mean + found.error, color="0.85", zorder=0)
        dots(axes, 0, found.mean, found.error, color="black", label=str(found))
    axes.set(
        xlabel="1/$L$ of the larger lattice", ylabel=f"{label(scaling.coupling)} at the crossing"
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    legend(axes)


def _draw_local_exponents(axes: Axes, name: str, exponent: Exponent) -> None:
    quantity, symbol = _POWER_LAWS[name]
    sides = np.array(exponent.sides, dtype=float)
    places = (sides[1:] * sides[:-1]) ** -0.5

    def local(data: Estimate) -> Estimate:
        rises = Estimate(np.diff(np.log(data.samples), axis=0))
        return EXPONENT_OF_POWER[name](rises / np.diff(np.log(sides)))

    measured, limit = local(exponent.data), exponent.value
    dots(axes, places, measured.mean, measured.error, label="_neighbouring sizes")
    if isinstance(exponent, CorrectedExponent):
        fitted = local(Estimate(exponent.law.fitted[:, None])).mean
        axes.plot(places, fitted, color="0.4", linewidth=1, label="_fit")
    axes.axhspan(limit.mean - limit.error, limit.mean + limit.error, color="0.85", zorder=0)
    dots(axes, 0, limit.mean, limit.error, color="black", label="_limit")
    axes.set(xlabel="1/$L$", ylabel=f"{symbol} from {quantity}", title=f"{symbol} = {limit}")


def reweighted_figure(curves: list[Curve], names: list[str]) -> Figure:
    """Results over the whole range that the histograms reach, with the simulated points on top."""
    names = [name for name in names if all(name in curve.at(curve.low) for curve in curves)]
    figure, panel = panels(len(names))
    for axes, name in zip(panel, names, strict=True):
        _draw_curves(axes, curves, name, -np.inf, np.inf)
        for curve, colour in zip(curves, shades(len(curves)), strict=True):
            points = [point for point in curve.points if name in point.observables]
            x = [point.flat_couplings[curve.coupling] for point in points]
            means, errors = ([point[name][part] for point in points] for part in (0, 1))
            dots(axes, x, means, errors, color=colour)
    legend(panel[0])
    return figure


def scaling_figure(
    scaling: Scaling, found: CriticalPoint | None, exponents: Mapping[str, Exponent] | None = None
) -> Figure:
    """The crossings, their drift, and the local exponents with their limits at infinite L."""
    figure, panel = panels(6 if exponents else 3)
    largest = scaling.curves[-1]
    for axes, ratio in zip(panel, RATIOS, strict=False):
        _draw_curves(axes, scaling.curves, ratio, largest.low, largest.high)
        if found:
            axes.axvspan(found.mean - found.error, found.mean + found.error, color="0.85", zorder=0)
    legend_below(figure, panel[0])
    _draw_drift(panel[2], scaling, found)
    if exponents:
        for axes, name in zip(panel[3:], _POWER_LAWS, strict=True):
            _draw_local_exponents(axes, name, exponents[name])
    return figure


def line_figure(line: CriticalLine) -> Figure:
    """The critical coupling against each of the parameters that vary."""
    varied = [key for key in line.varied if key != "size"] or ["components"]
    kinds = {each.boundary.phases for each in line.transitions if each.boundary}
    figure, panel = panels(len(varied))
    for axes, key in zip(panel, varied, strict=True):
        others = [other for other in varied if other != key]
        lines: dict[str, list[tuple[float, float, float]]] = {}
        for each in line.transitions:
            if (found := each.found) and key in each.parameters:
                name = ", ".join(f"{other} = {each.parameters.get(other)}" for other in others)
                if each.boundary and len(kinds) > 1:
                    name = ", ".join(filter(None, [name, "-".join(each.boundary.phases)]))
                lines.setdefault(name, []).append((each.parameters[key], found.mean, found.error))
        for (name, rows), colour in zip(lines.items(), shades(len(lines)), strict=True):
            x, means, errors = zip(*sorted(rows), strict=True)
            text = name or (with_error(means[0], errors[0]) if len(rows) == 1 else None)
            dots(axes, x, means, errors, fmt="o-", color=colour, label=text)
        axes.set(xlabel=key, ylabel=f"critical {line.coupling}")
        legend(axes)
    return figure
