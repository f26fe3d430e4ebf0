"""Probability densities, and the walk of a multicanonical run."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..aliases import Floats
from ..point import Point
from .canvas import dots, fill, label, legend, legend_below, panels, shades
from .figure_data import describe

BINS = 40
MOST_ROWS = 1000
MOST_WALKS = 3


def distribution_stems(point: Point) -> dict[str, str]:
    """The files of the point's distributions, by their variable."""
    listed = [each for each in point.settings["observables"] if each["type"] == "histogram"]
    variables = [each["variable"] for each in (point.multicanonical, *listed) if each]
    stems = {
        name: "distribution" if name == variables[0] else f"distribution_{name}"
        for name in variables
    }
    return {name: stem for name, stem in stems.items() if point.has(stem)}


def _density_label(variable: str, prefix: str = "") -> str:
    return f"${prefix}p({label(variable).strip('$')})$"


def _draw_density(axes: Axes, x: Floats, y: Floats, error: Floats, **style: Any) -> None:
    """The file leaves out empty bins, and the line must not bridge them."""
    gaps = 1 + np.flatnonzero(np.diff(x) > 1.5 * np.diff(x).min(initial=np.inf))
    for part in np.split(np.arange(len(x)), gaps):
        low, high = y[part] - error[part], y[part] + error[part]
        fill(axes, x[part], low, high, color=style["color"], alpha=0.3)
    x, y, error = (np.insert(each, gaps, np.nan) for each in (x, y, error))
    describe(axes.plot(x, y, ".-", markersize=1.5, linewidth=0.8, **style)[0], error=error)


def _draw_logarithm(axes: Axes, point: Point, variable: str, **style: Any) -> None:
    """p itself may be too small for a float, so its logarithm is drawn."""
    rows = point.rows(distribution_stems(point)[variable])
    decades, errors = (rows[name] / math.log(10) for name in ("log_density", "error"))
    _draw_density(axes, np.array(rows["x"]), decades, errors, **style)
    axes.set(xlabel=label(variable), ylabel=_density_label(variable, r"\log_{10}\,"))


def _draw_walks(axes: Axes, point: Point) -> None:
    variable = point.multicanonical["variable"]
    values = point.variable(variable)[:, :MOST_WALKS]
    rows = slice(None, None, math.ceil(len(values) / MOST_ROWS))
    for replica, walk in enumerate(values[rows].T):
        axes.plot(point.steps()[rows], walk, linewidth=0.5, label=f"_replica {replica}")
    for end in ("from", "to"):
        axes.axhline(point.multicanonical[end], color="black", ls="--", lw=0.7, label=f"_{end}")
    axes.set(xlabel="step", ylabel=f"{label(variable)}, as sampled")
    if trips := point.observables.get("round_trips"):
        axes.set_title(f"round trips of all {point.rows().shape[1]} replicas: {trips.mean:,.0f}")


def _draw_histograms(axes: Axes, point: Point, variable: str) -> None:
    """What was sampled, and what is left of it after the weights are undone."""
    values = point.variable(variable)
    sampled, edges = np.histogram(values, BINS, density=True)
    centres, bins = (edges[1:] + edges[:-1]) / 2, np.digitize(values, edges[1:-1])
    axes.plot(centres, sampled, drawstyle="steps-mid", color="0.5", lw=0.8, label="as sampled")
    found = [point.estimate((bins == n) / (edges[1] - edges[0])) for n in range(BINS)]
    means, errors = zip(*((each.mean, each.error) for each in found), strict=True)
    dots(axes, centres, means, errors, markersize=2, label="canonical")
    axes.set(xlabel=label(variable), ylabel=_density_label(variable))
    legend(axes)


def distribution_figure(point: Point) -> Figure:
    """Each distribution on a logarithmic and a linear scale, then any multicanonical walk."""
    stems, walked = distribution_stems(point), point.multicanonical.get("variable")
    figure, panel = panels(2 * len(stems) + 2 * bool(walked), columns=2)
    for (variable, stem), left, right in zip(stems.items(), panel[::2], panel[1::2], strict=False):
        _draw_logarithm(left, point, variable, color="C0", label="_canonical")
        rows = point.rows(stem)
        density = np.exp(rows["log_density"])
        errors = density * rows["error"]
        _draw_density(right, np.array(rows["x"]), density, errors, color="C0", label="_canonical")
        right.set(xlabel=label(variable), ylabel=_density_label(variable))
    if walked:
        _draw_walks(panel[-2], point)
        _draw_histograms(panel[-1], point, "phi2" if walked == "energy" else "energy")
    return figure


def distributions_figure(points: Mapping[str, Point], variable: str) -> Figure:
    figure, (axes,) = panels(1)
    for (name, point), colour in zip(points.items(), shades(len(points)), strict=True):
        _draw_logarithm(axes, point, variable, color=colour, label=label(name))
    legend_below(figure, axes)
    return figure
