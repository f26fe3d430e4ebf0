"""First-order transitions: where two peaks have equal weights, and what lies between them."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .aliases import Floats
from .display import shown_as_table
from .distributions import CouplingRange, Dip, Distribution, Distributions, deepest_dip
from .errors import InputError, NoPassageError, OnePeakError, OverlapError
from .estimate import BLOCKS, Estimate
from .fitting import fit
from .point import Point
from .reweighting import Reweighting

VARIABLES = ("energy", "phi2", "abs_m", "modulation2")
LEAST_PASSAGES = 20
# The valley counts as unvisited if it has a gap of this share of the distance between the peaks.
WIDEST_GAP = 0.05
UNKNOWN = Estimate(np.full(BLOCKS + 1, np.nan))


@shown_as_table(
    "side", "coupling", "equal_weights", "equal_heights", "latent_heat", "tension", "passages"
)
@dataclass(frozen=True)
class Coexistence:
    """Two phases on one lattice. `peaks` and `phases` begin with the lower value of `variable`.

    `barrier` is ln(p_max/p_min) at `equal_heights`, where `distribution` is taken too. The means in
    `phases` are at `equal_weights`. What the samples cannot give is NaN, with a warning.
    """

    points: list[Point]
    coupling: str
    variable: str
    equal_weights: Estimate
    equal_heights: Estimate
    barrier: Estimate
    peaks: tuple[float, float]
    valley: float
    phases: tuple[dict[str, Estimate], dict[str, Estimate]]
    passages: int
    distribution: Distribution
    warnings: list[str]

    @property
    def side(self) -> int:
        return self.points[0].side

    @property
    def area(self) -> float:
        """Of the smallest interface across the lattice: L^(d-1) for a cube."""
        return self.points[0].volume / self.side

    def jump(self, name: str) -> Estimate:
        """The difference of a mean between the phases, counted as positive."""
        difference = self.phases[1][name] - self.phases[0][name]
        return Estimate(difference.samples * math.copysign(1, difference.mean))

    @property
    def latent_heat(self) -> Estimate:
        return self.jump("energy")

    @property
    def tension(self) -> Estimate:
        """In units of the temperature. Only a periodic lattice holds exactly two interfaces."""
        periodic = all(each.kind == "periodic" for each in self.points[0].boundaries)
        return Estimate(self.barrier.samples / (2 * self.area)) if periodic else UNKNOWN


def _carried(function: Callable[..., Estimate], *arguments: tuple[Estimate, float]) -> Estimate:
    """A function of uncertain arguments, each with a small step, whose errors it takes on."""
    means = [each.mean for each, _ in arguments]
    found = function(*means)
    shifts = found.shifts
    for index, (each, step) in enumerate(arguments):
        moved = function(*means[:index], means[index] + step, *means[index + 1 :])
        shifts = shifts + np.multiply.outer((moved.mean - found.mean) / step, each.shifts)
    return Estimate.from_shifts(found.mean, shifts)


def _root(
    function: Callable[[float], Estimate], along: CouplingRange, value: float
) -> Estimate | None:
    """The coupling at which a difference of logarithms vanishes, if the histograms reach it.

    Such a function is nearly straight, so Newton's method needs few steps from `value`.
    """
    step = 1e-4 * along.width
    for _ in range(20):
        found = function(value)
        if not (slope := (function(value + step).mean - found.mean) / step):
            break
        root = Estimate(value - found.samples / slope)
        if abs(found.mean) < 0.01:
            return root
        value, before = float(np.clip(root.mean, along.low, along.high)), value
        if value == before:
            break
    return None


def _gap(distributions: Distributions, peaks: tuple[float, float]) -> float | None:
    """The middle of a stretch between the peaks that no sample visits, if there is one."""
    first, last = np.searchsorted(distributions.sorted, peaks)
    x = np.concatenate([peaks[:1], distributions.sorted[first:last], peaks[1:]])
    widest = np.diff(x).argmax()
    is_wide = x[widest + 1] - x[widest] > WIDEST_GAP * (peaks[1] - peaks[0])
    return float(x[widest : widest + 2].mean()) if is_wide else None


def _passages(distributions: Distributions, peaks: tuple[float, float]) -> int:
    """How often a chain went from one peak to the other."""
    reweighting = distributions.along.reweighting
    progress = (distributions.values - peaks[0]) / (peaks[1] - peaks[0])
    # A chain can come near a peak and still hold a droplet of the other phase.
    sides = (progress > 0.95).astype(float) - (progress < 0.05)
    chains = [chain for series in reweighting.series(sides) for chain in series.T]
    count = sum(np.count_nonzero(np.diff(chain[chain != 0])) for chain in chains)
    if any(point.settings.get("exchange", "none") != "none" for point in reweighting.points):
        # A swap changes a rung's phase, but no field's. A true passage goes through the middle.
        count = min(count, np.count_nonzero(abs(progress - 0.5) < 0.1))
    return int(count)


def _two_peaks(
    along: CouplingRange, coupling: str, variables: Sequence[str]
) -> tuple[Distributions, float, Dip]:
    """The variable with the deepest valley, and the coupling at which that shows."""
    middle = along.simulated[len(along.simulated) // 2]
    candidates = (Distributions(along, name, middle) for name in variables)
    found = ((each, *each.clearest_dip) for each in candidates if each.clearest_dip)
    best = max(found, key=lambda each: each[2].depth, default=None)
    side = along.reweighting.points[0].side
    if best is None:
        raise OnePeakError(
            f"at L = {side} the distribution of {', '.join(variables)} has one peak from "
            f"{coupling} = {along.low:.8g} to {along.high:.8g}, which is as far as the histograms "
            "reach; a transition there is continuous, or too weak for this lattice and these errors"
        )
    distributions, value, dip = best
    if _gap(distributions, dip.peaks) is not None and not _passages(distributions, dip.peaks):
        raise NoPassageError(side, distributions.variable, dip.peaks)
    return Distributions(along, distributions.variable, value), value, dip


def _at_equal_heights(
    distributions: Distributions, value: float, dip: Dip
) -> tuple[Estimate, Estimate, tuple[float, float], Estimate]:
    """That coupling, the barrier, the peaks and the valley. `value` is a first guess."""
    along, peaks, cut, depth = distributions.along, dip.peaks, dip.valley, dip.depth / 2
    for _ in range(3):  # The peaks move a little with the coupling.
        low = distributions.extremum(value, -math.inf, (peaks[0] + cut) / 2, 1, depth)
        high = distributions.extremum(value, (cut + peaks[1]) / 2, math.inf, 1, depth)
        peaks = low.place.mean, high.place.mean

        excess = functools.partial(distributions.rise, low, high)
        if (root := _root(excess, along, value)) is None:
            return UNKNOWN, UNKNOWN, peaks, Estimate(np.full(BLOCKS + 1, cut))
        level, value = root, root.mean
    if (gap := _gap(distributions, peaks)) is not None:
        return level, UNKNOWN, peaks, Estimate(np.full(BLOCKS + 1, gap))
    valley = distributions.extremum(value, *peaks, -1, depth)
    barrier = functools.partial(distributions.rise, valley, low)
    return level, _carried(barrier, (level, 1e-4 * along.width)), peaks, valley.place


def _phases(
    distributions: Distributions, value: Estimate, cut: Estimate, cut_step: float
) -> tuple[dict[str, Estimate], dict[str, Estimate]]:
    along = distributions.along
    names = list(dict.fromkeys([*_variables_of(along.reweighting.points), distributions.variable]))

    def means(value: float, cut: float) -> Estimate:
        values = np.array([along.reweighting.variable(n, **along.couplings(value)) for n in names])
        weights, above = along.weights(value), distributions.values > cut
        sides = [along.reweighting.average(values, weights * side) for side in (~above, above)]
        return Estimate.stack(sides)

    found = _carried(means, (value, 1e-4 * along.width), (cut, cut_step))
    return dict(zip(names, found[0], strict=True)), dict(zip(names, found[1], strict=True))


def _variables_of(points: Sequence[Point]) -> list[str]:
    return [n for n in VARIABLES if all(n in (p.rows().dtype.names or ()) for p in points)]


def coexistence(
    points: Iterable[Point],
    coupling: str,
    variable: str | None = None,
    ratio: float = 1,
    **fixed: Any,
) -> Coexistence:
    """Reweights the points of one lattice along a coupling, to where two phases coexist.

    At `equal_weights` the peak at the higher `variable` has `ratio` times the other's weight.
    The variable is by default the multicanonical one, or else that with the deepest valley.
    Raises OnePeakError if there is no second peak, and NoPassageError if no chain crosses to it.
    """
    if not 0 < ratio < math.inf:
        raise InputError("the ratio of the weights must be a positive number")
    reweighting = Reweighting(points)
    along, points = CouplingRange(reweighting, coupling, fixed), reweighting.points
    biased = [point.multicanonical["variable"] for point in points if point.multicanonical]
    variables = [variable] if variable else biased[:1] or _variables_of(points)
    if variables == ["m"] and 0 not in reweighting.fixed_components(**along.couplings(1)):
        variables = ["abs_m"]  # This coupling never tells the two signs of m apart.
    distributions, guess, dip = _two_peaks(along, coupling, variables)
    equal_heights, barrier, peaks, valley = _at_equal_heights(distributions, guess, dip)

    cut_step = 0.01 * (peaks[1] - peaks[0])

    def imbalance(value: float) -> Estimate:
        odds = _carried(lambda cut: distributions.log_odds(value, cut), (valley, cut_step))
        return Estimate(odds.samples - math.log(ratio))

    if (equal_weights := _root(imbalance, along, guess)) is None:
        raise OverlapError(
            f"at L = {points[0].side} there are two peaks, but their weights are not equal from "
            f"{coupling} = {along.low:.8g} to {along.high:.8g}, which is as far as the histograms "
            f"reach; simulate nearer to {guess:.8g}"
        )
    levelled = math.isfinite(equal_heights.mean)
    distribution = distributions.at((equal_heights if levelled else equal_weights).mean)
    passages = _passages(distributions, peaks)
    sides = (-math.inf, valley.mean), (valley.mean, math.inf)
    doubts = {
        f"few passages: chains went between the phases {passages} times, so the errors may be too "
        "small": passages < LEAST_PASSAGES,
        "no equal heights: the histograms do not reach them, so there is no barrier": not levelled,
        "empty valley: too few rows lie between the peaks to give the barrier; sample "
        "multicanonically": levelled and math.isnan(barrier.mean),
        "third peak: there may be more than two phases": any(
            deepest_dip(distribution, *side) for side in sides
        ),
    }
    return Coexistence(
        points,
        coupling,
        distributions.variable,
        equal_weights,
        equal_heights,
        barrier,
        peaks,
        float(valley.mean),
        _phases(distributions, equal_weights, valley, cut_step),
        passages,
        distribution,
        [text for text, applies in doubts.items() if applies] + reweighting.warnings,
    )


@shown_as_table("coupling", "latent_heat", "tension", "barrier_grows")
@dataclass(frozen=True)
class Limit:
    """The values on an infinite lattice. Their errors include the drift with the sizes used.

    `barrier_grows` with the area of an interface only if the transition is of first order.
    """

    sizes: list[Coexistence]
    coupling: Estimate
    latent_heat: Estimate
    tension: Estimate
    barrier_grows: bool
    warnings: list[str]


def _intercept(x: Floats, values: Sequence[Estimate]) -> Estimate:
    """Of a line through the last three values, whose x falls towards 0."""
    known = [index for index, each in enumerate(values) if math.isfinite(each.mean)][-3:]
    if len(set(x[known])) < 2:
        return UNKNOWN
    x, y = x[known] / x[known[0]], np.array([values[index].mean for index in known])
    data = Estimate.independent(y, [values[index].error for index in known])
    line = fit(lambda at_0, slope: at_0 + slope * x, data, {"at_0": y[-1], "slope": 0}, False)
    # The drift is what a parabola would change. With two values, it is all that the line does.
    drift = line["at_0"].mean - (np.polyfit(x, y, 2)[-1] if len(known) > 2 else y[-1])
    return Estimate.independent([line["at_0"].mean], [math.hypot(line["at_0"].error, drift)])[0]


def reduced_tension(each: Coexistence) -> Estimate:
    """The tension without its logarithm in L, so that it is linear in 1/area.

    A peak's height grows as L^(d/2). Each interface has L places, and its capillary waves give
    L^((d-3)/2). So the barrier is 2 area tension + (1 - d/2) ln L + a constant.
    """
    logarithm = (1 - len(each.points[0].size) / 2) * math.log(each.side)
    return Estimate(each.tension.samples - logarithm / (2 * each.area))


def extrapolate(sizes: Iterable[Coexistence]) -> Limit:
    """To infinite L, from two or more lattices of one shape."""
    sizes = sorted(sizes, key=lambda each: each.side)
    if not 2 <= len({each.side for each in sizes}) == len(sizes):
        raise InputError("an extrapolation needs two lattices or more, each of another size")
    shapes = {tuple(side / each.side for side in each.points[0].size) for each in sizes}
    if len(shapes) > 1 or len({(each.coupling, each.variable) for each in sizes}) > 1:
        raise InputError(
            "an extrapolation needs one shape of lattice, one coupling and one variable"
        )
    volumes = np.array([each.points[0].volume for each in sizes])
    areas = np.array([each.area for each in sizes])

    measured = [each for each in sizes if math.isfinite(each.barrier.mean)]
    grows, warnings = False, []
    if len(measured) < 2:
        warnings.append("no growth: fewer than two lattices have a barrier, so the order is open")
    else:
        smaller, larger = measured[-2:]
        rise = larger.barrier.mean - smaller.barrier.mean
        noise = math.hypot(larger.barrier.error, smaller.barrier.error)
        in_proportion = larger.barrier.mean * (1 - smaller.area / larger.area)
        grows = larger.area > smaller.area and bool(rise > max(3 * noise, in_proportion / 3))
        if not grows:
            warnings.append(
                "no growth: the barrier is not seen to grow with the area, so the transition may "
                "not be of first order"
            )
    return Limit(
        sizes,
        _intercept(1 / volumes, [each.equal_weights for each in sizes]),
        _intercept(1 / volumes, [each.latent_heat for each in sizes]),
        _intercept(1 / areas, [reduced_tension(each) for each in sizes]),
        grows,
        warnings,
    )
