"""Fields pass to and from array libraries."""

import gc
import pickle

import numpy as np
import phisweep
import pytest
from cases import BASE, DEVICE, simulation

SHAPE = (3, 2, 4, 5, 19)
VALUES = np.random.default_rng(1).normal(size=SHAPE).astype(np.float32)


@pytest.fixture(scope="module", params=["float32", "float64"])
def own(request):
    update = {"step": 1, "overrelaxation": 1}
    return simulation(
        {"size": [19, 5, 4], "components": 2, "precision": request.param, "update": update}
    )


def test_an_assigned_field_is_the_one_that_is_measured(own):
    own.field = VALUES
    assert (own.field.shape, own.field.dtype) == (SHAPE, own.settings["precision"])
    np.testing.assert_array_equal(own.field, VALUES)
    row = own.measure()
    np.testing.assert_allclose(row["m"], VALUES.mean(axis=(2, 3, 4)), atol=1e-6)
    np.testing.assert_allclose(row["energy"], own.model.action(VALUES) / 380, rtol=1e-5)


@pytest.mark.parametrize(
    "values",
    [VALUES[0], VALUES[:1], VALUES[::-1, :, :, ::-1], np.asfortranarray(VALUES), 2, VALUES > 0],
)
def test_any_layout_can_be_assigned(own, values):
    own.field = values
    np.testing.assert_array_equal(own.field, np.broadcast_to(values, SHAPE))


def test_one_component_needs_no_axis():
    own = simulation()
    values = np.arange(90.0).reshape(3, 5, 6)
    own.field = values.astype(">f8")
    np.testing.assert_array_equal(own.field[:, 0], values)
    own.field = values[1].tolist()
    np.testing.assert_array_equal(own.field[:, 0], [values[1]] * 3)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (VALUES.swapaxes(-1, -2), r"\(3, 2, 4, 19, 5\); give .* \(3, 2, 4, 5, 19\)"),
        (VALUES[:2], "shape"),
        (VALUES[:, 0], "shape"),
        (VALUES[0, 0], "shape"),
        (np.empty(0), "shape"),
        (VALUES * 1j, "real"),
        (None, "real"),
        (np.where(VALUES[-1, -1, -1, -1, -1] == VALUES, np.nan, 0), "not finite"),
    ],
)
def test_a_bad_field_is_refused_and_the_old_one_stays(own, values, cause):
    own.field = VALUES
    with pytest.raises(phisweep.InputError, match=cause):
        own.field = values
    np.testing.assert_array_equal(own.field, VALUES)


def test_a_field_is_a_snapshot_that_outlives_its_simulation():
    own = simulation()
    field = own.field
    expected = np.array(own.field)
    own.step(3)
    assert not np.array_equal(own.field, expected)
    del own
    gc.collect()
    simulation().step(3)
    np.testing.assert_array_equal(field, expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(field)), expected)


def test_a_field_acts_as_an_array_but_a_change_is_never_lost_in_silence(own):
    own.field = VALUES
    own.field *= -2
    np.testing.assert_array_equal(own.field.max(axis=0), -2 * VALUES.min(axis=0))
    with pytest.raises(phisweep.InputError, match="snapshot"):
        own.field[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        own.field[0][0] = 1


def test_numpy_shares_the_memory_of_a_field_on_the_host():
    field = phisweep.Simulation(BASE, "cpu").field
    shared = np.from_dlpack(field)
    assert np.shares_memory(shared, np.asarray(field))
    assert not np.shares_memory(shared, np.array(field))
    expected = shared.copy()
    del field
    np.testing.assert_array_equal(shared, expected)


def address_of(array):
    if hasattr(array, "data_ptr"):
        return array.data_ptr()
    is_jax = hasattr(array, "unsafe_buffer_pointer")
    return array.unsafe_buffer_pointer() if is_jax else array.data.ptr


@pytest.mark.parametrize("name", ["torch", "jax.numpy", "cupy"])
def test_another_library_shares_a_field_and_gives_one_back(name):
    if (name, DEVICE) == ("cupy", "cpu"):
        pytest.skip("CuPy needs a GPU")
    library = pytest.importorskip(name)
    own = simulation({"size": [19, 5, 4], "components": 2})
    own.field = VALUES
    field = own.field
    array = library.from_dlpack(field)
    if DEVICE == "cpu":
        assert address_of(array) == np.asarray(field).ctypes.data
    else:
        assert address_of(array) == field.__cuda_array_interface__["data"][0]
        assert array.__dlpack_device__() == (2, 0)
    del field
    own.field = 2 * array
    np.testing.assert_array_equal(own.field, 2 * VALUES)
    own.field = library.swapaxes(library.swapaxes(array[1], 0, 3) + 1, 0, 3)
    np.testing.assert_array_equal(own.field, [VALUES[1] + 1] * 3)

    own.observables["top"] = lambda phi: library.from_dlpack(phi)[:, 0, 0, 0]
    np.testing.assert_array_equal(own.measure()["top"], own.field[:, 0, 0, 0])
