"""Fits of C(r) with the two poles that `lambda` gives the propagator.

They are real on one side of the disorder line, and complex conjugates on the other, where C(r)
oscillates. One formula covers both, since it is smooth in q^2:

    f(r) = exp(-m r) (cosine cos(q r) + sine sin(q r)/q),    C(r) = f(r) + sign f(L - r).

For q^2 < 0 that is a sum of two exponentials, with the masses m - |q| and m + |q|.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Array, Floats
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit

# The jackknife has too few blocks to estimate the covariance of more distances than this.
MOST_DISTANCES = 20
LEAST_DISTANCES = 5
# q^2 must exceed this many errors before C(r) is said to oscillate.
SIGNIFICANCE = 3


@dataclass(frozen=True)
class PolePair:
    """`fit` has `mass`, `wave_number2`, `cosine` and `sine`, from C(r) at `distances`."""

    distances: Array
    fit: Fit

    @property
    def wave_number2(self) -> Estimate:
        """q^2, which passes through 0 at the disorder line."""
        return self.fit["wave_number2"]

    @property
    def oscillates(self) -> bool:
        return bool(self.wave_number2.mean > SIGNIFICANCE * self.wave_number2.error)

    @property
    def nearly_meet(self) -> bool:
        """Whether no oscillation shows, yet the poles are so close that no distance parts them."""
        least = self.wave_number2.mean - self.wave_number2.error
        return not self.oscillates and bool(least > -(self.fit["mass"].mean ** 2) / 9)

    def as_damped_wave(self) -> Fit:
        """The same fit as `amplitude` exp(-`mass` r) cos(`wave_number` r + `phase`)."""
        q = self.wave_number2**0.5
        cosine, sine = self.fit["cosine"], self.fit["sine"] / q
        parameters = {
            "amplitude": (cosine**2 + sine**2) ** 0.5,
            "mass": self.fit["mass"],
            "wave_number": q,
            "phase": Estimate(np.unwrap(np.arctan2(-sine.samples, cosine.samples))),
        }
        return Fit(parameters, self.fit.chi2, self.fit.freedom)


def _waves(r: Array, side: int, sign: int, mass: ArrayLike, wave_number2: ArrayLike) -> Floats:
    """The factors of `cosine` and `sine` in C(r), along a last axis."""
    m = np.abs(mass)
    # A real pole beyond the mass would make C(r) grow, and overflow.
    q = np.sqrt(np.maximum(wave_number2, -(m**2)) + 0j) + 1e-7

    def f(x: Array) -> Array:
        plus, minus = np.exp((1j * q - m) * x), np.exp((-1j * q - m) * x)
        return np.stack([(plus + minus) / 2, (plus - minus) / (2j * q)], axis=-1).real

    return np.asarray(f(r) + sign * f(side - r))


def _start(data: Estimate, r: Array, side: int, sign: int) -> dict[str, float]:
    """The best of a grid in m and q, since chi2 has many minima. The amplitudes are linear."""
    masses = np.geomspace(0.3 / r[-1], 2.5, 12)[:, None]
    q = np.linspace(0, np.pi, min(2 * r[-1] + 8, 200), endpoint=False)
    q2 = np.hstack([q**2 + 0 * masses, -((masses * [0.4, 0.7, 0.9]) ** 2)])
    m, q2 = (each.reshape(-1, 1) for each in np.broadcast_arrays(masses, q2))
    design, target = _waves(r, side, sign, m, q2) / data.error[:, None], data.mean / data.error
    amplitudes = np.linalg.pinv(design) @ target
    misses = np.einsum("gra,ga->gr", design, amplitudes) - target
    best = np.argmin((misses**2).sum(axis=1))
    cosine, sine = amplitudes[best]
    return {"mass": m[best, 0], "wave_number2": q2[best, 0], "cosine": cosine, "sine": sine}


def _thinned(first: int, last: int) -> Array:
    """Unevenly spaced, so that no wave can pass for another."""
    count = min(last - first + 1, MOST_DISTANCES)
    skipped = (last - first + 1 - count) * np.linspace(0, 1, count) ** 2
    return np.asarray(first + np.arange(count) + skipped.round().astype(int))


def _fit_range(slices: Estimate, side: int, sign: int, first: int, last: int) -> PolePair:
    if last - first + 1 < LEAST_DISTANCES:
        raise InputError(f"a fit of two poles needs {LEAST_DISTANCES} distances or more")
    r = _thinned(first, last)
    data = slices[r]
    if not (data.error > 0).all():
        raise InputError("the values to fit do not all have errors; measure for longer")

    def model(mass: float, wave_number2: float, cosine: float, sine: float) -> Floats:
        return np.asarray(_waves(r, side, sign, mass, wave_number2) @ [cosine, sine])

    found = fit(model, data, _start(data, r, side, sign), correlated=True)
    mass = found["mass"] * np.sign(found["mass"].mean)
    return PolePair(r, Fit(found.parameters | {"mass": mass}, found.chi2, found.freedom))


def fit_poles(
    slices: Estimate, side: int, sign: int = 1, distances: tuple[int, int] | None = None
) -> PolePair:
    """Without `distances`, it begins at the first distance that the later ones predict to two
    errors, and ends well beyond the signal, which may be passing through 0.
    """
    # The middle of an antiperiodic axis is 0 in every row, so it has no error and says nothing.
    reach = min(len(slices.mean) - 1, side // 2 if sign > 0 else (side - 1) // 2)
    if distances is not None:
        return _fit_range(slices, side, sign, distances[0], min(distances[1], reach))
    signal = np.flatnonzero(np.abs(slices.mean) > 4 * slices.error).max(initial=0)
    last = min(reach, 3 * int(signal) // 2 + LEAST_DISTANCES)
    found = _fit_range(slices, side, sign, 0, last)
    for first in range(1, min(last - LEAST_DISTANCES + 1, signal - 2) + 1):
        narrower = _fit_range(slices, side, sign, first, last)
        if found.fit.chi2 - narrower.fit.chi2 < 4 and found.fit.p_value > 0.001:
            break
        found = narrower
    if found.fit.p_value <= 0.001:
        raise InputError(f"no range of C(r) fits two poles: the last has {found.fit.quality}")
    return found
