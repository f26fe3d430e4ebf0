"""Folders that the release wrote can be read, resumed and extended."""

import numpy as np
import pytest
from released_folders import FOLDERS, copy_of, go_on, ways_of
from released_runs import HERE, PROGRAM, assert_pinned, call, differences, read

PINS = read(HERE / "pins/folders.json")


@pytest.mark.parametrize("name", FOLDERS)
def test_status_reads_it(name, tmp_path):
    out = copy_of(name, tmp_path)
    shown = call(PROGRAM, "status", out).stdout
    assert shown.startswith("stopped" if "stop" in FOLDERS[name] else "finished")


@pytest.mark.parametrize("name", FOLDERS)
def test_python_loads_it(name, tmp_path):
    phisweep = pytest.importorskip("phisweep")
    pytest.importorskip("xarray")
    out = copy_of(name, tmp_path)
    points = {point.id: point for point in phisweep.load(out)}
    measured = [entry for entry in read(out / "summary.json")["points"] if entry["measurements"]]
    for entry in measured:
        point = points[entry["id"]]
        assert point.finished == entry["finished"]
        assert point["phi2"].mean == pytest.approx(entry["observables"]["phi2"]["mean"])
        stored = np.load(out / "points" / entry["id"] / "series.npy")
        assert np.array_equal(point.series["phi2"], stored["phi2"])


@pytest.mark.parametrize(
    ("name", "way"), [(name, way) for name, case in FOLDERS.items() for way in ways_of(case)]
)
def test_it_goes_on_as_with_the_release(name, way, tmp_path):
    assert_pinned(go_on(FOLDERS[name], way, copy_of(name, tmp_path)), PINS[name][way])


@pytest.mark.parametrize("name", FOLDERS)
def test_a_run_that_began_again_would_be_noticed(name, tmp_path):
    out = copy_of(name, tmp_path)
    for pattern in ("checkpoint*", "summary.json"):
        for path in list((out / "points").rglob(pattern)):
            path.unlink()
    found = go_on(FOLDERS[name], "altered", out)
    assert list(differences(found["arrays"], PINS[name]["altered"]["arrays"]))
