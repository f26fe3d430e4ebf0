import json

import numpy as np
import phisweep
import pytest
from conftest import CPU
from exact_free_energies import CASES, DEEP, ROUNDING, ring, run, well
from phisweep import InputError, Model, StoppedError
from phisweep.free_energy_path import ActionPath, integrate
from phisweep.free_field import FreeField

SHORT = {"replicas": 4, "schedule": {"thermalisation": 100, "measurements": 400}}
CHAIN = run([6], {"mass2": -1, "gamma": 6}, update={"overrelaxation": 1}) | SHORT


def free_energy(settings, folder, **options):
    return phisweep.free_energy(settings, folder, **CPU | options)["points"]


def assert_exact(point, exact, most_error):
    mean, error = point["free_energy"].values()
    assert error < most_error
    assert mean == pytest.approx(exact, abs=4 * error + ROUNDING)


@pytest.mark.parametrize(
    "boundary",
    [
        "periodic",
        ["antiperiodic", "neumann"],
        [{"dirichlet": [[1, 0.5], -2]}, "antiperiodic"],
        [{"dirichlet": [0.3, 1]}, {"dirichlet": [[0, 1], 0]}],
    ],
    ids=str,
)
def test_a_free_field_is_a_dense_gaussian_integral(boundary):
    action = {"mass2": 0.7, "gamma": 0, "stiffness": [1, -0.3], "lambda": 0.4, "field": 0.2}
    model = Model.from_couplings(2, action | {"temperature": 1.3}, boundary)
    zero = np.zeros((2, 2, 5))
    source = model.force(zero).ravel()
    matrix = source - model.force(np.eye(20).reshape(20, 2, 2, 5)).reshape(20, 20)
    mean = np.linalg.solve(matrix, source)
    exact = model.action(zero) - source @ mean / 2 + np.linalg.slogdet(matrix / (2 * np.pi))[1] / 2
    free = FreeField(model, (5, 2), 2)
    assert free.free_energy(0.7, 0.2) == pytest.approx(exact / 10, abs=1e-12)
    phi2 = (np.trace(np.linalg.inv(matrix)) + mean @ mean) / 10
    assert free.matched(phi2, mean[:10].mean()) == pytest.approx((0.7, 0.2), abs=2e-4)


@pytest.mark.parametrize(
    ("name", "phases"),
    [
        ("film", []),
        ("walls", ["all"]),
        ("cubic", ["all"]),
        ("hopping", ["all"]),
        ("frozen sites", ["all"]),
        ("spacing", ["all"]),
        ("tables", ["all"]),
        ("links", ["all"]),
        # A lost sector would cost ln(2)/12 = 0.058, and in the field 0.04.
        ("broken", ["cold"]),
        ("broken, weak field", ["cold"]),
        ("cold stripes", ["wave (2)", "wave (1)"]),
        ("stripes along two axes", ["wave (1, 0)"]),
        ("coexisting phases", ["cold", "from 0"]),
        ("a phase in a higher minimum", ["cold", "from 1.496"]),
    ],
)
def test_exact_cases(tmp_path, name, phases):
    settings, exact = CASES[name]
    (point,) = free_energy(SHORT | settings, tmp_path)
    assert_exact(point, exact(), 0.004)
    assert [each["name"] for each in point["phases"]] == phases


def test_a_pin_holds_a_spiral(tmp_path, monkeypatch):
    """A lost mirror image or axis would cost ln(2)/9 = 0.077."""
    monkeypatch.setattr("phisweep.free_energy_phases.SMALL_VOLUME", 0)
    settings, exact = CASES["a spiral"]
    (point,) = free_energy(SHORT | settings | {"schedule": {"measurements": 3000}}, tmp_path)
    assert_exact(point, exact(), 0.01)
    assert [each["free_field"]["pin"]["wave"] for each in point["phases"]] in ([[1, 0]], [[0, 1]])


