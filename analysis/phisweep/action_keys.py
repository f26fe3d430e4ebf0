"""The numbers in a run file's `action`, by the dotted keys that scans and reweighting use."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np

from .aliases import Json


def flattened(action: Mapping[str, Any]) -> dict[str, float]:
    """Lists become keys such as `stiffness.2` and `monomials.0.coefficient`."""
    numbers: dict[str, float] = {}
    for key, value in action.items():
        if key == "monomials":
            numbers |= {f"{key}.{i}.coefficient": x["coefficient"] for i, x in enumerate(value)}
        elif np.ndim(value):
            numbers |= {f"{key}.{axis}": entry for axis, entry in enumerate(value)}
        else:
            numbers[key] = value
    return numbers


def with_values(section: Json, changes: Mapping[str, Any]) -> Json:
    """A copy in which each dotted key has its new value."""
    changed = copy.deepcopy(section)
    for key, value in changes.items():
        *parents, last = (int(part) if part.isdigit() else part for part in key.split("."))
        place: Any = changed
        for part in parents:
            place = place[part]
        place[last] = value
    return changed
