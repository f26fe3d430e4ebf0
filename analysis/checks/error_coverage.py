"""Do the summary's errors mean what they say? Runs a free field with 1,000 seeds, and counts how
often the exact value lies within one error. Exits with 1 unless that is 63% to 73% of the time.
"""

import sys
import tempfile

import numpy as np
import phisweep
import pyerrors

SIDE, MASS2 = 4, 0.5
SEEDS, SEEDS_AT_ONCE = 1000, 50
RUN = {
    "lattice": {"size": [SIDE, SIDE]},
    "action": {"mass2": MASS2, "gamma": 0},
    "replicas": 1,
    "update": {"hits": 1, "step": 1.3},
    "schedule": {"thermalisation": 500, "measurements": 10_000},
    "save_field": False,
}


def exact_values() -> dict[str, float]:
    k2 = 4 * np.sin(np.pi * np.arange(SIDE) / SIDE) ** 2
    return {"phi2": np.mean(1 / (MASS2 + k2 + k2[:, None])), "binder": 3, "xi": MASS2**-0.5}


def by_pyerrors(point: phisweep.Point) -> dict[str, tuple[float, float, float]]:
    def mean(column: str) -> pyerrors.Obs:
        return pyerrors.Obs([point.column(column)[:, 0]], ["chain"])

    m2, lowest_mode = mean("m2"), (mean("lowest_mode_x") + mean("lowest_mode_y")) / 2
    results = {
        "phi2": mean("phi2"),
        "binder": mean("m4") / m2**2,
        "xi": np.sqrt(SIDE**2 * m2 / lowest_mode - 1) / (2 * np.sin(np.pi / SIDE)),
    }
    for each in results.values():
        each.gamma_method()
    return {name: (x.value, x.dvalue, x.e_tauint["chain"]) for name, x in results.items()}


def main() -> int:
    exact = exact_values()
    ours, theirs, slowest = [], [], []
    for first in range(0, SEEDS, SEEDS_AT_ONCE):
        with tempfile.TemporaryDirectory() as folder:
            scan = {"seed": range(first, first + SEEDS_AT_ONCE)}
            for point in phisweep.run(RUN | {"scan": scan}, folder, device="cpu", quiet=True):
                ours.append([point[name] for name in exact])
                theirs.append(list(by_pyerrors(point).values()))
                slowest.append(point["m2"].tau)

    means, errors, taus = np.transpose(ours)
    covered = np.mean(np.abs(means.T - list(exact.values())) < errors.T, axis=0)
    differences = np.abs(np.divide(ours, theirs) - 1).max(axis=0)
    print(f"tau of m2 is {np.mean(slowest):.1f}")
    print("result  covered  tau   largest relative difference from pyerrors in mean, error and tau")
    for name, share, tau, own in zip(exact, covered, taus.mean(axis=1), differences, strict=True):
        print(f"{name:7} {share:<8.1%} {tau:<5.1f}", *(f"{each:.1e}" for each in own))
    return int(not all(0.63 <= share <= 0.73 for share in covered))


if __name__ == "__main__":
    sys.exit(main())
