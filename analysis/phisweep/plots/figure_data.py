"""Reads the numbers back from what a figure draws, and writes them as CSV.

A series is named by its artist's label. One that begins with "_" stays out of the legend.
"""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from ..aliases import Floats
from ..files import replacing
from ..tables import csv_line
from .labels import plain

NUMBERS = ("x", "y", "error", "value")
HEADER = ("panel", "x_name", "y_name", "series", *NUMBERS)
# A larger picture is written as a matrix, in a file of its own.
MOST_CELLS = 10_000

Columns = dict[str, Any]
_described: WeakKeyDictionary[Artist, Columns] = WeakKeyDictionary()


class _Series(NamedTuple):
    name: str
    columns: Columns


def describe(artist: Artist, **columns: ArrayLike) -> None:
    """Gives any of NUMBERS that an artist does not hold, such as the errors of a map's cells."""
    _described[artist] = columns


def _of_line(axes: Axes, line: Line2D) -> Columns:
    x, y = np.ravel(line.get_xdata()), np.ravel(line.get_ydata())
    if line.get_transform() is axes.get_xaxis_transform():
        return {"x": x[:1]}
    return {"y": y[:1]} if line.get_transform() is axes.get_yaxis_transform() else {"x": x, "y": y}


def _of_error_bars(axes: Axes, bars: ErrorbarContainer) -> Columns:
    line, _, lengths = bars.lines
    columns = _of_line(axes, line)
    if bars.has_yerr:
        ends = [np.asarray(path.vertices)[:, 1] for path in lengths[-1].get_paths()]
        columns["error"] = [abs(each[-1] - each[0]) / 2 if len(each) else np.nan for each in ends]
    return columns


def _artists(axes: Axes) -> Iterator[tuple[Artist, object, Columns]]:
    """Each artist that shows data, with its label and its numbers."""
    in_containers = {part for each in axes.containers for part in each.get_children()}
    for each in axes.containers:
        if isinstance(each, ErrorbarContainer) and each.lines[0] is not None:
            yield each.lines[0], each.get_label(), _of_error_bars(axes, each)
        elif isinstance(each, BarContainer) and len(each):
            centres = [bar.get_x() + bar.get_width() / 2 for bar in each]
            yield each[0], each.get_label(), {"x": centres, "y": each.datavalues}
    for line in axes.lines:
        if line not in in_containers:
            yield line, line.get_label(), _of_line(axes, line)
    for image in axes.images:
        left, right, bottom, top = image.get_extent()
        values: Floats = np.ma.filled(np.ma.asarray(image.get_array(), float), np.nan)
        x, y = ((np.arange(count) + 0.5) / count for count in values.shape[1::-1])
        y = (y if image.origin == "lower" else y[::-1])[:, None]
        cells = {"x": left + (right - left) * x, "y": bottom + (top - bottom) * y, "value": values}
        yield image, image.get_label(), cells
    for drawn in axes.collections:
        if isinstance(drawn, QuadMesh) and drawn.get_array() is not None:
            corners = np.asarray(drawn.get_coordinates())
            x, y = np.moveaxis(corners[1:, 1:] + corners[:-1, :-1], -1, 0) / 2
            values = np.ma.filled(np.ma.asarray(drawn.get_array(), float), np.nan).reshape(x.shape)
            yield drawn, drawn.get_label(), {"x": x, "y": y, "value": values}
        elif isinstance(drawn, PathCollection):
            x, y = np.asarray(drawn.get_offsets()).T
            colours = {} if drawn.get_array() is None else {"value": drawn.get_array()}
            yield drawn, drawn.get_label(), {"x": x, "y": y} | colours
    for patch in axes.patches:
        if isinstance(patch, Polygon) and _name(patch.get_label()):
            yield patch, patch.get_label(), dict(zip("xy", patch.get_xy().T, strict=True))


def _name(label: object) -> str:
    """Empty for the labels that Matplotlib makes up."""
    made_up = re.fullmatch(r"_(child\d+|container\d+|nolegend_)", str(label))
    return "" if made_up or label is None else plain(str(label).removeprefix("_"))


def _series(axes: Axes) -> Iterator[_Series]:
    for number, (artist, label, columns) in enumerate(_artists(axes), 1):
        columns = columns | _described.get(artist, {})
        arrays = dict(zip(columns, np.broadcast_arrays(*columns.values()), strict=True))
        title = plain(axes.get_title()) if "value" in columns else ""
        yield _Series(_name(label) or title or f"series {number}", arrays)


def _lines(first_cells: list[Any], columns: Columns) -> str:
    """A CSV writer would spend longer on a long history than drawing it takes."""
    if any(each.dtype.kind not in "fiub" for each in columns.values()):
        count = next(iter(columns.values())).size
        cells = [
            columns[key].ravel().tolist() if key in columns else [""] * count for key in NUMBERS
        ]
        return "".join(csv_line([*first_cells, *row]) for row in zip(*cells, strict=True))
    table = np.stack([columns[key].ravel() for key in NUMBERS if key in columns], axis=-1)
    row = ",".join("%.10g" if key in columns else "" for key in NUMBERS) + "\n"
    numbers = (row * len(table) % tuple(table.ravel().tolist())).replace("nan", "")
    start = csv_line([*first_cells, ""]).rstrip("\n")
    return "".join(start + line for line in numbers.splitlines(keepends=True))


def write_data(figure: Figure, path: Path) -> None:
    """One row for each drawn point. Panels are counted from 1, in the order of their making."""
    text = io.StringIO()
    text.write(csv_line(HEADER))
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    for panel, axes in enumerate(panels, 1):
        names = [panel, plain(axes.get_xlabel()), plain(axes.get_ylabel())]
        for name, columns in _series(axes):
            values = columns.get("value", np.empty(0))
            if values.ndim == 2 and values.size > MOST_CELLS:
                matrix = path.with_name(f"{path.stem}-panel-{panel}.csv")
                table = np.block([[np.nan, columns["x"][:1]], [columns["y"][:, :1], values]])
                with replacing(matrix) as scratch:
                    np.savetxt(scratch, table, "%.7g", ",")
                text.write(csv_line([*names, f"{name}: see {matrix.name}", *[""] * len(NUMBERS)]))
            else:
                text.write(_lines([*names, name], columns))
    with replacing(path) as scratch:
        scratch.write_text(text.getvalue(), encoding="utf-8", errors="replace")
