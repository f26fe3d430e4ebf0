"""The critical mass2, or kappa, for each point of a scan that leaves it out."""

import functools
import itertools
import json
import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .action_keys import flattened
from .aliases import Json, PathLike
from .boundaries import read_boundaries
from .errors import InputError
from .files import write_text
from .finite_size import OMEGA, CriticalPoint, Scaling
from .model import Model
from .point_cache import PointCache
from .results import Results
from .run_files import read_run_file, run_file_of, run_file_text, with_absolute_paths
from .search_folder import SEARCH
from .simulator import Overrides, as_assignments, resolve, run
from .tables import text_table, write_csv
from .transition_search import Search, search

USUAL_SIDES = sorted(side * 2**power for side in (4, 6) for power in range(28))


@dataclass
class Transition:
    """The transition at one set of the other couplings. `found` is None if the search failed.

    `ladder` holds the settings for each lattice size, smallest first.
    """

    ladder: list[Json]
    coupling: str
    scaling: Scaling | None = None
    found: CriticalPoint | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def parameters(self) -> Json:
        largest = self.ladder[-1]
        given = flattened(largest["action"]) | dict(largest["lattice"])
        return {key: given[key] for key in given if key not in (self.coupling, "boundary")}

    def entry(self) -> Json:
        entry: Json = {"parameters": self.parameters, self.coupling: None}
        if self.found:
            entry[self.coupling] = self.found.mean
            entry["error"] = self.found.error
            entry["statistical_error"] = self.found.statistical_error
            entry["drift"] = self.found.drift
            entry["chi2"], entry["freedom"] = self.found.fit.chi2, self.found.fit.freedom
            entry["crossings"] = [
                {"ratio": each.ratio, "sides": each.sides, self.coupling: each.coupling.mean}
                | {"error": each.coupling.error, "value": each.value.mean}
                for each in self.found.crossings
            ]
        return entry | {"warnings": self.warnings}


@dataclass
class CriticalLine:
    folder: Path
    coupling: str
    transitions: list[Transition]
    simulated: int  # The number of points that were not reused from an earlier search.

    @property
    def varied(self) -> list[str]:
        """The parameters that tell the transitions apart, or the quartic coupling if none does."""
        points = [each.parameters for each in self.transitions]
        named = dict.fromkeys(key for each in points for key in each)
        keys = [key for key in named if any(p.get(key) != points[0].get(key) for p in points)]
        # `size` is listed only if some transitions differ in nothing else.
        others = [key for key in keys if key != "size"]
        if len({tuple(map(each.get, others)) for each in points}) == len(points):
            keys = others
        return keys or ["gamma" if self.coupling == "mass2" else "quartic"]

    def name(self, transition: Transition) -> str:
        return ", ".join(f"{key} = {transition.parameters.get(key)}" for key in self.varied)

    def __str__(self) -> str:
        def cells(found: CriticalPoint | None) -> list[Any]:
            if found is None:
                return ["not found", "", "", ""]
            errors = f"{found.statistical_error:.2g}", f"{found.drift:.2g}"
            return [found, *errors, found.fit.quality]

        varied = self.varied
        rows = [
            [*map(each.parameters.get, varied), *cells(each.found)] for each in self.transitions
        ]
        return text_table([*varied, self.coupling, "statistical", "drift", "fit"], rows)

    def write(self) -> None:
        entries = [each.entry() for each in self.transitions]
        content = {"format": 1, "coupling": self.coupling, "points": entries}
        write_text(self.folder / "critical.json", json.dumps(content, indent=1) + "\n")
        keys = dict.fromkeys(key for each in entries for key in each["parameters"])
        header = [*keys, self.coupling, "error", "statistical_error", "drift"]
        rows = [
            [*map((each["parameters"] | each).get, header), " | ".join(each["warnings"])]
            for each in entries
        ]
        write_csv(self.folder / "critical.csv", [*header, "warnings"], rows)
        if points := [_on_the_line(each, each.found) for each in self.transitions if each.found]:
            write_text(self.folder / "line.json", run_file_text(run_file_of(points)))
        else:
            (self.folder / "line.json").unlink(missing_ok=True)  # That of an earlier search.


