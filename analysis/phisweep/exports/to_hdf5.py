"""The whole run in one HDF5 file."""

from pathlib import Path

import h5py  # type: ignore[import-untyped, unused-ignore]
import numpy as np

from ..files import replacing
from ..point import Measured, Point, label_of
from ..results import Results
from ..run_files import to_json

_MEASURED = np.dtype([(part, float) for part in Measured._fields])


def _write_point(group: h5py.Group, point: Point) -> None:
    group.attrs.update({key: label_of(value) for key, value in point.parameters.items()})
    group.attrs["size"] = point.size
    group.attrs.update(settings=to_json(point.settings), finished=point.finished)
    group.attrs["warnings"] = np.array(point.warnings, dtype=h5py.string_dtype())
    group.attrs["remarks"] = np.array(point.remarks, dtype=h5py.string_dtype())
    for name, measured in point.observables.items():
        group[f"summary/{name}"] = np.stack(measured, axis=-1).view(_MEASURED)[..., 0]
    for stem in filter(point.has, ("series", "thermalisation", "distribution")):
        rows = point.rows(stem)
        for name in rows.dtype.names or ():
            group[f"{stem}/{name}"] = rows[name]
    if point.multicanonical and point.has("series"):
        group["series/weight"] = point.weights
    for stem in filter(point.has, ("field", "snapshots")):
        group[stem] = point.rows(stem)


def write(results: Results, folder: Path) -> Path:
    path = folder / "results.h5"
    with replacing(path) as scratch, h5py.File(scratch, "w") as file:
        file.attrs.update({key: label_of(value) for key, value in results.record.items()})
        points = file.create_group("points", track_order=True)
        for point in results:
            _write_point(points.create_group(point.id), point)
    return path
