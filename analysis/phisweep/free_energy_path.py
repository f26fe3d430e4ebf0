"""The free energy along a path of actions S(t) = (1 - t) S(0) + t S(1), from a free field."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from .action_keys import flattened, with_values
from .aliases import Array, Floats, Json
from .autocorrelation import autocorrelation
from .estimate import BLOCKS, Estimate
from .multi_histogram import MultiHistogram, Pool
from .pinning import Pin
from .point import Point
from .reweighting import term_columns
from .transition_search import Search

FIRST_PLACES = (0.2, 0.6, 1.0)
# With tables a point has the temperature T/t, so the path begins just after t = 0.
FIRST_WITH_TABLES = 1e-6
# Neighbours' histograms are at most this many widths apart. A short path has closer ones.
WIDEST_SPACING = 1.5
CLOSEST_SPACING = 0.15
LEAST_INTERVALS = 8
MOST_PIECES = 64
MOST_ROUNDS = 16
# Histograms that stay this many widths apart belong to different phases.
PHASES_APART = 4
# The cost of joining points grows as their number squared, and distant ones add nothing.
JOINED_AT_ONCE = 12
# A phase is lost if a point of its path has fewer samples in it.
LEAST_SAMPLES = BLOCKS
# The simulator's warnings that bear on the free energy.
SAMPLING_DOUBTS = ("not thermalised", "replicas disagree", "short series", "virial")


@dataclass(frozen=True)
class ActionPath:
    """From the `free` action, whose -ln(Z)/V is `exact`, to the point with these `settings`.

    Both actions have the same keys and the same temperature. The free one may also have a `pin`.
    `within` picks the rows and replicas of a point that count, if Z is only that of one phase.
    """

    settings: Json
    free: Json
    exact: float
    pin: Pin | None = None
    within: Callable[[Point], Array] | None = None

    @property
    def first(self) -> float:
        return FIRST_WITH_TABLES if self.settings["couplings"] else 0.0

    def at(self, t: float) -> Json:
        """A table cannot be scaled, so a path with tables scales all else by 1/t instead."""
        action, scale = self.settings["action"], 1 / t if self.settings["couplings"] else 1
        start = flattened(self.free)
        values = {key: (1 - t) * start[key] + t * end for key, end in flattened(action).items()}
        rounded = {key: float(f"{scale * value:.12g}") for key, value in values.items()}
        settings = self.settings | {"action": with_values(action, rounded)}
        if self.pin:
            settings["couplings"] = [self.pin.coupling(1 - t, settings["lattice"])]
        return settings

    def slopes(self, point: Point) -> Floats:
        """dS/dt = S(1) - S(0) in each row and replica."""
        start, end = (point.model_of(each) for each in (self.free, self.settings["action"]))
        change = end.coefficients - start.coefficients
        change[-1] = self.pin is None  # The free field lacks the point's tables.
        terms = np.stack(list(term_columns(point).values()), axis=-1)
        slopes = point.volume / end.temperature * terms @ change
        return np.asarray(slopes + (self.pin.strongest_pull(point) if self.pin else 0))


@dataclass(frozen=True)
class Station:
    """A point of a path, with dS/dt in each row and replica, and which of those count."""

    point: Point
    slopes: Floats
    inside: Array

    @classmethod
    def on(cls, path: ActionPath, point: Point) -> "Station":
        slopes = path.slopes(point)
        return cls(point, slopes, path.within(point) if path.within else np.ones_like(slopes, bool))

    def kept(self, values: Floats) -> Floats:
        """Replica after replica."""
        return np.asarray(values.swapaxes(0, 1)[self.inside.T])

    @cached_property
    def samples(self) -> Floats:
        return self.kept(self.slopes)

    @property
    def series(self) -> Floats:
        """With their mean in place of the slopes that do not count."""
        return np.where(self.inside, self.slopes, self.samples.mean())

    @property
    def faithful(self) -> Floats:
        """The slopes of the replicas that keep to the phase, but for brief visits."""
        return self.series[:, self.inside.mean(axis=0) > 0.9]


@dataclass(frozen=True)
class Integral:
    """-ln(Z)/V at the end of a path. `hysteresis` is the error from replicas that disagree."""

    mean: float
    statistical_error: float
    hysteresis: float
    points: dict[float, Point]
    warnings: list[str]

    @property
    def error(self) -> float:
        return math.hypot(self.statistical_error, self.hysteresis)


def _separation(one: Floats, other: Floats) -> float:
    """Of two histograms, in their widths."""
    return float(abs(one.mean() - other.mean()) / math.sqrt((one.var() + other.var()) / 2))


def _further_places(slopes: Mapping[float, Floats]) -> list[float]:
    """Divides each interval whose ends overlap too little into pieces of equal overlap."""
    intervals = list(itertools.pairwise(sorted(slopes)))
    # The root of the symmetric Kullback-Leibler divergence. For Gaussians it is their separation.
    distances = [
        math.sqrt((b - a) * abs(slopes[a].mean() - slopes[b].mean())) for a, b in intervals
    ]
    spacing = np.clip(sum(distances) / LEAST_INTERVALS, CLOSEST_SPACING, WIDEST_SPACING)
    places = []
    for (a, b), distance in zip(intervals, distances, strict=True):
        # A jump may hide between close points, and shows only if they are brought closer still.
        jumps = _separation(slopes[a], slopes[b]) > PHASES_APART / 2 and distance > spacing / 4
        if distance > spacing or jumps:
            # The inverse of the histogram's width is taken as linear in t.
            growth = math.log(slopes[a].std() / slopes[b].std())
            length = min(distance, (b - a) * slopes[a].std() / special.exprel(growth))
            pieces = int(np.clip(math.ceil(length / (0.75 * spacing)), 2, MOST_PIECES))
            for share in np.arange(1, pieces) / pieces:
                step = (b - a) * share * special.exprel(share * growth) / special.exprel(growth)
                digits = 2 - math.floor(math.log10(min(step, b - a - step) / pieces))
                places.append(round(float(a + step), min(digits, 10)))
    return sorted(set(places) - slopes.keys())


def _blocks(slopes: Iterable[Floats]) -> int:
    """As many jackknife blocks as are 20 tau long, or else whole replicas; and at least 8."""
    slopes = list(slopes)
    rows, replicas = min(each.shape for each in slopes)
    tau = max(autocorrelation(each).tau for each in slopes)
    return int(np.clip(replicas * max(rows // (20 * tau), 1), 8, BLOCKS))


def _joined(path: ActionPath, stations: Mapping[float, Station]) -> Estimate:
    """The rise of -ln Z from the whole free field to the last point."""
    places, blocks = sorted(stations), _blocks(each.series for each in stations.values())
    first = stations[places[0]]
    rise = places[0] * first.samples.mean() - np.log(
        Estimate.from_series(1.0 * first.inside, blocks)
    )
    for start in range(0, len(places) - 1, JOINED_AT_ONCE - 1):
        part = places[start : start + JOINED_AT_ONCE]
        centre = np.mean([stations[t].samples.mean() for t in part])
        steps = np.subtract(part, part[0])
        terms, factors = [stations[t].samples[:, None] - centre for t in part], steps[:, None]
        if path.pin:  # Its spread is one more term in each point's action.
            shares, factors = [1 - t for t in part], np.hstack([factors, np.eye(len(part))])
            spreads = [stations[t].kept(path.pin.spread(stations[t].point, shares)) for t in part]
            terms = [np.hstack(each) for each in zip(terms, spreads, strict=True)]
        pool = Pool([len(each) for each in terms], blocks)
        pooled = pool.gather([each[:, None] for each in terms].__getitem__)
        joined = MultiHistogram(pool, pooled, factors, [f"t = {t:.6g}" for t in part])
        rise = rise + joined.free_energies[-1] + steps[-1] * centre
    return Estimate(rise.samples)


def _disagreement(slopes: Floats) -> float:
    """The range of the replicas' means, if their own errors cannot explain it; else 0."""
    rows, replicas = slopes.shape
    if replicas < 2:
        return 0
    parts = np.array([part.mean(axis=0) for part in np.array_split(slopes, min(rows, 8))])
    ratio = len(parts) * parts.mean(axis=0).var(ddof=1) / parts.var(axis=0, ddof=1).mean()
    chance = special.fdtrc(replicas - 1, replicas * (len(parts) - 1), ratio)
    return float(np.ptp(parts.mean(axis=0))) if chance < 1e-6 else 0


