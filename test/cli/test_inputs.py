"""Input files as other programs write them, and the stated limits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from program import PROGRAM, arrays, phisweep

RUN = {
    "lattice": {"size": [4, 3]},
    "action": {"mass2": 1, "gamma": 6},
    "replicas": 2,
    "update": {"step": 1},
    "schedule": {"thermalisation": 0, "measurements": 2},
}
FIELD = np.arange(12).reshape(3, 4) / 4 - 1


def text_of(**changes):
    return json.dumps(RUN | changes, separators=(",", ":"))


def run_from(folder, start):
    """Runs from the bytes of a .npy file, or from an array, beside the run file."""
    folder.mkdir()
    if isinstance(start, bytes):
        (folder / "start.npy").write_bytes(start)
    else:
        np.save(folder / "start.npy", start)
    (folder / "run.json").write_text(text_of(start={"file": "start.npy"}))
    return ["run", folder / "run.json", "--out", folder / "out", "--device", "cpu"]


def npy(header, version=1):
    length = len(header).to_bytes(2 if version == 1 else 4, "little")
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + FIELD.tobytes()


HEADER = "{'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }\n"
SAME_FIELD = {
    **{kind: np.asfortranarray(FIELD, kind) for kind in ("<f2", ">f2", ">f4", "<g", ">g")},
    "version 2": npy(HEADER, 2),
    "version 3": npy(HEADER, 3),
    "python 2": npy(HEADER.replace("3, 4", "3L, 4L")),
    "other writer": npy('{"shape":(3,4,),"fortran_order":False,"descr":"<f8"}'),
}


@pytest.mark.parametrize("name", SAME_FIELD)
def test_a_start_file_gives_one_chain_however_it_is_stored(tmp_path, name):
    phisweep(*run_from(tmp_path / "clean", FIELD))
    phisweep(*run_from(tmp_path / "other", SAME_FIELD[name]))
    assert arrays(tmp_path / "other/out") == arrays(tmp_path / "clean/out")
    first = np.load(tmp_path / "other/out/points/point/thermalisation.npy")[0, 0]
    assert first["phi2"] == pytest.approx((FIELD**2).mean())


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (b"0.5,0.25\n0.5,0.25\n", "not a .npy file"),
        (npy(HEADER)[:-1], "cut short"),
        (npy(HEADER, 9), "version"),
        (npy(HEADER.replace("False", "1")), "fortran_order"),
        (npy(HEADER.replace("3, 4", "3, 4, x")), "shape is damaged"),
        (npy(HEADER.replace("3, 4", f"{2**62}, 4")), "cut short"),
        (np.zeros((0, 4)), "empty"),
        (np.full((3, 4), np.nan, "f2"), "holds nan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_start_file_is_named_with_its_cause(tmp_path, start, cause):
    message = phisweep(*run_from(tmp_path / "run", start), status=2).stderr
    assert all(word in message for word in ("start.file", "start.npy", cause))


def test_a_pipe_is_no_start_file(tmp_path):
    words = run_from(tmp_path / "run", FIELD)
    os.mkfifo(tmp_path / "run/pipe")
    assert "not a file" in phisweep(*words, "--set", "start.file=pipe", status=2).stderr


def test_a_file_saved_again_by_an_editor_is_the_same_run(tmp_path):
    words = run_from(tmp_path / "run", FIELD)
    phisweep(*words)
    saved = {"$schema": "run.schema.json"} | json.loads(words[1].read_text())
    words[1].write_text(json.dumps(saved, indent=2), encoding="utf-16", newline="\r\n")
    assert "finished already" in phisweep(*words).stderr


def span(count, last=2):
    return {"from": 1, "to": last, "count": count}


PAST_A_LIMIT = {
    "1 MiB": text_of() + " " * 2**20,
    "32 deep": "[" * 10**6,
    "1000 keys": json.dumps({f"k{key}": 1 for key in range(50_000)}),
    "couplings: is longer": text_of(couplings=[{}] * 300_000),
    "seed: is longer": text_of(seed="[" * 10**6),
    "scan.size: is longer": text_of(scan={"gamma": span(200), "size": [[2] * 100_000]}),
    "100000 points": text_of(scan={"gamma": span(100_000), "field": span(100_000)}),
    "more than 100000": text_of(scan=[{}] * 300_000),
    "2^40 sites": text_of(scan=[{"gamma": span(99_999)}, {"size": [[2**20] * 3]}]),
    "GB free": text_of(scan=[{"gamma": span(99_999)}, {"size": [[2**13] * 3]}]),
    "not bounded": text_of(scan={"gamma": span(100_000, -1e-6)}),
    "1024 rungs": text_of(scan={"gamma": span(100_000)}, exchange="gamma"),
    "smaller lattice": text_of(
        lattice={"size": [2, 2**19, 2**20]},
        action={"mass2": 1, "gamma": 0, "stiffness": -1, "lambda": 1},
    ),
}

# A child's peak memory includes its parent's, so the parent must be a small one.
PEAK_KILOBYTES = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@pytest.mark.parametrize("cause", PAST_A_LIMIT)
def test_a_refusal_takes_little_memory(tmp_path, cause):
    (tmp_path / "run.json").write_text(PAST_A_LIMIT[cause])
    check = [PROGRAM, "check", tmp_path / "run.json", "--device", "cpu"]
    command = [sys.executable, "-S", "-c", PEAK_KILOBYTES, *check]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert cause in done.stderr
    assert len(done.stderr) < 1000
    if b"__asan_init" not in Path(PROGRAM).read_bytes():
        assert int(done.stdout) < 100_000
