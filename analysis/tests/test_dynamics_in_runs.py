"""Dynamics, ramps and profiles in runs of free fields, and their studies at a tiny size."""

import numpy as np
import phisweep
import pytest
from conftest import CPU, RUNS, SMALL
from phisweep import Model
from phisweep.rates import free_decay
from phisweep.run_files import read_run_file

FREE = {"mass2": 0.5, "gamma": 0, "stiffness": [1, 0.5], "lambda": 0.05}


def moving(folder, **sections):
    run = {key: SMALL[key] for key in SMALL if key != "update"} | sections
    return phisweep.run(run, folder, **CPU)


def curvature(action, boundary, shape):
    """The matrix of a free field's H, and its source."""
    model, count = Model.from_couplings(len(shape) - 1, action, boundary), np.prod(shape)
    source = model.force(np.zeros(shape)).ravel()
    return source - model.force(np.eye(count).reshape(-1, *shape)).reshape(count, -1), source


def study(name, folder, **sections):
    return phisweep.run(read_run_file(RUNS / f"{name}.json") | sections, folder, **CPU)


def drawn(results):
    page = phisweep.report(results, points=[results.points[-1].id]).read_text()
    assert "Not drawn" not in page
    return {path.stem.rpartition("-")[2] for path in results.folder.glob("report/*.png")}


@pytest.mark.parametrize(
    ("dynamics", "boundary", "exact"),
    [
        ({"model": "A", "mobility": 2}, "periodic", 2 * (0.5 + 1 + 0.05)),
        ({"model": "B", "mobility": 2}, "periodic", 2 * 1 * (0.5 + 1 + 0.05)),
        (
            {"model": "damped", "friction": 1, "dt": 0.02},
            "periodic",
            0.5 + 1j * (1.55 - 0.25) ** 0.5,
        ),
        ({"model": "A", "mobility": 2}, ["antiperiodic", "neumann"], 2 * (0.5 + 2)),
        ({"model": "A", "mobility": 2}, ["neumann", "dirichlet"], None),
    ],
    ids=str,
)
def test_a_free_fields_rates(tmp_path, dynamics, boundary, exact):
    point = moving(
        tmp_path,
        lattice={"size": [6, 4], "components": 2, "boundary": boundary},
        action=FREE if boundary == "periodic" else FREE | {"lambda": 0},
        dynamics={"dt": 0.005} | dynamics,
        replicas=16,
        schedule={"thermalisation": 600, "measurements": 400, "interval": 20},
        observables=[{"type": "modes", "waves": [[1, 0], [0, 1]]}],
    ).point()
    decays = {each.correlation.waves[0]: each for each in phisweep.decay_rates(point)}
    assert decays.keys() >= {(1, 0), (0, 1)}
    assert exact is None or free_decay(point, decays[1, 0].correlation) == pytest.approx(exact)
    for decay in decays.values():
        known = free_decay(point, decay.correlation)
        assert decay.rate.error < 0.08 * known.real
        assert decay.rate.mean == pytest.approx(known.real, abs=4 * decay.rate.error)
        if known.imag:
            assert decay.frequency.mean == pytest.approx(known.imag, abs=4 * decay.frequency.error)
    np.testing.assert_allclose(point.times(), point.column("time")[:, 0])
    derived = {"binder", "susceptibility", "xi", "heat_capacity"}
    assert derived & phisweep.Reweighting([point]).at().keys() == derived & point.observables.keys()


