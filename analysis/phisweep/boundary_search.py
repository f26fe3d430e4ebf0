"""The phases along one coupling, and the boundaries between them.

A survey shows where each kind of order can last. Mixed starts then locate each boundary, and
tell whether it is first order. If it is not, finite-size scaling takes over.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .aliases import Json
from .contest import Contest, Match, contest, period_with_error
from .continuous_boundary import by_crossings, follow_order
from .cuts import Cut
from .mixed_starts import outcomes, starts_of
from .phase_boundary import FIRST_ORDER, UNDECIDED, Located, PhaseBoundary
from .survey import Sighting, likely_trials, sight, survey, survey_to_disorder
from .transition_search import Search, search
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
from .trial_runs import steps_of, trial_settings

ZOOM_VALUES = 8
ZOOMS = 2
# The periods that are tried first differ by this share.
FIRST_STRETCH = 0.11


def find_boundaries(cut: Cut) -> Search[None]:
    """Fills in the cut's boundaries, in rising order of the coupling."""
    if cut.between is None and _is_ferromagnet(cut.ladder[-1]):
        sides = (UNIFORM, DISORDERED) if cut.coupling == "mass2" else (DISORDERED, UNIFORM)
        cut.scaling = yield from search(cut.ladder, cut.coupling)
        cut.boundaries.append(by_crossings(cut.scaling, sides, cut.omega))
        return
    sightings = yield from (survey(cut, *cut.between) if cut.between else survey_to_disorder(cut))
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


def _inside(low: float, high: float, count: int) -> tuple[list[float], float]:
    step = (high - low) / count
    return [low + step * (place + 0.5) for place in range(count)], step


def _end_of_disorder(cut: Cut, inwards: list[Sighting]) -> Search[PhaseBoundary | None]:
    """`inwards` begins with a sighting of no order, and goes on through ordered ones."""
    # The first contest spans this much. It moves on if the hysteresis is wider.
    span = (inwards[1].value - inwards[0].value) / 3
    for _ in range(ZOOMS):
        finer = yield from sight(cut, *_inside(inwards[0].value, inwards[1].value, ZOOM_VALUES))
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
    (there,) = yield from sight(cut, [boundary.found.mean], boundary.found.error)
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
            trials = likely_trials(cut.at(value), ordered_amplitude(cut.at(value)))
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
