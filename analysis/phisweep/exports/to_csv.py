"""Tidy tables: one of all results, and one of each point's series and distribution."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..aliases import Array
from ..point import Point
from ..results import Results
from ..tables import write_csv


def _result_rows(results: Results) -> Iterator[list[Any]]:
    for number, point in enumerate(results):
        parameters = [values[number] for values in results.labels.values()]
        for name, measured in point.observables.items():
            for index, numbers in enumerate(np.column_stack(measured).tolist()):
                yield [point.id, *parameters, name, index if measured.mean.ndim else "", *numbers]


def _column_names(series: Array) -> Iterator[str]:
    for name in series.dtype.names or ():
        shape = series.dtype[name].shape
        yield from (f"{name}_{index}" for index in range(shape[0])) if shape else [name]


def _write_series(path: Path, point: Point) -> None:
    """A multicanonical series ends with the `weight` that makes its means canonical."""
    series = point.rows()
    weights = point.weights[..., None] if point.multicanonical else np.empty((*series.shape, 0))
    header = ["replica", *_column_names(series), *["weight"] * weights.shape[-1]]
    rows = (
        [replica, int(step), *values]
        for row, weight in zip(series, weights, strict=True)
        for replica, (step, *values) in enumerate(
            np.hstack([structured_to_unstructured(row), weight]).tolist()
        )
    )
    write_csv(path, header, rows)


def write(results: Results, folder: Path) -> Path:
    folder /= "csv"
    header = ["id", *results.labels, "result", "index", "mean", "error", "tau"]
    write_csv(folder / "results.csv", header, _result_rows(results))
    for point in results:
        if point.has("series"):
            _write_series(folder / "series" / f"{point.id}.csv", point)
        if point.has("distribution"):
            bins = point.rows("distribution")
            path = folder / "distributions" / f"{point.id}.csv"
            write_csv(path, bins.dtype.names or (), bins.tolist())
    return folder
