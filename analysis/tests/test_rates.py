import numpy as np
import phisweep
import pytest
from conftest import shown
from made_up import point_with
from phisweep import InputError
from phisweep.rates import decay_warnings, kinetic_coefficient
from reference import autoregressive
from scipy import linalg

MODEL_A = {"model": "A", "dt": 0.05, "mobility": 1}


def decaying(generator, rate, power, shape=(2000, 32)):
    """The rate is per row."""
    return power**0.5 * autoregressive(generator, *shape, np.exp(-rate))


def with_modes(folder, side, waves, parts, m=None, dynamics=MODEL_A, **lattice):
    """`parts` holds each wave's real and imaginary series. Rows are 4 steps apart."""
    real, imaginary = np.moveaxis(parts, (0, 1), (-1, 0))
    m = np.zeros(real.shape[:2]) if m is None else m / side
    return point_with(
        folder,
        {"m": m[..., None], "mode_re": real, "mode_im": imaginary},
        interval=4,
        lattice={"size": [side, side], "components": 1} | lattice,
        observables=[{"type": "modes", "waves": waves}],
        dynamics=dynamics,
    )


def assert_close(found, exact, precision):
    assert found.error < precision * abs(exact)
    assert found.mean == pytest.approx(exact, abs=4 * found.error)


@pytest.mark.parametrize("replicas", [1, 3, 70])
def test_the_correlation_is_the_mean_over_all_pairs_of_rows(tmp_path, replicas):
    m = 2 + np.random.default_rng(1).normal(size=(50, replicas))
    (found,) = phisweep.mode_correlations(point_with(tmp_path, {"m": m[..., None]}, interval=3))
    deviations = (m - m.mean()) * 8**0.5
    direct = [np.mean(deviations[lag:] * deviations[: 50 - lag]) for lag in range(26)]
    np.testing.assert_allclose(found.values.mean, direct, atol=1e-12)
    np.testing.assert_array_equal(found.times, 3 * np.arange(26))


def test_rates_against_k(tmp_path):
    generator = np.random.default_rng(2)
    known = [(0.1, 3), (0.1, 3), (0.9, 1)]
    parts = [[decaying(generator, rate, power / 2) for _ in "ri"] for rate, power in known]
    m = 5 + decaying(generator, 0.04, 7)
    point = with_modes(tmp_path, 8, [[1, 0], [0, -1], [2, 0]], parts, m)
    decays = phisweep.decay_rates(point)
    assert [len(each.correlation.waves) for each in decays] == [1, 2, 1]
    assert [each.correlation.k for each in decays] == pytest.approx([0, np.pi / 4, np.pi / 2])
    for decay, (rate, power) in zip(decays, [(0.04, 7), *known[1:]], strict=True):
        assert_close(decay.rate, rate / 0.2, 0.05)
        assert_close(decay.correlation.susceptibility, power, 0.04)
        assert decay.frequency is None
        assert not decay_warnings(point, decay)


def test_unlike_axes_keep_their_waves_apart(tmp_path):
    generator = np.random.default_rng(3)
    parts = [[decaying(generator, 0.2, 1, (100, 4)) for _ in "ri"] for _ in range(2)]
    point = with_modes(tmp_path, 8, [[1, 0], [0, 1]], parts, boundary=["antiperiodic", "dirichlet"])
    expected = np.pi * np.array([np.hypot(1 / 8, 2 / 9), np.hypot(3 / 8, 1 / 9)])
    assert [each.k for each in phisweep.mode_correlations(point)] == pytest.approx(expected)


