import subprocess
import sys
from pathlib import Path

import numpy as np
import phisweep
import pytest
from conftest import CPU, RUNS, SMALL
from phisweep.run_files import read_run_file, run_file_of
from phisweep.simulator import find_simulator, resolve


def test_a_dict_may_hold_numpy_values_and_a_relative_start_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PHISWEEP", str(Path(find_simulator()).absolute()))
    monkeypatch.chdir(tmp_path)
    np.save("start.npy", np.full((4, 4), 3.0))
    run = SMALL | {"scan": {"gamma": np.linspace(1, 2, 2)}, "start": {"file": "start.npy"}}
    results = phisweep.run(run, overrides={"lambda_": 0.5}, **CPU)
    assert results.point(gamma=2, lambda_=0.5).thermalisation["phi2"][0, 0] == 9
    assert phisweep.run(run, overrides={"lambda_": 0.5}, **CPU).folder == results.folder
    assert phisweep.run(run, **CPU).folder != results.folder


def test_every_path_of_a_dict_starts_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("PHISWEEP", str(Path(find_simulator()).absolute()))
    monkeypatch.chdir(tmp_path)
    np.save("one.npy", np.ones((4, 4)))
    Path("halos.json").write_text('[{"profile": "piemd", "b0": 1, "rcore": 1}]')
    table = {"type": "file", "target": "mass2", "Path": Path("one.npy")}
    run = SMALL | {
        "couplings": [table],
        "observables": [{"type": "lensing", "halos": "halos.json"}],
    }
    assert (phisweep.run(run, **CPU).point().tables.mass2 == 1).all()
    assert resolve(run | {"scan": {"start.file": ["one.npy"]}})
    assert resolve(SMALL, {"couplings": [table], "start.file": "one.npy"})
    assert resolve(SMALL, ["start.file=one.npy"])


def test_the_simulators_refusal_is_raised(tmp_path):
    with pytest.raises(phisweep.InputError, match=r"^action\.gamma: is negative"):
        phisweep.run(SMALL, tmp_path, overrides=["gamma=-1"], **CPU)


def test_a_stopped_run_resumes(tmp_path):
    with pytest.raises(phisweep.StoppedError):
        phisweep.run(SMALL, tmp_path, time_limit=1e-9, **CPU)
    assert phisweep.run(SMALL, tmp_path, **CPU).finished


def test_a_missing_simulator_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("PHISWEEP", str(tmp_path / "absent"))
    with pytest.raises(phisweep.InputError, match="not a program"):
        find_simulator()
    monkeypatch.delenv("PHISWEEP")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path))
    with pytest.raises(phisweep.InputError, match="set PHISWEEP"):
        find_simulator()


def test_run_files_are_read_as_leniently_as_the_simulator_does(tmp_path):
    text = '{/* a */ "Start": {"file": "a//b,]"}, // b\n "scan": {"GAMMA": [1, 2,],},}'
    (tmp_path / "run.json").write_text(text, encoding="utf-16")
    expected = {"start": {"file": "a//b,]"}, "scan": {"gamma": [1, 2]}}
    assert read_run_file(tmp_path / "run.json") == expected


def test_any_points_can_be_written_as_one_run_file():
    scan = [{"gamma": [1, 2], "update": ["auto"]}, {"size": [[6, 6]], "schedule.interval": [3]}]
    points = resolve(SMALL | {"scan": scan})
    assert resolve(run_file_of(points)) == points


@pytest.mark.parametrize("name", ["critical-line", "ising", "thermalisation", "quench", "mass-4d"])
def test_the_simulator_accepts_each_study(name):
    command = [find_simulator(), "check", RUNS / f"{name}.json", "--device=cpu"]
    command += ["--set=mass2=0"] if name == "critical-line" else []
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "phisweep", "--help"]
    done = subprocess.run(
        command, capture_output=True, text=True, check=True, cwd=Path(phisweep.__file__).parents[1]
    )
    assert "critical" in done.stdout
    assert "numpy" not in done.stderr


def test_every_public_name_exists():
    assert all(getattr(phisweep, name).__name__ == name for name in phisweep.__all__)
