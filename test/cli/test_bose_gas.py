"""Vortices, helicity, the condensate, a fixed number of particles, and maps."""

import json

import numpy as np
import pytest
from dense import Dense
from program import assert_near, load

BASE = {
    "lattice": {"size": [6, 5], "components": 2},
    "action": {"mass2": 0.3, "gamma": 0, "lambda": 0.25},
    "replicas": 4,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 100, "measurements": 4000},
    "precision": "float64",
}
TRAP = {"type": "expression", "target": "mass2", "value": "r^2/4"}
AT_START = 'schedule={"thermalisation": 0, "measurements": 1}'


def listed(key, *entries):
    return f"{key}={json.dumps(entries)}"


def first_row(point):
    return load(point, "thermalisation")[0]


@pytest.mark.parametrize("size", [[6, 5], [5, 4, 3]])
def test_the_net_charge_is_the_flux_in_every_sample(run, size):
    flux = listed("couplings", {"type": "flux", "quanta": -3})
    (point,) = run(flux, f"size={size}", 'observables=["vortices"]', "schedule.measurements=200")
    assert (load(point)["vortex_charge"] == -3).all()


def test_random_phases_wind_around_a_third_of_the_plaquettes(run):
    (point,) = run("size=[200,200]", "start=hot", AT_START, 'observables=["vortices"]')
    assert first_row(point)["vortex_density"].mean() == pytest.approx(1 / 3, abs=0.005)
    assert not first_row(point)["vortex_charge"].any()


def test_a_gauge_transformation_changes_nothing(run, tmp_path):
    random = np.random.default_rng(1)
    psi = random.normal(size=(5, 6)) + 1j * random.normal(size=(5, 6))
    links = random.uniform(-0.5, 0.5, (2, 5, 6))
    rows = []
    for phase in (np.zeros((5, 6)), random.uniform(-9, 9, (5, 6))):
        turned = psi * np.exp(1j * phase)
        np.save(tmp_path / "psi.npy", [turned.real, turned.imag])
        for axis, name in enumerate("xy"):
            np.save(tmp_path / f"{name}.npy", links[axis] + np.roll(phase, -1, 1 - axis) - phase)
        files = [{"type": "file", "target": f"link_{name}", "path": f"{name}.npy"} for name in "xy"]
        observables = 'observables=["vortices", "helicity"]'
        (point,) = run(listed("couplings", *files), "start.file=psi.npy", AT_START, observables)
        rows.append(first_row(point)[0])
    assert rows[0]["vortex_density"] > 0
    for name in ("energy", "laplacian2", "vortex_density", "twist_slope_x", "twist_curvature_y"):
        assert rows[1][name] == pytest.approx(rows[0][name], rel=1e-12)


def test_imprinted_vortices_have_their_charge_and_angular_momentum(run, tmp_path):
    y, x = np.indices((96, 96)) - 48
    amplitude = (x**2 + y**2) * np.exp(-(x**2 + y**2) / 300)
    np.save(tmp_path / "psi.npy", [amplitude, 0 * amplitude])
    common = ["size=[96,96]", AT_START]
    common.append(listed("observables", "angular_momentum", {"type": "vortices", "radius": 20}))
    (point,) = run(*common, 'start={"file": "psi.npy", "vortices": [{"charge": -2}]}')
    row = first_row(point)[0]
    assert row["angular_momentum"] / (row["phi2"] * 96**2 / 2) == pytest.approx(-2, rel=0.005)
    vortices = [{"centre": [5.5, 2.5]}, {"centre": [-7.5, 0.5]}, {"centre": [30.5, 0.5]}]
    (point,) = run(*common, f"start={json.dumps({'type': 'cold', 'vortices': vortices})}")
    assert (first_row(point)["vortex_charge"] == 2).all()


@pytest.mark.parametrize("size", [[700, 801], [90, 80, 75]])
def test_sums_over_several_slabs_are_those_of_numpy(run, tmp_path, size):
    random = np.random.default_rng(2)
    psi = random.normal(size=size[::-1]) + 1j * random.normal(size=size[::-1])
    last = random.uniform(-0.5, 0.5, size[::-1])
    np.save(tmp_path / "psi.npy", [psi.real, psi.imag])
    np.save(tmp_path / "last.npy", last)
    name = "xyz"[len(size) - 1]
    (point,) = run(
        f"size={size}",
        listed("couplings", {"type": "file", "target": f"link_{name}", "path": "last.npy"}),
        listed("observables", "vortices", "helicity", "angular_momentum"),
        *(AT_START, "start.file=psi.npy", "lambda=0", "replicas=1", 'update={"step": 1}'),
    )
    row = first_row(point)[0]
    hop = np.mean(psi.conj() * np.exp(-1j * last) * np.roll(psi, -1, 0))
    assert row[f"twist_curvature_{name}"] == pytest.approx(hop.real, rel=1e-9)
    assert row[f"twist_slope_{name}"] == pytest.approx(-hop.imag, rel=1e-9)

    def across(values, axis):
        return (np.roll(values, -1, axis) - np.roll(values, 1, axis)) / 2

    y, x = np.indices(psi.shape[-2:]) - np.array(psi.shape[-2:])[:, None, None] // 2
    turned = psi.conj() * (x * across(psi, -2) - y * across(psi, -1))
    assert row["angular_momentum"] == pytest.approx(turned.imag.sum() / 2, rel=1e-9)

    def curl(on_link, a, b):
        ahead = np.roll(on_link[b], -1, a) - np.roll(on_link[a], -1, b)
        return on_link[a] - on_link[b] + ahead

    links = [last] + [0 * last] * (len(size) - 1)
    rise = [np.angle(np.roll(psi, -1, a) / psi / np.exp(1j * links[a])) for a in range(len(size))]
    planes = [(a, b) for b in range(len(size)) for a in range(b)]
    charges = [np.round((curl(rise, *ab) + curl(links, *ab)) / (2 * np.pi)) for ab in planes]
    assert row["vortex_density"] == pytest.approx(np.abs(charges).mean(), rel=1e-12)


