"""The program under mpirun. PHISWEEP_DEVICE=gpu makes the ranks share the GPU."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from program import PROGRAM, arrays, phisweep, sets, wait_for
from slurm import Slurm

DEVICE = os.environ.get("PHISWEEP_DEVICE", "cpu")
BINARY = Path(PROGRAM).read_bytes()
pytestmark = pytest.mark.skipif(
    shutil.which("mpirun") is None or b"MPI_Init_thread" not in BINARY, reason="needs MPI"
)

ENVIRONMENT = os.environ | {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    # Shared memory alone, without the search for a network or calls that containers forbid.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "ASAN_OPTIONS": "detect_leaks=0",  # Open MPI keeps memory to the end.
}

TWIST = {"type": "twist", "axis": "y", "angle": 0.7}
FLUX = {"type": "flux", "quanta": 2}
TRAP = {"type": "expression", "target": "mass2", "value": "1e-3 * r^2"}
# The x axis has four tiles of unequal widths, y four and z two.
MODELS = {
    "chain_version": 1,
    "lattice": {"size": [70, 34, 12], "components": 2},
    "action": {"mass2": -0.5, "gamma": 6},
    "scan": {"lambda": [0, 0.5], "couplings": [[], [TWIST], [FLUX, TRAP]]},
    "replicas": 2,
    "update": {"hits": 2, "step": 0.7, "overrelaxation": 1},
    "schedule": {"thermalisation": 1, "measurements": 2},
    "observables": ["correlation", "helicity", "vortices", "angular_momentum", "snapshots"],
}
LADDER = {
    "lattice": {"size": [40, 34, 26]},
    "action": {"gamma": 6, "lambda": 0.3},
    "scan": {"mass2": [-0.5, -0.499, -0.498]},
    "exchange": "mass2",
    "replicas": 2,
    "update": {"hits": 2},
    "schedule": {"thermalisation": 10, "measurements": 250, "interval": 1},
}
QUENCH = {
    "chain_version": 1,
    "lattice": {"components": 2},
    "action": {"mass2": -0.5, "gamma": 6, "lambda": 0.5},
    "scan": {"size": [[260, 66], [6, 5]]},
    "couplings": [TRAP],
    "replicas": 2,
    "start": {"equilibrium": {"mass2": 1}, "steps": 4, "vortices": [{"centre": [0.5, 0.5]}]},
    "schedule": {"thermalisation": 2, "measurements": 4, "bin": 2},
}


def start(ranks, run_file, out, *words, wrapper=()):
    command = ["mpirun", "-n", ranks, *wrapper, PROGRAM, "run", run_file, "--out", out, *words]
    command += ["--threads", 1, "--device", DEVICE]
    return subprocess.Popen(
        list(map(str, command)),
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(job, status=0):
    try:
        output, errors = job.communicate(timeout=900)
    finally:
        job.terminate()
    assert job.returncode == status, errors
    return output, errors


def ranks_of(job):
    found = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, check=True)
    return sorted(map(int, found.stdout.split()))


def results(folder):
    return arrays(folder) | {"summary": (folder / "summary.json").read_bytes()}


def assert_same(folder, expected):
    found = results(folder)
    assert found.keys() == expected.keys()
    assert [name for name in found if found[name] != expected[name]] == []


def only_error(errors):
    [line] = [line for line in errors.splitlines() if line.startswith("error:")]
    return line


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A run file, with the results and the table of one process on the CPU."""
    known = {}

    def of(run):
        text = json.dumps(run)
        if text not in known:
            folder = tmp_path_factory.mktemp("alone")
            (folder / "run.json").write_text(text)
            done = phisweep("run", folder / "run.json", "--out", folder / "out", "--device", "cpu")
            known[text] = folder / "run.json", results(folder / "out"), done.stdout
        return known[text]

    return of


