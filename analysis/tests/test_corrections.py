"""Exponents of made-up data, whose corrections to scaling are known."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from phisweep import InputError
from phisweep.corrections import Corrections, OmegaPrior, too_few_sizes
from phisweep.fitting import fit_power_law

CHECK = runpy.run_path(str(Path(__file__).parents[1] / "checks/exponent_coverage.py"))
LADDER = (6, 8, 12, 16, 24, 32, 48, 64)
SIDES = np.array(LADDER, dtype=float)
USUAL = OmegaPrior.about(0.8)


def measured(values, noise=1e-4):
    return CHECK["measured"](values, np.random.default_rng(1), noise)


def power(values, omega=USUAL, ratios=(), noise=1e-4):
    corrections = Corrections(LADDER, omega, [measured(each, noise) for each in ratios])
    return corrections.fit(measured(values, noise)).fit["exponent"]


@pytest.mark.parametrize("kind", ["usual", "crossover"])
def test_the_error_covers_the_true_power_and_is_not_far_too_large(kind):
    (miss, error), (plain_miss, plain_error) = CHECK["misses"](kind, LADDER, models=25)
    assert 0.5 < np.sqrt(np.mean((miss / error) ** 2)) < 1.25
    assert np.mean(plain_miss < 2 * plain_error) < 0.2


def test_the_leading_correction_and_the_background_are_taken_off():
    values = SIDES**1.96 * (1 + 0.3 * SIDES**-0.8) + 2
    found = power(values, OmegaPrior.about(0.8, 0), noise=1e-5)
    plain = fit_power_law(SIDES, measured(values))["exponent"]
    assert abs(found.mean - 1.96) < 2 * found.error < abs(plain.mean - 1.96) / 2


def test_a_small_size_that_follows_no_series_is_left_out():
    values = SIDES**1.6 * np.where(SIDES == 8, 1.05, 1)
    law = Corrections(LADDER, USUAL).fit(measured(values))
    assert law.least_side == 12
    assert law.fit["exponent"].mean == pytest.approx(1.6, abs=0.002)
    assert not law.fit.warnings("it")


def test_large_sizes_that_follow_no_series_draw_a_warning():
    law = Corrections(LADDER, USUAL).fit(measured(SIDES**1.6 * np.where(SIDES == 48, 1.05, 1)))
    assert law.fit.warnings("it")


def test_a_ratio_that_drifts_widens_the_error_of_a_perfect_power_law():
    flat, drifting = np.ones(len(LADDER)), (1 + (20 / SIDES) ** 0.8) ** 0.1
    narrow, wide = (power(SIDES**2, ratios=[ratio], noise=1e-3) for ratio in (flat, drifting))
    assert narrow.error < 0.005
    assert wide.error > 3 * narrow.error


def test_a_slower_correction_needs_its_own_prior():
    values = SIDES**1.6 * (1 + (4 / SIDES) ** 0.3) ** 0.4
    usual, slow = (power(values, OmegaPrior.about(omega, 0), noise=1e-5) for omega in (0.8, 0.3))
    assert abs(slow.mean - 1.6) < 2 * slow.error
    assert abs(usual.mean - 1.6) > 3 * usual.error


def test_logarithms_are_within_the_error_in_four_dimensions():
    found = power(SIDES**2 * np.log(SIDES) ** (-1 / 3), OmegaPrior.about(0))
    assert abs(found.mean - 2) < 2 * found.error < 0.1


@pytest.mark.parametrize("sides", [(24, 32), (8, 12, 16), (16, 20, 24, 28, 32)])
def test_few_sizes_say_so_and_have_an_error_that_admits_it(sides):
    lengths = np.array(sides, dtype=float)
    data = measured(lengths**2 * (1 + 20 / lengths**2) ** -1, noise=1e-3)
    law = Corrections(sides, USUAL, [measured(np.ones(len(sides)))]).fit(data)
    assert abs(law.fit["exponent"].mean - 2) < 2 * law.fit["exponent"].error
    assert "too few sizes" in too_few_sizes(sides)[0]
    assert not too_few_sizes(LADDER)


@pytest.mark.parametrize(("omega", "error"), [(-1, None), (np.nan, None), (0.8, -0.1), (0.8, 1)])
def test_a_senseless_prior_is_refused(omega, error):
    with pytest.raises(InputError, match="omega must be from 0"):
        OmegaPrior.about(omega, error)
