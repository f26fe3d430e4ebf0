"""Made-up points with two phases, drawn from a distribution that is known exactly."""

import numpy as np
from made_up import point_with

PEAKS = (1.0, 2.0)
CRITICAL = -1.0
X = np.linspace(0, 3.2, 16001)


class TwoPhases:
    """At mass2 = CRITICAL, phi2 has two Gaussian peaks of equal weight, and a plateau between.

    The peaks' widths differ. The plateau lies `barrier` below the first peak.
    """

    def __init__(self, side, barrier, widths=(0.04, 0.06), dimensions=2):
        self.size, self.volume = [side] * dimensions, side**dimensions
        peaks = [np.exp(-(((X - x) / s) ** 2) / 2) / s for x, s in zip(PEAKS, widths, strict=True)]
        plateau = np.exp(-barrier) / widths[0] * (abs(X - 1.5) < 0.5)
        self._log_density = np.log(np.maximum(sum(peaks), plateau) + 1e-300)

    def log_density(self, mass2):
        tilted = self._log_density - self.volume * (mass2 - CRITICAL) / 2 * X
        tilted -= tilted.max()
        return tilted - np.log(np.exp(tilted).sum() * (X[1] - X[0]))

    def mean(self, mass2, where=X > 0):
        return np.average(X[where], weights=np.exp(self.log_density(mass2))[where])

    def point(self, folder, mass2, seed, flat=None, rows=4000, variable="phi2"):
        """Independent rows of 4 replicas. `flat` is a range that a weight makes nearly flat."""
        log_density = self.log_density(mass2)
        bias = np.zeros_like(X)
        if flat:
            knots = np.linspace(*flat, 60)
            bias = np.interp(X, knots, -np.interp(knots, X, log_density) + np.sin(9 * knots) / 3)
        sampled = np.exp(log_density + bias)
        chance = np.random.default_rng(seed).random((rows, 4))
        x = np.interp(chance, np.cumsum(sampled) / sampled.sum(), X + (X[1] - X[0]) / 2)
        if not flat:
            return self.point_of(folder, mass2, x)
        option = {"variable": variable, "from": flat[0], "to": flat[1]}
        return self.point_of(folder, mass2, x, np.interp(x, X, bias), multicanonical=option)

    def point_of(self, folder, mass2, x, bias=None, **sections):
        """H/V is mass2/2 phi2 + 2 phi2, the second part from the gradient."""
        zero = np.zeros_like(x)
        columns = {"phi2": x, "gradient2": 4 * x, "phi4": zero, "laplacian2": zero}
        columns |= {"energy": (mass2 / 2 + 2) * x, "m": np.sqrt(x)[..., None], "abs_m": np.sqrt(x)}
        columns |= {"m2": x, "m4": x**2} | {f"lowest_mode_{a}": zero + 1 for a in "xyz"}
        columns |= {} if bias is None else {"log_weight": bias}
        action = {"mass2": mass2, "gamma": 1, "stiffness": 1, "lambda": 0, "field": 0}
        lattice = {"size": self.size, "components": 1}
        action |= {"temperature": 1}
        return point_with(folder, columns, lattice=lattice, action=action, **sections)