def _on_the_line(transition: Transition, found: CriticalPoint) -> Json:
    settings = transition.ladder[-1]
    value = round(found.mean, 2 - math.floor(math.log10(found.error)))
    return settings | {"action": settings["action"] | {transition.coupling: value}}


def _coupling_to_find(content: Json, assignments: Sequence[str]) -> str:
    scan = content.get("scan", {})
    sections = [content.get("action", {}), *(scan if isinstance(scan, list) else [scan])]
    paths = [key for section in sections if isinstance(section, dict) for key in section]
    paths += [assignment.partition("=")[0] for assignment in assignments]
    keys = {path.lower().rpartition(".")[2] for path in paths}
    if given := keys & {"mass2", "kappa", "beta"}:
        raise InputError(f"{min(given)} is what the search finds; leave it out of the run file")
    return "kappa" if "quartic" in keys else "mass2"


def _require_transition(settings: Json) -> None:
    action, lattice = settings["action"], settings["lattice"]
    dimensions = len(lattice["size"])
    model = Model.from_couplings(dimensions, action)
    further = [term for term, value in model.further_terms.items() if value]
    boundaries = read_boundaries(lattice.get("boundary", "periodic"), dimensions)
    reasons = {
        "a ramp has no equilibrium; leave it out": bool(settings.get("ramp")),
        "the critical point does not depend on the dynamics; leave it out": (
            bool(settings.get("dynamics"))
        ),
        "the critical point does not depend on the boundary; leave it periodic": any(
            each.kind != "periodic" for each in boundaries
        ),
        "a monomial of odd degree acts as a field, and removes the transition": any(
            term.degree % 2 for term in further
        ),
        "there is no transition in one dimension": dimensions not in OMEGA,
        "in two dimensions only one component can order": (
            dimensions == 2
            and lattice["components"] > 1
            and all(t.key == "sextic" for t in further)
        ),
        "a field removes the transition; set it to 0": action["field"] != 0,
        "a free field has no ordered phase; make the quartic coupling positive": model.is_free,
        "sites that are not coupled cannot order; set stiffness": (
            "stiffness" in action and 0 in model.stiffnesses and action["lambda"] == 0
        ),
        "start cannot be a file, since the search changes the size": "file" in settings["start"],
        "schedule.spacing must be linear": settings["schedule"]["spacing"] == "log",
    }
    for reason, applies in reasons.items():
        if applies:
            raise InputError(reason)


