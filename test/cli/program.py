"""Runs the program, and reads what it wrote."""

import json
import os
import subprocess
import time

import numpy as np
import pytest

PROGRAM = os.environ["PHISWEEP"]
SCAN = {
    "lattice": {"size": [6, 5, 4], "components": 2},
    "action": {"mass2": -0.5},
    "scan": {"gamma": [6, 12], "lambda": [0, 0.5]},
    "replicas": 3,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 25, "measurements": 200, "interval": 10},
    "observables": ["correlation"],
}


def phisweep(*words, status=0, **options):
    command = [PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert status is None or done.returncode == status, done.stderr
    return done


def sets(*settings):
    return [word for setting in settings for word in ("--set", setting)]


def arrays(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.npy")}


def strict_json(path):
    return json.loads(path.read_text(), parse_constant=pytest.fail)


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def load(point, name="series"):
    return np.load(point["folder"] / f"{name}.npy")


def doubts(point):
    return {warning.split(":")[0] for warning in point["warnings"]}


def assert_near(point, name, exact, precision=0.02, index=None):
    """Within four errors, which are themselves below `precision` of the value."""
    found = point["observables"][name]
    mean, error = (found[key] if index is None else found[key][index] for key in ("mean", "error"))
    assert abs(mean - exact) < 4 * error, f"{name} is {mean} +- {error}, not {exact}"
    assert error < precision * abs(exact), f"{name} has the error {error}"
