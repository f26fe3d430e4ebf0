"""Do the exponents' errors cover the corrections to scaling? Fits made-up data with a known power,
and counts how often that lies within one and two errors. Exits with 1 if that is too seldom.
"""

import sys

import numpy as np
from phisweep import Estimate
from phisweep.corrections import Corrections, OmegaPrior
from phisweep.fitting import fit_power_law

POWER = 1.6
MODELS, QUANTITIES = 100, 3
KINDS = ("improved", "usual", "coarse", "crossover")
LADDERS = ((8, 12, 16), (8, 12, 16, 24, 32), (6, 8, 12, 16, 24, 32, 48, 64))


def measured(values, random, noise=1e-3):
    """Values with jackknife samples, and scattered by their errors."""
    mean = values * (1 + noise * random.normal(size=len(values)))
    shifts = noise * values[:, None] * random.normal(size=(len(values), 64)) / 63**0.5
    return Estimate.from_shifts(mean, shifts - shifts.mean(axis=1, keepdims=True))


def model(kind, sides, random):
    """Gives a function that draws the corrections of one more quantity of the same model."""
    omega, length = random.uniform(0.6, 1), np.exp(random.uniform(np.log(2), np.log(50)))
    coarseness = random.uniform(5, 25) if kind == "coarse" else 1

    def corrections():
        a, b = random.normal(size=2)
        lattice = (1 + coarseness / sides**2) ** b
        if kind == "crossover":
            return lattice * (1 + (length / sides) ** omega) ** (0.1 * a)
        return lattice * (1 + (0.02 if kind == "improved" else 0.3) * a * sides**-omega)

    return corrections


def misses(kind, ladder, models, seed=1):
    """The distance from the true power and the error, for the corrected and for the plain law."""
    random, sides, found = np.random.default_rng(seed), np.array(ladder, dtype=float), []
    for _ in range(models):
        corrections = model(kind, sides, random)
        ratios = [measured(corrections(), random, noise) for noise in (1e-3, 3e-3)]
        fitter = Corrections(ladder, OmegaPrior.about(0.8), ratios)
        for _ in range(QUANTITIES):
            data = measured(sides**POWER * corrections(), random)
            powers = [fit["exponent"] for fit in (fitter.fit(data).fit, fit_power_law(sides, data))]
            found.append([(abs(each.mean - POWER), each.error) for each in powers])
    return np.transpose(found, (1, 2, 0))


def main() -> int:
    print("kind       sizes  within 1  within 2  median error  plain law within 2")
    enough = True
    for kind in KINDS:
        for ladder in LADDERS:
            (miss, error), (plain_miss, plain_error) = misses(kind, ladder, MODELS)
            one, two = np.mean(miss < error), np.mean(miss < 2 * error)
            plain = np.mean(plain_miss < 2 * plain_error)
            print(
                f"{kind:10} {len(ladder):<6} {one:<9.0%} {two:<9.0%} {np.median(error):<13.2g} "
                f"{plain:.0%}"
            )
            enough &= one > 0.6 and two > 0.9
    return int(not enough)


if __name__ == "__main__":
    sys.exit(main())
