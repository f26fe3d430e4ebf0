import numpy as np
import phisweep
import pytest

COUPLINGS = [
    {"type": "expression", "target": "mass2", "value": "r^2/2"},
    {"type": "disorder", "target": "field", "width": 0.5},
    {"type": "flux", "quanta": 1},
]
GAS = {
    "lattice": {"size": [5, 4], "components": 2, "spacing": 0.8},
    "action": {"mass2": 0.5, "gamma": 3, "lambda": 0.1},
    "couplings": COUPLINGS,
    "precision": "float64",
}


@pytest.fixture(scope="module")
def gas(simulate):
    observables = ["maps", "lensing", "helicity", "condensate_fraction"]
    scan = {"temperature": [1, 1.15]}
    return simulate({"measurements": 5000}, **GAS, scan=scan, observables=observables)


def test_action_and_force_include_the_tables(gas):
    point = gas.point(temperature=1.15)
    fields = point.field.values
    weight = 20 * 0.8**2 / 1.15
    np.testing.assert_allclose(point.action(fields), weight * point.column("energy")[-1])
    virial = -(fields * point.force(fields)).mean((1, 2, 3))
    np.testing.assert_allclose(virial, point.column("virial")[-1])
    nudge = 1e-6 * np.random.default_rng(1).normal(size=fields.shape)
    rise = point.action(fields + nudge) - point.action(fields - nudge)
    np.testing.assert_allclose(rise, -2 * (nudge * point.force(fields)).sum((1, 2, 3)), rtol=1e-6)


def test_reweighting_is_true_to_the_sampled_energy(gas):
    here, there = gas
    found = phisweep.Reweighting([here]).at(temperature=1.15)
    for name in ("energy", "phi2"):
        error = np.hypot(found[name].error, there[name].error)
        assert abs(found[name].mean - there[name].mean) < 4 * error
        assert abs(here[name].mean - there[name].mean) > 12 * error


def test_points_with_different_tables_are_not_reweighted(simulate):
    results = simulate(**GAS, scan={"couplings.1.width": [0.5, 0.51]})
    with pytest.raises(phisweep.InputError, match="different tables"):
        phisweep.Reweighting(results)


def test_the_report_draws_each_module(gas, simulate, tmp_path):
    evolved = simulate(
        lattice=GAS["lattice"], evolve={"duration": 5}, observables=["dynamic_structure_factor"]
    )
    for results, names in (
        (gas, {"condensate", "helicity", "tables", "site-maps", "lensing", "wave-function"}),
        (evolved, {"motion", "dispersion"}),
    ):
        page = phisweep.report(results, tmp_path).read_text()
        assert "Not drawn" not in page
        assert all(list(tmp_path.glob(f"report/*{name}.png")) for name in names)
