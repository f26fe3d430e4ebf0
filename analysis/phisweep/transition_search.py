"""The search for one transition: bracket it on a small lattice, then follow it to larger ones.

A search is a generator. It yields the settings of the points that it needs, and is sent those
points, so that many searches can share each run of the simulator.
"""

import contextlib
import math
from collections.abc import Generator, Iterable, Sequence
from typing import TypeVar

import numpy as np

from .aliases import Json
from .curve import Curve
from .errors import InputError, OverlapError
from .finite_size import Scaling, crossing
from .model import Model
from .point import Point
from .reweighting import Reweighting
from .search_folder import BRACKET_SETTINGS

T = TypeVar("T")
Search = Generator[list[Json], list[Point], T]

# Roughly xi/L at a critical point, by dimension. It only guides the bracket.
CRITICAL_RATIO = {2: 0.9, 3: 0.62, 4: 0.55}
BRACKET_POINTS = 9
BRACKET_ROUNDS = 10
EXTENSIONS = 4
HALVINGS = 2


def search(ladder: Sequence[Json], coupling: str) -> Search[Scaling]:
    """`ladder` holds the settings for each size, smallest first."""
    centre, width = yield from _bracket(ladder[0], coupling)
    dimensions = len(ladder[0]["lattice"]["size"])
    curves: list[Curve] = []
    for settings in ladder:
        if curves:
            # A histogram's width in the coupling falls as 1/sqrt(V), or a little faster.
            growth = max(settings["lattice"]["size"]) / curves[-1].side
            width = curves[-1].width / growth ** (dimensions / 2 + 0.1)
        values = [centre - width, centre, centre + width]
        points = yield _at(settings, coupling, values, width)
        curves.append((yield from _overlapping_curve(settings, coupling, points)))
        if len(curves) > 1:
            centre = yield from _reach_crossing(ladder, curves, centre)
    return Scaling(curves)


def _at(settings: Json, coupling: str, values: Iterable[float], spacing: float) -> list[Json]:
    """Settings at each value, rounded so that a repeated search asks for the same points."""
    decimals = 1 - math.floor(math.log10(abs(spacing)))
    return [
        settings | {"action": settings["action"] | {coupling: round(float(value), decimals) + 0.0}}
        for value in values
    ]


def _first_bracket(settings: Json, coupling: str) -> tuple[float, float]:
    """A value that should be disordered, and one that should be ordered."""
    action, lattice = settings["action"], settings["lattice"]
    dimensions, components = len(lattice["size"]), lattice["components"]
    if coupling == "kappa":
        return 0.25 / dimensions, components / dimensions
    # Hartree's shift of the mass, with a rough <phi^2> of the massless field.
    model = Model.from_couplings(dimensions, action)
    rigidity = dimensions * (max(map(abs, model.stiffnesses)) + 2 * abs(model.lambda_))
    # Further terms count as if they were quartic: a bracket that misses is widened.
    further = sum(abs(term.factor * value) for term, value in model.further_terms.items())
    strength = abs(model.gamma) + 24 * further
    return 0, -strength * (components + 2) / 6 * action["temperature"] / rigidity


def _bracket(settings: Json, coupling: str) -> Search[tuple[float, float]]:
    """Where xi/L is about critical, and the width of the histograms there."""
    level = CRITICAL_RATIO[len(settings["lattice"]["size"])]
    disordered, ordered = _first_bracket(settings, coupling)
    for _ in range(BRACKET_ROUNDS):
        values, step = np.linspace(disordered, ordered, BRACKET_POINTS, retstep=True)
        points = yield _at(settings | BRACKET_SETTINGS, coupling, values, step)
        ratios = np.nan_to_num([point["xi"].mean / point.side for point in points])
        first = int(np.argmax(ratios > level))
        span = ordered - disordered
        if ratios[first] <= level:
            disordered, ordered = ordered - step, ordered + 2 * span
        elif first == 0:
            disordered, ordered = disordered - 2 * span, disordered + step
        else:
            pair = slice(first - 1, first + 1)
            width = min(Reweighting([point]).width(coupling) for point in points[pair])
            if abs(step) < 3 * width:
                return float(np.interp(level, ratios[pair], values[pair])), width
            disordered, ordered = values[first - 1] - step / 2, values[first] + step / 2
    raise InputError(
        f"no continuous transition to a uniform order was found in {BRACKET_ROUNDS} rounds; "
        f"the last tried {coupling} from {values[0]:.6g} to {values[-1]:.6g}"
    )


def _reach_crossing(sizes: Sequence[Json], curves: list[Curve], centre: float) -> Search[float]:
    """Adds points until the last pair of curves crosses, and returns the next size's centre."""
    for extension in range(EXTENSIONS + 1):
        small, large = Scaling(curves).pairs()[-1]
        if found := crossing(small, large, "xi_over_L"):
            return float(found.coupling.mean) if found.coupling.error < large.width else centre
        if extension == EXTENSIONS:
            break
        # xi/L grows with L in the ordered phase, and falls with L in the disordered one.
        large_ratio, small_ratio = (
            curve.at(min(max(centre, curve.low), curve.high))["xi_over_L"].mean
            for curve in (large, small)
        )
        towards_disorder = 1 if large.coupling == "mass2" else -1
        direction = towards_disorder if large_ratio > small_ratio else -towards_disorder
        small_ends_first = small.high < large.high if direction > 0 else small.low > large.low
        index = curves.index(small if small_ends_first else large)
        curves[index] = yield from _extended(sizes[index], curves[index], direction)
    return centre


def _extended(settings: Json, curve: Curve, direction: int) -> Search[Curve]:
    edge = direction * max(direction * point.couplings[curve.coupling] for point in curve.points)
    values = [edge + direction * widths * curve.width for widths in (1.5, 3)]
    points = yield _at(settings, curve.coupling, values, curve.width)
    return (yield from _overlapping_curve(settings, curve.coupling, curve.points + points))


def _overlapping_curve(settings: Json, coupling: str, points: list[Point]) -> Search[Curve]:
    """Halves the gaps between points until their histograms overlap."""
    for _ in range(HALVINGS):
        with contextlib.suppress(OverlapError):
            return Curve(points, coupling)
        values = np.sort([point.couplings[coupling] for point in points])
        gaps = np.diff(values)
        points = points + (yield _at(settings, coupling, values[:-1] + gaps / 2, gaps.min() / 2))
    return Curve(points, coupling)
