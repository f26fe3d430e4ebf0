"""The data in other tools' formats."""

import importlib
from pathlib import Path

from ..aliases import PathLike
from ..errors import InputError
from ..results import Results, as_results

FORMATS = ("csv", "hdf5", "pyerrors", "vtk")


def export(results: Results | PathLike, format: str, out: PathLike | None = None) -> Path:
    """Writes into `out`, by default the run's export/. Returns the file or folder that it made."""
    if format not in FORMATS:
        raise InputError(f"{format} is not a format; there are {', '.join(FORMATS)}")
    results = as_results(results)
    if not any(point.has("series") for point in results):
        raise InputError(f"{results.folder} has no measurements yet")
    folder = results.folder / "export" if out is None else Path(out)
    return Path(importlib.import_module(f".to_{format}", __name__).write(results, folder))
