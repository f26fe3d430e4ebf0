import math

import numpy as np
import phisweep
import pytest
from conftest import CPU, RUNS, shown
from phisweep import Estimate, Point
from phisweep.coarsening import domain_length
from reference import autoregressive


def known_chains(folder, side, start):
    """Chains that forget as exp(-step/side^2), with a row every 4 steps."""
    memory = math.exp(-4 / side**2)
    rows = np.zeros((1000, 1024), dtype=[("step", float), ("m2", float)])
    rows["step"] = 4 * np.arange(1000)[:, None]
    offsets = [-3, 9] * 512 if start == "alternating" else [9] * 1024
    rows["m2"] = autoregressive(np.random.default_rng(side), 1000, 1024, memory)
    rows["m2"] += np.outer(memory ** np.arange(1000), offsets)
    folder.mkdir()
    np.save(folder / "thermalisation.npy", rows[:300])
    np.save(folder / "series.npy", rows[300:])
    settings = {"lattice": {"size": [side]}, "replicas": 1024, "start": {"type": start}}
    return Point("known", folder, settings | {"schedule": {"interval": 4}}, {})


@pytest.mark.parametrize("start", ["alternating", "cold"])
def test_times_and_z_of_known_chains(tmp_path, start):
    sides = np.array([4, 6, 9])
    points = [known_chains(tmp_path / str(side), int(side), start) for side in sides]
    relaxing, correlated = (
        phisweep.relaxation_against_size(points),
        phisweep.tau_against_size(points),
    )
    for found, exact in ((relaxing, sides**2), (correlated, 2 / np.tanh(2 / sides**2))):
        assert (found.times.error < 0.1 * exact).all()
        assert (abs(found.times.mean - exact) < 4 * found.times.error).all()
        assert found.z.mean == pytest.approx(2, abs=4 * found.z.error)
        assert shown(found).cells["z"] == str(found.z)


def test_the_tau_command_keeps_updates_apart(simulate, analyse):
    scan = {"update.hits": [1, 4], "size": [[4, 4], [6, 6]]}
    results = simulate(scan=scan, replicas=16, action={"mass2": 0.1, "gamma": 0})
    lines = analyse("tau", results.folder).out.splitlines()
    assert [line.split()[2] for line in lines if " tau " in line] == ["1", "4"]
    assert "is an array" in analyse("tau", results.folder, "--column=m", status=2).err


def test_the_domain_length_of_a_gaussian_structure_factor():
    k = np.linspace(0, np.pi, 2000)
    structure = Estimate.from_shifts(np.exp(-((10 * k) ** 2) / 2), np.zeros((2000, 2)))
    # With the weight k exp(-100 k^2), the mean of k is sqrt(pi)/20.
    assert domain_length(k, structure, 2).mean == pytest.approx(40 * math.sqrt(math.pi), rel=1e-3)


def test_the_exponent_of_diffusion_before_it_feels_the_lattice(tmp_path):
    steps, k = 2.0 ** np.arange(14), 2 * np.pi * np.arange(513) / 1024
    rows = np.zeros((14, 4), dtype=[("step", float), ("structure_factor", float, 513)])
    rows["step"] = steps[:, None]
    rates = np.array([0.9, 1, 1, 1.1])
    rows["structure_factor"] = np.exp(-np.einsum("t,r,k->trk", steps, rates, k**2))
    np.save(tmp_path / "series.npy", rows)
    settings = {"lattice": {"size": [1024, 1024]}, "observables": [{"type": "structure_factor"}]}
    growth = phisweep.fit_growth(Point("diffusion", tmp_path, settings, {}))
    # The length is 4 sqrt(2 pi t), which passes a quarter of the side at t = 652.
    assert growth.steps[growth.fitted].tolist() == [64, 128, 256, 512]
    assert growth.exponent.mean == pytest.approx(0.5, abs=0.005)
    assert shown(growth).cells["exponent"] == str(growth.exponent)


def test_a_quench_from_run_file_to_figures(tmp_path, analyse):
    overrides = {"size": [128, 128], "replicas": 2, "schedule.steps": 100}
    overrides["observables.1.from"] = [10]
    results = phisweep.run(RUNS / "quench.json", tmp_path, overrides=overrides, **CPU)
    assert results.point().series["two_time"].sel(waiting=10, step=10).min() > 0
    growth = phisweep.fit_growth(results.point(), (10, 100))
    assert (np.diff(growth.length.mean) > 0).all()
    assert str(growth.exponent) in analyse("quench", tmp_path, "--fit", 10, 100).out
    analyse("report", tmp_path)
    drawn = {path.stem for path in (tmp_path / "report").iterdir()}
    assert drawn >= {"point-growth", "point-two-time", "point-structure"}
    assert "point-autocorrelations" not in drawn
