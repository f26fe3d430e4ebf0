import numpy as np
import phisweep
import pytest
from reference import hopping_energy

COUPLINGS = {"mass2": -0.7, "gamma": 5, "stiffness": 0.8, "field": 0.3, "temperature": 1.5}


@pytest.mark.parametrize("size", [[7], [2, 5], [3, 4, 2], [2, 3, 2, 3]])
def test_action_is_the_simulators_energy(simulate, size):
    point = simulate(
        lattice={"size": size, "components": 2},
        action=COUPLINGS | {"lambda": 0.4},
        precision="float64",
        schedule={"measurements": 3},
    ).point()
    energy = point.series["energy"][-1]
    np.testing.assert_allclose(point.action(point.field), energy * point.volume / 1.5, rtol=1e-9)
    virial = -(point.field * point.force(point.field)).values.reshape(4, -1).mean(axis=1)
    np.testing.assert_allclose(virial, point.series["virial"][-1], rtol=1e-8)


def test_force_is_minus_the_gradient():
    fields, direction = np.random.default_rng(1).normal(size=(2, 5, 3, 2, 4, 3))
    options = COUPLINGS | {"lambda_": 0.4, "dimensions": 3}
    above, below = (phisweep.action(fields + h * direction, **options) for h in (1e-5, -1e-5))
    work = np.sum(phisweep.force(fields, **options) * direction, axis=(1, 2, 3, 4))
    np.testing.assert_allclose((above - below) / 2e-5, -work, rtol=1e-7)


@pytest.mark.parametrize("hopping", [{"kappa": 0.2}, {"beta": 0.4}])
def test_hopping_form(hopping):
    s = np.random.default_rng(2).normal(size=(2, 3, 5))
    action = phisweep.action(s, dimensions=2, components=2, quartic=0.9, **hopping)
    assert action == pytest.approx(hopping_energy(s, 0.2, 0.9), rel=1e-12)


def test_a_batch_of_scalar_fields_is_not_taken_for_one_field():
    x = np.random.default_rng(3).normal(size=(5, 4, 4))
    model = {"dimensions": 2, "mass2": 1, "gamma": 6}
    with pytest.raises(phisweep.InputError, match="components=5 or components=1"):
        phisweep.action(x, **model)
    with pytest.warns(UserWarning, match="components=2 or components=1"):
        assert phisweep.action(x[:2], **model) == phisweep.action(x[:2], components=2, **model)
    each = phisweep.action(x[:, None], **model)
    for fields in (x, x[:, None]):
        np.testing.assert_array_equal(phisweep.action(fields, components=1, **model), each)
        assert phisweep.force(fields, components=1, **model).shape == fields.shape
    assert phisweep.action(x[0], components=1, **model) == pytest.approx(each[0])
    with pytest.raises(phisweep.InputError, match="no axis of 3 components"):
        phisweep.force(x, components=3, **model)
    with pytest.raises(phisweep.InputError, match="must be real"):
        phisweep.action(1j * x, components=1, **model)


def test_wrong_fields_and_couplings_are_refused(grid):
    with pytest.raises(phisweep.InputError, match=r"must end in \(2, 4, 6\)"):
        grid.points[0].action(np.zeros((2, 6, 4)))
    with pytest.raises(phisweep.InputError, match="axis of components"):
        phisweep.force(np.zeros((4, 4)), dimensions=2, mass2=1, gamma=0)
    with pytest.raises(phisweep.InputError, match="give mass2 and gamma"):
        phisweep.action(np.zeros((1, 4)), dimensions=1, mass2=1, quartic=0)
