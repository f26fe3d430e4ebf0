"""The action and the force on other libraries' arrays, against NumPy's.

This folder has a process to itself, since JAX's threads make it unsafe to fork.
"""

from dataclasses import replace

import numpy as np
import pytest

phisweep = pytest.importorskip("phisweep")
compat = pytest.importorskip("array_api_compat")

ACTION = {
    "mass2": np.float64(-0.7),
    "gamma": 2,
    "lambda": 0.4,
    "field": 0.3,
    "sextic": 5,
    "anisotropy": 3,
    "stiffness": [0.8, -0.3, 1.1, 0.5],
    "temperature": np.float64(1.5),
}
BOUNDARY = ["antiperiodic", {"dirichlet": [0.7, -1]}, "neumann", "periodic"]
LATTICE = (3, 2, 4, 5)
TOLERANCE = {"float32": 2e-5, "float64": 1e-12}


def everything(components):
    """A model with every term, table and boundary, and a batch of batches of fields."""
    generator = np.random.default_rng(components)
    monomials = [{"powers": [3, 0, 1][:components], "coefficient": 0.3}]
    model = phisweep.Model.from_couplings(4, ACTION | {"monomials": monomials}, BOUNDARY)
    values = generator.normal(size=(6, *LATTICE))
    if components != 2:  # Only a complex field can turn by less than pi.
        values[2:] = np.pi * np.round(values[2:])
    values.flags.writeable = False  # As a run's stored tables are.
    tables = phisweep.model.Tables(values[0], values[1], values[2:])
    fields = generator.normal(size=(2, 3, components, *LATTICE))
    fields[0, 0] = 0  # Where a careless power has no gradient.
    return replace(model, tables=tables), fields


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)  # Compiling takes most of the time.
    return jax


@pytest.fixture(params=["cpu", "cuda"])
def tensor(request):
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return lambda values, **options: torch.tensor(values, device=request.param, **options)


def assert_close(found, expected, precision="float64"):
    found = phisweep.arrays.to_numpy(found)
    assert found.shape == expected.shape
    np.testing.assert_allclose(
        found, expected, rtol=0, atol=TOLERANCE[precision] * abs(expected).max()
    )


def assert_same_as_numpy(convert, precision, components, wrap=lambda f: f, back=lambda x: x):
    model, fields = everything(components)
    given = convert(fields.astype(precision))
    for function in (model.action, model.force):
        found = wrap(function)(given)
        assert type(found) is type(given)
        assert (found.dtype, compat.device(found)) == (given.dtype, compat.device(given))
        assert_close(back(found), function(fields), precision)
    assert_close(back(given), fields, precision)


CASES = pytest.mark.parametrize(
    ("precision", "components"), [("float32", 1), ("float32", 2), ("float64", 2), ("float64", 3)]
)


@CASES
def test_the_standard_alone_suffices(precision, components):
    pytest.importorskip("numpy", "2")  # array_api_strict needs that to move between its devices.
    xp = pytest.importorskip("array_api_strict")
    assert_same_as_numpy(
        lambda values: xp.asarray(values, device=xp.Device("device1")),
        precision,
        components,
        back=lambda values: np.from_dlpack(values.to_device(xp.Device("CPU_DEVICE"))),
    )


def test_a_scalar_field_needs_no_axis_of_components():
    xp = pytest.importorskip("array_api_strict")
    fields = np.arange(60).reshape(5, 3, 4)
    options = {"dimensions": 2, "components": 1, "kappa": 0.2, "quartic": 1}
    for function in (phisweep.action, phisweep.force):
        found = function(xp.asarray(fields), **options)
        assert found.dtype == xp.float64
        assert_close(found, function(fields, **options))
    with pytest.raises(phisweep.InputError, match="must be real"):
        phisweep.action(xp.asarray(1j * fields), **options)


def test_numpy_and_lists_give_float64():
    model, fields = everything(1)
    single = fields[1, 1].astype("float32")
    for function in (model.action, model.force):
        expected = function(single.astype(float))
        for found in (function(single), function(single.tolist())):
            assert (type(found), found.dtype) == (np.ndarray, np.float64)
            np.testing.assert_array_equal(found, expected)


def test_jax_compiles_them(jax):
    assert_same_as_numpy(jax.numpy.asarray, "float32", 2, wrap=jax.jit)


def test_jax_differentiates_by_fields_and_couplings(jax):
    model, fields = everything(2)

    def action(field, sextic):
        (term, _), anisotropy = model.optional
        return replace(model, optional=((term, sextic), anisotropy)).action(field)

    slopes = jax.jit(jax.vmap(jax.grad(action, (0, 1)), (0, None)))(fields[0], 5.0)
    assert_close(slopes[0], -model.force(fields[0]))
    assert_close(slopes[1], action(fields[0], 1) - action(fields[0], 0))


@CASES
@pytest.mark.filterwarnings("error")
def test_pytorch(tensor, precision, components):
    assert_same_as_numpy(tensor, precision, components)


@pytest.mark.parametrize("components", [1, 2, 3])
def test_pytorch_differentiates_by_fields_and_couplings(tensor, components):
    model, fields = everything(components)
    given, gamma = tensor(fields, requires_grad=True), tensor(np.zeros(()), requires_grad=True)
    replace(model, gamma=gamma).action(given).sum().backward()
    assert_close(given.grad, -replace(model, gamma=0).force(fields))
    assert_close(gamma.grad, np.sum((fields**2).sum(axis=2) ** 2) / 24 / 1.5)


@pytest.mark.filterwarnings("ignore:Dynamo detected")
def test_pytorch_compiles_them(tensor):
    torch = pytest.importorskip("torch")
    model, fields = everything(2)
    given = tensor(fields)
    moved = replace(model.like(given), mass2=-0.7, temperature=1.5)
    for name in ("action", "force"):
        compiled = torch.compile(getattr(moved, name), backend="eager", fullgraph=True)
        assert_close(compiled(given), getattr(model, name)(fields))


@CASES
def test_cupy(precision, components):
    assert_same_as_numpy(pytest.importorskip("cupy").asarray, precision, components)
