"""Points whose series are made here, so that what an analysis should find is known."""

import numpy as np
from phisweep import Point


def point_with(folder, columns, interval=1, **sections):
    """`columns` have the shape (rows, replicas, ...). Rows begin after one interval."""
    shape = next(iter(columns.values())).shape[:2]
    columns = {"step": interval * np.arange(1, shape[0] + 1)[:, None] * np.ones(shape)} | columns
    rows = np.zeros(shape, [(name, float, values.shape[2:]) for name, values in columns.items()])
    for name, values in columns.items():
        rows[name] = values
    folder.mkdir(exist_ok=True)
    np.save(folder / "series.npy", rows)
    settings = {
        "lattice": {"size": [8], "components": 1},
        "action": {"mass2": 1, "gamma": 0, "field": 0, "temperature": 1},
        "replicas": shape[1],
        "start": {"type": "hot"},
        "schedule": {"interval": interval},
        "observables": [],
        "couplings": [],
    }
    summary = {"finished": True, "thermalisation": 0}
    return Point(folder.name, folder, settings | sections, summary)
