"""Setting couplings, Python observables, samples, threads, and refusals."""

import json
import multiprocessing
import pickle
import signal
import threading

import numpy as np
import phisweep
import pytest
from cases import BASE, DEVICE, simulation

FREE = {"action": {"mass2": 0.05, "gamma": 0}, "size": [8, 8], "replicas": 32}


def free_variances(mass2, lambda_=0, side=8):
    line = 2 - 2 * np.cos(2 * np.pi * np.arange(side) / side)
    k = line[:, None] + line
    return 1 / (mass2 + k + lambda_ * k**2)


def assert_near(result, exact, precision):
    assert np.all(abs(result.mean - exact) < 4 * result.error)
    assert np.all(result.error < precision * abs(exact))


def test_set_keeps_the_fields_and_samples_the_new_model():
    own = simulation(FREE)
    own.step(10)
    for changes in ({"mass2": 2}, {"lambda_": 0.5}, {"mass2": 1, "retune": False}):
        field, steps, update = own.field, own.steps, own.update
        own.set(**changes)
        np.testing.assert_array_equal(own.field, field)
        assert own.steps == steps
        assert (own.update == update) == ("retune" in changes)
        action = own.settings["action"]
        exact = free_variances(action["mass2"], action["lambda"]).mean()
        assert_near(own.run(500)["phi2"], exact, 0.005)


def test_a_fixed_thermalisation_counts_from_the_last_change():
    own = simulation()
    own.thermalise()
    settled = own.steps
    own.thermalise()
    own.set({"schedule.thermalisation": settled + 50})
    own.step(7)
    own.thermalise()
    assert own.steps == 2 * settled + 50


def test_time_goes_on_when_dt_changes():
    own = simulation({"dynamics": {"model": "A", "dt": 0.01}})
    own.step(10)
    own.set({"dynamics.dt": 0.02})
    own.step(5)
    np.testing.assert_allclose(own.measure()["time"], 0.2)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"gamma": -1}, "gamma"),
        ({"mas2": 1}, "mas2"),
        ({"mass2": float("nan")}, "mass2"),
        ({"size": [5, 6]}, "lattice.size: cannot change"),
        ({"components": 2}, "lattice.components: cannot change"),
        ({"replicas": 4}, "replicas: cannot change"),
        ({"precision": "float64"}, "precision: cannot change"),
        ({"ramp": {"field": [0, 1]}}, "ramp"),
        ({"scan.gamma": [1, 2]}, "scan: has 2 points"),
    ],
)
def test_a_refused_change_leaves_the_chains_as_they_were(changes, cause):
    own, twin = simulation(), simulation()
    with pytest.raises(phisweep.InputError, match=cause):
        own.set(changes)
    own.step(4)
    twin.step(4)
    np.testing.assert_array_equal(own.field, twin.field)


def test_python_observables_get_the_analysis_of_the_others():
    observables = {
        "own_phi2": lambda phi: np.mean(np.square(phi, dtype=float), axis=(1, 2, 3)),
        "power": lambda phi: abs(np.fft.fft2(phi[:, 0])[:, :2, :3]) ** 2 / 64,
    }
    measured = simulation(FREE, observables=observables).run(400)
    np.testing.assert_allclose(measured["own_phi2"], measured["phi2"], rtol=1e-4)
    assert_near(measured["power"], free_variances(0.05)[:2, :3], 0.03)
    ratio = measured.estimate("own_phi2") / measured.estimate("phi2")
    assert abs(ratio.mean - 1) + ratio.error < 1e-6
    assert "own_phi2" in repr(measured)


def test_a_loop_of_ones_own_is_summarised_like_a_run():
    own = simulation()
    own.thermalise()
    rows = []
    for _ in range(40):
        own.step()
        rows.append(own.measure())
    series = {name: [row[name] for row in rows] for name in rows[0]}
    assert own.summarise(series)["binder"] == simulation().run()["binder"]
    with pytest.raises(phisweep.InputError, match="lacks the columns acceptance"):
        own.summarise({"step": series["step"]})
    with pytest.raises(phisweep.InputError, match=r"mine has the shape \(3, 40\)"):
        own.summarise(series | {"mine": np.zeros((3, 40))})


def test_names_stay_text_in_a_notebook():
    measured = simulation(observables={"<b>": lambda phi: phi[:, 0, 0, 0]}).run()
    assert "<td>&lt;b&gt;</td>" in measured._repr_html_()


def test_faulty_observables_are_named():
    with pytest.raises(phisweep.InputError, match='named "binder"'):
        simulation(observables={"binder": np.sum})
    with pytest.raises(phisweep.InputError, match=r"total gave float32 of shape \(\)"):
        simulation(observables={"total": np.sum}).run()
    own = simulation()
    own.observables["wrong"] = lambda phi: 1 / 0
    with pytest.raises(ZeroDivisionError):
        own.run()
    own.observables["wrong"] = lambda phi: own.set(mass2=1)
    with pytest.raises(phisweep.InputError, match="can only read"):
        own.run()


