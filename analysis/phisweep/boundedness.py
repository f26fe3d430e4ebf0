"""Whether H is bounded below, so that exp(-H/temperature) is a distribution at all."""

import functools
import itertools

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh

from .aliases import Floats
from .errors import InputError
from .model import Model
from .point import Point
from .stencil import Stencil
from .terms import GAMMA, Term

# So far out the highest power decides, and the eighth is still a finite number.
FAR = 1e32
RANDOM_DIRECTIONS = 20_000
# Terms of one degree that cancel to this share of their sizes leave a flat direction.
ROUNDING = 1e-13


@functools.lru_cache(maxsize=16)
def _softest_mode(point: Point, stiffnesses: tuple[float, ...], lambda_: float) -> float:
    """The lowest eigenvalue of H's quadratic part, with the point's tables and without mass2."""
    tables = point.tables
    if tables.links is None and np.ndim(tables.mass2) == 0:
        # The real parts sum K over the axes, and the imaginary parts stiffness times K.
        sums = np.zeros(1, dtype=complex)
        for side, boundary, stiffness in zip(
            point.size, point.boundaries, stiffnesses, strict=True
        ):
            waves = np.arange(side if boundary.is_wall else side // 2 + 1)
            along = boundary.eigenvalue(waves, side) * (1 + 1j * stiffness)
            sums = np.unique(np.add.outer(sums, along))
        return float(np.min(sums.imag + lambda_ * sums.real**2))

    model = Model(
        len(point.size), 0, 0, stiffnesses, lambda_, tables=tables, boundaries=point.boundaries
    )
    shape = (point.components, *reversed(point.size))
    source = model.force(np.zeros(shape))

    def curvature(field: Floats) -> Floats:
        return np.ravel(source - model.force(field.reshape(shape)))

    operator = LinearOperator((source.size, source.size), curvature, dtype=float)
    start = np.random.default_rng(0).normal(size=source.size)
    return float(eigsh(operator, 1, which="SA", v0=start, tol=1e-10, return_eigenvectors=False)[0])


@functools.lru_cache(maxsize=2)
def _far_fields(components: int) -> Floats:
    """Values of one site, of shape (N, count): on axes, diagonals, and random rays and curves.

    On a curve some components grow as a root of the others. Only there is x^8 + y^4 - x^2 y^4
    negative.
    """
    generator = np.random.default_rng(0)
    few = min(components, 6)
    corners = np.array(list(itertools.product((-1, 0, 1), repeat=few)), dtype=float)
    axes = np.vstack([np.eye(components), -np.eye(components), np.ones(components)])
    rays = generator.normal(size=(RANDOM_DIRECTIONS, components))
    sparse = rays * (generator.random(rays.shape) < 2 / components)
    roots = generator.integers(0, 9, rays.shape) / 8
    curves = sparse * FAR ** (roots - np.max(roots * (sparse != 0), axis=1, keepdims=True))
    fields = np.vstack(
        [np.pad(corners, [(0, 0), (0, components - few)]), axes, rays, sparse, curves]
    )
    return np.asarray(FAR * fields[fields.any(axis=1)].T)


@functools.lru_cache(maxsize=40)
def _far_density(term: Term, components: int) -> Floats:
    return np.asarray(term.factor * term.density(_far_fields(components), Stencil(())))


def _far_curvature(model: Model, components: int) -> float:
    """The least value of twice the potential over |phi|^2 far out, without mass2 and field."""
    potential = {GAMMA: model.gamma} | model.further_terms
    length2 = np.sum(_far_fields(components) ** 2, axis=0)
    total = np.zeros_like(length2)
    for degree in {term.degree for term in potential if term.degree > 1}:
        same = [(term, value) for term, value in potential.items() if term.degree == degree]
        parts = np.array([value * _far_density(term, components) for term, value in same])
        summed = parts.sum(axis=0)
        total += summed * (abs(summed) > ROUNDING * abs(parts).sum(axis=0))
    return float(np.min(2 * total / length2))


def require_bounded(model: Model, point: Point) -> None:
    """Refuses the couplings that a run refuses, on the lattice and with the tables of `point`."""
    quartic = "quartic" if "quartic" in point.couplings else "gamma"
    further = [term.key for term, value in model.further_terms.items() if value]
    if not further and model.gamma < 0:
        raise InputError(f"{quartic} is negative, so H is not bounded below; make it 0 or more")
    curvature = _far_curvature(model, point.components) if further else model.gamma * FAR**2
    if curvature > FAR**0.5:
        return
    keys = ", ".join([quartic, *further])
    if curvature < -(FAR**0.5):
        raise InputError(f"with these values of {keys}, H is not bounded below at large fields")
    softest = curvature + model.mass2 + _softest_mode(point, model.stiffnesses, model.lambda_)
    # A mode that is positive only by rounding is a zero mode.
    if softest <= 1e-14 * (abs(model.mass2) + max(map(abs, model.stiffnesses))):
        flat = f"{keys} leave a flat direction, so" if further else f"with {quartic} = 0"
        raise InputError(
            f"{flat} every mode must be positive, but the lowest is {softest:.6g}, "
            "so H is not bounded below"
        )
