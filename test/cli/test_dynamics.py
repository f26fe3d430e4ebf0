"""Models A and B, damped dynamics and ramps."""

import json

import numpy as np
import pytest
from ghosts import Model
from program import arrays, assert_near, load, phisweep, sets
from test_extended import EXACT, settings_of

BASE = {
    "lattice": {"size": [8, 6]},
    "action": {"mass2": 0.5, "gamma": 0, "lambda": 0.2},
    "replicas": 4,
    "schedule": {"thermalisation": 0, "measurements": 100},
}


def big_k(side, mode=1):
    return 2 - 2 * np.cos(2 * np.pi * mode / side)


@pytest.mark.parametrize("size", [[16], [12, 3], [9, 4, 3], [8, 3, 2, 2]], ids=str)
@pytest.mark.parametrize(
    "dynamics",
    [
        {"model": "A", "mobility": 0.7},
        {"model": "B", "mobility": 1.6},
        {"model": "damped", "friction": 0.4},
        {"model": "damped", "friction": 5},
    ],
    ids=str,
)
def test_a_free_wave_decays_at_its_rate_with_the_default_step(run, tmp_path, size, dynamics):
    wave = np.cos(2 * np.pi * np.arange(size[0]) / size[0]) * np.ones(size[::-1])
    np.save(tmp_path / "wave.npy", wave)
    modes = [{"type": "modes", "waves": [[1] + [0] * (len(size) - 1)]}]
    (point,) = run(
        *settings_of({"size": size, "dynamics": dynamics, "observables": modes}),
        *('start={"file": "wave.npy"}', "temperature=1e-10", "replicas=1", "schedule.interval=3"),
    )
    series = load(point)[:, 0]
    amplitude, interval = series["mode_re"].ravel(), series["time"][1] - series["time"][0]
    k = big_k(size[0])
    w = 0.5 + k + 0.2 * k**2
    if dynamics["model"] == "damped":
        # Each value follows from the two before it, by the two roots.
        recurrence = np.linalg.lstsq(
            np.c_[amplitude[1:-1], amplitude[:-2]], amplitude[2:], rcond=None
        )[0]
        found = (
            max(np.log(np.roots([1, *-recurrence]).astype(complex)), key=lambda s: (s.real, s.imag))
            / interval
        )
        exact = max(np.roots([1, dynamics["friction"], w]), key=lambda s: (s.real, s.imag))
    else:
        found = np.log(amplitude[10] / amplitude[0]) / (10 * interval)
        exact = -dynamics["mobility"] * w * (k if dynamics["model"] == "B" else 1)
    assert abs(found / exact - 1) < 0.02


@pytest.mark.parametrize("kind", ["A", "B", "damped"])
@pytest.mark.parametrize(
    "boundary", ["periodic", ["antiperiodic", "neumann"], {"dirichlet": [1, 0]}], ids=str
)
def test_a_free_field_has_its_exact_moments(run, kind, boundary):
    lattice, action = {"size": [6, 3], "boundary": boundary}, BASE["action"] | {"temperature": 1.4}
    mean, covariance = Model(lattice, action).gaussian()
    if kind == "B" and "antiperiodic" not in boundary:
        along = covariance.sum(0) / covariance.sum()
        mean += along * (0.3 * 18 - mean.sum())
        covariance -= np.outer(along, covariance.sum(0))
    (point,) = run(
        *settings_of({"lattice": lattice, "action": action, "dynamics": {"model": kind}}),
        'start={"mean": 0.3}',
        f"schedule.interval={dict(A=10, B=30, damped=4)[kind]}",
        *("schedule.thermalisation=3000", "schedule.measurements=8000"),
    )
    assert_near(point, "phi2", (np.trace(covariance) + mean @ mean) / 18)
    assert_near(point, "virial", 1, precision=0.006)
    assert not point["warnings"]


@pytest.mark.parametrize("kind", ["A", "damped"])
@pytest.mark.parametrize("name", ["periodic", "tricritical", "cubic"])
def test_an_interacting_field_has_its_exact_moments(run, kind, name):
    case = {key: EXACT[name][key] for key in ("lattice", "action")}
    interval = {"schedule.interval": 20 if kind == "A" else 4, "dynamics": {"model": kind}}
    (point,) = run(
        *settings_of(case, interval), "schedule.thermalisation=auto", "schedule.measurements=6000"
    )
    for column, exact in (EXACT[name]["expect"] | {"virial": 1}).items():
        assert_near(point, column, exact)
    assert not point["warnings"]


