"""One point's chains in time."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..aliases import Array
from ..autocorrelation import autocorrelation
from ..dynamics import relaxation
from ..errors import InputError
from ..estimate import with_error
from ..phases import UNIFORM, phases_of
from ..point import Point
from .canvas import NARROW_PANEL_HEIGHT, PAGE_INCHES, label, legend, legend_below, panels, shades

SLOW_COLUMNS = ("m2", "energy", "phi2")
MOST_ROWS = 1500
MOST_REPLICAS = 8
_START_COLOURS = {"hot": "C3", "cold": "C0"}


def _slow_columns(point: Point) -> tuple[str, ...]:
    """Under model B, m does not move; among stripes it is not the order."""
    if "modulation2" in point.observables and phases_of([point])[point].name != UNIFORM:
        return ("modulation2", *SLOW_COLUMNS[1:])
    return ("gradient2", *SLOW_COLUMNS[1:]) if point.conserves_m else SLOW_COLUMNS


def _thinned(count: int) -> Array:
    """Rows that are evenly spread on a logarithmic axis."""
    return np.unique(np.geomspace(1, count, MOST_ROWS).round().astype(int) - 1)


def _draw_history(axes: Axes, point: Point, column: str) -> None:
    steps, values = point.history(column)
    rows = _thinned(len(steps))
    times, values = steps[rows] * point.time_step, values[rows]
    starts = np.array(point.starts[: values.shape[1]])
    for start in dict.fromkeys(starts):
        chains, colour = values[:, starts == start], _START_COLOURS.get(start, "C2")
        for replica in np.flatnonzero(starts == start)[: MOST_REPLICAS // 2]:
            name = f"_replica {replica}"
            axes.plot(times, values[:, replica], color=colour, alpha=0.2, lw=0.4, label=name)
        axes.plot(times, chains.mean(axis=1), color=colour, linewidth=0.7, label=f"{start} start")
    axes.set_xscale("symlog", linthresh=times[1] if len(times) > 1 else 1, linscale=0.3)
    axes.set(xlabel=point.time_name, ylabel=label(column), xlim=(0, times[-1] or 1))
    # A start can be so far from equilibrium that it would flatten all the rest.
    low, high = values[1:].min(initial=np.inf), values[1:].max(initial=-np.inf)
    if low < high:
        axes.set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low))
    if not point.evenly_spaced:
        return
    if point.has_rows():
        cut = point.summary.get("thermalisation", point.steps("thermalisation")[-1])
        cut *= point.time_step
        name = f"{'ramp from' if point.ramp else 'cut at'} {cut:.10g}"
        axes.axvline(cut, color="black", linestyle="--", linewidth=0.8, label=name)
    if point.ramp or point.multicanonical:
        return
    try:
        time = relaxation(point, column).time * point.time_step
        unit = "" if point.dynamics else " steps"
        axes.set_title(f"relaxation time {time}{unit}", fontsize="medium")
    except InputError:
        reason = "needs four replicas" if len(starts) < 4 else "is not resolved"
        axes.set_title(f"the relaxation time {reason}", fontsize="medium")


def histories_figure(point: Point) -> Figure:
    figure, panel = panels(len(SLOW_COLUMNS))
    for axes, column in zip(panel, _slow_columns(point), strict=True):
        _draw_history(axes, point, column)
    legend_below(figure, panel[0])
    return figure


def autocorrelations_figure(point: Point) -> Figure:
    figure, panel = panels(len(SLOW_COLUMNS))
    unit = "measurements" if point.bin == 1 else f"bins of {point.bin} measurements"
    lag = 1.0
    if point.dynamics:
        unit, lag = "time", point.settings["schedule"]["interval"] * point.bin * point.time_step
    for axes, column in zip(panel, _slow_columns(point), strict=True):
        found = autocorrelation(point.column(column), point.slowest_tau / point.bin)
        rho = found.rho[: max(2 * found.window, 10) + 1]
        axes.axhline(0, color="0.7", linewidth=0.6, label="_zero")
        axes.plot(
            lag * np.arange(len(rho)),
            rho,
            ".-" if len(rho) < 80 else "-",
            lw=0.8,
            ms=3,
            label="_autocorrelation",
        )
        axes.axvline(
            lag * found.window, color="black", linestyle="--", linewidth=0.8, label="window"
        )
        axes.set(xlabel=f"lag, in {unit}", ylabel=f"autocorrelation of {label(column)}")
        tau = with_error(lag * found.tau, lag * found.tau_error)
        axes.set_title(rf"$\tau$ = {tau}", fontsize="medium")
    legend(panel[0])
    return figure


def correlation_series_figure(point: Point) -> Figure:
    """G(r) at a few distances, measurement by measurement."""
    name = f"correlation_{point.longest_axis}"
    series = point.rows()
    series = series[:: math.ceil(len(series) / MOST_ROWS), :2]
    longest = series[name].shape[-1] - 1
    distances = sorted({0, *np.geomspace(1, longest, 4).round().astype(int)} if longest else {0})
    figure, panel = panels(series.shape[1])
    figure.set_size_inches(PAGE_INCHES, NARROW_PANEL_HEIGHT)
    for replica, axes in enumerate(panel):
        for r, colour in zip(distances, shades(len(distances)), strict=True):
            steps, values = series["step"][:, replica], series[name][:, replica, r]
            times = steps * point.time_step
            axes.plot(times, values, color=colour, linewidth=0.4, label=f"$r$ = {r}")
        scale = "linear" if point.evenly_spaced else "log"
        axes.set(
            xlabel=point.time_name, ylabel=f"$G(r)$ along ${point.longest_axis}$", xscale=scale
        )
        axes.set_title(f"replica {replica}, {point.starts[replica]} start", fontsize="medium")
    legend_below(figure, panel[0])
    return figure
