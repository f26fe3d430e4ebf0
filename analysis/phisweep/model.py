"""The model: its couplings, and its action and force on arrays of fields."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import terms
from .aliases import Floats
from .arrays import AnyArray, as_fields, is_foreign, like, namespace
from .boundaries import Boundary, read_boundaries
from .errors import InputError
from .stencil import Stencil
from .terms import OPTIONAL_TERMS, Term

SHARED_COUPLINGS = ("lambda", "field", "temperature", *(term.key for term in OPTIONAL_TERMS))
STANDARD_COUPLINGS = ("mass2", "gamma", "stiffness", *SHARED_COUPLINGS)
HOPPING_COUPLINGS = ("kappa", "beta", "quartic", *SHARED_COUPLINGS)
COUPLINGS = frozenset(STANDARD_COUPLINGS + HOPPING_COUPLINGS)

# H/V of the plain model is a linear combination of these site means. m_1 is the first component
# of m, and `tables` is the energy per site of the site-dependent mass2 and field.
TERMS = ("gradient2", "phi2", "phi4", "laplacian2", "m_1", "tables")

_MOST_USUAL_COMPONENTS = 4


def run_file_key(keyword: str) -> str:
    """`lambda` is a Python keyword, so it is written `lambda_` in calls."""
    return keyword.removesuffix("_")


def is_coupling(key: str) -> bool:
    """Whether a scanned key is one of the action's, such as `gamma` or `stiffness.2`."""
    return key.partition(".")[0] in COUPLINGS | {"monomials"}


@dataclass(frozen=True, eq=False)
class Tables:
    """The site-dependent terms of H. The link angles have the shape (d, ..., Ly, Lx)."""

    mass2: Floats | float = 0
    field: Floats | float = 0
    links: Floats | None = None

    def like(self, fields: AnyArray) -> "Tables":
        links = None if self.links is None else like(self.links, fields)
        return Tables(like(self.mass2, fields), like(self.field, fields), links)


NO_TABLES = Tables()


def _monomials(entries: Any) -> tuple[tuple[tuple[int, ...], float], ...]:
    try:
        found = tuple((tuple(each["powers"]), float(each["coefficient"])) for each in entries)
        if all(power == int(power) >= 0 for powers, _ in found for power in powers):
            return tuple((tuple(map(int, powers)), value) for powers, value in found)
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        'monomials must be a list like [{"powers": [2, 2], "coefficient": 1}], with whole powers '
        "of 0 or more"
    )


def _stiffness(value: Any, dimensions: int) -> float | tuple[float, ...]:
    if np.ndim(value) == 0:
        return float(value)
    if np.shape(value) != (dimensions,):
        raise InputError(f"stiffness must be a number, or a list of {dimensions}: one an axis")
    return tuple(map(float, value))


