"""Figures of a whole scan, made from its summary alone."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..aliases import Floats
from ..model import is_coupling
from ..point import Point
from ..results import Results
from .canvas import dots, label, legend_below, panels, shades

T = TypeVar("T")

RESULTS = ("phi2", "abs_m", "energy", "susceptibility", "heat_capacity", "binder", "xi")
PANELS = (*RESULTS, "tau of m2", "acceptance")
MODULE_RESULTS = (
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
    present = {name for point in results for name in point.summary.get("observables", {})}
    standard = [name for name in PANELS if name.removeprefix("tau of ") in present]
    return [name for name in MODULE_RESULTS if name in present] + (standard or list(PANELS))


def _values(results: Results, panel: str) -> tuple[Floats, Floats]:
    name = panel.removeprefix("tau of ")
    found = [point.observables.get(name, (np.nan,) * 3) for point in results]
    means, errors, taus = np.array(found, dtype=float).T
    return (means, errors) if name == panel else (taus, np.zeros_like(taus))


def _wrapped(value: float | str) -> str:
    return textwrap.fill(label(value), 14)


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
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[rows, columns] = _values(results, name)[0]
        norm = LogNorm() if _spans_decades(grid) else None
        image = axes.imshow(grid, origin="lower", aspect="auto", norm=norm, interpolation="nearest")
        if np.isfinite(grid).any():
            figure.colorbar(image, ax=axes)
        else:
            _say_missing(axes)
        size = min(150 / max(grid.shape), 9)
        axes.plot(columns[warned], rows[warned], "rX", mec="white", ms=size, mew=size / 15)
        for set_ticks, values in ((axes.set_xticks, xs), (axes.set_yticks, ys)):
            ticks = spread(range(len(values)), len(values) if len(values) < 7 else 5)
            set_ticks(ticks, [f"{values[tick]:.4g}" for tick in ticks])
        axes.set(xlabel=label(x), ylabel=label(y), title=label(name))
    return figure


def curves_figure(lines: dict[str, Results], x: str) -> Figure:
    """Results with their errors against one parameter. Crosses mark warnings."""
    names = _panel_names([point for line in lines.values() for point in line])
    numeric = all(_are_numbers(line.labels[x]) for line in lines.values())
    figure, panel = panels(len(names))
    for axes, name in zip(panel, names, strict=True):
        drawn: list[Floats] = []
        for (title, line), colour in zip(lines.items(), shades(len(lines)), strict=True):
            places = np.array(line.labels[x] if numeric else list(map(_wrapped, line.labels[x])))
            order = np.argsort(places, kind="stable")
            means, errors = _values(line, name)
            style = {"fmt": "o-", "markersize": 3} if len(line) < 60 else {"fmt": ".", "capsize": 0}
            style |= {"color": colour, "label": label(title) if title else None}
            dots(axes, places[order], means[order], errors[order], **style)
            warned = np.array([bool(point.warnings) for point in line])
            axes.plot(places[warned], means[warned], "x", color="red", ms=5, mew=0.7, zorder=3)
            drawn.append(means)
        if not np.isfinite(np.concatenate(drawn)).any():
            _say_missing(axes)
        elif _spans_decades(np.concatenate(drawn)):
            axes.set_yscale("log")
        if not numeric:
            axes.tick_params(axis="x", labelsize="x-small")
        elif places.min() > 0 and np.median(places) < 0.3 * places.max():
            axes.set_xscale("log")
        else:
            axes.locator_params(axis="x", nbins=5)
        axes.set(xlabel=label(x), ylabel=label(name))
    legend_below(figure, panel[0])
    return figure


def correlations_figure(results: Results) -> Figure:
    """G(r) and the effective mass along the longest axis, for points spread over the scan."""
    measured = [p for p in results if "correlation_x" in p.observables and not p.ramp]
    points = spread(measured, MOST_LINES)
    figure, panel = panels(2)
    figure.set_size_inches(12, 4.2)
    for point, colour in zip(points, shades(len(points)), strict=True):
        for axes, name in zip(panel, ("correlation", "effective_mass"), strict=True):
            if (found := point.observables.get(f"{name}_{point.longest_axis}")) is None:
                continue
            mean, error, _ = found
            r = np.flatnonzero(mean > 2 * error)
            dots(axes, r, mean[r], error[r], fmt="o-", color=colour, label=label(point.id))
    panel[0].set(xlabel="$r$", ylabel="$G(r)$", yscale="log")
    panel[1].set(xlabel="$r$", ylabel="effective mass")
    for axes in panel:
        axes.locator_params(axis="x", integer=True)
    legend_below(figure, panel[0])
    return figure