def _span(places: Sequence[float]) -> str:
    return f"t = {min(places):.4g}" + (f" to {max(places):.4g}" if places[1:] else "")


def _integral(path: ActionPath, stations: dict[float, Station]) -> Integral:
    places, rise = sorted(stations), _joined(path, stations)
    slopes = {t: each.samples for t, each in stations.items()}
    # Where replicas keep to different states, the true mean lies between theirs.
    ranges = np.array([_disagreement(stations[t].faithful) for t in places])
    hysteresis = np.diff(places) @ (ranges[:-1] + ranges[1:]) / 4

    split = [
        t
        for t, apart in zip(places, ranges, strict=True)
        if apart and apart > PHASES_APART * np.median(stations[t].faithful.std(axis=0))
    ]
    jumps = [
        a for a, b in itertools.pairwise(places) if _separation(slopes[a], slopes[b]) > PHASES_APART
    ]
    warnings = []
    if split:
        warnings.append(
            f"first order: replicas keep to different phases at {_span(split)} of the path; the "
            "error includes half the difference that this makes"
        )
    if jumps:
        warnings.append(
            f"first order: the path jumps to another phase at {_span(jumps)}, perhaps not where "
            "the two coexist; the error does not include that"
        )
    # Passages to another phase draw the same warnings, and do no harm.
    whole = [each.point for each in stations.values() if each.inside.all()]
    counts = Counter(code for point in whole for code in point.warning_codes)
    if not split and ranges.any():
        counts["replicas disagree"] = max(counts["replicas disagree"], int(np.sum(ranges > 0)))
    warnings += [
        f"{code}: at {counts[code]} of the path's {len(places)} points"
        for code in SAMPLING_DOUBTS
        if counts[code]
    ]
    points, volume = {t: stations[t].point for t in places}, stations[path.first].point.volume
    mean = float(path.exact + rise.mean / volume)
    return Integral(mean, float(rise.error / volume), hysteresis / volume, points, warnings)


def integrate(path: ActionPath, places: Iterable[float] = FIRST_PLACES) -> Search[Integral | None]:
    """Simulates at these values of t, and then between them until all neighbours overlap.

    Gives None if the chains of a point leave the path's phase.
    """
    stations: dict[float, Station] = {}
    wanted = sorted({path.first, *places})
    for _ in range(MOST_ROUNDS):
        points = yield [path.at(t) for t in wanted]
        stations |= {t: Station.on(path, x) for t, x in zip(wanted, points, strict=True)}
        if path.within and min(len(each.samples) for each in stations.values()) < LEAST_SAMPLES:
            return None
        if not (wanted := _further_places({t: each.samples for t, each in stations.items()})):
            break
    return _integral(path, stations)
