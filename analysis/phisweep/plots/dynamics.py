"""Figures of how times grow with L, and domains with time."""

import textwrap
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..coarsening import Coarsening
from ..dynamics import Slowing
from ..errors import InputError
from ..estimate import Estimate
from ..point import Point
from ..results import Results
from .canvas import band, dots, label, legend, legend_below, panels, power_law, shades, side_ticks
from .fields import draw_slice


def _draw_starts(axes: Axes, points: Results, column: str) -> None:
    """The mean of each kind of start during thermalisation, divided by the equilibrium value."""
    ordered = sorted(points, key=lambda point: point.side)
    for point, colour in zip(ordered, shades(len(ordered)), strict=True):
        steps, values = point.history(column)
        early = (steps > 0) & (steps <= point.steps()[0])
        starts = np.array(point.starts[: values.shape[1]])
        for number, start in enumerate(dict.fromkeys(starts)):
            mean = values[early][:, starts == start].mean(axis=1) / point[column].mean
            name = None if number else f"$L$ = {point.side}"
            style = "--" if start == "hot" else "-"
            axes.semilogx(steps[early], mean, style, color=colour, label=name)
    axes.set(xlabel="step (hot starts dashed)", ylabel=f"{label(column)} / its equilibrium value")
    legend(axes)


def slowing_figure(
    families: Mapping[str, Results], times: Mapping[str, Mapping[str, Slowing]], column: str
) -> Figure:
    """The histories of each group of sizes, then all the times against L."""
    shown = list(families)[:5]
    figure, panel = panels(len(shown) + 1)
    for axes, name in zip(panel, shown, strict=False):
        _draw_starts(axes, families[name], column)
        axes.set_title(label(textwrap.fill(name, 42)), fontsize="medium")
    for number, fits in enumerate(times.values()):
        for (kind, slowing), marker in zip(fits.items(), "os", strict=False):
            power_law(panel[-1], slowing.sides, slowing.fit, f"C{number}", ":")
            style = {"fmt": marker, "color": f"C{number}", "label": f"{kind}: $z$ = {slowing.z}"}
            dots(panel[-1], slowing.sides, slowing.times.mean, slowing.times.error, **style)
        if number < len(shown):
            panel[number].title.set_color(f"C{number}")
    side_ticks(panel[-1], [point.side for points in families.values() for point in points])
    panel[-1].set_ylabel(f"time of {label(column)}, in steps")
    legend_below(figure, panel[-1])
    return figure


def draw_two_time(axes: Axes, point: Point) -> None:
    steps, values = point.history("two_time")
    waits = (point.options("two_time") or {})["from"]
    if steps[-1] <= min(waits):
        raise InputError("the run has not passed its first waiting time")
    for index, (wait, colour) in enumerate(zip(waits, shades(len(waits)), strict=True)):
        later = steps > wait
        x, overlaps = (steps[later] - wait) * point.time_step, values[later, :, index]
        name = f"$t_w$ = {wait * point.time_step:.10g}"
        try:
            band(axes, x, Estimate.from_replicas(overlaps), colour, name)
        except InputError:
            axes.plot(x, overlaps.mean(axis=1), color=colour, label=name)
    axes.set(xscale="log", xlabel="$t - t_w$", ylabel=r"$\langle\phi(t)\cdot\phi(t_w)\rangle$")
    legend(axes)


def coarsening_figure(point: Point, found: Coarsening, extras: bool = True) -> Figure:
    """The growth law and the collapse of S(k); `extras` add two-time correlations and a field."""
    two_time = extras and point.options("two_time") is not None
    field = extras and point.has("field")
    figure, panel = panels(2 + two_time + field, columns=2 if two_time == field else 3)
    growth, collapse = panel[:2]
    power_law(growth, found.times[found.fitted], found.fit, "C3")
    name = f"exponent {found.exponent}"
    dots(growth, found.times, found.length.mean, found.length.error, label=name, zorder=1)
    growth.set(xlabel=f"{point.time_name} $t$", ylabel=r"domain length $\ell$")
    legend(growth)

    fitted = np.flatnonzero(found.fitted)
    rows = np.unique(fitted[np.linspace(0, len(fitted) - 1, 5).astype(int)])
    for row, colour in zip(rows, shades(len(rows)), strict=True):
        length = found.length.mean[row]
        scaled = found.structure.mean[row, 1:] / length ** len(point.size)
        name = f"$t$ = {found.times[row]:.10g}"
        collapse.loglog(found.k[1:] * length, scaled, color=colour, linewidth=1, label=name)
    collapse.set(xlabel=r"$k\ell$", ylabel=rf"$S(k)/\ell^{len(point.size)}$")
    collapse.xaxis.set_minor_formatter("")
    legend(collapse)

    if two_time:
        draw_two_time(panel[2], point)
    if field:
        draw_slice(panel[-1], point, point.rows("field")[0], "the last field")
    return figure
