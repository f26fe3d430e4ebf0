"""Ground states against the continuum, and real time against exact solutions."""

import json
from pathlib import Path

import numpy as np
import pytest
from dense import Dense, as_psi
from program import arrays, assert_near, doubts, load, phisweep, sets

BASE = {"lattice": {"size": [6, 5], "components": 2}, "action": {"mass2": 0, "gamma": 3}}
GPE = json.loads((Path(__file__).parents[1] / "reference/gpe.json").read_text())["cases"]
TRAP = {"type": "expression", "target": "mass2", "value": "r^2/2"}
FLUX = {"type": "flux", "quanta": 1}
RESULTS = {
    "E": "total_energy",
    "mu": "chemical_potential",
    "E_kin": "kinetic_energy",
    "E_pot": "potential_energy",
    "E_int": "interaction_energy",
    "r_rms": "r_rms",
    "Lz": "angular_momentum",
}


def listed(*couplings):
    return f"couplings={json.dumps(couplings)}"


@pytest.mark.parametrize("name", GPE)
def test_ground_states_extrapolate_to_the_continuum(run, name):
    known = GPE[name]
    width = 2 * (3.2 + 1.2 * known.get("r_rms", 2))
    spacings = np.array([0.4, 0.32, 0.25] if known["dim"] == 3 else [0.25, 0.2, 0.15])
    settings = ["stiffness=0.5", f"gamma={3 * known['beta']}", listed(TRAP)]
    if "omega" in known:
        settings += [listed(TRAP, {"type": "rotation", "omega": known["omega"]})]
        settings += ['start={"type": "cold", "vortices": [{}]}', 'observables=["angular_momentum"]']
    scan = [{"spacing": [h], "size": [[int(width / h) | 1] * known["dim"]]} for h in spacings]
    relax = 'relax={"norm": 1, "tolerance": 1e-6}'
    points = run(*settings, f"scan={json.dumps(scan)}", relax, command="relax")
    assert not any(doubts(point) for point in points)
    for key in RESULTS.keys() & known.keys():
        values = [point["observables"][RESULTS[key]]["mean"] for point in points]
        continuum = np.polyfit(spacings**2, values, 2)[-1]
        assert continuum == pytest.approx(known[key], abs=1e-3 if "omega" in known else 1e-4), key


def test_at_a_fixed_chemical_potential_the_same_state_comes_back(run):
    common = ["size=[40]", "spacing=0.3", listed(TRAP), "lambda=0.01"]
    (fixed,) = run(*common, "relax.norm=5", command="relax")
    mu = fixed["observables"]["chemical_potential"]["mean"]
    (free,) = run(*common, f"mass2={-mu}", command="relax")
    assert free["observables"]["norm"]["mean"] == pytest.approx(5, rel=1e-6)
    (cut,) = run(*common, 'relax={"norm": 5, "max_steps": 1, "tolerance": 1e-14}', command="relax")
    assert "not converged" in cut["table"]


@pytest.mark.parametrize(
    ("size", "entries"), [([6, 5], [TRAP]), ([6, 5], [TRAP, FLUX]), ([3, 3, 3, 4], [TRAP])]
)
def test_a_linear_evolution_is_the_matrix_exponential(run, size, entries):
    model = Dense(size, 0.2, 0.1)
    model.mass2 += model.r2 / 2
    model.add_flux(len(entries) - 1)
    settings = [f"size={size}", listed(*entries), "gamma=0", "mass2=0.2", "lambda=0.1", "start=hot"]
    settings += ['evolve={"duration": 2, "dt": 0.001, "rows": 2}', 'observables=["snapshots"]']
    (point,) = run(*settings, command="evolve")
    at_1, at_2 = as_psi(load(point, "snapshots")[:, 0]).reshape(2, -1)
    energies, modes = np.linalg.eigh(model.quadratic_form())
    np.testing.assert_allclose(
        at_2, modes @ (np.exp(-1j * energies) * (modes.conj().T @ at_1)), atol=1e-4
    )


