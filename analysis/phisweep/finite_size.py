"""Finite-size scaling: crossings, the critical coupling, and exponents."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from .action_keys import with_values
from .corrections import CorrectedLaw, Corrections, OmegaPrior, too_few_sizes
from .curve import Curve, find_root
from .display import shown_as_table
from .errors import InputError, OverlapError
from .estimate import Estimate, with_error
from .fitting import Fit, fit, fit_power_law
from .point import Point

# Both are independent of L at a critical point, but for corrections that fall as L^-omega.
RATIOS = ("xi_over_L", "binder")
# omega by dimension. It is 0.76 to 0.83 in 3D for N = 1 to 4, and 0 means a logarithm.
OMEGA = {2: 1.75, 3: 0.8, 4: 0.0}
# Crossings whose fit is less likely than this give no critical point.
LEAST_P_VALUE = 1e-4
# Each exponent, from the power of L by which its quantity grows.
EXPONENT_OF_POWER: dict[str, Callable[[Estimate], Estimate]] = {
    "nu": lambda power: 1 / power,
    "nu_binder": lambda power: 1 / power,
    "eta": lambda power: 2 - power,
    "beta_over_nu": lambda power: -power,
}


@shown_as_table("ratio", "sides", "coupling", "value")
@dataclass(frozen=True)
class Crossing:
    ratio: str
    sides: tuple[int, int]
    coupling: Estimate
    value: Estimate


@shown_as_table("mean", "error", "statistical_error", "drift", "fit.quality")
@dataclass(frozen=True)
class CriticalPoint:
    """`drift` is the distance from the largest lattices' crossing to the extrapolated one."""

    coupling: Estimate
    drift: float
    fit: Fit
    crossings: list[Crossing]

    @property
    def mean(self) -> float:
        return float(self.coupling.mean)

    @property
    def statistical_error(self) -> float:
        """Widened if the crossings scatter more than their errors allow."""
        scatter = self.fit.chi2 / self.fit.freedom if self.fit.freedom else 1
        return float(self.coupling.error * math.sqrt(max(scatter, 1)))

    @property
    def error(self) -> float:
        return math.hypot(self.statistical_error, self.drift)

    def __str__(self) -> str:
        return with_error(self.mean, self.error)


@shown_as_table("value", "sides", "fit.quality")
@dataclass(frozen=True)
class Exponent:
    """An exponent, and the power law in L that gives it."""

    value: Estimate
    sides: list[int]
    data: Estimate
    fit: Fit


@dataclass(frozen=True)
class CorrectedExponent(Exponent):
    """The error of `value` includes the corrections to scaling, which `plain` ignores."""

    name: str
    plain: Estimate
    law: CorrectedLaw

    @property
    def statistical_error(self) -> float:
        return float(self.value.error * self.law.statistical_error / self.fit["exponent"].error)

    @property
    def warnings(self) -> list[str]:
        return too_few_sizes(self.sides) + self.fit.warnings(f"the power law of {self.name}")

    @property
    def method(self) -> str:
        return (
            f"{self.fit.quality} from L = {self.law.least_side}, {self.law.omega}; "
            f"statistical {self.statistical_error:.2g}; without corrections {self.plain}"
        )


def crossing(small: Curve, large: Curve, ratio: str) -> Crossing | None:
    """Where a ratio is the same on two lattices, if that lies in the range of both curves."""
    coupling = find_root(
        lambda value: large.at(value)[ratio] - small.at(value)[ratio],
        max(small.low, large.low),
        min(small.high, large.high),
    )
    if coupling is None:
        return None
    return Crossing(ratio, (small.side, large.side), coupling, small.at(coupling)[ratio])


