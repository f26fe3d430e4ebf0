"""The model: its couplings, and its action and force on arrays of fields."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats
from .errors import InputError

SHARED_COUPLINGS = ("lambda", "field", "temperature")
STANDARD_COUPLINGS = ("mass2", "gamma", "stiffness", *SHARED_COUPLINGS)
HOPPING_COUPLINGS = ("kappa", "beta", "quartic", *SHARED_COUPLINGS)
COUPLINGS = frozenset(STANDARD_COUPLINGS + HOPPING_COUPLINGS)

# H/V is a linear combination of these site means. m_1 is the first component of m, and `tables`
# is the energy per site of the site-dependent mass2 and field.
TERMS = ("gradient2", "phi2", "phi4", "laplacian2", "m_1", "tables")

_MOST_USUAL_COMPONENTS = 4


def run_file_key(keyword: str) -> str:
    """`lambda` is a Python keyword, so it is written `lambda_` in calls."""
    return keyword.removesuffix("_")


def _as_real(fields: ArrayLike) -> Floats:
    if np.iscomplexobj(fields):
        raise InputError("fields must be real; give psi as its two components, sqrt(2) (Re, Im)")
    return np.asarray(fields, dtype=float)


@dataclass(frozen=True, eq=False)
class Tables:
    """The site-dependent terms of H. The link angles have the shape (d, ..., Ly, Lx)."""

    mass2: Floats | float = 0
    field: Floats | float = 0
    links: Floats | None = None


@dataclass(frozen=True)
class Model:
    """H = sum [stiffness/2 |grad phi|^2 + mass2/2 |phi|^2 + gamma/24 |phi|^4
    + lambda/2 |Laplacian phi|^2 - field phi_1], with the weight exp(-H/temperature).
    """

    dimensions: int
    mass2: float
    gamma: float
    stiffness: float = 1
    lambda_: float = 0
    field: float = 0
    temperature: float = 1
    tables: Tables = Tables()

    @classmethod
    def from_couplings(cls, dimensions: int, couplings: Mapping[str, float]) -> "Model":
        """From a run file's `action`, in either form. The hopping form keeps its own field s."""
        given = {run_file_key(key): value for key, value in couplings.items()}
        shared = given.get("lambda", 0), given.get("field", 0), given.get("temperature", 1)
        if shared[-1] <= 0:
            raise InputError("temperature must be positive")
        specific = given.keys() - SHARED_COUPLINGS
        if specific - {"stiffness"} == {"mass2", "gamma"}:
            stiffness = given.get("stiffness", 1)
            return cls(dimensions, given["mass2"], given["gamma"], stiffness, *shared)
        if specific in ({"kappa", "quartic"}, {"beta", "quartic"}):
            kappa = given["kappa"] if "kappa" in given else given["beta"] / 2
            mass2 = 2 * (1 - 2 * given["quartic"]) - 4 * dimensions * kappa
            return cls(dimensions, mass2, 24 * given["quartic"], 2 * kappa, *shared)
        raise InputError(
            f"the couplings are {', '.join(given) or 'missing'}; give mass2 and gamma (and "
            "stiffness), or kappa and quartic, and any of lambda, field and temperature"
        )

    def in_lattice_units(self, spacing: float) -> "Model":
        """The same continuum model, with lengths counted in sites."""
        return replace(
            self,
            stiffness=self.stiffness / spacing**2,
            lambda_=self.lambda_ / spacing**4,
            temperature=self.temperature / spacing**self.dimensions,
        )

    @property
    def coefficients(self) -> Floats:
        """The factor that multiplies each of TERMS in H/V."""
        return np.array(
            [self.stiffness / 2, self.mass2 / 2, self.gamma / 24, self.lambda_ / 2, -self.field, 1]
        )

    def action(self, fields: ArrayLike) -> Floats:
        """H/temperature of each field in an array of shape (..., N, ..., Ly, Lx)."""
        phi = self._as_fields(fields)
        length2 = np.sum(phi**2, axis=self._component_axis, keepdims=True)
        gradient2 = sum((self._transported(phi, axis, 1) - phi) ** 2 for axis in self._axes)
        first = np.take(phi, [0], axis=self._component_axis)
        tables = self.tables.mass2 / 2 * length2 - self.tables.field * first
        densities = gradient2, length2, length2**2, self._laplacian(phi) ** 2, first, tables
        totals = [np.sum(each, axis=(self._component_axis, *self._axes)) for each in densities]
        return np.asarray(np.stack(totals, axis=-1) @ self.coefficients / self.temperature)

    def force(self, fields: ArrayLike) -> Floats:
        """Minus the gradient of `action`, in the shape of the fields."""
        phi = self._as_fields(fields)
        length2 = np.sum(phi**2, axis=self._component_axis, keepdims=True)
        laplacian = self._laplacian(phi)
        force = (
            self.stiffness * laplacian
            - (self.mass2 + self.tables.mass2 + self.gamma / 6 * length2) * phi
            - self.lambda_ * self._laplacian(laplacian)
        )
        np.moveaxis(force, self._component_axis, 0)[0] += self.field + self.tables.field
        return np.asarray(force / self.temperature)

    @property
    def _axes(self) -> range:
        return range(-self.dimensions, 0)

    @property
    def _component_axis(self) -> int:
        return -self.dimensions - 1

    def _transported(self, phi: Floats, axis: int, sign: int) -> Floats:
        """The neighbour's field, parallel-transported to the site along their link."""
        there = np.roll(phi, -sign, axis)
        if self.tables.links is None:
            return there
        angles = self.tables.links[-1 - axis]
        angles = angles if sign > 0 else -np.roll(angles, 1, axis)
        if phi.shape[self._component_axis] != 2:
            return np.asarray(there * np.cos(angles))
        real, imaginary = np.moveaxis(there, self._component_axis, 0)
        psi = np.exp(-1j * angles) * (real + 1j * imaginary)
        return np.stack([psi.real, psi.imag], self._component_axis)

    def _laplacian(self, phi: Floats) -> Floats:
        neighbours = sum(
            self._transported(phi, axis, shift) for axis in self._axes for shift in (1, -1)
        )
        return np.asarray(neighbours - 2 * self.dimensions * phi)

    def _as_fields(self, fields: ArrayLike) -> Floats:
        phi = _as_real(fields)
        if not 1 <= self.dimensions < phi.ndim:
            raise InputError(
                f"fields need an axis of components and {self.dimensions} of the lattice, "
                f"but their shape is {phi.shape}"
            )
        return phi


