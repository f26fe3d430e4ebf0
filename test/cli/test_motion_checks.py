"""`evolve` and `relax` give the right answer by default, and say when they may not have."""

import json

import numpy as np
import pytest
from program import arrays, doubts, load, phisweep, sets, strict_json

BASE = {"lattice": {"size": [16]}, "action": {"mass2": 1, "gamma": 0}}
K = 4 * np.sin(np.pi * np.arange(9) / 16) ** 2
SPECTRUM = 'observables=["dynamic_structure_factor"]'
RELEASED = "chain_version=1"  # Its default dt allows only for stability.


def formula(target, value):
    return f"couplings={json.dumps([{'type': 'expression', 'target': target, 'value': value}])}"


def mean(point, name):
    return point["observables"][name]["mean"]


QUARTIC = ["size=[2]", "gamma=6", 'start={"type": "cold", "amplitude": 5}']
QUARTIC += ['evolve={"duration": 10, "rows": 10}']
CONDENSATE = ["size=[32]", "components=2", "mass2=-50", "gamma=300", "evolve.duration=50"]
CONDENSATE += ['couplings=[{"type": "disorder", "target": "mass2", "width": 0.1}]']
DRIVEN = ["size=[2]", "start=zero", formula("field", "sin(30*t)"), "evolve.duration=20"]
WAVES = ["start=hot", "replicas=4", "evolve.duration=300", SPECTRUM]


def test_the_default_step_allows_for_the_quartic_term(run, tmp_path):
    # The field is 5 cn(sqrt(26) t, m = 25/52).
    (point,) = run(*QUARTIC)
    assert load(point)["m"][-1].item() == pytest.approx(4.46059, abs=2e-3)
    assert not doubts(point)
    np.save(tmp_path / "start.npy", [5.0, 5.0])
    (from_file,) = run(*QUARTIC, 'start={"file": "start.npy"}')
    assert from_file["dt"] == point["dt"]
    (point,) = run(*CONDENSATE)
    assert mean(point, "m2") == pytest.approx(0.9998, abs=2e-4)
    assert not doubts(point)


def test_the_default_step_allows_for_the_state_before_a_quench(run):
    wide = 'start={"equilibrium": {"gamma": 0, "mass2": 0.01}}'
    assert "not conserved" not in doubts(run("gamma=600", wide, "evolve.duration=5")[0])


def test_the_default_step_allows_for_a_drive(run):
    (point,) = run(*DRIVEN)
    series = load(point)[:, 0]
    exact = (30 * np.sin(series["time"]) - np.sin(30 * series["time"])) / 899
    np.testing.assert_allclose(series["m"].ravel(), exact, atol=2e-4)
    assert not doubts(point)


@pytest.mark.parametrize(
    ("value", "frequency"),
    [
        ("t + sin(30*t)", 30),
        ("sign(sin(30*t))", 30),
        ("exp(-x^2) * cos(30*t)", 30),
        ("exp(-(100*(t - 1))^2)", 100 * 3**0.5),
        ("t > 1", 0),
        ("min(t, 1)", 0),
    ],
)
def test_drives_of_other_shapes(run, value, frequency):
    (point,) = run(formula("field", value), 'evolve={"duration": 2, "rows": 1}')
    assert point["dt"] == pytest.approx(0.15 / frequency if frequency else 0.1 / 5**0.5, rel=0.1)


@pytest.mark.parametrize(
    ("settings", "doubt"),
    [
        ([*QUARTIC, RELEASED], "not conserved"),
        ([*QUARTIC, "evolve.dt=0.1"], "not conserved"),
        ([*CONDENSATE, RELEASED], "not conserved"),
        ([*DRIVEN, "evolve.dt=0.2"], "time step"),
        ([*WAVES, "evolve.rows=100"], "aliased"),
        ([*WAVES, "components=2", "evolve.rows=400"], "aliased"),
    ],
)
def test_a_step_or_a_row_that_is_too_long_draws_a_warning(run, settings, doubt):
    assert doubts(run(*settings)[0]) == {doubt}


def test_the_default_rows_resolve_every_wave(run):
    (point,) = run(*WAVES)
    np.testing.assert_allclose(mean(point, "peak_frequency"), np.sqrt(1 + K), atol=2e-3)
    assert not doubts(point)


@pytest.mark.parametrize("mass2", [-1, -10])
def test_peaks_at_negative_frequencies(run, mass2):
    (point,) = run(*WAVES, "components=2", f"mass2={mass2}")
    np.testing.assert_allclose(mean(point, "peak_frequency"), mass2 + K, atol=1e-3)
    assert not doubts(point)


def test_a_stored_run_keeps_its_step_and_gains_the_warning(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(BASE))
    words = ["run", tmp_path / "run.json", *sets(*QUARTIC), "--out", tmp_path / "out"]
    phisweep(*words, "--time-limit", 0, status=75)
    record = strict_json(tmp_path / "out/run.json")
    record["points"][0]["settings"]["schedule"]["interval"] = 5
    (tmp_path / "out/run.json").write_text(json.dumps(record))
    phisweep(*words)
    (point,) = strict_json(tmp_path / "out/summary.json")["points"]
    assert (point["dt"], doubts(point)) == (0.2, {"not conserved"})

    # A finished point as the release wrote it.
    del point["remarks"]
    (tmp_path / "out/points/point/summary.json").write_text(json.dumps(point | {"warnings": []}))
    before = arrays(tmp_path / "out")
    assert "not conserved" in phisweep(*words).stderr
    assert arrays(tmp_path / "out") == before


