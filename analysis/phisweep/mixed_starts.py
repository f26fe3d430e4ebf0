"""Where two phases balance: half the box begins in each, and the stabler one takes it over.

Hysteresis only brackets a first-order line. With an interface there is no barrier left, and its
drift changes sign where the free energies are equal.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import special

from .aliases import Floats, Json
from .point import Point
from .transition_search import Search, at_values
from .trial_phases import MODULATED, Trial, Wave, competing_waves, next_to, period
from .trial_runs import ROWS, Start, order, sampled, stays_ordered, steps_of, trial_settings

VALUES = 8
MOST_ROUNDS = 4
MOST_MOVES = 4
MOST_WAVES = 4
# Many starts are made from one sample of an ordered phase, so its order must be this steady.
SAMPLE_SCATTER = 0.12
# Interfaces and fluctuations fill some of the box, so a phase has won this far from the end.
MARGIN = 0.2
# The chance that a start ends in the wrong phase, however far from the balance it is.
ACCIDENT = 0.01
# Two phases differ if one of these columns does, by so many of its standard deviations.
DENSITIES, LEAST_JUMP = ("phi2", "gradient2", "energy"), 5


@dataclass(frozen=True)
class Outcome:
    """At one value of the coupling: the challenger's share of the box from each mixed start.

    `coexist` says whether each phase also lasted on its own, apart from the other.
    """

    value: float
    shares: Floats
    coexist: bool
    order: float


def starts_of(holder: Trial, challengers: Sequence[Trial], mixed: int) -> list[Start]:
    """The holder alone; then each challenger alone, and `mixed` times beside the holder."""
    return [(holder, holder)] + [
        start for each in challengers for start in [(each, each)] + mixed * [(holder, each)]
    ]


def _density_shares(point: Point, alone: int, mixed: slice) -> Floats | None:
    """The shares by the density that best tells the two phases apart, if any does."""
    densities = [point.column(name)[ROWS // 2 :] for name in DENSITIES]
    jumps = [
        abs(np.mean(x[:, alone] - x[:, 0])) / x[:, [0, alone]].std(axis=0).max() for x in densities
    ]
    if max(jumps) < LEAST_JUMP:
        return None
    best = densities[int(np.argmax(jumps))]
    return np.asarray(
        (best[-4:, mixed].mean(axis=0) - best[:, 0].mean()) / np.mean(best[:, alone] - best[:, 0])
    )


def outcomes(
    point: Point, coupling: str, holder: Trial, challengers: Sequence[Trial]
) -> list[Outcome]:
    """Reads a run of `starts_of`."""

    def filled(wave: Wave, alone: int, mixed: slice) -> Floats:
        size = order(point, wave)
        return np.asarray(np.minimum(size[-4:, mixed].mean(axis=0) / size[:, alone].mean(), 1))

    each = (point.rows().shape[1] - 1) // len(challengers)
    holds = holder.wave is None or stays_ordered(point, holder.wave, 0)
    found = []
    for number, challenger in enumerate(challengers):
        assert challenger.wave is not None
        alone = 1 + number * each
        mixed = slice(alone + 1, alone + each)
        size = order(point, challenger.wave)
        lasts = stays_ordered(point, challenger.wave, alone)
        coexist = holds and lasts and 2 * size[:, 0].max() < size[:, alone].min()
        shares = filled(challenger.wave, alone, mixed) * lasts
        if holder.wave and holds and lasts:
            shares = (shares + 1 - filled(holder.wave, 0, mixed)) / 2
        elif holder.wave is None and lasts:
            # Disorder may also give way to other domains: the opposite sign, or another wave.
            ordered = _density_shares(point, alone, mixed)
            coexist = coexist and ordered is not None
            ordered = np.ones_like(shares) if ordered is None else ordered
            if challenger.phase == MODULATED:
                shares = shares[(shares > 0.5) | (ordered < shares + MARGIN)]
            else:
                shares = np.maximum(shares, ordered)
        shares = np.clip((shares - MARGIN) / (1 - 2 * MARGIN), 0, 1)
        if not lasts:  # That one chain has decided for all the starts.
            shares = shares[:1]
        value = point.flat_couplings[coupling]
        found.append(Outcome(value, shares, bool(coexist), float(size[:, alone].mean())))
    return found


@dataclass(frozen=True)
class Balance:
    """The challenger's share follows a logistic curve of this `centre` and `width`."""

    centre: float
    spread: float  # The standard deviation of the centre.
    width: float

    @property
    def error(self) -> float:
        """Half a width is a share of 0.12: the interfaces do not divide the box exactly in half."""
        return math.hypot(self.spread, self.width / 2)


