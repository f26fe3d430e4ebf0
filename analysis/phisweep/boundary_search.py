"""The phases along one coupling, and the boundaries between them.

A survey shows where each kind of order can last. Mixed starts then locate each boundary, and
tell whether it is first order. If it is not, finite-size scaling takes over.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .action_keys import with_values
from .aliases import Json
from .contest import Contest, Match, contest, period_with_error
from .continuous_boundary import by_crossings, follow_order
from .errors import InputError
from .finite_size import Scaling
from .mixed_starts import outcomes, starts_of
from .phase_boundary import FIRST_ORDER, UNDECIDED, Located, PhaseBoundary
from .transition_search import BRACKET_ROUNDS, Search, at_values, first_bracket, search
from .trial_phases import (
    DISORDERED,
    MODULATED,
    UNIFORM,
    Box,
    Trial,
    competing_waves,
    likely_boxes,
    model_of,
    ordered_amplitude,
    soft_directions,
)
from .trial_runs import order, stays_ordered, steps_of, trial_settings

SURVEY_VALUES = 16
ZOOM_VALUES = 8
ZOOMS = 2
# The periods that are tried first differ by this share.
FIRST_STRETCH = 0.11


@dataclass(frozen=True)
class Sighting:
    """The ordered phases that lasted at one value, each with its strongest wave and its order."""

    value: float
    lasting: dict[str, tuple[Trial, float]]
    modulated: list[Trial]  # All the waves that lasted.


@dataclass
class Cut:
    """A line through the couplings. `given` holds the settings for each size, smallest first.

    Without `between`, only the boundary of the disordered phase is looked for.
    """

    given: list[Json]
    coupling: str
    between: tuple[float, float] | None = None
    omega: float | None = None
    boundaries: list[PhaseBoundary] = field(default_factory=list)
    only_phase: str | None = None  # If there is no boundary.
    scaling: Scaling | None = None  # Kept to be drawn, even if its crossings give no boundary.
    warnings: list[str] = field(default_factory=list)
    failed: bool = False

    def fail(self, reason: str) -> None:
        self.warnings.append(reason)
        self.failed = True

    @cached_property
    def ladder(self) -> list[Json]:
        """Without the bins, observables and saved field, none of which a search can use."""
        schedules = [{k: v for k, v in x["schedule"].items() if k != "bin"} for x in self.given]
        return [
            settings | {"schedule": schedule, "observables": [], "save_field": False}
            for settings, schedule in zip(self.given, schedules, strict=True)
        ]

    def at(self, value: float, size: int = -2) -> Json:
        settings = self.ladder[size]
        return settings | {"action": with_values(settings["action"], {self.coupling: float(value)})}

    @property
    def stretches(self) -> list[tuple[str, float, float]]:
        """Each phase, with the values at which it begins and ends."""
        low, high = self.between or (-math.inf, math.inf)
        if not self.boundaries:
            return [(self.only_phase, low, high)] if self.only_phase and not self.failed else []
        phases = [self.boundaries[0].phases[0], *(each.phases[1] for each in self.boundaries)]
        ends = [low, *(each.found.mean for each in self.boundaries), high]
        return list(zip(phases, ends, ends[1:], strict=False))


def find_boundaries(cut: Cut) -> Search[None]:
    """Fills in the cut's boundaries, in rising order of the coupling."""
    if cut.between is None and _is_ferromagnet(cut.ladder[-1]):
        sides = (UNIFORM, DISORDERED) if cut.coupling == "mass2" else (DISORDERED, UNIFORM)
        cut.scaling = yield from search(cut.ladder, cut.coupling)
        cut.boundaries.append(by_crossings(cut.scaling, sides, cut.omega))
        return
    sightings = yield from (_survey(cut, *cut.between) if cut.between else _survey_to_disorder(cut))
    places = [cut.at(each.value) for each in sightings]
    if any(map(soft_directions, places)) and not any(map(competing_waves, places)):
        cut.warnings.append(
            f"few periods: L = {max(places[0]['lattice']['size'])} cannot hold two of the softest "
            "wave, so modulated order was not tried; use larger lattices"
        )
    groups = itertools.groupby(range(len(sightings)), lambda at: bool(sightings[at].lasting))
    ordered = [list(group) for lasts, group in groups if lasts]
    if not ordered:
        cut.only_phase = DISORDERED
    for first, last in ((group[0], group[-1]) for group in ordered):
        stretch = sightings[first : last + 1]
        ends: list[PhaseBoundary] = []
        for beyond, inwards in ((first - 1, stretch), (last + 1, stretch[::-1])):
            if not 0 <= beyond < len(sightings):
                continue
            if boundary := (yield from _end_of_disorder(cut, [sightings[beyond], *inwards])):
                cut.boundaries.append(boundary)
                ends.append(boundary)
        if cut.between:
            yield from _between_orders(cut, stretch, ends)
    cut.boundaries.sort(key=lambda each: each.found.mean)
    if any(one.phases[1] != other.phases[0] for one, other in itertools.pairwise(cut.boundaries)):
        cut.warnings.append("the phases of neighbouring boundaries disagree; lengthen the schedule")


