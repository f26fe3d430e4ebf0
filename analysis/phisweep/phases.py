"""Names the phase of a point from its own results, and gives the evidence.

One lattice cannot prove a phase. A point is named if its ratios are well clear of those of a
critical point or of coexistence; `critical` locates the boundaries.
"""

import contextlib
import functools
import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from .aliases import Json
from .boundaries import Boundary
from .errors import InputError
from .estimate import with_error
from .masses import can_oscillate, fit_pole_pair, free_pole
from .model import Model
from .modulated_order import is_spiral, modulated_order
from .point import AXES, Point
from .replica_states import listed, replica_states
from .site_potential import is_isotropic

DISORDERED = "disordered"
MOAT = "disordered, oscillating (moat)"
UNIFORM = "uniformly ordered"
QUASI_ORDERED = "quasi-ordered"
POLARISED = "polarised"
STRIPED = "striped"
SPIRAL = "spiral"
NEAR_TRANSITION = "near a transition"
UNDECIDED = "undecided"

# At the critical points of O(N) in 2D to 4D, xi/L is 0.5 to 0.8, but 0.9 for the 2D Ising model.
DISORDERED_XI_OVER_L, ORDERED_XI_OVER_L, ORDERED_ISING_XI_OVER_L = 0.3, 1.0, 1.2
# `binder` on a scale from 0, for a Gaussian m, to 1, for a fixed |m|. Critical: 0.4 to 0.96.
DISORDERED_SHARPNESS, ORDERED_SHARPNESS = 0.35, 0.93
NOISY_SHARPNESS = 0.1
# So many values are searched for a negative one that three errors would often find one.
SIGNIFICANCE = 4.5
MOST_FITTED_POINTS = 200
_STUCK = {"not thermalised", "replicas disagree"}

_OF_ONE_MASS = {"effective_mass", "connected_effective_mass"}
_OF_ANY_MASS = {"mass", "connected_mass", *_OF_ONE_MASS}
_OF_A_WAVE = {"modulation_k", "modulation_alignment", "modulation_binder"}
_OF_UNIFORM_ORDER = {"xi", "connected_xi", "binder", "abs_m", "connected_susceptibility"}
_MEANINGLESS = {
    DISORDERED: _OF_A_WAVE,
    MOAT: _OF_ONE_MASS,
    UNIFORM: {"xi", "effective_mass", "mass", *_OF_A_WAVE},
    QUASI_ORDERED: {"xi", *_OF_ANY_MASS, *_OF_A_WAVE},
    POLARISED: {"xi", "effective_mass", *_OF_A_WAVE},
    STRIPED: {*_OF_ANY_MASS, *_OF_UNIFORM_ORDER},
    SPIRAL: {*_OF_ANY_MASS, *_OF_UNIFORM_ORDER},
}


@dataclass(frozen=True)
class Phase:
    """`name` is one of this module's. Stripes and spirals have a `period`, in sites."""

    name: str
    evidence: tuple[str, ...]
    period: float | None = None

    def __str__(self) -> str:
        return self.name + (f", period {self.period:.3g}" if self.period else "")

    @property
    def reasons(self) -> str:
        return "; ".join(self.evidence)

    def has_meaning(self, result: str) -> bool:
        """Whether a result such as `xi` or `effective_mass_x` says anything in this phase."""
        stem, _, axis = result.rpartition("_")
        return (stem if axis in tuple(AXES) else result) not in _MEANINGLESS.get(self.name, ())


def _adds_links(coupling: Json) -> bool:
    kinds = ("flux", "rotation", "twist")
    return coupling["type"] in kinds or coupling.get("target", "").startswith("link")


def _why_not_judged(point: Point) -> str | None:
    if not (point.samples and point.stationary):
        return "the run does not sample an equilibrium"
    if "phi2" not in point.observables or not point["phi2"].error > 0:
        return "there are too few measurements"
    if any(_adds_links(each) for each in point.settings["couplings"]):
        return "with links, m depends on the gauge"
    return None


def favours_waves(model: Model) -> bool:
    """Whether stiffness K + lambda K^2 is negative for some wave."""
    stiffnesses = np.sort(model.stiffnesses)
    at_corners = (
        np.cumsum(stiffnesses) + 4 * model.lambda_ * np.arange(1, len(stiffnesses) + 1) ** 2
    )
    return bool(stiffnesses[0] < 0 or at_corners.min() < 0)


def _xi_over_side(point: Point) -> float | None:
    """0 if the longest wave is stronger than the uniform one. In a trap, xi means nothing."""
    if "xi" not in point.observables or point.settings["couplings"]:
        return None
    return float(np.nan_to_num(point["xi"].mean)) / max(point.periodic_sides.values())


