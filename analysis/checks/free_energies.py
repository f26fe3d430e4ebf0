"""Compares `free_energy` with exact values, and fails if one is four errors off.

python analysis/checks/free_energies.py [NAME ...]
"""

import functools
import sys
import tempfile
from pathlib import Path

import phisweep
from phisweep.processes import run_all
from phisweep.tables import text_table

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from exact_free_energies import CASES, ROUNDING


def compare(name):
    settings, exact = CASES[name][0], CASES[name][1]()
    with tempfile.TemporaryDirectory() as folder:
        found = phisweep.free_energy(settings, folder, device="cpu", threads=1, quiet=True)
    (point,) = found["points"]
    mean, error = point["free_energy"].values()
    pull = (mean - exact) / max(error, ROUNDING)
    codes = ", ".join(warning.partition(":")[0] for warning in point["warnings"])
    return [name, f"{exact:.6f}", f"{mean - exact:.6f}", f"{error:.6f}", round(pull, 1), codes]


def main():
    rows = run_all([functools.partial(compare, name) for name in sys.argv[1:] or CASES])
    print(text_table(["case", "exact", "deviation", "error", "in errors", "warnings"], rows))
    return any(abs(row[4]) > 4 for row in rows)


if __name__ == "__main__":
    sys.exit(main())
