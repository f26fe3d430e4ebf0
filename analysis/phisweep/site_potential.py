"""The potential of one site: where its minima lie, and which components it polarises."""

import itertools
import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats, Json
from .model import NO_TABLES, Model
from .search_lattices import boundaries_of
from .symmetry import fixed_components

LENGTHS = np.geomspace(1e-3, 1e3, 3000)


def potential(model: Model, phi: Floats) -> Floats:
    """H/temperature per site of uniform fields, whose components are on the last axis."""
    site = replace(model, dimensions=1, stiffness=0, boundaries=(), tables=NO_TABLES)
    return np.asarray(site.action(phi[..., None]))


def minima_along(model: Model, direction: Floats) -> list[float]:
    """The multiples of a direction at which the potential has a minimum, the lowest first.

    Of two that a symmetry makes equal, the positive one comes first.
    """
    line = np.concatenate([LENGTHS[::-1], [0], -LENGTHS])
    energy = potential(model, np.outer(line, direction))
    minima = 1 + np.flatnonzero(np.diff(np.sign(np.diff(energy))) > 0)
    return [float(line[at]) for at in sorted(minima, key=energy.__getitem__)]


def is_isotropic(model: Model) -> bool:
    """Whether the potential has all of O(N), but for a field."""
    return not any(value for term, value in model.further_terms.items() if term.key != "sextic")


def _gaussian_moment(powers: ArrayLike) -> int:
    return math.prod(0 if p % 2 else math.prod(range(1, p, 2)) for p in np.asarray(powers).tolist())


def _makes_a_field(action: Json, components: int) -> bool:
    """Whether fluctuations turn the monomials into a linear term, in first or second order.

    They do not if a rotation forbids one, as for the Potts term x^3 - 3 x y^2.
    """
    axes = np.eye(components, dtype=int)
    terms = [(np.array(x["powers"]), x["coefficient"]) for x in action.get("monomials", [])]
    terms += [(4 * axis, action.get("anisotropy", 0) / 24) for axis in axes]
    products = [(p + q, a * b) for (p, a), (q, b) in itertools.product(terms, repeat=2)]
    for axis, order in itertools.product(axes, (terms, products)):
        parts = [value * _gaussian_moment(powers + axis) for powers, value in order]
        if abs(sum(parts)) > 1e-6 * sum(map(abs, parts)):
            return True
    return False


def polarised_components(settings: Json) -> list[int]:
    """Those of m that are not 0 in any phase, since no symmetry turns them over."""
    action, components = settings["action"], settings["lattice"]["components"]
    # Opposed walls are exchanged by a mirror that also turns the field over.
    walls = [each for each in boundaries_of(settings) if each.values(components).sum(axis=0).any()]
    if action["field"] or walls or _makes_a_field(action, components):
        return fixed_components(action, walls, components)
    return []
