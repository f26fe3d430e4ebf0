"""The multi-histogram method (Ferrenberg and Swendsen; MBAR) without bins, on plain arrays."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import optimize
from scipy.sparse import csgraph

from .aliases import Array, Floats
from .errors import OverlapError
from .estimate import Estimate, split_into_blocks

# Two Gaussian histograms overlap by this much when they are about five widths apart.
LEAST_OVERLAP = 0.01
# Each sample has a weight for each point. Only so many of those are held at a time.
MOST_WEIGHTS = 1 << 17
# A pattern with a smaller share of the free energies' variance changes no error visibly.
LEAST_PATTERN_SHARE = 1e-10


def normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Weights normalised over the first axis, and the logarithms of their sums."""
    largest = log_weights.max(axis=0)
    # Smaller weights count for nothing, and their products would be slow subnormal numbers.
    weights = np.exp(np.maximum(log_weights - largest, -300))
    total = weights.sum(axis=0)
    return weights / total, largest + np.log(total)


class Pool:
    """The samples of several points, sorted by jackknife block and then by point.

    A block takes the same stretch of every point, so errors hold for the rungs of a ladder too.
    """

    def __init__(self, sizes: Sequence[int], blocks: int) -> None:
        # `counts` and `_starts` are indexed [point, block].
        self.counts = np.array(
            [list(map(len, split_into_blocks(np.empty((size, 1)), blocks))) for size in sizes]
        )
        self._starts = np.cumsum([0, *self.counts.T.ravel()])[:-1].reshape(blocks, -1).T
        self.size = sum(sizes)
        self.blocks = list(
            itertools.starmap(slice, itertools.pairwise([*self._starts[0], self.size]))
        )

    def places(self, point: int) -> Array:
        """Where a point's samples lie, replica after replica."""
        starts = self._starts[point]
        return np.concatenate(list(map(np.arange, starts, starts + self.counts[point])))

    def gather(self, values_of: Callable[[int], Floats]) -> Floats:
        """From (rows, replicas, columns) for each point's number, to (columns, samples)."""
        pooled = np.empty(0)
        for point in range(len(self.counts)):
            values = values_of(point).T
            if point == 0:
                pooled = np.empty((len(values), self.size))
            pooled[:, self.places(point)] = values.reshape(len(values), -1)
        return pooled