def test_samples_are_nearly_independent_under_a_slow_update():
    own = simulation(FREE | {"size": [8], "mass2": 0.6, "field": 0.3, "update": {"hits": 1}})
    batches = list(own.samples(32 * 400 + 5))
    assert [len(batch) for batch in batches] == [32] * 400 + [5]
    m = np.stack(batches[:-1]).mean(axis=(2, 3))
    assert 8 * m.var() == pytest.approx(1 / 0.6, rel=4 * (2 / m.size) ** 0.5)

    def correlation(values):
        values = values - 0.3 / 0.6
        return np.mean(values[1:] * values[:-1]) / np.mean(values**2)

    assert abs(correlation(m)) < 0.01 + 4 / m.size**0.5
    # Nor is the spacing much longer than it need be.
    closer = np.stack(list(own.samples(32 * 400, own.spacing // 2))).mean(axis=(2, 3))
    assert correlation(closer) > 0.05


ORDERED = {"mass2": -4, "start": "cold", "update": {"overrelaxation": 1}}


@pytest.mark.parametrize(("field", "share"), [(0, 0.5), (0.01, 1)])
def test_samples_get_random_signs_only_where_that_is_a_symmetry(field, share):
    own = simulation(ORDERED | {"field": field, "replicas": 16})
    batches = np.stack(list(own.samples(1600, spacing=1)))
    np.testing.assert_array_equal(abs(batches[-1]), abs(own.field))
    assert np.all(own.measure()["m"] > 0)
    up = batches.mean(axis=(2, 3, 4)) > 0
    for events in (up, up[1:] == up[:-1], up[:, 1:] == up[:, :-1]):
        assert events.mean() == pytest.approx(share, abs=0.05)


def test_samples_warn_where_the_direction_is_frozen():
    own = simulation(ORDERED | {"components": 2, "anisotropy": -1})
    with pytest.warns(UserWarning, match="m turns too slowly"):
        assert len(next(own.samples(3))) == 3


def test_ctrl_c_stops_after_a_whole_step():
    """It comes from another thread of Python, which needs the GIL meanwhile."""
    own = simulation()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        own.step(10**12)
    signal.signal(signal.SIGINT, before)
    twin = simulation()
    twin.step(own.steps)
    np.testing.assert_array_equal(own.field, twin.field)


def test_single_steps_are_all_made_before_anything_changes():
    own, twin = simulation(), simulation()
    for change in (lambda x: x.set(mass2=1), lambda x: setattr(x, "field", -x.field), pickle.dumps):
        for _ in range(300):
            own.step()
        twin.step(300)
        assert own.steps == twin.steps
        twin.measure()
        change(own)
        change(twin)
    np.testing.assert_array_equal(own.field, twin.field)


def test_threads_take_turns_with_one_simulation():
    inside = threading.Event()

    def observe(phi):
        inside.set()
        return np.zeros(3)

    own = simulation(observables={"observe": observe})
    workers = [threading.Thread(target=own.run)]
    workers += [threading.Thread(target=own.step, args=(500,)) for _ in range(3)]
    workers[0].start()
    inside.wait()
    for worker in workers[1:]:
        worker.start()
    for worker in workers:
        worker.join()
    twin = simulation()
    twin.run()
    twin.step(1500)
    np.testing.assert_array_equal(own.field, twin.field)


def last_field(own):
    own.step(5)
    return own.field


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_can_use_threads():
    own = phisweep.Simulation(BASE, "cpu", threads=2)
    own.step(5)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        field = pool.apply_async(last_field, [own]).get(60)
    np.testing.assert_array_equal(field, last_field(own))


def test_a_file_is_read_with_its_paths_and_one_point_of_its_scan(tmp_path):
    start = np.arange(30.0).reshape(5, 6) / 32
    np.save(tmp_path / "start.npy", start)
    path = tmp_path / "run.json"
    path.write_text(json.dumps(BASE | {"start": {"file": "start.npy"}, "scan": {"field": [0, 1]}}))
    with pytest.raises(phisweep.InputError, match="scan: has 2 points"):
        phisweep.Simulation(path, DEVICE)
    own = phisweep.Simulation(path, DEVICE, overrides={"field": 0.5})
    np.testing.assert_array_equal(own.field[2, 0], start)
    assert "field=0.5" in repr(own)


def test_an_observable_that_stores_fields_is_left_out_aloud():
    with pytest.warns(UserWarning, match="two_time_fields.npy needs a results folder"):
        own = simulation({"observables": ["two_time"]})
    assert list(own.run().series) == list(simulation().measure())


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda: phisweep.Simulation("absent.json"), "absent.json"),
        (lambda: phisweep.Simulation(3), "path or a dict"),
        (lambda: phisweep.Simulation(BASE, "tpu"), "device"),
        (lambda: simulation(threads=0), "threads"),
        (lambda: simulation({"size": [4096, 4096, 4096]}), "GB free"),
        (lambda: simulation().step(-1), "whole number"),
        (lambda: simulation().step(1.5), "whole number"),
        (lambda: simulation().run(10**12), "too much to hold"),
        (lambda: simulation({"ramp": {"field": [0, 1]}}).samples(1), "equilibrium"),
        (lambda: simulation({"relax": {}, "schedule": {}, "replicas": 1}).run(), "phisweep.run"),
    ],
)
def test_refusals_name_their_cause(act, cause):
    with pytest.raises(phisweep.InputError, match=cause):
        act()