@pytest.mark.parametrize(
    ("equation", "entries"),
    [("schroedinger", [TRAP]), ("schroedinger", [TRAP, FLUX]), ("wave", [TRAP, FLUX])],
)
def test_the_energy_error_goes_as_dt_squared_and_the_norm_stays(run, equation, entries):
    evolve = f'evolve={{"duration": 2, "rows": 20, "equation": "{equation}"}}'
    errors = []
    for point in run(
        listed(*entries), "lambda=0.1", "start=hot", evolve, "scan.evolve.dt=[0.01, 0.005]"
    ):
        first, series = load(point, "thermalisation")[0], load(point)
        errors.append(abs(series["total_energy"] - first["total_energy"]).max())
        assert series["time"][-1, 0] == pytest.approx(2)
        if equation == "schroedinger":
            np.testing.assert_allclose(series["norm"], first["norm"][0], rtol=1e-12)
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.03)


def test_small_waves_on_a_condensate_follow_bogoliubov(run):
    thermal = 'start={"equilibrium": {}, "steps": 1000}'
    settings = ["size=[16]", "mass2=-1", "lambda=0.2", "temperature=1e-6", "replicas=1"]
    rest = 'start={"type": "cold", "amplitude": 1.4142135623730951}'
    (sample,) = run(*settings, rest, 'schedule={"thermalisation": 500, "measurements": 1}')
    start = f"start.file={sample['folder'] / 'field.npy'}"
    evolve = 'evolve={"duration": 300, "rows": 2000, "dt": 0.005}'
    (point,) = run(*settings, start, evolve, 'observables=["dynamic_structure_factor"]')
    k2 = 4 * np.sin(np.pi * np.arange(1, 9) / 16) ** 2
    eps = k2 + 0.2 * k2**2
    found = point["observables"]["peak_frequency"]["mean"][1:]
    np.testing.assert_allclose(found, np.sqrt(eps * (eps + 2)), atol=2e-3)
    omega, power = load(point, "omega"), load(point, "dynamic_structure_factor")
    assert abs(omega[power[:, 3].argmax()]) == pytest.approx(found[2], abs=0.02)
    assert "start" not in doubts(run("mass2=1", thermal, "replicas=4", "evolve.duration=1")[0])


def test_thermal_samples_stay_thermal_under_the_wave_equation(run):
    evolve = 'evolve={"duration": 20, "equation": "wave", "velocities": "thermal", "dt": 0.02}'
    start = 'start={"equilibrium": {}, "steps": 100}'
    (point,) = run("components=3", "mass2=1", "temperature=2", "replicas=100", start, evolve)
    assert_near(point, "virial", 1)


def test_a_formula_may_depend_on_time(run):
    drive = {"type": "expression", "target": "mass2", "value": "cos(t)"}
    (point,) = run("gamma=0", listed(drive), 'evolve={"duration": 2, "dt": 0.002, "rows": 10}')
    series = load(point)[:, 0]
    np.testing.assert_allclose(
        series["m"] @ [1, 1j], np.exp(-1j * np.sin(series["time"])), atol=1e-6
    )
    np.testing.assert_allclose(series["mass2_term"], np.cos(series["time"]), atol=1e-12)


@pytest.mark.parametrize(
    "motion",
    [
        'evolve={"duration": 150}',
        'evolve={"duration": 300, "equation": "wave", "velocities": "thermal"}',
        'relax={"norm": 9, "tolerance": 1e-300, "max_steps": 5000}',
    ],
)
def test_stops_change_no_bit(tmp_path, motion):
    (tmp_path / "run.json").write_text(json.dumps(BASE))
    words = ["run", tmp_path / "run.json", *sets("size=[24,24]", "start=hot", listed(TRAP), motion)]
    phisweep(*words, "--out", tmp_path / "whole")
    for _ in range(2):
        phisweep(*words, "--out", tmp_path / "cut", "--time-limit", 0.03, status=75)
    phisweep(*words, "--out", tmp_path / "cut")
    assert arrays(tmp_path / "cut") == arrays(tmp_path / "whole")


@pytest.mark.parametrize(
    ("command", "settings", "words"),
    [
        ("evolve", [], "evolve.duration: is missing"),
        ("evolve", ['evolve={"duration": 1, "dt": 0.4}'], "at most 0.375"),
        ("evolve", ["evolve.duration=1", "field=1"], "conserves the norm"),
        ("evolve", ["evolve.duration=1", "evolve.equation=schroedinger", "components=1"], "= 2"),
        ("relax", ["precision=float32"], "float64"),
        ("relax", ["mass2=-1", "start=zero"], "saddle"),
    ],
)
def test_what_cannot_move_is_refused(run, command, settings, words):
    assert words in run(*settings, command=command, status=2)
