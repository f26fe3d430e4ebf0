"""Results as xarray objects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from .aliases import Array, Floats
from .errors import InputError
from .point import AXES, Measured, Point
from .results import Results

SUFFIXES = ("", "_error", "_tau")


def index_name(column: str) -> str:
    """The dimension along which an array result runs."""
    name = column.removesuffix("_variance")
    if "correlation_" in name or "effective_mass_" in name:
        return "r"
    if name.startswith("radial_"):
        return "ring"
    known = {"m": "component", "structure_factor": "shell", "two_time": "waiting"}
    return known.get(name, f"{name}_index")


def _padded(arrays: Sequence[Any], shape: tuple[int, ...]) -> Floats:
    stacked = np.full((len(arrays), *shape), np.nan)
    for number, array in enumerate(arrays):
        if array is not None:
            corner: tuple[Any, ...] = (number, *map(slice, np.shape(array)))
            stacked[corner] = array
    return stacked


def _widths(shapes: Sequence[tuple[str, tuple[int, ...]]]) -> dict[str, int]:
    """The length of each dimension: that of the longest array that runs along it."""
    widths: dict[str, int] = {}
    for name, shape in shapes:
        if shape:
            widths[index_name(name)] = max(widths.get(index_name(name), 0), shape[0])
    return widths


def _index_coordinates(points: Sequence[Point], widths: dict[str, int]) -> dict[str, Any]:
    coordinates: dict[str, Any] = {name: np.arange(width) for name, width in widths.items()}
    if "shell" in widths and len({point.side for point in points}) == 1:
        coordinates["k"] = ("shell", 2 * np.pi * coordinates["shell"] / points[0].side)
    waits = {tuple(options["from"]) for point in points if (options := point.options("two_time"))}
    if "waiting" in widths and len(waits) == 1:
        coordinates["waiting"] = list(waits.pop())
    return coordinates


def _by_parameters(data: xr.Dataset, results: Results) -> xr.Dataset:
    """The scanned parameters replace `point` if they form a grid, and else index it."""
    labels, scanned = results.labels, results.scanned
    data = data.assign_coords(id=("point", [point.id for point in results]))
    data = data.assign_coords(
        {key: ("point", own) if len(set(own)) > 1 else own[0] for key, own in labels.items()}
    )
    if not scanned:
        return data.squeeze("point") if len(results) == 1 else data
    if len(scanned) == 1:
        return data.swap_dims(point=scanned[0])
    data = data.set_index(point=scanned)
    if math.prod(len(set(labels[key])) for key in scanned) != len(results):
        return data
    return data.unstack("point").transpose(*scanned, ...)


def summary_dataset(results: Results) -> xr.Dataset:
    observables = [point.observables for point in results]
    shapes = list(
        dict.fromkeys((name, each.mean.shape) for own in observables for name, each in own.items())
    )
    widths = _widths(shapes)
    variables: dict[str, Any] = {}
    for name, shape in dict(shapes).items():
        inner = {index_name(name): widths[index_name(name)]} if shape else {}
        entries = [own.get(name, Measured(None, None, None)) for own in observables]
        for suffix, parts in zip(SUFFIXES, zip(*entries, strict=True), strict=True):
            variables[name + suffix] = ("point", *inner), _padded(parts, tuple(inner.values()))
    variables["finished"] = "point", [point.finished for point in results]
    variables["measurements"] = "point", [each.summary.get("measurements", 0) for each in results]
    variables["warnings"] = "point", np.array([" | ".join(p.warnings) for p in results], object)
    data = xr.Dataset(variables, _index_coordinates(results.points, widths))
    data.attrs = {key: results.record[key] for key in ("version", "device")}
    return _by_parameters(data, results)


def stacked_column(results: Results, column: str) -> xr.DataArray:
    arrays = [point.column(column) if point.has("series") else None for point in results]
    shapes = [array.shape for array in arrays if array is not None]
    if not shapes:
        raise InputError(f"{results.folder} has no series yet")
    shape = tuple(np.max(shapes, axis=0))
    widths = _widths([(column, shape[2:])])
    variables = {column: (("point", "row", "replica", *widths), _padded(arrays, shape))}
    data = xr.Dataset(variables, _index_coordinates(results.points, widths))
    return _by_parameters(data, results)[column]


def rows_dataset(point: Point, stem: str) -> xr.Dataset:
    rows = point.rows(stem)
    columns = {name: rows[name] for name in rows.dtype.names or () if name != "step"}
    widths = _widths([(name, values.shape[2:]) for name, values in columns.items()])
    variables: dict[str, tuple[tuple[str, ...], Array]] = {}
    for name, values in columns.items():
        inner = (index_name(name),) if values.ndim > 2 else ()
        if inner and values.shape[2] < widths[inner[0]]:
            values = _padded([values], (*rows.shape, widths[inner[0]]))[0]
        variables[name] = ("step", "replica", *inner), values
    coordinates = {"step": rows["step"][:, 0].astype(np.int64), "replica": range(rows.shape[1])}
    return xr.Dataset(variables, coordinates | _index_coordinates([point], widths))


def _field_dimensions(point: Point) -> tuple[str, ...]:
    return ("replica", "component", *reversed(AXES[: len(point.size)]))


def field_array(point: Point) -> xr.DataArray:
    return xr.DataArray(point.rows("field"), dims=_field_dimensions(point), name="phi")


def snapshot_array(point: Point) -> xr.DataArray:
    snapshots = point.rows("snapshots")
    every = (point.options("snapshots") or {})["every"]
    # During a run one of the two files may be ahead of the other.
    steps = point.steps()[::every][: len(snapshots)].astype(np.int64)
    dimensions = ("step", *_field_dimensions(point))
    return xr.DataArray(snapshots[: len(steps)], {"step": steps}, dimensions, name="phi")