def test_model_b_has_the_virial_of_a_fixed_sum(run):
    (point,) = run(
        *("dynamics.model=b", "size=[3,3]", "components=2", "gamma=6", "sextic=30", "field=0.5"),
        *(
            'start={"mean": [0.7, -0.4]}',
            'couplings=[{"type": "disorder", "target": "mass2", "width": 1}]',
        ),
        'schedule={"thermalisation": 1000, "measurements": 4000, "interval": 20}',
    )
    assert_near(point, "virial", 1, precision=0.005)
    assert not point["warnings"]


@pytest.mark.parametrize(("precision", "rounding"), [("float32", 3e-7), ("float64", 1e-15)])
def test_model_b_keeps_its_sum_for_a_million_steps(run, precision, rounding):
    (point,) = run(
        *("dynamics.model=B", "size=[5,3]", "mass2=-1", "gamma=6", "replicas=1", "start.mean=0.25"),
        *(f"precision={precision}", "schedule.interval=10000"),
    )
    m = load(point)["m"].ravel()
    assert abs(m - 0.25).max() < rounding
    assert np.ptp(m[1:]) <= 1e-16


@pytest.mark.parametrize(
    "stepping",
    [{"update": {"overrelaxation": 1}}, {"dynamics": {"model": "A", "dt": 0.02}}],
    ids=str,
)
@pytest.mark.parametrize(
    "ramp", [{"mass2": [0.6, 1.5], "lambda": [0, 0.1]}, {"temperature": [1.5, 1]}], ids=str
)
def test_the_work_of_a_ramp_obeys_jarzynskis_equality(run, stepping, ramp):
    (point,) = run(
        *settings_of(
            {"size": [4, 3], "action": {"mass2": 0.6, "gamma": 0}, "ramp": ramp}, stepping
        ),
        *("replicas=1500", 'schedule={"thermalisation": 300, "measurements": 5, "interval": 6}'),
    )
    series = load(point)
    k = big_k(4, np.arange(4))[:, None] + big_k(3, np.arange(3))

    def log_z(share):
        at = {"mass2": 0.6, "lambda": 0, "temperature": 1}
        at |= {key: first + share * (last - first) for key, (first, last) in ramp.items()}
        return np.log(at["temperature"] / (at["mass2"] + k + at["lambda"] * k**2)).sum() / 2

    for row, share in zip(series, np.arange(1, 6) / 5, strict=True):
        for key, (first, last) in ramp.items():
            assert row[key] == pytest.approx(first + share * (last - first))
        weights = np.exp(-row["work"] / ramp.get("temperature", [1])[0] + log_z(0) - log_z(share))
        error = weights.std() / np.sqrt(weights.size)
        assert abs(weights.mean() - 1) < 4 * error < 0.12
    assert not point["warnings"]


def test_a_row_of_a_ramp_has_the_energy_of_its_own_couplings(run):
    (point,) = run(
        'action={"quartic": 0.9}',
        'ramp={"kappa": [0.1, 0.4], "sextic": [0, 50]}',
        "precision=float64",
    )
    action = {"stiffness": 0.8, "mass2": 2 * (1 - 1.8) - 8 * 0.4, "gamma": 21.6, "sextic": 50}
    exact = Model(BASE["lattice"], action).energy(load(point, "field")[0]) / 48
    assert load(point)["energy"][-1, 0] == pytest.approx(exact)


@pytest.mark.parametrize(
    "settings",
    [
        [
            "dynamics.model=A",
            'ramp={"mass2": [0.5, -1]}',
            "gamma=6",
            "schedule.thermalisation=auto",
        ],
        ["dynamics.model=B", "boundary=neumann", "schedule.measurements=700"],
        ["dynamics.model=damped", "components=2", "schedule.measurements=1500"],
        ['ramp={"field": [-1, 1]}', "scan.gamma=[1,2]", "schedule.thermalisation=auto"],
    ],
    ids=str,
)
def test_stops_and_threads_change_no_bit(tmp_path, settings):
    (tmp_path / "run.json").write_text(json.dumps(BASE))
    words = ["run", tmp_path / "run.json", *sets("schedule.interval=7", *settings), "--out"]
    phisweep(*words, tmp_path / "whole", "--threads", 1)
    stops, limit = 0, 0.005
    while phisweep(
        *words, tmp_path / "parts", "--threads", 2, "--time-limit", limit, status=None
    ).returncode:
        stops, limit = stops + 1, 1.5 * limit
        assert stops < 30
    assert stops > 0
    assert arrays(tmp_path / "parts") == arrays(tmp_path / "whole")


