"""check_samples, with samplers whose distribution is known exactly."""

import array_api_strict
import numpy as np
import phisweep
import pytest
from cases import DEVICE
from phisweep import InputError

SHAPE, VOLUME = (4, 6), 24
FREE = {
    "lattice": {"size": [6, 4]},
    "action": {"mass2": 1, "gamma": 0},
    "replicas": 16,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 100, "measurements": 1000},
}


def costs(mass2):
    along_y, along_x = (4 * np.sin(np.pi * np.arange(side) / side) ** 2 for side in SHAPE)
    return mass2 + along_y[:, None] + along_x


def log_z(mass2):
    return np.log(2 * np.pi / costs(mass2)).sum() / 2


def free_fields(count, mass2=1, components=1, seed=1):
    """With the logarithm of their density."""
    noise = np.random.default_rng(seed).standard_normal((count, components, *SHAPE))
    fields = np.fft.ifft2(np.fft.fft2(noise) / np.sqrt(costs(mass2))).real
    return fields, -np.sum(noise**2, axis=(1, 2, 3)) / 2 - components * log_z(mass2)


def check(samples, log_prob=None, changes=(), **options):
    simulation = phisweep.Simulation(FREE, DEVICE, overrides=changes)
    return phisweep.check_samples(samples, simulation, log_prob, **options)


@pytest.mark.parametrize(("components", "temperature"), [(1, 1), (3, 0.5)])
def test_a_perfect_sampler_has_even_weights(components, temperature):
    fields, log_q = free_fields(2000, components=components)
    stretch = components * VOLUME * np.log(temperature) / 2
    changes = {"components": components, "temperature": temperature}
    found = check(fields * temperature**0.5, log_q - stretch, changes)
    assert found.passed
    assert found.warnings == []
    assert found.ess.mean == pytest.approx(2000, rel=1e-6)
    assert found.log_z.mean == pytest.approx(components * log_z(1) + stretch, abs=1e-4)


def test_a_wrong_mass_fails_and_its_weights_put_it_right():
    found = check(*free_fields(8000, mass2=1.2))
    assert not found
    assert found.deviations["phi2"] < -found.limit
    ratios = costs(1.2) / costs(1)
    share = np.prod(np.sqrt(ratios * (2 - ratios)))
    assert found.ess.mean == pytest.approx(8000 * share, abs=4 * found.ess.error)
    assert found.log_z.error < 0.005
    assert found.log_z.mean == pytest.approx(log_z(1), abs=4 * found.log_z.error)
    phi2 = found.reweighted["phi2"]
    assert phi2.mean == pytest.approx(np.mean(1 / costs(1)), abs=4 * phi2.error)


def test_deviations_of_right_samples_scatter_by_one(tmp_path):
    longer = {"replicas": 32}
    stored = phisweep.run(FREE, tmp_path, overrides=longer, device="cpu", threads=1, quiet=True)
    checks = [
        phisweep.check_samples(free_fields(500, seed=seed)[0], stored, device=DEVICE)
        for seed in range(40)
    ]
    assert all(checks)
    for name in ("phi2", "gradient2", "m[0]", "virial"):
        scatter = np.std([each.deviations[name] for each in checks])
        assert scatter == pytest.approx(1, abs=3 / 80**0.5)


@pytest.mark.parametrize("axes", [(0, 1), (1, 0)])
def test_correlated_chains_count_as_fewer_samples(axes):
    noise = free_fields(8000)[0].reshape(1000, 8, 1, *SHAPE)
    for step in range(1, len(noise)):
        noise[step] = 0.8 * noise[step - 1] + 0.6 * noise[step]
    found = check(np.moveaxis(noise, (0, 1), axes))
    assert found.passed
    assert found.independent == pytest.approx(8000 * 0.2 / 1.8, rel=0.25)


def test_collapse_to_one_sign_and_one_wild_field_fail():
    fields = free_fields(2000)[0]
    collapsed = fields * np.sign(fields.mean(axis=(1, 2, 3), keepdims=True))
    assert check(collapsed).failed == ["m[0]"]
    assert check(collapsed, ignore="m").passed
    fields[7] *= 30
    assert "phi4" in check(fields).failed


def test_a_few_samples_cannot_pass():
    found = check(*free_fields(30))
    assert found.verdict.startswith("UNDECIDED")
    assert any(each.startswith("uneven weights") for each in found.warnings)


def test_the_form_of_the_samples_does_not_matter():
    fields, short = free_fields(200)[0], {"measurements": 50}
    expected = check(fields, **short).deviations
    forms = [fields[:, 0], array_api_strict.asarray(fields), iter([fields[:128], fields[128:]])]
    assert [check(each, **short).deviations for each in forms] == [expected] * 3


@pytest.mark.parametrize(
    "changes",
    [
        {"action": {"kappa": 0.2, "quartic": 0.1, "temperature": 1.3}},
        {"lattice": {"size": [6, 4], "boundary": [{"dirichlet": [1, 0]}, "neumann"]}},
        {"lattice": {"size": [6, 4], "spacing": 0.5}},
        {"couplings": [{"type": "expression", "target": "mass2", "value": "x^2 / 9"}]},
    ],
    ids=str,
)
def test_the_weights_are_those_of_the_models_action(changes):
    run = FREE | changes
    fields = free_fields(100)[0]
    log_q = 5 - phisweep.Simulation(run, DEVICE).model.action(fields)
    found = phisweep.check_samples(fields, run, log_q, measurements=50, device=DEVICE)
    assert found.log_z.mean == pytest.approx(-5, abs=1e-4)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (np.ones((20, 6, 4)), {}, r"must be \(samples, 1, 4, 6\)"),
        (np.ones((5, 4, 6)), {}, "too few"),
        (np.full((20, 4, 6), np.nan), {}, "must be finite"),
        (np.ones((20, 4, 6), complex), {}, "must be real"),
        (np.ones((20, 4, 6)), {"log_prob": np.ones(19)}, r"must have \(20,\)"),
        (np.ones((20, 4, 6)), {"ignore": ["mass"]}, "no result mass"),
        (np.ones((20, 4, 6)), {"changes": {"ramp": {"mass2": [1, 2]}}}, "must sample"),
    ],
)
def test_mistakes_are_named(samples, options, message):
    with pytest.raises(InputError, match=message):
        check(samples, **options)
