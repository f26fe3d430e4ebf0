"""Figures of ramps: means over the replicas against the ramped value."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..errors import InputError
from ..estimate import Estimate
from ..point import Point
from ..ramps import LEAST_EFFECTIVE_REPLICAS, KibbleZurek, jarzynski, ramp_duration, ramp_means
from .canvas import band, dots, label, legend, panels, power_law, shades, ticks_at
from .labels import mean_label
from .overview import MOST_LINES, spread

MOST_ROWS = 400


def _draw_means(
    axes: Axes, point: Point, column: str, colour: object, name: str | None = None
) -> None:
    """Of an array, this takes the first value. A lone replica is drawn without errors."""
    key = next(iter(point.ramp))
    rows = np.array(spread(range(len(point.rows())), MOST_ROWS))
    if point.rows().shape[1] == 1:
        values = point.column(column).reshape(len(point.rows()), -1)[rows, 0]
        axes.plot(point.column(key)[rows, 0], values, color=colour, label=name)
    else:
        found = ramp_means(point, column)
        key, mean = found.key, found.mean[rows]
        if mean.samples.ndim > 2:
            mean = Estimate(mean.samples[:, 0])
        band(axes, found.values[rows], mean, colour, name)
    axes.set(xlabel=label(key), ylabel=mean_label(column))
    axes.locator_params(axis="x", nbins=5)


def _draw_free_energy(axes: Axes, point: Point) -> None:
    """Jarzynski's estimate is drawn as far as enough replicas carry it."""
    try:
        found, along = jarzynski(point), ramp_means(point, "work")
    except InputError:
        _draw_means(axes, point, "work", "C0")
        return
    band(axes, along.values, found.work, "C0", "mean work / first temperature")
    if (sound := found.effective_replicas >= LEAST_EFFECTIVE_REPLICAS).any():
        band(axes, along.values[sound], found.change[sound], "C3", "$-\\ln(Z/Z_0)$")
    axes.set_xlabel(label(along.key))
    axes.locator_params(axis="x", nbins=5)
    legend(axes)


def ramp_figure(point: Point) -> Figure:
    """The order, the energy and the work. A ramp of the field shows m, and so any hysteresis."""
    figure, (order, energy, work) = panels(3)
    _draw_means(order, point, "m" if "field" in point.ramp else "m2", "C0")
    _draw_means(energy, point, "energy", "C0")
    _draw_free_energy(work, point)
    first, last = next(iter(point.ramp.values()))
    order.set_title(f"from {first:.6g} to {last:.6g}", fontsize="medium")
    return figure


def kibble_zurek_figure(points: Sequence[Point], found: KibbleZurek) -> Figure:
    figure, (curves, law) = panels(2)
    shown = spread(sorted(points, key=ramp_duration), MOST_LINES)
    for point, colour in zip(shown, shades(len(shown)), strict=True):
        _draw_means(curves, point, found.column, colour, f"{ramp_duration(point):.6g}")
    curves.axvline(found.value, color="black", linestyle="--", linewidth=1)
    if all(line.get_ydata().min() > 0 for line in curves.lines[:-1]):  # type: ignore[union-attr]
        curves.set_yscale("log")
    legend(curves, "duration")
    power_law(law, found.durations, found.fit, "0.4")
    name = f"exponent {found.exponent}"
    dots(law, found.durations, abs(found.means.mean), found.means.error, label=name)
    ticks_at(law, spread(found.durations.tolist(), 6))
    law.set_xlabel("duration of the ramp" + ("" if points[0].dynamics else ", in steps"))
    law.set_ylabel(f"{mean_label(found.column)} at " + label(f"{found.key} = {found.value:.6g}"))
    legend(law)
    return figure
