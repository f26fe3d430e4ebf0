"""Each coupling, and several at once, against dense matrices."""

import json

import numpy as np
import pytest
from dense import Dense, as_psi
from program import assert_near, load

BASE = {
    "lattice": {"size": [6, 5], "components": 2},
    "action": {"mass2": 0.7, "gamma": 0, "lambda": 0.25, "temperature": 1.5},
    "replicas": 2,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 100, "measurements": 5000},
    "precision": "float64",
}
PIEMD = {"profile": "piemd", "b0": 3, "rcore": 1.5, "centre": [0.5, -1]}


def couplings(*entries):
    return f"couplings={json.dumps(entries)}"


def formula(target, value, **constants):
    return {"type": "expression", "target": target, "value": value, "constants": constants}


def table(point, name):
    return np.load(point["folder"].parents[1] / point["tables"] / f"{name}.npy")


def case(name, folder, size=(6, 5)):
    """The settings of a case, and its dense model."""
    lambda_ = 0 if name in ("rotation", "clusters") else 0.25
    model = Dense(size, 0.7, lambda_, temperature=1.5)
    (x, y), entries = model.x[:2], []
    settings = [f"lambda={lambda_}", f"size={list(size)}"]
    if name in ("trap", "rotation", "all", "clusters"):
        entries.append(formula("mass2", "W^2 * r^2 / 4", w=0.9))
        model.mass2 += 0.81 * model.r2 / 4
    if name in ("source", "all", "clusters"):
        entries.append(formula("field", "0.5 + sin(x) - y/3"))
        model.field += 0.5 + np.sin(x) - y / 3
    if name in ("file", "all"):
        angles = np.random.default_rng(1).uniform(-2, 2, model.shape)
        np.save(folder / "angles.npy", np.asfortranarray(angles))
        entries.append({"type": "file", "target": "link_y", "path": "angles.npy"})
        model.links[1] += angles
    if name in ("lens", "all"):
        lens = {"target": "mass2", "quantity": "kappa", "strength": -0.5, "halos": [PIEMD]}
        entries.append({"type": "lens"} | lens)
        model.mass2 -= 0.5 * 3 / (2 * np.sqrt(1.5**2 + (x - 0.5) ** 2 + (y + 1) ** 2))
    if name in ("flux", "all"):
        entries.append({"type": "flux", "quanta": 3})
        model.add_flux(3)
    if name == "rotation":
        entries.append({"type": "rotation", "omega": 0.7})
        model.add_rotation(0.7)
    if name in ("twist", "antiperiodic", "all"):
        angle = 3.14159 if name == "antiperiodic" else 2.5
        entries.append({"type": "twist", "axis": "y", "angle": angle})
        model.links[1][..., -1, :] += np.pi if name == "antiperiodic" else angle
    if name == "antiperiodic":
        settings.append("components=1")
    if name == "clusters":
        settings.append('update={"cluster": 1}')
    return [*settings, couplings(*entries)], model


CASES = ["trap", "source", "file", "lens", "flux", "rotation", "twist", "antiperiodic", "all"]


@pytest.mark.parametrize("name", [*CASES, "clusters", "hmc", "auto"])
def test_a_free_field_has_the_dense_inverse(run, tmp_path, name):
    settings, model = case("all" if name in ("hmc", "auto") else name, tmp_path)
    updates = {"hmc": ['update={"local_sweeps": 0, "hmc": 1}'], "auto": ["update=auto"]}
    if name in ("trap", "file", "lens", "rotation"):
        # These need a longer run to tell an error of 5% in their table.
        settings += ["schedule.measurements=60000", "schedule.interval=2"]
    (point,) = run(*settings, *updates.get(name, []), "precision=float32")
    for column, exact in model.columns(point["parameters"]["components"]).items():
        assert_near(point, column, exact, 0.01)
    assert_near(point, "virial", 1, 0.01)
    if model.field.any():
        assert_near(point, "field_term", (model.field.ravel() * model.mean().real).mean())


@pytest.mark.parametrize("name", CASES)
def test_an_interacting_field_has_virial_one_and_the_energy_of_its_field(run, tmp_path, name):
    settings, model = case(name, tmp_path, (4, 5, 3))
    (point,) = run(*settings, "gamma=6", "schedule.measurements=1500")
    assert_near(point, "virial", 1, 0.006)
    energies = [model.energy(psi, 6) / model.volume for psi in as_psi(load(point, "field"))]
    np.testing.assert_allclose(load(point)["energy"][-1], energies, rtol=1e-12)


@pytest.mark.parametrize("size", [[130, 127], [30, 26, 22]])
def test_tiles_with_all_three_tables_have_virial_one(run, size):
    noise = [{"type": "disorder", "target": t, "width": 0.7} for t in ("mass2", "field", "link_x")]
    schedule = 'schedule={"thermalisation": 30, "measurements": 60}'
    (point,) = run(f"size={size}", couplings(*noise), "gamma=6", schedule, "update.step=1")
    assert_near(point, "virial", 1, 0.003)
    tables = [table(point, "mass2"), table(point, "field"), table(point, "links")[0]]
    np.testing.assert_allclose(np.cov([t.ravel() for t in tables]), 0.49 * np.eye(3), atol=0.02)


