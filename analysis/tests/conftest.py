from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import phisweep
import pytest
from phisweep.cli import main

RUNS = Path(__file__).parents[2] / "runs"
CPU = {"device": "cpu", "threads": 1, "quiet": True}
SMALL = {
    "lattice": {"size": [4, 4]},
    "action": {"mass2": 0.5, "gamma": 0},
    "replicas": 4,
    "update": {"hits": 2, "overrelaxation": 1},
    "schedule": {"thermalisation": 50, "measurements": 200},
}


def shown(result):
    """The `rows` and `notes` that a notebook shows of an object, and `cells` by a row's name."""
    page = ElementTree.fromstring(result._repr_html_())
    rows = [[cell.text or "" for cell in row] for row in page.iter("tr")]
    notes = [each.text for each in page.iter("li")]
    return SimpleNamespace(rows=rows, notes=notes, cells={row[0]: row[-1] for row in rows})


@pytest.fixture(scope="session")
def simulate(tmp_path_factory):
    """Runs SMALL with some sections replaced, and some of its schedule."""

    def simulate(schedule=None, **sections):
        run = SMALL | sections | {"schedule": SMALL["schedule"] | (schedule or {})}
        folder = tmp_path_factory.mktemp("run")
        return phisweep.run(run, folder, **CPU)

    return simulate


@pytest.fixture(scope="session")
def grid(simulate):
    return simulate(
        lattice={"size": [6, 4], "components": 2},
        action={"mass2": -0.2},
        scan={"gamma": [6, 12, 24], "lambda": [0, 0.5]},
        observables=["correlation"],
        schedule={"measurements": 100},
    )


@pytest.fixture
def analyse(capsys):
    """Runs the command, and returns what it printed."""

    def analyse(*arguments, status=0):
        assert main([str(each) for each in arguments]) == status
        return capsys.readouterr()

    return analyse
