"""Boundaries of each kind, against exact results and references that use no mixed starts."""

import csv
import json

import numpy as np
import phisweep
import pytest
from conftest import CPU
from phisweep.disorder_line import find_disorder_points
from phisweep.mixed_starts import Outcome, fit_balance
from phisweep.search_runs import run_searches
from phisweep.simulator import resolve
from phisweep.trial_phases import Box, Trial, likely_boxes
from reference import ONSAGER_KAPPA
from scipy import optimize, special

# The mass2, to 0.0004, at which order has twice the weight of disorder in a multicanonical 12^2.
EQUAL_WEIGHTS = 1.3982
FIRST_ORDER = {
    "lattice": {"size": [16, 16]},
    "action": {"gamma": -24, "sextic": 240, "temperature": 0.25},
    "replicas": 4,
    "update": {"hits": 1, "overrelaxation": 2},
    "schedule": {"thermalisation": 0, "measurements": 320},
}
# Stripes across y, at a temperature so low that fluctuations are harmonic.
STRIPES = {
    "action": {"gamma": 24, "lambda": 1, "stiffness": [0.5, -1.1], "temperature": 0.02},
    "scan": {"stiffness.1": [-1.1, 0.5], "size": [[12, 8], [24, 16], [36, 24]]},
    "replicas": 2,
    "update": {"hits": 1, "overrelaxation": 3},
    "schedule": {"thermalisation": 0, "measurements": 160},
}


@pytest.mark.parametrize("width", [1e-4, 0.05, 0.2])
def test_the_spread_of_a_balance_is_its_error(width):
    generator, values, pulls = np.random.default_rng(3), np.linspace(-0.875, 0.875, 8), []
    for centre in generator.uniform(-0.4, 0.4, 60):
        wins = generator.random((8, 8)) < special.expit((centre - values[:, None]) / width)
        seen = [Outcome(x, 1.0 * each, True, 1) for x, each in zip(values, wins, strict=True)]
        found = fit_balance(seen, (-1, 1), -1)
        pulls.append((found.centre - centre) / found.spread)
    assert 0.7 < np.sqrt(np.mean(np.square(pulls))) < 1.4


@pytest.mark.parametrize("components", [1, 3])
@pytest.mark.parametrize("wave", [(0, 0), (0, 2), (1, 2), (3, 4)])
def test_a_trial_field_has_the_order_that_is_asked_for(wave, components):
    trial = Trial(wave, (1.0,) + (0.0,) * (components - 1)).with_order(0.25, (6, 8))
    modes = np.fft.fft2(trial.field((6, 8), components))[:, wave[1], wave[0]] / 48
    assert np.linalg.norm(modes) == pytest.approx(0.25, rel=0.02)


def test_boxes_are_stretched_only_along_soft_axes():
    (settings,) = resolve(STRIPES | {"scan": {"mass2": [0], "size": [[12, 24]]}})
    # The softest wave has 4 sin^2(k/2) = 0.55, so 0.9 of it has a period of 9.2.
    assert likely_boxes(settings) == [Box((12, 28), (0, 3))]
    assert Box((12, 28), (0, 3)).beside(3) == [Box((12, 25), (0, 3)), Box((12, 31), (0, 3))]
    assert Box((8, 8), (4, 4)).beside(1) == []


def test_staggered_order_sets_in_continuously_at_minus_onsagers_coupling(tmp_path):
    run = {"lattice": {"size": [12, 12]}, "action": {"quartic": 1000}, "replicas": 2}
    run |= {"update": {"hits": 1, "cluster": 1}, "start": "cold"}
    run |= {"schedule": {"thermalisation": 100, "measurements": 1000}}
    (found,) = phisweep.critical(run, tmp_path, between=(-0.4, -0.1), **CPU).transitions
    assert found.boundary.phases == ("modulated", "disordered")
    assert found.boundary.order == "continuous"
    assert found.boundary.period == pytest.approx((2**0.5, 0))
    assert found.found.error < 0.04 * ONSAGER_KAPPA
    assert found.found.mean == pytest.approx(-ONSAGER_KAPPA, abs=3 * found.found.error)


def test_a_first_order_boundary_along_gamma(tmp_path, analyse):
    run = FIRST_ORDER | {"action": FIRST_ORDER["action"] | {"mass2": EQUAL_WEIGHTS}}
    (tmp_path / "run.json").write_text(json.dumps(run))
    options = ["--along=gamma", "--between", -28, -20, "--out", tmp_path / "out"]
    options += ["--device=cpu", "--threads=1"]
    analyse("critical", tmp_path / "run.json", *options, "--time-limit=0", status=75)
    printed = analyse("critical", tmp_path / "run.json", *options)
    assert "first order: on L = 16 both phases last" in printed.err
    (found,) = json.loads((tmp_path / "out/critical.json").read_text())["points"]
    assert (found["below"], found["above"]) == ("uniform", "disordered")
    assert found["error"] < 0.25
    assert found["gamma"] == pytest.approx(-24, abs=3 * found["error"])
    assert not list(tmp_path.glob("out/search/*.npy"))
    again = phisweep.critical(run, tmp_path / "out", along="gamma", between=(-20, -28), **CPU)
    assert again.simulated == 0


