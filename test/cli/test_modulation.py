"""Stripes and spirals: their order parameter, their starts, and equal axes."""

import csv
import json

import numpy as np
import pytest
from program import arrays, assert_near, doubts, load, phisweep, sets, strict_json

BASE = {
    "lattice": {"size": [12, 12]},
    "action": {"mass2": -3, "gamma": 24, "lambda": 1, "stiffness": -2},
    "replicas": 4,
    "update": {"step": 0.5},
    "schedule": {"thermalisation": 2, "measurements": 6},
}


def size(sides):
    return f"size={json.dumps(sides)}"


def start(**keys):
    return f"start={json.dumps(keys)}"


def wave_vectors(sides):
    """k of each mode, in the order of NumPy's transform of a field. The last axis is x, y, ..."""
    along = [2 * np.pi * np.fft.fftfreq(side) for side in reversed(sides)]
    return np.stack(np.meshgrid(*along, indexing="ij")[::-1], axis=-1)


def kinetic(k, stiffness=-2):
    squares = 4 * np.sin(np.asarray(k) / 2) ** 2
    return (stiffness * squares).sum(-1) + squares.sum(-1) ** 2


def first_rows(point):
    return load(point, "thermalisation")[0]


@pytest.mark.parametrize(
    ("sides", "more"),
    [
        ([37], []),
        ([15, 21], ["components=3", "precision=float64"]),
        ([18, 13, 35], ["components=2"]),
        ([5, 7, 9, 5], ["chain_version=1"]),
    ],
)
def test_the_columns_are_those_of_numpys_transform(run, sides, more):
    listed = ["modulation", "snapshots", {"type": "structure_factor", "axes": True}]
    (point,) = run(size(sides), "start=hot", f"observables={json.dumps(listed)}", *more)
    d, volume, k = len(sides), np.prod(sides), wave_vectors(sides)
    lengths = np.linalg.norm(k, axis=-1)
    fields = load(point, "snapshots").astype(float)
    for row, field in zip(load(point).flat, fields.reshape(-1, *fields.shape[2:]), strict=True):
        power = (abs(np.fft.fftn(field, axes=range(1, d + 1))) ** 2).sum(0) / volume
        for axis, side in enumerate(sides):
            line = np.moveaxis(power, d - 1 - axis, -1)[(0,) * (d - 1)][: side // 2 + 1]
            assert row[f"structure_factor_{'xyzw'[axis]}"] == pytest.approx(line, rel=1e-8)
        power.flat[0] = 0
        waves = row["modulation_waves"].astype(int)
        mode = tuple(waves[::-1])
        assert waves[waves != 0][0] > 0
        assert power[mode] == pytest.approx(power.max(), rel=1e-11)
        assert row["modulation2"] == pytest.approx(power.max() / volume, rel=1e-11)
        assert row["modulation_k"] == pytest.approx(lengths[mode])
        assert row["modulation_direction"] == pytest.approx((k[mode] / lengths[mode]) ** 2)
        shell = (abs(lengths - lengths[mode]) < 3 * np.pi / max(sides)) & (lengths > 0)
        directions = k[shell] / lengths[shell, None]
        q = directions.T * power[shell] @ directions / power[shell].sum()
        alignment = np.sqrt((d * (q**2).sum() - 1) / (d - 1)) if d > 1 else 1
        assert row["modulation_alignment"] == pytest.approx(alignment, abs=1e-5)


def test_a_free_field_has_the_exact_distribution_of_its_strongest_mode(run):
    sides, mass2 = [7, 5], 1.3
    (point,) = run(
        size(sides), f"mass2={mass2}", "gamma=0", "update.hmc=1", "schedule.thermalisation=100",
        "schedule.measurements=30000", "schedule.bin=10",
    )  # fmt: skip
    # On odd sides each pair of k and -k has an exponential power, with the mean 1/(V w).
    k = wave_vectors(sides).reshape(-1, 2)[1:]
    rates = 35 * (mass2 + kinetic(k))[:, None]
    x, dx = np.linspace(0, 3, 30000, endpoint=False) + 5e-5, 1e-4
    below = np.sqrt(np.prod(1 - np.exp(-rates * x), axis=0))
    densities = rates / np.expm1(np.minimum(rates * x, 700)) * below / 2
    first, second = ((densities * x**n).sum() * dx for n in (1, 2))
    assert_near(point, "modulation2", first, 0.005)
    assert_near(point, "modulation_susceptibility", 35 * first, 0.005)
    assert_near(point, "modulation_binder", second / first**2, 0.005)
    assert_near(point, "modulation_k", np.linalg.norm(k, axis=1) @ densities.sum(1) * dx, 0.005)
    assert not point["warnings"]


@pytest.mark.parametrize(
    ("kind", "waves", "share", "found"),
    [
        ("stripes", [2, 0, 0], 1 / 4, [2, 0, 0]),
        ("stripes", [0, -1, 2], 1 / 4, [0, 1, -2]),
        ("spiral", [-3, 1, 6], 1 / 2, [3, -1, 1]),
        ("stripes", [6, 3, 0], 1, [6, 3, 0]),
        ("spiral", [6, -1, 2], 1 / 2, [6, 1, -2]),
    ],
)
def test_a_planted_wave_is_found(run, kind, waves, share, found):
    (point,) = run("size=[12,6,7]", "components=3", start(type=kind, waves=waves, amplitude=0.7))
    for row in first_rows(point):
        assert row["modulation2"] == pytest.approx(share * 0.49, rel=1e-6)
        assert row["phi2"] == pytest.approx(min(2 * share, 1) * 0.49, rel=1e-6)
        assert list(row["modulation_waves"]) == found
        assert row["modulation_alignment"] == 1


def test_two_crossed_waves_favour_no_direction(run, tmp_path):
    wave = np.cos(2 * np.pi * np.arange(12) / 6)
    np.save(tmp_path / "squares.npy", 5 + wave + wave[:, None])
    (point,) = run(start(file="squares.npy"))
    assert first_rows(point)["modulation_alignment"] == pytest.approx(0)
    assert first_rows(point)["modulation2"] == pytest.approx(1 / 4, rel=1e-6)


@pytest.mark.parametrize(("kind", "phi2"), [("stripes", -4), ("spiral", -6)])
@pytest.mark.parametrize(("sides", "stiffness"), [([9, 9, 9], -2), ([10, 7], [1, -3])])
def test_without_waves_the_softest_is_planted_at_its_least_energy(
    run, kind, phi2, sides, stiffness
):
    (point,) = run(size(sides), "components=2", f"stiffness={stiffness}", f"start={kind}")
    least = kinetic(wave_vectors(sides), np.array(stiffness)).min()
    rows = first_rows(point)
    assert kinetic(2 * np.pi * rows["modulation_waves"] / sides, np.array(stiffness)) == (
        pytest.approx(least)
    )
    assert rows["phi2"] == pytest.approx(phi2 * (-3 + least) / 24, rel=0.01)
    assert len(np.unique(rows["modulation_waves"], axis=0)) == (3 if stiffness == -2 else 1)


@pytest.mark.parametrize(
    ("boundary", "k"), [("neumann", 3 / 12), ("dirichlet", 4 / 13), ("antiperiodic", 7 / 12)]
)
def test_between_boundaries_the_wave_is_the_axis_own(run, boundary, k):
    (point,) = run(
        f'lattice.boundary=["periodic","{boundary}"]', start(type="stripes", waves=[1, 3])
    )
    row = first_rows(point)[0]
    squares = 4 * np.sin(np.pi * np.array([2 / 12, k]) / 2) ** 2
    assert row["gradient2"] / row["phi2"] == pytest.approx(squares.sum(), rel=1e-5)
    assert "modulation2" not in point["observables"]
    assert any("periodic boundaries" in remark for remark in point["remarks"])


def test_the_default_start_has_hot_cold_and_competing_replicas(run):
    (point,) = run("size=[24,24,24]", "replicas=8", "schedule.measurements=1")
    rows = first_rows(point)
    assert rows["phi2"][0::4] == pytest.approx(1, abs=0.05)
    assert rows["m2"][2::4] == pytest.approx(3 / 4)
    waves = rows["modulation_waves"][1::2]
    assert np.sort(waves)[:, ::-1].tolist() == [[4, 0, 0], [4, 1, 0], [3, 2, 1], [3, 0, 0]]
    assert set(waves.argmax(axis=1)) == {0, 1, 2}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["stiffness=[1,-0.1]"], True),
        (['action={"kappa": -0.2, "quartic": 1}'], True),
        (["stiffness=1", "lambda=-0.2"], True),
        (["stiffness=1", "lambda=-0.1"], False),
        (["stiffness=0"], False),
        (["chain_version=1"], False),
        (['observables=[{"type": "modulation", "enabled": false}]'], False),
    ],
)
def test_it_is_measured_where_some_wave_is_softer_than_the_uniform_field(run, settings, expected):
    (point,) = run(*settings)
    assert ("modulation2" in point["observables"]) == expected


