"""The ways of going on with a results folder that the release wrote."""

import json
import shutil

import numpy as np
from released_runs import HERE, describe, read, run_case

FOLDERS = read(HERE / "folders.json")
OTHER_SEED = 2


def ways_of(case):
    return ["resumed", *case["extend"], "altered"]


def copy_of(name, scratch):
    return shutil.copytree(HERE / "folders" / name, scratch / "out")


def alter(out):
    """Changes the seed and the stored tables, so that the folder's past cannot be made again.

    A program that ignores a checkpoint, a finished point or a table then gives other results.
    """
    record = read(out / "run.json")
    for settings in (record["run_file"], *(point["settings"] for point in record["points"])):
        settings["seed"] = OTHER_SEED
    (out / "run.json").write_text(json.dumps(record))
    for table in out.glob("couplings/*/*.npy"):
        np.save(table, np.load(table) / 2)


def go_on(case, way, out):
    """Returns what is pinned of the result."""
    if way == "altered":
        alter(out)
        case = case | {"run": case["run"] | {"seed": OTHER_SEED}}
    settings = {"resumed": [], "altered": case["extend"]}.get(way, [way])
    run_case(case, out, *(word for setting in settings for word in ("--set", setting)))
    found = describe(out, case)
    for point in found["points"].values():
        del point["settings"], point["columns"], point["summary"]["parameters"]
        if way != "resumed":
            del point["near"]
    return found