def _with_components(fields: ArrayLike, dimensions: int, components: int | None) -> Floats:
    """The fields with their axis of components, which `components=1` lets a caller leave out."""
    phi = _as_real(fields)
    axis = phi.ndim - dimensions - 1
    found = phi.shape[axis] if 0 <= axis < phi.ndim else None
    if components == 1 and found != 1 and axis >= -1:
        return np.expand_dims(phi, axis + 1)
    if components not in (None, found):
        raise InputError(
            f"fields of shape {phi.shape} have no axis of {components} components before the "
            f"{dimensions} of the lattice"
        )
    if components is None and axis == 0 and len(phi) > 1:
        readings = (
            f"the shape {phi.shape} may be one field of {found} components, or {found} fields of "
            f"one component; say which with components={found} or components=1"
        )
        # Programs rely on the first reading for the usual N. A longer axis is likelier a batch.
        if len(phi) > _MOST_USUAL_COMPONENTS:
            raise InputError(readings)
        warnings.warn(f"{readings}. It is read as one field", stacklevel=3)
    return phi


def action(
    fields: ArrayLike, *, dimensions: int, components: int | None = None, **couplings: float
) -> Floats:
    """H/temperature of each field in an array of shape (..., N, ..., Ly, Lx).

    `components` is N. If that is 1, its axis may be left out.
    """
    phi = _with_components(fields, dimensions, components)
    return Model.from_couplings(dimensions, couplings).action(phi)


def force(
    fields: ArrayLike, *, dimensions: int, components: int | None = None, **couplings: float
) -> Floats:
    """Minus the gradient of `action`, in the shape of the fields."""
    phi = _with_components(fields, dimensions, components)
    return Model.from_couplings(dimensions, couplings).force(phi).reshape(np.shape(fields))