def _is_ferromagnet(settings: Json) -> bool:
    """Whether the transition is known to be a continuous one to uniform order."""
    model = model_of(settings)
    single = settings["lattice"]["components"] == 1
    plain = model.gamma >= 0 and all(
        value == 0 or (value > 0 and (single or term.key == "sextic"))
        for term, value in model.further_terms.items()
    )
    return plain and not soft_directions(settings)


def _trials(settings: Json, amplitude: tuple[float, ...]) -> list[Trial]:
    """Uniform order, then the three likeliest periods in each soft direction."""
    waves = [(0,) * len(settings["lattice"]["size"])]
    for family in competing_waves(settings):
        waves += family[:3]
    return [Trial(wave, amplitude) for wave in dict.fromkeys(waves)]


def _inside(low: float, high: float, count: int) -> tuple[list[float], float]:
    step = (high - low) / count
    return [low + step * (place + 0.5) for place in range(count)], step


def _sight(cut: Cut, values: Sequence[float], step: float) -> Search[list[Sighting]]:
    amplitudes = [ordered_amplitude(cut.at(value)) for value in values]
    amplitude = max(amplitudes, key=lambda each: math.hypot(*each))
    places = at_values(cut.ladder[-2], cut.coupling, values, step)
    trials = [_trials(settings, amplitude) for settings in places]
    points = yield [
        trial_settings(settings, [(each, each) for each in tried], steps_of(settings) // 4)
        for settings, tried in zip(places, trials, strict=True)
    ]
    sightings = []
    for point, tried in zip(points, trials, strict=True):
        lasted = [
            (trial, float(order(point, trial.wave)[:, replica].mean()))
            for replica, trial in enumerate(tried)
            if trial.wave and stays_ordered(point, trial.wave, replica)
        ]
        lasted = [(x.with_order(size, point.size), size) for x, size in lasted]
        strongest = {each[0].phase: each for each in sorted(lasted, key=lambda each: each[1])}
        modulated = [trial for trial, _ in lasted if trial.phase == MODULATED]
        sightings.append(Sighting(point.flat_couplings[cut.coupling], strongest, modulated))
    return sightings


def _survey(cut: Cut, low: float, high: float) -> Search[list[Sighting]]:
    step = (high - low) / (SURVEY_VALUES - 1)
    # The values are rounded, and must stay in the range, beyond which H may not be bounded.
    values = np.linspace(low + step / 20, high - step / 20, SURVEY_VALUES)
    sightings = yield from _sight(cut, list(values), step)
    # Close to a critical point, chance decides whether order lasts. One value alone is no phase.
    for lone in (False, True):
        lasts = [bool(each.lasting) for each in sightings]
        odd = {
            at
            for at in range(1, len(lasts) - 1)
            if lasts[at - 1] != lone == lasts[at] != lasts[at + 1]
        }
        sightings = [each for at, each in enumerate(sightings) if at not in odd]
    return sightings


def _survey_to_disorder(cut: Cut) -> Search[list[Sighting]]:
    """Moves the range until it has order at one end only. Gives what lies next to disorder."""
    disordered, ordered = first_bracket(cut.ladder[-2], cut.coupling)
    for _ in range(BRACKET_ROUNDS):
        sightings = yield from _survey(cut, disordered, ordered)
        span = ordered - disordered
        if sightings[0].lasting:
            disordered, ordered = disordered - 2 * span, disordered + span / 4
        elif not any(each.lasting for each in sightings[:-2]):
            disordered, ordered = ordered - span / 4, ordered + 2 * span
        else:
            first = next(at for at, each in enumerate(sightings) if each.lasting)
            kept = itertools.takewhile(lambda each: each.lasting, sightings[first:])
            return sorted([sightings[first - 1], *kept], key=lambda each: each.value)
    raise InputError(
        f"no ordered phase next to a disordered one was found in {BRACKET_ROUNDS} rounds; "
        "give the range with --between"
    )


def _end_of_disorder(cut: Cut, inwards: list[Sighting]) -> Search[PhaseBoundary | None]:
    """`inwards` begins with a sighting of no order, and goes on through ordered ones."""
    # The first contest spans this much. It moves on if the hysteresis is wider.
    span = (inwards[1].value - inwards[0].value) / 3
    for _ in range(ZOOMS):
        finer = yield from _sight(cut, *_inside(inwards[0].value, inwards[1].value, ZOOM_VALUES))
        merged = [inwards[0], *finer, *inwards[1:]]
        first = next(at for at, each in enumerate(merged) if each.lasting)
        inwards = [merged[first - 1], *(each for each in merged[first:] if each.lasting)]

    def against(phase: str) -> Search[PhaseBoundary | None]:
        edge = next(each for each in inwards if phase in each.lasting)
        window = edge.value - span / 2, edge.value + span
        return (yield from _locate(cut, Trial(), edge.lasting[phase][0], window))

    first_phase = max(inwards[1].lasting, key=lambda phase: inwards[1].lasting[phase][1])
    boundary = yield from against(first_phase)
    other = UNIFORM if first_phase == MODULATED else MODULATED
    if not any(other in each.lasting for each in inwards):
        return boundary
    if boundary is None:
        return (yield from against(other))
    # The order that can be superheated furthest need not be the first to become stable.
    (there,) = yield from _sight(cut, [boundary.found.mean], boundary.found.error)
    if other not in there.lasting:
        return boundary
    outwards = np.sign(inwards[0].value - inwards[1].value)
    inwards = sorted([*inwards, there], key=lambda each: -outwards * each.value)
    rival = yield from against(other)
    return rival if rival and outwards * (rival.found.mean - boundary.found.mean) > 0 else boundary


def _between_orders(
    cut: Cut, stretch: Sequence[Sighting], ends: Sequence[PhaseBoundary]
) -> Search[None]:
    """Finds where uniform and modulated order take turns. `ends` are the boundaries to disorder."""
    # Order that lasts beyond its boundary to disorder is only superheated.
    low = max((x.found.mean for x in ends if x.phases[0] == DISORDERED), default=-math.inf)
    high = min((x.found.mean for x in ends if x.phases[1] == DISORDERED), default=math.inf)
    within = [each for each in stretch if low < each.value < high]
    both = [each for each in within if len(each.lasting) == 2]
    winners = {each.found.mean: each.ordered_phase for each in ends}
    winners |= {each.value: next(iter(each.lasting)) for each in within if len(each.lasting) == 1}
    duelled = yield from _duels(cut, both)
    winners |= {value: trial.phase for value, trial in duelled.items()}
    if len(set(winners.values())) == 1:
        cut.only_phase = next(iter(winners.values()))

    def nearest(phase: str, value: float) -> Trial:
        seen = {each.value: each.lasting[phase][0] for each in stretch if phase in each.lasting}
        seen |= {at: trial for at, trial in duelled.items() if trial.phase == phase}
        if not seen:  # It lasts only in a sliver next to disorder.
            trials = _trials(cut.at(value), ordered_amplitude(cut.at(value)))
            return next(each for each in trials if each.phase == phase)
        return seen[min(seen, key=lambda at: abs(at - value))]

    for one, other in itertools.pairwise(sorted(winners)):
        if winners[one] == winners[other]:
            continue
        # Order is marginal where it meets disorder, so its samples are taken further in.
        inset = [(other - one) / 3 * (value in (low, high)) for value in (one, other)]
        first, last = one + inset[0], other - inset[1]
        window = (first, last) if winners[one] == UNIFORM else (last, first)
        uniform, modulated = map(nearest, (UNIFORM, MODULATED), window)
        found = yield from _locate(cut, uniform, modulated, window)
        if found is None or not low < found.found.mean < high:
            bracket = Located((one + other) / 2, 0, (other - one) / 2)
            evidence = f"the stabler order changes between {cut.coupling} = {one:g} and {other:g}"
            found = PhaseBoundary(bracket, (winners[one], winners[other]), UNDECIDED, evidence)
        cut.boundaries.append(found)
    decided = [*winners] or [math.nan]
    if stuck := [each.value for each in both if not min(decided) <= each.value <= max(decided)]:
        cut.warnings.append(
            f"frozen: from {cut.coupling} = {min(stuck):g} to {max(stuck):g}, neither uniform nor "
            "modulated order drives the other out; lengthen the schedule to test that range"
        )


def _duels(cut: Cut, sightings: Sequence[Sighting]) -> Search[dict[float, Trial]]:
    """The stabler order, at each value where short mixed starts decide it."""
    if not sightings:
        return {}
    rivals = [(each.lasting[UNIFORM][0], each.modulated) for each in sightings]
    points = yield [
        trial_settings(cut.at(each.value), starts_of(*pair, mixed=1), steps_of(cut.ladder[-2]) // 4)
        for each, pair in zip(sightings, rivals, strict=True)
    ]
    winners = {}
    for each, point, (uniform, modulated) in zip(sightings, points, rivals, strict=True):
        shares = [x.shares[0] for x in outcomes(point, cut.coupling, uniform, modulated)]
        if abs(max(shares) - 0.5) > 0.25:
            winners[each.value] = (
                modulated[int(np.argmax(shares))] if max(shares) > 0.5 else uniform
            )
    return winners


def _locate(
    cut: Cut, holder: Trial, challenger: Trial, window: tuple[float, float]
) -> Search[PhaseBoundary | None]:
    """The boundary between two phases, from the two largest lattices."""
    bounds = cut.between or (-math.inf, math.inf)
    least_reach = abs(window[1] - window[0]) / 4
    contests: list[Contest] = []
    for settings in cut.ladder[-2:]:
        size = settings["lattice"]["size"]
        if contests:
            boxes, stride = [Box.holding(contests[0].winner.k, size)], math.ceil(max(size) / 48)
        elif challenger.phase == MODULATED:
            boxes = likely_boxes(cut.at(window[1]))
            stride = math.ceil(FIRST_STRETCH * max(size))
        else:
            boxes, stride = [Box.holding(np.zeros(len(size)), size)], 1
        match = Match(settings, cut.coupling, holder, challenger)
        found = yield from contest(match, boxes, stride, window, bounds)
        if found is None:
            cut.fail(
                f"not located: on L = {max(settings['lattice']['size'])}, mixed starts of the "
                f"{holder.phase} and {challenger.phase} phases do not change sides near "
                f"{cut.coupling} = {np.mean(window):.6g}; widen the range, lengthen the schedule, "
                "or use larger lattices"
            )
            return None
        contests.append(found)
        challenger = Trial(found.winner.wave, challenger.amplitude).with_order(
            found.order, found.winner.size
        )
        reach = found.sign * max(4 * found.balance.error, least_reach)
        window = found.balance.centre - reach, found.balance.centre + reach
    boundary = _by_mixed_starts(
        cut, contests, (holder.phase, challenger.phase)[:: contests[-1].sign]
    )
    # Where the phases coexist at all, runs cannot sample both, and their crossings would mislead.
    # So would those of one wave where waves of many directions are equally soft.
    one_wave = challenger.phase == UNIFORM or len(soft_directions(cut.at(boundary.found.mean))) == 1
    if holder.wave is None and one_wave and len(contests[-1].coexistence) < 2:
        return (yield from follow_order(cut.ladder, cut.coupling, boundary, cut.omega))
    return boundary


def _by_mixed_starts(cut: Cut, contests: Sequence[Contest], phases: Sequence[str]) -> PhaseBoundary:
    small, large = contests
    side, balance = large.side, large.balance
    # Interfaces shift a first-order balance by 1/L^2 at most. A critical one moves as L^(-1/nu).
    power = 2 if large.is_first_order else len(large.winner.size) / 2
    remaining = max(1, 1 / ((side / small.side) ** power - 1))
    # The two lattices may agree by chance, so their difference counts as no less than its noise.
    difference = max(abs(balance.centre - small.balance.centre), small.balance.spread)
    found = Located(balance.centre, balance.error, remaining * difference)
    if large.is_first_order:
        low, *_, high = large.coexistence
        evidence = (
            f"on L = {side} both phases last {large.steps} steps at {cut.coupling} = {low:g} and "
            f"at {high:g}, the {phases[large.sign > 0]} one with the order {large.order:.3g}; "
            f"of {large.starts} starts that are half in each, the winners change in between"
        )
    else:
        seen = "coexist only here and there" if large.coexistence else "do not coexist"
        evidence = f"on L = {side} the phases {seen} for {large.steps} steps"
    kind = FIRST_ORDER if large.is_first_order else UNDECIDED
    boundary = PhaseBoundary(found, (phases[0], phases[1]), kind, evidence)
    boundary.balances = {each.side: each.balance for each in contests}
    if MODULATED in phases:
        boundary.box = large.winner
        boundary.period = period_with_error(contests)
        if max(large.winner.wave) < 3:
            boundary.warnings.append("few periods: the box holds under three; use larger lattices")
    return boundary
