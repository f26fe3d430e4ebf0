"""A result is right or comes with a warning, and a healthy run has none."""

import math
from pathlib import Path

import pytest
from program import assert_near, doubts, phisweep, sets, strict_json

BASE = {"lattice": {"size": [16, 16]}, "action": {"mass2": 1, "gamma": 0}}
VERSIONS = pytest.mark.parametrize("version", ["chain_version=1", "chain_version=2"])
COLD = ('start="cold"', 'update={"hits": 4}')


def test_the_quickstart_has_no_warning(tmp_path):
    quickstart = Path(__file__).parents[2] / "runs/quickstart.json"
    done = phisweep("run", quickstart, "--out", tmp_path / "out", *sets("size=[6, 6, 6]"))
    assert "warning" not in done.stderr
    assert not any(p["warnings"] for p in strict_json(tmp_path / "out/summary.json")["points"])


@VERSIONS
def test_in_a_field_connected_results_take_off_the_mean_of_m(run, version):
    action = 'action={"mass2": 0.25, "gamma": 0, "field": 0.1}'
    more = ("size=[16]", "schedule.measurements=20000", 'observables=["correlation"]')
    (point,) = run(version, action, *more)
    assert_near(point, "connected_susceptibility", 4)
    assert_near(point, "connected_xi", 2)
    for r in (1, 2, 3):
        assert_near(point, "connected_effective_mass_x", math.acosh(1.125), 0.03, index=r)
    assert not point["warnings"]


def test_so_they_do_in_a_table_of_the_field(run):
    table = 'couplings=[{"type": "expression", "target": "field", "value": "0.2"}]'
    (point,) = run("size=[4, 4]", "components=2", table, "schedule.measurements=4000")
    assert_near(point, "connected_susceptibility", 2)


@VERSIONS
@pytest.mark.parametrize(("kappa", "quartic"), [(0.05, 30), (0.35, 30), (0.05, 1000)])
def test_sites_that_cannot_leave_their_well_draw_a_warning(run, version, kappa, quartic):
    action = f'action={{"kappa": {kappa}, "quartic": {quartic}}}'
    (point,) = run(version, action, *COLD, "size=[8, 8]")
    assert "may be metastable" in doubts(point)


@pytest.mark.parametrize(
    ("action", "update"),
    [
        ('{"kappa": 0.05, "quartic": 30}', '{"hits": 8, "step": 2.2, "overrelaxation": 1}'),
        ('{"kappa": 0.05, "quartic": 30}', '{"cluster": 1}'),
        ('{"kappa": 1.2, "quartic": 30}', "{}"),
        ('{"kappa": 0.5, "quartic": 1}', "{}"),
    ],
)
def test_a_cold_start_is_trusted_if_sites_cross_or_need_not(run, action, update):
    (point,) = run(f"action={action}", 'start="cold"', f"update={update}")
    assert "may be metastable" not in doubts(point)
    if "0.05" in action:
        assert_near(point, "susceptibility", 1.506, 0.05)


def test_m_counts_as_slow_only_in_a_field(run):
    wells = ('action={"mass2": -5.5, "gamma": 24}', "size=[4, 4]", 'update={"hits": 4}')
    symmetric, tilted = run(*wells, "schedule.thermalisation=2000", "scan.field=[0, 0.02]")
    assert not symmetric["warnings"]
    assert any("turns too slowly" in remark for remark in symmetric["remarks"])
    assert tilted["slowest"]["column"] == "m"
    assert "short series" in doubts(tilted)


def test_too_few_bins_or_too_short_blocks_draw_a_warning(run):
    small = ("size=[4, 4]", "replicas=1", 'update={"hits": 2}', "schedule.measurements=400")
    assert not run(*small)[0]["warnings"]
    assert "too few bins" in run(*small, "schedule.bin=100")[0]["warnings"][0]
    maps = 'observables=[{"type": "maps", "every": 1}]'
    assert "under 5 tau" in run(*small, maps)[0]["warnings"][0]
