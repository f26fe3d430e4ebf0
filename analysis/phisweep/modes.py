"""C(k, t): how Fourier amplitudes in equilibrium are correlated in time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from .aliases import Floats
from .errors import InputError
from .estimate import BLOCKS, Estimate
from .point import Point

MOST_LAGS = 2000
# Fewer replicas than this are also cut in time, to give the jackknife enough blocks.
LEAST_BLOCKS = 16
LEAST_ROWS = 2 * LEAST_BLOCKS

Wave = tuple[int, ...]


@dataclass(frozen=True)
class ModeCorrelation:
    """`values` is C(k, t) at the lags `times`, summed over components.

    It is the mean over `waves`, which the lattice's symmetry makes equal. `eigenvalues` holds
    4 sin^2(k_i/2) for each axis, and `k` is |k|, both with lengths in sites.
    """

    waves: list[Wave]
    k: float
    eigenvalues: Floats
    times: Floats
    values: Estimate

    @property
    def name(self) -> str:
        return f"({', '.join(map(str, self.waves[0]))})"

    @property
    def susceptibility(self) -> Estimate:
        """C(k, 0)."""
        return self.values[0]

    @property
    def normalised(self) -> Estimate:
        return Estimate(self.values.samples / self.values.samples[0])


def _correlation(amplitudes: Floats, waves: int) -> Estimate:
    """The connected correlation of real series of shape (rows, replicas, parts), over `waves`."""
    rows, replicas = amplitudes.shape[:2]
    lags = np.arange(min(rows // 2, MOST_LAGS) + 1)
    deviations = amplitudes - amplitudes.mean(axis=(0, 1))
    stretches = np.array_split(np.arange(rows), math.ceil(LEAST_BLOCKS / replicas))
    sums, counts = [], []
    # A block holds the pairs of rows whose earlier one lies in its stretch of its replicas.
    for group in np.array_split(deviations, min(replicas, BLOCKS), axis=1):
        for start, end in ((stretch[0], stretch[-1] + 1) for stretch in stretches):
            length = fft.next_fast_len(int(end - start + lags[-1]), real=True)
            earlier = fft.rfft(group[start:end], length, axis=0)
            later = fft.rfft(group[start : end + lags[-1]], length, axis=0)
            sums.append(fft.irfft(np.sum(earlier.conj() * later, axis=(1, 2)), length)[lags])
            counts.append(np.clip(rows - lags - start, 0, end - start) * group.shape[1] * waves)
    total, count = np.sum(sums, axis=0), np.sum(counts, axis=0)
    return Estimate(np.vstack([total / count, (total - sums) / (count - counts)]).T)


def _amplitudes(point: Point) -> dict[Wave, Floats]:
    """The real and imaginary parts of each wave's components, of shape (rows, replicas, parts)."""
    found = {}
    uniform = (0,) * len(point.size)
    has_uniform_wave = all(each.allows_uniform_field for each in point.boundaries)
    if has_uniform_wave:
        found[uniform] = point.column("m") * point.volume**0.5
    if options := point.options("modes"):
        shape = (*point.rows().shape, len(options["waves"]), point.components)
        parts = [point.column(name).reshape(shape) for name in ("mode_re", "mode_im")]
        for index, wave in enumerate(options["waves"]):
            found[tuple(wave)] = np.concatenate([part[:, :, index] for part in parts], axis=-1)
    if has_uniform_wave and point.conserves_field:
        del found[uniform]
    return found


def _eigenvalues(point: Point, wave: Sequence[int]) -> Floats:
    axes = zip(point.boundaries, wave, point.size, strict=True)
    return np.array([boundary.eigenvalue(n, side) for boundary, n, side in axes])


def _symmetry_class(point: Point, wave: Wave) -> object:
    """Equal for waves that a permutation or a reflection of equal axes turns into each other."""
    if point.settings.get("couplings"):
        return wave
    eigenvalues = _eigenvalues(point, wave).round(12).tolist()
    stiffnesses = point.model.stiffnesses
    axes = zip(point.size, point.boundaries, stiffnesses, eigenvalues, strict=True)
    return tuple(sorted(map(repr, axes)))


def mode_correlations(point: Point) -> list[ModeCorrelation]:
    """C(k, t) for the waves of the `modes` observable, and from `m` for k = 0, by rising k."""
    point.require_no_ramp("C(k, t)")
    if not point.samples or not point.evenly_spaced or point.bin > 1:
        raise InputError(f"{point.id}: C(k, t) needs evenly spaced thermal rows, without bins")
    if point.multicanonical:
        raise InputError(f"{point.id} is multicanonical, and C(k, t) needs a plain chain")
    if len(point.rows()) < LEAST_ROWS:
        raise InputError(f"{point.id}: C(k, t) needs {LEAST_ROWS} rows or more")
    amplitudes = _amplitudes(point)
    if not amplitudes:
        raise InputError(f'{point.id} has no wave that decays; add "modes" to its observables')
    classes: dict[object, list[Wave]] = {}
    for wave in amplitudes:
        classes.setdefault(_symmetry_class(point, wave), []).append(wave)
    row_time = float(np.diff(point.times()[:2])[0])
    found = []
    for waves in classes.values():
        values = _correlation(np.concatenate([amplitudes[w] for w in waves], axis=-1), len(waves))
        eigenvalues = _eigenvalues(point, waves[0])
        k = float(np.linalg.norm(2 * np.arcsin(np.sqrt(eigenvalues) / 2)))
        times = row_time * np.arange(len(values.mean), dtype=np.float64)
        found.append(ModeCorrelation(waves, k, eigenvalues, times, values))
    return sorted(found, key=lambda each: each.k)
