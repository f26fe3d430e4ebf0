"""Is each error bar right unless there is a warning? Runs many kinds of run with 200 seeds each.

Among the points with no warning, a result's scatter over the seeds is divided by the root mean
square of its stated errors. Exits with 1 unless every such ratio is within 0.85 to 1.15, and
healthy kinds warn less than 2% of the time.
"""

import argparse
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import phisweep

RESULTS = (
    *("energy", "phi2", "phi4", "gradient2", "m", "abs_m", "m2", "m4", "virial", "lowest_mode_x"),
    *("binder", "connected_susceptibility", "heat_capacity", "xi"),
)
SEEDS_AT_ONCE = 50
# With fewer points than this, a scatter is known to no better than 10%.
FEWEST_POINTS = 50


@dataclass(frozen=True)
class Kind:
    """A run file. One that is not `healthy` is too short for its tau, and may well warn."""

    run: dict[str, Any]
    healthy: bool = True


def kind(action: dict[str, float], *, healthy: bool = True, **sections: Any) -> Kind:
    defaults = {"lattice": {"size": [4, 4]}, "replicas": 4, "save_field": False}
    return Kind(defaults | {"action": action} | sections, healthy)


def fixed(measurements: int, **more: int) -> dict[str, int]:
    return {"thermalisation": 500, "measurements": measurements, **more}


FREE = {"mass2": 1, "gamma": 0}
CRITICAL = {"mass2": -1, "gamma": 6}
WELLS = {"mass2": -4.5, "gamma": 24}
KINDS = {
    "defaults": kind(CRITICAL, replicas=8),
    "metropolis": kind(FREE, update={"hits": 1}, replicas=1, schedule=fixed(5000)),
    "alternating": kind(
        FREE | {"field": 0.3},
        update={"hits": 1, "step": 0.5, "overrelaxation": 2},
        replicas=2,
        schedule=fixed(3000),
    ),
    "reflections": kind(
        {"mass2": 0.2, "gamma": 0}, update={"hits": 1, "overrelaxation": 1}, schedule=fixed(2000)
    ),
    "clusters": kind({"kappa": 0.33, "quartic": 1}, update={"hits": 2, "cluster": 1}),
    "hmc": kind(CRITICAL | {"lambda": 0.5}, update={"hmc": 1}),
    "wells": kind(WELLS),
    "tunnelling": kind(WELLS | {"field": 0.1}, schedule={"measurements": 6000}, replicas=2),
    "tunnelling-short": kind(WELLS | {"field": 0.1}, replicas=8, healthy=False),
    "vector": kind(
        {"mass2": -2, "gamma": 6, "field": 0.2}, lattice={"size": [3, 3, 3], "components": 2}
    ),
    "ladder": kind(
        {"gamma": 24, "field": 0.1}, scan={"mass2": [-4.5, -3.5, -2.5]}, exchange="mass2"
    ),
    "bins": kind(CRITICAL, update={"hits": 2}, replicas=2, schedule=fixed(6000, bin=20)),
    "target": kind(CRITICAL, schedule={"target_error": {"susceptibility": 0.015}}),
    "replicas": kind(FREE, replicas=64, schedule={"measurements": 100}),
}


def run_seeds(run: dict[str, Any], seeds: range, version: int) -> list[phisweep.Point]:
    """The summaries alone are kept. Of a ladder, that is the first rung's."""
    points = []
    for first in range(0, len(seeds), SEEDS_AT_ONCE):
        scan = {"seed": list(seeds[first : first + SEEDS_AT_ONCE])} | run.get("scan", {})
        with tempfile.TemporaryDirectory() as folder:
            whole = run | {"scan": scan, "chain_version": version}
            results = phisweep.run(whole, folder, device="cpu", threads=1, quiet=True)
        rung = {key: values[0] for key, values in run.get("scan", {}).items()}
        points += results.select(rung)
    return points


def scatter_over_error(points: Sequence[phisweep.Point], name: str) -> float:
    """Of an array, this takes the first value."""
    found = np.array([[np.ravel(part)[0] for part in point[name][:2]] for point in points])
    means, errors = found[np.isfinite(found).all(axis=1)].T
    return float(means.std(ddof=1) / np.sqrt(np.mean(errors**2)))


def check(name: str, seeds: range, version: int) -> bool:
    """Prints one line, and returns whether the kind passes."""
    points = run_seeds(KINDS[name].run, seeds, version)
    clean = [point for point in points if not point.warnings]
    warned = 1 - len(clean) / len(points)
    passed = warned < 0.02 or not KINDS[name].healthy
    line = f"{name:17}{warned:7.1%}"
    if len(clean) >= FEWEST_POINTS:
        ratios = sorted((scatter_over_error(clean, result), result) for result in RESULTS)
        passed &= all(0.85 <= ratio <= 1.15 for ratio, _ in ratios)
        line += "".join(f"  {ratio:.2f} {result:24}" for ratio, result in (ratios[0], ratios[-1]))
    codes = Counter(code for point in points for code in point.warning_codes)
    print(line, "" if passed else "FAILED", dict(codes) or "", flush=True)
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=f"all by default: {', '.join(KINDS)}")
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--chain-version", type=int, default=2)
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(KINDS):
        parser.error(f"{min(unknown)} is not a kind")
    print(f"{'kind':17}{'warned':>7}  {'lowest ratio':31}highest ratio")
    seeds = range(1, options.seeds + 1)
    passed = [check(name, seeds, options.chain_version) for name in options.kinds or KINDS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
