"""The schema for editors, against the parser in both directions."""

import json
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
from program import PROGRAM, phisweep

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schema/run.schema.json").read_text())
PARTS = SCHEMA["definitions"] | {"run": SCHEMA}
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
RUN = {"lattice": {"size": [4, 4], "components": 2}, "action": {"mass2": 1, "gamma": 6}}
OBSERVABLES = SCHEMA["properties"]["observables"]["items"]["anyOf"][0]["enum"]
HALO = {"profile": "piemd", "b0": 1, "rcore": 1}
# What each type of coupling cannot do without.
COUPLINGS = {
    "disorder": {"target": "mass2", "width": 1},
    "expression": {"target": "mass2", "value": "x"},
    "file": {"target": "mass2", "path": "table.npy"},
    "flux": {"quanta": 1},
    "lens": {"target": "mass2", "quantity": "psi", "halos": [HALO]},
    "rotation": {"omega": 0.1},
    "twist": {"angle": "pi"},
}

# For each object of the schema, where it stands in a run file.
PLACES = {
    "run": lambda keys: keys,
    "lattice": lambda keys: {"lattice": {"size": [4, 4]} | keys},
    "action": lambda keys: {"action": RUN["action"] | keys},
    "plain_start": lambda keys: {"start": keys},
    "file_start": lambda keys: {"start": {"file": "start.npy"} | keys},
    "quench": lambda keys: {"start": {"equilibrium": {}} | keys},
    "update": lambda keys: {"update": {"hmc": 1} | keys},
    "schedule": lambda keys: {"schedule": keys},
    "product": lambda keys: {"scan": keys},
    "range": lambda keys: {"scan": {"field": {"from": 1, "to": 1, "count": 1} | keys}},
    **{
        name: lambda keys, name=name: {"observables": [{"type": name} | keys]}
        for name in OBSERVABLES
    },
    **{
        name: lambda keys, name=name: {"couplings": [{"type": name} | COUPLINGS[name] | keys]}
        for name in COUPLINGS
    },
    "halo": lambda keys: {"observables": [{"type": "lensing", "halos": [HALO | keys]}]},
    "vortex": lambda keys: {"start": {"vortices": [keys]}},
    "monomial": lambda keys: {
        "action": RUN["action"] | {"monomials": [{"powers": [2, 2], "coefficient": 1} | keys]}
    },
    "walls": lambda keys: {"lattice": {"size": [4], "boundary": {"dirichlet": [1, 0]} | keys}},
    "dynamics": lambda keys: {"dynamics": {"model": "A"} | keys},
    "ramp": lambda keys: {"ramp": {"mass2": [1, 2]} | keys},
    "multicanonical": lambda keys: {
        "multicanonical": {"variable": "m", "from": -2, "to": 3} | keys
    },
    "relax": lambda keys: {"relax": keys},
    "evolve": lambda keys: {"evolve": {"duration": 1} | keys},
}


