"""Each point's series as a json.gz file for pyerrors' `load_json_dict`."""

import gzip
import json
from pathlib import Path

import numpy as np

from ..aliases import Floats, Json
from ..errors import InputError
from ..files import replacing
from ..point import Point
from ..results import Results

# pyerrors refuses a shorter series.
LEAST_ROWS = 5


def _observable(ensemble: str, values: Floats, weights: Floats) -> Json:
    """Each row of `deltas` is its number, then its deviations from the mean over all replicas.

    Weighted deviations are those that pyerrors itself would give the ratio <w x>/<w>.
    """
    flat, weights = values.reshape(*values.shape[:2], -1), weights[..., None]
    mean = (weights * flat).mean(axis=(0, 1))
    replicas = [
        {
            "name": f"{ensemble}|r{replica}",
            "deltas": [[row, *deltas] for row, deltas in enumerate(chain.tolist(), 1)],
        }
        for replica, chain in enumerate(np.swapaxes(weights * (flat - mean), 0, 1))
    ]
    return {
        "type": "Obs" if values.ndim == 2 else "Array",
        "layout": str(len(mean)),
        "value": mean.tolist(),
        "data": [{"id": ensemble, "replica": replicas}],
    }


def _write_point(path: Path, point: Point, version: str) -> None:
    names = [name for name in point.rows().dtype.names or () if name not in ("step", "log_weight")]
    places = {name: f"DICTOBS{number}" for number, name in enumerate(names)}
    head = {
        "program": f"phisweep {version}",
        "version": "1.1",
        "description": {"OBSDICT": places, "description": point.parameters},
    }
    with replacing(path) as scratch, gzip.open(scratch, "wt", compresslevel=1) as file:
        # Column by column, since a whole series as Python lists would be large.
        file.write(json.dumps(head)[:-1] + ', "obsdata": [')
        for number, name in enumerate(names):
            observable = _observable(point.id, point.column(name), point.weights)
            file.write("," * bool(number) + json.dumps(observable))
        file.write("]}")


def write(results: Results, folder: Path) -> Path:
    points = [point for point in results if point.has("series")]
    for point in points:
        point.require_no_ramp("pyerrors")
        if not point.evenly_spaced or len(point.rows()) < LEAST_ROWS:
            raise InputError(f"{point.id}: pyerrors needs {LEAST_ROWS} evenly spaced rows or more")
    for point in points:
        _write_point(folder / "pyerrors" / f"{point.id}.json.gz", point, results.record["version"])
    return folder / "pyerrors"
