"""What all figures share."""

import contextlib
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ..aliases import Floats
from ..estimate import Estimate
from ..files import replacing
from ..fitting import Fit
from . import labels
from .figure_data import describe, write_data
from .layout import lay_out

# Figures have the size at which they are printed: one column of a journal, or two.
PAGE_INCHES = 7.0
PANEL_INCHES = (3.4, 2.5)
NARROW_PANEL_HEIGHT = 1.95
DOTS_PER_INCH = 180
_LEGEND: dict[str, Any] = {
    "fontsize": labels.SMALL_FONT_POINTS,
    "frameon": False,
    "handlelength": 1.5,
    "handletextpad": 0.5,
    "labelspacing": 0.25,
    "columnspacing": 1.2,
}


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    height = PANEL_INCHES[1] if columns < 3 else NARROW_PANEL_HEIGHT
    size = (PANEL_INCHES[0] if columns == 1 else PAGE_INCHES, height * rows)
    figure = Figure(figsize=size, dpi=DOTS_PER_INCH, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


label = labels.label


def shades(count: int) -> list[Any]:
    """Colours for things that have an order."""
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.88, count)))


def dots(axes: Axes, x: ArrayLike, mean: ArrayLike, error: ArrayLike, **style: Any) -> None:
    defaults: dict[str, Any] = {"fmt": "o", "markersize": 3, "linewidth": 0.8}
    axes.errorbar(x, mean, error, **defaults | style)


def fill(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any) -> None:
    """In place of fill_between, which fails with NumPy 1.24.0."""
    edges = np.array(np.broadcast_arrays(x, low, high), dtype=float)
    along, below, above = edges[:, np.isfinite(edges).all(axis=0)]
    axes.fill([*along, *along[::-1]], [*below, *above[::-1]], linewidth=0, **style)


def band(axes: Axes, x: ArrayLike, values: Estimate, colour: Any, name: str | None = None) -> None:
    (line,) = axes.plot(x, values.mean, color=colour, linewidth=1, label=name)
    describe(line, error=values.error)
    low, high = values.mean - values.error, values.mean + values.error
    fill(axes, x, low, high, color=colour, alpha=0.3)


def power_law(axes: Axes, x: ArrayLike, found: Fit, colour: Any, style: str = "-") -> None:
    ends = np.array([np.min(x), np.max(x)], dtype=float)
    line = np.exp(found["log_amplitude"].mean) * ends ** found["exponent"].mean
    axes.loglog(ends, line, style, color=colour, linewidth=0.8, label="_power law")


def wants_log_axis(places: Floats) -> bool:
    return bool(places.min() > 0 and np.median(np.unique(places)) < 0.3 * places.max())


def signed_scale(axes: Axes, series: Sequence[Sequence[Floats]]) -> None:
    """A y axis that hides no value of these means and errors. A decay is logarithmic down to its
    noise, and what oscillates is linear.
    """
    means, errors = (np.concatenate([each[part] for each in series]) for part in (0, 1))
    top, noisy = np.nanmax(means, initial=0), means < 2 * errors
    if not noisy.any() and top > 10 * means.min() > 0:
        axes.set_yscale("log")
    elif noisy.any():
        axes.axhline(0, color="0.7", linewidth=0.6, zorder=0, label="_zero")
        noise = np.max(np.abs(means[noisy]) + errors[noisy])
        if top > 30 * noise > 0:
            linear = 10 ** math.ceil(math.log10(noise))
            axes.set_yscale("symlog", linthresh=linear, linscale=0.6)
            axes.set_ylim(-1.1 * linear, 2 * top)


def ticks_at(axes: Axes, places: Iterable[float]) -> None:
    """For a logarithmic x axis of about a decade, whose own labels would run into each other."""
    ordered = sorted(set(places))
    axes.set_xticks(ordered, [f"{place:.10g}" for place in ordered])
    axes.xaxis.set_minor_locator(ticker.NullLocator())


def side_ticks(axes: Axes, sides: Sequence[int]) -> None:
    ticks_at(axes, sides)
    axes.set_xlabel("$L$")


def legend(axes: Axes, title: str | None = None) -> None:
    if 0 < len(axes.get_legend_handles_labels()[0]) <= 12:
        axes.legend(title=title, **_LEGEND)


def legend_below(figure: Figure, axes: Axes) -> None:
    """The legend of one panel, in a strip that is added under all of them."""
    handles, names = axes.get_legend_handles_labels()
    if not handles:
        return
    width, height = figure.get_size_inches()
    letters = max(len(labels.plain(name)) for name in names)
    columns = min(max(int(21 * min(width, PAGE_INCHES) / (letters + 7)), 1), 6)
    strip = 0.1 + 0.15 * math.ceil(len(names) / columns)
    share = strip / (height + strip)
    figure.set_size_inches(width, height + strip)
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.legend(handles, names, loc="lower center", ncols=columns, **_LEGEND)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Data that is constant, missing or not positive shows as such in a figure, with no warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@quietly()
def save(figure: Figure, stem: Path, data_suffix: str = ".data.csv", draft: bool = False) -> Path:
    """Writes a PNG to look at, a PDF for a paper and the data as CSV, and returns the first.

    A command's own table is `stem`.csv, which the data must not replace. Journals ask for TrueType
    fonts, which take a fifth of the time; a `draft` has Matplotlib's Type 3 fonts instead.
    """
    FigureCanvasAgg(figure)
    write_data(figure, stem.with_name(stem.name + data_suffix))
    inches = figure.get_size_inches()
    figure.set_size_inches(*inches * min(PAGE_INCHES / inches[0], 1))
    # While a figure has a layout engine, even "none", each savefig draws it twice.
    engines: dict[Any, Any] = {"figure.autolayout": False, "figure.constrained_layout.use": False}
    with mpl.rc_context(engines | {"pdf.fonttype": 3 if draft else 42}):
        figure.set_layout_engine(None)
        lay_out(figure)
        for suffix in ("pdf", "png"):
            path = stem.with_name(f"{stem.name}.{suffix}")
            with replacing(path) as scratch:
                figure.savefig(scratch, dpi=DOTS_PER_INCH)
    return path
