"""At a large `quartic` the field is the Ising model's spin, which Onsager solved in 2D."""

import csv
import json
import shutil
from types import SimpleNamespace

import numpy as np
import phisweep
import pytest
from conftest import CPU, shown
from phisweep import Estimate, Scaling
from phisweep.boundaries import read_boundaries
from phisweep.simulator import resolve
from reference import ONSAGER_KAPPA

ISING = {
    "lattice": {"size": [16, 16]},
    "action": {"quartic": 1000},
    "replicas": 2,
    "start": "cold",
    "update": {"hits": 1, "cluster": 1},
    "schedule": {"thermalisation": 200, "measurements": 5000},
}


@pytest.fixture(scope="module")
def line(tmp_path_factory):
    return phisweep.critical(ISING, tmp_path_factory.mktemp("ising"), **CPU)


def test_it_finds_onsagers_coupling(line):
    found = line.transitions[0].found
    assert found.error < 0.01 * ONSAGER_KAPPA
    assert found.mean == pytest.approx(ONSAGER_KAPPA, abs=3 * found.error)
    assert shown(line).rows[1][1] == str(found)
    assert shown(found).cells["fit"] == found.fit.quality
    assert shown(found.crossings[0]).cells["value"] == str(found.crossings[0].value)
    (written,) = resolve(line.folder / "line.json")
    assert written["action"]["kappa"] == pytest.approx(found.mean, abs=0.01 * found.error)
    (entry,) = json.loads((line.folder / "critical.json").read_text())["points"]
    assert entry["error"] == pytest.approx(np.hypot(entry["statistical_error"], entry["drift"]))


def test_it_finds_onsagers_exponents(line):
    exponents = line.transitions[0].scaling.exponents()
    # Sides of 6 to 16 leave corrections to scaling of a few percent.
    for name, exact in {"nu": 1, "nu_binder": 1, "eta": 1 / 4, "beta_over_nu": 1 / 8}.items():
        found = exponents[name]
        assert found.plain.mean == pytest.approx(exact, rel=0.08), name
        assert abs(found.value.mean - exact) < 2 * found.value.error < 0.3, name
        assert found.statistical_error < found.value.error
        assert shown(found).cells["value"] == str(found.value)


def test_finished_runs_are_reused(line, tmp_path):
    copy = shutil.copytree(line.folder, tmp_path / "copy")
    assert phisweep.critical(ISING, copy, **CPU).simulated == 0
    shutil.rmtree(next(copy.glob("search/L16-*.json")).with_suffix(""))
    again = phisweep.critical(ISING, copy, **CPU)
    assert again.simulated == 3
    assert again.transitions[0].found.mean == line.transitions[0].found.mean


def test_the_command_follows_a_scan_in_mass2(tmp_path, analyse):
    run = ISING | {"lattice": {"size": [8, 8]}, "action": {}, "scan": {"gamma": [24, 100]}}
    run |= {"update": {"hits": 2, "cluster": 1}}
    (tmp_path / "run.json").write_text(json.dumps(run))
    options = ["--out", tmp_path / "out", "--device=cpu", "--threads=1"]
    options += ["--set", "schedule.measurements=2000"]
    assert "drift" in analyse("critical", tmp_path / "run.json", *options).out
    assert (tmp_path / "out/line.png").exists()
    weak, strong = json.loads((tmp_path / "out/critical.json").read_text())["points"]
    assert strong["mass2"] + strong["error"] < weak["mass2"] - weak["error"] < 0
    on_line = phisweep.run(tmp_path / "out/line.json", tmp_path / "line", **CPU)
    for point, found in zip(on_line, (weak, strong), strict=True):
        assert point.couplings["gamma"] == found["parameters"]["gamma"]
        assert point.couplings["mass2"] == pytest.approx(found["mass2"], abs=0.01 * found["error"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("kappa=0.2", "leave it out"),
        ("field=0.1", "field removes"),
        ("components=2", "only one component"),
        ("size=[16]", "one dimension"),
        ("size=[4,4]", "three lattices"),
        ("quartic=0", "no ordered phase"),
        ("scan.seed=[1,2]", "same lattice and couplings"),
    ],
)
def test_hopeless_searches_are_refused(tmp_path, change, message):
    with pytest.raises(phisweep.InputError, match=message):
        phisweep.critical(ISING, tmp_path / "out", overrides=[change], **CPU)
    assert not (tmp_path / "out").exists()


