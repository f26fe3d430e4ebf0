"""Whether H is bounded below, so that exp(-H/temperature) is a distribution at all."""

import functools

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from .aliases import Floats
from .errors import InputError
from .model import Model
from .point import Point


@functools.lru_cache(maxsize=16)
def _softest_mode(point: Point, stiffness: float, lambda_: float) -> float:
    """The lowest eigenvalue of H's quadratic part, with the point's tables and without mass2."""
    tables = point.tables
    if tables.links is None and np.ndim(tables.mass2) == 0:
        k2 = np.zeros(1)
        for side in point.size:
            along = 4 * np.sin(np.pi * np.arange(side // 2 + 1) / side) ** 2
            k2 = np.unique(np.add.outer(k2, along))
        return float(np.min(stiffness * k2 + lambda_ * k2**2))

    model = Model(len(point.size), 0, 0, stiffness, lambda_, tables=tables)
    shape = (point.components, *reversed(point.size))
    source = model.force(np.zeros(shape))

    def curvature(field: Floats) -> Floats:
        return np.ravel(source - model.force(field.reshape(shape)))

    operator = LinearOperator((source.size, source.size), curvature, dtype=float)
    start = np.random.default_rng(0).normal(size=source.size)
    return float(eigsh(operator, 1, which="SA", v0=start, tol=1e-10, return_eigenvectors=False)[0])


def require_bounded(model: Model, point: Point) -> None:
    """Refuses the couplings that a run refuses, on the lattice and with the tables of `point`."""
    quartic = "quartic" if "quartic" in point.couplings else "gamma"
    if model.gamma < 0:
        raise InputError(f"{quartic} is negative, so H is not bounded below; make it 0 or more")
    if model.gamma > 0:
        return
    softest = model.mass2 + _softest_mode(point, model.stiffness, model.lambda_)
    # A mode that is positive only by rounding is a zero mode.
    if softest <= 1e-14 * (abs(model.mass2) + abs(model.stiffness)):
        raise InputError(
            f"with {quartic} = 0 every mode must be positive, but the lowest is {softest:.6g}, "
            "so H is not bounded below"
        )