@pytest.fixture
def complaint(tmp_path):
    """What the parser says against a change to RUN; empty if it accepts it."""

    def check(changes):
        (tmp_path / "run.json").write_text(json.dumps(RUN | changes))
        command = [PROGRAM, "check", tmp_path / "run.json", "--device", "cpu"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode in (0, 2), done.stderr
        return done.stderr if done.returncode else ""

    return check


def choices_in(message):
    return set(re.search(r"The choices are: (.*?)\.", message)[1].split(", "))


def test_the_schema_is_well_formed_and_describes_every_key():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert set(PLACES) == {name for name, part in PARTS.items() if "properties" in part}
    for name in PLACES:
        for key, entry in PARTS[name]["properties"].items():
            assert "description" in (
                PARTS[entry["$ref"].split("/")[-1]] if "$ref" in entry else entry
            ), key


@pytest.mark.parametrize("name", PLACES)
def test_both_know_the_same_keys(complaint, name):
    unknown = PLACES[name]({"unheard_of": [1]})
    assert not VALIDATOR.is_valid(RUN | unknown)
    # The parser offers these too, but each leads to another part or to a message of its own.
    elsewhere = {"plain_start": {"file", "equilibrium"}, "product": {"scan"}}.get(name, set())
    known = choices_in(complaint(unknown)) - elsewhere
    assert known == set(PARTS[name]["properties"]) - {"$schema"}


def test_both_know_the_same_words(complaint):
    assert choices_in(complaint({"observables": ["unheard_of"]})) == set(OBSERVABLES)
    assert choices_in(complaint({"couplings": [{"type": "unheard_of"}]})) == set(COUPLINGS)
    for name, key in (
        ("run", "precision"),
        ("run", "rng"),
        ("plain_start", "type"),
        ("schedule", "spacing"),
        ("quench", "from"),
        ("lens", "quantity"),
        ("halo", "profile"),
        ("evolve", "equation"),
        ("dynamics", "model"),
        ("multicanonical", "variable"),
        ("histogram", "variable"),
    ):
        words = choices_in(complaint(PLACES[name]({key: "unheard_of"})))
        assert words == set(PARTS[name]["properties"][key]["enum"])


def test_both_set_the_same_bounds_on_counts(complaint):
    counts = [
        (name, key, form)
        for name in PLACES
        for key, entry in PARTS[name]["properties"].items()
        for form in entry.get("anyOf", [entry])
        if form.get("type") == "integer"
    ]
    assert len(counts) > 15
    for name, key, form in counts:
        needs = {"spacing": "log", "steps": 10} if key == "per_decade" else {}
        changes = PLACES[name](needs | {key: 0.5})
        assert not VALIDATOR.is_valid(RUN | changes)
        assert f"from {form['minimum']} to {form['maximum']}," in complaint(changes), key


def test_a_default_is_what_the_parser_fills_in(tmp_path):
    def settings(changes, out):
        (tmp_path / "run.json").write_text(json.dumps(RUN | changes))
        words = ["run", tmp_path / "run.json", "--out", tmp_path / out, "--device", "cpu"]
        phisweep(*words, "--time-limit", 0, status=75)
        return json.loads((tmp_path / out / "run.json").read_text())["points"][0]["settings"]

    for name in PLACES.keys() - {"update"}:
        entries = PARTS[name]["properties"].items()
        defaults = {key: entry["default"] for key, entry in entries if "default" in entry}
        # These are refused unless another key asks for them.
        unasked = {"per_decade", "velocities", "friction"}
        defaults = {key: defaults[key] for key in defaults.keys() - unasked}
        if defaults:
            place = PLACES[name]
            assert settings(place(defaults), name) == settings(place({}), name + "-bare")
    filled = settings({"update": {}}, "update")["update"]
    assert filled == {key: entry["default"] for key, entry in PARTS["update"]["properties"].items()}


VALID = [
    *SCHEMA["examples"],
    {"$schema": "run.schema.json"},
    {"action": {"beta": 0.4, "quartic": 0, "lambda": 1, "temperature": 2}},
    {"start": {"amplitude": "auto"}},
    {"action": {"mass2": 1, "gamma": -1, "sextic": 9, "anisotropy": 1, "stiffness": [1, 2]}},
    {
        "lattice": {
            "size": [4, 4],
            "components": 2,
            "boundary": ["neumann", {"dirichlet": [1, [0, 1]]}],
        }
    },
    {
        "dynamics": {"model": "B", "dt": 0.001},
        "start": {"mean": [0.1, 0]},
        "ramp": {"field": [0, 1]},
    },
    {"update": {"overrelaxation": 3, "overrelaxation_spread": 2, "axis_permutation": 1}},
    {"seed": 2**64 - 1, "replicas": 2.0},
    {"scan": {"update.hits": [1, 2], "size": [[4], [4, 4]], "start": ["hot", {"type": "zero"}]}},
    {"update": {"step": 1e-20, "hmc": 1, "local_sweeps": 0, "hmc_steps": "auto"}},
]
INVALID = [
    {"$schema": 7},
    *({"lattice": {"size": size}} for size in (4, [], [1], [2] * 5, [2**30 + 1])),
    *(
        {"action": RUN["action"] | more}
        for more in ({"sextic": "high"}, {"temperature": 0}, {"kappa": 0.1}, {"field": [1]})
    ),
    {"action": {"kappa": 0.1, "beta": 0.2, "quartic": 1}},
    *(
        {"scan": scan}
        for scan in ([], [[]], {"gamma": []}, {"gamma": 6}, {"gamma": {"from": 1, "to": 2}})
    ),
    *(
        {"start": start}
        for start in ("warm", None, {"amplitude": 2e6}, {"file": 1}, {"equilibrium": {"size": [4]}})
    ),
    *({"update": update} for update in ("none", {"step": 0}, {"hmc_mass2": 1e21})),
    {"schedule": {"steps": 10, "measurements": 10}},
    {"schedule": {"target_error": {"binder": 0}}},
    *(
        {"observables": given}
        for given in ("correlation", [{}], ["correlation"] * 2, [{"type": "two_time", "from": []}])
    ),
    {"exchange": "seed"},
    {"couplings": [{}]},
    {"save_field": 1},
]


@pytest.mark.parametrize("changes", VALID, ids=json.dumps)
def test_both_accept(complaint, changes):
    VALIDATOR.validate(changes)
    assert complaint(changes) == ""


@pytest.mark.parametrize("changes", INVALID, ids=json.dumps)
def test_both_refuse(complaint, changes):
    assert not VALIDATOR.is_valid(RUN | changes)
    assert next(iter(changes)) in complaint(changes)


@pytest.mark.parametrize("path", sorted(ROOT.glob("runs/**/*.json")), ids=lambda path: path.stem)
def test_the_shipped_run_files_follow_the_schema(path):
    VALIDATOR.validate(json.loads(path.read_text()))
