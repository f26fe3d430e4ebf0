"""What all figures share."""

import contextlib
import math
import re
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

from ..estimate import Estimate
from ..files import replacing
from ..fitting import Fit
from .layout import lay_out

PANEL_INCHES = (4.0, 3.1)
DOTS_PER_INCH = 110
_SYMBOLS = {"xi": r"$\xi$", "xi_over_L": r"$\xi/L$", "size": "$L$"}


def panels(count: int, columns: int = 3) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    scale = 1.4 if count == 1 else 1
    size = (scale * PANEL_INCHES[0] * columns, scale * PANEL_INCHES[1] * rows)
    figure = Figure(figsize=size, dpi=DOTS_PER_INCH, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def label(name: object) -> str:
    """A name for an axis or a legend. Dollar signs are escaped, or they would start maths."""
    text = re.sub(r"\d+\.\d{8,}", lambda number: f"{float(number[0]):.6g}", str(name))
    return _SYMBOLS.get(text, (text if len(text) <= 70 else text[:67] + "...").replace("$", r"\$"))


def shades(count: int) -> list[Any]:
    """Colours for things that have an order."""
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.88, count)))


def dots(axes: Axes, x: ArrayLike, mean: ArrayLike, error: ArrayLike, **style: Any) -> None:
    defaults: dict[str, Any] = {"fmt": "o", "markersize": 3.5, "capsize": 2, "linewidth": 1}
    axes.errorbar(x, mean, error, **defaults | style)


def fill(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, **style: Any) -> None:
    """In place of fill_between, which fails with NumPy 1.24.0."""
    edges = np.array(np.broadcast_arrays(x, low, high), dtype=float)
    along, below, above = edges[:, np.isfinite(edges).all(axis=0)]
    axes.fill([*along, *along[::-1]], [*below, *above[::-1]], linewidth=0, **style)


def band(axes: Axes, x: ArrayLike, values: Estimate, colour: Any, name: str | None = None) -> None:
    axes.plot(x, values.mean, color=colour, linewidth=1.2, label=name)
    low, high = values.mean - values.error, values.mean + values.error
    fill(axes, x, low, high, color=colour, alpha=0.3)


def power_law(axes: Axes, x: ArrayLike, found: Fit, colour: Any, style: str = "-") -> None:
    ends = np.array([np.min(x), np.max(x)], dtype=float)
    line = np.exp(found["log_amplitude"].mean) * ends ** found["exponent"].mean
    axes.loglog(ends, line, style, color=colour, linewidth=1)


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
        axes.legend(title=title, fontsize="small", title_fontsize="small", frameon=False)


def legend_below(figure: Figure, axes: Axes) -> None:
    """The legend of one panel, in a strip that is added under all of them."""
    handles, names = axes.get_legend_handles_labels()
    if not handles:
        return
    width, height = figure.get_size_inches()
    columns = min(max(int(12 * width / (max(map(len, names)) + 8)), 1), 6)
    strip = 0.15 + 0.2 * math.ceil(len(names) / columns)
    share = strip / (height + strip)
    figure.set_size_inches(width, height + strip)
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.legend(
        handles, names, loc="lower center", ncols=columns, fontsize="small", frameon=False
    )


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Data that is constant, missing or not positive shows as such in a figure, with no warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@quietly()
def save(figure: Figure, stem: Path) -> Path:
    """Writes a PNG to look at and a PDF for a paper, and returns the first."""
    FigureCanvasAgg(figure)
    # While a figure has a layout engine, even "none", each savefig draws it twice.
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)
        lay_out(figure)
        for suffix in ("pdf", "png"):
            path = stem.with_name(f"{stem.name}.{suffix}")
            with replacing(path) as scratch:
                figure.savefig(scratch, dpi=DOTS_PER_INCH)
    return path
