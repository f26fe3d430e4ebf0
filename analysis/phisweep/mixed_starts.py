"""Where two phases balance: half the box begins in each, and the stabler one takes it over.

Hysteresis only brackets a first-order line. With an interface there is no barrier left, and its
drift changes sign where the free energies are equal.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from .aliases import Floats
from .point import Point
from .trial_phases import Trial, Wave
from .trial_runs import Start, late_means, order, stays_ordered

# Interfaces and fluctuations fill some of the box, so a phase has won this far from the end.
MARGIN = 0.2
# The chance that a start ends in the wrong phase, however far from the balance it is.
ACCIDENT = 0.01
# Two phases differ if one of these columns does, by so many of its standard deviations.
DENSITIES, LEAST_JUMP = ("phi2", "gradient2", "energy"), 5


@dataclass(frozen=True)
class Outcome:
    """At one value of the coupling: the challenger's share of the box from each mixed start.

    `coexist` says whether each phase also lasted on its own, apart from the other. `order` is the
    challenger's, or between two uniform phases the jump of m.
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
    densities = [late_means(point, name) for name in DENSITIES]
    jumps = [
        abs(np.mean(x[:, alone] - x[:, 0])) / x[:, [0, alone]].std(axis=0).max() for x in densities
    ]
    if max(jumps) < LEAST_JUMP:
        return None
    best = densities[int(np.argmax(jumps))]
    return np.asarray(
        (best[-4:, mixed].mean(axis=0) - best[:, 0].mean()) / np.mean(best[:, alone] - best[:, 0])
    )


def _by_magnetisation(point: Point, value: float, holder: Trial, challenger: Trial) -> Outcome:
    """For two uniform phases. Where one of them does not last, their amplitudes stand for them."""
    change = np.subtract(challenger.amplitude, holder.amplitude)
    progress = (late_means(point, "m") - holder.amplitude) @ change / (change @ change)
    held, won = progress[:, :2].mean(axis=0)
    coexist = bool(won - held > LEAST_JUMP * progress[:, :2].std(axis=0).max())
    ends = progress[-4:, 2:].mean(axis=0)
    shares = _decided((ends - held) / (won - held) if coexist else ends)
    return Outcome(value, shares, coexist, float((won - held) * np.linalg.norm(change)))


def _decided(shares: Floats) -> Floats:
    return np.asarray(np.clip((shares - MARGIN) / (1 - 2 * MARGIN), 0, 1))


def outcomes(
    point: Point, coupling: str, holder: Trial, challengers: Sequence[Trial]
) -> list[Outcome]:
    """Reads a run of `starts_of`."""
    value = point.flat_couplings[coupling]
    if holder.wave == challengers[0].wave:
        return [_by_magnetisation(point, value, holder, challengers[0])]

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
            # Disorder may also give way to other domains: the opposite sign, or turned stripes.
            ordered = _density_shares(point, alone, mixed)
            coexist = coexist and ordered is not None
            shares = np.maximum(shares, 1 if ordered is None else ordered)
        shares = _decided(shares)
        if not lasts:  # That one chain has decided for all the starts.
            shares = shares[:1]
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
    widths = span * np.geomspace(1 / 1000, 1, 32)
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
