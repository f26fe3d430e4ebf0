import math

import numpy as np
import pytest
from conftest import shown
from phisweep import InputError, Model, Reweighting, fit_mass, free_mass


@pytest.fixture(scope="module")
def free(simulate):
    return simulate(
        lattice={"size": [2, 24]},
        action={"mass2": 0.1, "gamma": 0},
        scan={"lambda": [0, 0.5]},
        update={"hits": 2, "overrelaxation": 3},
        observables=["correlation"],
        schedule={"measurements": 25000},
    )


@pytest.mark.parametrize("lambda_", [0, 0.5, -0.05])
def test_the_free_mass_is_the_decay_of_the_propagator(lambda_):
    k2 = 4 * np.sin(np.pi * np.arange(400) / 400) ** 2
    slices = np.fft.ifft(1 / (0.1 + 1.2 * k2 + lambda_ * k2**2)).real
    mass = free_mass(Model(4, 0.1, 0, stiffness=1.2, lambda_=lambda_))
    assert mass == pytest.approx(math.log(slices[30] / slices[31]), rel=1e-8)


def test_an_interacting_or_oscillating_field_has_none():
    assert free_mass(Model(4, 0.1, 1)) is None
    assert free_mass(Model(4, 1, 0, lambda_=1)) is None


def test_fits_find_the_free_mass(free):
    for point in free:
        found = fit_mass(point)
        assert found.mass.error < 0.02 * found.mass.mean
        assert shown(found).cells["mass"] == str(found.mass)
        assert "wave_number" not in shown(found).cells
        assert found.mass.mean == pytest.approx(free_mass(point.model), abs=4 * found.mass.error)


def test_in_a_field_the_fit_takes_off_the_mean_of_m(simulate):
    point = simulate(
        lattice={"size": [16]},
        action={"mass2": 0.25, "gamma": 0, "field": 0.1},
        observables=["correlation"],
        schedule={"measurements": 10000},
    ).point()
    found = fit_mass(point)
    assert found.mass.error < 0.02
    assert found.mass.mean == pytest.approx(math.acosh(1.125), abs=4 * found.mass.error)
    connected = Reweighting([point]).at(field=0.11)["connected_susceptibility"]
    assert connected.mean == pytest.approx(4, abs=4 * connected.error)


def test_chi2_shows_the_second_pole_of_lambda(free):
    assert fit_mass(free.point(lambda_=0), distances=(0, 12)).fit.p_value > 1e-3
    assert fit_mass(free.point(lambda_=0.5), distances=(0, 12)).fit.p_value < 1e-9


def test_the_connected_correlation_is_the_summarys(simulate):
    point = simulate(
        lattice={"size": [12, 4]}, action={"mass2": -0.5, "gamma": 0.5}, observables=["correlation"]
    ).point()
    slices = fit_mass(point, distances=(0, 2), connected=True).slices
    np.testing.assert_allclose(slices.mean, point["connected_slice_correlation_x"].mean, atol=1e-9)


def test_the_command(free, analyse, simulate):
    assert "0.3149248" in analyse("mass", free.folder).out
    assert "within 0 to 12" in analyse("mass", free.folder, "--fit", 3, 40, status=2).err
    with pytest.raises(InputError, match="no correlations"):
        fit_mass(simulate().point())
