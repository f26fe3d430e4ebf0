"""Multicanonical sampling and histograms, against exact densities."""

import json

import numpy as np
import pytest
from program import arrays, assert_near, doubts, load, phisweep, sets
from scipy import stats

BASE = {
    "lattice": {"size": [8, 6]},
    "action": {"mass2": 1, "gamma": 0, "temperature": 0.8},
    "replicas": 8,
    "update": {"overrelaxation": 3},
    "schedule": {"thermalisation": 300, "measurements": 6000},
}
VOLUME = 48
# ln p(m) to 0.01, from the transfer matrix.
DOUBLE_WELL = {"size": [16], "action": {"mass2": -6, "gamma": 9, "stiffness": 2}}
LOG_DENSITY = {0: -17.044, 0.5: -17.045, 1: -17.022, 1.5: -12.04, 2: 0.75, 2.3: -11.587}
# Those of BASE's free field. Each range is far wider than a plain run could see.
M_WIDTH = np.sqrt(0.8 / VOLUME)
FREE = {
    "m": (stats.norm(scale=M_WIDTH), -0.4, 1.2),
    "abs_m": (stats.chi(1, scale=M_WIDTH), 0.02, 1.0),
    "energy": (stats.gamma(VOLUME / 2, scale=0.8 / VOLUME), 0.06, 1.2),
}


def settings_of(*parts):
    return [f"{key}={json.dumps(value)}" for part in parts for key, value in part.items()]


def flat(variable, low, high, **more):
    return {"multicanonical": {"variable": variable, "from": low, "to": high} | more}


def free_phi2(mass2=1):
    k = [2 - 2 * np.cos(2 * np.pi * np.arange(side) / side) for side in BASE["lattice"]["size"]]
    return np.mean(0.8 / (mass2 + np.add.outer(*k)))


def assert_density(found, exact, low, high):
    found = found[(found["x"] > low) & (found["x"] < high)]
    pulls = (found["log_density"] - exact.logpdf(found["x"])) / found["error"]
    assert len(found) > 30
    assert np.median(found["error"]) < 0.15
    assert abs(pulls).max() < 4.5
    assert np.mean(pulls**2) > 0.25


def test_a_double_well_has_its_exact_density_across_18_e_folds(run):
    (point,) = run(
        *settings_of(DOUBLE_WELL, flat("m", -2.35, 2.35)),
        "update=auto",
        "schedule.measurements=60000",
    )
    found = load(point, "distribution")
    for m, exact in LOG_DENSITY.items():
        error = np.interp(m, found["x"], found["error"])
        assert error < 0.15
        assert abs(np.interp(m, found["x"], found["log_density"]) - exact) < 4 * error + 0.01
    assert np.trapezoid(np.exp(found["log_density"]), found["x"]) == pytest.approx(1, abs=0.005)
    ends = [np.sign(m[abs(m) > 0.8 * 2.35]) for m in load(point)["m"][..., 0].T]
    crossings = sum(np.count_nonzero(np.diff(signs)) for signs in ends)
    assert point["observables"]["round_trips"]["mean"] == crossings // 2 > 0
    assert_near(point, "virial", 1, precision=0.04)
    counts, _ = np.histogram(load(point)["m"], 12, (-2.35, 2.35))
    assert counts.min() > 0.4 * counts.mean()


@pytest.mark.parametrize(
    ("variable", "update"),
    [
        *((name, {"overrelaxation": 3}) for name in FREE),
        ("m", {"cluster": 1}),
        ("energy", {"hmc": 1}),
    ],
    ids=str,
)
def test_a_free_field_has_its_exact_tails_and_a_canonical_summary(run, variable, update):
    exact, low, high = FREE[variable]
    (point,) = run(*settings_of({"update": update}, flat(variable, low, high)))
    assert_density(load(point, "distribution"), exact, low, high)
    assert_near(point, "phi2", free_phi2(), precision=0.006)
    assert_near(point, "virial", 1, precision=0.006)
    assert_near(point, "heat_capacity", 0.8**2 / 2, precision=0.03)


