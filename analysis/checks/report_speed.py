"""Times loading and reporting scans, and gives the memory of the largest process.

The arguments choose among the scans of 25, 1000 and 10000 points; without any, all are timed.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import phisweep

WORK = "import phisweep, sys; run = phisweep.load(sys.argv[1]); run.summary; phisweep.report(run)"
# By points: the values of lambda, the replicas and their measurements.
SCANS = {25: (5, 8, 2500), 1000: (40, 2, 100), 10_000: (40, 2, 100)}


def measure(points: int, folder: str) -> str:
    lambdas, replicas, measurements = SCANS[points]
    run = {
        "lattice": {"size": [8, 8]},
        "action": {"mass2": -0.8},
        "scan": {
            "gamma": {"from": 1, "to": 50, "count": points // lambdas, "log": True},
            "lambda": {"from": 0, "to": 1, "count": lambdas},
        },
        "replicas": replicas,
        "update": {"hits": 2, "step": 0.8},
        "schedule": {"thermalisation": 20, "measurements": measurements},
        "observables": ["correlation"],
    }
    phisweep.run(run, folder, quiet=True)
    began = time.monotonic()
    child = os.posix_spawn(sys.executable, [sys.executable, "-c", WORK, folder], os.environ)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit("the report failed")
    seconds, page = time.monotonic() - began, Path(folder, "report.html").stat().st_size
    return (
        f"{points:6} points: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), "
        f"{usage.ru_maxrss / 1e3:.0f} MB of memory, a page of {page / 1e6:.1f} MB"
    )


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or SCANS):
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(count, scratch), flush=True)
