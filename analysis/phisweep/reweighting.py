"""Multi-histogram reweighting (Ferrenberg and Swendsen; MBAR), without bins."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import optimize
from scipy.sparse import csgraph

from .action_keys import flattened, with_values
from .aliases import Floats
from .boundedness import require_bounded
from .errors import InputError, OverlapError
from .estimate import BLOCKS, Estimate, split_into_blocks
from .model import TERMS, Model, is_coupling, run_file_key
from .observables import derive
from .point import Point, block_warnings

# Two Gaussian histograms overlap by this much when they are about five widths apart.
LEAST_OVERLAP = 0.01
# The least effective sample size, as a fraction of the shortest series. A single Gaussian
# histogram falls to it 1.7 widths from its centre.
LEAST_EFFECTIVE_SHARE = 0.05
# Each sample has a weight for each point. Only so many of those are held at a time.
MOST_WEIGHTS = 1 << 17
# A pattern with a smaller share of the free energies' variance changes no error visibly.
LEAST_PATTERN_SHARE = 1e-10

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


def _columns(point: Point) -> dict[str, Floats]:
    """What `Model.coefficients` multiply, in that order, then what derived values need.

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
    columns |= {name: rows[name] for name in MOMENTS}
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


def _normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights normalised over the first axis, and the logarithms of their sums."""
    largest = log_weights.max(axis=0)
    # Smaller weights count for nothing, and their products would be slow subnormal numbers.
    weights = np.exp(np.maximum(log_weights - largest, -300))
    total = weights.sum(axis=0)
    return weights / total, largest + np.log(total)


class Reweighting:
    """Averages at any couplings, from points on one lattice whose histograms overlap.

    Errors are from a jackknife over blocks, each of which takes the same stretch of every point.
    So they hold for the correlated rungs of a ladder too.
    """

    def __init__(
        self, points: Iterable[Point], columns: Sequence[str] = (), blocks: int = BLOCKS
    ) -> None:
        """`columns` names further columns to average, such as "correlation_x"."""
        self.points = list(points)
        _require_equilibrium_rows(self.points)
        self._extra = {name: self.points[0].column(name).shape[2:] for name in columns}
        sizes = [point.rows().size for point in self.points]
        # _counts is indexed [point, block], and _values [column, sample], sorted by block.
        self._counts = np.array(
            [list(map(len, split_into_blocks(np.empty((size, 1)), blocks))) for size in sizes]
        )
        starts = np.cumsum([0, *self._counts.T.ravel()])[:-1].reshape(blocks, -1)
        self._block_edges = [*starts[:, 0], sum(sizes)]
        self._names = list(_columns(self.points[0]))
        term_count = len(self.points[0].model.coefficients)
        width = len(self._names) + sum(math.prod(shape) for shape in self._extra.values())
        self._values = np.empty((width, sum(sizes)))
        mean_terms, covariances = [], []
        for point, places in zip(self.points, starts.T, strict=True):
            measured = _measurements(point, columns)
            for start, block in zip(places, split_into_blocks(measured, blocks), strict=True):
                self._values[:, start : start + len(block)] = block.T
            terms = measured[..., :term_count].reshape(-1, term_count)
            mean_terms.append(terms.mean(axis=0))
            covariances.append(np.cov(terms.T))

        self._centre = self._values[:term_count].mean(axis=1)
        self._terms = self._values[:term_count] - self._centre[:, None]
        self._covariances = np.array(covariances)
        self._slopes = np.array([self._action_slopes(_sampled_model(p)) for p in self.points])
        self._solve(np.array(mean_terms) - self._centre)

    @property
    def warnings(self) -> list[str]:
        """Reasons to doubt the errors."""
        return block_warnings(self.points, self._counts.shape[1])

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

    def means(self, **couplings: Any) -> dict[str, Estimate]:
        """The means of the columns, and the energy's mean and variance."""
        model = self.model_at(**couplings)
        require_bounded(model, self.points[0])
        weights, _ = _normalised(-self._action_slopes(model) @ self._terms - self._log_mixture)
        effective = 1 / (weights @ weights)
        needed = max(LEAST_EFFECTIVE_SHARE * self._counts.sum(axis=1).min(), 10)
        if not effective >= needed:
            place = ", ".join(f"{key} = {x:.8g}" for key, x in self._flat(couplings).items())
            raise OverlapError(
                f"the histograms do not reach {place}: it rests on {effective:.0f} measurements, "
                f"and needs {needed:.0f}; simulate nearer to it"
            )
        energy = model.coefficients @ self._terms
        energy_moments = self._average(np.stack([energy, energy**2]), weights)
        averages = self._average(self._values, weights)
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

    def _average(self, values: Floats, weights: Floats) -> Estimate:
        mean = values @ weights
        direct, response = [], np.zeros((len(values), len(self._sensitivities)))
        for block in itertools.starmap(slice, itertools.pairwise(self._block_edges)):
            deviations = (values[:, block] - mean[:, None]) * weights[block]
            direct.append(deviations.sum(axis=1) / max(1 - weights[block].sum(), 1e-12))
            response += deviations @ self._sensitivities[:, block].T
        # Leaving a block out changes the average both directly and through the free energies.
        return Estimate.from_shifts(mean, -np.transpose(direct) - response @ self._patterns.T)

    def _pieces(self, free_energies: Floats) -> Iterator[tuple[int, slice, Floats, Floats]]:
        """Goes through all samples, a few of one block at a time.

        Gives the block, the samples' place, the probability that each is from each point, and the
        logarithm of their weight in the mixture of all points.
        """
        counts = self._counts.sum(axis=1)
        offsets = (free_energies + np.log(counts / counts.sum()))[:, None]
        at_once = max(MOST_WEIGHTS // len(counts), 256)
        for block, (start, end) in enumerate(itertools.pairwise(self._block_edges)):
            for first in range(start, end, at_once):
                place = slice(first, min(first + at_once, end))
                yield block, place, *_normalised(offsets - self._slopes @ self._terms[:, place])

    def _solve(self, mean_terms: Floats) -> None:
        """Finds the points' free energies, and how leaving a block out changes each weight.

        At the solution, a point's probabilities add up to its number of samples.
        """
        counts = self._counts.sum(axis=1)
        total = counts.sum()

        @functools.lru_cache(maxsize=2)
        def sums(*free_energies: float) -> tuple[float, Floats, Floats]:
            """Of the mixture's logarithm, the probabilities in each block, and their products."""
            logarithm, by_block = 0.0, np.zeros(self._counts.shape)
            products = np.zeros((len(counts), len(counts)))
            for block, _, probabilities, log_mixture in self._pieces(np.array(free_energies)):
                logarithm += log_mixture.sum()
                by_block[:, block] += probabilities.sum(axis=1)
                products += probabilities @ probabilities.T
            return logarithm, by_block, products

        def cost(free_energies: Floats) -> tuple[float, Floats]:
            logarithm, by_block, _ = sums(*free_energies)
            gradient = (by_block.sum(axis=1) - counts) / total
            return (logarithm - counts @ free_energies) / total, gradient

        def curvature(free_energies: Floats) -> Floats:
            _, by_block, products = sums(*free_energies)
            return np.asarray((np.diag(by_block.sum(axis=1)) - products) / total)

        free_energies = optimize.minimize(
            cost,
            _integrated_free_energies(self._slopes, mean_terms),
            jac=True,
            hess=curvature,
            method="trust-ncg",
            options={"gtol": 1e-8, "maxiter": 50},
        ).x
        _, by_block, products = sums(*free_energies)
        self._require_overlap(products)

        # One Newton step from this solution gives the free energies with each block left out.
        excess = (by_block - self._counts) / (total - self._counts.sum(axis=0))
        # Adding a constant to all free energies changes nothing; the 1 fixes that freedom.
        shifts = np.linalg.solve(curvature(free_energies) + 1, excess)
        # Those shifts change the samples' weights in few independent patterns, however many points
        # there are. Each sample keeps only its sensitivity to each pattern.
        strengths, patterns = np.linalg.eigh(shifts.T @ products @ shifts)
        self._patterns = patterns[:, strengths > LEAST_PATTERN_SHARE * strengths[-1]]
        self._sensitivities = np.empty((self._patterns.shape[1], total))
        self._log_mixture = np.empty(total)
        by_point = (shifts @ self._patterns).T
        for _, place, probabilities, log_mixture in self._pieces(free_energies):
            self._sensitivities[:, place] = by_point @ probabilities
            self._log_mixture[place] = log_mixture

    def _require_overlap(self, products: Floats) -> None:
        norms = np.sqrt(np.diag(products))
        linked = products > LEAST_OVERLAP * np.outer(norms, norms)
        groups = csgraph.connected_components(linked, directed=False)[1]
        if (apart := np.flatnonzero(groups != groups[0])).size:
            one, other = self.points[apart[0] - 1], self.points[apart[0]]
            raise OverlapError(
                f"the histograms of {one.id} and {other.id} do not overlap; "
                "add points between them, or select points on one side"
            )


def _integrated_free_energies(slopes: Floats, mean_terms: Floats) -> Floats:
    """A first guess, by thermodynamic integration along the points' minimum spanning tree."""
    pairs = zip(slopes, mean_terms, strict=True)
    distances = np.abs([np.sum((slopes - s) * (mean_terms - m), axis=1) for s, m in pairs])
    tree = csgraph.minimum_spanning_tree(distances + 1)
    order, parents = csgraph.breadth_first_order(tree, 0, directed=False)
    free_energies = np.zeros(len(slopes))
    for point in order[1:]:
        parent = parents[point]
        rise = (slopes[point] - slopes[parent]) @ (mean_terms[point] + mean_terms[parent]) / 2
        free_energies[point] = free_energies[parent] + rise
    return free_energies
