import csv
import tracemalloc

import numpy as np
import pymbar
import pytest
from phisweep import Curve, InputError, OverlapError, Reweighting
from phisweep.boundedness import require_bounded
from phisweep.simulator import resolve
from reference import free_field, multi_histogram

SIZE = [4, 3]


@pytest.fixture(scope="module")
def free(simulate):
    return simulate(
        lattice={"size": SIZE},
        action={"gamma": 0, "lambda": 0.1},
        scan={"mass2": [0.3, 0.6, 1.2]},
        observables=["correlation"],
        schedule={"measurements": 6000},
    )


@pytest.fixture(scope="module")
def interacting(simulate):
    """Its points have different lengths."""
    scan = [{"gamma": [6]}, {"gamma": [10], "replicas": [2]}, {"gamma": [16]}]
    return simulate(action={"mass2": -1}, scan=scan, precision="float64")


@pytest.mark.parametrize(
    "change",
    [{}, {"lambda_": 0.16}, {"stiffness": 1.3}, {"temperature": 0.8}, {"field": 0.15}],
    ids=str,
)
def test_any_coupling_gives_the_exact_free_field(free, change):
    found = Reweighting(free).at(mass2=0.45, **change)
    for name, exact in free_field(SIZE, 0.45, **{"lambda_": 0.1} | change).items():
        assert found[name].error < 0.02 * exact
        assert found[name].mean == pytest.approx(exact, abs=4 * found[name].error), name


def test_a_point_reweighted_to_itself_is_its_summary(interacting):
    point = interacting.point(gamma=6)
    found = Reweighting([point], ["virial", "m"]).at()
    for name in found.keys() & point.observables.keys():
        assert found[name].mean == pytest.approx(point[name].mean, rel=1e-9, nan_ok=True), name


def test_means_agree_with_pymbar(interacting):
    phi4, m2 = (np.concatenate([p.column(c).ravel() for p in interacting]) for c in ("phi4", "m2"))
    mbar = pymbar.MBAR(np.outer([6, 10, 16], 16 * phi4 / 24), [800, 400, 800])
    expected = mbar.compute_expectations(m2, u_kn=13 * 16 * phi4 / 24)["mu"][0]
    assert Reweighting(interacting).at(gamma=13)["m2"].mean == pytest.approx(expected, rel=1e-6)


def test_errors_are_those_of_a_jackknife_that_solves_each_sample_anew(interacting):
    def without(block):
        phi4, m2 = (
            [np.delete(p.column(c).T.reshape(40, -1), block, axis=0).ravel() for p in interacting]
            for c in ("phi4", "m2")
        )
        counts, unit = np.array(list(map(len, m2))), 16 * np.concatenate(phi4) / 24
        return multi_histogram(np.outer([6, 10, 16], unit), counts, 7 * unit, np.concatenate(m2))

    expected = np.std([without(block) for block in range(40)]) * 39**0.5
    found = Reweighting(interacting, blocks=40).at(gamma=7)["m2"]
    assert found.error == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("exchange", ["none", "mass2"])
def test_errors_match_the_scatter_between_seeds(simulate, exchange):
    results = simulate(
        lattice={"size": [4]},
        action={"gamma": 0},
        scan={"seed": list(range(150)), "mass2": [0.5, 2]},
        exchange=exchange,
        replicas=2,
        save_field=False,
        schedule={"thermalisation": 20, "measurements": 400},
    )
    found = [Reweighting(pair).at(mass2=1)["phi2"] for pair in results.groups("mass2").values()]
    pulls = [(each.mean - free_field([4], 1)["phi2"]) / each.error for each in found]
    assert np.sqrt(np.mean(np.square(pulls))) == pytest.approx(1, abs=3 / 300**0.5)


