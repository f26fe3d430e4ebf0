"""The states in which trial chains stay, and the share of all fields that belongs to each."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .aliases import Array, Floats
from .pinning import MOST_MODES, can_be_pinned, orbit
from .point import Point
from .trial_phases import Wave

# Replicas whose typical values are this many widths apart are in different states.
STATES_APART = 2
# An amplitude is ordered if it is this many times narrower, for its size, than a Gaussian one.
ORDERED_NARROWING = 3
STEADY_SHARE = 0.75  # Of the rows, in which an ordered wave is the strongest.
WAVE_SIZE = "wave"


def _columns(point: Point) -> dict[str, Floats]:
    """Those that tell states apart, and that no symmetry of H changes."""
    names = ["energy", "phi2", "abs_m", *["m"] * (0 in point.fixed_components())]
    columns = {name: point.variable(name) for name in names}
    if "modulation2" in point.observables:
        columns[WAVE_SIZE] = np.sqrt(point.column("modulation2"))
    return columns


def _strongest_waves(point: Point) -> Array:
    """In each row and replica, the first wave of the strongest one's orbit."""
    waves = np.abs(point.column("modulation_waves")).astype(int).reshape(-1, len(point.size))
    codes, places = np.unique(np.ravel_multi_index(waves.T, point.size), return_inverse=True)
    firsts = [orbit(each, point)[0] for each in np.transpose(np.unravel_index(codes, point.size))]
    return np.array(firsts)[places.reshape(point.rows().shape)]


@dataclass(frozen=True)
class Replica:
    """One chain of a trial run, with the typical value and the width of some of its columns.

    `wave` is that of its modulated order, if a field can pin it.
    """

    number: int
    start: str
    values: dict[str, float]
    widths: dict[str, float]
    wave: Wave | None

    def is_like(self, other: "Replica") -> bool:
        return self.wave == other.wave and all(
            abs(self.values[name] - other.values[name])
            <= STATES_APART * math.hypot(self.widths[name], other.widths[name]) / math.sqrt(2)
            for name in self.values
        )

    def is_among(self, others: Iterable["Replica"]) -> bool:
        return any(map(self.is_like, others))


def replicas_of(point: Point) -> list[Replica]:
    columns, found = _columns(point), []
    waves = _strongest_waves(point) if can_be_pinned(point) else None
    for number, start in enumerate(point.starts):
        values, widths = {}, {}
        for name, column in columns.items():
            own = column[:, number]
            # Quartiles describe the state that a chain is mostly in. m may turn over within one.
            low, middle, high = np.quantile(own, [0.25, 0.5, 0.75])
            typical = (own.mean(), own.std()) if name == "m" else (middle, (high - low) / 1.349)
            values[name], widths[name] = map(float, typical)
        wave = None
        if waves is not None and values[WAVE_SIZE] > 2 * ORDERED_NARROWING * widths[WAVE_SIZE]:
            ((usual, rows),) = Counter(map(tuple, waves[:, number].tolist())).most_common(1)
            if rows > STEADY_SHARE * len(waves) and len(orbit(usual, point)) <= MOST_MODES:
                wave = usual
        found.append(Replica(number, start, values, widths, wave))
    return found


def typical(replicas: Sequence[Replica], name: str) -> float:
    return float(np.mean([each.values.get(name, 0) for each in replicas]))


def agree(replicas: Sequence[Replica]) -> bool:
    return all(one.is_like(other) for one, other in itertools.pairwise([*replicas, replicas[0]]))


def majority(replicas: Sequence[Replica]) -> list[Replica]:
    """Those in the state that most of them share, if there is one."""
    most = max(([x for x in replicas if x.is_like(each)] for each in replicas), key=len)
    return most if 2 * len(most) > len(replicas) else []


def are_uniformly_ordered(replicas: Sequence[Replica], components: int) -> bool:
    least = ORDERED_NARROWING * math.sqrt(2 * components)
    return all(not x.wave and x.values["abs_m"] > least * x.widths["abs_m"] for x in replicas)


def owners(point: Point, states: Sequence[Sequence[Replica]]) -> Array:
    """The number of the state that each row and replica belongs to.

    Any division of the fields gives the right sum. This one keeps clear of where chains dwell.
    """
    columns = _columns(point)
    plain = [number for number, state in enumerate(states) if not state[0].wave]
    found = np.zeros(point.rows().shape, dtype=int)
    if plain:
        # Along a path the energy is that of another action, and so is m's sign where it is free.
        names = [name for name in ("phi2", "abs_m", "m") if name in states[0][0].values]
        distances = sum(
            (np.subtract.outer(point.variable(x), [typical(states[n], x) for n in plain])) ** 2
            / max(each.widths[x] for n in plain for each in states[n]) ** 2
            for x in names
        )
        found = np.take(plain, np.argmin(distances, axis=-1))
    if len(plain) < len(states):
        waves = _strongest_waves(point)
        noise = max((typical(states[n], WAVE_SIZE) for n in plain), default=None)
        for number, state in enumerate(states):
            if state[0].wave:
                least = 0 if noise is None else (noise + typical(state, WAVE_SIZE)) / 2
                found[(waves == state[0].wave).all(axis=-1) & (columns[WAVE_SIZE] > least)] = number
    return found
