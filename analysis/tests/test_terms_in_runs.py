"""Further terms and boundaries in the simulator's runs: energies, reweighting, scans and masses."""

import csv
import json

import h5py
import numpy as np
import phisweep
import pytest
from conftest import CPU
from phisweep import Curve, InputError, Reweighting, Scaling, fit_mass, free_mass

MONOMIALS = [{"powers": [2, 2], "coefficient": 0.3}, {"powers": [1, 2], "coefficient": -0.2}]
TERMS = {"sextic": 40, "anisotropy": 3, "monomials": MONOMIALS}
PLAIN = {"mass2": -0.4, "gamma": 2, "lambda": 0.2, "field": 0.1, "temperature": 1.3}
WALLS = {"dirichlet": [0.7, [-1, 0.4]]}
LINKS = [{"type": "flux", "quanta": 1}]
CASES = {
    **{key: ({}, PLAIN | {key: value}) for key, value in TERMS.items()},
    "stiffness": ({"spacing": 0.8}, PLAIN | TERMS | {"stiffness": [1, 0.5, -0.2]}),
    **{word: ({"boundary": word}, PLAIN) for word in ("antiperiodic", "neumann", "dirichlet")},
    "odd monomial": ({}, PLAIN | {"field": 0, "monomials": [{"powers": [2, 1], "coefficient": 1}]}),
    "tied signs": ({}, PLAIN | {"monomials": [{"powers": [1, 1], "coefficient": 0.2}]}),
    "walls": ({"boundary": WALLS}, PLAIN),
    "mixed": ({"boundary": ["neumann", WALLS, "antiperiodic"]}, PLAIN | {"stiffness": [1, 2, 3]}),
    "hopping": (
        {"boundary": ["neumann", WALLS, "periodic"]},
        {"kappa": 0.2, "quartic": 0.5} | TERMS,
    ),
    "links": ({"boundary": ["antiperiodic", "neumann", "dirichlet"]}, PLAIN),
    "links and walls": ({"boundary": ["dirichlet", "antiperiodic", "periodic"]}, PLAIN),
}


@pytest.mark.parametrize("case", CASES)
def test_energy_virial_and_summary_are_the_simulators(simulate, case):
    lattice, action = CASES[case]
    point = simulate(
        lattice={"size": [5, 4, 3], "components": 2} | lattice,
        action=action,
        couplings=LINKS if "links" in case else [],
        precision="float64",
    ).point()
    fields, weight = point.field.values, point.volume / point.model.temperature
    np.testing.assert_allclose(point.action(fields), weight * point.column("energy")[-1], rtol=1e-9)
    virial = -(fields * point.force(fields)).reshape(4, -1).mean(axis=1)
    np.testing.assert_allclose(virial, point.column("virial")[-1], rtol=1e-8)
    found = Reweighting([point]).at()
    assert ("xi" in found) == ("xi" in point.observables)
    for name in found.keys() & point.observables.keys():
        assert found[name].mean == pytest.approx(point[name].mean, rel=1e-8, nan_ok=True), name


@pytest.mark.parametrize(
    ("key", "values", "column"),
    [
        ("sextic", [20, 35, 50], "phi6"),
        ("anisotropy", [0, 2, 4], "component4"),
        ("monomials.0.coefficient", [0, 0.6, 1.2], "phi4"),
        ("stiffness.1", [0.3, 0.5, 0.7], "gradient2_y"),
    ],
)
def test_reweighting_finds_the_point_between_two(simulate, analyse, key, values, column):
    results = simulate(
        lattice={"size": [3, 3], "components": 2, "boundary": ["antiperiodic", WALLS]},
        action=PLAIN | TERMS | {"stiffness": [1, 0.5]},
        scan={key: values},
        schedule={"measurements": 16000},
    )
    assert results.scanned == [key]
    assert results[column].dims == (key,)
    low, middle, high = results
    for points in ([low, high], [low]):
        found = Reweighting(points).at(**{key: values[1]})
        for name in (column, "energy"):
            error = np.hypot(found[name].error, middle[name].error)
            assert found[name].mean == pytest.approx(middle[name].mean, abs=4 * error)
    assert abs(low[column].mean - middle[column].mean) > 12 * middle[column].error
    assert Curve(results, key).slope(column, values[1]).mean < 0
    out = analyse("reweight", results.folder, "--to", f"{key}={values[1]}").out
    assert len(out.splitlines()) == 2
    assert "xi" not in out


