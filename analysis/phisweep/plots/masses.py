"""The figure of fitted masses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..masses import MassFit, free_mass
from ..observables import effective_mass
from ..point import Point
from .canvas import dots, fill, label, legend_below, panels, shades
from .correlations import draw_magnitude, fit_title

MOST_FITS = 12


def _draw_effective_mass(axes: Axes, point: Point, found: MassFit, colour: object) -> None:
    r, name = np.arange(found.last + 1), f"_{label(point.id)}"
    effective = effective_mass(found.slices[r])
    clear = effective.error < 0.1 * effective.mean
    dots(
        axes,
        r[1:-1][clear],
        effective.mean[clear],
        effective.error[clear],
        color=colour,
        label=name,
    )
    low, high = found.mass.mean - found.mass.error, found.mass.mean + found.mass.error
    fill(axes, [found.first, found.last], low, high, color=colour, alpha=0.4, label=f"{name}, fit")
    exact = None if point.settings["couplings"] else free_mass(point.model, found.axis)
    if exact is not None:
        axes.axhline(exact, color=colour, linestyle=":", linewidth=1, label=f"{name}, exact")
        axes.set_title("dotted: exact")
    axes.set(xlabel="$r$", ylabel="effective mass")


def masses_figure(fits: Mapping[Point, MassFit]) -> Figure:
    """|C(r)| with its fit; then effective masses, or C(r) with its sign where that oscillates."""
    shown = list(fits.items())[:MOST_FITS]
    kinds = sorted({found.wave_number is not None for _, found in shown})
    figure, (sizes, *others) = panels(1 + len(kinds))
    curves = []
    for (point, found), colour in zip(shown, shades(len(shown)), strict=True):
        r, fitted = np.arange(found.last + 1), np.linspace(found.first, found.last, 200)
        slices, curve = found.slices[r], found.curve(fitted)
        draw_magnitude(sizes, slices, colour, f"{label(point.id)}: {fit_title(found)}")
        style: dict[str, Any] = {
            "color": colour,
            "linewidth": 0.8,
            "label": f"_{label(point.id)}, fit",
        }
        curves.append((fitted, np.abs(curve), style))
        if found.wave_number is None:
            _draw_effective_mass(others[0], point, found, colour)
        else:
            dots(
                others[-1], r, slices.mean, slices.error, color=colour, label=f"_{label(point.id)}"
            )
            others[-1].plot(fitted, curve, **style)
            others[-1].set(xlabel="$r$", ylabel="$C(r)$")
    sizes.set_ylim(sizes.get_ylim())  # A wave's zeros must not stretch the axis.
    for fitted, curve, style in curves:
        sizes.plot(fitted, curve, **style)
    sizes.set(xlabel="$r$", ylabel="$|C(r)|$, open if negative" if kinds[-1] else "$C(r)$")
    legend_below(figure, sizes)
    return figure
