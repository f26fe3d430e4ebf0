import numpy as np
import pytest
from phisweep import Estimate, InputError
from phisweep.autocorrelation import autocorrelation
from phisweep.estimate import with_error
from phisweep.fitting import fit, fit_power_law
from reference import autoregressive


@pytest.mark.parametrize(
    ("mean", "error", "text"),
    [
        (1.60364, 0.00123, "1.6036(12)"),
        (-0.79, 0.000999, "-0.7900(10)"),
        (43.38, 1.26, "43.4(1.3)"),
        (2372.2, 731, "2372(731)"),
        (1.5e-8, 2e-10, "1.500(20)e-8"),
        (0.25, 0, "0.25"),
        (np.nan, np.nan, "-"),
    ],
)
def test_errors_are_written_in_the_last_digits(mean, error, text):
    assert with_error(mean, error) == text


def test_the_jackknife_of_a_mean_is_its_standard_error():
    values = np.random.default_rng(1).normal(5, 2, size=(16, 4))
    mean = Estimate.from_series(values)
    assert mean.error == pytest.approx(values.std(ddof=1) / 8)
    assert (mean**3 / mean**2 - mean).error == pytest.approx(0, abs=1e-12)
    assert np.log(mean).error == pytest.approx(mean.error / mean.mean, rel=0.01)


def test_a_correlated_fit_is_generalised_least_squares():
    x = np.arange(5.0)
    noise = np.random.default_rng(2).normal(size=(64, 1, 5)).cumsum(axis=-1)
    data = Estimate.from_series(2 + 3 * x + noise)
    found = fit(lambda a, b: a + b * x, data, {"a": 0, "b": 0}, correlated=True)
    design, weight = np.column_stack([x**0, x]), np.linalg.inv(np.cov(noise[:, 0].T) / 64)
    covariance = np.linalg.inv(design.T @ weight @ design)
    both = Estimate.stack([found["a"], found["b"]])
    np.testing.assert_allclose(both.mean, covariance @ design.T @ weight @ data.mean, rtol=1e-6)
    np.testing.assert_allclose(both.covariance / covariance, 63 * 62 / (60 * 59), rtol=1e-5)


def test_errors_and_chi2_allow_for_a_noisy_covariance():
    generator = np.random.default_rng(4)
    fits = [
        fit(lambda a: np.full(20, a), Estimate.from_series(noise), {"a": 0}, correlated=True)
        for noise in generator.normal(size=(1000, 64, 1, 20))
    ]
    pulls = [each["a"].mean / each["a"].error for each in fits]
    assert np.std(pulls) == pytest.approx(1, abs=4 / 2000**0.5)
    assert np.mean([each.chi2 for each in fits]) == pytest.approx(19, rel=0.06)


def test_a_power_law_through_two_points():
    found = fit_power_law([2, 8], Estimate.independent([12, 192], [0.03, 0.192]))
    assert found["exponent"].mean == pytest.approx(2)
    assert found["exponent"].error == pytest.approx(np.hypot(0.0025, 0.001) / np.log(4), rel=1e-4)
    with pytest.raises(InputError, match="two different"):
        fit_power_law([2, 2], Estimate.independent([1, 1], [1, 1]))


def test_tau_and_its_error_for_a_known_process():
    values = autoregressive(np.random.default_rng(3), 4000, 2400, memory=0.8)
    found = [autocorrelation(each) for each in np.hsplit(values, 600)]
    taus = np.array([each.tau for each in found])
    assert taus.mean() == pytest.approx(4.5, abs=4 * taus.std() / 600**0.5)
    assert np.mean([each.tau_error for each in found]) == pytest.approx(taus.std(), rel=0.2)


@pytest.mark.parametrize(
    ("modes", "slowest"),
    [({-0.8: 0.7, 0.8: 0.3}, 0), ({-0.7: 1}, 0), ({0: 0.99, 59 / 61: 0.01}, 30)],
    ids=["alternating", "anticorrelated", "faint tail"],
)
def test_tau_of_a_sum_of_modes(modes, slowest):
    """`modes` has the share of the variance for each memory."""
    generator = np.random.default_rng(5)
    values = sum(autoregressive(generator, 2000, 800, m) * share**0.5 for m, share in modes.items())
    exact = sum(share * (1 + m) / (1 - m) / 2 for m, share in modes.items())
    taus = [autocorrelation(each, slowest).tau for each in np.hsplit(values, 100)]
    assert np.mean(taus) == pytest.approx(exact, rel=0.05)
