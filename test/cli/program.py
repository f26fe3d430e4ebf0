"""Runs the program, and reads what it wrote."""

import json
import os
import subprocess
import time

import pytest

PROGRAM = os.environ["PHISWEEP"]


def phisweep(*words, status=0, **options):
    command = [PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == status, done.stderr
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
