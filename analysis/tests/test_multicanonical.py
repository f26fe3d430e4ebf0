"""Rows with a `log_weight` give canonical results."""

import csv

import h5py
import numpy as np
import pyerrors
import pytest
from phisweep import Curve, InputError, Results, Reweighting, export, mode_correlations
from two_phases import TwoPhases, X

PHASES = TwoPhases(16, barrier=12)
MASS2 = -0.995


@pytest.fixture(scope="module")
def point(tmp_path_factory):
    return PHASES.point(tmp_path_factory.mktemp("flat"), MASS2, 1, (0.9, 2.15), rows=1000)


def assert_near(found, exact, most_error):
    assert found.error < most_error
    assert found.mean == pytest.approx(exact, abs=4 * found.error)


def test_a_mean_and_its_jackknife_are_canonical(point):
    found = point.estimate("phi2", blocks=4)
    x, weights = point.column("phi2"), np.exp(-point.column("log_weight"))
    without = [np.average(np.delete(x, r, 1), weights=np.delete(weights, r, 1)) for r in range(4)]
    np.testing.assert_allclose(found.samples, [np.average(x, weights=weights), *without])
    assert_near(point.estimate("phi2"), PHASES.mean(MASS2), 0.025)
    assert Reweighting([point]).at()["phi2"].samples == pytest.approx(
        point.estimate("phi2").samples
    )


def test_one_histogram_reaches_both_phases(point):
    curve = Curve([point], "mass2")
    for mass2 in (-1.1, -1.005, -0.9):
        assert_near(Reweighting([point]).at(mass2=mass2)["phi2"], PHASES.mean(mass2), 0.025)
        assert_near(curve.at(mass2)["phi2"], PHASES.mean(mass2), 0.025)


@pytest.mark.parametrize("variable", ["phi2", "energy", "m"])
def test_windows_with_their_own_weights_join_a_plain_run(tmp_path, variable):
    """No one of the three sees both phases. All variables are functions of phi2 here."""
    points = [
        PHASES.point(tmp_path / "low", -0.8, 1, (0.9, 1.6), variable=variable),
        PHASES.point(tmp_path / "middle", -0.9, 2, (1.3, 1.85), variable=variable),
        PHASES.point(tmp_path / "plain", -1.2, 3),
    ]
    joined = Reweighting(points)
    assert_near(joined.at(mass2=-1)["phi2"], PHASES.mean(-1), 0.02)
    edges = np.array([1.2, 1.4, 1.7])
    found = joined.log_probabilities(np.digitize(joined.variable("phi2"), edges), 4, mass2=-1)
    exact = np.bincount(np.digitize(X, edges), np.exp(PHASES.log_density(-1))) * (X[1] - X[0])
    for own, probability in zip(found, exact, strict=True):
        assert_near(own, np.log(probability), 0.06)


def test_datasets_and_exports_carry_the_weights(point, tmp_path):
    mean = pytest.approx(point.estimate("phi2").mean)
    results = Results(point.folder, {"version": "0", "device": "", "run_file": {}}, [point])
    for series in (point.series["phi2"], results.series("phi2")):
        assert float(series.weighted(series.weight).mean()) == mean

    with (export(results, "csv", tmp_path) / "series" / f"{point.id}.csv").open() as file:
        rows = [float(row["weight"]) * float(row["phi2"]) for row in csv.DictReader(file)]
    assert np.mean(rows) == mean
    with h5py.File(export(results, "hdf5", tmp_path)) as file:
        series = file["points"][point.id]["series"]
        assert np.mean(series["weight"][:] * series["phi2"][:]) == mean

    path = export(results, "pyerrors", tmp_path) / f"{point.id}.json.gz"
    found = pyerrors.input.json.load_json_dict(str(path), verbose=False)["phi2"]
    names, weights = [f"run|r{r}" for r in range(4)], np.exp(-point.column("log_weight"))
    top, bottom = (
        pyerrors.Obs(list(x.T), names) for x in (weights * point.column("phi2"), weights)
    )
    assert found.value == mean
    ratio = top / bottom
    for each in (found, ratio):
        each.gamma_method()
    assert found.dvalue == pytest.approx(ratio.dvalue, rel=0.01)


def test_time_correlations_are_refused(point):
    with pytest.raises(InputError, match="needs a plain chain"):
        mode_correlations(point)


def test_a_real_run_gives_its_summary_and_the_exact_valley(simulate):
    (point,) = simulate(
        lattice={"size": [16]},
        action={"mass2": -6, "gamma": 9, "stiffness": 2},
        multicanonical={"variable": "m", "from": -2, "to": 2, "pilot_steps": 4000},
        schedule={"measurements": 10000},
    )
    joined = Reweighting([point])
    for name in ("phi2", "energy"):
        assert point.estimate(name).mean == pytest.approx(point[name].mean)
    assert joined.at()["binder"].mean == pytest.approx(point["binder"].mean)
    # By transfer matrix, ln p(m) is -17.044 all over the valley.
    valley = joined.log_probabilities((abs(joined.variable("m")) < 0.5).astype(int), 2)[1]
    assert_near(valley, -17.044, 0.4)
    stored = point.distribution.sel(x=slice(-0.5, 0.5))["log_density"]
    assert float(np.log(np.exp(stored).mean())) == pytest.approx(valley.mean, abs=0.05)