@pytest.mark.parametrize("replicas", [2, 32])
def test_errors_match_the_scatter_between_runs(tmp_path, replicas):
    series = decaying(np.random.default_rng(4), 0.1, 1, (12800 // replicas, 150 * replicas))
    found = []
    for m in np.split(series[..., None], 150, axis=1):
        point = point_with(tmp_path, {"m": m})
        (decay,) = phisweep.decay_rates(point)
        found.append([(x.mean, x.error) for x in (decay.rate, kinetic_coefficient(point, decay))])
    means, errors = np.transpose(found)
    misses = means - [[0.1], [0.8]]
    ratios = np.sqrt(np.mean(misses**2, axis=1) / np.mean(errors**2, axis=1))
    assert ratios == pytest.approx([1, 1], abs=3 / 300**0.5)


@pytest.mark.parametrize(("friction", "spring"), [(0.1, 1), (0.6, 0.5), (1.5, 0.4), (8, 1)])
def test_damped_modes(tmp_path, friction, spring):
    """Exact steps of 0.2 of the position and velocity of a thermal oscillator."""
    step = linalg.expm(0.2 * np.array([[0, 1], [-spring, -friction]]))
    thermal = np.diag([1 / spring, 1])
    kick = np.linalg.cholesky(thermal - step @ thermal @ step.T)
    noise = np.random.default_rng(5).normal(size=(4000, 2, 128))
    states = [np.sqrt(thermal) @ noise[0]]
    for each in noise[1:]:
        states.append(step @ states[-1] + kick @ each)
    dynamics = {"model": "damped", "dt": 0.05, "friction": friction}
    m = np.array(states)[:, 0, :, None]
    (decay,) = phisweep.decay_rates(point_with(tmp_path, {"m": m}, 4, dynamics=dynamics))
    root = max(np.roots([1, friction, spring]), key=np.real)
    assert_close(decay.rate, -root.real, 0.03)
    if root.imag:
        assert_close(decay.frequency, abs(root.imag), 0.01)
    else:
        assert decay.frequency is None


def test_z_from_the_rate_and_from_its_product_with_the_susceptibility(tmp_path):
    """Off the critical point the susceptibility falls short by L^-0.3, and so does the time."""
    generator, points = np.random.default_rng(6), []
    for side in (4, 8, 16):
        power = side ** (2 - 0.25 - 0.3)
        m = decaying(generator, 2 * side ** -(2.17 - 0.3), power, (4000, 128))
        lattice = {"size": [side], "components": 1}
        columns = {"m": m[..., None] / side**0.5}
        points.append(point_with(tmp_path / str(side), columns, lattice=lattice, dynamics=MODEL_A))
    found = phisweep.dynamic_exponent(points)
    assert_close(found.z, 2.17 - 0.3, 0.015)
    assert_close(found.z_plus_eta, 2.17 + 0.25, 0.005)
    assert shown(found).cells["z"] == str(found.z)


def test_z_of_a_conserved_field_is_free_of_the_lattices_dispersion(tmp_path):
    generator, points = np.random.default_rng(7), []
    for side in (4, 6, 10):
        k2 = 4 * np.sin(np.pi / side) ** 2
        parts = [[decaying(generator, 0.2 * k2**2, 1 / k2) for _ in "ri"]]
        dynamics = MODEL_A | {"model": "B"}
        points.append(with_modes(tmp_path / str(side), side, [[1, 0]], parts, dynamics=dynamics))
    found = phisweep.dynamic_exponent(points)
    assert_close(found.z, 4, 0.01)
    assert_close(found.z_plus_eta, 4, 0.01)


def test_decays_that_the_rows_do_not_resolve(tmp_path):
    def point(rate, **sections):
        m = decaying(np.random.default_rng(8), rate, 1, (100, 8))[..., None]
        return point_with(tmp_path, {"m": m}, **sections)

    for rate, message in ((1e-4, "has not decayed"), (10, "decays within a row")):
        with pytest.raises(InputError, match=message):
            phisweep.decay_rates(point(rate))
    short = point(0.1)
    assert "short series" in decay_warnings(short, phisweep.decay_rates(short)[0])[0]
    with pytest.raises(InputError, match='add "modes"'):
        phisweep.decay_rates(point(0.1, dynamics=MODEL_A | {"model": "B"}))
    with pytest.raises(InputError, match="ramps mass2"):
        phisweep.decay_rates(point(0.1, ramp={"mass2": [1, 2]}))
