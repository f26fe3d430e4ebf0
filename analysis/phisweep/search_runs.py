"""Runs many searches together, so that they share each call of the simulator."""

import functools
import itertools
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from .aliases import Json, PathLike
from .errors import InputError
from .point_cache import PointCache
from .results import Results
from .search_folder import SEARCH, is_trial
from .simulator import run
from .transition_search import Search


def search_folder_for(run_file: Json | PathLike, out: PathLike | None, name: str) -> Path:
    """`name` is the folder's if the run file has none."""
    name = name if isinstance(run_file, dict) else Path(run_file).stem
    folder = Path("results", name) if out is None else Path(out).expanduser()
    used = folder.exists() and (folder.is_file() or any(folder.iterdir()))
    if used and not (folder / SEARCH).is_dir():
        raise InputError(f"{folder} holds something else than a search; give another --out")
    return folder


def _run_together(searches: Sequence[Search[None]], cache: PointCache) -> None:
    """Runs the smallest lattices first, so that many searches share a run and fill the device.

    Searches that try out phases take many more runs, each fuller, and so none of them waits.
    """
    waiting = {each: next(each) for each in searches}
    in_step = not any(is_trial(wanted[0]) for wanted in waiting.values())
    while waiting:
        sides = {each: max(wanted[0]["lattice"]["size"]) for each, wanted in waiting.items()}
        served = [each for each in waiting if not in_step or sides[each] == min(sides.values())]
        points = iter(cache.get([settings for each in served for settings in waiting[each]]))
        for each in served:
            try:
                waiting[each] = each.send(list(itertools.islice(points, len(waiting[each]))))
            except StopIteration:
                del waiting[each]


def run_searches(
    searches: Sequence[Search[None]],
    folder: Path,
    device: str,
    threads: int | None,
    time_limit: float | None,
    quiet: bool,
) -> int:
    """Returns the number of points that were not reused from an earlier search."""
    if time_limit is not None and not time_limit >= 0:
        raise InputError("the time limit must be 0 or more seconds")
    # The clock starts with the first new run, so that going through old ones cannot use it up.
    first_began = functools.cache(time.monotonic)

    def simulate(request: Json, into: Path) -> Results:
        first, began = first_began(), time.monotonic()
        left = None if time_limit is None else max(first + time_limit - began, 0)
        results = run(
            request,
            into,
            device=device,
            threads=threads,
            time_limit=left,
            quiet=True,
            progress=not quiet,
        )
        if not quiet:
            sides = ", ".join(map(str, sorted({point.side for point in results})))
            where = f"L = {sides}: {len(results)} points"
            took = f"{time.monotonic() - began:.1f} s on {results.record['device']}"
            print(f"{where} in {took}", file=sys.stderr)
        return results

    cache = PointCache(folder / SEARCH, simulate)
    _run_together(searches, cache)
    return cache.simulated