def fit_balance(seen: Sequence[Outcome], window: tuple[float, float], sign: int) -> Balance:
    """The posterior of the logistic curve, near a window. `sign` points to the challenger's side.

    A best fit would not do: if every start is decided, all centres in one gap fit perfectly.
    """
    low, high = window
    span = high - low
    centres = np.linspace(low - span, high + span, 601)[:, None]
    widths = span * np.geomspace(1 / 100, 1, 24)
    log_likelihood = np.zeros((len(centres), len(widths)))
    for each in seen:
        if low - 2 * span <= each.value <= high + 2 * span:
            wins = ACCIDENT + (1 - 2 * ACCIDENT) * special.expit(
                sign * (each.value - centres) / widths
            )
            log_likelihood += each.shares.sum() * np.log(wins)
            log_likelihood += (1 - each.shares).sum() * np.log1p(-wins)
    weights = special.softmax(log_likelihood)
    centre = float(np.sum(weights * centres))
    spread = math.sqrt(np.sum(weights * (centres - centre) ** 2))
    return Balance(centre, spread, math.exp(np.sum(weights * np.log(widths))))


@dataclass
class Contest:
    """One phase against the waves of another, on one lattice."""

    size: list[int]
    sign: int
    steps: int
    seen: dict[Wave, list[Outcome]] = field(default_factory=dict)
    balances: dict[Wave, Balance] = field(default_factory=dict)

    def add(
        self,
        waves: Sequence[Wave],
        by_value: Sequence[Sequence[Outcome]],
        window: tuple[float, float],
    ) -> None:
        for wave, more in zip(waves, zip(*by_value, strict=True), strict=True):
            self.seen.setdefault(wave, []).extend(more)
            self.balances[wave] = fit_balance(self.seen[wave], window, self.sign)

    @property
    def winner(self) -> Wave:
        """The wave that holds out furthest, and so is the stablest."""
        return min(self.balances, key=lambda wave: self._reach(wave, 1))

    def _reach(self, wave: Wave, errors: float) -> float:
        balance = self.balances[wave]
        return self.sign * balance.centre + errors * balance.spread

    @property
    def balance(self) -> Balance:
        return self.balances[self.winner]

    @property
    def tied(self) -> list[Wave]:
        """The waves that may yet be the stablest, the likeliest first."""
        near = [
            wave for wave in self.balances if self._reach(wave, -1) <= self._reach(self.winner, 1)
        ]
        return sorted(near, key=lambda wave: self._reach(wave, 1))

    def _sides(self) -> tuple[list[Outcome], list[Outcome]]:
        """The outcomes on the holder's side and on the challenger's, the nearest first."""
        centre = self.balance.centre
        decided = [each for each in self.seen[self.winner] if each.shares.size]
        nearest = sorted(decided, key=lambda each: abs(each.value - centre))
        return (
            [each for each in nearest if self.sign * (each.value - centre) < 0],
            [each for each in nearest if self.sign * (each.value - centre) >= 0],
        )

    @property
    def is_bracketed(self) -> bool:
        lost, won = self._sides()
        return any(x.shares.mean() < 1 / 3 for x in lost) and any(
            x.shares.mean() > 2 / 3 for x in won
        )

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


