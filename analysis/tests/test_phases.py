import dataclasses

import numpy as np
import phisweep
import pytest
from conftest import CPU, SMALL
from made_up import point_with
from phisweep import phases
from phisweep.estimate import with_error
from phisweep.phases import phase_of
from phisweep.plots.overview import correlations_figure
from phisweep.point import Measured
from phisweep.report_figures import phase_figures
from phisweep.report_tables import results_table

# At stiffness = -2, w(k) is least at the period 6.
MOAT = {"gamma": 24, "lambda": 1, "stiffness": -2}
SCHEDULE = {"thermalisation": 100, "measurements": 150}


def without(point, *prefixes):
    """The point as an earlier release, or a run with fewer observables, would have left it."""
    kept = {k: v for k, v in point.observables.items() if not k.startswith(prefixes)}
    folder = point.folder / "nothing" if "field" in prefixes else point.folder
    return dataclasses.replace(point, folder=folder, summary=point.summary | {"observables": kept})


@pytest.mark.parametrize(
    ("size", "components", "names"),
    [
        ([6, 6, 6], 1, [phases.DISORDERED, phases.UNIFORM]),
        ([6, 6, 6], 3, [phases.DISORDERED, phases.UNIFORM]),
        ([8, 8], 2, [phases.DISORDERED, phases.QUASI_ORDERED]),
        ([8, 8], 3, [phases.DISORDERED, phases.UNDECIDED]),
        ([8], 1, [phases.DISORDERED, phases.UNDECIDED]),
    ],
)
def test_the_two_sides_of_a_uniform_transition(simulate, size, components, names):
    lattice = {"size": size, "components": components}
    results = simulate(
        SCHEDULE, lattice=lattice, action={"gamma": 6}, scan={"mass2": [1, -8]}, start="cold"
    )
    assert [phase_of(point).name for point in results] == names


def test_the_critical_point_of_ising_is_near_a_transition(simulate):
    action = {"beta": 0.3750966, "quartic": 1.1}
    update = {"hits": 1, "cluster": 1}
    point = simulate(lattice={"size": [6, 6, 6]}, action=action, update=update).point()
    assert phase_of(point).name == phases.NEAR_TRANSITION


@pytest.fixture(scope="module")
def modulated(simulate, tmp_path_factory):
    results = []
    for components in (1, 2):
        start = tmp_path_factory.mktemp("start") / "waves.npy"
        angles = 2 * np.pi * np.arange(12) / 6 - np.pi / 2 * np.arange(components)[:, None]
        np.save(start, np.cos(angles)[:, None, None, :] * np.ones((8, 8, 1)))
        sections = {"lattice": {"size": [12, 8, 8], "components": components}, "action": MOAT}
        sections |= {"scan": {"mass2": [0, -4]}, "observables": ["correlation"], "replicas": 2}
        # The noise in G(r) must be well below what could hide stripes.
        schedule = SCHEDULE | {"measurements": 1000}
        results.append(simulate(schedule, start={"file": str(start)}, **sections))
    return results


@pytest.mark.parametrize("lacking", [(), ("modulation",), ("modulation", "field")])
def test_stripes_spirals_and_the_moat_from_whatever_was_recorded(modulated, lacking):
    for (moat, ordered), name in zip(modulated, (phases.STRIPED, phases.SPIRAL), strict=True):
        assert phase_of(without(moat, *lacking), fits=False).name == phases.MOAT
        found = phase_of(without(ordered, *lacking))
        assert str(found) == f"{name}, period 6"
        assert not found.has_meaning("xi")
        assert not found.has_meaning("effective_mass_x")
        assert found.has_meaning("energy")


def test_the_report_shows_what_means_something_among_stripes(modulated):
    moat, striped = results = modulated[0]
    # Among stripes, noise can give xi any value.
    striped.summary["observables"]["xi"] = Measured(*np.array([0.123456, 0.000012, 1]))
    table = results_table(results)
    assert "<td>striped, period 6</td>" in table
    assert "0.123456" not in table
    assert with_error(*moat["binder"][:2]) in table
    assert with_error(*striped["binder"][:2]) not in table
    (axes,) = correlations_figure(results).axes
    assert axes.get_ylim()[0] < striped["correlation_x"].mean.min() < -0.3
    (diagram,) = phase_figures(results)
    marks = {line.get_label(): list(line.get_xdata()) for line in diagram.draw().axes[0].lines}
    assert marks == {phases.MOAT: [0], phases.STRIPED: [-4]}


def test_the_commands(modulated, analyse, tmp_path):
    folder = modulated[0].folder
    assert "striped, period 6" in analyse("phases", folder, "--out", tmp_path).out
    assert phases.MOAT in (tmp_path / "phases.csv").read_text()
    printed = analyse("mass", folder, "--out", tmp_path)
    assert str(phisweep.fit_mass(modulated[0].points[0]).wave_number) in printed.out
    assert "mass2=-4" not in printed.out
    assert "is striped" in printed.err


def test_stripes_are_never_taken_for_disorder(modulated):
    bare = without(modulated[0].points[1], "modulation", "field", "correlation", "slice_corr")
    found = phase_of(bare)
    assert found.name == phases.UNDECIDED
    assert '"modulation"' in " ".join(found.evidence)


def test_stuck_replicas_are_listed_and_the_least_energy_gives_the_period(modulated, tmp_path):
    states = {
        "energy": [-1, -3, -2],
        "phi2": [1, 1, 1],
        "m2": [0.9, 0, 0],
        "modulation2": [0, 0.4, 0.4],
        "modulation_alignment": [0.2, 0.9, 0.9],
        "modulation_k": [1, 2 * np.pi / 8, 2 * np.pi / 6],
    }
    point_with(tmp_path, {name: np.tile(row, (5, 1)) for name, row in states.items()})
    striped = modulated[0].points[1]
    summary = striped.summary | {"warnings": ["replicas disagree: by energy"]}
    found = phase_of(dataclasses.replace(striped, folder=tmp_path, summary=summary))
    assert str(found) == "striped, period 8"
    assert found.evidence[-1].endswith("period 6 at energy -2, 1 with uniform order at energy -1")


def test_the_standard_columns_show_a_moat(modulated):
    found = phase_of(without(modulated[0].points[0], "correlation", "slice_corr", "lowest_mode"))
    assert found.name == phases.MOAT


def test_a_conserved_m_says_nothing(tmp_path):
    run = {key: SMALL[key] for key in SMALL if key != "update"} | {"dynamics": {"model": "B"}}
    run["action"] = {"mass2": 1, "gamma": 6}
    found = phase_of(phisweep.run(run, tmp_path, **CPU).point())
    assert found == phases.Phase(phases.UNDECIDED, ("m is conserved, so its size says nothing",))


def test_a_free_field_oscillates_beyond_the_exact_disorder_line(simulate):
    results = simulate(action={"gamma": 0, "lambda": 1}, scan={"mass2": [0.24, 0.26]})
    assert [phase_of(point).name for point in results] == [phases.DISORDERED, phases.MOAT]


@pytest.mark.parametrize(
    ("sections", "name", "words"),
    [
        ({"action": {"mass2": 1, "gamma": 6, "field": 1}}, phases.POLARISED, "sign of m"),
        ({"ramp": {"mass2": [1, 2]}}, phases.UNDECIDED, "equilibrium"),
    ],
)
def test_where_the_order_of_m_says_nothing(simulate, sections, name, words):
    found = phase_of(simulate(**sections).point())
    assert found.name == name
    assert words in found.evidence[0]
