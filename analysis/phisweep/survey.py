"""Short runs along a cut, which show where each kind of order can last."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .aliases import Floats, Json
from .cuts import Cut
from .errors import InputError
from .transition_search import BRACKET_ROUNDS, Search, at_values, first_bracket
from .trial_phases import (
    MODULATED,
    Trial,
    competing_waves,
    ordered_amplitude,
)
from .trial_runs import order, stays_ordered, steps_of, trial_settings

SURVEY_VALUES = 16


@dataclass(frozen=True)
class Sighting:
    """The ordered phases that lasted at one value, each with its strongest wave and its order."""

    value: float
    lasting: dict[str, tuple[Trial, float]]
    modulated: list[Trial]  # All the waves that lasted.


def likely_trials(settings: Json, amplitude: tuple[float, ...]) -> list[Trial]:
    """Uniform order, then the three likeliest periods in each soft direction."""
    waves = [(0,) * len(settings["lattice"]["size"])]
    for family in competing_waves(settings):
        waves += family[:3]
    return [Trial(wave, amplitude) for wave in dict.fromkeys(waves)]


def sight(cut: Cut, values: Sequence[float], step: float) -> Search[list[Sighting]]:
    amplitudes = [ordered_amplitude(cut.at(value)) for value in values]
    amplitude = max(amplitudes, key=lambda each: math.hypot(*each))
    places = at_values(cut.ladder[-2], cut.coupling, values, step)
    trials = [likely_trials(settings, amplitude) for settings in places]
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


def _spacing(low: float, high: float) -> float:
    return (high - low) / (SURVEY_VALUES - 1)


def survey_values(low: float, high: float) -> Floats:
    """They will be rounded, and must stay in the range, beyond which H may not be bounded."""
    inset = _spacing(low, high) / 20
    return np.linspace(low + inset, high - inset, SURVEY_VALUES)


def survey(cut: Cut, low: float, high: float) -> Search[list[Sighting]]:
    sightings = yield from sight(cut, list(survey_values(low, high)), _spacing(low, high))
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


def survey_to_disorder(cut: Cut) -> Search[list[Sighting]]:
    """Moves the range until it has order at one end only. Gives what lies next to disorder."""
    disordered, ordered = first_bracket(cut.ladder[-2], cut.coupling)
    for _ in range(BRACKET_ROUNDS):
        sightings = yield from survey(cut, disordered, ordered)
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
