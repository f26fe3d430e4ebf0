"""What a search says about one boundary between two phases."""

import math
from dataclasses import dataclass, field

from .aliases import Json
from .estimate import with_error
from .finite_size import CriticalPoint, Scaling
from .mixed_starts import Balance
from .trial_phases import DISORDERED, Box

CONTINUOUS, FIRST_ORDER, UNDECIDED = "continuous", "first order", "undecided"


@dataclass(frozen=True)
class Located:
    """A value of the coupling. `drift` is its systematic error."""

    mean: float
    statistical_error: float
    drift: float

    @property
    def error(self) -> float:
        return math.hypot(self.statistical_error, self.drift)

    def __str__(self) -> str:
        return with_error(self.mean, self.error)


@dataclass(frozen=True)
class Crossover:
    """No boundary: m changes fastest `near` a value, and no faster on a larger lattice."""

    near: float
    evidence: str
    order = "crossover"

    def entry(self) -> Json:
        return {"order": self.order, "near": self.near, "evidence": self.evidence}


@dataclass
class PhaseBoundary:
    """`phases` lie below and above it. Modulated order has `period`, and is stablest in `box`."""

    found: CriticalPoint | Located
    phases: tuple[str, str]
    order: str
    evidence: str
    box: Box | None = None
    period: tuple[float, float] | None = None  # With its error.
    balances: dict[int, Balance] = field(default_factory=dict)  # Of mixed starts, by side.
    scaling: Scaling | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def ordered_phase(self) -> str:
        return self.phases[self.phases[0] == DISORDERED]

    def meets(self, other: "PhaseBoundary") -> bool:
        """Whether the two are one, as far as their errors tell."""
        return abs(self.found.mean - other.found.mean) < 2 * (self.found.error + other.found.error)

    def entry(self) -> Json:
        entry: Json = {"below": self.phases[0], "above": self.phases[1], "order": self.order}
        if self.period and self.box:
            entry |= {"period": self.period[0], "period_error": self.period[1]}
            entry |= {"box": self.box.size, "waves": self.box.wave}
        if self.balances:
            entry["mixed_starts"] = [
                {"side": side, "balance": each.centre, "error": each.error, "width": each.width}
                for side, each in self.balances.items()
            ]
        return entry | {"evidence": self.evidence}
