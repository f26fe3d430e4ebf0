import errno
import json
import shutil
from pathlib import Path

import numpy as np
import phisweep
import pytest
from phisweep.plots.overview import curves_figure


def test_a_grid_is_indexed_by_its_parameters(grid):
    assert grid["binder"].dims == ("gamma", "lambda")
    assert grid["correlation_x"].dims == ("gamma", "lambda", "r")
    for entry in json.loads((grid.folder / "summary.json").read_text())["points"]:
        here = grid.summary.sel({key: entry["parameters"][key] for key in ("gamma", "lambda")})
        assert here["id"] == entry["id"]
        for part, suffix in (("mean", ""), ("error", "_error"), ("tau", "_tau")):
            assert here["binder" + suffix] == entry["observables"]["binder"][part]
            stored = entry["observables"]["correlation_y"][part]
            np.testing.assert_array_equal(here["correlation_y" + suffix], [*stored, np.nan])


def test_series_and_fields_are_the_stored_arrays(grid):
    point = grid.point(gamma=12, lambda_=0.5)
    stored = np.load(grid.folder / "points/gamma=12_lambda=0.5/series.npy")
    np.testing.assert_array_equal(point.series["step"], stored["step"][:, 0])
    np.testing.assert_array_equal(point.series["m"].sel(component=1), stored["m"][..., 1])
    stacked = grid.series("correlation_x").sel({"gamma": 12, "lambda": 0.5})
    np.testing.assert_array_equal(stacked, stored["correlation_x"])
    assert point.thermalisation["step"][0] == 0
    assert point.field.sizes == {"replica": 4, "component": 2, "y": 4, "x": 6}
    assert not point.field.data.flags.owndata


def test_a_line_with_unequal_points(simulate):
    scan = [
        {"gamma": [6], "size": [[4, 4]], "schedule.measurements": [20]},
        {"gamma": [12], "size": [[6, 6]], "replicas": [2]},
    ]
    results = simulate(scan=scan)
    assert results.scanned == ["size", "gamma"]
    assert results["phi2"].coords["replicas"].values.tolist() == [4, 2]
    assert results["phi2"].sel(size=6).item() == results.point(size=6)["phi2"].mean
    assert results.point(size=(4, 4)) is results.point(gamma=6)
    counts = results.series("m2").count(["row", "replica"])
    assert counts.values.tolist() == [20 * 4, 200 * 2]


def test_points_that_have_no_files_yet(grid, tmp_path):
    shutil.copy(grid.folder / "run.json", tmp_path)
    results = phisweep.load(tmp_path)
    assert results.scanned == ["gamma", "lambda"]
    assert not results["finished"].any()
    with pytest.raises(phisweep.InputError, match="not finished"):
        results.points[0].rows()


def test_bad_selections_say_what_there_is(grid):
    with pytest.raises(phisweep.InputError, match="there are 6, 12, 24"):
        grid.select(gamma=7)
    with pytest.raises(phisweep.InputError, match="choose by lambda"):
        grid.point(gamma=6)
    with pytest.raises(phisweep.InputError, match="not a parameter"):
        grid.select(gama=6)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (None, "no run.json"),
        ("{", "damaged"),
        ("[]", "not written by phisweep"),
        ('{"format": 99, "points": []}', "newer"),
    ],
)
def test_other_folders_are_refused(tmp_path, analyse, record, message):
    if record:
        (tmp_path / "run.json").write_text(record)
    assert message in analyse("report", tmp_path, status=2).err


def test_snapshots_are_aligned_with_their_rows(simulate):
    observables = [{"type": "snapshots", "every": 3}]
    point = simulate(observables=observables, schedule={"measurements": 10, "interval": 2}).point()
    assert point.snapshots.dims == ("step", "replica", "component", "y", "x")
    energy = point.series["energy"].sel(step=point.snapshots["step"])
    np.testing.assert_allclose(point.action(point.snapshots) / 16, energy, rtol=1e-5)


def test_seeds_of_64_bits_stay_apart(simulate):
    seeds = [1, 2**63 - 1, 2**64 - 2, 2**64 - 1]
    results = simulate(scan={"seed": seeds, "mass2": [1, 2]}, schedule={"measurements": 5})
    assert results["phi2"].coords["seed"].values.tolist() == seeds
    for seed in results["phi2"].coords["seed"].values:
        point = results.point(seed=seed, mass2=2)
        assert point.settings["seed"] == int(seed)
        assert results["phi2"].sel(seed=int(seed), mass2=2) == point["phi2"].mean
    curves = curves_figure(results.groups("seed"), "seed")
    assert len({x for line in curves.axes[0].lines for x in line.get_xydata()[:, 0]}) == 4


def test_a_summary_that_another_node_replaces_is_read_again(grid, monkeypatch):
    read_bytes, failures = Path.read_bytes, [OSError(errno.ESTALE, "Stale file handle")] * 2

    def stale_at_first(path):
        if failures:
            raise failures.pop()
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", stale_at_first)
    assert phisweep.load(grid.folder).finished