def _sharpness(point: Point) -> tuple[float, float]:
    """With two errors."""
    binder, span = point["binder"], 2 / point.components
    return 1 - (binder.mean - 1) / span, 2 * binder.error / span


def _uniform_order(point: Point) -> tuple[bool | None, str]:
    """Whether m is ordered, or None between the two; and the evidence."""
    if "binder" not in point.observables:
        return None, "m is conserved, so its size says nothing"
    binder, gaussian = point["binder"], 1 + 2 / point.components
    sharpness, noise = _sharpness(point)
    evidence = f"binder = {with_error(*binder[:2])} (1 if ordered, {gaussian:.3g} if disordered)"
    ordered, disordered = sharpness > ORDERED_SHARPNESS, sharpness < DISORDERED_SHARPNESS
    if (ratio := _xi_over_side(point)) is not None:
        evidence += f" and xi/L = {ratio:.2g}" if ratio else " and S(k) does not fall from k = 0"
        least = ORDERED_XI_OVER_L if point.components > 1 else ORDERED_ISING_XI_OVER_L
        ordered = ordered and ratio > least
        disordered = sharpness - noise < DISORDERED_SHARPNESS and ratio < DISORDERED_XI_OVER_L
    return True if ordered else False if disordered else None, evidence


def _negative_correlation(point: Point) -> str | None:
    kinds = {"G": "correlation", "C": "slice_correlation"}
    for (symbol, name), axis in itertools.product(kinds.items(), AXES):
        if found := point.observables.get(f"{name}_{axis}"):
            for r in np.flatnonzero(found.mean < -SIGNIFICANCE * found.error):
                return f"{symbol}({r}) = {with_error(found.mean[r], found.error[r])} along {axis}"
    return None


def _rising_spectrum(point: Point) -> str | None:
    """A sum of decaying exponentials has its greatest power at k = 0."""
    uniform = point["susceptibility"]
    for name in ("structure_factor", *(f"lowest_mode_{axis}" for axis in point.periodic_sides)):
        if found := point.observables.get(name):
            excess = (found.mean - uniform.mean) / np.hypot(found.error, uniform.error)
            if np.any(excess > SIGNIFICANCE):
                return f"S(k) rises from k = 0, by {np.nanmax(excess):.0f} errors in {name}"
    return None


def _excess_power(point: Point, model: Model) -> str | None:
    """phi2 is the mean of S(k). Where 1/S(k) rises from k = 0 at least as lambda K^2 does, that
    has a bound. A smaller lattice only raises the bound, and is quicker to sum.
    """
    if len(point.periodic_sides) < model.dimensions or model.lambda_ < 0:
        return None
    sides = [min(side, 24) for side in point.size]
    along = [Boundary().eigenvalue(np.arange(side), side) for side in sides]
    cost = model.lambda_ * functools.reduce(np.add.outer, along) ** 2
    uniform, phi2 = point["susceptibility"], point["phi2"]
    greatest = uniform.mean + 3 * uniform.error
    bound = np.mean(1 / (1 / greatest + cost / (point.components * model.temperature)))
    if phi2.mean - 3 * phi2.error > bound:
        return f"phi2 is {phi2.mean / bound:.3g} times what S(0) allows unless S(k) rises from it"
    return None


def _oscillation(point: Point, model: Model, fits: bool) -> tuple[bool, list[str]]:
    """Whether the correlations of a disordered point oscillate, and the evidence."""
    if not can_oscillate(model) or point.settings["couplings"]:
        return False, []
    if poles := [pole for axis in AXES[: model.dimensions] if (pole := free_pole(model, axis))]:
        pole = max(poles, key=lambda each: each.imag)
        return pole.imag > 0, [f"a free field has m = {pole.real:.4g} and q = {pole.imag:.4g}"]
    if (
        found := _negative_correlation(point)
        or _rising_spectrum(point)
        or _excess_power(point, model)
    ):
        return True, [found]
    if "correlation_x" not in point.observables:
        return False, ['a weak oscillation would show only with the observable "correlation"']
    if fits:
        with contextlib.suppress(InputError):
            pair = fit_pole_pair(point)
            return pair.oscillates, [f"a fit of two poles to C(r) gives q^2 = {pair.wave_number2}"]
    return False, ["C(r) is nowhere clearly negative"]


def _ordered(point: Point, model: Model, name: str, evidence: list[str]) -> tuple[str, list[str]]:
    """What looks ordered on this lattice may be unable to stay so on a larger one."""
    dimensions = sum(side > 1 for side in point.size)
    if dimensions < 2:
        return UNDECIDED, [*evidence, "a chain cannot order, so this one is shorter than its xi"]
    continuous = point.components > 1 and is_isotropic(model)
    if dimensions > 2 or not continuous or point.has_field() or name != UNIFORM:
        return name, evidence
    if point.components == 2:
        return QUASI_ORDERED, [*evidence, "O(2) in 2D has correlations that fall as a power"]
    return UNDECIDED, [*evidence, "O(N > 2) cannot order in 2D, so the lattice is smaller than xi"]


