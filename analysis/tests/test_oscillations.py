"""Fits of C(r) on free fields, which are drawn here mode by mode."""

import numpy as np
import pytest
from made_up import point_with
from phisweep import InputError, Model, fit_mass, free_mass
from phisweep.masses import fit_pole_pair, free_pole


def free_chain(folder, side, mass2, stiffness, lambda_, boundary="periodic", seed=1, rows=4000):
    k = 2 * np.pi * (np.arange(side) + (boundary == "antiperiodic") / 2) / side
    k2 = 4 * np.sin(k / 2) ** 2
    power = np.random.default_rng(seed).exponential(size=(rows, 2, side))
    power /= mass2 + stiffness * k2 + lambda_ * k2**2
    slices = power @ np.cos(np.outer(k, np.arange(side // 2 + 1))) / side
    action = {"mass2": mass2, "gamma": 0, "stiffness": stiffness, "lambda": lambda_, "field": 0}
    return point_with(
        folder,
        {"slice_correlation_x": slices},
        lattice={"size": [side], "components": 1, "boundary": boundary},
        action=action,
        observables=[{"type": "correlation"}],
    )


@pytest.mark.parametrize("couplings", [(1.2, -2, 1), (1, 1, 1), (9.5, -6, 1), (4.2, -1, 0)])
def test_the_free_pole_is_that_of_the_propagator(couplings):
    """exp(-mr) cos(qr + delta) obeys C(r + 1) = 2 exp(-m) cos(q) C(r) - exp(-2m) C(r - 1)."""
    mass2, stiffness, lambda_ = couplings
    k2 = 4 * np.sin(np.pi * np.arange(400) / 400) ** 2
    c = np.fft.ifft(1 / (mass2 + stiffness * k2 + lambda_ * k2**2)).real[:8]
    model = Model(3, mass2, 0, stiffness, lambda_)
    decay = np.exp(-free_pole(model))
    np.testing.assert_allclose(c[2:], 2 * decay.real * c[1:-1] - abs(decay) ** 2 * c[:-2], 1e-8)
    assert free_mass(model) is None


CHAINS = {
    "a moat": (24, 1.2, -2, 1),
    "a positive stiffness": (24, 0.5, 0.3, 1),
    "long waves": (200, 0.0004, -0.03, 1),
    "images that matter": (12, 1.02, -2, 1),
    "an antiperiodic axis": (12, 1.02, -2, 1, "antiperiodic"),
    "short waves on an odd side": (15, 9.1, -6, 1),
    "alternating signs": (15, 4.1, -1, 0),
}


@pytest.mark.parametrize("chain", CHAINS)
def test_fits_find_the_exact_mass_and_wave_number(chain, tmp_path):
    point = free_chain(tmp_path, *CHAINS[chain], rows=300_000 // CHAINS[chain][0])
    found, exact = fit_mass(point), free_pole(point.model, "x")
    for value, expected in ((found.mass, exact.real), (found.wave_number, exact.imag)):
        assert value.error < 0.03 * expected
        assert value.mean == pytest.approx(expected, abs=3.5 * value.error + 1e-12)
    r = np.arange(found.first, min(found.last, 5) + 1)
    assert (abs(found.curve(r) - found.slices.mean[r]) < 4 * found.slices.error[r]).all()


def test_errors_are_the_scatter(tmp_path):
    pulls = []
    for seed in range(40):
        point = free_chain(tmp_path, *CHAINS["a moat"], seed=seed, rows=500)
        found, exact = fit_mass(point), free_pole(point.model)
        misses = found.mass - exact.real, found.wave_number - exact.imag
        pulls += [each.mean / each.error for each in misses]
    assert np.sqrt(np.mean(np.square(pulls))) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("mass2", [0.1, 0.2, 0.35])
def test_q_squared_changes_sign_at_the_disorder_line(mass2, tmp_path):
    point = free_chain(tmp_path, 24, mass2, 1, 1, rows=40000)
    one, other = np.arccosh(1 - np.roots([1, 1, mass2]) / 2)
    found = fit_pole_pair(point)
    assert found.wave_number2.error < 0.01
    exact = -((one - other) ** 2).real / 4
    assert found.wave_number2.mean == pytest.approx(exact, abs=3.5 * found.wave_number2.error)
    assert found.oscillates == (fit_mass(point).wave_number is not None) == (mass2 > 0.25)


def test_a_cosh_is_doubted_on_the_disorder_line_alone(tmp_path):
    (warning,) = fit_mass(free_chain(tmp_path, 24, 0.25, 1, 1)).warnings
    assert warning.startswith("near the disorder line")
    assert not fit_mass(free_chain(tmp_path, 24, 0.1, 1, 1)).warnings


def test_a_wave_needs_five_distances(tmp_path):
    point = free_chain(tmp_path, *CHAINS["a moat"])
    found = fit_mass(point, distances=(1, 5))
    assert (found.first, found.last, found.fit.freedom) == (1, 5, 1)
    with pytest.raises(InputError, match="5 distances"):
        fit_pole_pair(point, distances=(1, 4))
