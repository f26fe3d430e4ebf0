"""Released names for the xarray objects that Point and Results give."""

import xarray as xr

from .dimensions import index_name as index_name
from .point import Point
from .results import SUFFIXES as SUFFIXES
from .results import Results


def summary_dataset(results: Results) -> xr.Dataset:
    return results.summary.copy(deep=True)


def stacked_column(results: Results, column: str) -> xr.DataArray:
    return results.series(column)


def rows_dataset(point: Point, stem: str) -> xr.Dataset:
    return point.dataset(stem)


def field_array(point: Point) -> xr.DataArray:
    return point.field


def snapshot_array(point: Point) -> xr.DataArray:
    return point.snapshots
