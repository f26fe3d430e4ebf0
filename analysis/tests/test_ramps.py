import numpy as np
import phisweep
import pytest
from conftest import shown
from made_up import point_with
from phisweep import InputError


def ramped(folder, columns, **sections):
    """mass2 goes from 1 to -1."""
    rows, replicas = next(iter(columns.values())).shape
    values = np.linspace(1, -1, rows + 1)[1:, None] * np.ones(replicas)
    return point_with(folder, columns | {"mass2": values}, ramp={"mass2": [1, -1]}, **sections)


def with_gaussian_work(folder, width, replicas, seed=1):
    """At temperature 2. In its units the change is 1000, and the mean work width^2/2 more."""
    noise = np.random.default_rng(seed).normal(size=(1, replicas))
    action = {"mass2": 1, "gamma": 0, "temperature": 2}
    return ramped(folder, {"work": 2 * (1000 + width**2 / 2 + width * noise)}, action=action)


def test_jarzynskis_equality_takes_off_the_dissipated_work(tmp_path):
    found = phisweep.jarzynski(with_gaussian_work(tmp_path, 1, 20_000))
    assert found.change[-1].mean == pytest.approx(1000, abs=4 * found.change[-1].error)
    assert found.change[-1].error == pytest.approx(((np.e - 1) / 20_000) ** 0.5, rel=0.3)
    assert found.work[-1].mean == pytest.approx(1000.5, abs=4 * found.work[-1].error)
    assert found.effective_replicas[-1] == pytest.approx(20_000 / np.e, rel=0.15)
    assert not found.warnings


def test_a_few_replicas_that_dominate_draw_a_warning(tmp_path):
    found = phisweep.jarzynski(with_gaussian_work(tmp_path, 300, 1000))
    assert found.warnings[0].startswith("few replicas")
    assert np.isfinite(found.change.samples).all()


def test_means_are_over_the_replicas_and_interpolated(tmp_path):
    m2 = np.array([[1, 3], [2, 6], [4, 12], [8, 24]], dtype=float)
    found = phisweep.ramp_means(ramped(tmp_path, {"m2": m2}, interval=5, dynamics={"dt": 0.1}))
    assert found.values.tolist() == [0.5, 0, -0.5, -1]
    assert found.times.tolist() == [0.5, 1, 1.5, 2]
    assert (found.at(-0.125).mean, found.at(-0.125).error) == pytest.approx((5, 2.5))
    with pytest.raises(InputError, match=r"from mass2 = -1 to 0\.5"):
        found.at(0.9)


def test_the_kibble_zurek_exponent(tmp_path):
    generator, points = np.random.default_rng(2), []
    for interval in (1, 4, 16):
        means = interval ** np.array([0, 0.544, 1, 2])[:, None]
        m2 = means * generator.normal(size=(4, 20_000)) ** 2
        points.append(ramped(tmp_path / str(interval), {"m2": m2}, interval=interval))
    found = phisweep.kibble_zurek(points, at=0)
    assert found.durations.tolist() == [4, 16, 64]
    assert found.exponent.error < 0.007
    assert shown(found).cells["exponent"] == str(found.exponent)
    assert found.exponent.mean == pytest.approx(0.544, abs=4 * found.exponent.error)
    assert phisweep.kibble_zurek(points).exponent.mean == pytest.approx(2, abs=0.03)
    with pytest.raises(InputError, match="two lengths"):
        phisweep.kibble_zurek(points[:1])


def test_analyses_of_equilibrium_refuse_a_ramp(tmp_path):
    point = ramped(tmp_path, {"m2": np.ones((4, 2))}, observables=[{"type": "correlation"}])
    for analysis in (phisweep.relaxation, phisweep.fit_mass, lambda p: phisweep.Reweighting([p])):
        with pytest.raises(InputError, match="ramps mass2"):
            analysis(point)
    with pytest.raises(InputError, match='has no "ramp"'):
        phisweep.jarzynski(point_with(tmp_path, {"m2": np.ones((4, 2))}))
