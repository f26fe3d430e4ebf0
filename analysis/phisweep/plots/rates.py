"""Figures of C(k, t), of rates against k, and of z."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..point import Point
from ..rates import DynamicScaling, ModeDecay, free_decay
from .canvas import dots, legend, panels, power_law, shades, side_ticks
from .overview import MOST_LINES, spread

MOST_LAGS = 40


def _draw_decay(axes: Axes, decay: ModeDecay, unit: float, colour: object, name: str) -> None:
    """C(k, t)/C(k, 0) against `unit` t, to twice the last fitted lag."""
    times, shape = decay.correlation.times, decay.correlation.normalised
    lags = spread(range(min(2 * decay.fitted[-1] + 1, len(times))), MOST_LAGS)
    style = {"color": colour, "label": name, "markersize": 2}
    dots(axes, unit * times[lags], shape.mean[lags], shape.error[lags], **style)
    fitted = np.linspace(0, times[decay.fitted[-1]], 400)
    axes.plot(unit * fitted, decay.curve(fitted), color=colour, linewidth=1)
    axes.set_ylabel("$C(k, t)/C(k, 0)$")


def rates_figure(point: Point, decays: Sequence[ModeDecay]) -> Figure:
    """C(k, t) with its fits, then the rates and any frequencies, beside those of a free field."""
    figure, (curves, rates) = panels(2)
    shown = spread(decays, MOST_LINES)
    for decay, colour in zip(shown, shades(len(shown)), strict=True):
        _draw_decay(curves, decay, 1, colour, decay.correlation.name)
    curves.set_xlabel("time $t$" if point.dynamics else "steps $t$")
    legend(curves, "wave")

    for name, marker in (("rate", "o"), ("frequency", "s")):
        found = [(d.correlation.k, getattr(d, name)) for d in decays]
        if rows := [(k, value.mean, value.error) for k, value in found if value is not None]:
            dots(rates, *zip(*rows, strict=True), fmt=marker, label=name)
    exact = [(each.correlation.k, free_decay(point, each.correlation)) for each in decays]
    parts = [(k, x) for k, z in exact if z is not None for x in (z.real, z.imag) if x > 0]
    if parts:
        rates.plot(*zip(*parts, strict=True), "k_", markersize=9, label="exact")
    rates.set(xlabel="$k$", ylabel="per unit of time" if point.dynamics else "per step")
    rates.set_ylim(0, 1.1 * rates.get_ylim()[1])
    legend(rates)
    return figure


def exponent_figure(found: DynamicScaling, eta: float | None = None) -> Figure:
    """The longest wave's decay on all lattices, and the two power laws that give z."""
    figure, (collapse, rates, kinetic) = panels(3)
    sizes = zip(found.sides, found.lengths, found.decays, shades(len(found.sides)), strict=True)
    for side, length, decay, colour in sizes:
        _draw_decay(collapse, decay, length**-found.z.mean, colour, f"$L$ = {side}")
    collapse.set_xlabel("$t/L^z$")
    product = f"$z$ = {found.z_plus_eta - eta}" if eta is not None else None
    laws = (
        (rates, found.rates, found.rate_fit, "rate", f"$z$ = {found.z}"),
        (
            kinetic,
            found.kinetic,
            found.kinetic_fit,
            "rate \N{MULTIPLICATION SIGN} susceptibility",
            product or rf"$z + \eta$ = {found.z_plus_eta}",
        ),
    )
    for axes, values, law, quantity, name in laws:
        power_law(axes, found.lengths, law, "0.4")
        dots(axes, found.lengths, values.mean, values.error, label=name)
        side_ticks(axes, found.sides)
        axes.set_xticks(found.lengths, list(map(str, found.sides)))
        axes.set_xlim(0.9 * found.lengths.min(), 1.1 * found.lengths.max())
        axes.set_ylabel(quantity)
    for axes in (collapse, rates, kinetic):
        legend(axes)
    return figure
