"""The runs that a search for critical points keeps in its folder."""

import json
from pathlib import Path

from .aliases import Json

SEARCH = "search"
# The short runs that only bracket a transition. Their histograms need not overlap.
BRACKET_SETTINGS: Json = {
    "replicas": 4,
    "start": "cold",
    "schedule": {"thermalisation": 200, "measurements": 400},
}
# Roughly xi/L at a critical point, by dimension. It only tells order from disorder.
CRITICAL_RATIO = {2: 0.9, 3: 0.62, 4: 0.55}
# The key of `start` under which a search lists the phases that its replicas begin in.
HALVES = "halves"


def is_trial(settings: Json) -> bool:
    """Whether a point only tries out phases, and so is not in equilibrium."""
    return HALVES in settings["start"]


def runs_in(folder: Path) -> list[Path]:
    """The results folders of all runs that have begun."""
    return [
        request.with_suffix("")
        for request in sorted((folder / SEARCH).glob("*.json"))
        if (request.with_suffix("") / "run.json").is_file()
    ]


def only_brackets(run: Path) -> list[bool]:
    """For each point of a run, whether it was asked for only to bracket a transition."""
    request = json.loads(run.with_suffix(".json").read_text())
    # Binned points look for the disorder line, far from any transition.
    return [
        each["schedule"] == BRACKET_SETTINGS["schedule"]
        or is_trial(each)
        or "bin" in each["schedule"]
        for each in request
    ]