def test_a_scan_may_have_it_at_some_points_and_a_ladder_has_it_at_all(run):
    scan = 'scan={"stiffness": [0.5, -0.5], "observables": [[]]}'
    points = run(scan)
    with (points[0]["folder"].parents[1] / "summary.csv").open() as file:
        assert [row["modulation2"] != "" for row in csv.DictReader(file)] == [False, True]
    assert "modulation" not in points[1]["id"]
    for more in ([], [start(equilibrium={"mass2": 1}, steps=2)]):
        rungs = run(scan, "exchange=stiffness", *more)
        assert all("modulation2" in rung["observables"] for rung in rungs)


@pytest.mark.parametrize("quench", [False, True])
def test_a_folder_keeps_the_defaults_that_it_began_with(tmp_path, quench):
    """One that began without them is stood in for by one that had switched them off."""
    plain = BASE | ({"start": {"equilibrium": {"mass2": -1}, "steps": 4}} if quench else {})
    off = plain | {"observables": [{"type": "modulation", "enabled": False}]}
    off["start"] = plain["start"] | {"from": "alternating"} if quench else "alternating"

    def go(settings, folder, *more):
        (tmp_path / "run.json").write_text(json.dumps(settings))
        phisweep("run", tmp_path / "run.json", "--out", tmp_path / folder, *sets(*more))

    go(off, "old")
    record = strict_json(tmp_path / "old" / "run.json")
    del record["checksum"]
    record["run_file"] = plain
    record["points"][0]["settings"]["observables"] = []
    record["points"][0]["settings"]["start"].pop("from", None)
    (tmp_path / "old" / "run.json").write_text(json.dumps(record))
    go(plain, "new")
    for folder, settings in (("old", off), ("new", plain)):
        go(plain, folder, "schedule.measurements=9", "replicas=6")
        go(settings, f"whole-{folder}", "schedule.measurements=9", "replicas=6")
        assert arrays(tmp_path / folder) == arrays(tmp_path / f"whole-{folder}")


