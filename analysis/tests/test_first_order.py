import csv

import numpy as np
import pytest
from conftest import shown
from phisweep import InputError, OverlapError
from phisweep.errors import NoPassageError, OnePeakError
from phisweep.first_order import coexistence, extrapolate
from scipy.optimize import brentq
from two_phases import CRITICAL, TwoPhases, X

FLAT = (0.9, 2.15)


def exact(phases):
    """By quadrature, with the cut at the lowest place between the peaks."""
    between = abs(X - 1.5) < 0.5

    def excess(mass2):
        log_density = phases.log_density(mass2)
        return log_density[X > 1.5].max() - log_density[X < 1.5].max()

    def imbalance(mass2):
        density = np.exp(phases.log_density(mass2))
        return density[cut < X].sum() - density[cut > X].sum()

    reach = CRITICAL + 10 / phases.volume * np.array([-1, 1])
    heights = brentq(excess, *reach)
    log_density = phases.log_density(heights)
    cut = X[between][log_density[between].argmin()]
    weights = brentq(imbalance, *reach)
    return {
        "equal_heights": heights,
        "equal_weights": weights,
        "barrier": log_density.max() - log_density[between].min(),
        "latent_heat": (weights / 2 + 2)
        * (phases.mean(weights, cut < X) - phases.mean(weights, cut > X)),
    }


def pulls(found, phases):
    values = {name: (getattr(found, name), value) for name, value in exact(phases).items()}
    return {name: (own.mean - value) / own.error for name, (own, value) in values.items()}


@pytest.mark.parametrize("variable", ["phi2", "energy", "abs_m"])
def test_a_multicanonical_run_off_the_transition_finds_it(tmp_path, variable):
    phases = TwoPhases(16, barrier=12)
    found = coexistence([phases.point(tmp_path, -0.9, 1, FLAT)], "mass2", variable)
    errors = pulls(found, phases)
    # Heights depend on the variable, unless that is a multiple of phi2. Weights never do.
    names = ["equal_weights", "latent_heat"] if variable == "abs_m" else errors
    assert all(abs(errors[name]) < 4 for name in names), errors
    assert found.equal_weights.error < 0.06 / 128
    assert found.barrier.error < 0.1
    assert found.latent_heat.error < 0.004
    assert found.tension.mean == found.barrier.mean / 32
    assert found.warnings == []


def test_errors_match_the_scatter_between_seeds(tmp_path):
    phases = TwoPhases(8, barrier=np.inf, widths=(0.17, 0.21))
    errors = []
    for seed in range(20):
        points = [
            phases.point(tmp_path / f"{seed}{mass2}", mass2, [seed, number], rows=1000)
            for number, mass2 in enumerate((-1.05, -0.94))
        ]
        errors.append(pulls(coexistence(points, "mass2", "phi2"), phases))
    for name in errors[0]:
        assert np.sqrt(np.mean([each[name] ** 2 for each in errors])) == pytest.approx(
            1, abs=3 / 40**0.5
        )


def test_a_ratio_of_weights_moves_the_coupling_by_its_logarithm(tmp_path):
    point = TwoPhases(16, barrier=12).point(tmp_path, -1, 1, FLAT)
    plain, double = (coexistence([point], "mass2", ratio=ratio) for ratio in (1, 2))
    moved = double.equal_weights.mean - plain.equal_weights.mean
    assert moved == pytest.approx(-np.log(2) / 128, rel=0.01)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_tension_is_extrapolated(tmp_path, dimensions):
    tension, sizes = 0.8 / 8 ** (dimensions - 2), []
    for side in (6, 8, 12):
        barrier = 2 * tension * side ** (dimensions - 1) + (1 - dimensions / 2) * np.log(side) - 1
        phases = TwoPhases(side, barrier, (0.04, 0.04), dimensions)
        point = phases.point(tmp_path / str(side), -1, side, FLAT)
        sizes.append(coexistence([point], "mass2"))
    limit = extrapolate(sizes)
    assert limit.barrier_grows
    assert limit.tension.error < 0.04 * tension
    assert limit.tension.mean == pytest.approx(tension, abs=3 * limit.tension.error)
    assert limit.coupling.mean == pytest.approx(CRITICAL, abs=3 * limit.coupling.error)
    assert limit.latent_heat.mean == pytest.approx(1.5, abs=3 * limit.latent_heat.error)
    assert all(shown(each).cells["tension"] == str(each.tension) for each in (limit, *sizes))
    with pytest.raises(InputError, match="two lattices or more"):
        extrapolate(sizes[:1])


