"""Times loading and reporting scans of 1,000 and 10,000 points, and gives the memory used."""

import os
import sys
import tempfile
import time
from pathlib import Path

import phisweep

WORK = "import phisweep, sys; run = phisweep.load(sys.argv[1]); run.summary; phisweep.report(run)"


def measure(points: int, folder: str) -> str:
    run = {
        "lattice": {"size": [8, 8]},
        "action": {"mass2": -0.8},
        "scan": {
            "gamma": {"from": 1, "to": 50, "count": points // 40, "log": True},
            "lambda": {"from": 0, "to": 1, "count": 40},
        },
        "replicas": 2,
        "update": {"hits": 2, "step": 0.8},
        "schedule": {"thermalisation": 20, "measurements": 100},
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
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(count, scratch), flush=True)