def test_errors_match_the_scatter_between_seeds(tmp_path):
    points = free_energy(CHAIN | {"scan": {"seed": list(range(20))}}, tmp_path)
    means, errors = np.transpose([list(point["free_energy"].values()) for point in points])
    pulls = (means - ring(6, lambda x: well(-1, 6)(x**2))) / errors
    assert abs(pulls.mean()) < 3 / 20**0.5
    assert pulls.std() == pytest.approx(1, abs=3 / 40**0.5)


def test_a_path_through_a_first_order_transition_is_warned_of(tmp_path):
    """Replicas that begin in the outer well stay there once it is deep, and hot ones never come."""
    action = {"mass2": 9, "gamma": -108, "sextic": 720, "stiffness": 25, "temperature": 0.3}
    (settings,) = phisweep.simulator.resolve(run([12], action, update={"hits": 2}) | SHORT)
    free = settings["action"] | {"gamma": 0, "sextic": 0}
    exact = FreeField(Model.from_couplings(1, free), (12,), 1).free_energy(9, 0)
    search = integrate(ActionPath(settings, free, exact))
    points, found = None, None
    while found is None:
        try:
            request = phisweep.run_files.run_file_of(search.send(points))
            points = phisweep.run(request, tmp_path / phisweep.simulator.digest(request), **CPU)
        except StopIteration as end:
            found = end.value
    assert found.warnings[0].startswith("first order: replicas keep to different phases")
    truth = ring(12, lambda x: well(9, -108, 720)(x**2), 25, 0.3, reach=2.2)
    assert found.hysteresis > found.statistical_error
    assert found.mean == pytest.approx(truth, abs=2 * found.error)


def test_too_few_replicas_to_compare_the_states_are_warned_of(tmp_path):
    """Hot and cold replicas wind around the ring by different angles, and never unwind."""
    action = DEEP | {"temperature": 0.1}
    twist = [{"type": "twist", "angle": 4}]
    settings = run([16], action, 2, couplings=twist) | SHORT | {"replicas": 1}
    settings["schedule"] = {"thermalisation": 100, "measurements": 50}
    (point,) = free_energy(settings, tmp_path)
    assert point["warnings"][0].startswith("another phase: trial replicas stay in different states")


def test_the_command_scans_and_resumes(tmp_path, analyse):
    scan = {"gamma": [0, 6], "lattice.boundary": ["periodic", "neumann"]}
    settings = CHAIN | {"action": {"mass2": 1}, "scan": scan}
    (path := tmp_path / "run.json").write_text(json.dumps(settings))
    with pytest.raises(StoppedError):
        free_energy(path, tmp_path / "stopped", time_limit=0)
    printed = analyse("free-energy", path, "--out", tmp_path / "stopped", "--device", "cpu")
    written = json.loads((tmp_path / "stopped/free_energy.json").read_text())["points"]
    assert written == free_energy(settings, tmp_path / "whole")
    assert [point["parameters"]["gamma"] for point in written] == [0, 0, 6, 6]
    assert all(point["id"] in printed.out for point in written)
    assert_exact(written[2], ring(6, lambda x: well(1, 6)(x**2)), 1e-3)
    assert (tmp_path / "stopped" / written[2]["phases"][0]["path"][0]["folder"]).is_dir()
    assert free_energy(path, tmp_path / "stopped", time_limit=0) == written


def test_an_open_length_is_chosen_for_the_error(tmp_path):
    settings = run([16], {"mass2": 0, "gamma": 6}, update={"overrelaxation": 1})
    (point,) = free_energy(settings, tmp_path)
    assert_exact(point, ring(16, lambda x: well(0, 6)(x**2)), 1.15e-4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ramp": {"mass2": [1, 0]}}, "ramp has no equilibrium"),
        ({"dynamics": {"model": "B"}}, "model B keeps the mean"),
        ({"relax": {}}, "relax has no temperature"),
        ({"schedule": {"measurements": 5}}, "32 measurements or more"),
        ({"action": {"mass2": -1, "gamma": 0}}, "not bounded"),
    ],
)
def test_what_has_no_partition_function_is_refused_at_once(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        free_energy(run([6], DEEP) | change, tmp_path / "out")
    assert not (tmp_path / "out").exists()
