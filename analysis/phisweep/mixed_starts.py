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
from .trial_phases import MODULATED, Trial, Wave, competing_waves, period
from .trial_runs import Start, order, stays_ordered, steps_of, trial_settings

VALUES = 8
MOST_ROUNDS = 4
MOST_MOVES = 4
# Interfaces and fluctuations fill some of the box, so a phase has won this far from the end.
MARGIN = 0.2
# The chance that a start ends in the wrong phase, however far from the balance it is.
ACCIDENT = 0.01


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
        lasts = stays_ordered(point, challenger.wave, alone)
        shares = filled(challenger.wave, alone, mixed) * lasts
        if holder.wave and holds and lasts:
            shares = (shares + 1 - filled(holder.wave, 0, mixed)) / 2
        size = order(point, challenger.wave)
        apart = 2 * size[:, 0].max() < size[:, alone].min()
        shares = np.clip((shares - MARGIN) / (1 - 2 * MARGIN), 0, 1)
        value, mean = point.flat_couplings[coupling], float(size[:, alone].mean())
        coexist = bool(holds and lasts and apart)
        # If a phase did not last alone, that one chain has decided for all the starts.
        found.append(
            Outcome(value, shares if coexist else shares.mean(keepdims=True), coexist, mean)
        )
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
    centres = np.linspace(low - 3 * span, high + 3 * span, 1401)[:, None]
    widths = span * np.geomspace(1 / 100, 1, 24)
    log_likelihood = np.zeros((len(centres), len(widths)))
    for each in seen:
        if centres[0] <= each.value <= centres[-1]:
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
        nearest = sorted(self.seen[self.winner], key=lambda each: abs(each.value - centre))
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


def _champions(
    settings: Json, coupling: str, value: float, step: float, trial: Trial
) -> Search[tuple[list[Trial], list[list[Wave]]]]:
    """In each direction the wave of least energy, with its amplitude; and all that compete."""
    size = settings["lattice"]["size"]
    (there,) = at_values(settings, coupling, [value], step)
    families = competing_waves(there) if trial.phase == MODULATED else []
    families = families or [[trial.wave or ()]]
    waves = list(dict.fromkeys(wave for family in families for wave in family))
    starts = [(Trial(wave, trial.amplitude),) * 2 for wave in waves]
    (point,) = yield [trial_settings(there, starts, steps_of(settings) // 4, neighbours=False)]
    orders = {wave: order(point, wave)[:, place].mean() for place, wave in enumerate(waves)}
    # Taking off the virial, whose mean is the same for all, removes most of the noise.
    energy = point.column("energy") / point.model.temperature
    energy -= point.components / 2 * point.column("virial")
    energies = dict(zip(waves, energy[len(energy) // 2 :].mean(axis=0), strict=True))
    most = max(orders.values())
    lasting = [[wave for wave in family if orders[wave] > most / 2] for family in families]
    best = dict.fromkeys(min(family, key=energies.__getitem__) for family in lasting if family)
    return [Trial(wave, trial.amplitude).with_order(most, size) for wave in best], families


def _next_to(wave: Wave, families: Sequence[Sequence[Wave]]) -> list[Wave]:
    places = [(family, family.index(wave)) for family in families if wave in family]
    return [w for family, at in places for w in family[max(at - 1, 0) : at + 2] if w != wave]


def contest(
    settings: Json,
    coupling: str,
    holder: Trial,
    challenger: Trial,
    window: tuple[float, float],
    bounds: tuple[float, float],
    amplitude_at: float,
) -> Search[Contest]:
    """Closes in on the balance. The window runs from the holder's side to the challenger's.

    The challenger's waves and amplitude are chosen at `amplitude_at`, where it must last.
    """
    found = Contest(
        settings["lattice"]["size"], 1 if window[1] > window[0] else -1, steps_of(settings)
    )
    low, high = sorted(window)
    trials, families = yield from _champions(
        settings, coupling, amplitude_at, (high - low) / VALUES, challenger
    )
    rounds = 0
    for _ in range(MOST_ROUNDS + MOST_MOVES):
        low, high = max(low, bounds[0]), min(high, bounds[1])
        if not low < high:
            break
        step = (high - low) / VALUES
        starts = starts_of(holder, trials, max(settings["replicas"] // (2 * len(trials)), 2))
        values = low + step * (np.arange(VALUES) + 0.5)
        wanted = trial_settings(settings, starts, found.steps)
        for point in (yield at_values(wanted, coupling, values, step)):
            for trial, outcome in zip(
                trials, outcomes(point, coupling, holder, trials), strict=True
            ):
                found.seen.setdefault(trial.wave or (), []).append(outcome)
        for wave in (trial.wave or () for trial in trials):
            found.balances[wave] = fit_balance(found.seen[wave], (low, high), found.sign)
        best = found.balance
        rounds += found.is_bracketed
        # The energy only suggests a period. The free energy decides, so the next ones try too.
        untried = [wave for wave in _next_to(found.winner, families) if wave not in found.seen]
        resolved = step < 2 * best.width and found.is_bracketed
        coexist = any(each.coexist for each in found.seen[found.winner])
        settled = (resolved and not untried) or not coexist
        if rounds == MOST_ROUNDS or (rounds > 1 and settled):
            break
        waves = [found.winner, *untried, *found.tied[1:]][:3]
        trials = [Trial(wave, trials[0].amplitude) for wave in waves]
        if found.is_bracketed:
            trials = [each.with_order(found.order, found.size) for each in trials]
        reach = 2.5 * math.hypot(best.spread, best.width)
        low, high = best.centre - reach, best.centre + reach
    return found


def period_with_error(contests: Sequence[Contest], settings: Json) -> tuple[float, float]:
    """The last contest's. The error covers tied waves, the other lattice and the box's step."""
    last = contests[-1]
    best = period(last.winner, last.size)
    tied = [period(wave, last.size) for wave in last.tied]
    beside = [period(wave, last.size) for wave in _next_to(last.winner, competing_waves(settings))]
    half_step = np.mean([abs(each - best) for each in beside] or [0]) / 2
    between_sizes = max(abs(period(each.winner, each.size) - best) for each in contests)
    return best, float(max(np.ptp(tied) / 2, half_step, between_sizes))