@pytest.mark.parametrize(
    ("ranks", "split"),
    [(ranks, None) for ranks in (1, 2, 3, 4, 8)]
    + [(1, "1x1x1"), (2, "1x2"), (3, "3x1x1"), (4, "2x2x1"), (8, "2x2x2")],
)
def test_any_ranks_give_the_bytes_of_one_process(alone, tmp_path, ranks, split):
    run_file, expected, table = alone(MODELS)
    output, _ = finish(start(ranks, run_file, tmp_path, *(["--split", split] if split else [])))
    assert_same(tmp_path, expected)
    assert output == table


@pytest.mark.parametrize("split", [None, "2x2x1", "1x2x2"])
def test_so_does_chain_version_2_whose_rows_are_never_cut(alone, tmp_path, split):
    run_file, expected, _ = alone(MODELS | {"chain_version": 2})
    _, errors = finish(start(4, run_file, tmp_path, *(["--split", split] if split else [])))
    assert_same(tmp_path, expected)
    assert ("70x34x12 is swept by whole rows, so it is split 1x" in errors) == (split == "2x2x1")
    assert "stay whole" not in errors


@pytest.mark.parametrize("words", [[], ["--split", "1x3x1"]], ids=["chains", "split"])
def test_so_does_a_multicanonical_ladder(alone, tmp_path, words):
    flat = {"variable": "energy", "from": -1, "to": 1, "pilot_steps": 128, "pilot_replicas": 2}
    short = {
        "scan": {"mass2": [-0.5, -0.499]},
        "schedule": {"thermalisation": 40, "measurements": 9},
    }
    run_file, expected, _ = alone(LADDER | short | {"multicanonical": flat})
    finish(start(3, run_file, tmp_path, *words))
    assert_same(tmp_path, expected)


def test_a_ladder_on_several_ranks_compares_each_rung_with_its_own_past(alone, tmp_path):
    observables = [{"type": "two_time", "from": [0, 10]}]
    small = {"lattice": {"size": [12, 10, 6]}, "observables": observables}
    run_file, expected, _ = alone(LADDER | small)
    finish(start(3, run_file, tmp_path))
    assert_same(tmp_path, expected)


@pytest.mark.parametrize("words", [[], ["--split", "3"]], ids=["chains", "split"])
def test_so_does_a_quench_of_mixed_sizes_with_the_default_mix(alone, tmp_path, words):
    run_file, expected, _ = alone(QUENCH)
    _, errors = finish(start(3, run_file, tmp_path, *words))
    assert_same(tmp_path, expected)
    assert ("6x5 has too few tiles for --split" in errors) == bool(words)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([4], [3, "--split", "1x3x1"]),
        ([4, "--split", "2x1x2"], [2]),
        ([2, "--split", "1x1x2"], [1]),
    ],
)
def test_a_ladder_with_a_killed_rank_resumes_on_other_ranks(alone, tmp_path, before, after):
    run_file, expected, _ = alone(LADDER)
    job = start(before[0], run_file, tmp_path, *before[1:], "--checkpoint-seconds", 0)
    wait_for(tmp_path / "points" / "mass2=-0.498" / "checkpoint.previous")
    os.kill(ranks_of(job)[-1], signal.SIGKILL)
    finish(job, 128 + signal.SIGKILL)
    _, errors = finish(start(after[0], run_file, tmp_path, *after[1:]))
    assert "resuming at" in errors
    assert_same(tmp_path, expected)


@pytest.mark.parametrize("words", [[], ["--split", "1x3x1"]], ids=["chains", "split"])
def test_a_signal_to_one_rank_stops_all_of_them(alone, tmp_path, words):
    run_file, expected, _ = alone(LADDER)
    job = start(3, run_file, tmp_path, *words, "--checkpoint-seconds", 0)
    wait_for(tmp_path / "points" / "mass2=-0.498" / "checkpoint")
    assert "another phisweep" in phisweep("run", run_file, "--out", tmp_path, status=2).stderr
    os.kill(ranks_of(job)[1], signal.SIGTERM)
    assert finish(job, 75)[1].count("stopped early") == 1
    finish(start(2, run_file, tmp_path))
    assert_same(tmp_path, expected)


