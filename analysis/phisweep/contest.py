"""Closes in on the balance of two phases on one lattice, and on the stablest period."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .aliases import Json
from .mixed_starts import Balance, Outcome, fit_balance, outcomes, starts_of
from .transition_search import Search, at_values
from .trial_phases import Box, Trial
from .trial_runs import (
    order,
    recording,
    sampled,
    stays_ordered,
    steps_of,
    trial_settings,
    with_neighbours,
)

VALUES = 8
MOST_ROUNDS = 5
MOST_MOVES = 3
MOST_BOXES = 4
# The densities of weakly different phases stand apart only as means of some rows.
READINGS = 6
# Many starts are made from one sample of an ordered phase, so its order must be this steady.
SAMPLE_SCATTER = 0.12


@dataclass
class Contest:
    """One phase against another in several boxes. `sign` points to the challenger's side."""

    side: int
    sign: int
    steps: int
    seen: dict[Box, list[Outcome]] = field(default_factory=dict)
    balances: dict[Box, Balance] = field(default_factory=dict)

    def add(self, box: Box, more: Sequence[Outcome], window: tuple[float, float]) -> None:
        self.seen.setdefault(box, []).extend(more)
        self.balances[box] = fit_balance(self.seen[box], window, self.sign)

    def _edge(self, box: Box, errors: float) -> float:
        balance = self.balances[box]
        return self.sign * balance.centre + errors * balance.spread

    @property
    def winner(self) -> Box:
        """The box whose period holds out furthest, and so has the least free energy."""
        return min(self.balances, key=lambda box: self._edge(box, 1))

    @property
    def balance(self) -> Balance:
        return self.balances[self.winner]

    @property
    def tied(self) -> list[Box]:
        """The boxes that may yet be the best, the winner first."""
        worst = self._edge(self.winner, 1)
        near = [box for box in self.balances if self._edge(box, -1) <= worst]
        return sorted(near, key=lambda box: self._edge(box, 1))

    def _sides(self) -> tuple[list[Outcome], list[Outcome]]:
        """The outcomes on the holder's side and on the challenger's, the nearest first."""
        centre = self.balance.centre
        nearest = sorted(self.seen[self.winner], key=lambda each: abs(each.value - centre))
        return (
            [each for each in nearest if self.sign * (each.value - centre) < 0],
            [each for each in nearest if self.sign * (each.value - centre) >= 0],
        )

    @property
    def is_bracketed(self) -> bool:
        lost, won = self._sides()
        has_lost = any(each.shares.mean() < 1 / 3 for each in lost)
        return has_lost and any(each.shares.mean() > 2 / 3 for each in won)

    @property
    def is_first_order(self) -> bool:
        """Whether both phases last alone on both sides of the balance, though an interface moves.

        Slow relaxation at a critical point keeps two starts apart too, but it cannot make order
        melt beside an interface where it lasts without one.
        """
        lost, won = self._sides()
        coexist = all(sum(each.coexist for each in side[:3]) >= 2 for side in (lost, won))
        melts = any(each.coexist and each.shares.min() < 0.25 for each in lost)
        return coexist and melts and any(x.coexist and x.shares.max() > 0.75 for x in won)

    @property
    def coexistence(self) -> list[float]:
        """The values next to the balance at which both phases lasted alone."""
        return sorted(each.value for side in self._sides() for each in side[:3] if each.coexist)

    @property
    def order(self) -> float:
        """The winner's order parameter, next to the balance."""
        return next((x.order for x in self._sides()[1] if x.shares.mean() > 0.5), math.nan)

    @property
    def starts(self) -> int:
        return sum(len(each.shares) for each in self.seen[self.winner])


