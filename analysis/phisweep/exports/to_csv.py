"""Tidy tables: one of all results, and one of each point's series."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..aliases import Array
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


def _series_rows(series: Array) -> Iterator[list[Any]]:
    for row in series:
        for replica, (step, *values) in enumerate(structured_to_unstructured(row).tolist()):
            yield [replica, int(step), *values]


def write(results: Results, folder: Path) -> Path:
    folder /= "csv"
    header = ["id", *results.labels, "result", "index", "mean", "error", "tau"]
    write_csv(folder / "results.csv", header, _result_rows(results))
    for point in results:
        if point.has("series"):
            series = point.rows()
            header = ["replica", *_column_names(series)]
            write_csv(folder / "series" / f"{point.id}.csv", header, _series_rows(series))
    return folder
