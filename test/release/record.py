"""Records pins from the program that PHISWEEP names. See README.md."""

import argparse
import json
import tempfile
from pathlib import Path

from released_runs import HERE, describe, read, run_case


def as_text(value, depth, indent=""):
    """JSON in which each entry, down to that depth, has a line of its own."""
    if depth == 0 or not isinstance(value, dict) or not value:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    inner = indent + " "
    lines = [
        f"{inner}{json.dumps(key)}: {as_text(entry, depth - (1 + (key == 'arrays')), inner)}"
        for key, entry in value.items()
    ]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def record(kind, pin_of, scratch):
    """Pins what has no pin yet, and never changes one."""
    path = HERE / "pins" / f"{kind}.json"
    known = read(path) if path.exists() else {}
    pins = {
        name: known.get(name) or pin_of(name, case, scratch / kind / name)
        for name, case in read(HERE / f"{kind}.json").items()
    }
    path.write_text(as_text(pins, 4) + "\n")


def pin_of_case(_name, case, scratch):
    run_case(case, scratch / "out")
    return describe(scratch / "out", case)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        record("cases", pin_of_case, Path(scratch))


if __name__ == "__main__":
    main()