def _samples(
    settings: Json,
    coupling: str,
    holder: Trial,
    challenger: Trial,
    window: tuple[float, float],
    step: float,
    near: float | None,
) -> Search[tuple[Trial, dict[Wave, Trial]]]:
    """Fields of each phase from its own end of the window, with the waves that last there.

    An ideal field has no fluctuations yet, and would give its half of the box a false start.
    """
    ends = at_values(settings | {"save_field": True}, coupling, window, step)
    waves = [challenger.wave or ()]
    if challenger.phase == MODULATED and (families := competing_waves(ends[1], near)):
        axes = np.array(challenger.wave) > 0
        own = min(families, key=lambda family: np.sum((np.array(family[0]) > 0) != axes))
        others = [family for family in families if family is not own]
        waves = own[:2] + [w for family in others for w in family[:1]] + own[2:4]
        waves += [wave for family in others for wave in family[1:3]]
    tried = [Trial(wave, challenger.amplitude) for wave in dict.fromkeys(waves)]
    held, point = yield [
        trial_settings(end, [(each, each) for each in trials], steps_of(settings) // 4)
        for end, trials in zip(ends, ([holder], tried), strict=True)
    ]
    lasting = {
        trial.wave: sampled(trial, point, replica)
        for replica, trial in enumerate(tried)
        if trial.wave and stays_ordered(point, trial.wave, replica, SAMPLE_SCATTER)
    }
    return sampled(holder, held, 0), lasting


def contest(
    settings: Json,
    coupling: str,
    holder: Trial,
    challenger: Trial,
    window: tuple[float, float],
    bounds: tuple[float, float],
    near: float | None,
) -> Search[Contest | None]:
    """Closes in on the balance, if there is one. The window ends on the challenger's side.

    Modulated order tries the periods `near` one first.
    """
    low, high = max(min(window), bounds[0]), min(max(window), bounds[1])
    found = Contest(
        settings["lattice"]["size"], 1 if window[1] > window[0] else -1, steps_of(settings)
    )
    least, most, first_step, rounds = low, high, (high - low) / VALUES, 0
    for _ in range(MOST_ROUNDS + MOST_MOVES):
        if not low < high:
            break
        if rounds == 0:  # Until the balance is bracketed, the samples follow the window.
            least, most = min(least, low), max(most, high)
            ends = (least, most) if found.sign > 0 else (most, least)
            held, lasting = yield from _samples(
                settings, coupling, holder, challenger, ends, first_step, near
            )
            waves = list(lasting)[:MOST_WAVES]
        if waves:
            starts = starts_of(
                held,
                [lasting[wave] for wave in waves],
                max(settings["replicas"] // (2 * len(waves)), 2),
            )
            step = (high - low) / VALUES
            values = low + step * (np.arange(VALUES) + 0.5)
            wanted = at_values(
                trial_settings(settings, starts, found.steps), coupling, values, step
            )
            points = yield wanted
            trials = [lasting[wave] for wave in waves]
            found.add(
                waves, [outcomes(point, coupling, held, trials) for point in points], (low, high)
            )
            centre = found.balance.centre
        else:
            centre = high + (high - low) if found.sign > 0 else low - (high - low)
        reach = high - low
        if waves and found.is_bracketed:
            rounds += 1
            # The free energy picks the period, so those next to the best so far must try too.
            beside = next_to(found.winner, wanted[0])
            untried = [wave for wave in beside if wave in lasting and wave not in found.seen]
            resolved = step < 2 * found.balance.width and not untried
            coexist = any(each.coexist for each in found.seen[found.winner])
            if rounds == MOST_ROUNDS or (rounds > 1 and (resolved or not coexist)):
                break
            waves = [w for w in (*found.tied[:1], *untried, *found.tied[1:]) if w in lasting][
                : MOST_WAVES - 1
            ]
            reach = min(reach, 2.5 * math.hypot(found.balance.spread, found.balance.width))
        low, high = max(centre - reach, bounds[0]), min(centre + reach, bounds[1])
    return found if found.seen and found.is_bracketed else None


def period_with_error(contests: Sequence[Contest], settings: Json) -> tuple[float, float]:
    """The last contest's. The error covers tied waves, the other lattice and the box's step."""
    last = contests[-1]
    best = period(last.winner, last.size)
    tied = [period(wave, last.size) for wave in last.tied]
    beside = [period(wave, last.size) for wave in next_to(last.winner, settings)]
    half_step = np.mean([abs(each - best) for each in beside] or [0]) / 2
    between_sizes = max(abs(period(each.winner, each.size) - best) for each in contests)
    return best, float(max(np.ptp(tied) / 2, half_step, between_sizes))
