"""The exponent of a power law in L at infinite L, with an error that includes its corrections.

The local exponent d log y/d log L is the true one plus a series in the leading irrelevant coupling,
the analytic background and the lattice's L^-2. A few sizes cannot fix all those amplitudes, so each
has a Gaussian prior. An *ansatz* chooses omega and the two lengths that scale the series. With a
smallest size that follows it, it makes a linear fit. All such fits are averaged by their evidence.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import integrate, special

from .aliases import Floats
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit

# The irrelevant coupling falls from 1 to 0. Each of its powers shifts an exponent about this much.
IRRELEVANT_SHIFT = 0.1
# Where it is marginal, a quantity gains a factor of log L to a power of about this size.
MARGINAL_SHIFT = 0.5
# The lengths that are tried, with their prior weights.
IRRELEVANT_LENGTHS = {0.25: 2, 1: 2, 4: 2, 16: 2, 64: 1}
LATTICE_LENGTHS = {0.75: 4, 1.5: 4, 3: 2, 6: 1}
# A size that does not follow the series may be off by about this fraction.
STRAY = 0.1
# Fewer sizes, or a smaller ratio of the largest to the smallest, cannot tell the corrections apart.
ENOUGH_SIZES = 5
ENOUGH_SPAN = 3
RELATIVE_OMEGA_ERROR = 0.25


@dataclass(frozen=True)
class OmegaPrior:
    """Log-normal about `centre`, with the relative width error/centre. 0 stands for logarithms."""

    centre: float
    error: float

    @classmethod
    def about(cls, centre: float, error: float | None = None) -> "OmegaPrior":
        if not 0 <= centre <= 10:
            raise InputError("omega must be from 0 to 10")
        if error is not None and not 0 <= error <= centre:
            raise InputError(f"the error of omega must be from 0 to omega, which is {centre:g}")
        return cls(centre, RELATIVE_OMEGA_ERROR * centre if error is None else error)

    def nodes(self) -> dict[float, float]:
        """Values of omega, and their weights."""
        if self.error == 0:
            return {self.centre: 1}
        places, weights = special.roots_hermitenorm(5)
        omegas = self.centre * np.exp(places * self.error / self.centre)
        return dict(zip(omegas, weights, strict=True))

    def __str__(self) -> str:
        return f"omega = {self.centre:g} +- {self.error:.2g}" if self.centre else "logarithms"


@dataclass(frozen=True)
class CorrectedLaw:
    """The error of `fit["exponent"]` is the whole one, of which `statistical_error` is a part.

    `fitted` has the corrections at each size, and `least_side` is the likeliest smallest size that
    follows them. `log_amplitude` takes the uncorrected law through the largest size.
    """

    fit: Fit
    statistical_error: float
    fitted: Floats
    least_side: int
    omega: OmegaPrior


def too_few_sizes(sides: Sequence[int]) -> list[str]:
    if len(sides) >= ENOUGH_SIZES and max(sides) >= ENOUGH_SPAN * min(sides):
        return []
    return [
        f"too few sizes: {len(sides)} from L = {min(sides)} to {max(sides)} cannot show the "
        "corrections to scaling, so the exponents' errors rest on how large those usually are; "
        f"use {ENOUGH_SIZES} or more that span a factor of {ENOUGH_SPAN} or more"
    ]


class Corrections:
    """The corrections to scaling that all quantities of one model share, on ascending `sides`."""

    def __init__(
        self,
        sides: Sequence[int],
        omega: OmegaPrior,
        ratios: Iterable[Estimate] = (),
        background: float = 2,
    ) -> None:
        """`ratios` tend to constants. The analytic background falls as L^-`background`.

        In a slow crossover the terms can cancel, and leave a good power law with a wrong exponent.
        The drift of a ratio cannot be taken for an exponent, and so shows how large the terms are.
        """
        self.sides, self.omega = list(sides), omega
        choices = omega.nodes().items(), IRRELEVANT_LENGTHS.items(), LATTICE_LENGTHS.items()
        values, weights = np.moveaxis(np.array(list(itertools.product(*choices))), -1, 0)
        self._designs = _designs(np.log(sides), background, *values.T[..., None])
        prior = informed = np.log(weights).sum(axis=1)
        for ratio in ratios:
            fits = _Fits(np.delete(self._designs, 1, axis=-1), _logarithm(ratio), free=1)
            informed = informed + special.logsumexp(fits.log_evidence, axis=0)
        # On a few sizes a ratio can be flat by accident, so there it may only widen an error.
        self._log_weights = [informed, prior] if too_few_sizes(sides) else [informed]

    def fit(self, data: Estimate) -> CorrectedLaw:
        logs = _logarithm(data)
        fits = _Fits(self._designs, logs, free=2)
        weights = (special.softmax(each + fits.log_evidence) for each in self._log_weights)
        laws = (self._averaged(fits, logs, each) for each in weights)
        return max(laws, key=lambda law: law.fit["exponent"].error)

    def _averaged(self, fits: "_Fits", logs: Estimate, weights: Floats) -> CorrectedLaw:
        def average(values: Floats) -> Floats:
            return np.tensordot(weights, values, axes=2)

        log_at_largest, exponent = Estimate(average(fits.estimators)[:2] @ logs.samples)
        variance = average(fits.variances[..., 1] + (fits.best[..., 1] - exponent.mean) ** 2)
        statistical = float(exponent.error)
        widening = max(math.sqrt(variance) / statistical, 1)
        exponent = Estimate.from_shifts(exponent.mean, widening * exponent.shifts)
        log_amplitude = log_at_largest - exponent * math.log(self.sides[-1])
        found = {"log_amplitude": log_amplitude, "exponent": exponent}
        return CorrectedLaw(
            Fit(found, float(average(fits.chi2)), len(self.sides) - 2),
            statistical,
            np.exp(average(fits.fitted)),
            self.sides[weights.sum(axis=1).argmax()],
            self.omega,
        )


class _Fits:
    """Linear fits, indexed by the number of small sizes that stray and then by the ansatz.

    All parameters but the first `free` have a standard normal prior, which is one more row of data.
    """

    def __init__(self, designs: Floats, data: Estimate, free: int) -> None:
        count, parameters = designs.shape[1:]
        # The three largest sizes always follow the series.
        strays = np.tri(max(count - 2, 1), count, -1)
        errors = np.hypot(data.error, STRAY * strays)[:, None]
        rows = designs / errors[..., None]
        priors = np.tile(np.eye(parameters)[free:], (*rows.shape[:2], 1, 1))
        q, r = np.linalg.qr(np.concatenate([rows, priors], axis=-2))
        inverse = np.linalg.inv(r)
        self.estimators = inverse @ (q[..., :count, :] / errors[..., None]).swapaxes(-1, -2)
        self.best = self.estimators @ data.mean
        self.variances = (inverse**2).sum(axis=-1)
        self.fitted = (designs @ self.best[..., None])[..., 0]
        self.chi2 = (((self.fitted - data.mean) / errors) ** 2).sum(axis=-1)
        self.chi2 += (self.best[..., free:] ** 2).sum(axis=-1)
        log_volume = np.log(abs(np.diagonal(r, axis1=-2, axis2=-1))).sum(axis=-1)
        self.log_evidence = -self.chi2 / 2 - log_volume - np.log(errors).sum(axis=-1)


def _logarithm(data: Estimate) -> Estimate:
    logs = Estimate(np.log(np.abs(data.samples)))
    if not (np.isfinite(logs.samples).all() and (logs.error > 0).all()):
        raise InputError("the values to fit do not all exist and have errors; measure for longer")
    return logs


def _designs(
    log_sides: Floats, background: float, omega: Floats, irrelevant: Floats, lattice: Floats
) -> Floats:
    """For each ansatz and size, what the amplitude, the exponent and each term add to log y."""
    steps = 8
    grid = np.append(np.linspace(log_sides[:-1], log_sides[1:], steps, False).T, log_sides[-1])
    sides = np.exp(grid)
    # The one-loop flow of the irrelevant coupling: L^-omega at large L, or 1/log L if omega is 0.
    u = 1 / (1 + np.where(omega > 0, (sides / irrelevant) ** omega, np.log1p(sides / irrelevant)))
    a2 = (lattice / sides) ** 2
    shift = np.where(omega > 0, IRRELEVANT_SHIFT, MARGINAL_SHIFT)
    irrelevant_terms = [shift * u**order for order in (1, 2, 3)]
    local = [np.ones_like(u), *irrelevant_terms, a2 ** (background / 2), a2, u * a2, a2**2]
    shapes = integrate.cumulative_trapezoid(local, grid, initial=0)[..., ::steps]
    return np.stack([np.ones_like(shapes[0]), *(shapes - shapes[..., -1:])], axis=-1)