def test_stripes_that_hot_and_cold_replicas_miss_draw_a_warning(run):
    settings = ["size=[18,18,18]", "mass2=-1.95", "update.overrelaxation=3", "update.step=0.6"]
    settings += ["schedule.thermalisation=100", "schedule.measurements=100"]
    (point,) = run(*settings)
    order = load(point)["modulation2"].mean(axis=0)
    assert order[1] > 3 * order[0::2].max()
    assert any("modulated starts differ in modulation2" in text for text in point["warnings"])
    assert any("rising energy: (3, 0, 0)" in remark for remark in point["remarks"])
    (point,) = run(*settings, "start=alternating", "replicas=2")
    assert any("no replica began modulated" in text for text in point["warnings"])


ORDERED = ["size=[6,6,6]", "mass2=-4", "schedule.thermalisation=100", "schedule.measurements=900"]
ALONG_X = start(type="stripes", waves=[1, 0, 0])


@pytest.mark.parametrize(
    ("settings", "shares"),
    [([], [1 / 3] * 3), (["stiffness=[-2,-1,-2]"], [1 / 2, 0, 1 / 2])],
)
def test_stripes_lie_along_equal_axes_equally_often(run, settings, shares):
    (point,) = run(*ORDERED, ALONG_X, "update=auto", *settings)
    along = load(point)["modulation_waves"].mean(axis=(0, 1))
    assert along == pytest.approx(shares, abs=0.035)
    assert doubts(point) == {"may be metastable"}
    assert any(remark.startswith("xi, ") for remark in point["remarks"])


@pytest.mark.parametrize("more", [[], ["chain_version=1", 'observables=["correlation"]']])
def test_equal_axes_that_disagree_draw_a_warning(run, more):
    (point,) = run(*ORDERED, ALONG_X, *more)
    assert "axes disagree" in doubts(point)
    (point,) = run(*ORDERED, ALONG_X, *more, "size=[6,5,7]")
    assert "axes disagree" not in doubts(point)


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        (["start=spiral"], "start.type"),
        ([start(type="stripes", waves=[0, 0])], "start.waves"),
        ([start(type="stripes", waves=[1])], "start.waves"),
        ([start(type="stripes", waves=[12, 0])], "start.waves.0"),
        ([start(type="stripes", waves=[1, 0.5])], "start.waves.1"),
        ([start(type="hot", waves=[1, 0])], "start.waves"),
        (["lattice.boundary=neumann", 'observables=["modulation"]'], "modulation"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(run, settings, key):
    assert key in run(*settings, status=2)
