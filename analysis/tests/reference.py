"""Exact results and plain algorithms, written apart from the package."""

import itertools
import math

import numpy as np

ONSAGER_KAPPA = math.log(1 + math.sqrt(2)) / 4


def free_field(size, mass2, stiffness=1, lambda_=0, field=0, temperature=1):
    """Averages of one Gaussian component, as sums over its plane waves."""
    volume = math.prod(size)

    def power(mode):
        k2 = sum(4 * math.sin(math.pi * n / side) ** 2 for n, side in zip(mode, size, strict=True))
        return temperature / (mass2 + stiffness * k2 + lambda_ * k2**2)

    zero, shift = (0,) * len(size), field / mass2
    variance = power(zero) / volume
    m2 = variance + shift**2
    lowest = power(tuple(int(axis == np.argmax(size)) for axis in range(len(size))))
    return {
        "phi2": sum(map(power, itertools.product(*map(range, size)))) / volume + shift**2,
        "energy": temperature / 2 - field * shift / 2,
        "heat_capacity": temperature**2 / 2,
        "susceptibility": volume * m2,
        "binder": (3 * variance**2 + 6 * variance * shift**2 + shift**4) / m2**2,
        "xi": math.sqrt(volume * m2 / lowest - 1) / (2 * math.sin(math.pi / max(size))),
    }


def hopping_energy(s, kappa, quartic):
    """Link by link, for one field of shape (N, Ly, Lx)."""
    total = 0
    for y, x in itertools.product(*map(range, s.shape[1:])):
        here = s[:, y, x]
        neighbours = s[:, (y + 1) % s.shape[1], x] + s[:, y, (x + 1) % s.shape[2]]
        length2 = here @ here
        total += -2 * kappa * here @ neighbours + length2 + quartic * ((length2 - 1) ** 2 - 1)
    return total


def multi_histogram(actions, counts, target_action, values):
    """Ferrenberg and Swendsen's iteration. `actions` is indexed [ensemble, sample]."""
    partitions = np.ones(len(counts))
    for _ in range(200):
        density = 1 / ((counts / partitions) @ np.exp(-actions))
        partitions = np.exp(-actions) @ density
    weights = density * np.exp(-target_action)
    return weights @ values / weights.sum()


def autoregressive(generator, rows, replicas, memory):
    """Unit variance, and the autocorrelation memory^lag."""
    values = generator.normal(size=(rows, replicas))
    for row in range(1, rows):
        values[row] = memory * values[row - 1] + math.sqrt(1 - memory**2) * values[row]
    return values