def test_entries_of_lists_can_be_ramped(run):
    action = {
        "mass2": 1,
        "gamma": 6,
        "stiffness": [1, 2],
        "monomials": [{"powers": [3], "coefficient": 0}],
    }
    ramp = {"stiffness.1": [2, 0.5], "monomials.0.coefficient": [0, 0.3]}
    (point,) = run(*settings_of({"action": action, "ramp": ramp}), "precision=float64")
    action |= {"stiffness": [1, 0.5], "monomials": [{"powers": [3], "coefficient": 0.3}]}
    last = load(point)[-1, 0]
    assert last["energy"] == pytest.approx(
        Model(BASE["lattice"], action).energy(load(point, "field")[0]) / 48
    )
    assert last["stiffness.1"] == 0.5
    assert "work" not in point["observables"]


def test_a_ramp_cannot_be_made_longer(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(BASE | {"ramp": {"mass2": [0.5, 1]}}))
    words = ["run", tmp_path / "run.json", "--out", tmp_path / "out"]
    phisweep(*words)
    assert (
        "schedule.measurements"
        in phisweep(*words, *sets("schedule.measurements=200"), status=2).stderr
    )


@pytest.mark.parametrize("kind", ["A", "B", "damped"])
def test_the_longest_step_that_is_allowed_is_stable(run, kind):
    model = [f"dynamics.model={kind}", "mass2=-2", "gamma=24", "size=[16,16]", "start=hot"]
    refusal = run(*model, "dynamics.dt=1", status=2)
    longest = refusal.split("dynamics.dt: ")[1].split("at most ")[1].split(",")[0]
    (point,) = run(*model, f"dynamics.dt={longest}", "schedule.interval=200")
    assert load(point)["phi2"].max() < 2


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (["dynamics={}"], "dynamics.model"),
        (["dynamics.model=C"], "dynamics.model"),
        (['dynamics={"model": "A", "dt": 0}'], "dynamics.dt"),
        (['dynamics={"model": "A", "friction": 1}'], "dynamics.friction"),
        (['dynamics={"model": "damped", "mobility": 2}'], "dynamics.mobility"),
        (["dynamics.model=A", "update.hits=1"], "update"),
        (["dynamics.model=A", "mass2=-1"], "action.mass2"),
        (["dynamics.model=A", "scan.mass2=[1,2]", "exchange=mass2"], "exchange"),
        (["dynamics.model=A", "relax={}"], "dynamics"),
        (["dynamics.model=B", 'couplings=[{"type": "twist", "angle": "pi"}]'], "dynamics.model"),
        (['start={"mean": [1, 2]}'], "start.mean"),
        (['ramp={"mass2": [1, -1]}'], "ramp"),
        (['ramp={"mass2": [1]}'], "ramp.mass2"),
        (['ramp={"temperature": [1, 0]}'], "ramp.temperature.1"),
        (['ramp={"stiffness.1": [1, 2]}'], "ramp.stiffness.1"),
        (['ramp={"mass2": [1, 2]}', "schedule.spacing=log"], "schedule.spacing"),
        (['ramp={"seed": [1, 2]}'], "ramp.seed"),
        (['ramp={"mass2": [1, 2]}', 'schedule.target_error={"m2": 0.1}'], "schedule.target_error"),
        (['ramp={"mass2": [1, 2]}', "scan.mass2=[1,2]"], "scan"),
    ],
    ids=str,
)
def test_bad_input_is_refused_with_its_key(run, tmp_path, settings, key):
    assert f" {key}" in run(*settings, status=2)
    assert not (tmp_path / "out0").exists()


@pytest.mark.parametrize("kind", ["A", "B", "damped"])
def test_a_chain_is_the_same_among_many_whose_jobs_are_deeper(run, kind):
    case = {"size": [32, 32, 30], "dynamics": {"model": kind}, "start": "hot"}
    case["schedule"] = {"thermalisation": 2, "measurements": 1, "interval": 1}
    few, many = (
        load(run(*settings_of(case), f"replicas={count}")[0], "field")[:2] for count in (2, 80)
    )
    assert np.array_equal(few, many)