@dataclass(frozen=True)
class Model:
    """H = sum [stiffness/2 |grad phi|^2 + mass2/2 |phi|^2 + gamma/24 |phi|^4
    + lambda/2 |Laplacian phi|^2 - field phi_1], with the weight exp(-H/temperature).

    `optional` adds entries of OPTIONAL_TERMS with their values, and `monomials` powers with their
    coefficients. `stiffness` may have an entry for each axis. `boundaries` default to periodic.
    """

    dimensions: int
    mass2: float
    gamma: float
    stiffness: float | tuple[float, ...] = 1
    lambda_: float = 0
    field: float = 0
    temperature: float = 1
    tables: Tables = NO_TABLES
    optional: tuple[tuple[Term, float], ...] = ()
    monomials: tuple[tuple[tuple[int, ...], float], ...] = ()
    boundaries: tuple[Boundary, ...] = ()

    @classmethod
    def from_couplings(
        cls, dimensions: int, couplings: Mapping[str, Any], boundary: Any = "periodic"
    ) -> "Model":
        """From a run file's `action`, in either form. The hopping form keeps its own field s."""
        given = {run_file_key(key): value for key, value in couplings.items()}
        shared = {
            "lambda_": given.get("lambda", 0),
            "field": given.get("field", 0),
            "temperature": given.get("temperature", 1),
            "optional": tuple((t, given[t.key]) for t in OPTIONAL_TERMS if t.key in given),
            "monomials": _monomials(given.get("monomials", [])),
            "boundaries": read_boundaries(boundary, dimensions),
        }
        if shared["temperature"] <= 0:
            raise InputError("temperature must be positive")
        specific = given.keys() - {*SHARED_COUPLINGS, "monomials"}
        if specific - {"stiffness"} == {"mass2", "gamma"}:
            stiffness = _stiffness(given.get("stiffness", 1), dimensions)
            return cls(dimensions, given["mass2"], given["gamma"], stiffness, **shared)
        if specific in ({"kappa", "quartic"}, {"beta", "quartic"}):
            kappa = given["kappa"] if "kappa" in given else given["beta"] / 2
            mass2 = 2 * (1 - 2 * given["quartic"]) - 4 * dimensions * kappa
            return cls(dimensions, mass2, 24 * given["quartic"], 2 * kappa, **shared)
        raise InputError(
            f"the couplings are {', '.join(given) or 'missing'}; give mass2 and gamma (and "
            f"stiffness), or kappa and quartic, and any of {', '.join(SHARED_COUPLINGS)} and "
            "monomials"
        )

    @classmethod
    def from_settings(
        cls, settings: Mapping[str, Any], tables: Tables = NO_TABLES, mass2: float | None = None
    ) -> "Model":
        """From a point's settings, in lattice units. `mass2` is the one found for `particles`."""
        lattice = settings["lattice"]
        couplings = settings["action"] | ({} if mass2 is None else {"mass2": mass2})
        boundary = lattice.get("boundary", "periodic")
        model = cls.from_couplings(len(lattice["size"]), couplings, boundary)
        return replace(model.in_lattice_units(float(lattice.get("spacing", 1))), tables=tables)

    def in_lattice_units(self, spacing: float) -> "Model":
        """The same continuum model, with lengths counted in sites."""
        return replace(
            self,
            stiffness=_stiffness(np.divide(self.stiffness, spacing**2), self.dimensions),
            lambda_=self.lambda_ / spacing**4,
            temperature=self.temperature / spacing**self.dimensions,
        )

    @property
    def stiffnesses(self) -> tuple[float, ...]:
        """The stiffness along each axis, x first."""
        given = self.stiffness
        return given if isinstance(given, tuple) else (given,) * self.dimensions

    @property
    def further_terms(self) -> dict[Term, float]:
        """The on-site terms beyond mass2, gamma and field, with the values of their keys."""
        return dict(self._further_pairs())

    @property
    def terms(self) -> dict[Term, float]:
        """All terms but the tables, with the values of their keys."""
        return dict(self._pairs())

    def _further_pairs(self) -> list[tuple[Term, float]]:
        numbered = enumerate(self.monomials)
        return [*self.optional, *((terms.monomial(i, powers), c) for i, (powers, c) in numbered)]

    def _pairs(self) -> list[tuple[Term, float]]:
        """No dict, since torch.compile cannot hash a term that it has just made."""
        if isinstance(self.stiffness, tuple):
            gradients = dict(zip(terms.AXIS_STIFFNESS, self.stiffness, strict=False))
        else:
            gradients = {terms.STIFFNESS: self.stiffness}
        plain = {
            terms.MASS2: self.mass2,
            terms.GAMMA: self.gamma,
            terms.LAMBDA: self.lambda_,
            terms.FIELD: self.field,
        }
        return [*gradients.items(), *plain.items(), *self._further_pairs()]

    @property
    def is_free(self) -> bool:
        """Whether the potential is that of mass2 and field alone."""
        return self.gamma == 0 and not any(self.further_terms.values())

    @property
    def coefficients(self) -> Floats:
        """The factor in H/V of each of `terms`' columns, then the 1 of the tables."""
        return np.array([*(term.factor * value for term, value in self.terms.items()), 1])

    @property
    def stencil(self) -> Stencil:
        return self._stencil_with(self.tables)

    def _stencil_with(self, tables: Tables) -> Stencil:
        return Stencil(self.boundaries or (Boundary(),) * self.dimensions, tables.links)

    def like(self, fields: AnyArray) -> "Model":
        """With the tables in the library, type and device of these fields."""
        return replace(self, tables=self.tables.like(fields))

    def action(self, fields: AnyArray) -> AnyArray:
        """H/temperature of each field in an array of shape (..., N, ..., Ly, Lx).

        An array of PyTorch, JAX, CuPy or the like gives one of its own type and on its device.
        """
        phi = self._components_first(fields)
        xp, tables = namespace(phi), self.tables.like(phi)
        stencil = self._stencil_with(tables)
        energy = tables.mass2 / 2 * xp.sum(phi**2, axis=0) - tables.field * phi[0, ...]
        for term, coefficient in self._present_terms(phi):
            energy = energy + coefficient * term.density(phi, stencil)
        total = xp.sum(energy, axis=tuple(range(-self.dimensions, 0)))
        return (total / like(self.temperature, phi))[...]  # An array even for one field of NumPy.

    def force(self, fields: AnyArray) -> AnyArray:
        """Minus the gradient of `action`, in the shape of the fields."""
        phi = self._components_first(fields)
        xp, tables = namespace(phi), self.tables.like(phi)
        stencil = self._stencil_with(tables)
        force = tables.field * terms.FIELD.gradient(phi, stencil) - tables.mass2 * phi
        for term, coefficient in self._present_terms(phi):
            force = force - coefficient * term.gradient(phi, stencil)
        return xp.moveaxis(force / like(self.temperature, phi), 0, -self.dimensions - 1)

    def _present_terms(self, phi: AnyArray) -> list[tuple[Term, Any]]:
        """With their coefficients. A coupling that is an array has a gradient even at 0."""
        present = [(term, value) for term, value in self._pairs() if is_foreign(value) or value]
        return [(term, term.factor * like(value, phi)) for term, value in present]

    def _components_first(self, fields: AnyArray) -> AnyArray:
        phi = as_fields(fields)
        if not 1 <= self.dimensions < phi.ndim:
            raise InputError(
                f"fields need an axis of components and {self.dimensions} of the lattice, "
                f"but their shape is {tuple(phi.shape)}"
            )
        phi = namespace(phi).moveaxis(phi, -self.dimensions - 1, 0)
        if any(len(powers) != phi.shape[0] for powers, _ in self.monomials):
            raise InputError(f"each monomial needs {phi.shape[0]} powers: one for each component")
        return phi


