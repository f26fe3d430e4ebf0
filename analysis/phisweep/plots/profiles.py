"""Figures of profiles along an axis."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ..point import Point, label_of
from ..profiles import Profile, WallDecay, profile
from .canvas import band, dots, label, legend, legend_below, panels, shades, ticks_at
from .overview import MOST_LINES, spread


def profile_figure(point: Point) -> Figure:
    found = profile(point)
    x = np.arange(len(found.phi2.mean)) * point.spacing
    figure, (order, square, energy) = panels(3)
    for number, phi in enumerate(found.phi):
        name = f"component {number + 1}" if point.components > 1 else None
        band(order, x, phi, f"C{number}", name)
    band(square, x, found.phi2, "C0")
    band(energy, x, found.energy, "C0")
    for axes, name in ((order, "phi"), (square, "phi2"), (energy, "energy")):
        axes.set(xlabel=f"${found.axis}$", ylabel=name)
    legend(order)
    return figure


def films_figure(profiles: Mapping[Point, Profile], decays: Mapping[Point, WallDecay]) -> Figure:
    """The first component across each film, and its decay from the wall where that was fitted."""
    shown = spread(list(profiles), MOST_LINES)
    differ_in_size = len({point.size for point in shown}) == len(shown)
    figure, panel = panels(2 if decays.keys() & shown else 1)
    for point, colour in zip(shown, shades(len(shown)), strict=True):
        phi = profiles[point].phi[0]
        share = np.arange(1, len(phi.mean) + 1) / (len(phi.mean) + 1)
        name = label_of(list(point.size)) if differ_in_size else label(point.id)
        band(panel[0], share, phi, colour, name)
        if found := decays.get(point):
            z = np.arange(1, min(3 * found.last // 2, len(phi.mean)) + 1)
            order, offset = found.order[z - 1], found.fit["offset"].mean
            name = f"exponent {found.exponent}"
            dots(panel[1], z + offset, order.mean, order.error, color=colour, label=name)
            fitted = np.linspace(found.first, found.last)
            panel[1].loglog(fitted + offset, found.curve(fitted), color=colour, linewidth=1)
            panel[1].set(xlabel="distance from the wall, with its offset", ylabel="phi")
    panel[0].set(xlabel="place across the film", ylabel="phi")
    if len(panel) > 1:
        low, high = panel[1].get_xlim()
        ticks_at(panel[1], [2**n for n in range(31) if low <= 2**n <= high])
        legend(panel[1])
    legend_below(figure, panel[0])
    return figure
