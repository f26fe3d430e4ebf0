"""The autocorrelation function and its integrated time (Wolff, Comput. Phys. Commun. 156, 143)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from .aliases import Floats
from .errors import InputError

# Wolff's parameter S for the automatic window. The simulator's summary uses the same value.
TAIL_FACTOR = 2


@dataclass(frozen=True)
class Autocorrelation:
    """`tau` is the sum of `rho` over the lags up to `window`. Times are counted in rows."""

    rho: Floats
    window: int
    tau: float
    tau_error: float


def autocorrelation(values: Floats) -> Autocorrelation:
    """`values` is a column of the series, of shape (rows, replicas)."""
    rows, replicas = values.shape
    if rows < 4 or not np.ptp(values) > 0:
        raise InputError("an autocorrelation needs four rows or more, and values that vary")
    padded = fft.next_fast_len(2 * rows, real=True)
    power = np.sum(np.abs(fft.rfft(values - values.mean(), padded, axis=0)) ** 2, axis=1)
    lags = np.arange(rows // 2 + 1)
    covariance = fft.irfft(power, padded)[lags] / (rows - lags)
    rho = covariance / covariance[0]

    # Stop once a longer window would add more noise than it takes away bias.
    count, windows = rows * replicas, lags[1:]
    taus = np.maximum(0.5 + np.cumsum(rho[1:]), 0.5 + 1e-12)
    decay = TAIL_FACTOR / np.log((2 * taus + 1) / (2 * taus - 1))
    enough = np.exp(-windows / decay) < decay / np.sqrt(windows * count)
    window = int(windows[enough][0] if enough.any() else windows[-1])
    tau = float(taus[window - 1] * (1 + (2 * window + 1) / count))
    return Autocorrelation(rho, window, tau, 2 * tau * (max(window + 0.5 - tau, 1) / count) ** 0.5)
