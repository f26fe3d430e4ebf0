"""Stopping rules, bins, quenches and the observables of whole fields, against NumPy."""

import json

import numpy as np
import pytest
from program import doubts, load

BASE = {
    "lattice": {"size": [8, 6], "components": 2},
    "action": {"mass2": 0.5, "gamma": 6},
    "replicas": 4,
    "update": {"hits": 2},
}


def test_thermalisation_lasts_as_long_as_each_point_needs(run):
    quick, slow = run("gamma=0", "scan.mass2=[2, 0.05]", "schedule.measurements=20000")
    for point in (quick, slow):
        assert point["thermalised"]
        assert not doubts(point)
        assert load(point, "thermalisation")["step"][-1, 0] == point["thermalisation"]
        assert load(point)["step"][0, 0] == point["thermalisation"] + 1
        assert 20 < point["thermalisation"] / point["observables"]["m2"]["tau"] < 200
    assert slow["thermalisation"] >= 8 * quick["thermalisation"]


def test_stopping_rules_only_choose_which_steps_are_recorded(run):
    (chosen,) = run('schedule.target_error={"phi2": 0.005}')
    steps, rows = chosen["thermalisation"], chosen["measurements"]
    (fixed,) = run(f"schedule.thermalisation={steps}", f"schedule.measurements={rows}")
    for name in ("thermalisation", "series", "field"):
        assert load(chosen, name).tobytes() == load(fixed, name).tobytes()


def test_each_point_stops_when_it_has_reached_its_targets(run):
    points = run("scan.mass2=[2, -0.5]", 'schedule.target_error={"binder": 0.02, "phi2": 0.002}')
    for point in points:
        found = point["observables"]
        excess = [found[name]["error"] / found[name]["mean"] for name in ("binder", "phi2")]
        assert 0.8 < max(excess[0] / 0.02, excess[1] / 0.002) <= 1
        assert point["stopped_on_target"]
        assert len(load(point)) == point["measurements"]
    assert points[0]["measurements"] != points[1]["measurements"]
    (capped,) = run('schedule.target_error={"binder": 1e-5}', "schedule.measurements=700")
    assert capped["measurements"] == 700
    assert "target missed" in capped["table"]


DEEP = ["components=1", "size=[24,24]", "mass2=-6", "schedule.max_thermalisation=300"]


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        (["field=-0.05", "start.amplitude=1"], "not thermalised"),
        (["field=-0.05", "start=cold", "start.amplitude=1"], "may be metastable"),
        (["start=hot", "replicas=1"], "may be metastable"),
        (["start=cold", "stiffness=-1", "lambda=0.5"], "may be metastable"),
        (["field=-0.05", "start.amplitude=1", "schedule.thermalisation=300"], "replicas disagree"),
    ],
)
def test_a_trapped_field_never_looks_clean(run, settings, doubt):
    (point,) = run(*DEEP, *settings)
    assert doubt in doubts(point)
    assert doubt in point["table"]


def test_an_ordered_field_in_equilibrium_does(run):
    (point,) = run(*DEEP, "start=cold", "field=0.05", "schedule.max_thermalisation=2000")
    assert not doubts(point)


def test_bins_keep_means_variances_and_tau(run):
    common = ["schedule.thermalisation=100", "schedule.measurements=20000", "replicas=16"]
    (plain,) = run(*common)
    (binned,) = run(*common, "schedule.bin=100")
    rows, bins = load(plain).reshape(200, 100, 16), load(binned)
    assert bins["step"].tolist() == rows["step"][:, -1].tolist()
    for name in rows.dtype.names[1:]:
        np.testing.assert_allclose(bins[name], rows[name].mean(1), rtol=1e-10, atol=1e-15)
        np.testing.assert_allclose(bins[f"{name}_variance"], rows[name].var(1), rtol=1e-9)
    assert binned["measurements"] == 20000
    for name in ("heat_capacity", "binder", "m2"):
        one, other = plain["observables"][name], binned["observables"][name]
        assert other["mean"] == pytest.approx(one["mean"], rel=1e-10)
        assert other["error"] == pytest.approx(one["error"], rel=0.15)
    assert other["tau"] == pytest.approx(one["tau"], rel=0.3)
    assert binned["observables"]["binder"]["tau"] is None


