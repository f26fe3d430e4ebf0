"""The disorder line: where, within the disordered phase, C(r) begins to oscillate as it decays.

Along an axis, C(r) decays with the roots of 1/S(K), K being 4 sin^2(k/2). It oscillates where the
two nearest roots are complex. Near the line the wavelength is too long for a fit in r to see, but
the discriminant passes smoothly through zero.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .aliases import Floats, Json
from .errors import InputError
from .estimate import Estimate
from .fitting import fit
from .phase_boundary import Located
from .point import Point
from .terms import AXES
from .transition_search import Search, at_values
from .trial_runs import NO_MODULATION, steps_of

VALUES = 8
BINS = 64
LEAST_MODES = 6
# The fit reaches this many times the |K| of the roots. Far beyond, 1/S is no parabola.
REACH = 10
# The first values lie this share of the disordered stretch from its end, and then further apart.
NEAREST = 0.005


def _inverse_power(point: Point) -> tuple[Floats, Estimate]:
    """K and 1/S along the axis of least stiffness, averaged over those that equal it."""
    kinds = list(zip(point.model.stiffnesses, -np.array(point.size), strict=True))
    axes = [AXES[axis] for axis, kind in enumerate(kinds) if kind == min(kinds)]
    side = -min(kinds)[1]
    if side // 2 + 1 < LEAST_MODES:
        raise InputError(f"it needs a side of {2 * LEAST_MODES - 2} or more")
    slices = np.mean([point.column(f"slice_correlation_{axis}") for axis in axes], axis=0)
    whole_period = slices[..., np.minimum(np.arange(side), side - np.arange(side))]
    power = Estimate.from_series(np.fft.rfft(whole_period).real)
    return 4 * np.sin(np.pi * np.arange(side // 2 + 1) / side) ** 2, 1 / power


def discriminant(point: Point, cubic: bool = False) -> Estimate:
    """b|b| - 4ac of 1/S = a + bK + cK^2, which is negative where C(r) oscillates.

    With `cubic`, a term in K^3 is fitted too, and counts as a change of b at the roots.
    """
    k2, inverse = _inverse_power(point)

    def coefficients(count: int, degree: int) -> list[Estimate]:
        # Every mode has the same relative error.
        weighted = np.vander(k2[:count], degree + 1, increasing=True) / inverse.mean[:count, None]
        solver = np.linalg.pinv(weighted) / inverse.mean[:count]
        return list(Estimate(solver @ inverse.samples[:count]))

    a, b, c = coefficients(len(k2), 2)
    roots = math.sqrt(abs(a.mean / c.mean))
    a, b, c, *more = coefficients(max(int(np.sum(k2 <= REACH * roots)), LEAST_MODES), 2 + cubic)
    b = b + more[0] * roots**2 if more else b
    return Estimate((b * abs(b) - 4 * a * c).samples)


def _zero(points: Sequence[Point], coupling: str, cubic: bool) -> Estimate:
    x = np.array([point.flat_couplings[coupling] for point in points])
    values = Estimate.stack([discriminant(point, cubic) for point in points])
    start = {"zero": x.mean(), "slope": np.polyfit(x, values.mean, 1)[0]}
    found = fit(lambda zero, slope: slope * (x - zero), values, start, correlated=False)
    scatter = math.sqrt(max(found.chi2 / found.freedom, 1))
    return Estimate.from_shifts(found["zero"].mean, scatter * found["zero"].shifts)


def _measuring(settings: Json, steps: int) -> Json:
    size = max(steps // BINS, 1)
    schedule = {"thermalisation": steps // 4, "measurements": size * BINS, "bin": size}
    observables = ["correlation", NO_MODULATION]
    return settings | {"start": "hot", "observables": observables, "schedule": schedule}


def find_disorder_points(
    settings: Json, coupling: str, near: float, far: float
) -> Search[list[Located]]:
    """Searches a disordered stretch, most closely at its end `near`, which borders on order."""
    values = near + (far - near) * np.geomspace(NEAREST, 1 - NEAREST, VALUES + 2)
    quick = _measuring(settings, steps_of(settings) // 4)
    points = yield at_values(quick, coupling, values, NEAREST * (far - near))
    found = {point.flat_couplings[coupling]: discriminant(point) for point in points}
    signs = {value: np.sign(x.mean) for value, x in found.items() if abs(x.mean) > 2.5 * x.error}
    located = []
    for one, other in itertools.pairwise(signs):
        if signs[one] != signs[other]:
            values, step = np.linspace(one, other, VALUES, retstep=True)
            points = yield at_values(
                _measuring(settings, steps_of(settings)), coupling, values, step
            )
            zero, with_cubic = (_zero(points, coupling, cubic) for cubic in (False, True))
            located.append(Located(zero.mean, zero.error, abs(with_cubic.mean - zero.mean)))
    return located