def _with_components(fields: AnyArray, dimensions: int, components: int | None) -> AnyArray:
    """The fields with their axis of components, which `components=1` lets a caller leave out."""
    phi = as_fields(fields)
    shape, axis = tuple(phi.shape), phi.ndim - dimensions - 1
    found = shape[axis] if 0 <= axis < phi.ndim else None
    if components == 1 and found != 1 and axis >= -1:
        return namespace(phi).expand_dims(phi, axis=axis + 1)
    if components not in (None, found):
        raise InputError(
            f"fields of shape {shape} have no axis of {components} components before the "
            f"{dimensions} of the lattice"
        )
    if components is None and axis == 0 and shape[0] > 1:
        readings = (
            f"the shape {shape} may be one field of {found} components, or {found} fields of "
            f"one component; say which with components={found} or components=1"
        )
        # Programs rely on the first reading for the usual N. A longer axis is likelier a batch.
        if shape[0] > _MOST_USUAL_COMPONENTS:
            raise InputError(readings)
        warnings.warn(f"{readings}. It is read as one field", stacklevel=3)
    return phi


def action(
    fields: AnyArray,
    *,
    dimensions: int,
    components: int | None = None,
    boundary: Any = "periodic",
    **couplings: Any,
) -> AnyArray:
    """H/temperature of each field in an array of shape (..., N, ..., Ly, Lx).

    `components` is N. If that is 1, its axis may be left out. `boundary` and the couplings are
    written as in a run file.
    """
    phi = _with_components(fields, dimensions, components)
    return Model.from_couplings(dimensions, couplings, boundary).action(phi)


def force(
    fields: AnyArray,
    *,
    dimensions: int,
    components: int | None = None,
    boundary: Any = "periodic",
    **couplings: Any,
) -> AnyArray:
    """Minus the gradient of `action`, in the shape of the fields."""
    fields = as_fields(fields)
    phi = _with_components(fields, dimensions, components)
    model = Model.from_couplings(dimensions, couplings, boundary)
    return namespace(phi).reshape(model.force(phi), fields.shape)
