"""The growth of domains after a quench. Averages are over replicas, step by step."""

from dataclasses import dataclass

import numpy as np

from .aliases import Array, Floats
from .display import shown_as_table
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit_power_law
from .point import Point

# By default the fit covers this factor in time, and ends before domains feel the lattice's size.
FITTED_SPAN = 10
LARGEST_SHARE_OF_SIDE = 0.25


@shown_as_table("exponent", "fit.quality")
@dataclass(frozen=True)
class Coarsening:
    """`structure` is S(k) at each step. `fitted` marks the steps used to fit `length`."""

    steps: Floats
    k: Floats
    structure: Estimate
    length: Estimate
    fitted: Array
    fit: Fit
    time_step: float = 1

    @property
    def times(self) -> Floats:
        """Times under `dynamics`, and otherwise steps."""
        return self.steps * self.time_step

    @property
    def exponent(self) -> Estimate:
        return self.fit["exponent"]


def domain_length(k: Floats, structure: Estimate, dimensions: int) -> Estimate:
    """2 pi over the mean of |k|, weighted by S^2 so that thermal noise and walls count little."""
    weights = (structure**2 * k ** (dimensions - 1)).samples
    return Estimate(2 * np.pi * weights.sum(axis=-2) / (k @ weights))


def fit_growth(point: Point, steps: tuple[float, float] | None = None) -> Coarsening:
    """Fits the domain length to a power of time, between two steps."""
    if point.options("structure_factor") is None:
        raise InputError(f'{point.id} has no S(k); add "structure_factor" to its observables')
    point.require_no_ramp("a growth law")
    times, values = point.history("structure_factor")
    times, values = times[times > 0], values[times > 0]
    k = 2 * np.pi * np.arange(values.shape[-1]) / point.side
    structure = Estimate.from_replicas(values)
    length = domain_length(k, structure, len(point.size))
    if steps is None:
        free = times[np.maximum.accumulate(length.mean) < LARGEST_SHARE_OF_SIDE * point.side]
        if len(free) < 3:
            raise InputError(f"{point.id}: the domains fill the lattice at once; use a larger one")
        steps = free[-1] // FITTED_SPAN, free[-1]
    fitted = (steps[0] <= times) & (times <= steps[1])
    law = fit_power_law(times[fitted] * point.time_step, length[fitted])
    return Coarsening(times, k, structure, length, fitted, law, point.time_step)
