"""A Simulation gives the bytes of the command."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from cases import command, simulation

TRAP = [{"type": "expression", "target": "mass2", "value": "r^2 / 9"}]
SHAKEN = [{"type": "expression", "target": "mass2", "value": "(1 + sin(t)) * r^2 / 9"}]
LENS = {
    "type": "lensing",
    "strength": 0.1,
    "halos": [{"profile": "dpie", "b0": 1.5, "rcore": 0.5, "rcut": 8}],
}
KINDS = {
    "automatic": {},
    "wide": {"size": [8, 3, 2], "lambda": 0.7, "components": 3, "precision": "float64"},
    "line": {"size": [37], "replicas": 1, "schedule.thermalisation": 7, "schedule.interval": 3},
    "chain 1": {"chain_version": 1, "size": [4, 3, 2, 5]},
    "clusters": {"update": {"cluster": 1}, "observables": ["correlation"], "replicas": 9},
    "target": {"schedule": {"target_error": {"m2": 0.03}}},
    "capped": {"schedule.max_thermalisation": 10},
    "walls": {"boundary": ["neumann", "antiperiodic"], "sextic": 0.5},
    "stripes": {"size": [8, 8], "stiffness": -2, "lambda": 1, "schedule.thermalisation": 20},
    "trap": {"couplings": TRAP, "components": 2, "particles": 20, "observables": ["vortices"]},
    "lens": {"observables": [LENS]},
    "multicanonical": {
        "multicanonical": {"variable": "m", "from": -1, "to": 1, "pilot_steps": 256}
    },
    "ramp": {"ramp": {"field": [0, 0.5]}, "schedule.interval": 2},
    "damped ramp": {
        "dynamics": {"model": "damped"},
        "ramp": {"temperature": [1, 0.5]},
        "schedule.thermalisation": 5,
    },
    "quench": {
        "dynamics": {"model": "B"},
        "start": {"equilibrium": {"mass2": 1}, "steps": 2000},
        "schedule": {"spacing": "log", "steps": 300},
    },
    "driven": {"couplings": SHAKEN, "evolve": {"duration": 1}, "start": "hot", "schedule": {}},
}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert found.tobytes() == expected.tobytes()


@pytest.fixture(scope="module", params=KINDS)
def kind(request, tmp_path_factory):
    changes = KINDS[request.param]
    return changes, command(tmp_path_factory.mktemp("out"), changes)


def test_run_gives_the_series_the_field_and_the_summary(kind):
    changes, point = kind
    own = simulation(changes)
    measured = own.run()
    assert list(measured.series) == list(point.rows().dtype.names)
    for name, values in measured.series.items():
        assert_same(values, point.rows()[name])
    assert_same(own.field, point.rows("field"))
    assert {"energy", "phi2"} <= set(measured) <= set(point.observables)
    for name, result in measured.items():
        np.testing.assert_array_equal(np.array(result), np.array(point[name]), name)
    assert set(measured.warnings) <= set(point.warnings)
    assert own.settings == point.settings
    assert own.update == point.summary["update"]


def test_steps_give_each_row_however_they_are_divided_or_pickled(kind):
    changes, point = kind
    own = simulation(changes)
    rows = np.concatenate([point.rows("thermalisation"), point.rows()])[:200]
    for number, row in enumerate(rows):
        gap = int(row["step"][0]) - own.steps
        own.step(gap // 2)
        if number in (3, len(rows) - 10):
            own = pickle.loads(pickle.dumps(own))
        own.step(gap - gap // 2)
        for found in (own.measure(), own.measure()):
            for name, values in found.items():
                assert_same(values, row[name])


def test_one_call_makes_the_whole_run(kind):
    changes, point = kind
    own = simulation(changes)
    own.step(point.rows()["step"][-1, 0])
    assert_same(own.field, point.rows("field"))


def test_warnings_are_those_of_the_command(tmp_path):
    with pytest.warns(UserWarning, match="not thermalised: it reached"):
        measured = simulation(KINDS["capped"]).run()
    assert sorted(measured.warnings) == sorted(command(tmp_path, KINDS["capped"]).warnings)


def test_an_evolution_checks_itself():
    changes = {"evolve": {"duration": 10, "dt": 0.4}, "start": "hot", "schedule": {}}
    assert any(each.startswith("not conserved") for each in simulation(changes).run().warnings)


def test_many_replicas_are_recorded_by_several_threads(tmp_path):
    changes = {"replicas": 1100, "size": [4], "schedule": {"thermalisation": 2, "measurements": 3}}
    measured = simulation(changes, threads=3).run()
    assert_same(measured.series["energy"], command(tmp_path, changes).rows()["energy"])


def test_a_copy_goes_its_own_way_with_changed_couplings():
    own = simulation()
    own.step(5)
    own.set(lambda_=0.5)
    own.set(mass2=0.25, retune=False)
    twin = copy.deepcopy(own)
    assert_same(twin.run().series["m"], own.run().series["m"])
    twin.step()
    assert twin.steps == own.steps + 1


def test_a_pickle_of_format_1_goes_on_as_the_command(tmp_path):
    own = pickle.loads(Path(__file__).with_name("format_1.pickle").read_bytes())
    point = command(tmp_path, KINDS["damped ramp"])
    assert own.steps == 20
    assert_same(own.run().series["work"], point.rows()["work"][15:])
    assert_same(own.field, point.rows("field"))