def test_a_curve_is_the_reweighting_between_its_nodes(free):
    curve, direct = Curve(free, "mass2"), Reweighting(free).at(mass2=0.77)
    for name in ("binder", "xi", "heat_capacity"):
        np.testing.assert_allclose(curve.at(0.77)[name].samples, direct[name].samples, rtol=1e-4)
    slope = curve.slope("susceptibility", 0.77)
    assert slope.mean == pytest.approx(-1 / 0.77**2, abs=4 * slope.error)
    place = curve.where("susceptibility", 2)
    assert place.mean == pytest.approx(0.5, abs=4 * place.error)
    assert curve.at(place)["susceptibility"].error < 1e-3 * curve.at(0.5)["susceptibility"].error


def test_histograms_must_overlap(simulate):
    results = simulate(lattice={"size": [16, 16]}, scan={"gamma": [1, 1.1, 100]})
    with pytest.raises(OverlapError, match=r"gamma=1\.1 and gamma=100 do not overlap"):
        Reweighting(results)
    with pytest.raises(OverlapError, match="do not reach gamma = 10"):
        Reweighting(results.points[:2]).at(gamma=10)
    with pytest.raises(OverlapError, match="and not 10"):
        Curve(results.points[:2], "gamma").at(10)


def test_binned_series_are_refused(simulate):
    with pytest.raises(InputError, match="binned"):
        Reweighting(simulate(schedule={"bin": 2}))


def test_unclear_requests_are_refused(free, interacting):
    with pytest.raises(InputError, match="differ in mass2"):
        Reweighting(free).at(gamma=0.1)
    with pytest.raises(InputError, match="kappa is not one of the couplings"):
        Reweighting(free).at(kappa=0.1)
    with pytest.raises(InputError, match="different lattices"):
        Reweighting([*free, *interacting])


def test_the_command(free, analyse, tmp_path):
    analyse("reweight", free.folder, "--to", "mass2=0.45", "--out", tmp_path)
    (row,) = csv.DictReader((tmp_path / "reweight.csv").read_text().splitlines())
    assert float(row["xi_error"]) == pytest.approx(Reweighting(free).at(mass2=0.45)["xi"].error)
    analyse("reweight", free.folder, "--along", "mass2", "--out", tmp_path)
    assert (tmp_path / "reweight.pdf").read_bytes().startswith(b"%PDF")
    assert "do not reach" in analyse("reweight", free.folder, "--to", "mass2=1e6", status=2).err


@pytest.mark.parametrize(
    "change",
    [{"gamma": -0.3}, {"mass2": 0}, {"mass2": -0.01}, {"stiffness": -1.2}, {"lambda_": -0.2}],
    ids=str,
)
def test_an_unbounded_action_is_refused_as_a_run_refuses_it(free, change):
    couplings = {"mass2": 0.45} | change
    with pytest.raises(InputError, match="not bounded below"):
        resolve(free.points[0].settings, couplings)
    with pytest.raises(InputError, match="not bounded below"):
        Reweighting(free).at(**couplings)


def test_a_curve_ends_where_the_action_is_no_longer_bounded(free):
    assert Curve(free.select(mass2=0.6), "gamma").low == 0


def test_the_bound_allows_for_a_table(simulate):
    """A ring of four sites, with 3 added to mass2 on two neighbours."""
    table = {"type": "expression", "target": "mass2", "value": "x < 0 ? 3 : 0"}
    results = simulate(lattice={"size": [4]}, couplings=[table], action={"mass2": 0, "gamma": 0})
    softest = np.linalg.eigvalsh([[1 + 3, -1], [-1, 1]])[0]
    point = results.point()
    require_bounded(Reweighting(results).model_at(mass2=1e-6 - softest), point)
    with pytest.raises(InputError, match="not bounded below"):
        Reweighting(results).at(mass2=-1e-6 - softest)


def test_memory_is_in_proportion_to_the_data(simulate):
    scan = {"mass2": {"from": 0.4, "to": 0.6, "count": 60}}
    points = simulate(scan=scan, save_field=False, schedule={"measurements": 500}).points
    tracemalloc.start()
    found = Reweighting(points).at(mass2=0.5)["phi2"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * sum(point.rows().nbytes for point in points)
    assert found.mean == pytest.approx(free_field([4, 4], 0.5)["phi2"], abs=4 * found.error)