def test_snapshots_are_the_fields_of_their_rows(run):
    (point,) = run('observables=[{"type": "snapshots", "every": 3}]')
    fields = load(point, "snapshots")
    assert (fields.shape, fields.dtype) == ((334, 4, 2, 6, 8), np.float32)
    np.testing.assert_allclose(fields.mean((3, 4), float), load(point)["m"][::3], atol=1e-14)
    assert fields[-1].tobytes() == load(point, "field").tobytes()
    assert any("under 2 tau" in remark for remark in point["remarks"])
    (sparse,) = run('observables=[{"type": "snapshots", "every": 40}]')
    assert not any("under 2 tau" in remark for remark in sparse["remarks"])


QUENCH = [
    'start={"equilibrium": {"mass2": 3, "gamma": 0}, "steps": 600}',
    'schedule={"spacing": "log", "per_decade": 4, "steps": 2000}',
]


def test_a_quench_begins_in_the_other_equilibrium(run):
    (point,) = run(*QUENCH, "replicas=200", "mass2=-3")
    steps = [1, 2, 3, 6, 10, 18, 32, 56, 100, 178, 316, 562, 1000, 1780]
    assert load(point)["step"][:, 0].tolist() == steps
    (first,) = load(point, "thermalisation")["phi2"]
    k = np.add.outer(*[4 * np.sin(np.pi * np.arange(side) / side) ** 2 for side in (8, 6)])
    assert abs(first.mean() - (2 / (3 + k)).mean()) < 4 * first.std() / np.sqrt(200)
    assert load(point)["phi2"][-1].mean() > 5 * first.mean()
    assert doubts(point) == {"not equilibrium"}
    (hasty,) = run(*QUENCH, "start.steps=10")
    assert "start" in doubts(hasty)


@pytest.mark.parametrize("size", [[8, 6], [7], [5, 9, 4], [4, 3, 2, 4]])
def test_two_time_and_structure_factor_are_those_of_the_snapshots(run, size):
    observables = ["snapshots", "structure_factor", {"type": "two_time", "from": [3, 100]}]
    (point,) = run(*QUENCH, f"size={size}", f"observables={json.dumps(observables)}")
    series, fields = load(point), load(point, "snapshots").astype(float)
    space, volume = tuple(range(3, fields.ndim)), np.prod(size)
    for index, row in enumerate((2, 8)):
        overlap = (fields * fields[row]).sum((2, *space)) / volume
        overlap[:row] = 0
        np.testing.assert_allclose(series["two_time"][..., index], overlap, atol=1e-13)
    power = (abs(np.fft.fftn(fields, axes=space)) ** 2).sum(2) / volume
    waves = np.meshgrid(*[np.fft.fftfreq(side) * max(size) for side in size[::-1]], indexing="ij")
    shells = np.floor(np.sqrt(sum(wave**2 for wave in waves)) + 0.5 + 1e-9)
    expected = [power[:, :, shells == shell].mean(-1) for shell in range(max(size) // 2 + 1)]
    np.testing.assert_allclose(series["structure_factor"], np.stack(expected, -1), atol=1e-11)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["schedule.bin=7", "schedule.measurements=1000"], "schedule.bin: must divide the 1000"),
        (["schedule.bin=10", 'observables=["snapshots"]'], "observables.0: snapshots"),
        (['schedule.target_error={"bindr": 0.1}'], 'Did you mean "binder"'),
        (["schedule.target_error=0.1"], "relative errors by name"),
        (["schedule.spacing=log"], "schedule.steps: is missing"),
        (["schedule.steps=9", "schedule.measurements=9"], "only one of the two"),
        ([*QUENCH, "schedule.thermalisation=auto"], "must be a number of steps"),
        ([*QUENCH, "start.equilibrium.mass2=-1"], "start.equilibrium: action.mass2"),
        ([*QUENCH, 'observables=[{"type": "two_time", "from": [50]}]'], "at 32 and 56"),
    ],
)
def test_a_schedule_that_makes_no_sense_is_refused(run, settings, words):
    assert words in run(*settings, status=2)
