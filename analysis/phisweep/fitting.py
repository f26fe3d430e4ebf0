"""Least-squares fits whose parameters inherit the data's jackknife samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from .aliases import Floats
from .errors import InputError
from .estimate import Estimate

DOUBTFUL_P_VALUE = 0.01


@dataclass(frozen=True)
class Fit:
    parameters: dict[str, Estimate]
    chi2: float
    freedom: int

    def __getitem__(self, name: str) -> Estimate:
        return self.parameters[name]

    @property
    def p_value(self) -> float:
        """The chance of a worse chi2 if the model is right."""
        return float(special.chdtrc(self.freedom, self.chi2)) if self.freedom else 1.0

    @property
    def quality(self) -> str:
        return f"chi2/dof = {self.chi2:.1f}/{self.freedom}"

    def warnings(self, subject: str) -> list[str]:
        """Says so if the model does not describe the data."""
        if self.p_value >= DOUBTFUL_P_VALUE:
            return []
        return [f"poor fit: {subject} has {self.quality}, so its error may be too small"]


def fit(
    model: Callable[..., Floats], data: Estimate, start: Mapping[str, float], correlated: bool
) -> Fit:
    """Fits `model(*parameters)` to the data. Errors allow for correlations in any case."""
    count = len(data.mean)
    if count < len(start):
        raise InputError(f"{count} value(s) are too few to fit {' and '.join(start)}")
    if not (np.isfinite(data.samples).all() and (data.error > 0).all()):
        raise InputError("the values to fit do not all exist and have errors; measure for longer")
    whiten = np.diag(1 / data.error)
    if correlated:
        if 2 * count > data.blocks:
            raise InputError(f"{data.blocks} blocks are too few to correlate {count} values")
        variances, directions = np.linalg.eigh(whiten @ data.covariance @ whiten)
        # Hartlap's factor: the inverse of a sampled covariance is too large on average.
        unbiased = (data.blocks - count - 2) / (data.blocks - 1)
        whiten = (directions * np.sqrt(unbiased / np.maximum(variances, 1e-12))).T @ whiten

    def residuals(parameters: Floats) -> Floats:
        return np.asarray(whiten @ (model(*parameters) - data.mean))

    guess = list(start.values())
    best = optimize.least_squares(residuals, guess, x_scale="jac", xtol=1e-12, ftol=1e-12)
    if not best.success:
        raise InputError(f"the fit of {' and '.join(start)} does not converge")
    shifts = np.linalg.pinv(np.asarray(best.jac)) @ whiten @ data.shifts
    freedom = count - len(start)
    if correlated:
        # A noisy covariance makes the parameters scatter more and their errors look smaller.
        samples = data.blocks - np.array([1, 2])
        shifts *= np.sqrt(np.prod(samples / (samples - freedom)))
    parameters = dict(zip(start, Estimate.from_shifts(best.x, shifts), strict=True))
    return Fit(parameters, float(2 * best.cost), freedom)


def fit_power_law(x: ArrayLike, y: Estimate) -> Fit:
    """|y| = exp(`log_amplitude`) x^`exponent`."""
    log_x = np.log(np.asarray(x, dtype=float))
    if len(set(log_x)) < 2:
        raise InputError("a power law needs two different sizes or times at least")
    return fit(
        lambda log_amplitude, exponent: log_amplitude + exponent * log_x,
        Estimate(np.log(np.abs(y.samples))),
        {"log_amplitude": 0, "exponent": 1},
        correlated=False,
    )
