"""What each replica is stuck in, at a point whose replicas disagree."""

from dataclasses import dataclass

import numpy as np

from .modulated_order import LEAST_SHARE, ORDERED_ALIGNMENT
from .point import Point

UNIFORM_SHARE = 0.3  # Of m2 in phi2.
MOST_NAMED_STATES = 5


@dataclass(frozen=True)
class State:
    """The replicas that have one kind of order, and one period if it is modulated."""

    name: str
    period: float | None
    replicas: int
    energy: float

    def __str__(self) -> str:
        period = f" of period {self.period:.3g}" if self.period else ""
        return f"{self.replicas} with {self.name}{period} at energy {self.energy:.5g}"


def replica_states(point: Point) -> list[State]:
    """From the later half of a series with `modulation`. The least energy comes first."""

    def typical(name: str) -> list[float]:
        values = point.column(name)
        return list(np.sort(values[len(values) // 2 :], axis=0)[len(values) // 4])

    names = ("energy", "phi2", "m2", "modulation2", "modulation_alignment", "modulation_k")
    energies: dict[tuple[str, float | None], list[float]] = {}
    for energy, phi2, m2, wave, alignment, k in zip(*map(typical, names), strict=True):
        kind: tuple[str, float | None] = "no order", None
        if alignment > ORDERED_ALIGNMENT and 2 * wave > LEAST_SHARE * phi2:
            kind = "a wave", round(2 * np.pi / k, 9)
        elif m2 > UNIFORM_SHARE * phi2:
            kind = "uniform order", None
        energies.setdefault(kind, []).append(energy)
    states = [State(*kind, len(each), float(np.mean(each))) for kind, each in energies.items()]
    return sorted(states, key=lambda state: state.energy)


def listed(states: list[State]) -> str:
    more = ", and others" if states[MOST_NAMED_STATES:] else ""
    return f"the replicas are {', '.join(map(str, states[:MOST_NAMED_STATES]))}{more}"
