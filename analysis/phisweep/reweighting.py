"""Averages and distributions at couplings that were not simulated."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .action_keys import flattened, with_values
from .aliases import Array, Floats
from .boundedness import require_bounded
from .errors import InputError, OverlapError
from .estimate import BLOCKS, Estimate
from .model import TERMS, Model, is_coupling, run_file_key
from .multi_histogram import LEAST_OVERLAP as LEAST_OVERLAP
from .multi_histogram import MOST_WEIGHTS as MOST_WEIGHTS
from .multi_histogram import MultiHistogram, Pool, normalised
from .observables import derive
from .point import Point, block_warnings

# The least effective sample size, as a fraction of the shortest series. A single Gaussian
# histogram falls to it 1.7 widths from its centre.
LEAST_EFFECTIVE_SHARE = 0.05

MOMENTS = ("abs_m", "m2", "m4")
COLUMNS = (*TERMS, *MOMENTS, "lowest_mode")  # Those of the plain model on a periodic lattice.


def _lattice(point: Point) -> tuple[object, ...]:
    return point.size, point.components, point.spacing, point.boundaries


def _conserved(point: Point) -> object:
    """Model B keeps the mean of its start, so other starts sample other ensembles."""
    return point.settings["start"] if point.conserves_field else None


def _require_equilibrium_rows(points: Sequence[Point]) -> None:
    if not points:
        raise InputError("there are no points to reweight")
    for point in points:
        point.require_no_ramp("reweighting")
        if point.bin > 1:
            raise InputError(
                f"{point.id} is binned, and reweighting needs single measurements; "
                "run it with schedule.bin = 1"
            )
        if not point.evenly_spaced:
            raise InputError(f"{point.id} has logarithmic spacing, so it is not in equilibrium")
        if not point.samples:
            raise InputError(f"{point.id} was relaxed or evolved, not sampled")
        if _lattice(point) != _lattice(points[0]):
            raise InputError(f"{points[0].id} and {point.id} have different lattices; select one")
        if point.summary.get("tables") != points[0].summary.get("tables"):
            raise InputError(f"{points[0].id} and {point.id} have different tables; select one")
        if ("quartic" in point.couplings) != ("quartic" in points[0].couplings):
            raise InputError(f"{points[0].id} and {point.id} have fields in different units")
        if _conserved(point) != _conserved(points[0]):
            raise InputError(f"{points[0].id} and {point.id} conserve different means; select one")
        if point.rows().size == 0:
            raise InputError(f"{point.id} has no measurements yet")
        if list(point.model.terms) != list(points[0].model.terms):
            raise InputError(
                f"{points[0].id} and {point.id} have different terms; write the same keys of the "
                "action at both, as 0 where a term is absent"
            )


def term_columns(point: Point) -> dict[str, Floats]:
    """What `Model.coefficients` multiply, in that order.

    An entry of an array is named by its place, counted from 1: `m_1`, `monomial_2`.
    """
    rows = point.rows()
    columns = {}
    for term in point.model.terms:
        if term.index is None:
            columns[term.column] = point.column(term.column)
        else:
            columns[f"{term.column}_{term.index + 1}"] = point.column(term.column)[..., term.index]
    weights = {"mass2_term": 0.5, "field_term": -1}
    present = [name for name in weights if name in (rows.dtype.names or ())]
    columns["tables"] = sum((weights[name] * rows[name] for name in present), np.zeros(rows.shape))
    return columns


def _columns(point: Point) -> dict[str, Floats]:
    """The terms, then what derived values need."""
    rows = point.rows()
    columns = term_columns(point) | {name: rows[name] for name in MOMENTS}
    if "monomials" in point.couplings or any(each.has_values for each in point.boundaries):
        columns |= {f"m_{a + 1}": rows["m"][..., a] for a in range(1, point.components)}
    if sides := point.periodic_sides:
        longest = [axis for axis, side in sides.items() if side == max(sides.values())]
        columns["lowest_mode"] = np.mean([rows[f"lowest_mode_{axis}"] for axis in longest], axis=0)
    return columns


def _measurements(point: Point, extra: Sequence[str]) -> Floats:
    """`_columns`, then the extra ones flattened, in the shape (rows, replicas, columns)."""
    return np.dstack([*_columns(point).values(), *(point.column(name) for name in extra)])


def _sampled_model(point: Point) -> Model:
    return replace(point.model, mass2=point.summary.get("sampled_mass2", point.model.mass2))


def _effective_size(weights: Floats) -> float:
    """The number of equal weights that would give the same error."""
    return float(weights.sum() ** 2 / np.sum(weights**2))


class Reweighting:
    """Canonical averages at any couplings, from points on one lattice whose histograms overlap.

    The points may be multicanonical, each with its own weight. Errors are from a jackknife over
    blocks, and hold for the correlated rungs of a ladder too.
    """

    def __init__(
        self, points: Iterable[Point], columns: Sequence[str] = (), blocks: int = BLOCKS
    ) -> None:
        """`columns` names further columns to average, such as "correlation_x"."""
        self.points = list(points)
        _require_equilibrium_rows(self.points)
        self._extra = {name: self.points[0].column(name).shape[2:] for name in columns}
        self._names = list(_columns(self.points[0]))
        self._pool = pool = Pool([point.rows().size for point in self.points], blocks)
        self._values = pool.gather(lambda k: _measurements(self.points[k], columns))
        shortest = min(_effective_size(point.weights) for point in self.points)
        self._needed = max(LEAST_EFFECTIVE_SHARE * shortest, 10)

        terms = self._values[: len(self.points[0].model.coefficients)]
        self._centre = terms.mean(axis=1)
        self._terms = terms - self._centre[:, None]
        numbers = range(len(self.points))
        self._covariances = np.array([np.cov(terms.take(pool.places(k), 1)) for k in numbers])
        slopes = np.array([self._action_slopes(_sampled_model(p)) for p in self.points])
        # A multicanonical point's W is one more term of its own action, and of no other's.
        biased = [k for k, point in enumerate(self.points) if point.multicanonical]
        sampled = np.vstack([self._terms, *map(self._bias, biased)]) if biased else self._terms
        slopes = np.hstack([slopes, -1.0 * np.equal.outer(numbers, biased)])
        self._joined = MultiHistogram(pool, sampled, slopes, [point.id for point in self.points])

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt the errors."""
        return block_warnings(self.points, len(self._pool.blocks))

    def model_at(self, **couplings: Any) -> Model:
        """The model at these couplings. Those not given must be the same at all points."""
        point = self.points[0]
        given, first = self._flat(couplings), point.flat_couplings
        if unknown := given.keys() - first.keys():
            key = min(unknown)
            could_be = is_coupling(key) and key not in (
                "mass2",
                "gamma",
                "kappa",
                "beta",
                "quartic",
            )
            hint = (
                ". A run records a term only if its action names it, even as 0" if could_be else ""
            )
            raise InputError(f"{key} is not one of the couplings: {', '.join(first)}{hint}")
        if not np.isfinite(list(given.values())).all():
            raise InputError("couplings must be finite numbers")
        for other in self.points[1:]:
            own = other.flat_couplings
            if differing := [k for k in first if k not in given and own.get(k) != first[k]]:
                raise InputError(
                    f"the points differ in {differing[0]}; give its value, or select one"
                )
        action = with_values(point.couplings, given)
        rotates = any(each["type"] == "rotation" for each in point.settings["couplings"])
        if rotates and action["stiffness"] != point.couplings["stiffness"]:
            raise InputError("a rotating frame's tables depend on the stiffness, so it must stay")
        return point.model_of(action)

    def width(self, coupling: str, **couplings: Any) -> float:
        """The change of a coupling that moves the broadest histogram by its own width."""
        value = self.points[0].flat_couplings.get(coupling, 1.0)
        if f"{coupling}.0" in self.points[0].flat_couplings:
            raise InputError(f"{coupling} is a list; choose an entry, such as {coupling}.0")
        step = 1e-6 * (abs(value) or 1)
        here, there = (self.model_at(**couplings | {coupling: value + h}) for h in (0, step))
        direction = (self._action_slopes(there) - self._action_slopes(here)) / step
        return float((direction @ self._covariances @ direction).max() ** -0.5)

    def variable(self, name: str, **couplings: Any) -> Floats:
        """A column's value in every sample. `m` is its first component, and `energy` is H/V at
        these couplings.
        """
        if name == "energy":
            return self._energies(self.model_at(**couplings))
        return self._pooled(name)

    def weights(self, **couplings: Any) -> Floats:
        """Each sample's probability at these couplings. Raises OverlapError beyond the data."""
        return normalised(self._log_weights(couplings))[0]

    def average(self, values: Floats, weights: Floats) -> Estimate:
        """Of `values[column, sample]`. The weights may be those of some of the samples alone."""
        return self._joined.average(values, weights / weights.sum())

    def log_probabilities(self, bins: Array, count: int, **couplings: Any) -> Estimate:
        """Of `count` bins, given the bin of each sample. An empty one has -inf."""
        return self._joined.log_probabilities(bins, count, self._log_weights(couplings))

    def series(self, values: Floats) -> list[Floats]:
        """Sorts a value of every sample back into each point's (rows, replicas)."""
        return [
            values[self._pool.places(k)].reshape(point.rows().shape[::-1]).T
            for k, point in enumerate(self.points)
        ]

    def means(self, **couplings: Any) -> dict[str, Estimate]:
        """The means of the columns, and the energy's mean and variance."""
        model, weights = self.model_at(**couplings), self.weights(**couplings)
        energy = model.coefficients @ self._terms
        energy_moments = self.average(np.stack([energy, energy**2]), weights)
        averages = self.average(self._values, weights)
        means = dict(zip(self._names, averages, strict=False))
        means["energy"] = energy_moments[0] + model.coefficients @ self._centre
        means["energy_variance"] = energy_moments[1] - energy_moments[0] ** 2
        if isinstance(model.stiffness, tuple):
            means["gradient2"] = Estimate(averages.samples[: model.dimensions].sum(axis=0))
        start = len(self._names)
        for name, shape in self._extra.items():
            means[name] = averages[start : start + shape[0]] if shape else averages[start]
            start += shape[0] if shape else 1
        return means

    def at(self, **couplings: Any) -> dict[str, Estimate]:
        """Means and derived values at these couplings. Raises OverlapError beyond the data."""
        means = self.means(**couplings)
        point = self.points[0]
        fixed = self.fixed_components(**couplings)
        return means | derive(
            means, point.size, fixed, point.periodic_sides.values(), point.conserves_m
        )

    def fixed_components(self, **couplings: Any) -> list[int]:
        """The components of m whose sign H prefers at these couplings."""
        return self.points[0].fixed_components(self._flat(couplings))

    def _flat(self, couplings: dict[str, Any]) -> dict[str, float]:
        """By dotted keys. One number for `stiffness` stands for all entries of a list."""
        given = {run_file_key(key): value for key, value in couplings.items()}
        if "monomials" in given:
            raise InputError("give each monomial by its key, such as monomials.0.coefficient")
        first = self.points[0].couplings
        if isinstance(first.get("stiffness"), list) and np.isscalar(given.get("stiffness")):
            given["stiffness"] = [given["stiffness"]] * len(first["stiffness"])
        return flattened(given)

    def _action_slopes(self, model: Model) -> Floats:
        """A sample's action is the dot product of these with the site means of its terms."""
        return self.points[0].volume * model.coefficients / model.temperature

    def _log_weights(self, couplings: dict[str, Any]) -> Floats:
        model = self.model_at(**couplings)
        require_bounded(model, self.points[0])
        log_weights = self._joined.log_weights(self._action_slopes(model))
        effective = _effective_size(normalised(log_weights)[0])
        if not effective >= self._needed:
            place = ", ".join(f"{key} = {x:.8g}" for key, x in self._flat(couplings).items())
            raise OverlapError(
                f"the histograms do not reach {place}: it rests on {effective:.0f} measurements, "
                f"and needs {self._needed:.0f}; simulate nearer to it"
            )
        return log_weights

    def _pooled(self, name: str) -> Floats:
        return np.asarray(self._pool.gather(lambda k: self.points[k].variable(name)[..., None])[0])

    def _energies(self, model: Model) -> Floats:
        return np.asarray(model.coefficients @ self._terms + model.coefficients @ self._centre)

    def _bias(self, number: int) -> Floats:
        """A point's W in the samples of all points, interpolated between its own samples."""
        point = self.points[number]
        name = point.multicanonical["variable"]
        x = self._energies(point.model) if name == "energy" else self._pooled(name)
        own, stored = self._pool.places(number), point.column("log_weight").T.ravel()
        order = np.argsort(x[own])
        bias = np.asarray(np.interp(x, x[own][order], stored[order]))
        bias[own] = stored
        return bias
