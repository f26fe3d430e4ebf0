"""Records pins from the program that PHISWEEP names. See README.md."""

import argparse
import json
import random
import shutil
import struct
import tempfile
import time
from pathlib import Path

from released_folders import copy_of, go_on, ways_of
from released_runs import HERE, assert_pinned, describe, read, run_case

STOPPED = 75
STEPS_IN_CHECKPOINT = 112  # The offset of the first chain's count of steps.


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


def record(kind, pin_of, depth, scratch):
    """Pins what has no pin yet, and never changes one."""
    path = HERE / "pins" / f"{kind}.json"
    known = read(path) if path.exists() else {}
    pins = {
        name: known.get(name) or pin_of(name, case, scratch / kind / name)
        for name, case in read(HERE / f"{kind}.json").items()
    }
    path.write_text(as_text(pins, depth) + "\n")


def pin_of_case(_name, case, scratch):
    run_case(case, scratch / "out")
    return describe(scratch / "out", case)


def stop_half_way(case, out, seconds):
    """Tries time limits until one stops the run within the steps that the case asks for."""
    checkpoint = out / "points" / case["stop"]["at"] / "checkpoint"
    least, most = case["stop"]["steps"]
    too_early = out.with_name("too-early")
    for _ in range(1000):
        shutil.rmtree(out)
        if too_early.exists():
            shutil.copytree(too_early, out)
        limit = ["--checkpoint-seconds", 0, "--time-limit", seconds * random.random() ** 2]
        run_case(case, out, *limit, statuses=(0, STOPPED))
        if not checkpoint.exists():
            continue
        (steps,) = struct.unpack_from("<Q", checkpoint.read_bytes(), STEPS_IN_CHECKPOINT)
        if least <= steps <= most:
            return
        if steps < least:
            shutil.copytree(out, too_early, dirs_exist_ok=True)
    raise SystemExit(f"no time limit stops {checkpoint} after {least} to {most} steps")


def pin_of_folder(name, case, scratch):
    out, stored = scratch / "out", HERE / "folders" / name
    began = time.monotonic()
    run_case(case, out, "--checkpoint-seconds", 0)
    seconds = time.monotonic() - began
    uninterrupted = describe(out, case)
    if not stored.exists():
        if "stop" in case:
            stop_half_way(case, out, seconds)
        shutil.copytree(out, stored)
    pins = {
        way: go_on(case, way, copy_of(name, scratch / str(number)))
        for number, way in enumerate(ways_of(case))
    }
    assert_pinned(uninterrupted, pins["resumed"])
    return pins


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        record("cases", pin_of_case, 4, Path(scratch))
        record("folders", pin_of_folder, 5, Path(scratch))


if __name__ == "__main__":
    main()