class Scaling:
    """Lattices of one shape and several sizes, near a continuous transition in one coupling."""

    def __init__(self, curves: Iterable[Curve]) -> None:
        self.curves = sorted(curves, key=lambda curve: curve.side)
        if len(self.curves) < 2:
            raise InputError("finite-size scaling needs two sizes at least")
        self.coupling = self.curves[0].coupling
        first, *others = (curve.points[0] for curve in self.curves)
        # A film keeps its thickness, and has the transition of the axes that grow.
        growing = [
            axis
            for axis, boundary in enumerate(first.boundaries)
            if not boundary.is_wall or any(x.size[axis] != first.size[axis] for x in others)
        ]
        self.dimensions = len(growing)
        if "xi_over_L" not in self.curves[0].at(self.curves[0].low):
            raise InputError("finite-size scaling needs xi: a periodic axis, and an m that is free")
        common = _model_and_shape(first, self.coupling, growing)
        for point in others:
            if _model_and_shape(point, self.coupling, growing) != common:
                raise InputError(
                    f"{first.id} and {point.id} differ in more than {self.coupling} and the "
                    "lattice's scale; select points that do not"
                )

    @classmethod
    def of(cls, points: Iterable[Point], coupling: str, least_side: int = 0) -> "Scaling":
        by_size: dict[tuple[int, ...], list[Point]] = {}
        for point in points:
            if point.side >= least_side:
                by_size.setdefault(point.size, []).append(point)
        return cls(Curve(each, coupling) for each in by_size.values())

    @property
    def warnings(self) -> list[str]:
        return [f"at L = {curve.side}: {each}" for curve in self.curves for each in curve.warnings]

    def pairs(self) -> list[tuple[Curve, Curve]]:
        """(small, large) pairs: each lattice with the smaller one nearest to half its side."""
        return [
            (min(self.curves[:index], key=lambda c: abs(math.log(2 * c.side / large.side))), large)
            for index, large in enumerate(self.curves)
            if index > 0
        ]

    def crossings(self, ratio: str = "xi_over_L") -> list[Crossing]:
        """The crossing of each pair that has one in its range, smallest lattices first."""
        if ratio not in RATIOS:
            raise InputError(f"{ratio} has no crossings; use {' or '.join(RATIOS)}")
        return [found for pair in self.pairs() if (found := crossing(*pair, ratio))]

    def last_crossing(self, ratio: str = "xi_over_L") -> Crossing:
        if not (crossings := self.crossings(ratio)):
            raise OverlapError(
                f"the curves of {ratio} do not cross in the range that was simulated"
            )
        return crossings[-1]

    def exponents(
        self, omega: float | None = None, omega_error: float | None = None
    ) -> dict[str, CorrectedExponent]:
        """Powers of L at infinite L, each size being taken at the xi/L of the last crossing.

        That needs no critical coupling. `nu` is from the slope of xi/L, and `nu_binder` from that
        of `binder`. `omega` and its error are the prior for the leading correction's exponent.
        """
        level = self.last_crossing().value.mean
        prior = OmegaPrior.about(self._omega(omega), omega_error)
        places = [(curve, curve.where("xi_over_L", level)) for curve in self.curves]
        sides = [curve.side for curve in self.curves]
        values = [curve.at(place) for curve, place in places]
        quantities = {
            "nu": [curve.slope("xi_over_L", place) for curve, place in places],
            "nu_binder": [curve.slope("binder", place) for curve, place in places],
            "eta": [each["susceptibility"] for each in values],
            "beta_over_nu": [each["abs_m"] for each in values],
        }
        data = {name: abs(Estimate.stack(each)) for name, each in quantities.items()}
        powers = {name: fit_power_law(sides, each)["exponent"] for name, each in data.items()}
        # The susceptibility's background is a constant, beside a singular part in L^(2 - eta).
        background = min(max(powers["eta"].mean, 1), 2)
        binder = Estimate.stack([each["binder"] for each in values])
        corrections = Corrections(
            sides, prior, [binder, data["nu_binder"] / data["nu"]], background
        )

        def exponent(name: str) -> CorrectedExponent:
            law = corrections.fit(data[name])
            value, plain = map(EXPONENT_OF_POWER[name], (law.fit["exponent"], powers[name]))
            return CorrectedExponent(value, sides, data[name], law.fit, name, plain, law)

        return {name: exponent(name) for name in data}

    def _omega(self, given: float | None) -> float:
        if given is None and self.dimensions not in OMEGA:
            raise InputError("there is no transition in one dimension")
        return OMEGA[self.dimensions] if given is None else given

    def critical_point(self, omega: float | None = None) -> CriticalPoint:
        """Extrapolates the last crossings of both ratios to one coupling at infinite L."""
        omega = self._omega(omega)
        by_ratio = [self.crossings(ratio) for ratio in RATIOS]
        if len(by_ratio[0]) < 2:
            raise OverlapError(
                "the drift needs two crossings of xi/L, so three sizes whose ranges hold them"
            )
        found = self._extrapolate(by_ratio, [omega])
        if found.fit.p_value <= 0.05 and len(by_ratio[0]) >= 3:
            # The lattice adds corrections in L^-2, which lambda makes large on small ones.
            found = self._extrapolate(by_ratio, [omega, max(2, 2 * omega)])
        if found.fit.p_value < LEAST_P_VALUE:
            last = by_ratio[0][-1].coupling
            raise InputError(
                f"the crossings do not follow one drift ({found.fit.quality}), so they give no "
                f"critical point; use larger lattices. The last is at {self.coupling} = {last}"
            )
        return found

    def _extrapolate(self, by_ratio: list[list[Crossing]], omegas: list[float]) -> CriticalPoint:
        """Fits the last len(omegas) + 2 crossings of each ratio, with an amplitude per omega."""
        last = by_ratio[0][-1]
        inverse_nu = self._inverse_nu(last)
        fitted = [group[-len(omegas) - 2 :] for group in by_ratio if len(group) > len(omegas)]
        crossings = [each for group in fitted for each in group]
        drifts = {
            f"{group[0].ratio} L^-{omega}": [
                (each.ratio == group[0].ratio)
                * _drift_shape(*each.sides, omega, inverse_nu)
                / _drift_shape(*last.sides, omega, inverse_nu)
                for each in crossings
            ]
            for group in fitted
            for omega in omegas
        }
        shapes = np.array(list(drifts.values()))
        found = fit(
            lambda critical, *amplitudes: critical + amplitudes @ shapes,
            Estimate.stack([each.coupling for each in crossings]),
            {"critical": last.coupling.mean} | dict.fromkeys(drifts, 0),
            correlated=True,
        )
        drift = abs(found["critical"].mean - last.coupling.mean)
        return CriticalPoint(found["critical"], float(drift), found, crossings)

    def _inverse_nu(self, place: Crossing) -> float:
        """1/nu from the two slopes at a crossing, kept in its physical range of about 1 to d."""
        small, large = (
            curve.slope(place.ratio, place.coupling.mean).mean
            for curve in self.curves
            if curve.side in place.sides
        )
        measured = math.log(abs(large / small)) / math.log(place.sides[1] / place.sides[0])
        return min(max(measured, 0.9), self.dimensions)


def _model_and_shape(point: Point, coupling: str, growing: list[int]) -> object:
    shape = [round(point.size[axis] / point.side, 9) for axis in growing]
    return shape, point.components, point.boundaries, with_values(point.couplings, {coupling: 0})


def _drift_shape(small: int, large: int, omega: float, inverse_nu: float) -> float:
    """Up to a factor, the t at which R* + a t L^(1/nu) + b L^-omega is equal on two sides."""
    corrections = special.boxcox(large, -omega) - special.boxcox(small, -omega)
    return float(corrections / (large**inverse_nu - small**inverse_nu))