def _smaller_lattices(settings: Json) -> list[Json]:
    """Lattices of this shape, up to this size. Sides below 8 are used only if there are too few."""
    size = settings["lattice"]["size"]
    sides = [
        side
        for side in USUAL_SIDES
        if 1.2 * side <= max(size)
        and all(each * side % max(size) == 0 and each * side >= 4 * max(size) for each in size)
    ]
    sides = sides[-max(3, sum(side >= 8 for side in sides)) :]
    lattices = [{"size": [each * side // max(size) for each in size]} for side in sides]
    return [settings | {"lattice": settings["lattice"] | each} for each in lattices] + [settings]


def _transitions(points: Sequence[Json], coupling: str) -> list[Transition]:
    groups: dict[str, list[Json]] = {}
    for settings in points:
        _require_transition(settings)
        size, components = settings["lattice"]["size"], settings["lattice"]["components"]
        couplings = sorted((key, float(x)) for key, x in flattened(settings["action"]).items())
        powers = [each["powers"] for each in settings["action"].get("monomials", [])]
        shape = [side // math.gcd(*size) for side in size]
        groups.setdefault(repr((couplings, powers, components, shape)), []).append(settings)
    transitions = []
    for given in groups.values():
        given.sort(key=lambda settings: settings["lattice"]["size"])
        if len({max(settings["lattice"]["size"]) for settings in given}) < len(given):
            raise InputError("two points have the same lattice and couplings; scan only those")
        sizes = given if len(given) > 1 else _smaller_lattices(given[0])
        if len(sizes) < 3:
            raise InputError(
                "the search needs three lattices of one shape; give one size of 8 or more, "
                "or scan three sizes or more"
            )
        transitions.append(Transition(sizes, coupling))
    return transitions


def _without_extras(settings: Json) -> Json:
    """Drops the bins, observables and saved field, none of which reweighting can use."""
    schedule = {key: value for key, value in settings["schedule"].items() if key != "bin"}
    return settings | {"schedule": schedule, "observables": [], "save_field": False}


def _locate(transition: Transition, omega: float | None) -> Search[None]:
    sizes = [_without_extras(settings) for settings in transition.ladder]
    try:
        scaling = yield from search(sizes, transition.coupling)
        transition.scaling = scaling
        transition.found = found = scaling.critical_point(omega)
    except InputError as error:
        transition.warnings.append(str(error))
        return
    used = {side for each in found.crossings for side in each.sides}
    if scaling.curves[-1].side not in used:
        transition.warnings.append("the largest lattice has no crossing, and is not used")
    transition.warnings += found.fit.warnings("the drift of the crossings")
    warned_sides: dict[str, dict[int, None]] = {}
    for curve in (curve for curve in scaling.curves if curve.side in used):
        sampling = [warning for point in curve.points for warning in point.warnings]
        for warning in sampling + curve.warnings:
            warned_sides.setdefault(warning, {})[curve.side] = None
    for warning, sides in warned_sides.items():
        transition.warnings.append(f"at L = {', '.join(map(str, sides))}: {warning}")


def _run_together(searches: Sequence[Search[None]], cache: PointCache) -> None:
    """Runs the smallest lattices first, so that many searches share a run and fill the device."""
    waiting = {each: next(each) for each in searches}
    while waiting:
        sides = {each: max(wanted[0]["lattice"]["size"]) for each, wanted in waiting.items()}
        least = min(sides.values())
        served = [each for each in waiting if sides[each] == least]
        points = iter(cache.get([settings for each in served for settings in waiting[each]]))
        for each in served:
            try:
                waiting[each] = each.send(list(itertools.islice(points, len(waiting[each]))))
            except StopIteration:
                del waiting[each]


def critical(
    run_file: Json | PathLike,
    out: PathLike | None = None,
    *,
    overrides: Overrides = (),
    omega: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> CriticalLine:
    """Finds the transitions, and writes critical.json, critical.csv and line.json into `out`.

    After `time_limit` seconds it raises StoppedError, and the same call goes on from there.
    """
    if time_limit is not None and not time_limit >= 0:
        raise InputError("the time limit must be 0 or more seconds")
    assignments = as_assignments(overrides)
    if isinstance(run_file, dict):
        content, name = run_file, "critical"
    else:
        content, name = read_run_file(Path(run_file).expanduser()), Path(run_file).stem
    coupling = _coupling_to_find(content, assignments)
    # The simulator needs some value to read the file; this one is safe in both forms.
    points = resolve(run_file, [*assignments, f"{coupling}=0.001"])
    if not isinstance(run_file, dict):
        points = with_absolute_paths(points, Path(run_file).expanduser().parent)
    transitions = _transitions(points, coupling)

    folder = Path("results", name) if out is None else Path(out).expanduser()
    used = folder.exists() and (folder.is_file() or any(folder.iterdir()))
    if used and not (folder / SEARCH).is_dir():
        raise InputError(f"{folder} holds something else than a search; give another --out")

    # The clock starts with the first new run, so that going through old ones cannot use it up.
    first_began = functools.cache(time.monotonic)

    def simulate(request: Json, into: Path) -> Results:
        first, began = first_began(), time.monotonic()
        left = None if time_limit is None else max(first + time_limit - began, 0)
        results = run(request, into, device=device, threads=threads, time_limit=left, quiet=True)
        if not quiet:
            where = f"L = {results.points[0].side}: {len(results)} points"
            took = f"{time.monotonic() - began:.1f} s on {results.record['device']}"
            print(f"{where} in {took}", file=sys.stderr)
        return results

    cache = PointCache(folder / SEARCH, simulate)
    _run_together([_locate(each, omega) for each in transitions], cache)
    line = CriticalLine(folder, coupling, transitions, cache.simulated)
    line.write()
    return line