def test_an_evolution_takes_the_mass2_that_its_start_tuned(run):
    gas = ["size=[8, 8]", "components=2", "mass2=-1", "gamma=3", "particles=128", "replicas=8"]
    evolve = 'evolve={"duration": 30, "equation": "wave", "velocities": "thermal"}'
    (point,) = run(*gas, evolve, 'start={"equilibrium": {}}')
    assert (
        point["tuned_mass2"] == strict_json(point["folder"] / "start/summary.json")["tuned_mass2"]
    )
    assert mean(point, "norm") == pytest.approx(128, rel=0.05)
    (point,) = run(*gas, evolve)
    assert any("particles does not tune" in remark for remark in point["remarks"])


def test_maps_follow_a_table_that_moves(run):
    maps = 'observables=[{"type": "maps", "every": 3}]'
    (point,) = run(
        formula("mass2", "t * (1 + x^2 / 64)"), 'evolve={"duration": 5, "rows": 200}', maps
    )
    assert load(point, "map_energy").mean() == pytest.approx(load(point)["energy"][::3].mean())


@pytest.mark.parametrize("section", ["evolve.duration=1", "relax={}"])
def test_keys_of_sampling_are_not_passed_over(run, tmp_path, section):
    assert "schedule.measurments: unknown" in run(section, "schedule.measurments=5", status=2)
    assert "update.hitz: unknown" in run(section, "update.hitz=5", status=2)
    changes = sets(section, "schedule.measurements=5", "update.hits=2")
    said = phisweep("check", tmp_path / "run.json", *changes).stderr
    assert "schedule.measurements has no effect" in said
    assert "update has no effect" in said
    checked = phisweep("check", tmp_path / "run.json", "--set", section, "--json").stdout
    (tmp_path / "resolved.json").write_text(
        json.dumps(json.loads(checked)["points"][0]["settings"])
    )
    assert "no effect" not in phisweep("check", tmp_path / "resolved.json").stderr


WELL = ["mass2=-1", "gamma=6", "relax={}"]
TWISTED = [*WELL, "components=2", 'couplings=[{"type": "twist", "angle": "pi"}]']
HALF_WAVE = 4 * np.sin(np.pi / 32) ** 2
VORTEX = ["size=[21, 21]", "spacing=0.5", "components=2", "stiffness=0.5", "gamma=30", "mass2=0"]
VORTEX += [formula("mass2", "r^2/2"), "relax.norm=1", 'observables=["angular_momentum"]']
VORTEX += ['start={"type": "cold", "vortices": [{}]}']


@pytest.mark.parametrize(
    ("settings", "energy"),
    [
        (TWISTED, -((1 - HALF_WAVE) ** 2) / 4),
        ([*TWISTED, "relax.norm=8"], (HALF_WAVE - 1) / 2 + 1 / 4),
        ([*WELL, "start.amplitude=0"], -1 / 4),
        # The minimum of the dispersion is at K = 2. With N = 2 a spiral has a uniform length.
        ([*WELL, "size=[4]", "components=2", "stiffness=-2", "lambda=0.5"], -9 / 4),
        ([*WELL, "components=3", "field=0.1", "start.amplitude=-1"], -0.352386),
    ],
)
def test_relax_leaves_a_saddle(run, settings, energy):
    (point,) = run(*settings)
    assert mean(point, "energy") == pytest.approx(energy, abs=1e-6)
    assert not doubts(point)


def test_imprinted_vortices_stay_with_a_warning_unless_told(run):
    warned, kept, left = (
        run(*VORTEX, *saddles)[0]
        for saddles in ([], ["relax.saddles=keep"], ["relax.saddles=leave"])
    )
    assert [doubts(point) for point in (warned, kept, left)] == [{"saddle"}, set(), set()]
    assert mean(warned, "energy") == mean(kept, "energy") > mean(left, "energy")
    assert mean(left, "angular_momentum") == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("settings", "phi2"),
    [
        (["mass2=-1e-6", "gamma=6"], 1e-6),
        (["mass2=-1e-9", "gamma=6", "components=2", "start=hot", "size=[2, 2]"], 1e-9),
        (["mass2=1e-6", "field=1e-9"], 1e-6),
        (["mass2=0", "gamma=6"], 0),
        (["mass2=1e-6", "gamma=6"], 0),
    ],
)
def test_relax_follows_a_soft_mode_to_its_end(run, settings, phi2):
    (point,) = run("size=[4, 4]", *settings, "relax={}")
    assert mean(point, "phi2") == pytest.approx(phi2, rel=1e-3, abs=1e-13)
    assert not doubts(point)


def test_relax_says_when_another_minimum_is_lower(run):
    (point,) = run(*WELL, "field=-0.1")
    assert mean(point, "m") == pytest.approx([-1.04668], abs=1e-5)
    assert not doubts(point)
    for settings in (
        ["field=-0.1", "start.amplitude=1"],
        [formula("field", "-0.1 * exp(-x^2)")],
        ["size=[400]", "mass2=-10", "start=hot"],
    ):
        assert doubts(run(*WELL, *settings)[0]) == {"may be metastable"}


def test_a_descent_from_a_saddle_depends_on_no_stop_or_thread(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(BASE))
    words = ["run", tmp_path / "run.json", *sets(*TWISTED, "size=[8, 8, 8, 9]")]
    phisweep(*words, "--out", tmp_path / "whole", "--threads", 1)
    phisweep(*words, "--out", tmp_path / "cut", "--time-limit", 0.05, status=75)
    phisweep(*words, "--out", tmp_path / "cut", "--threads", 2)
    assert arrays(tmp_path / "cut") == arrays(tmp_path / "whole")
