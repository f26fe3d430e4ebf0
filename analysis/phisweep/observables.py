"""The summary's derived values, as formulas of column means."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .estimate import Estimate


def derive(
    means: Mapping[str, Estimate],
    size: Sequence[int],
    fixed_components: Sequence[int] = (),
    periodic_sides: Iterable[int] | None = None,
    conserves_m: bool = False,
) -> dict[str, Estimate]:
    """`lowest_mode` is the mean over the longest periodic axes; with none, there is no `xi`.

    The order is `abs_m`, unless a field or a wall fixes some components, counted from 0.
    """
    order = [f"m_{a + 1}" for a in fixed_components] or ["abs_m"]
    volume = math.prod(size)
    heat_capacity = volume * means["energy_variance"]
    if conserves_m:  # All the rest measure how m fluctuates.
        return {"heat_capacity": heat_capacity}
    susceptibility = volume * means["m2"]
    derived = {
        "binder": means["m4"] / means["m2"] ** 2,
        "susceptibility": susceptibility,
        "connected_susceptibility": susceptibility
        - volume * sum(means[name] ** 2 for name in order),
        "heat_capacity": heat_capacity,
    }
    if side := max(size if periodic_sides is None else periodic_sides, default=0):
        xi = (susceptibility / means["lowest_mode"] - 1) ** 0.5 / (2 * math.sin(math.pi / side))
        derived |= {"xi": xi, "xi_over_L": xi / side}
    return derived


def effective_mass(slices: Any) -> Any:
    """arccosh((C(r-1) + C(r+1)) / 2C(r)), from r = 1 on."""
    return np.arccosh((slices[:-2] + slices[2:]) / (2 * slices[1:-1]))
