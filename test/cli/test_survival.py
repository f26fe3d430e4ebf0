"""Signals, kills, bad disks and old folders lose nothing."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import program
import pytest
from program import PROGRAM, arrays, phisweep, sets, strict_json, wait_for
from slurm import Slurm

ROOT = Path(__file__).parents[2]
# A longer trial: PHISWEEP_KILLS=100 pytest -s -k kills
KILLS = int(os.environ.get("PHISWEEP_KILLS", "12"))

SCAN = program.SCAN | {
    "schedule": {"measurements": 200, "interval": 10},
    "observables": ["correlation", {"type": "snapshots", "every": 7}],
}
POINT = "points/gamma=12_lambda=0.5"


@pytest.fixture
def run_file(tmp_path):
    path = tmp_path / "scan.json"
    path.write_text(json.dumps(SCAN))
    return path


def start(*words):
    quiet = subprocess.DEVNULL
    return subprocess.Popen([PROGRAM, *map(str, words)], stdout=quiet, stderr=quiet)


def test_a_warning_that_comes_while_the_run_file_is_read_is_heeded(tmp_path):
    pipe = tmp_path / "scan.json"
    os.mkfifo(pipe)
    with start("run", pipe, "--out", tmp_path / "out") as process, pipe.open("w") as text:
        process.send_signal(signal.SIGUSR1)
        text.write(json.dumps(SCAN))
    assert process.returncode == 75
    assert phisweep("status", tmp_path / "out").stdout.startswith("stopped")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_running_run_can_be_watched_and_stopped(run_file, tmp_path, stop):
    out = tmp_path / "out"
    words = ["run", run_file, "--out", out, "--set", "schedule.interval=100000", "--threads", 1]
    with start(*words) as process:
        try:
            wait_for(out / "progress.json")
            assert phisweep("status", out).stdout.startswith("running")
            assert "another phisweep" in phisweep(*words, status=2).stderr
        finally:
            process.send_signal(stop)
    assert process.returncode == 75
    assert phisweep("status", out).stdout.startswith("stopped")
    assert not strict_json(out / "summary.json")["points"][0]["finished"]
    begun = np.load(out / "points/gamma=6_lambda=0/thermalisation.npy")
    assert begun["step"][0].tolist() == [0, 0, 0]
    assert "resuming" in phisweep(*words, "--time-limit", 0.2, status=75).stderr


def test_tuning_can_be_stopped(run_file, tmp_path):
    settings = sets("size=[128,128,64]", "update.hmc=1", "update.hmc_steps=4000", "observables=[]")
    out = tmp_path / "out"
    phisweep("run", run_file, "--out", out, *settings, "--time-limit", 0.5, status=75, timeout=60)
    assert not list(out.rglob("checkpoint"))


def test_kills_at_random_moments_change_no_byte(run_file, tmp_path):
    """The run grows on the way, and is begun again whenever it has finished."""
    words = ["run", run_file, "--set", "schedule.interval=60", "--checkpoint-seconds", 0]
    phisweep(*words, "--out", tmp_path / "whole")
    moments, out = random.Random(1), tmp_path / "killed"
    kills, in_thermalisation, in_checkpoint = 0, 0, 0
    while kills < KILLS:
        for length in (100, 200):
            status = None
            while status != 0:
                with start(*words, "--out", out, *sets(f"schedule.measurements={length}")) as run:
                    deadline = time.monotonic() + moments.uniform(0, 0.4)
                    aimed = moments.random() < 0.3
                    while run.poll() is None and (time.monotonic() < deadline or kills >= KILLS):
                        if aimed and kills < KILLS and (out / POINT / "checkpoint.tmp").exists():
                            break
                        time.sleep(0.0002)
                    run.kill()
                status = run.returncode
                assert status in (0, -signal.SIGKILL)
                if status != 0:
                    kills += 1
                    in_checkpoint += any(out.rglob("checkpoint.tmp"))
                    kept = out / POINT / "snapshots.npy"
                    in_thermalisation += kept.exists() and kept.stat().st_size <= 256
        assert arrays(out) == arrays(tmp_path / "whole")
        assert (out / "summary.json").read_text() == (tmp_path / "whole/summary.json").read_text()
        shutil.rmtree(out)
    print(f"{kills} kills: {in_thermalisation} in thermalisation, {in_checkpoint} in a checkpoint")


def test_a_ladder_whose_checkpoints_differ_goes_back_to_a_common_one(run_file, tmp_path):
    settings = ["exchange=lambda", "scan.lambda=[0, 0.1, 0.2]", "schedule.interval=40"]
    settings += ["schedule.thermalisation=4000"]
    words = ["run", run_file, *sets(*settings)]
    phisweep(*words, "--out", tmp_path / "whole")
    for _ in range(2):
        phisweep(*words, "--out", tmp_path / "cut", "--time-limit", 0.1, status=75)
    (tmp_path / "cut/points/gamma=6_lambda=0.1/checkpoint").unlink(missing_ok=True)
    phisweep(*words, "--out", tmp_path / "cut")
    assert arrays(tmp_path / "cut") == arrays(tmp_path / "whole")


@pytest.mark.parametrize("trouble", ["full disk", "size limit", "not writable"])
def test_a_disk_that_fails_leaves_earlier_data_whole(run_file, tmp_path, trouble):
    out = tmp_path / "out"
    phisweep("run", run_file, "--out", tmp_path / "whole")
    phisweep("run", run_file, "--out", out, "--set", "schedule.measurements=50")
    before = np.load(out / POINT / "series.npy")
    blocked, options = out / POINT / "series.npy.tmp", {}
    if trouble == "full disk":
        blocked.symlink_to("/dev/full")
    elif trouble == "not writable":
        (blocked / "in the way").mkdir(parents=True)  # Permissions would not hold root back.
    else:
        options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))
    assert "cannot write" in phisweep("run", run_file, "--out", out, status=1, **options).stderr
    assert np.load(out / POINT / "series.npy").tobytes() == before.tobytes()
    shutil.rmtree(blocked, ignore_errors=True)
    phisweep("run", run_file, "--out", out)
    assert arrays(out) == arrays(tmp_path / "whole")


def test_added_replicas_hide_no_rows_while_they_catch_up(run_file, tmp_path):
    words = ["run", run_file, "--out", tmp_path / "out"]
    phisweep(*words)
    phisweep(*words, "--set", "replicas=3000", "--time-limit", 0.3, status=75)
    for series in (tmp_path / "out").rglob("series.npy"):
        assert np.load(series).shape == (200, 3)
    assert phisweep("status", tmp_path / "out").stdout.startswith("stopped")


def test_the_slurm_script_requeues_until_the_run_has_finished(run_file, tmp_path):
    slurm = Slurm(tmp_path, os.environ)
    out = tmp_path / "out"
    words = [run_file, "--out", out, "--threads", "1", *sets("schedule.interval=20")]
    assert slurm.run("requeue", *words, warn_at=out / "progress.json") == 0
    assert phisweep("status", out).stdout.startswith("stopped")
    assert slurm.run("requeue", *words) == 0
    assert phisweep("status", out).stdout.startswith("finished")
    assert slurm.run("requeue", *words, "--set", "seed=2") == 2
    assert slurm.calls.read_text() == "requeue 7\n"


@pytest.mark.parametrize("stored", sorted((ROOT / "test/formats").iterdir()), ids=lambda p: p.name)
def test_an_unfinished_folder_of_each_format_opens_and_resumes(stored, tmp_path):
    out = shutil.copytree(stored / "unfinished", tmp_path / "out")
    assert list(out.rglob("checkpoint"))
    assert "with 1 of 3 points finished" in phisweep("status", out).stdout
    said = phisweep("run", stored / "run.json", "--out", out).stderr
    assert "resuming at" in said
    assert "repeating" not in said
    assert arrays(out) == arrays(stored / "finished")


def test_a_checkpoint_of_a_later_format_is_refused_and_left_alone(tmp_path):
    shutil.copytree(ROOT / "test/formats/1/unfinished", tmp_path / "out")
    for path in tmp_path.rglob("checkpoint"):
        stored = path.read_bytes()
        path.write_bytes(stored[:8] + (99).to_bytes(8, "little") + stored[16:])

    def contents():
        return {path: path.read_bytes() for path in tmp_path.glob("out/points/*/*")}

    before = contents()
    done = phisweep("run", ROOT / "test/formats/1/run.json", "--out", tmp_path / "out", status=2)
    assert "format 99" in done.stderr
    assert contents() == before