def test_the_helicity_of_a_free_field_is_the_curvature_of_its_free_energy(run):
    def free_energy(angle):
        model = Dense([3, 4], 0.3, 0.25)
        model.links[0] += angle
        return 0.7 * np.linalg.slogdet(model.quadratic_form())[1] / 12

    exact = (free_energy(1e-3) - 2 * free_energy(0) + free_energy(-1e-3)) / 1e-6
    settings = ["size=[3,4]", "temperature=0.7", "schedule.measurements=30000"]
    (point,) = run(*settings, 'observables=["helicity"]')
    assert_near(point, "helicity_x", exact, 0.03)


def test_the_condensate_fraction_is_the_largest_eigenvalue(run):
    model = Dense([6, 5], -0.9, 0.25)
    model.mass2 += model.r2 / 4
    model.add_flux(1)
    occupations = np.linalg.eigvalsh(model.second_moments(2))
    couplings = listed("couplings", TRAP, {"type": "flux", "quanta": 1})
    settings = [couplings, "mass2=-0.9", "schedule.measurements=20000"]
    (point,) = run(*settings, 'observables=["condensate_fraction"]')
    assert_near(point, "condensate_fraction", occupations[-1] / occupations.sum())


@pytest.mark.parametrize("mass2", [0.002, 1])
def test_it_is_so_from_far_fewer_fields_than_sites_too(run, mass2):
    k = np.add.outer(*[4 * np.sin(np.pi * np.arange(24) / 24) ** 2] * 2)
    occupations = 1 / (mass2 + k)
    settings = ["size=[24,24]", f"mass2={mass2}", "lambda=0", "schedule.measurements=300"]
    (point,) = run(*settings, 'update={"hmc": 1}', 'observables=["condensate_fraction"]')
    exact = occupations.max() / occupations.sum()
    assert_near(point, "condensate_fraction", exact, 0.06 if mass2 < 1 else 10)


def test_mass2_is_tuned_to_the_number_of_particles(run):
    settings = ["size=[12,12]", "gamma=0.6", "lambda=0", "schedule.measurements=1500"]
    points = run(*settings, listed("couplings", TRAP), "scan.particles=[40, 2000]", "update=auto")
    for point in points:
        wanted = point["parameters"]["particles"]
        assert point["observables"]["particles"]["mean"] == pytest.approx(wanted, rel=0.02)
        assert_near(point, "virial", 1, 0.01)
    assert points[1]["tuned_mass2"] < points[0]["tuned_mass2"]


def test_a_rotating_gas_that_reaches_the_edge_is_reported(run):
    couplings = listed("couplings", TRAP, {"type": "rotation", "omega": 0.5})
    settings = ["size=[12,12]", "gamma=1", "lambda=0", AT_START]
    small, large = run(*settings, couplings, "scan.mass2=[-2, -6]")
    assert not any("edge" in warning for warning in small["warnings"])
    assert any("edge" in warning for warning in large["warnings"])


def test_maps_of_a_free_field_are_the_dense_ones_within_their_errors(run):
    source = {"type": "expression", "target": "field", "value": "x - y^2/2"}
    model = Dense([6, 5], 0.3, 0.25)
    model.mass2 += model.r2 / 4
    model.field += model.x[0] - model.x[1] ** 2 / 2
    maps = listed("observables", {"type": "maps", "every": 1})
    (point,) = run(listed("couplings", TRAP, source), maps)
    phi2 = model.second_moments(2).diagonal().real.reshape(5, 6)
    pulls = [
        (load(point, "map_phi2") - phi2) / load(point, "map_phi2_error"),
        (load(point, "map_phi")[0] - model.mean().real.reshape(5, 6))
        / load(point, "map_phi_error")[0],
    ]
    assert 0.5 < np.mean(np.square(pulls)) < 1.8
    energy = point["observables"]["energy"]["mean"]
    assert load(point, "map_energy").mean() == pytest.approx(energy, rel=1e-10)
    assert_near(point, "radial_phi2", phi2[np.round(np.sqrt(model.r2)) == 2].mean(), index=2)


def test_stencil_maps_of_plane_waves_and_of_xz(run, tmp_path):
    """A wave equation too short to move the field keeps it as it is given."""
    z, y, x = np.indices((7, 6, 8)) - np.reshape([3, 3, 4], (3, 1, 1, 1))
    k = 2 * np.pi * np.array([1 / 8, 2 / 6, 3 / 7])
    phase = k[0] * x + k[1] * y + k[2] * z
    np.save(tmp_path / "f.npy", [np.sin(phase), x * z])
    frozen = 'evolve={"equation": "wave", "duration": 1e-9, "rows": 1}'
    (point,) = run("size=[8,6,7]", "start.file=f.npy", frozen, 'observables=["maps"]')
    gradient, laplacian = load(point, "map_gradient"), load(point, "map_laplacian")
    np.testing.assert_allclose(
        gradient[:, 0], np.multiply.outer(np.sin(k), np.cos(phase)), atol=1e-12
    )
    np.testing.assert_allclose(laplacian[0], (2 * np.cos(k) - 2).sum() * np.sin(phase), atol=1e-12)
    inside = np.s_[..., 1:-1, :, 1:-1]
    np.testing.assert_allclose(laplacian[1][inside], 0, atol=1e-12)
    np.testing.assert_allclose(gradient[:, 1][inside], np.array([z, 0 * y, x])[inside], atol=1e-12)
