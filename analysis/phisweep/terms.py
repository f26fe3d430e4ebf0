"""The terms of H. The action, the force, reweighting and the test of boundedness all read them.

A further on-site term is one entry of OPTIONAL_TERMS.
"""

import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

from .arrays import AnyArray, namespace
from .stencil import Stencil, uniform

AXES = "xyzw"
# The fields have their components first. A density has one value for each site.
SiteFunction = Callable[[AnyArray, Stencil], AnyArray]


@dataclass(frozen=True)
class Term:
    """H holds `factor` times the value of `key` times the sum of `density` over the sites.

    The series has the site mean of `density` in `column`, at `index` if that is an array.
    `gradient` is the derivative of that sum, and `degree` its power of the field.
    """

    key: str
    column: str
    factor: float
    degree: int
    density: SiteFunction
    gradient: SiteFunction
    index: int | None = None


def _power_sum(phi: AnyArray, power: int) -> AnyArray:
    """The sum of a power of the components. For 2 that is |phi|^2."""
    return namespace(phi).sum(phi**power, axis=0)


def _length_power(key: str, column: str, factor: float, degree: int) -> Term:
    def density(phi: AnyArray, _: Stencil) -> AnyArray:
        return _power_sum(phi, 2) ** (degree // 2)

    def gradient(phi: AnyArray, _: Stencil) -> AnyArray:
        return degree * _power_sum(phi, 2) ** (degree // 2 - 1) * phi

    return Term(key, column, factor, degree, density, gradient)


def _squared_differences(key: str, column: str, axes: slice) -> Term:
    def density(phi: AnyArray, stencil: Stencil) -> AnyArray:
        return sum(stencil.squared_difference(phi, axis) for axis in stencil.axes[axes])

    def gradient(phi: AnyArray, stencil: Stencil) -> AnyArray:
        return -2 * sum(stencil.second_difference(phi, axis) for axis in stencil.axes[axes])

    return Term(key, column, 1 / 2, 2, density, gradient)


def _along_first_component(phi: AnyArray, _: Stencil) -> AnyArray:
    return uniform((1, *[0] * (phi.shape[0] - 1)), phi)


STIFFNESS = _squared_differences("stiffness", "gradient2", slice(None))
AXIS_STIFFNESS = tuple(
    _squared_differences(f"stiffness.{axis}", f"gradient2_{name}", slice(axis, axis + 1))
    for axis, name in enumerate(AXES)
)
MASS2 = _length_power("mass2", "phi2", 1 / 2, 2)
GAMMA = _length_power("gamma", "phi4", 1 / 24, 4)
LAMBDA = Term(
    "lambda",
    "laplacian2",
    1 / 2,
    2,
    lambda phi, stencil: _power_sum(stencil.laplacian(phi), 2),
    lambda phi, stencil: 2 * stencil.without_wall_values().laplacian(stencil.laplacian(phi)),
)
FIELD = Term("field", "m", -1, 1, lambda phi, _: phi[0, ...], _along_first_component, index=0)

# A run has one of these, and its column, only if its `action` names the key.
OPTIONAL_TERMS = (
    _length_power("sextic", "phi6", 1 / 720, 6),
    Term(
        "anisotropy",
        "component4",
        1 / 24,
        4,
        lambda phi, _: _power_sum(phi, 4),
        lambda phi, _: 4 * phi**3,
    ),
)


@functools.cache  # Equal monomials are then equal terms.
def monomial(index: int, powers: tuple[int, ...]) -> Term:
    """The term of one entry of `monomials`."""

    def product(phi: AnyArray, powers: tuple[int, ...]) -> AnyArray:
        return functools.reduce(operator.mul, [phi[a, ...] ** n for a, n in enumerate(powers)])

    def slope(phi: AnyArray, a: int) -> AnyArray:
        return powers[a] * product(phi, (*powers[:a], max(powers[a] - 1, 0), *powers[a + 1 :]))

    def gradient(phi: AnyArray, _: Stencil) -> AnyArray:
        return namespace(phi).stack([slope(phi, a) for a in range(len(powers))])

    key = f"monomials.{index}.coefficient"
    return Term(
        key, "monomial", 1, sum(powers), lambda phi, _: product(phi, powers), gradient, index
    )
