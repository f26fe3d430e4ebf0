"""Figures of a whole scan, made from its summary alone."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..aliases import Floats
from ..model import is_coupling
from ..phases import phases_of
from ..point import Point
from ..results import Results
from .canvas import dots, label, legend_below, panels, shades, signed_scale, wants_log_axis
from .figure_data import describe
from .labels import mean_label

T = TypeVar("T")

RESULTS = ("phi2", "abs_m", "energy", "susceptibility", "heat_capacity", "binder", "xi")
PANELS = (*RESULTS, "tau of m2", "acceptance")
MODULE_RESULTS = (
    "modulation2",
    "modulation_k",
    "modulation_alignment",
    "round_trips",
    "condensate_fraction",
    "particles",
    "helicity",
    "vortex_density",
    "angular_momentum",
    "shear2",
    "total_energy",
    "chemical_potential",
)
MOST_LINES = 8


def spread(items: Sequence[T], most: int) -> list[T]:
    """Up to `most` evenly spaced items, including the first and the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def _are_numbers(values: Sequence[float | str]) -> bool:
    """Not so for seeds that are too large to be told apart as floats."""
    return all(isinstance(x, float) or (isinstance(x, int) and abs(x) <= 2**53) for x in values)


def numeric_keys(results: Results) -> list[str]:
    """The scanned numbers: gamma and lambda first, then the other couplings."""
    keys = [key for key in results.scanned if _are_numbers(results.labels[key])]
    return sorted(keys, key=lambda key: (key != "gamma", key != "lambda", not is_coupling(key)))


def _panel_names(results: Iterable[Point]) -> list[str]:
    """Those that mean something at one point at least."""
    phases = phases_of(results)
    wanted = {*MODULE_RESULTS, *PANELS, "m2"}
    present = {
        name
        for point, phase in phases.items()
        for name in wanted & point.observables.keys()
        if phase.has_meaning(name) and np.isfinite(point.summary["observables"][name].mean)
    }
    standard = [name for name in PANELS if name.removeprefix("tau of ") in present]
    return [name for name in MODULE_RESULTS if name in present] + (standard or list(PANELS))


def _values(results: Results, panel: str) -> tuple[Floats, Floats]:
    name = panel.removeprefix("tau of ")
    found = [
        point[name] if name in point.observables and phase.has_meaning(name) else (np.nan,) * 3
        for point, phase in phases_of(results).items()
    ]
    means, errors, taus = np.array(found, dtype=float).T
    return (means, errors) if name == panel else (taus, np.zeros_like(taus))


def _wrapped(value: float | str) -> str:
    return textwrap.fill(label(value), 14)


