"""Inputs that could be taken for something else: they do what was meant, or the user is told."""

import json

import numpy as np
import pytest
from program import arrays, load, phisweep, sets

BASE = {
    "lattice": {"size": [8, 3]},
    "action": {"mass2": 1, "gamma": 1},
    "replicas": 2,
    "update": {"step": 1},
    "schedule": {"thermalisation": 0, "measurements": 20},
}


def formula(value, **more):
    return "couplings=" + json.dumps(
        [{"type": "expression", "target": "mass2", "value": value} | more]
    )


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("(-2 < x < 2) ? 5 : 0", "a < x && x < b"),
        ("2 >= abs(x - 1) + 1 >= -2", "a < x && x < b"),
        ("max(0, x == y == 0)", "a < x && x < b"),
        ("1 + RND()", "disorder"),
    ],
)
def test_a_formula_that_would_mislead_is_refused(run, value, words):
    assert words in run(formula(value), status=2)


def test_separate_comparisons_are_no_chain(run):
    (point,) = run(formula("-2 <= x && x < 2 ? max(x > 0, x != -1) : (x > 0) == (x >= 3)"))
    table = np.load(point["folder"].parents[1] / point["tables"] / "mass2.npy")
    assert table[0].tolist() == [1, 1, 1, 0, 1, 1, 0, 1]


DISORDER = 'couplings=[{"type": "disorder", "target": "mass2", "width": 0.1}]'


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ([formula("a*x^2", constants={"a": 1, "b": 2})], "constants.b has no effect"),
        ([DISORDER, "scan.seed=[1, 2]"], "scan couplings.0.seed"),
        ([DISORDER, "scan.seed=[1, 2]", "couplings.0.seed=1"], ""),
        ([DISORDER, "scan.seed=[1, 2]", "scan.couplings.0.seed=[1, 2]"], ""),
    ],
)
def test_what_has_no_effect_is_said(run, tmp_path, settings, note):
    said = phisweep("check", tmp_path / "run.json", *sets(*settings)).stderr
    assert (note in said and said.count("note: ") == 1) if note else said == ""


@pytest.mark.parametrize("shape", [(3, 8), (2, 3, 8)])
@pytest.mark.parametrize("kind", ["<c16", ">c8", "<G"])
def test_a_complex_start_is_psi(run, tmp_path, shape, kind):
    psi = np.random.default_rng(1).integers(-9, 9, (*shape, 2)) @ [1, 1j] / 8
    np.save(
        tmp_path / "psi.npy", np.asfortranarray(psi, kind) if kind == ">c8" else psi.astype(kind)
    )
    np.save(tmp_path / "phi.npy", np.sqrt(2) * np.stack([psi.real, psi.imag], -3))
    one, other = (run("components=2", f"start.file={name}.npy")[0] for name in ("psi", "phi"))
    assert arrays(one["folder"]) == arrays(other["folder"])


def test_a_complex_array_is_refused_elsewhere(run, tmp_path):
    np.save(tmp_path / "psi.npy", np.ones((3, 8), complex))
    assert "components = 2" in run("start.file=psi.npy", status=2)
    table = 'couplings=[{"type": "file", "target": "mass2", "path": "psi.npy"}]'
    assert "complex numbers" in run("components=2", table, status=2)
    assert "complex field of shape (4, 4)" in run(
        "components=2", "size=[4, 4]", "start.file=psi.npy", status=2
    )


@pytest.mark.parametrize("key", ["mass2", "gamma", "stiffness", "lambda", "field"])
def test_rungs_that_round_to_the_same_couplings_always_swap(run, key):
    ladder = [f"exchange={key}", f"scan.{key}=[0.75, 0.7500000001]"]
    for precision, same in (("float32", True), ("float64", False)):
        lower, _ = run(*ladder, f"precision={precision}")
        assert (load(lower)["exchange_acceptance"] == 1).all() == same