def test_disorder_is_quenched_and_follows_its_own_seed(run):
    noise = couplings({"type": "disorder", "target": "mass2", "width": 0.3})
    points = run(noise, 'scan={"seed": [1, 2], "couplings.0.seed": [5, 6]}')
    assert [p["tables"] == points[0]["tables"] for p in points] == [True, False, True, False]
    model = Dense([6, 5], 0.7, 0.25, temperature=1.5)
    model.mass2 += table(points[0], "mass2")
    assert_near(points[0], "phi2", model.columns(2)["phi2"], 0.01)


def test_a_flux_lowers_phi2_by_the_known_amounts(run):
    flux = couplings({"type": "flux", "quanta": 0})
    settings = ["size=[8,8]", "mass2=0.5", "temperature=1", "schedule.measurements=12000"]
    points = run(flux, *settings, "scan.couplings.0.quanta=[0, 1, 4]")
    for point, exact in zip(points, (0.4419380655, 0.4387847500, 0.4292906516), strict=True):
        assert_near(point, "phi2", exact, 0.003)
        assert any("gauge" in remark for remark in point["remarks"])


def test_a_ladder_with_couplings_keeps_each_rung_exact(run, tmp_path):
    settings, model = case("all", tmp_path)
    for point in run(*settings, "scan.temperature=[1.5, 1.7]", "exchange=temperature"):
        model.temperature = point["parameters"]["temperature"]
        assert_near(point, "phi2", model.columns(2)["phi2"], 0.01)
        assert point["observables"]["exchange_acceptance"]["mean"] > 0.3


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("a-b+c", lambda x: 8 - 4 + 2),
        ("x-a+x", lambda x: 2 * x - 8),
        ("a/b*c", lambda x: 4),
        ("-x^2", lambda x: -(x**2)),
        ("1e-3", lambda x: 0.001),
        ("(x+3)^0.5", lambda x: np.sqrt(x + 3)),
        ("2^3^2 + log(exp(1))*pi", lambda x: 512 + np.pi),
        ("x >= 1 ? Lx : x == 0", lambda x: np.where(x >= 1, 6, x == 0)),
    ],
)
def test_formulas_mean_what_they_say(run, text, exact):
    (point,) = run(couplings(formula("field", text, a=8, b=4, c=2)), "schedule.measurements=1")
    expected = np.broadcast_to(exact(np.arange(6.0) - 3), (5, 6))
    np.testing.assert_allclose(table(point, "field"), expected, rtol=1e-15)


def test_a_free_field_is_refused_just_where_a_mode_turns_negative(run):
    model = Dense([6, 5], 0, 0.25)
    model.mass2 += model.r2 / 4
    model.add_flux(2)
    lowest = np.linalg.eigvalsh(model.quadratic_form())[0]
    settings = [couplings(formula("mass2", "r^2/4"), {"type": "flux", "quanta": 2})]
    run(*settings, f"mass2={-lowest + 1e-4}", "schedule.measurements=1")
    assert "not bounded below" in run(*settings, f"mass2={-lowest - 1e-4}", status=2)


def halo(**changes):
    return {"type": "lens", "target": "mass2", "quantity": "kappa", "halos": [PIEMD | changes]}


@pytest.mark.parametrize(
    ("entry", "more", "words"),
    [
        (formula("mass2", "x + omga"), [], "x + omga\n      ^"),
        (formula("mass2", "(x + 1"), [], "couplings.0.value: Missing parenthesis"),
        (formula("mass2", "0,5"), [], "comma"),
        (formula("mass2", "x = 1"), [], '"=="'),
        (formula("mass2", "t"), [], "in evolve t"),
        (formula("mass2", "1/r"), [], "couplings.0: is inf at the site (0, 0)"),
        (formula("mass2", "x", x=1), [], "couplings.0.constants.x"),
        (formula("link_z", "x"), [], "link_x, link_y"),
        ({"type": "file", "target": "field", "path": "wrong.npy"}, [], "(6, 5), and the lattice"),
        (halo(profile="dpie", rcut=1.5), [], "halos.0.rcut: must be above rcore"),
        (halo(profile="sis", rcore=0, centre=[1, 1]), [], "at the site (1, 1)"),
        ({"type": "flux", "quanta": 1}, ["components=1"], "components = 2"),
        ({"type": "twist", "angle": 3}, ["components=1"], "twist of pi"),
        ({"type": "flux", "quanta": 0.5}, [], "whole number"),
        ({"type": "flux", "quanta": 1}, ["update.cluster=1"], "does not respect links"),
        ({"type": "flux", "quanta": 1}, ["size=[2,4]"], "3 or more"),
        ({"type": "rotation", "omega": 0.1}, [], "only at lambda = 0"),
        ({"type": "flax"}, [], 'Did you mean "flux"'),
    ],
)
def test_a_bad_coupling_is_refused_at_its_cause(run, tmp_path, entry, more, words):
    np.save(tmp_path / "wrong.npy", np.zeros((6, 5)))
    assert words in run(couplings(entry), *more, status=2)
