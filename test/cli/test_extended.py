"""Further terms and boundaries, against exact results and against the model in ghosts.py."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from ghosts import Model, chain_moments
from program import assert_near, doubts, load

BASE = {
    "lattice": {"size": [6, 5]},
    "action": {"mass2": 1, "gamma": 6},
    "replicas": 4,
    "schedule": {"thermalisation": 200, "measurements": 2000},
}
# To 2e-6, from transfer matrices and dense inverses.
EXACT = json.loads((Path(__file__).parents[1] / "reference/exact.json").read_text())
# For errors eight times smaller: PHISWEEP_EXACT_REPLICAS=256 pytest -k exact_values
REPLICAS = int(os.environ.get("PHISWEEP_EXACT_REPLICAS", "4"))
UPDATES = {
    "metropolis": {"update": {"local_sweeps": 3}},
    "reflections": {"update": {"overrelaxation": 3}},
    "clusters": {"update": {"cluster": 2}},
    "hmc": {
        "update": {"local_sweeps": 0, "hmc": 1},
        "start": {"type": "alternating", "amplitude": 0.3},
    },
    "auto": {},
}
WALLS = {"dirichlet": [0.8, -0.5]}
WALLS_OF_TWO = {"dirichlet": [[0.5, -0.7], 0.3]}
MIXING = [
    {"powers": [2, 2], "coefficient": 0.3},
    {"powers": [1, 1], "coefficient": -0.4},
    {"powers": [0, 3], "coefficient": 0.2},
    {"powers": [5, 2], "coefficient": 0.002},
    {"powers": [8, 0], "coefficient": 0.01},
    {"powers": [4, 4], "coefficient": 0.02},
    {"powers": [0, 8], "coefficient": 0.01},
]


def model(size, boundary, components=1, **action):
    lattice = {"size": size, "components": components, "boundary": boundary}
    usual = {"mass2": 1, "gamma": 6, "lambda": 0.4, "field": 0.3}
    return {"lattice": lattice, "action": usual | action}


# Each has one minimum. Between them they are swept by rows and by tiles, in every kind of each.
MODELS = {
    "line": model([7], WALLS, sextic=40),
    "sides of 2": model([2, 2, 3], ["antiperiodic", WALLS, "neumann"]),
    "short row": model([9, 4], [WALLS, "neumann"], stiffness=[0.5, 2]),
    "walls along x": model([10, 5, 4], [WALLS, "periodic", "neumann"], sextic=90),
    "mirrors along x": model([7, 6, 3], ["neumann", WALLS, "antiperiodic"]),
    "one group": model([4, 7, 5], ["antiperiodic", "neumann", WALLS], stiffness=[2, 1, -0.3]),
    "stretches": model([131, 9], ["neumann", WALLS], sextic=30),
    "narrow": model([8, 3, 6], [WALLS, "antiperiodic", "neumann"], **{"lambda": 0}),
    "two fields": model([8, 5], [WALLS_OF_TWO, "neumann"], 2, anisotropy=5, monomials=MIXING),
    "two fields in tiles": model([5, 4], ["antiperiodic", WALLS_OF_TWO], 2, monomials=MIXING),
    "four axes": model([4, 3, 5, 3], ["neumann", WALLS, "neumann", "dirichlet"], 3, sextic=20),
}


def settings_of(*parts):
    return [f"{key}={json.dumps(value)}" for part in parts for key, value in part.items()]


def reference(case):
    return Model(case["lattice"], case["action"])


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("name", EXACT)
def test_exact_values_under_each_update(run, name, update):
    case = {key: EXACT[name][key] for key in ("lattice", "action")}
    length = {"replicas": REPLICAS, "schedule.measurements": 60000 if name == "film" else 6000}
    if (name, update) == ("film", "hmc"):
        # With the mass of the film's softest wave, the tau of m2 is 1 and not 14.
        length |= {"update.hmc_mass2": 0.1, "schedule.measurements": 12000}
    (point,) = run(*settings_of(case, UPDATES[update], length))
    for column, exact in (EXACT[name]["expect"] | {"virial": 1}).items():
        assert_near(point, column, exact, precision=0.032 / REPLICAS**0.4)
    assert not point["warnings"]


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("ends", ["antiperiodic", "neumann", [1.5, -0.5]], ids=str)
def test_a_lopsided_potential_follows_its_transfer_matrix(run, ends, update):
    terms = {1: 0.1, 3: -0.2, 5: 0.03, 8: 0.004}
    case = model([6], {"dirichlet": ends} if isinstance(ends, list) else ends, gamma=-1, sextic=15)
    case["action"] |= {"lambda": 0, "mass2": -0.2, "field": 0.4}
    case["action"]["monomials"] = [{"powers": [n], "coefficient": c} for n, c in terms.items()]
    terms |= {1: 0.1 - 0.4, 2: -0.1, 4: -1 / 24, 6: 15 / 720}
    m, phi2 = chain_moments(lambda phi: sum(c * phi**n for n, c in terms.items()), 6, ends)
    (point,) = run(*settings_of(case, UPDATES[update]), "schedule.measurements=8000")
    assert_near(point, "m", m, index=0)
    assert_near(point, "phi2", phi2, precision=0.01)
    assert_near(point, "virial", 1, precision=0.03)


@pytest.mark.parametrize("name", MODELS)
def test_the_columns_are_those_of_the_last_field(run, name):
    case, exact = MODELS[name], reference(MODELS[name])
    axis = len(exact.size) - 1
    observables = [{"type": "profile", "axis": axis}, "correlation", "maps"]
    (point,) = run(
        *settings_of(case, {"observables": observables}),
        *("replicas=1", "precision=float64", 'schedule={"thermalisation": 5, "measurements": 1}'),
    )
    phi, row = load(point, "field")[0], load(point)[-1, 0]
    densities = exact.densities(phi)
    for column in densities.keys() & set(row.dtype.names):
        sums = densities[column].reshape(-1, exact.volume).mean(1)
        assert row[column] == pytest.approx(sums.squeeze(), rel=1e-12), column
    assert row["virial"] == pytest.approx((phi * exact.slope(phi)).mean(), rel=1e-10)
    assert load(point, "map_energy") == pytest.approx(densities["energy"], rel=1e-10)
    side = exact.size[axis]
    assert row["profile_phi"] == pytest.approx(phi.reshape(exact.n * side, -1).mean(1))
    for column in ("phi2", "energy"):
        assert row[f"profile_{column}"] == pytest.approx(
            densities[column].reshape(side, -1).mean(1)
        )
    for axis, boundary in enumerate(exact.boundaries):
        line = np.moveaxis(phi, -1 - axis, -1)
        sign = -1 if boundary == "antiperiodic" else 1
        both = line if exact.has_walls(axis) else np.concatenate([line, sign * line], -1)
        for r, found in enumerate(row[f"correlation_{'xyzw'[axis]}"]):
            pairs = min(line.shape[-1], both.shape[-1] - r)
            assert found == pytest.approx(
                (line[..., :pairs] * both[..., r : r + pairs]).sum(0).mean()
            )


COLD = {
    "float32": {"update": {"overrelaxation": 1}},
    "float64": {"update": {"overrelaxation": 1}, "precision": "float64"},
    "model A": {"dynamics": {"model": "A"}, "schedule.interval": 100},
    "damped": {"dynamics": {"model": "damped", "friction": 2}, "schedule.interval": 10},
}


@pytest.mark.parametrize("way", COLD)
@pytest.mark.parametrize("name", MODELS)
def test_a_cold_field_settles_where_no_site_feels_a_force(run, name, way):
    """Any wrong weight, even of one corner, would leave a force of 0.01 or more."""
    case, exact = MODELS[name], reference(MODELS[name])
    (relaxed,) = run(*settings_of(case), "replicas=1", command="relax")
    minimum = load(relaxed, "field")[0]
    assert abs(exact.slope(minimum)).max() < 1e-6
    start = {"start": {"file": str(relaxed["folder"] / "field.npy")}}
    schedule = {"schedule": {"thermalisation": 0, "measurements": 30}, "replicas": 1}
    (point,) = run(*settings_of(case, start, schedule, COLD[way]), "temperature=1e-8")
    moved = abs(load(point, "field")[0] - minimum).max()
    assert 1e-5 < moved < 5e-4


@pytest.mark.parametrize("update", ["reflections", "clusters", "hmc"])
@pytest.mark.parametrize(
    "boundary", [[WALLS_OF_TWO, "neumann"], ["neumann", "antiperiodic"]], ids=str
)
def test_a_free_field_has_the_moments_of_its_dense_inverse(run, boundary, update):
    case = model([7, 4], boundary, 2, gamma=0, mass2=0.6, stiffness=[0.4, 1.5], temperature=0.7)
    mean, covariance = reference(case).gaussian()
    (point,) = run(
        *settings_of(case, UPDATES[update]),
        'observables=["profile"]',
        f"schedule.measurements={1500 if update == 'hmc' else 5000}",
    )
    phi2 = (np.diag(covariance) + mean**2).reshape(2, 4, 7).sum(0).mean(0)
    for x, exact in enumerate(phi2):
        assert_near(point, "profile_phi2", exact, 0.025, x)
    assert_near(point, "virial", 1)


@pytest.mark.parametrize("name", ["walls along x", "two fields", "four axes"])
def test_the_virial_is_1_with_every_update_at_once(run, name):
    update = {"update": {"overrelaxation": 2, "cluster": 3, "hmc": 1}}
    (point,) = run(
        *settings_of(MODELS[name], update),
        "mass2=-1.5",
        "schedule.measurements=200",
        "schedule.thermalisation=50",
    )
    assert_near(point, "virial", 1, precision=0.01)


def test_links_and_walls_together(run):
    """A twist of pi is an antiperiodic boundary, whose exact moments are known."""
    case = model([6, 5], ["antiperiodic", "dirichlet"], 2, gamma=0, mass2=-0.2, field=0)
    _, covariance = reference(case).gaussian()
    twist = {"boundary": ["periodic", "dirichlet"], "couplings": [{"type": "twist", "angle": "pi"}]}
    for settings in ({}, twist):
        (point,) = run(*settings_of(case, settings), 'observables=["helicity", "vortices"]')
        assert_near(point, "phi2", np.trace(covariance) / 30, precision=0.01)
        assert_near(point, "virial", 1)
        curvature = point["observables"]["twist_curvature_y"]["mean"]
        slopes = load(point)["twist_slope_y"]
        # Between walls a twist is a change of gauge, and costs nothing.
        assert curvature == pytest.approx(30 * slopes.var(), rel=0.07)
        assert "helicity_y" not in point["observables"]


def test_modes_are_each_axis_own(run):
    case = model([6, 5, 4, 3], ["periodic", "antiperiodic", "neumann", "dirichlet"], 2, gamma=0)
    waves = [[1, 0, 0, 0], [-2, 3, 2, 1], [0, 0, 3, 2]]
    (point,) = run(
        *settings_of(case, {"observables": [{"type": "modes", "waves": waves}]}),
        *("field=0", "schedule.measurements=400"),
    )
    phi, row = load(point, "field")[0], load(point)[-1, 0]
    w, z, y, x = np.indices(phi.shape[1:])
    for number, (a, b, c, d) in enumerate(waves):
        k = np.pi * np.array([a / 3, (2 * b + 1) / 5, c / 4, (d + 1) / 4])
        wave = (
            np.exp(-1j * (k[0] * x + k[1] * y)) * np.cos(k[2] * (z + 0.5)) * np.sin(k[3] * (w + 1))
        )
        amplitudes = (phi * wave).sum((1, 2, 3, 4)) / np.linalg.norm(wave)
        found = (row["mode_re"] + 1j * row["mode_im"])[2 * number : 2 * number + 2]
        assert found == pytest.approx(amplitudes)
        big_k = (2 - 2 * np.cos(k)).sum()
        assert_near(point, "mode_power", 2 / (1 + big_k + 0.4 * big_k**2), 0.05, number)


@pytest.mark.parametrize("name", ["line", "walls along x", "two fields"])
def test_the_wave_equation_keeps_its_energy(run, name):
    (point,) = run(
        *settings_of(MODELS[name]),
        "replicas=1",
        "start=hot",
        "start.amplitude=0.4",
        'evolve={"duration": 3, "equation": "wave"}',
        command="evolve",
    )
    energies = load(point)["total_energy"]
    assert np.ptp(energies) < 3e-3 * energies.mean()
    assert not point["warnings"]


@pytest.mark.parametrize("boundary", ["periodic", ["dirichlet", "neumann"]], ids=str)
def test_the_schroedinger_equation_keeps_its_norm_and_energy(run, boundary):
    case = model([7, 6], boundary, 2, field=0, sextic=50, stiffness=[1, 0.4])
    (point,) = run(
        *settings_of(case),
        "replicas=1",
        "start=hot",
        "start.amplitude=0.5",
        'evolve={"duration": 1, "dt": 0.001}',
        command="evolve",
    )
    series = load(point)
    assert np.ptp(series["norm"]) < 1e-10
    assert np.ptp(series["total_energy"]) < 1e-4 * series["total_energy"].mean()


def test_relax_leaves_a_saddle_that_only_anisotropy_makes(run):
    case = model([4, 4], "periodic", 2, mass2=-1, field=0, anisotropy=4)
    (point,) = run(*settings_of(case), "replicas=1", command="relax")
    assert abs(load(point, "field")) == pytest.approx(np.sqrt(6 / 16), rel=1e-6)
    assert not point["warnings"]


def test_a_deep_minimum_between_the_axes_is_not_missed(run):
    action = {"mass2": 40, "gamma": -48, "anisotropy": 48, "sextic": 8}
    case = settings_of({"action": action, "components": 2, "schedule.measurements": 200})
    (point,) = run(*case)
    energies = load(point)["energy"].mean(0)
    assert energies[1] < -100 < energies[0]
    assert "not thermalised" in doubts(point)
    (relaxed,) = run(*case, "replicas=1", "start.amplitude=0.1", command="relax")
    assert doubts(relaxed) == {"may be metastable"}


def test_a_ladder_in_the_sextic_term_reaches_down_to_none(run):
    ladder = run("scan.sextic=[0,60,150]", "exchange=sextic", "mass2=-1", "size=[4,4]")
    for rung, sextic in zip(ladder, (0, 60, 150), strict=True):
        (alone,) = run(f"sextic={sextic}", "mass2=-1", "size=[4,4]", "seed=2")
        found, expected = (point["observables"]["phi6"] for point in (rung, alone))
        assert abs(found["mean"] - expected["mean"]) < 4 * np.hypot(
            found["error"], expected["error"]
        )
        assert rung["observables"]["exchange_acceptance"]["mean"] > 0.2
        assert not doubts(rung)


def test_naming_what_changes_nothing_changes_no_bit(run):
    (plain,) = run()
    (named,) = run(
        "sextic=0", "anisotropy=0", "monomials=[]", "stiffness=[1,1]", "boundary=periodic"
    )
    assert load(plain, "field").tobytes() == load(named, "field").tobytes()
    assert load(named)["phi6"].min() > 0


def test_entries_of_lists_can_be_scanned(run):
    case = model([4, 4], "neumann", 2, stiffness=[1, 1], monomials=MIXING[:1])
    scan = {"scan": {"stiffness.1": [0.5, 2], "monomials.0.coefficient": [1]}}
    soft, stiff = run(*settings_of(case, scan), "schedule.measurements=200")
    assert soft["id"] == "stiffness.1=0.5_monomials.0.coefficient=1"
    assert load(soft)["gradient2_y"].mean() > 1.2 * load(stiff)["gradient2_y"].mean()


def monomials(*terms):
    return "monomials=" + json.dumps([{"powers": p, "coefficient": c} for p, c in terms])


@pytest.mark.parametrize(
    "settings",
    [
        ["gamma=-9", "sextic=1e-3"],
        ["gamma=-1", "components=2", "anisotropy=2.01"],
        ["sextic=-1", monomials(([8], 0.01))],
        ["gamma=0", "components=2", monomials(([2, 2], 1))],
        ["gamma=0", "mass2=-1", "components=2", monomials(([4, 0], 1), ([0, 6], 1))],
        ["gamma=0", "components=2", monomials(([4, 0], 1), ([2, 1], 1.4))],
        ["gamma=0", "mass2=-0.1", "boundary=dirichlet"],
        ["gamma=0", "mass2=-0.1", "boundary=antiperiodic"],
    ],
    ids=str,
)
def test_a_bounded_potential_is_accepted(run, settings):
    (point,) = run(*settings, "schedule.measurements=20")
    assert np.isfinite(load(point)["energy"]).all()


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (["gamma=-1"], "action.gamma"),
        (["gamma=-1", "sextic=0"], "action.gamma"),
        (["sextic=-1"], "action.sextic"),
        (["components=2", "anisotropy=-6.1"], "action.anisotropy"),
        (["gamma=-1", "components=2", "anisotropy=1.99"], "action.gamma"),
        ([monomials(([5], 1e-3))], "action.monomials"),
        (["components=3", monomials(([2, 1, 1], 3))], "action.monomials"),
        (["gamma=-1", "components=2", monomials(([6, 0], 1))], "action.gamma"),
        (["gamma=0", "mass2=-1", "components=2", monomials(([2, 2], 1))], "action.mass2"),
        (["gamma=0", "components=2", monomials(([4, 0], 1), ([2, 1], 1.42))], "action.monomials"),
        (["gamma=0", "mass2=-0.5", "boundary=dirichlet"], "action.mass2"),
        (["gamma=0", "mass2=0", "boundary=neumann"], "action.mass2"),
        (["gamma=0", "stiffness=[1,-0.3]"], "action.mass2"),
        ([monomials(([9], 1))], "action.monomials.0.powers"),
        (["components=2", monomials(([6, 4], 1))], "action.monomials.0.powers"),
        ([monomials(([2, 2], 1))], "action.monomials.0.powers"),
        ([monomials(*[([2], 1)] * 33)], "action.monomials"),
        (["stiffness=[1,1,1]"], "action.stiffness"),
        (['boundary=["neumann"]'], "lattice.boundary"),
        (["boundary=open"], "lattice.boundary"),
        (['boundary={"dirichlet": [1]}'], "lattice.boundary.dirichlet"),
        (['boundary={"dirichlet": [[1, 0], 1]}'], "lattice.boundary.dirichlet.0"),
        (["boundary=neumann", "chain_version=1"], "chain_version"),
        (["boundary=neumann", 'observables=["structure_factor"]'], "observables.0"),
        (["size=[4,4]", "stiffness=[1,2]", "update.axis_permutation=1"], "update.axis_permutation"),
        (["boundary=neumann", 'couplings=[{"type": "twist", "angle": "pi"}]'], "couplings.0.axis"),
        (['observables=[{"type": "profile", "axis": "z"}]'], "observables.0.axis"),
        (['observables=[{"type": "modes", "waves": [[1]]}]'], "observables.0.waves.0"),
        (['observables=[{"type": "modes", "waves": [[6, 0]]}]'], "observables.0.waves.0.0"),
    ],
    ids=str,
)
def test_bad_input_is_refused_with_its_key(run, tmp_path, settings, key):
    assert f" {key}" in run(*settings, status=2)
    assert not (tmp_path / "out0").exists()