@pytest.mark.parametrize(
    ("script", "tasks"),
    [
        ("chains", {"SLURM_NTASKS": "8"}),
        ("split", {"SLURM_JOB_NUM_NODES": "2", "SLURM_NTASKS_PER_NODE": "4"}),
    ],
)
def test_the_slurm_scripts_stop_all_ranks_and_requeue(alone, tmp_path, script, tasks):
    slurm = Slurm(tmp_path, ENVIRONMENT | tasks | {"SLURM_CPUS_PER_TASK": "1"})
    out = tmp_path / "out"
    words = [alone(LADDER)[0], "--out", out, "--device", DEVICE]
    words += sets("schedule.measurements=100000")
    assert slurm.run(script, *words, warn_at=out / "progress.json") == 0
    assert slurm.calls.read_text() == "requeue 7\n"
    assert phisweep("status", out).stdout.startswith("stopped")
    assert len(list(out.rglob("checkpoint"))) == 3


@pytest.mark.parametrize("tasks", [1, 2])
def test_tasks_that_srun_starts_without_mpi_say_that_they_run_alone(alone, tasks):
    environment = ENVIRONMENT | {"SLURM_STEP_NUM_TASKS": str(tasks)}
    errors = phisweep("check", alone(LADDER)[0], env=environment).stderr
    assert ("SLURM_MPI_TYPE=pmix" in errors) == (tasks > 1)


def test_ranks_join_though_their_launcher_gives_no_size(alone, tmp_path):
    run_file, expected, _ = alone(MODELS)
    without_size = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_RANK"]
    _, errors = finish(start(2, run_file, tmp_path, wrapper=without_size))
    assert "2 ranks of" in errors
    assert_same(tmp_path, expected)


def test_a_failure_on_one_rank_ends_the_job_with_one_message(alone, tmp_path):
    run_file, expected, _ = alone(MODELS)
    finish(start(3, run_file, tmp_path, "--time-limit", 0), 75)
    last = json.loads((tmp_path / "run.json").read_text())["points"][-1]["id"]
    obstacle = tmp_path / "points" / last / "series.npy.tmp"
    obstacle.mkdir(parents=True)
    (obstacle / "file").touch()
    _, errors = finish(start(3, run_file, tmp_path), 1)
    assert "rank" in only_error(errors)
    assert f"cannot write {obstacle}" in only_error(errors)
    shutil.rmtree(obstacle)
    finish(start(2, run_file, tmp_path, "--split", "2"))
    assert_same(tmp_path, expected)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (sets("update.cluster=1", "scan={}"), "update.cluster cannot run on a split lattice"),
        (sets("update.hmc=1"), "update.hmc cannot run"),
        (sets('observables=["structure_factor"]'), "the observable structure_factor cannot run"),
        (sets('observables=["condensate_fraction"]'), "the observable condensate_fraction"),
        (sets("size=[16,16,16]"), "[16, 16, 16] can be split at most 1x1x1"),
    ],
)
def test_check_refuses_by_name_what_cannot_be_split(alone, words, message):
    run_file, _, _ = alone(MODELS)
    assert message in phisweep("check", run_file, "--split", "2x1x1", *words, status=2).stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--split", "2x1", *sets("update.hmc=1")], "update.hmc cannot run on a split lattice"),
        (["--split", "2x2x1"], "needs 4 ranks, and this run has 2"),
        (["--split", "2,1"], "as 2x2x1"),
        (sets("action.gama=1"), "gamma"),
    ],
)
def test_bad_input_is_told_once_and_changes_nothing(alone, tmp_path, words, message):
    _, errors = finish(start(2, alone(MODELS)[0], tmp_path / "out", *words), 2)
    assert message in only_error(errors)
    assert not (tmp_path / "out").exists()


