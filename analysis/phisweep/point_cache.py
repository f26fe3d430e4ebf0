"""Runs the points that are asked for, unless an earlier run in the folder has them."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from .aliases import Json
from .files import write_text
from .point import Point
from .results import Results, load
from .run_files import run_file_of
from .simulator import digest
from .trial_runs import written_starts

# With more, a run file could pass the simulator's limit on its size.
MOST_POINTS = 600


def _key(settings: Json) -> str:
    """Equal for equal settings, whether a number was written as 1 or as 1.0."""
    exact = json.loads(json.dumps(settings), parse_float=lambda text: _int_if_whole(float(text)))
    return json.dumps(exact, sort_keys=True)


def _int_if_whole(number: float) -> float:
    return int(number) if number.is_integer() else number


class PointCache:
    def __init__(self, folder: Path, run: Callable[[Json, Path], Results]) -> None:
        self._folder = folder
        self._run = run
        self._points: dict[str, Point] = {}
        self.simulated = 0
        for request in sorted(folder.glob("*.json")):
            # An unfinished run is left out, so that it is asked for again, and resumes.
            if (request.with_suffix("") / "summary.json").exists():
                results = load(request.with_suffix(""))
                if results.finished:
                    self._keep(json.loads(request.read_text()), results)

    def get(self, wanted: Sequence[Json]) -> list[Point]:
        keys = [_key(settings) for settings in wanted]
        missing = {
            key: each for key, each in zip(keys, wanted, strict=True) if key not in self._points
        }
        for first in range(0, len(missing), MOST_POINTS):
            part = list(missing)[first : first + MOST_POINTS]
            request = [missing[key] for key in part]
            name = f"L{max(request[0]['lattice']['size'])}-{digest(part)}"
            write_text(self._folder / f"{name}.json", json.dumps(request))
            with written_starts(request, self._folder) as runnable:
                self._keep(request, self._run(run_file_of(runnable), self._folder / name))
            self.simulated += len(request)
        return [self._points[key] for key in keys]

    def _keep(self, request: Sequence[Json], results: Results) -> None:
        self._points.update(zip(map(_key, request), results, strict=True))