def _without_waves(point: Point, model: Model, fits: bool) -> tuple[str, list[str]]:
    """The phase of a point that has no modulated order."""
    if fixed := point.fixed_components():
        mean, error, _ = point["m"]
        found = with_error(mean[fixed[0]], error[fixed[0]])
        return POLARISED, [f"a field, a wall or an odd term fixes the sign of m = {found}"]
    ordered, evidence = _uniform_order(point)
    if ordered and not model.is_free:
        return _ordered(point, model, UNIFORM, [evidence])
    if ordered is False or model.is_free:
        # Along a rod, order breaks into domains however deep in its phase the bulk is.
        width = sorted(point.size)[-2:][0]
        if not model.is_free and 1 < width < (_xi_over_side(point) or 0) * point.side:
            return UNDECIDED, [evidence, "xi exceeds the width of this long lattice"]
        oscillates, more = (
            _oscillation(point, model, fits) if not point.conserves_m else (False, [])
        )
        return MOAT if oscillates else DISORDERED, [evidence, *more]
    if any(boundary.kind == "antiperiodic" for boundary in point.boundaries):
        return UNDECIDED, [evidence, "an antiperiodic axis keeps any order from being uniform"]
    if point.conserves_m:
        return UNDECIDED, [evidence]
    sharpness, noise = _sharpness(point)
    could_be_ordered = noise > NOISY_SHARPNESS and sharpness + noise > ORDERED_SHARPNESS
    if could_be_ordered or noise > abs(sharpness) + DISORDERED_SHARPNESS:
        return UNDECIDED, [evidence, "the errors are too large to tell; measure for longer"]
    return _ordered(point, model, NEAR_TRANSITION, [evidence])


def _with_waves(point: Point, model: Model, name: str, evidence: list[str]) -> Phase:
    """Corrects what k = 0 alone suggests."""
    waves = modulated_order(point)
    if waves.present:
        spiral = is_spiral(point, is_isotropic(model))
        name, evidence = _ordered(point, model, SPIRAL if spiral else STRIPED, [waves.evidence])
        period = None if name == UNDECIDED else 2 * math.pi / waves.wave_number
        return Phase(name, tuple(evidence), period)
    if waves.present is None and not waves.complete:
        name = UNDECIDED
    elif waves.present is None and name != UNDECIDED and model.dimensions > 1:
        name = NEAR_TRANSITION
    return Phase(name, (*evidence, waves.evidence))


def _doubted(point: Point, phase: Phase, has_waves: bool, reads_series: bool) -> Phase:
    """Allows for the point's warnings about equilibrium."""
    if not (doubts := point.warning_codes & {*_STUCK, "may be metastable"}):
        return phase
    name, period = phase.name, phase.period
    evidence = [*phase.evidence, f"it may be out of equilibrium ({', '.join(sorted(doubts))})"]
    # Replicas that are stuck in different states, or in a maze of stripes, imitate these.
    imitated = (NEAR_TRANSITION, DISORDERED, MOAT) if has_waves else (NEAR_TRANSITION,)
    if doubts & _STUCK and name in imitated:
        name = UNDECIDED
    if doubts & _STUCK and reads_series and not point.multicanonical:
        with contextlib.suppress(InputError):  # There may be no `modulation`.
            if len(states := replica_states(point)) > 1:
                evidence.append(listed(states))
                period = period and (states[0].period or period)
    return Phase(name, tuple(evidence), period)


def phase_of(point: Point, fits: bool = True) -> Phase:
    """`fits=False` reads no series. It is far quicker, and misses the weakest oscillations."""
    if reason := _why_not_judged(point):
        return Phase(UNDECIDED, (reason,))
    model = point.model_of(point.couplings)
    name, evidence = _without_waves(point, model, fits)
    phase, has_waves = Phase(name, tuple(evidence)), favours_waves(model) and not model.is_free
    if has_waves and name not in (UNIFORM, QUASI_ORDERED):
        phase = _with_waves(point, model, name, evidence)
    return _doubted(point, phase, has_waves, fits)


_known: WeakKeyDictionary[Point, Phase] = WeakKeyDictionary()


def phases_of(points: Iterable[Point]) -> dict[Point, Phase]:
    """Judges each point once, however many figures ask. A large scan goes without fits."""
    points = list(points)
    for point in points:
        if point not in _known:
            _known[point] = phase_of(point, fits=len(points) <= MOST_FITTED_POINTS)
    return {point: _known[point] for point in points}