@pytest.mark.parametrize("motion", [{"update": {"hits": 2}}, {"dynamics": {"model": "A"}}], ids=str)
def test_jarzynskis_equality_gives_a_free_fields_partition_function(tmp_path, motion):
    first, last = {"mass2": 1, "temperature": 1.5}, {"mass2": 2, "temperature": 1.7}
    results = moving(
        tmp_path,
        lattice={"size": [3, 2]},
        action=FREE | first,
        ramp={key: [first[key], last[key]] for key in first},
        replicas=500,
        schedule={"thermalisation": 500, "measurements": 4, "interval": 5},
        **motion,
    )
    before, after = (curvature(FREE | each, "periodic", (1, 2, 3))[0] for each in (first, last))
    exact = np.log(np.linalg.det(after) / np.linalg.det(before)) / 2
    found = phisweep.jarzynski(results.point())
    assert not found.warnings
    assert found.change[-1].error < 0.02
    assert found.change[-1].mean == pytest.approx(exact, abs=4 * found.change[-1].error)
    assert results.series("mass2").values[:, 0].tolist() == [1.25, 1.5, 1.75, 2]


def test_a_free_fields_profile(simulate):
    boundary = ["periodic", {"dirichlet": [1, [-1, 2]]}]
    lattice = {"size": [3, 6], "components": 2, "boundary": boundary}
    point = simulate({"measurements": 2000}, lattice=lattice, action=FREE, observables=["profile"])
    exact = np.linalg.solve(*curvature(FREE, boundary, (2, 6, 3))).reshape(2, 6, 3)[..., 0]
    for found, known in zip(phisweep.profile(point.point()).phi, exact, strict=True):
        assert (found.error < 0.02).all()
        assert (abs(found.mean - known) < 4 * found.error).all()


@pytest.mark.parametrize(
    ("name", "intervals", "published"),
    [("model-a", {2: 40, 4: 160}, 2.0245), ("model-b", {3: 20, 5: 100}, 3.964)],
)
def test_the_studies_of_z(tmp_path, analyse, name, intervals, published):
    scan = [{"size": [[side] * 3], "schedule.interval": [n]} for side, n in intervals.items()]
    schedule = {"thermalisation": 3200, "measurements": 200}
    results = study(name, tmp_path, scan=scan, replicas=4, schedule=schedule)
    z = phisweep.dynamic_exponent(results).z_plus_eta - 0.036
    assert z.error < 0.25
    assert z.mean == pytest.approx(published, abs=4 * z.error)
    assert str(z) in analyse("rates", tmp_path, "--eta", 0.036).out
    assert drawn(results) >= {"z", "rates"}


def test_the_study_of_phase_separation(tmp_path, analyse):
    schedule = {"spacing": "log", "per_decade": 3, "interval": 100, "steps": 10_000}
    results = study("spinodal", tmp_path, lattice={"size": [48, 48]}, replicas=2, schedule=schedule)
    growth = phisweep.fit_growth(results.point(), (2000, 10_000))
    assert growth.times[growth.fitted][-1] == pytest.approx(100)
    assert 0 < growth.exponent.mean < 0.4
    out = analyse("quench", tmp_path, "--fit", 20, 100).out
    assert str(growth.exponent) in out
    assert "to 100 " in out


def test_the_kibble_zurek_study(tmp_path, analyse):
    scan = {"schedule.interval": [1, 4]}
    results = study("kibble-zurek", tmp_path, lattice={"size": [8] * 3}, replicas=128, scan=scan)
    found = phisweep.kibble_zurek(results, at=0.19225)
    assert found.durations.tolist() == [20, 80]
    assert found.exponent.mean == pytest.approx(0.5, abs=4 * found.exponent.error)
    assert str(found.exponent) in analyse("ramp", tmp_path, "--at", 0.19225).out
    assert drawn(results) == {"ramps", "ramp", "histories"}
    assert "no equilibrium means" in (tmp_path / "report.html").read_text()


def test_the_film_study(tmp_path, analyse):
    schedule = {"thermalisation": 200, "measurements": 1000}
    results = study("film", tmp_path, scan={"size": [[8, 8, 16]]}, replicas=2, schedule=schedule)
    found = phisweep.fit_wall_decay(results.point(), (1, 6))
    assert (np.diff(found.order.mean[:8]) < 0).all()
    assert str(found.exponent) in analyse("profile", tmp_path, "--fit", 1, 6).out
    assert "profile" in drawn(results)
