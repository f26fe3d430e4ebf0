"""The named dimensions of array results, and padding to a common length along them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .aliases import Floats


def index_name(column: str) -> str:
    """The dimension along which an array result runs."""
    name = column.removesuffix("_variance")
    if "correlation_" in name or "effective_mass_" in name:
        return "r"
    if name.startswith("radial_"):
        return "ring"
    known = {"m": "component", "structure_factor": "shell", "two_time": "waiting"}
    known |= {"mode_power": "wave", "mode_re": "wave_component", "mode_im": "wave_component"}
    known |= {"profile_phi": "component_slice", "profile_phi2": "slice", "profile_energy": "slice"}
    return known.get(name, f"{name}_index")


def index_lengths(shapes: Iterable[tuple[str, tuple[int, ...]]]) -> dict[str, int]:
    """The length of each dimension: that of the longest array that runs along it."""
    lengths: dict[str, int] = {}
    for name, shape in shapes:
        if shape:
            lengths[index_name(name)] = max(lengths.get(index_name(name), 0), shape[0])
    return lengths


def padded(arrays: Sequence[Any], shape: tuple[int, ...]) -> Floats:
    """Stacks the arrays, each filled up to `shape` with NaN. None gives NaN throughout."""
    stacked = np.full((len(arrays), *shape), np.nan)
    for number, array in enumerate(arrays):
        if array is not None:
            corner: tuple[Any, ...] = (number, *map(slice, np.shape(array)))
            stacked[corner] = array
    return stacked
