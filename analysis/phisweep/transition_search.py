"""The search for one transition: bracket it on a small lattice, then follow it to larger ones.

A search is a generator. It yields the settings of the points that it needs, and is sent those
points, so that many searches can share each run of the simulator.
"""

import contextlib
import math
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TypeVar

import numpy as np

from .action_keys import with_values
from .aliases import Json
from .curve import Curve
from .errors import InputError, OverlapError
from .finite_size import Scaling, crossing
from .lengthening import MOST_FACTOR, are_short, factor_for, lengthened, shortfall
from .model import Model
from .point import Point
from .reweighting import Reweighting
from .search_folder import BRACKET_SETTINGS, CRITICAL_RATIO
from .search_lattices import open_axes
from .trial_phases import softest_cost

T = TypeVar("T")
Search = Generator[list[Json], list[Point], T]

BRACKET_POINTS = 9
BRACKET_ROUNDS = 10
EXTENSIONS = 4
HALVINGS = 2


def search(ladder: Sequence[Json], coupling: str) -> Search[Scaling]:
    """`ladder` holds the settings for each size, smallest first."""
    centre, width = yield from _bracket(ladder[0], coupling)
    return (yield from follow(ladder, coupling, centre, width, 1 if coupling == "mass2" else -1))


def follow(
    ladder: Sequence[Json],
    coupling: str,
    centre: float,
    width: float,
    towards_disorder: int,
    view: Callable[[Point], Point] = lambda point: point,
) -> Search[Scaling]:
    """From a first guess to ever larger lattices. The points are analysed as `view` shows them."""
    steps = _follow(ladder, coupling, centre, width, towards_disorder)
    wanted = next(steps)
    while True:
        points = yield wanted
        try:
            wanted = steps.send([view(point) for point in points])
        except StopIteration as end:
            scaling: Scaling = end.value
            return scaling


def _follow(
    ladder: Sequence[Json], coupling: str, centre: float, width: float, towards_disorder: int
) -> Search[Scaling]:
    dimensions, factor = len(open_axes(ladder[0])), 1
    curves: list[Curve] = []
    sizes: list[Json] = []
    for settings in ladder:
        if curves:
            # A histogram's width in the coupling falls as 1/sqrt(V), or a little faster.
            growth = max(settings["lattice"]["size"]) / curves[-1].side
            width = curves[-1].width / growth ** (dimensions / 2 + 0.1)
            factor = factor_for(factor * shortfall(curves[-1].points) * growth**2)
        curve, factor = yield from settled_curve(settings, coupling, centre, width, factor)
        curves.append(curve)
        sizes.append(lengthened(settings, factor))
        if len(curves) > 1:
            centre = yield from _reach_crossing(sizes, curves, centre, towards_disorder)
    return Scaling(curves)


def settled_curve(
    settings: Json, coupling: str, centre: float, width: float, factor: int = 1
) -> Search[tuple[Curve, int]]:
    """From three points, with the factor by which their schedule had to be lengthened."""
    values = [centre - width, centre, centre + width]
    while True:
        longer = lengthened(settings, factor)
        points = yield at_values(longer, coupling, values, width)
        if factor == MOST_FACTOR or not are_short(points):
            return (yield from _overlapping_curve(longer, coupling, points)), factor
        factor = factor_for(factor * max(shortfall(points), 1.25))


def at_values(settings: Json, coupling: str, values: Iterable[float], spacing: float) -> list[Json]:
    """Settings at each value, rounded so that a repeated search asks for the same points."""
    decimals = 1 - math.floor(math.log10(abs(spacing)))
    rounded = [round(float(value), decimals) + 0.0 for value in values]
    return [settings | {"action": with_values(settings["action"], {coupling: x})} for x in rounded]


def first_bracket(settings: Json, coupling: str) -> tuple[float, float]:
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
    soft = -softest_cost(settings)
    return soft, soft - strength * (components + 2) / 6 * action["temperature"] / rigidity


def _bracket(settings: Json, coupling: str) -> Search[tuple[float, float]]:
    """Where xi/L is about critical, and the width of the histograms there."""
    level = CRITICAL_RATIO[len(open_axes(settings))]
    disordered, ordered = first_bracket(settings, coupling)
    for _ in range(BRACKET_ROUNDS):
        values, step = np.linspace(disordered, ordered, BRACKET_POINTS, retstep=True)
        points = yield at_values(settings | BRACKET_SETTINGS, coupling, values, step)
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


def _reach_crossing(
    sizes: Sequence[Json], curves: list[Curve], centre: float, towards_disorder: int
) -> Search[float]:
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
        direction = towards_disorder if large_ratio > small_ratio else -towards_disorder
        small_ends_first = small.high < large.high if direction > 0 else small.low > large.low
        index = curves.index(small if small_ends_first else large)
        curves[index] = yield from _extended(sizes[index], curves[index], direction)
    return centre


def _extended(settings: Json, curve: Curve, direction: int) -> Search[Curve]:
    edge = direction * max(
        direction * point.flat_couplings[curve.coupling] for point in curve.points
    )
    values = [edge + direction * widths * curve.width for widths in (1.5, 3)]
    points = yield at_values(settings, curve.coupling, values, curve.width)
    return (yield from _overlapping_curve(settings, curve.coupling, curve.points + points))


def _overlapping_curve(settings: Json, coupling: str, points: list[Point]) -> Search[Curve]:
    """Halves the gaps between points until their histograms overlap."""
    for _ in range(HALVINGS):
        with contextlib.suppress(OverlapError):
            return Curve(points, coupling)
        values = np.sort([point.flat_couplings[coupling] for point in points])
        gaps = np.diff(values)
        points = points + (
            yield at_values(settings, coupling, values[:-1] + gaps / 2, gaps.min() / 2)
        )
    return Curve(points, coupling)