@pytest.fixture(scope="module")
def lists(simulate):
    boundaries = [["periodic", {"dirichlet": [1, 0]}], "neumann"]
    return simulate(
        action={"mass2": 0.5, "gamma": 1, "monomials": [{"powers": [6], "coefficient": 0.1}]},
        scan={"lattice.boundary": boundaries, "stiffness": [[1, 1], [1, 1.2]]},
        observables=["correlation"],
    )


def test_scans_of_lists_are_selected_grouped_and_exported(lists, analyse, tmp_path):
    assert lists["phi2"].shape == (2, 2)
    point = lists.point(stiffness=[1, 1.2], boundary="neumann")
    assert point.flat_couplings["stiffness.1"] == 1.2
    assert list(map(len, lists.groups("stiffness.1").values())) == [2, 2]
    assert list(map(len, lists.groups("stiffness.0").values())) == [1, 1, 1, 1]
    analyse("reweight", lists.folder, "--along", "stiffness.1", "--out", tmp_path)
    for format in ("csv", "hdf5", "pyerrors"):
        phisweep.export(lists, format, tmp_path)
    row = next(csv.DictReader((tmp_path / "csv/results.csv").read_text().splitlines()))
    assert json.loads(row["monomials"]) == [{"powers": [6], "coefficient": 0.1}]
    with h5py.File(tmp_path / "results.h5") as file:
        assert json.loads(file["points"][point.id].attrs["stiffness"]) == [1, 1.2]
    assert "Not drawn" not in phisweep.report(lists, tmp_path, [point.id]).read_text()


def test_requests_without_meaning_are_refused(lists, simulate):
    closed = lists.select(boundary="neumann")
    with pytest.raises(InputError, match="different lattices"):
        Reweighting(lists)
    with pytest.raises(InputError, match=r"differ in stiffness\.1"):
        Reweighting(closed).at(mass2=0.6)
    with pytest.raises(InputError, match="names it, even as 0"):
        Reweighting(closed).at(stiffness=1, sextic=1)
    with pytest.raises(InputError, match="not bounded below"):
        Reweighting(closed).at(**{"stiffness": [1, 1], "monomials.0.coefficient": -1e-3})
    with pytest.raises(InputError, match="choose an entry"):
        Curve(closed, "stiffness")
    with pytest.raises(InputError, match="needs xi"):
        Scaling([Curve(closed, "stiffness.1")] * 2)
    with pytest.raises(InputError, match="periodic or antiperiodic axis"):
        fit_mass(closed.points[0])
    with pytest.raises(InputError, match="different terms"):
        Reweighting(simulate(scan=[{"gamma": [1]}, {"gamma": [1.1], "sextic": [0]}]))


def test_the_mass_along_an_antiperiodic_axis(simulate):
    point = simulate(
        lattice={"size": [2, 12], "boundary": ["neumann", "antiperiodic"]},
        action={"mass2": 0.2, "gamma": 0, "stiffness": [1, 2]},
        observables=["correlation"],
        schedule={"measurements": 15000},
    ).point()
    assert free_mass(point.model, "y") == pytest.approx(np.arccosh(1.05))
    for found in (fit_mass(point), fit_mass(point, distances=(0, 6))):
        assert found.mass.error < 0.02
        assert found.mass.mean == pytest.approx(np.arccosh(1.05), abs=4 * found.mass.error)


SEARCH = {
    "lattice": {"size": [8, 8]},
    "action": {"gamma": 0, "sextic": 600, "stiffness": [1, 1]},
    "replicas": 2,
    "update": {"hits": 2, "cluster": 1},
    "schedule": {"thermalisation": 200, "measurements": 2000},
}


def test_the_critical_search_takes_further_terms(tmp_path):
    """The same sextic term, written in two ways."""
    monomial = {"sextic": [0], "monomials": [[{"powers": [6], "coefficient": 600 / 720}]]}
    line = phisweep.critical(SEARCH | {"scan": [{"sextic": [600]}, monomial]}, tmp_path, **CPU)
    one, other = (each.found for each in line.transitions)
    error = np.hypot(one.statistical_error, other.statistical_error)
    assert error < 0.1 * abs(one.mean)
    assert one.mean == pytest.approx(other.mean, abs=4 * error)
    assert "monomials.0.coefficient" in str(line)
    assert len(phisweep.load(tmp_path).groups("mass2", "size")) == 2
