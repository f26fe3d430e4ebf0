"""The autocorrelation function and its integrated time, by the method of the simulator's summary.

docs/results.md describes it, and credits Wolff, Geyer, and Schaefer, Sommer and Virotta.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from .aliases import Floats
from .errors import InputError

# Wolff's parameter S for the automatic window. The simulator's summary uses the same value.
TAIL_FACTOR = 2
# An autocorrelation that falls this far below zero counts as oscillating.
DEEP_DIP = 0.1


@dataclass(frozen=True)
class Autocorrelation:
    """`tau` is the sum of `rho` over the lags up to `window`, and of a tail. Times are in rows."""

    rho: Floats
    window: int
    tau: float
    tau_error: float


def _window(rho: Floats, count: int) -> int:
    """Wolff's window for |rho|, which oscillations cannot close, doubled while more follows."""
    envelope, window = 0.5, 0
    for window in range(1, len(rho)):
        # After a plain decay, dips that are shallow or may be noise should cancel.
        dip = max(DEEP_DIP, 3 * (2 * envelope / count) ** 0.5)
        is_noise = envelope > 1 and rho[window] > -dip
        envelope += rho[window] if is_noise else abs(rho[window])
        if envelope <= 0.5:
            break
        decay = TAIL_FACTOR / np.log((2 * envelope + 1) / (2 * envelope - 1))
        if np.exp(-window / decay) < decay / np.sqrt(window * count):
            break
    while len(more := rho[window + 1 : 2 * window + 1]):
        if more.sum() <= 3 * 2 * envelope * (len(more) / count) ** 0.5:
            break
        window += len(more)
    return window


def _tail(rho: Floats, window: int, slowest: float, noise: float) -> tuple[float, float]:
    """The sum of the slowest mode beyond the window, and that of the weights of its fit."""
    if window >= 3 * slowest:
        return 0, 0
    later = rho[window + 1 : window + 1 + int(4 * slowest)]
    memory = np.exp(-1 / slowest)
    weights = (1 + memory) * memory ** np.arange(len(later))
    tail = float(weights @ later)
    return (tail, weights.sum()) if tail > noise * (weights @ weights) ** 0.5 else (0, 0)


def autocorrelation(values: Floats, slowest: float = 0) -> Autocorrelation:
    """`values` is a column, of shape (rows, replicas). `slowest` is the longest tau of any."""
    rows, replicas = values.shape
    if rows < 4 or not np.ptp(values) > 0:
        raise InputError("an autocorrelation needs four rows or more, and values that vary")
    padded = fft.next_fast_len(2 * rows, real=True)
    power = np.sum(np.abs(fft.rfft(values - values.mean(), padded, axis=0)) ** 2, axis=1)
    lags = np.arange(rows // 2 + 1)
    covariance = fft.irfft(power, padded)[lags] / (rows - lags)
    rho = covariance / covariance[0]

    count = rows * replicas
    window = _window(rho, count)
    tau = 0.5 + rho[1 : window + 1].sum()
    if rho[1 : window + 1].min() < -DEEP_DIP:
        tau -= rho[window] / 2  # The sum of neighbouring pairs, in which an alternation cancels.
    # Anticorrelation counts only where it stands out from the noise.
    tau = max(tau, count**-0.5 if tau < 0.5 - 2 * (window / count) ** 0.5 else 0.5)
    tail, tail_lags = _tail(rho, window, slowest, 2 * tau / count**0.5)
    reach = window + tail_lags
    tau = float((tau + tail) * (1 + (2 * reach + 1) / count))
    return Autocorrelation(rho, window, tau, 2 * tau * (max(reach + 0.5 - tau, 1) / count) ** 0.5)
