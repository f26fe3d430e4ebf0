"""Continuous boundaries, to uniform or modulated order, from the crossings of several sizes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .aliases import Array, Json
from .errors import InputError
from .finite_size import Scaling
from .phase_boundary import CONTINUOUS, UNDECIDED, PhaseBoundary
from .point import Point
from .reweighting import Reweighting
from .search_folder import BRACKET_SETTINGS
from .transition_search import Search, at_values, follow
from .trial_phases import DISORDERED, Wave
from .trial_runs import recording, with_neighbours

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


class Demodulated(Point):
    """A point whose first recorded mode stands for m, and the others for the lowest modes.

    Reweighting and finite-size scaling then hold for modulated order as they are.
    """

    def rows(self, stem: str = "series") -> Array:
        rows = np.array(super().rows(stem))
        m2 = rows["mode_power"][..., 0] / self.volume
        rows["abs_m"], rows["m2"], rows["m4"] = np.sqrt(m2), m2, m2**2
        for axis in self.periodic_sides:
            rows[f"lowest_mode_{axis}"] = rows["mode_power"][..., 1:].mean(axis=-1)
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
        settings | recording(with_neighbours(each))
        for settings, each, keep in zip(ladder, waves, kept, strict=True)
        if keep
    ]


def follow_order(
    ladder: Sequence[Json], coupling: str, rough: PhaseBoundary, omega: float | None
) -> Search[PhaseBoundary]:
    """Refines a boundary to disorder that shows no coexistence. If that fails, it is undecided."""
    sizes = _for_wave(ladder, rough.box.wave) if rough.box else [x | recording([]) for x in ladder]
    centre, towards_disorder = rough.found.mean, 1 if rough.phases[1] == DISORDERED else -1
    (pilot,) = yield at_values(sizes[0] | BRACKET_SETTINGS, coupling, [centre], rough.found.error)

    def view(point: Point) -> Point:
        return Demodulated(**vars(point)) if rough.box else point

    try:
        width = Reweighting([pilot]).width(coupling)
        scaling = yield from follow(sizes, coupling, centre, width, towards_disorder, view)
        found = by_crossings(scaling, rough.phases, omega)
    except InputError as error:
        return replace(rough, evidence=f"{rough.evidence}, but {error}")
    evidence = f"{rough.evidence}; {found.evidence}"
    miss = abs(found.found.mean - rough.found.mean) / math.hypot(
        found.found.error, rough.found.error
    )
    if found.order != CONTINUOUS or miss > MOST_MISS:
        return replace(rough, evidence=f"{evidence}; the crossings give {found.found}")
    # The search has tried modulated order itself, which the points cannot know.
    warnings = rough.warnings + [each for each in found.warnings if "began modulated" not in each]
    return replace(
        rough,
        found=found.found,
        order=CONTINUOUS,
        evidence=evidence,
        scaling=scaling,
        warnings=warnings,
    )
