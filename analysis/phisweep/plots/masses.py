"""The figure of fitted masses."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from ..masses import MassFit, free_mass
from ..observables import effective_mass
from ..point import Point
from .canvas import dots, fill, label, legend_below, panels, shades

MOST_FITS = 12


def masses_figure(fits: Mapping[Point, MassFit]) -> Figure:
    """C(r) with its fit, and effective masses with the fitted and the exact ones."""
    shown = list(fits.items())[:MOST_FITS]
    figure, (correlation, masses) = panels(2)
    figure.set_size_inches(12, 4)
    for (point, found), colour in zip(shown, shades(len(shown)), strict=True):
        r = np.arange(found.last + 1)
        slices = found.slices[r]
        name = f"{label(point.id)}: {found.mass}"
        dots(correlation, r, slices.mean, slices.error, color=colour, label=name)
        fitted = np.linspace(found.first, found.last)
        correlation.semilogy(fitted, found.curve(fitted), color=colour, linewidth=1)

        effective = effective_mass(slices)
        clear = effective.error < 0.1 * effective.mean
        dots(masses, r[1:-1][clear], effective.mean[clear], effective.error[clear], color=colour)
        low, high = found.mass.mean - found.mass.error, found.mass.mean + found.mass.error
        fill(masses, fitted, low, high, color=colour, alpha=0.4)
        exact = None if point.settings["couplings"] else free_mass(point.model, found.axis)
        if exact is not None:
            masses.axhline(exact, color=colour, linestyle=":", linewidth=1)
    correlation.set(xlabel="$r$", ylabel="$C(r)$")
    masses.set(xlabel="$r$", ylabel="effective mass (dotted: exact)")
    legend_below(figure, correlation)
    return figure