def test_the_default_mix_of_a_split_lattice_has_no_clusters(tmp_path):
    run = {
        "chain_version": 1,
        "lattice": {"size": [192, 192]},
        "action": {"kappa": 0.335, "quartic": 1},
        "replicas": 1,
        "schedule": {"thermalisation": 1, "measurements": 2},
    }
    (tmp_path / "run.json").write_text(json.dumps(run))
    finish(start(2, tmp_path / "run.json", tmp_path / "split", "--split", "2"))
    finish(start(1, tmp_path / "run.json", tmp_path / "whole"))
    for name, clusters in (("split", 0), ("whole", 1)):
        [point] = json.loads((tmp_path / name / "summary.json").read_text())["points"]
        assert point["update"]["cluster"] == clusters
    more = ["--split", "2", *sets("schedule.measurements=4")]
    _, errors = finish(start(2, tmp_path / "run.json", tmp_path / "whole", *more), 2)
    assert "began with clusters" in only_error(errors)


def test_the_default_mix_of_a_split_lattice_permutes_no_axes(tmp_path):
    run = {
        "lattice": {"size": [130, 130, 2]},
        "action": {"mass2": 4, "gamma": 6, "lambda": 1, "stiffness": -2},
        "replicas": 1,
        "schedule": {"thermalisation": 1, "measurements": 2},
    }
    (tmp_path / "run.json").write_text(json.dumps(run))
    finish(start(2, tmp_path / "run.json", tmp_path / "split", "--split", "2"))
    finish(start(1, tmp_path / "run.json", tmp_path / "whole"))
    for name, permutations in (("split", 0), ("whole", 1)):
        [point] = json.loads((tmp_path / name / "summary.json").read_text())["points"]
        assert point["update"]["axis_permutation"] == permutations
    more = ["--split", "2", *sets("schedule.measurements=4")]
    _, errors = finish(start(2, tmp_path / "run.json", tmp_path / "whole", *more), 2)
    assert "began with permutations of axes" in only_error(errors)


PEAK_KILOBYTES = """
import os, resource, subprocess, sys
status = subprocess.call(sys.argv[1:], close_fds=False, stdout=subprocess.DEVNULL)
os.write(1, b"%d " % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@pytest.mark.skipif(DEVICE != "cpu" or b"__asan_init" in BINARY, reason="measures plain memory")
def test_no_rank_holds_the_whole_field(tmp_path):
    run = {
        "lattice": {"size": [256, 256, 544]},
        "precision": "float64",
        "action": {"mass2": 1, "gamma": 6},
        "replicas": 1,
        "start": "cold",
        "update": {"hits": 1, "step": 1},
        "schedule": {"thermalisation": 0, "measurements": 1},
        "observables": [{"type": "correlation", "max_distance": 1}],
    }
    (tmp_path / "run.json").write_text(json.dumps(run))
    wrapper = [sys.executable, "-S", "-c", PEAK_KILOBYTES]
    # Raising the measurements writes a checkpoint, and resumes from it.
    for measurements in (1, 2):
        words = ["--split", "1x2x4", *sets(f"schedule.measurements={measurements}")]
        output, _ = finish(
            start(8, tmp_path / "run.json", tmp_path / "out", *words, wrapper=wrapper)
        )
        peaks = [1024 * int(line) for line in output.split()]
        assert len(peaks) == 8
        assert max(peaks) < 0.75 * 8 * 256 * 256 * 544
    # The lines of this lattice are gathered in several rounds.
    whole = ["--out", tmp_path / "whole", *sets("schedule.measurements=2", "save_field=false")]
    phisweep("run", tmp_path / "run.json", "--device", "cpu", *whole)
    (tmp_path / "out/points/point/field.npy").unlink()
    assert arrays(tmp_path / "out") == arrays(tmp_path / "whole")
