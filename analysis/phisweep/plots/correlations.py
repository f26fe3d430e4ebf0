"""One point's correlations in space."""

import contextlib

import numpy as np
from matplotlib.figure import Figure

from ..errors import InputError
from ..masses import fit_mass
from ..point import AXES, Point
from .canvas import dots, fill, legend, panels
from .dynamics import draw_two_time

_PANELS = {
    "correlation": "$G(r)$",
    "slice_correlation": "$C(r)$",
    "effective_mass": "effective mass",
}


def correlation_figure(point: Point) -> Figure:
    """G, C and the effective mass on each axis, with the fit of the longest."""
    figure, panel = panels(len(_PANELS))
    for axes, (name, title) in zip(panel, _PANELS.items(), strict=True):
        means = []
        for number, axis in enumerate(AXES[: len(point.size)]):
            if f"{name}_{axis}" not in point.observables and name != "correlation":
                continue
            mean, error, _ = point[f"{name}_{axis}"]
            r = np.arange(len(mean))
            if name == "effective_mass":
                r = r[mean > 2 * error]
            dots(axes, r + 0.06 * number, mean[r], error[r], label=f"along {axis}")
            means.extend(mean[r])
        if not means:
            axes.text(0.5, 0.5, "none is resolved", ha="center", transform=axes.transAxes)
        elif name != "effective_mass" and max(means) > 10 * min(means) > 0:
            axes.set_yscale("log")
        axes.set(xlabel="$r$", ylabel=title)
        axes.locator_params(axis="x", integer=True)
    legend(panel[0])
    with contextlib.suppress(InputError):
        found = fit_mass(point)
        fitted = np.linspace(found.first, found.last)
        panel[1].plot(fitted, found.curve(fitted), color="black", linewidth=1)
        low, high = found.mass.mean - found.mass.error, found.mass.mean + found.mass.error
        fill(panel[2], fitted, low, high, color="0.8", zorder=0)
        panel[2].set_title(f"fitted mass {found.mass}, {found.fit.quality}", fontsize="medium")
    return figure


def structure_figure(point: Point) -> Figure:
    """The mean S(k); out of equilibrium, that of the last step."""
    figure, (axes,) = panels(1)
    mean, error, _ = point["structure_factor"]
    if not point.stationary:
        last = point.rows()["structure_factor"][-1]
        mean, error = last.mean(axis=0), last.std(axis=0) / max(len(last) - 1, 1) ** 0.5
    dots(axes, 2 * np.pi * np.arange(len(mean)) / point.side, mean, error)
    axes.set(xlabel="$k$", ylabel="$S(k)$", yscale="log")
    return figure


def two_time_figure(point: Point) -> Figure:
    figure, (axes,) = panels(1)
    draw_two_time(axes, point)
    return figure
