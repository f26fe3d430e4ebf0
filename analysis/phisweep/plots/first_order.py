"""The figure of a first-order transition."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from ..first_order import Coexistence, Limit, reduced_tension
from .canvas import band, dots, label, legend, panels, shades


def coexistence_figure(sizes: Sequence[Coexistence], limit: Limit | None) -> Figure:
    """The distributions at equal heights, then the approach to an infinite lattice."""
    figure, panel = panels(4 if limit else 1, columns=2)
    for each, colour in zip(sizes, shades(len(sizes)), strict=True):
        log_density = each.distribution.log_density
        decades = (log_density - log_density.mean.max()) / math.log(10)
        band(panel[0], each.distribution.x, decades, colour, f"$L$ = {each.side}")
    panel[0].set(xlabel=label(sizes[0].variable), ylabel=r"$\log_{10}\,(p/p_\mathrm{max})$")
    legend(panel[0])
    if limit is None:
        return figure

    by_area = "1/area", [1 / each.area for each in sizes]
    by_volume = "$1/V$", [1 / each.points[0].volume for each in sizes]
    approaches = {
        "interface tension": (by_area, map(reduced_tension, sizes), limit.tension),
        sizes[0].coupling: (by_volume, (each.equal_weights for each in sizes), limit.coupling),
        "latent heat": (by_volume, (each.latent_heat for each in sizes), limit.latent_heat),
    }
    for axes, (name, ((x_name, x), values, last)) in zip(
        panel[1:], approaches.items(), strict=True
    ):
        means, errors = zip(*((each.mean, each.error) for each in values), strict=True)
        dots(axes, x, means, errors, label="lattices")
        dots(axes, [0], [last.mean], [last.error], fmt="s", label="extrapolated")
        axes.set(xlabel=x_name, ylabel=label(name))
    legend(panel[1])
    return figure