@dataclass(frozen=True)
class Match:
    """The `holder` is disordered or uniform. The challenger's wave is that of each box."""

    settings: Json
    coupling: str
    holder: Trial
    challenger: Trial

    def _in(self, box: Box) -> Json:
        return self.settings | {"lattice": self.settings["lattice"] | {"size": list(box.size)}}

    def samples(
        self, boxes: Sequence[Box], ends: tuple[float, float], step: float
    ) -> Search[dict[Box, tuple[Trial, Trial]]]:
        """Fields of each phase from its own end, for the boxes where order lasts, strongest first.

        An ideal field has no fluctuations yet, and would give its half of the box a false start.
        """
        pairs = {box: (self.holder, replace(self.challenger, wave=box.wave)) for box in boxes}
        steps = steps_of(self.settings) // 4
        points = yield [
            at_values(
                trial_settings(self._in(box), [(trial, trial)], steps), self.coupling, [end], step
            )[0]
            | recording(with_neighbours(box.wave, self.settings))
            | {"save_field": True}
            for box in boxes
            for trial, end in zip(pairs[box], ends, strict=True)
        ]
        lasting = {
            box: (order(point, box.wave).mean(), held, point)
            for box, held, point in zip(boxes, points[::2], points[1::2], strict=True)
            if box.wave == self.holder.wave or stays_ordered(point, box.wave, 0, SAMPLE_SCATTER)
        }
        return {
            box: (sampled(pairs[box][0], held, 0), sampled(pairs[box][1], point, 0))
            for box, (_, held, point) in sorted(lasting.items(), key=lambda each: -each[1][0])
        }

    def play(
        self, samples: dict[Box, tuple[Trial, Trial]], window: tuple[float, float]
    ) -> Search[dict[Box, list[Outcome]]]:
        """Mixed starts in each box, at values across the window."""
        step = (window[1] - window[0]) / VALUES
        values = window[0] + step * (np.arange(VALUES) + 0.5)
        mixed = max(self.settings["replicas"] // (2 * len(samples)), 2)
        steps = steps_of(self.settings)
        wanted = [
            trial_settings(self._in(box), starts_of(holder, [challenger], mixed), steps, READINGS)
            for box, (holder, challenger) in samples.items()
        ]
        points = iter(
            (yield [x for each in wanted for x in at_values(each, self.coupling, values, step)])
        )
        return {
            box: [outcomes(next(points), self.coupling, holder, [challenger])[0] for _ in values]
            for box, (holder, challenger) in samples.items()
        }


def contest(
    match: Match,
    boxes: Sequence[Box],
    stride: int,
    window: tuple[float, float],
    bounds: tuple[float, float],
) -> Search[Contest | None]:
    """The balance, if there is one. The window ends on the challenger's side, and moves if need be.

    Boxes `stride` sites shorter and longer take part too, and then ever nearer ones.
    """
    sign = 1 if window[1] > window[0] else -1
    found = Contest(max(match.settings["lattice"]["size"]), sign, steps_of(match.settings))
    low, high = max(min(window), bounds[0]), min(max(window), bounds[1])
    least, most, first_step = low, high, (high - low) / VALUES
    playing = first = [each for box in boxes for each in (box, *box.beside(stride))]
    samples: dict[Box, tuple[Trial, Trial]] = {}
    tried: set[Box] = set()
    rounds = 0
    for _ in range(MOST_ROUNDS + MOST_MOVES):
        if not low < high:
            break
        if rounds == 0:  # Until the balance is bracketed, the samples follow the window.
            least, most = min(least, low), max(most, high)
            playing, samples, tried = first, {}, set()
        if new := [box for box in playing if box not in tried]:
            samples |= yield from match.samples(
                new, (least, most) if sign > 0 else (most, least), first_step
            )
            tried.update(new)
        ready = {box: samples[box] for box in [x for x in samples if x in playing][:MOST_BOXES]}
        centre, reach = (low + high) / 2 + sign * 1.5 * (high - low), high - low
        if ready:
            for box, more in (yield from match.play(ready, (low, high))).items():
                found.add(box, more, (low, high))
            centre = found.balance.centre
        if ready and found.is_bracketed:
            rounds += 1
            if tried.issuperset(found.winner.beside(stride)) or rounds > 1:
                stride = stride // 2 or min(stride, 1)
            untried = [box for box in found.winner.beside(stride) if box not in tried]
            resolved = (high - low) / VALUES < 2 * found.balance.width
            coexist = any(each.coexist for each in found.seen[found.winner])
            if rounds == MOST_ROUNDS or (rounds > 1 and not untried and (resolved or not coexist)):
                break
            playing = [found.winner, *untried, *found.tied[1:]][: MOST_BOXES - 1]
            reach = min(reach, 2.5 * math.hypot(found.balance.spread, found.balance.width))
        elif not bounds[0] < centre < bounds[1] and (low == bounds[0] or high == bounds[1]):
            break
        low, high = max(centre - reach, bounds[0]), min(centre + reach, bounds[1])
    return found if found.seen and found.is_bracketed else None


def period_with_error(contests: Sequence[Contest]) -> tuple[float, float]:
    """The last contest's. The error covers tied boxes, the other lattice and a site's step."""
    best = contests[-1].winner
    tied = [box.period for x in contests if x.side == contests[-1].side for box in x.tied]
    half_step = max((abs(box.period - best.period) / 2 for box in best.beside(1)), default=0)
    between_sizes = max(abs(each.winner.period - best.period) for each in contests)
    return best.period, float(max(np.ptp(tied) / 2, half_step, between_sizes))