def test_the_length_of_a_vector_m_is_sampled_in_all_directions(run):
    case = {"components": 2, "update": {"hits": 1}, "schedule.interval": 12}
    (point,) = run(*settings_of(case, flat("abs_m", 0.02, 1.0)))
    assert_density(load(point, "distribution"), stats.chi(2, scale=M_WIDTH), 0.02, 1.0)
    m = load(point)["m"].reshape(-1, 2)
    along_first = (m[:, 0] ** 2 / (m**2).sum(1))[(m**2).sum(1) > 0.8**2]
    assert along_first.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(
    "model",
    [
        {"lambda": 0.4, "size": [7, 4, 3]},
        {"boundary": [{"dirichlet": [0.8, -0.5]}, "neumann"], "sextic": 30},
        {"components": 2, "couplings": [{"type": "flux", "quanta": 1}]},
    ],
    ids=str,
)
def test_an_interacting_field_has_the_summary_of_a_plain_run(run, model):
    case = settings_of({"mass2": -1, "gamma": 12, "schedule.measurements": 2500}, model)
    (plain,) = run(*case)
    phi2 = plain["observables"]["phi2"]["mean"]
    (weighted,) = run(*case, *settings_of(flat("phi2", 0.6 * phi2, 1.7 * phi2, pilot_replicas=16)))
    assert load(weighted)["phi2"].std() > 1.4 * load(plain)["phi2"].std()
    for name in ("energy", "phi2", "phi4", "binder", "susceptibility", "heat_capacity"):
        one, other = (point["observables"][name] for point in (plain, weighted))
        error = np.hypot(one["error"], other["error"])
        assert abs(one["mean"] - other["mean"]) < 4 * error < 0.15 * abs(one["mean"]), name


def test_the_rungs_of_a_ladder_have_weights_of_their_own(run):
    ladder = {"scan": {"mass2": [1, 1.4]}, "exchange": "mass2"}
    for point in run(*settings_of(ladder, flat("m", -0.7, 0.7))):
        mass2 = point["parameters"]["mass2"]
        exact = stats.norm(scale=M_WIDTH / np.sqrt(mass2))
        assert_density(load(point, "distribution"), exact, -0.7, 0.7)
        assert_near(point, "phi2", free_phi2(mass2), precision=0.006)
        assert point["observables"]["exchange_acceptance"]["mean"] > 0.2


def test_a_histogram_is_canonical_with_or_without_a_weight(run):
    histogram = {"observables": [{"type": "histogram", "variable": "energy", "bins": 90}]}
    (plain,) = run(*settings_of(histogram))
    (weighted,) = run(*settings_of(histogram, flat("m", -0.5, 0.5)))
    for found in (load(plain, "distribution"), load(weighted, "distribution_energy")):
        assert_density(found, FREE["energy"][0], 0.22, 0.62)


def test_an_extension_goes_on_with_the_same_weight_even_if_that_is_lost(tmp_path):
    case = BASE | flat("m", -0.5, 0.5, pilot_steps=300) | {"scan": {"stiffness": [1, -0.1]}}
    (tmp_path / "run.json").write_text(json.dumps(case))

    def go(out, *settings):
        words = ["run", tmp_path / "run.json", "--out", tmp_path / out, *sets(*settings)]
        return phisweep(*words, "--threads", 1 + len(settings) % 2).stderr

    go("whole", "schedule.measurements=200")
    go("parts", "schedule.measurements=50", "replicas=3")
    first, second = (tmp_path / "parts").rglob("weight.npy")
    first.unlink()
    second.write_bytes(second.read_bytes()[:-1] + b"?")
    assert "weight.npy" in go("parts", "schedule.measurements=200")
    assert arrays(tmp_path / "parts") == arrays(tmp_path / "whole")


def test_a_range_that_is_never_crossed_draws_a_warning(run):
    (point,) = run(*settings_of(flat("m", 5, 6, pilot_steps=200)), "schedule.measurements=300")
    assert doubts(point) == {"round trips"}
    assert_near(point, "phi2", free_phi2())


@pytest.mark.parametrize(
    ("case", "named"),
    [
        (flat("m", 1, 1), "multicanonical.to"),
        (flat("phi2", -1, 1), "multicanonical.from"),
        (flat("phi3", 0, 1), "multicanonical.variable"),
        ({"multicanonical": {"variable": "m"}}, "multicanonical.from"),
        (flat("m", 0, 1) | {"schedule.bin": 2}, "schedule.bin"),
        (flat("m", 0, 1) | {"chain_version": 1}, "chain_version"),
        (flat("m", 0, 1) | {"update": "auto", "dynamics": {"model": "A"}}, "dynamics"),
        (flat("m", 0, 1) | {"ramp": {"mass2": [1, 2]}}, "ramp"),
        (flat("m", 0, 1) | {"observables": ["maps"]}, "maps"),
        (flat("modulation2", 0, 1) | {"boundary": "neumann"}, "periodic"),
        ({"observables": ["histogram"], "schedule.bin": 2}, "schedule.bin"),
    ],
    ids=str,
)
def test_what_has_no_meaning_is_refused_by_name(run, case, named):
    assert named in run(*settings_of(case), status=2)
