"""Halos against values to 50 digits, and the field as a lens."""

import json
from pathlib import Path

import numpy as np
import pytest
from program import assert_near, load, phisweep

BASE = {
    "lattice": {"size": [8, 8, 8], "components": 2},
    "action": {"mass2": 0.5, "gamma": 0, "lambda": 0.25},
    "replicas": 2,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 100, "measurements": 5000},
}
CASES = json.loads((Path(__file__).parents[1] / "reference/lens.json").read_text())["cases"]
QUANTITIES = ("psi", "alpha_x", "alpha_y", "kappa", "gamma1", "gamma2")
DPIE = {"profile": "dpie", "b0": 2, "rcore": 1, "rcut": 5, "centre": [0.3, -0.4]}


def lens(folder, *words, status=0, **content):
    (folder / "lens.json").write_text(json.dumps(content))
    return phisweep("lens", folder / "lens.json", *words, status=status)


@pytest.mark.parametrize("name", CASES)
def test_halos_at_points(tmp_path, name):
    expected = CASES[name]["expect"]
    points = [[each["x"], each["y"]] for each in expected]
    found = json.loads(lens(tmp_path, halos=CASES[name]["halos"], points=points).stdout)
    for one, other in zip(found, expected, strict=True):
        assert one == pytest.approx({key: other[key] for key in one}, rel=1e-11, abs=1e-11)
        assert set(QUANTITIES) < one.keys()


@pytest.mark.parametrize("halo", [DPIE, {"profile": "sis", "b0": 2, "centre": [0.3, -0.4]}])
def test_a_turned_halo_has_the_derivatives_of_its_turned_potential(tmp_path, halo):
    def values(angle, points):
        halos, points = [halo | {"epot": 0.3, "angle": angle}], [[z.real, z.imag] for z in points]
        found = json.loads(lens(tmp_path, halos=halos, points=points).stdout)
        return {name: np.array([each[name] for each in found]) for name in QUANTITIES}

    step = 1e-5
    centre, around = 0.3 - 0.4j, 1 + 2j + step * np.array([0, 1, -1, 1j, -1j])
    turned = values(35, centre + around)
    upright = values(0, centre + around * np.exp(-1j * np.radians(35)))
    np.testing.assert_allclose(turned["psi"], upright["psi"], rtol=1e-13)
    alpha, (xx, xy), (_, yy) = (
        (turned[name][1::2] - turned[name][2::2]) / (2 * step) for name in QUANTITIES[:3]
    )
    expected = [*alpha, (xx + yy) / 2, (xx - yy) / 2, xy]
    np.testing.assert_allclose([turned[name][0] for name in QUANTITIES[1:]], expected, atol=1e-8)


def test_maps_are_the_values_at_their_points(tmp_path):
    halos = [DPIE | {"epot": 0.4, "angle": 30}, {"profile": "sis", "b0": 1, "centre": [0.1, 0]}]
    grid = {"size": [7, 4], "spacing": 0.5, "centre": [1, 2]}
    lens(tmp_path, "--out", tmp_path / "maps", halos=halos, grid=grid)
    points = [[1 + x / 2, 2 + y / 2] for y in range(-2, 2) for x in range(-3, 4)]
    found = json.loads(lens(tmp_path, halos=halos, points=points).stdout)
    for name in QUANTITIES:
        expected = np.reshape([each[name] for each in found], (4, 7))
        np.testing.assert_allclose(np.load(tmp_path / f"maps/{name}.npy"), expected, atol=1e-13)


def test_bad_halos_and_singular_points(tmp_path):
    assert "halos.0.rcut" in lens(tmp_path, halos=[DPIE | {"rcut": 1}], points=[], status=2).stderr
    assert '"points" or "grid"' in lens(tmp_path, halos=[DPIE], status=2).stderr
    done = lens(tmp_path, halos=[{"profile": "sis", "b0": 1}], points=[[0, 0]])
    assert json.loads(done.stdout)[0]["kappa"] is None
    assert "centre of an sis" in done.stderr


def test_a_spherical_halo_obeys_poisson_and_projects_to_its_kappa(run):
    def table(quantity, size, spacing):
        halo = {"type": "lens", "target": "field", "quantity": quantity, "halos": [DPIE]}
        settings = [f"size={size}", f"spacing={spacing}", f"couplings={json.dumps([halo])}"]
        (point,) = run(
            *settings, 'schedule={"thermalisation": 0, "measurements": 1}', "update.step=1"
        )
        return np.load(point["folder"].parents[1] / point["tables"] / "field.npy")

    potential, density = (table(name, [3, 3, 3], 0.002) for name in ("potential", "density"))
    laplacian = sum(np.diff(potential, 2, axis).flat[4] for axis in range(3)) / 0.002**2
    assert laplacian == pytest.approx(2 * density[1, 1, 1], rel=1e-5)
    column = table("density", [2, 2, 8000], 0.25).sum(0) * 0.25
    np.testing.assert_allclose(column, table("kappa", [2, 2], 0.25), rtol=1e-7)


def test_the_lensing_of_a_free_field(run):
    (point,) = run('observables=["lensing"]')
    series = load(point)
    within_map = series["convergence2"] - series["convergence"] ** 2
    np.testing.assert_allclose(series["shear2"], within_map, rtol=1e-11)
    assert_near(point, "convergence", 1.6801162046, 0.003)
    assert_near(point, "convergence_scatter2", 0.4606158607, 0.01)
    assert_near(point, "shear2", 0.4445154376, 0.01)
    psi, alpha_x, _, kappa, _, _ = load(point, "lensing")[1]
    np.testing.assert_allclose(kappa, (load(point, "field")[1].astype(float) ** 2).sum((0, 1)))
    laplacian = sum(np.roll(psi, by, axis) - psi for by in (1, -1) for axis in (0, 1))
    np.testing.assert_allclose(laplacian, 2 * (kappa - kappa.mean()), atol=1e-12)
    np.testing.assert_allclose(2 * alpha_x, np.roll(psi, -1, 1) - np.roll(psi, 1, 1), atol=1e-12)


def test_halos_add_to_the_field_as_a_lens(run, tmp_path):
    observable = {"type": "lensing", "strength": 0, "halos": [DPIE]}
    (point,) = run(f"observables={json.dumps([observable])}", "schedule.measurements=2")
    lens(tmp_path, "--out", tmp_path / "maps", halos=[DPIE], grid={"size": [8, 8]})
    for name, found in zip(QUANTITIES[:5], load(point, "lensing")[0], strict=False):
        np.testing.assert_allclose(found, np.load(tmp_path / f"maps/{name}.npy"), atol=1e-13)