def _cell_ticks(values: Floats, letters: int) -> tuple[list[int], list[str]]:
    """The places and labels of as many cells as fit, with the digits that tell all cells apart."""
    digits = next(n for n in range(3, 18) if len({f"{x:.{n}g}" for x in values}) == len(values))
    texts = [f"{x:.{digits}g}".replace("-", "\N{MINUS SIGN}") for x in values]
    most = max(letters // (max(map(len, texts)) + 1), 2)
    ticks = list(range(len(values)))[:: math.ceil(len(values) / min(most, 7))]
    return ticks, [texts[tick] for tick in ticks]


def _spans_decades(values: Floats) -> bool:
    finite = values[np.isfinite(values)]
    return bool(finite.size and finite.min() > 0 and finite.max() > 50 * finite.min())


def _say_missing(axes: Axes) -> None:
    axes.text(0.5, 0.5, "no values", ha="center", va="center", transform=axes.transAxes)


def maps_figure(results: Results, x: str, y: str) -> Figure:
    """A heat map of each result, with a cell for each point. Crosses mark warnings."""
    (xs, columns), (ys, rows) = (np.unique(results.labels[k], return_inverse=True) for k in (x, y))
    warned = np.array([bool(point.warnings) for point in results])
    names = _panel_names(results)
    figure, panel = panels(len(names))
    for axes, name in zip(panel, names, strict=True):
        grid, errors = np.full((2, len(ys), len(xs)), np.nan)
        grid[rows, columns], errors[rows, columns] = _values(results, name)
        norm = LogNorm() if _spans_decades(grid) else None
        image = axes.imshow(grid, origin="lower", aspect="auto", norm=norm, interpolation="nearest")
        describe(image, x=xs, y=ys[:, None], error=errors)
        if np.isfinite(grid).any():
            figure.colorbar(image, ax=axes)
        else:
            _say_missing(axes)
        size = min(70 / max(grid.shape), 5)
        style: dict[str, Any] = {"mec": "white", "ms": size, "mew": size / 15, "label": "_warnings"}
        (crosses,) = axes.plot(columns[warned], rows[warned], "rX", **style)
        describe(crosses, x=xs[columns[warned]], y=ys[rows[warned]])
        axes.set_xticks(*_cell_ticks(xs, letters=27))
        axes.set_yticks(*_cell_ticks(ys, letters=200))
        axes.set(xlabel=label(x), ylabel=label(y), title=mean_label(name))
    return figure


def curves_figure(lines: dict[str, Results], x: str) -> Figure:
    """Results with their errors against one parameter. Crosses mark warnings."""
    names = _panel_names([point for line in lines.values() for point in line])
    numeric = all(_are_numbers(line.labels[x]) for line in lines.values())
    figure, panel = panels(len(names))
    for axes, name in zip(panel, names, strict=True):
        drawn: list[Floats] = []
        crosses: list[tuple[Any, float]] = []
        for (title, line), colour in zip(lines.items(), shades(len(lines)), strict=True):
            places = np.array(line.labels[x] if numeric else list(map(_wrapped, line.labels[x])))
            order = np.argsort(places, kind="stable")
            means, errors = _values(line, name)
            style = (
                {"fmt": "o-", "markersize": 2.2}
                if len(line) < 60
                else {"fmt": ".", "markersize": 2}
            )
            style |= {"color": colour, "label": label(title) if title else None}
            dots(axes, places[order], means[order], errors[order], **style)
            warned = np.array([bool(point.warnings) for point in line])
            crosses += [(at, mean) for at, mean in zip(places[warned], means[warned], strict=True)]
            drawn.append(means)
            if numeric:  # All panels span the scan, also where some points are left out.
                axes.update_datalim(np.c_[places, places], updatey=False)
        if crosses:
            axes.plot(*zip(*crosses, strict=True), "rx", ms=4, mew=0.6, zorder=3, label="_warnings")
        if not np.isfinite(np.concatenate(drawn)).any():
            _say_missing(axes)
        elif _spans_decades(np.concatenate(drawn)):
            axes.set_yscale("log")
        if not numeric:
            axes.tick_params(axis="x", labelsize="x-small")
        elif wants_log_axis(places):
            axes.set_xscale("log")
        else:
            axes.locator_params(axis="x", nbins=5)
        axes.set(xlabel=label(x), ylabel=mean_label(name))
    legend_below(figure, panel[0])
    return figure


def named_points(results: Results, points: Iterable[Point]) -> dict[str, Point]:
    """Some of these points, named by their scanned values, or by their ids if those are many."""
    numbers = {point: number for number, point in enumerate(results)}
    shown = spread(list(points), MOST_LINES)
    names = [
        ", ".join(f"{key} = {results.labels[key][numbers[point]]}" for key in results.scanned)
        for point in shown
    ]
    if len(results.scanned) > 3 or len(set(names)) < len(names):
        names = [point.id for point in shown]
    return dict(zip(names, shown, strict=True))


def correlations_figure(results: Results) -> Figure:
    """G(r) with its sign, and the effective mass, on the longest axis of some of the points."""
    measured = [p for p in results if "correlation_x" in p.observables and not p.ramp]
    points = named_points(results, measured)
    phases = phases_of(points.values())
    has_masses = any(phase.has_meaning("effective_mass") for phase in phases.values())
    figure, panel = panels(1 + has_masses)
    sites = [point[f"correlation_{point.longest_axis}"] for point in points.values()]
    for (name, point), found, colour in zip(
        points.items(), sites, shades(len(points)), strict=True
    ):
        style = {"fmt": "o-", "markersize": 2.2, "color": colour, "label": label(name)}
        dots(panel[0], np.arange(len(found.mean)), found.mean, found.error, **style)
        masses = point.observables.get(f"effective_mass_{point.longest_axis}")
        if masses and phases[point].has_meaning("effective_mass"):
            r = np.flatnonzero(masses.mean > 2 * masses.error)
            dots(panel[1], r, masses.mean[r], masses.error[r], **style)
    signed_scale(panel[0], sites)
    for axes, title in zip(panel, ("$G(r)$", "effective mass"), strict=False):
        axes.set(xlabel="$r$", ylabel=title)
        axes.locator_params(axis="x", integer=True)
    legend_below(figure, panel[0])
    return figure