def equal_free_energies(side):
    """The mass2 at which three periods of STRIPES cost as much as uniform order."""
    bend = 2 * np.eye(side) - np.roll(np.eye(side), 1, 0) - np.roll(np.eye(side), -1, 0)
    across = 4 * np.sin(np.pi * (np.arange(16) + 0.5) / 32)[:, None, None] ** 2 * np.eye(side)

    def free_energy(start, mass2):
        quadratic = mass2 * np.eye(side) - 1.1 * bend + bend @ bend
        least = optimize.minimize(
            lambda phi: (phi @ quadratic @ phi / 2 + np.sum(phi**4), quadratic @ phi + 4 * phi**3),
            start,
            jac=True,
        )
        curvature = (
            quadratic + np.diag(12 * least.x**2) + across @ (0.5 * np.eye(side) + 2 * bend + across)
        )
        return least.fun + 0.02 / 2 * np.linalg.slogdet(curvature)[1].mean()

    stripes = 0.7 * np.cos(6 * np.pi * np.arange(side) / side + 0.1)
    return optimize.brentq(
        lambda x: free_energy(stripes, x) - free_energy(np.ones(side), x), -2.2, -1, xtol=1e-3
    )


def test_a_cold_phase_diagram_is_that_of_the_harmonic_free_energy(tmp_path, analyse):
    (tmp_path / "run.json").write_text(json.dumps(STRIPES))
    (tmp_path / "other.csv").write_text("stiffness.1,mass2,error,source\n0.5,-1.5,0.01,$a_b\n")
    options = ["--between", -2.2, -1, "--compare", tmp_path / "other.csv", "--out", tmp_path / "o"]
    analyse("phase-diagram", tmp_path / "run.json", *options, "--device=cpu", "--threads=1")
    rows = list(csv.DictReader((tmp_path / "o/phase-diagram.csv").read_text().splitlines()))
    found, compared = rows
    assert (found["line"], found["order"]) == ("uniform-modulated", "first order")
    assert (compared["line"], compared["mass2"]) == ("$a_b", "-1.5")
    exact = {side / 3: equal_free_energies(side) for side in range(23, 30)}
    period = min(exact, key=exact.get)
    assert float(found["error"]) < 0.1
    assert float(found["mass2"]) == pytest.approx(exact[period], abs=3 * float(found["error"]))
    assert float(found["period"]) == pytest.approx(period, abs=2 * float(found["period_error"]))
    assert (tmp_path / "o/phase-diagram.pdf").exists()


def test_the_disorder_line_of_a_free_field_is_exact(tmp_path):
    run = {"lattice": {"size": [24, 2]}, "action": {"mass2": 1, "gamma": 0, "lambda": 2}}
    run["action"]["stiffness"] = [1.6, 3]
    run |= {"update": {"hits": 2, "overrelaxation": 2}, "schedule": {"measurements": 1600}}
    (settings,), found = resolve(run), []

    def search():
        found.extend((yield from find_disorder_points(settings, "mass2", 0.05, 2)))

    run_searches([search()], tmp_path, "cpu", 1, None, True)
    assert [each.statistical_error < 0.03 for each in found] == [True]
    assert found[0].mean == pytest.approx(1.6**2 / (4 * 2), abs=3 * found[0].statistical_error)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"along": "gamma"}, "needs its range"),
        ({"along": "replicas", "between": (1, 2)}, "no coupling"),
        ({"along": "stiffness.1", "between": (-1, 1)}, "out of the scan"),
        ({"between": (1, 1)}, "two different numbers"),
        ({"along": "gamma", "between": (-1, 1), "overrides": ["mass2=1"]}, "not bounded"),
        ({"between": (0, 1), "overrides": ["scan.gamma=[1,2]"]}, "gamma and stiffness.1"),
        ({"between": (0, 1), "compare": __file__}, "must be CSV"),
    ],
)
def test_bad_requests_are_refused_before_any_run(tmp_path, choices, message):
    find = phisweep.critical if "along" in choices else phisweep.phase_diagram
    with pytest.raises(phisweep.InputError, match=message):
        find(STRIPES, tmp_path / "out", **choices, **CPU)
    assert not (tmp_path / "out").exists()
