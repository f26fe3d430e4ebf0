"""Continuous boundaries, to uniform or modulated order, from the crossings of several sizes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .aliases import Array, Json
from .cuts import Cut
from .errors import InputError
from .finite_size import Scaling
from .first_order import coexistence, extrapolate
from .phase_boundary import CONTINUOUS, FIRST_ORDER, UNDECIDED, Located, PhaseBoundary
from .point import Point
from .reweighting import Reweighting
from .search_folder import BRACKET_SETTINGS
from .transition_search import Search, at_values, follow
from .trial_phases import DISORDERED, Wave
from .trial_runs import powers, recording, with_neighbours

# Slopes grow as L^d at a first-order transition, and as L^(d/2) or a little more at a critical one.
STEEPEST_SHARE = 0.8
# Crossings that lie more errors than this from the balance of mixed starts are not believed.
MOST_MISS = 4


def by_crossings(scaling: Scaling, phases: tuple[str, str], omega: float | None) -> PhaseBoundary:
    found = scaling.critical_point(omega)
    last = scaling.last_crossing()
    small, large = (
        curve.slope("xi_over_L", last.coupling)
        for curve in scaling.curves
        if curve.side in last.sides
    )
    power = np.log(abs(large / small)) / math.log(last.sides[1] / last.sides[0])
    evidence = (
        f"xi/L crosses at {last.value} on L = {last.sides[0]} and {last.sides[1]}, and its slope "
        f"grows as L^{power}, where first order gives L^{scaling.dimensions}"
    )
    gentle = power.mean + 2 * power.error < STEEPEST_SHARE * scaling.dimensions
    boundary = PhaseBoundary(found, phases, CONTINUOUS if gentle else UNDECIDED, evidence)
    boundary.scaling = scaling

    used = {side for each in found.crossings for side in each.sides}
    if scaling.curves[-1].side not in used:
        boundary.warnings.append("the largest lattice has no crossing, and is not used")
    boundary.warnings += found.fit.warnings("the drift of the crossings")
    warned_sides: dict[str, dict[int, None]] = {}
    for curve in (curve for curve in scaling.curves if curve.side in used):
        sampling = [warning for point in curve.points for warning in point.warnings]
        for warning in sampling + curve.warnings:
            warned_sides.setdefault(warning, {})[curve.side] = None
    for warning, sides in warned_sides.items():
        boundary.warnings.append(f"at L = {', '.join(map(str, sides))}: {warning}")
    return boundary


def _by_barrier(scaling: Scaling, rough: PhaseBoundary) -> PhaseBoundary | None:
    """A weak first-order transition, which chains cross: phi2 has two peaks, ever better parted."""
    try:
        large, small = (
            coexistence(curve.points, scaling.coupling, "phi2") for curve in scaling.curves[:-3:-1]
        )
        limit = extrapolate([small, large])
    except InputError:  # There is one peak, or no chain passes between the two.
        return None
    if not limit.barrier_grows:
        return None
    evidence = (
        f"phi2 has two peaks, with a barrier that grows from {small.barrier} on L = {small.side} "
        f"to {large.barrier} on L = {large.side}; chains passed it {large.passages} times"
    )
    drift = abs(limit.coupling.mean - large.equal_weights.mean)
    found = Located(limit.coupling.mean, large.equal_weights.error, drift)
    return PhaseBoundary(found, rough.phases, FIRST_ORDER, evidence, warnings=large.warnings)


class Demodulated(Point):
    """A point whose first recorded mode stands for m, and the others for the lowest modes.

    Reweighting and finite-size scaling then hold as they are for modulated order, and for order
    across the direction in which m is polarised.
    """

    def rows(self, stem: str = "series") -> Array:
        rows = np.array(super().rows(stem))
        peak, beside = powers(self, rows, tuple((self.options("modes") or {})["waves"][0]))
        m2 = peak / self.volume
        rows["abs_m"], rows["m2"], rows["m4"] = np.sqrt(m2), m2, m2**2
        for axis in self.periodic_sides:
            rows[f"lowest_mode_{axis}"] = beside
        return rows


def _for_wave(ladder: Sequence[Json], wave: Wave) -> list[Json]:
    """Each size records its mode nearest to `wave`, which is one of the largest."""
    largest = max(ladder[-1]["lattice"]["size"])
    scales = [max(settings["lattice"]["size"]) / largest for settings in ladder]
    waves = [tuple(round(n * scale) for n in wave) for scale in scales]
    # Only boxes that hold the same period have one critical point.
    exact = [all(math.isclose(n * scale, round(n * scale)) for n in wave) for scale in scales]
    kept = exact if sum(exact) >= 3 else [any(each) for each in waves]
    return [
        settings | recording(with_neighbours(each, settings))
        for settings, each, keep in zip(ladder, waves, kept, strict=True)
        if keep
    ]


def follow_order(cut: Cut, rough: PhaseBoundary) -> Search[PhaseBoundary]:
    """Refines a boundary to disorder that shows no coexistence. If that fails, it is undecided."""
    ladder, coupling, is_polarised = cut.ladder, cut.coupling, bool(cut.polarised)
    if rough.box:
        sizes = _for_wave(ladder, rough.box.wave)
    else:
        modes = with_neighbours((0,) * len(ladder[0]["lattice"]["size"]), ladder[0])
        sizes = [each | recording(modes if is_polarised else []) for each in ladder]
    centre, towards_disorder = rough.found.mean, 1 if rough.phases[1] == DISORDERED else -1
    (pilot,) = yield at_values(sizes[0] | BRACKET_SETTINGS, coupling, [centre], rough.found.error)

    def view(point: Point) -> Point:
        return Demodulated(**vars(point)) if rough.box or is_polarised else point

    try:
        width = Reweighting([pilot]).width(coupling)
        scaling = yield from follow(sizes, coupling, centre, width, towards_disorder, view)
        found = _by_barrier(scaling, rough) or by_crossings(scaling, rough.phases, cut.omega)
    except InputError as error:
        return replace(rough, evidence=f"{rough.evidence}, but {error}")
    evidence = f"{rough.evidence}; {found.evidence}"
    miss = abs(found.found.mean - rough.found.mean)
    if miss > MOST_MISS * math.hypot(found.found.error, rough.found.error):
        return replace(rough, evidence=f"{evidence}; that gives {found.found}")
    # The search has tried modulated order itself, which the points cannot know.
    warnings = rough.warnings + [each for each in found.warnings if "began modulated" not in each]
    return replace(
        rough,
        found=found.found,
        order=found.order,
        evidence=evidence,
        scaling=scaling,
        warnings=warnings,
    )