class MultiHistogram:
    """Joins points whose actions are `slopes[point] @ terms[:, sample]`.

    `free_energies` has each point's -ln Z, less that of the first. `names` are for messages.
    """

    def __init__(self, pool: Pool, terms: Floats, slopes: Floats, names: Sequence[str]) -> None:
        self._pool, self._terms, self._slopes = pool, terms, slopes
        free_energies, by_block, products = self._solve()
        _require_overlap(products, names)

        # One Newton step from this solution gives the free energies with each block left out.
        excess = (by_block - pool.counts) / (pool.size - pool.counts.sum(axis=0))
        curvature = (np.diag(by_block.sum(axis=1)) - products) / pool.size
        # Adding a constant to all free energies changes nothing; the 1 fixes that freedom.
        shifts = np.linalg.solve(curvature + 1, excess)
        found = Estimate.from_shifts(free_energies, shifts)
        self.free_energies = found - found[0]

        # Those shifts change the samples' weights in few independent patterns, however many points
        # there are. Each sample keeps only its sensitivity to each pattern.
        strengths, patterns = np.linalg.eigh(shifts.T @ products @ shifts)
        self._patterns = patterns[:, strengths > LEAST_PATTERN_SHARE * strengths[-1]]
        self._sensitivities = np.empty((self._patterns.shape[1], pool.size))
        self._log_mixture = np.empty(pool.size)
        by_point = (shifts @ self._patterns).T
        for _, place, probabilities, log_mixture in self._pieces(free_energies):
            self._sensitivities[:, place] = by_point @ probabilities
            self._log_mixture[place] = log_mixture

    def log_weights(self, slopes: Floats) -> Floats:
        """Of the samples, under an action with these slopes of the first terms; not normalised."""
        return np.asarray(-slopes @ self._terms[: len(slopes)] - self._log_mixture)

    def average(self, values: Floats, weights: Floats) -> Estimate:
        """Of `values[column, sample]`, with normalised weights."""
        mean = values @ weights
        direct, response = [], np.zeros((len(values), len(self._sensitivities)))
        for block in self._pool.blocks:
            deviations = (values[:, block] - mean[:, None]) * weights[block]
            direct.append(deviations.sum(axis=1) / max(1 - weights[block].sum(), 1e-12))
            response += deviations @ self._sensitivities[:, block].T
        # Leaving a block out changes the average both directly and through the free energies.
        return Estimate.from_shifts(mean, -np.transpose(direct) - response @ self._patterns.T)

    def log_probabilities(self, bins: Array, count: int, log_weights: Floats) -> Estimate:
        """Of `count` bins, given each sample's bin. An empty one has -inf, and no error."""
        largest = np.full(count, -np.inf)
        np.maximum.at(largest, bins, log_weights)
        # Each bin has its own scale, since their weights may differ by more than a float can.
        weights = np.exp(log_weights - largest[bins])
        sums = np.bincount(bins, weights, count)
        weights /= sums[bins]
        with np.errstate(divide="ignore"):
            log_sums = largest + np.log(sums)
        probabilities, log_total = normalised(log_sums)

        shares = np.array([np.bincount(bins[b], weights[b], count) for b in self._pool.blocks]).T
        overall = probabilities @ shares
        direct = (shares - overall) / np.maximum(1 - overall, 1e-12)
        response = np.zeros((count, len(self._sensitivities)))
        for pattern, sensitivities in enumerate(self._sensitivities):
            response[:, pattern] = np.bincount(bins, weights * sensitivities, count)
        shifts = -direct - (response - probabilities @ response) @ self._patterns.T
        return Estimate.from_shifts(log_sums - log_total, shifts)

    def _pieces(self, free_energies: Floats) -> Iterator[tuple[int, slice, Floats, Floats]]:
        """Goes through all samples, a few of one block at a time.

        Gives the block, the samples' place, the probability that each is from each point, and the
        logarithm of their weight in the mixture of all points.
        """
        counts = self._pool.counts.sum(axis=1)
        offsets = (free_energies + np.log(counts / counts.sum()))[:, None]
        at_once = max(MOST_WEIGHTS // len(counts), 256)
        for number, block in enumerate(self._pool.blocks):
            for first in range(block.start, block.stop, at_once):
                place = slice(first, min(first + at_once, block.stop))
                yield number, place, *normalised(offsets - self._slopes @ self._terms[:, place])

    def _solve(self) -> tuple[Floats, Floats, Floats]:
        """The free energies at which a point's probabilities add up to its number of samples.

        With them come those probabilities' sums in each block, and the sums of their products.
        """
        counts, total = self._pool.counts.sum(axis=1), self._pool.size

        @functools.lru_cache(maxsize=2)
        def sums(*free_energies: float) -> tuple[float, Floats, Floats]:
            logarithm, by_block = 0.0, np.zeros(self._pool.counts.shape)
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

        means = [self._terms[:, self._pool.places(k)].mean(axis=1) for k in range(len(counts))]
        free_energies = optimize.minimize(
            cost,
            _integrated_free_energies(self._slopes, np.array(means)),
            jac=True,
            hess=curvature,
            method="trust-ncg",
            options={"gtol": 1e-8, "maxiter": 50},
        ).x
        return free_energies, *sums(*free_energies)[1:]


def _require_overlap(products: Floats, names: Sequence[str]) -> None:
    norms = np.sqrt(np.diag(products))
    linked = products > LEAST_OVERLAP * np.outer(norms, norms)
    groups = csgraph.connected_components(linked, directed=False)[1]
    if (apart := np.flatnonzero(groups != groups[0])).size:
        raise OverlapError(
            f"the histograms of {names[apart[0] - 1]} and {names[apart[0]]} do not overlap; "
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