def test_another_folder_is_left_alone(tmp_path):
    (tmp_path / "line.json").write_text("mine")
    with pytest.raises(phisweep.InputError, match="another --out"):
        phisweep.critical(ISING, tmp_path, **CPU)
    assert (tmp_path / "line.json").read_text() == "mine"


def test_the_scaling_command(simulate, analyse):
    scan = {"size": [[4, 4], [6, 6], [8, 8]], "kappa": [0.21, 0.23]}
    results = simulate(**ISING | {"scan": scan, "schedule": {"measurements": 1000}})
    said = analyse("scaling", results.folder, "--omega=2", "--omega-error=0.3")
    assert "binder crossing of L = 4 and 8" in said.out
    assert "omega = 2 +- 0.3" in said.out
    assert said.err.count("too few sizes") == 1
    assert "two sizes" in analyse("scaling", results.folder, "--min-size=8", status=2).err


def scaling_form(side, lattice_correction, generator):
    """A stand-in for a curve: R* + (mass2 + 1) L^1.6 + corrections, and a little noise."""
    noise = {
        name: Estimate.from_shifts(0, 1e-6 * generator.normal(size=64))
        for name in ("xi_over_L", "binder")
    }
    offsets = {
        "xi_over_L": 0.2 * side**-0.8 + lattice_correction / side**2,
        "binder": -(side**-0.8),
    }
    point = SimpleNamespace(size=(side,) * 3, side=side, components=1, couplings={})
    point.boundaries = read_boundaries("periodic", 3)
    return SimpleNamespace(
        **{"side": side, "coupling": "mass2", "low": -1.2, "high": -0.8, "points": [point]},
        at=lambda x: {name: (x + 1) * side**1.6 + offsets[name] + noise[name] for name in noise},
        slope=lambda name, _: side**1.6 + noise[name],
    )


@pytest.mark.parametrize("lattice_correction", [0, 10])
def test_the_drift_is_extrapolated_away(lattice_correction):
    generator = np.random.default_rng(1)
    curves = [scaling_form(side, lattice_correction, generator) for side in (8, 12, 16, 24, 32)]
    found = Scaling(curves).critical_point()
    shift = 0.2 * (16**-0.8 - 32**-0.8) + lattice_correction * (16**-2 - 32**-2)
    assert found.mean == pytest.approx(-1, abs=1e-9)
    assert found.drift == pytest.approx(shift / (32**1.6 - 16**1.6), rel=1e-4)
    assert found.error > found.drift


def test_crossings_that_follow_no_drift_give_no_critical_point():
    generator = np.random.default_rng(1)
    curves = [scaling_form(side, 10 * (side == 24), generator) for side in (8, 12, 16, 24, 32)]
    with pytest.raises(phisweep.InputError, match=r"do not follow one drift \(chi2/dof"):
        Scaling(curves).critical_point()


def test_scaling_reads_the_folder_of_a_search(line, analyse, tmp_path):
    analyse("scaling", line.folder, "--out", tmp_path)
    rows = csv.DictReader((tmp_path / "scaling.csv").read_text().splitlines())
    (found,) = [float(row["kappa"]) for row in rows if row["result"] == "critical point"]
    expected = line.transitions[0].found
    assert found == pytest.approx(expected.mean, abs=0.01 * expected.error)


def test_a_search_stops_at_its_time_limit_and_goes_on(line, analyse, tmp_path):
    copy = shutil.copytree(line.folder, tmp_path / "copy")
    shutil.rmtree(next(copy.glob("search/L16-*.json")).with_suffix(""))
    (tmp_path / "run.json").write_text(json.dumps(ISING))
    options = ["--out", copy, "--device=cpu", "--threads=1", "--time-limit=0"]
    analyse("critical", tmp_path / "run.json", *options, status=75)
    again = phisweep.critical(ISING, copy, **CPU)
    assert again.transitions[0].found.mean == line.transitions[0].found.mean
