"""The program as users meet it, with its files read by NumPy."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from program import SCAN, phisweep, strict_json

RUNS = Path(__file__).parents[2] / "runs"

POINT = "points/gamma=12_lambda=0.5"


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def run_file(tmp_path):
    path = tmp_path / "scan.json"
    path.write_text(json.dumps(SCAN))
    return path


@pytest.fixture
def results(run_file, tmp_path):
    phisweep("run", run_file, "--out", tmp_path / "results", "--threads", 2)
    return tmp_path / "results"


def test_arrays_have_their_documented_shapes_and_steps(results):
    series = np.load(results / POINT / "series.npy")
    thermalisation = np.load(results / POINT / "thermalisation.npy")
    assert series.shape == (200, 3)
    assert series.dtype == thermalisation.dtype
    assert series["step"][:, 1].tolist() == list(range(35, 2026, 10))
    assert thermalisation["step"][:, 0].tolist() == [0, 10, 20, 25]
    assert series["m"].shape == (200, 3, 2)
    assert series["correlation_y"].shape == (200, 3, 3)
    assert 0.35 < series["acceptance"].mean() < 0.55
    assert 0.35 < thermalisation["acceptance"][-1].mean() < 0.55
    assert thermalisation["m"][0, 1].tolist() == [0.5, 0], "odd replicas start cold"
    assert thermalisation["gradient2"][0, 0] > 8, "even replicas start hot"
    names = sorted(path.name for path in (results / POINT).iterdir())
    assert names == ["field.npy", "series.npy", "summary.json", "thermalisation.npy"]


def test_the_last_row_measures_the_stored_field(results):
    field = np.load(results / POINT / "field.npy")
    assert (field.shape, field.dtype) == ((3, 2, 4, 5, 6), np.float32)
    last = np.load(results / POINT / "series.npy")[-1]
    field = field.astype(float)
    for axis, name in ((-1, "correlation_x"), (-2, "correlation_y"), (-3, "correlation_z")):
        expected = (field * np.roll(field, 2, axis)).sum(1).mean((1, 2, 3))
        np.testing.assert_allclose(last[name][:, 2], expected, atol=1e-14)
    period = last["slice_correlation_x"] @ [1, 2, 2, 1]
    np.testing.assert_allclose(period, 120 * last["m2"], rtol=1e-11)


def test_the_summaries_agree_with_the_series(results):
    summary = strict_json(results / "summary.json")
    assert summary["format"] == strict_json(results / "run.json")["format"] == 1
    point = summary["points"][3]
    assert point["parameters"]["size"] == [6, 5, 4]
    assert (point["parameters"]["gamma"], point["parameters"]["lambda"]) == (12, 0.5)
    series = np.load(results / "points" / point["id"] / "series.npy")
    mean = {name: value["mean"] for name, value in point["observables"].items()}
    assert mean["phi2"] == pytest.approx(series["phi2"].mean(), rel=1e-12)
    assert mean["binder"] == pytest.approx(series["m4"].mean() / series["m2"].mean() ** 2)
    assert mean["heat_capacity"] == pytest.approx(120 * series["energy"].var())
    assert mean["correlation_x"] == pytest.approx(series["correlation_x"].mean((0, 1)))
    assert mean["effective_mass_x"][0] is None
    assert any("oscillate" in remark for remark in point["remarks"])
    with (results / "summary.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [row["id"] for row in rows] == [entry["id"] for entry in summary["points"]]
    assert float(rows[3]["phi2_error"]) == point["observables"]["phi2"]["error"]
    assert float(rows[3]["correlation_x_1"]) == mean["correlation_x"][1]


def test_a_chain_ignores_threads_other_points_and_other_replicas(run_file, results, tmp_path):
    alone = tmp_path / "alone"
    settings = ["--set", "gamma=12", "--set", "lambda=0.5", "--set", "replicas=2"]
    phisweep("run", run_file, "--out", alone, "--threads", 3, "--device", "cpu", *settings)
    series = np.load(alone / "points/point/series.npy")
    assert series.tobytes() == np.load(results / POINT / "series.npy")[:, :2].tobytes()


def test_results_go_to_stdout_and_progress_to_stderr(run_file, tmp_path):
    done = phisweep("run", run_file, "--out", tmp_path / "out")
    assert [line.split()[0] for line in done.stdout.splitlines()][:2] == [
        "point",
        "gamma=6_lambda=0",
    ]
    assert all(word in done.stderr for word in ("device:", "hits/s", "left"))
    assert "\r" not in done.stderr
    assert done.stdout in phisweep("status", tmp_path / "out").stdout
    quiet = phisweep("run", run_file, "--out", tmp_path / "quiet", "--quiet")
    assert all(line.startswith(("warning", " ")) for line in quiet.stderr.splitlines())


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("action.lamda=1", ["action.lamda", "lambda"]),
        ("replicas=many", ["replicas", "whole number"]),
        ("gamma=-1", ["action.gamma", "not bounded"]),
        ("size=[8192,8192,8192]", ["lattice.size", "smaller"]),
        ("schedule.measurements=1e11", ["schedule.measurements", "disk"]),
    ],
)
def test_bad_input_writes_nothing(run_file, tmp_path, setting, words):
    done = phisweep("run", run_file, "--out", tmp_path / "out", "--set", setting, status=2)
    assert all(word in done.stderr for word in words)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "words",
    [[], ["rn"], ["run"], ["run", "absent.json"], ["bench", "--device", "tpu"], ["status", "/"]],
)
def test_a_bad_command_line_is_bad_input(words):
    assert phisweep(*words, status=2).stderr


def test_asking_for_a_gpu_that_is_not_there_is_an_error(run_file, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "--device cpu" in phisweep("check", run_file, "--device", "gpu", status=2).stderr
    assert "device: CPU" in phisweep("check", run_file).stdout


def test_a_folder_with_anything_else_is_left_alone(run_file, results, tmp_path):
    before = snapshot(results)
    done = phisweep("run", run_file, "--out", results, "--set", "mass2=1", status=2)
    assert "action.mass2 is -0.5 there, and 1 here" in done.stderr
    assert snapshot(results) == before
    phisweep("run", run_file, "--out", tmp_path, status=2)
    assert "finished already" in phisweep("run", run_file, "--out", results).stderr


@pytest.mark.parametrize("path", sorted(RUNS.glob("*.json")), ids=lambda path: path.stem)
def test_the_shipped_run_files_are_valid(path):
    to_be_found = ["--set", "mass2=-1"] if path.stem.startswith(("critical", "phase")) else []
    assert "chains" in phisweep("check", path, *to_be_found).stdout


@pytest.mark.parametrize("layout", ["<f4", ">f8", "<f2", "fortran", "one"])
def test_a_start_file_is_read_in_any_layout(run_file, tmp_path, layout):
    field = np.random.default_rng(1).normal(size=(3, 2, 4, 5, 6)).astype(np.float16).astype(float)
    if layout == "one":
        field[1:] = field[0]
    stored = {"fortran": np.asfortranarray(field), "one": field[0]}.get(layout)
    np.save(tmp_path / "start.npy", field.astype(layout) if stored is None else stored)
    phisweep("run", run_file, "--out", tmp_path / "out", "--set", "start.file=start.npy")
    first = np.load(tmp_path / "out" / POINT / "thermalisation.npy")[0]
    expected = (field * np.roll(field, 1, -2)).sum(1).mean((1, 2, 3))
    np.testing.assert_allclose(first["correlation_y"][:, 1], expected, atol=1e-14)


@pytest.mark.parametrize(
    ("field", "word"),
    [
        (np.zeros((2, 6, 5, 4)), "(2, 4, 5, 6)"),
        (np.full((2, 4, 5, 6), np.nan), "finite"),
        (np.zeros((2, 4, 5, 6), int), "floating-point"),
    ],
)
def test_a_bad_start_file_is_refused(run_file, tmp_path, field, word):
    np.save(tmp_path / "start.npy", field)
    assert word in phisweep("check", run_file, "--set", "start.file=start.npy", status=2).stderr


def test_one_measurement_gives_nulls_with_a_warning(run_file, tmp_path):
    settings = [
        "--set",
        "replicas=1",
        "--set",
        "schedule.measurements=1",
        "--set",
        "save_field=false",
    ]
    phisweep("run", run_file, "--out", tmp_path / "out", *settings)
    point = strict_json(tmp_path / "out/summary.json")["points"][0]
    assert point["observables"]["phi2"]["error"] is None
    assert any("errors are null" in remark for remark in point["remarks"])
    assert any(warning.startswith("short series") for warning in point["warnings"])
    assert not list((tmp_path / "out").rglob("field.npy"))


def test_replicas_stuck_in_different_states_are_reported(run_file, tmp_path):
    settings = ["--set", "mass2=-60", "--set", "components=1", "--set", "replicas=4"]
    assert (
        "replicas disagree" in phisweep("run", run_file, "--out", tmp_path / "o", *settings).stderr
    )


LADDER = ["--set", "exchange=lambda", "--set", "scan.lambda=[0, 0.1, 0.2]"]


def test_replica_exchange_keeps_each_rung_exact(run_file, tmp_path):
    settings = ["gamma=0", "mass2=1", "size=[4,3]", "update={}", "schedule.measurements=20000"]
    settings += ["schedule.interval=1", "schedule.thermalisation=200"]
    words = [word for setting in settings for word in ("--set", setting)]
    phisweep("run", run_file, "--out", tmp_path / "out", *LADDER, *words)
    waves = [4 * np.sin(np.pi * np.arange(side) / side) ** 2 for side in (4, 3)]
    k = np.add.outer(*waves)
    for point in strict_json(tmp_path / "out/summary.json")["points"]:
        power = 2 / (1 + k + point["parameters"]["lambda"] * k**2)
        for name, exact in (("phi2", power.mean()), ("laplacian2", (power * k**2).mean())):
            found = point["observables"][name]
            assert abs(found["mean"] - exact) < 4 * found["error"] < 0.03 * exact
        assert 0.3 < point["observables"]["exchange_acceptance"]["mean"] < 0.9


def test_replica_exchange_frees_a_trapped_field(run_file, tmp_path):
    settings = ["size=[4,4]", "components=1", "gamma=6", "lambda=0", "start=cold", "update={}"]
    settings += ["scan.mass2=[-6, -5, -4, -3, -2, -1]", "schedule.measurements=30000"]
    # The exchanges, one after each row, set the error; more steps between them do not lower it.
    settings += ["schedule.interval=1"]
    words = [word for setting in settings for word in ("--set", setting)]
    for exchange, least, most in (("none", 0, 0), ("mass2", 0.35, 0.65)):
        out = tmp_path / exchange
        phisweep("run", run_file, "--out", out, *words, "--set", f"exchange={exchange}")
        assert least <= (np.load(out / "points/mass2=-6/series.npy")["m"] < 0).mean() <= most


def test_selftest_passes():
    assert " 0 failed" in phisweep("selftest").stdout


def test_bench_prints_json():
    rows = json.loads(phisweep("bench", "--json", "--device", "cpu", "--only", "float64").stdout)[
        "rows"
    ]
    assert [row["work"] for row in rows[2:]] == ["64^3, float64"]
    assert all(row["value"] > 0 for row in rows)


def test_check_prints_the_points_that_a_run_stores(run_file, tmp_path):
    words = [run_file, "--device", "cpu", "--set", "schedule.thermalisation=auto"]
    points = json.loads(phisweep("check", *words, "--json", cwd=tmp_path).stdout)["points"]
    assert list(tmp_path.iterdir()) == [run_file]
    phisweep("run", *words, "--out", tmp_path / "out", "--time-limit", 0, status=75)
    for name, key in (("run.json", "settings"), ("summary.json", "parameters")):
        stored = strict_json(tmp_path / "out" / name)["points"]
        assert [(each["id"], each[key]) for each in points] == [
            (each["id"], each[key]) for each in stored
        ]
    assert points[0]["steps"] == [10 * (128 + 200), 10 * (20_000 + 200)]
    assert (points[0]["chains"], points[0]["split"]) == (3, None)