def test_a_barrier_that_does_not_grow_is_no_first_order_transition(tmp_path):
    points = [TwoPhases(side, 3).point(tmp_path / str(side), -1, side) for side in (8, 16)]
    limit = extrapolate(coexistence([point], "mass2", "phi2") for point in points)
    assert not limit.barrier_grows
    assert limit.warnings[0].startswith("no growth")


@pytest.mark.parametrize("rows", [100, 4000])
@pytest.mark.parametrize("shape", ["normal", "exponential", "uniform"])
def test_one_peak_is_said_to_be_one(tmp_path, shape, rows):
    x = 10 + getattr(np.random.default_rng(rows), shape)(size=(rows, 4))
    with pytest.raises(OnePeakError, match="has one peak from mass2 = "):
        coexistence([TwoPhases(8, 0).point_of(tmp_path, -1, x)], "mass2")


def test_replicas_that_keep_their_phases_give_no_weights(tmp_path):
    x = [1, 2, 1, 2] + 0.05 * np.random.default_rng(0).normal(size=(1000, 4))
    with pytest.raises(NoPassageError, match="no chain passes") as refusal:
        coexistence([TwoPhases(8, 0).point_of(tmp_path, -1, x)], "mass2", "phi2")
    assert refusal.value.peaks == pytest.approx((1, 2), abs=0.04)
    assert isinstance(refusal.value, OverlapError)


def test_swaps_in_a_ladder_are_no_passages(tmp_path):
    generator = np.random.default_rng(0)
    x = generator.integers(1, 3, (1000, 4)) + 0.05 * generator.normal(size=(1000, 4))
    with pytest.raises(NoPassageError):
        coexistence([TwoPhases(8, 0).point_of(tmp_path, -1, x, exchange="mass2")], "mass2")


def test_an_unvisited_valley_gives_weights_but_no_barrier(tmp_path):
    phases = TwoPhases(8, barrier=20)
    found = coexistence([phases.point(tmp_path, -1.02, 1)], "mass2", "phi2")
    assert abs(pulls(found, phases)["equal_weights"]) < 4
    assert np.isnan(found.barrier.mean)
    assert [text.partition(":")[0] for text in found.warnings] == ["empty valley"]


def test_the_command_gives_the_tension_between_the_signs_of_m(simulate, analyse):
    results = simulate(
        action={"mass2": -1.6, "gamma": 6},
        scan={"size": [[4, 4], [6, 6]]},
        update={"overrelaxation": 1, "cluster": 1},
        schedule={"measurements": 5000},
    )
    analyse("first-order", results.folder, "--variable", "m")
    with (results.folder / "analysis/first-order.csv").open() as file:
        *sizes, limit = csv.DictReader(file)
    assert limit["finding"] == "first order"
    for row in sizes:
        assert float(row["field"]) == pytest.approx(0, abs=4 * float(row["field_error"]))
        order = results.point(size=int(row["L"]))["abs_m"].mean
        assert float(row["jump"]) == pytest.approx(2 * order, abs=4 * float(row["jump_error"]))
    assert (results.folder / "analysis/first-order.png").is_file()

    printed = analyse("first-order", results.folder)
    assert printed.out.count("one peak") == 2
