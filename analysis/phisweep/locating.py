"""Locates the boundary between two given phases, and decides its order."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .aliases import Json
from .contest import Contest, Match, contest, period_with_error
from .continuous_boundary import follow_order
from .cuts import Cut
from .lengthening import lengthened
from .phase_boundary import FIRST_ORDER, UNDECIDED, Located, PhaseBoundary
from .transition_search import Search
from .trial_phases import MODULATED, UNIFORM, Box, Trial, likely_boxes, soft_directions

# The periods that are tried first differ by this share.
FIRST_STRETCH = 0.11
# Where the largest lattice leaves the order open, its interfaces get this many times as long.
PATIENCE = 4


def locate(
    cut: Cut, holder: Trial, challenger: Trial, window: tuple[float, float]
) -> Search[PhaseBoundary | str]:
    """The boundary, from the two largest lattices; or why it was not found."""
    bounds = cut.between or (-math.inf, math.inf)
    least_reach = abs(window[1] - window[0]) / 4

    def not_located(settings: Json) -> str:
        return (
            f"not located: on L = {max(settings['lattice']['size'])}, mixed starts of the "
            f"{holder.phase} and {challenger.phase} phases do not change sides near "
            f"{cut.coupling} = {np.mean(window):.6g}; widen the range, lengthen the schedule, "
            "or use larger lattices"
        )

    def following(before: Contest, settings: Json) -> Search[Contest | None]:
        size, rival = settings["lattice"]["size"], challenger
        if challenger.wave != holder.wave:
            rival = replace(rival, wave=before.winner.wave)
            rival = rival.with_order(before.order, before.winner.size)
        # On the same lattice again, the best period is known.
        stride = math.ceil(max(size) / 48) if max(size) > before.side else 0
        reach = before.sign * max(4 * before.balance.error, least_reach)
        near = before.balance.centre - reach, before.balance.centre + reach
        match = Match(settings, cut.coupling, holder, rival)
        return (
            yield from contest(match, [Box.holding(before.winner.k, size)], stride, near, bounds)
        )

    second, largest = cut.ladder[-2:]
    size = second["lattice"]["size"]
    boxes, stride = [Box.holding(np.zeros(len(size)), size)], 1
    if challenger.phase == MODULATED:
        boxes, stride = likely_boxes(cut.at(window[1])), math.ceil(FIRST_STRETCH * max(size))
    match = Match(second, cut.coupling, holder, challenger)
    if (small := (yield from contest(match, boxes, stride, window, bounds))) is None:
        return not_located(second)
    phases = (holder.phase, challenger.phase)[:: small.sign]

    # The crossings of one wave would mislead where waves of many directions are equally soft.
    soft = soft_directions(cut.at(small.balance.centre))
    may_be_continuous = holder.wave is None and (challenger.phase == UNIFORM or len(soft) == 1)
    crossed = None
    if may_be_continuous and len(small.coexistence) < 2:
        rough = _by_mixed_starts(cut, [small], phases, least_reach)
        rough.box = rough.box and Box.holding(rough.box.k, largest["lattice"]["size"])
        crossed = yield from follow_order(cut, rough)
        if crossed.order != UNDECIDED:
            return crossed

    contests = [small]
    for settings in (largest, lengthened(largest, PATIENCE)):
        if found := (yield from following(contests[-1], settings)):
            contests.append(found)
            if found.is_first_order or (may_be_continuous and len(found.coexistence) < 2):
                break
    if (large := contests[-1]) is small:
        return not_located(largest)
    boundary = _by_mixed_starts(cut, contests, phases)
    if crossed and not large.is_first_order:
        best = crossed if crossed.scaling else boundary
        return replace(best, evidence=f"{boundary.evidence}; {crossed.evidence}")
    # Where the phases coexist at all, runs cannot sample both, and their crossings would mislead.
    if may_be_continuous and len(large.coexistence) < 2:
        return (yield from follow_order(cut, boundary))
    return boundary


def _by_mixed_starts(
    cut: Cut, contests: Sequence[Contest], phases: Sequence[str], drift: float = 0
) -> PhaseBoundary:
    """`drift` is a guess, for a single lattice."""
    small, large = contests[0], contests[-1]
    side, balance = large.side, large.balance
    if small is not large:
        # Interfaces shift a first-order balance by 1/L^2 at most, a critical one by L^(-1/nu).
        power = 2 if large.is_first_order else len(large.winner.size) / 2
        remaining = max(1, 1 / ((side / small.side) ** power - 1))
        # The two lattices may agree by chance, so their difference is no less than its noise.
        drift = remaining * max(abs(balance.centre - small.balance.centre), small.balance.spread)
    if large.is_first_order:
        low, *_, high = large.coexistence
        contrast = (
            f"with m apart by {large.order:.3g}"
            if phases[0] == phases[1]
            else f"the {phases[large.sign > 0]} one with the order {large.order:.3g}"
        )
        evidence = (
            f"on L = {side} both phases last {large.steps} steps at {cut.coupling} = {low:g} and "
            f"at {high:g}, {contrast}; of {large.starts} starts that are half in each, the "
            "winners change in between"
        )
    else:
        seen = "coexist only here and there" if large.coexistence else "do not coexist"
        evidence = f"on L = {side} the phases {seen} for {large.steps} steps"
    found = Located(balance.centre, balance.error, drift)
    kind = FIRST_ORDER if large.is_first_order else UNDECIDED
    boundary = PhaseBoundary(found, (phases[0], phases[1]), kind, evidence)
    boundary.balances = {each.side: each.balance for each in contests}
    if MODULATED in phases:
        boundary.box = large.winner
        boundary.period = period_with_error(contests)
        if max(large.winner.wave) < 3:
            boundary.warnings.append("few periods: the box holds under three; use larger lattices")
    return boundary
