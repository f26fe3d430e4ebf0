"""The phases along one coupling, and the boundaries between them.

A survey shows where each kind of order can last. Mixed starts then locate each boundary, and
tell whether it is first order. If it is not, finite-size scaling takes over.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .aliases import Json
from .continuous_boundary import by_crossings
from .cuts import Cut
from .jumps import find_jumps
from .locating import locate
from .mixed_starts import outcomes, starts_of
from .phase_boundary import UNDECIDED, Located, PhaseBoundary
from .phases import POLARISED
from .site_potential import LENGTHS, is_isotropic, potential
from .survey import Sighting, likely_trials, sight, survey, survey_to_disorder
from .transition_search import Search, first_bracket, search
from .trial_phases import (
    DISORDERED,
    MODULATED,
    UNIFORM,
    Trial,
    competing_waves,
    model_of,
    ordered_amplitude,
    soft_directions,
)
from .trial_runs import steps_of, trial_settings

ZOOM_VALUES = 8
ZOOMS = 2


def find_boundaries(cut: Cut) -> Search[None]:
    """Fills in the cut's boundaries, in rising order of the coupling."""
    if cut.polarised:
        yield from _find_among_polarised(cut)
    elif cut.between is None and _is_ferromagnet(cut.ladder[-1]):
        sides = (UNIFORM, DISORDERED) if cut.coupling == "mass2" else (DISORDERED, UNIFORM)
        cut.scaling = yield from search(cut.ladder, cut.coupling)
        cut.boundaries.append(by_crossings(cut.scaling, sides, cut.omega))
    else:
        yield from _find_orders(cut)


def _find_among_polarised(cut: Cut) -> Search[None]:
    """Waves, or the other components, may still order. Apart from that, m may jump."""
    ends = [*map(cut.at, cut.between)] if cut.between else [cut.ladder[-2]]
    has_free_components = len(cut.polarised) < ends[0]["lattice"]["components"]
    if any(
        soft_directions(each) or (has_free_components and not is_isotropic(model_of(each)))
        for each in ends
    ):
        yield from _find_orders(cut)
    else:
        cut.between, cut.only_phase = cut.between or _likely_range(cut), DISORDERED
    margins = [0, *(2 * each.found.error for each in cut.boundaries), 0]
    for place, (phase, low, high) in enumerate(cut.stretches if cut.between else []):
        first, last = low + margins[place], high - margins[place + 1]
        # Ordered states that a symmetry makes equal may differ in m, unless a field acts on it.
        uniform = phase == DISORDERED or (phase == UNIFORM and cut.coupling == "field")
        if uniform and first < last:
            yield from find_jumps(cut, phase, first, last)

    def named(phase: str) -> str:
        return POLARISED if phase == DISORDERED else phase

    cut.only_phase = cut.only_phase and named(cut.only_phase)
    cut.boundaries.sort(key=lambda each: each.found.mean)
    for each in cut.boundaries:
        each.phases = named(each.phases[0]), named(each.phases[1])


def _likely_range(cut: Cut) -> tuple[float, float]:
    """From well within order, to beyond the mass2 at which the potential has a second well."""
    disordered, ordered = first_bracket(cut.ladder[-2], cut.coupling)
    if cut.coupling == "kappa":
        return disordered / 10, 2 * ordered
    model = replace(model_of(cut.at(0)), field=0)
    line = np.concatenate([LENGTHS, -LENGTHS])
    axis = np.eye(cut.ladder[-2]["lattice"]["components"])[cut.polarised[0]]
    level = max(
        np.max(-2 * model.temperature * potential(model, np.outer(line, axis)) / line**2), 0
    )
    return float(f"{2 * ordered - level:.2g}"), float(f"{2 * level - ordered / 2:.2g}")


def _find_orders(cut: Cut) -> Search[None]:
    """The boundaries of the phases that break a symmetry."""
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


def _located(
    cut: Cut, holder: Trial, challenger: Trial, window: tuple[float, float]
) -> Search[PhaseBoundary | None]:
    found = yield from locate(cut, holder, challenger, window)
    if isinstance(found, PhaseBoundary):
        return found
    cut.fail(found)
    return None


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
        return (yield from _located(cut, Trial(), edge.lasting[phase][0], window))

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
        found = yield from _located(cut, uniform, modulated, window)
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
