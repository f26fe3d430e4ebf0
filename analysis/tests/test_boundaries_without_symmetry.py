"""Searches in a field, with odd monomials, and between walls."""

import itertools
import json

import numpy as np
import phisweep
import pytest
from conftest import CPU
from phisweep.simulator import resolve
from phisweep.site_potential import polarised_components
from reference import ONSAGER_KAPPA
from scipy import optimize

SHORT = {"replicas": 4, "schedule": {"thermalisation": 100, "measurements": 400}}
ISING = SHORT | {"replicas": 2, "start": "cold", "update": {"hits": 1, "cluster": 1}}


def shifted(mass2, gamma=6, shift=0.5):
    """The plain model, written in phi + shift. Its wells are equally deep at this `field`."""
    action = {
        "mass2": mass2 + gamma * shift**2 / 2,
        "gamma": gamma,
        "monomials": [{"powers": [3], "coefficient": -gamma * shift / 6}],
        "field": mass2 * shift + gamma * shift**3 / 6,
    }
    update = {"hits": 1, "overrelaxation": 2}
    return SHORT | {"lattice": {"size": [24, 24]}, "action": action, "update": update}


@pytest.mark.parametrize(
    ("along", "between", "most_error"), [("field", (-2.5, 0.5), 0.015), ("mass2", None, 0.03)]
)
def test_a_cubic_term_shifts_the_first_order_line(tmp_path, along, between, most_error):
    run = shifted(-3)
    exact = run["action"].pop(along)
    (found,) = phisweep.critical(run, tmp_path, along=along, between=between, **CPU).transitions
    assert found.boundary.phases == ("polarised", "polarised")
    assert found.boundary.order == "first order"
    assert "both phases last" in found.boundary.evidence
    assert found.found.error < most_error
    assert found.found.mean == pytest.approx(exact, abs=3 * found.found.error)


def test_the_line_at_field_0_ends_in_a_crossover(tmp_path, analyse):
    run = ISING | {"lattice": {"size": [12, 12]}, "action": {"quartic": 1000}}
    run["scan"] = {"kappa": [0.5 * ONSAGER_KAPPA, 1.4 * ONSAGER_KAPPA]}
    (tmp_path / "run.json").write_text(json.dumps(run))
    options = ["--along=field", "--between", -0.3, 0.5, "--out", tmp_path / "out"]
    printed = analyse("critical", tmp_path / "run.json", *options, "--device=cpu", "--threads=1")
    assert "crossover" in printed.out
    hot, cold = json.loads((tmp_path / "out/critical.json").read_text())["points"]
    assert (hot["order"], hot["field"]) == ("crossover", None)
    assert abs(hot["near"]) < 0.1
    assert cold["order"] == "first order"
    assert "first order gives L^2" in cold["evidence"]
    assert cold["error"] < 0.002
    assert cold["field"] == pytest.approx(0, abs=3 * cold["error"])


def test_a_component_across_the_field_orders_at_onsagers_coupling(tmp_path):
    """The first component is free, and the second is an Ising spin that does not feel it."""
    spin = [{"powers": [0, 4], "coefficient": 1000}, {"powers": [0, 2], "coefficient": -2000}]
    soft = [{"powers": [4, 0], "coefficient": 1}]
    run = ISING | {"lattice": {"size": [12, 12], "components": 2}}
    run |= {"action": {"quartic": 0, "field": 2, "monomials": spin + soft}}
    run |= {"update": {"hits": 1, "cluster": 3}}
    (found,) = phisweep.critical(run, tmp_path, **CPU).transitions
    assert found.boundary.phases == ("polarised", "uniform")
    assert found.found.error < 0.05 * ONSAGER_KAPPA
    assert found.found.mean == pytest.approx(ONSAGER_KAPPA, abs=3 * found.found.error)


def bilayer_kappa():
    """Where strips of two Ising layers, 3 and 4 spins wide, have the same xi over their width."""

    def gap(width, kappa):
        spins = np.array([*itertools.product((1, -1), repeat=2 * width)])
        layers = spins.reshape(-1, 2, width)
        bonds = (layers * np.roll(layers, 1, 2)).sum((1, 2)) + layers.prod(1).sum(1)
        matrix = np.exp(kappa * (2 * spins @ spins.T + bonds + bonds[:, None]))
        second, first = np.linalg.eigvalsh(matrix)[-2:]
        return width * np.log(first / second)

    return optimize.brentq(lambda kappa: gap(3, kappa) - gap(4, kappa), 0.1, 0.2, xtol=1e-4)


def test_a_film_keeps_its_thickness_and_a_box_stands_for_the_bulk(tmp_path):
    film = {"size": [[2, 16, 16]], "lattice.boundary": [["neumann", "periodic", "periodic"]]}
    box = {"size": [[12, 12]], "lattice.boundary": [{"dirichlet": [1, 1]}]}
    run = ISING | {"action": {"quartic": 1000}, "scan": [film, box]}
    run["schedule"] = {"thermalisation": 100, "measurements": 1500}
    line = phisweep.critical(run, tmp_path, **CPU)
    assert [each.remarks[0][:18] for each in line.transitions] == [
        "this is for a film",
        "this is for the bu",
    ]
    # Strips this narrow are themselves 1% off.
    for each, exact in zip(line.transitions, (bilayer_kappa(), ONSAGER_KAPPA), strict=True):
        assert each.boundary.order == "continuous"
        assert each.found.error < 0.03 * exact
        assert each.found.mean == pytest.approx(exact, abs=3 * each.found.error)
    assert line.transitions[0].scaling.dimensions == 2
    walls = [each["lattice"]["boundary"] for each in resolve(tmp_path / "line.json")]
    assert walls == [["neumann", "periodic", "periodic"], {"dirichlet": [1, 1]}]


@pytest.mark.parametrize(
    ("monomials", "more", "expected"),
    [
        ({(3, 0): 1, (1, 2): -3}, {}, []),
        ({(3, 0): 1, (1, 2): -3}, {"anisotropy": 1}, [0]),
        ({(3, 0): 1, (1, 2): -2}, {}, [0]),
        ({(2, 1): 1}, {}, [1]),
        ({(1, 1): 1}, {}, []),
        ({(1, 1): 1}, {"field": 1}, [0, 1]),
    ],
)
def test_odd_monomials_polarise_unless_a_rotation_forbids_it(monomials, more, expected):
    listed = [{"powers": powers, "coefficient": value} for powers, value in monomials.items()]
    action = {"field": 0, "monomials": listed} | more
    lattice = {"size": [8, 8], "components": 2}
    assert polarised_components({"lattice": lattice, "action": action}) == expected
