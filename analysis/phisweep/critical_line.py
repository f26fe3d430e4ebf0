"""The phase boundaries along one coupling, for each point of a scan that leaves it out."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .action_keys import flattened, with_values
from .aliases import Json, PathLike
from .boundary_search import find_boundaries
from .cuts import Cut, read_cuts
from .display import html_table
from .errors import InputError
from .estimate import with_error
from .files import write_text
from .finite_size import CriticalPoint, Scaling
from .phase_boundary import Crossover, Located, PhaseBoundary
from .point import label_of
from .run_files import run_file_of, run_file_text
from .search_lattices import USUAL_SIDES as USUAL_SIDES
from .search_lattices import boundaries_of, film_axes
from .search_runs import run_searches, search_folder_for
from .simulator import Overrides
from .tables import text_table, write_csv
from .transition_search import Search

ONE_PHASE = "the whole range is"


@dataclass
class Transition:
    """The transition at one set of the other couplings.

    `found` is None if the search failed, or found only a `crossover`. `ladder` holds the
    settings for each lattice size, smallest first.
    """

    ladder: list[Json]
    coupling: str
    scaling: Scaling | None = None
    found: CriticalPoint | Located | None = None
    warnings: list[str] = field(default_factory=list)
    boundary: PhaseBoundary | None = None  # Its phases, its order and the evidence for that.
    crossover: Crossover | None = None

    @property
    def finding(self) -> PhaseBoundary | Crossover | None:
        return self.boundary or self.crossover

    @property
    def _has_boundaries(self) -> bool:
        return any(each.kind != "periodic" for each in boundaries_of(self.ladder[-1]))

    @property
    def remarks(self) -> list[str]:
        largest = self.ladder[-1]
        if across := film_axes(largest):
            layers = " x ".join(str(largest["lattice"]["size"][axis]) for axis in across)
            return [f"this is for a film of {layers} layers, which keeps its thickness as it grows"]
        if self._has_boundaries:
            return ["this is for the bulk, which no boundary moves, and so from periodic lattices"]
        return []

    @property
    def parameters(self) -> Json:
        largest = self.ladder[-1]
        given = flattened(largest["action"]) | dict(largest["lattice"])
        boundary = label_of(given.pop("boundary", "periodic"))
        if self._has_boundaries:
            given["boundary"] = boundary
        return {key: given[key] for key in given if key != self.coupling}

    def entry(self) -> Json:
        entry: Json = {"parameters": self.parameters, self.coupling: None}
        if self.found:
            entry[self.coupling] = self.found.mean
            entry["error"] = self.found.error
            entry["statistical_error"] = self.found.statistical_error
            entry["drift"] = self.found.drift
        if isinstance(self.found, CriticalPoint):
            entry["chi2"], entry["freedom"] = self.found.fit.chi2, self.found.fit.freedom
            entry["crossings"] = [
                {"ratio": each.ratio, "sides": each.sides, self.coupling: each.coupling.mean}
                | {"error": each.coupling.error, "value": each.value.mean}
                for each in self.found.crossings
            ]
        entry |= self.finding.entry() if self.finding else {}
        return entry | {"warnings": self.warnings, "remarks": self.remarks}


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
        return keys or [
            next(k for k in ("gamma", "quartic", "mass2", "kappa", "beta") if k in named)
        ]

    def name(self, transition: Transition) -> str:
        name = ", ".join(f"{key} = {transition.parameters.get(key)}" for key in self.varied)
        alone = sum(each.ladder == transition.ladder for each in self.transitions) < 2
        return name if alone else f"{name}, {self.coupling} = {transition.found}"

    @property
    def evidence(self) -> list[str]:
        """Why each transition is taken to be of its order."""
        return [
            f"{self.name(each)}: {each.finding.order}: {each.finding.evidence}"
            for each in self.transitions
            if each.finding
        ]

    @property
    def remarks(self) -> list[str]:
        return list(dict.fromkeys(text for each in self.transitions for text in each.remarks))

    @property
    def warnings(self) -> list[str]:
        return [f"{self.name(each)}: {text}" for each in self.transitions for text in each.warnings]

    def __str__(self) -> str:
        return text_table(*self._table())

    def _repr_html_(self) -> str:
        return html_table(*self._table(), notes=self.warnings)

    def _table(self) -> tuple[list[str], list[list[Any]]]:
        def cells(found: CriticalPoint | Located | None) -> list[Any]:
            if found is None:
                return ["not found", "", "", ""]
            errors = f"{found.statistical_error:.2g}", f"{found.drift:.2g}"
            return [found, *errors, found.fit.quality if isinstance(found, CriticalPoint) else ""]

        def kind(boundary: PhaseBoundary | None) -> list[str]:
            if boundary is None:
                return ["", "", "", ""]
            period = with_error(*boundary.period) if boundary.period else ""
            return [*boundary.phases, boundary.order, period]

        varied = self.varied
        rows = [
            [*map(each.parameters.get, varied), "none", *[""] * 5, each.crossover.order, ""]
            if each.crossover
            else [*map(each.parameters.get, varied), *cells(each.found), *kind(each.boundary)]
            for each in self.transitions
        ]
        header = [*varied, self.coupling, "statistical", "drift", "fit", "below", "above", "order"]
        modulated = any(row[-1] for row in rows)
        return [*header, "period" if modulated else ""], rows

    def write(self) -> None:
        entries = [each.entry() for each in self.transitions]
        content = {"format": 1, "coupling": self.coupling, "points": entries}
        write_text(self.folder / "critical.json", json.dumps(content, indent=1) + "\n")
        keys = dict.fromkeys(key for each in entries for key in each["parameters"])
        header = [*keys, self.coupling, "error", "statistical_error", "drift", "warnings"]
        header += ["below", "above", "order", "period", "period_error", "evidence"]
        merged = [x["parameters"] | x | {"warnings": " | ".join(x["warnings"])} for x in entries]
        write_csv(self.folder / "critical.csv", header, [map(each.get, header) for each in merged])
        if points := [_on_the_line(each, each.found) for each in self.transitions if each.found]:
            write_text(self.folder / "line.json", run_file_text(run_file_of(points)))
        else:
            (self.folder / "line.json").unlink(missing_ok=True)  # That of an earlier search.


def _on_the_line(transition: Transition, found: CriticalPoint | Located) -> Json:
    settings = transition.ladder[-1]
    value = round(found.mean, 2 - math.floor(math.log10(found.error)))
    return settings | {"action": with_values(settings["action"], {transition.coupling: value})}


def searching(cut: Cut) -> Search[None]:
    """A search that fails leaves its reason, and does not stop the others."""
    try:
        yield from find_boundaries(cut)
    except InputError as error:
        cut.fail(str(error))


def transitions_of(cut: Cut) -> list[Transition]:
    """One for each boundary, or one that was not found. The first has the cut's own warnings."""
    transitions = [
        Transition(cut.given, cut.coupling, each.scaling, each.found, [*each.warnings], each)
        for each in cut.boundaries
    ]
    if not transitions and cut.crossovers and not cut.failed:
        transitions = [Transition(cut.given, cut.coupling, crossover=cut.crossovers[0])]
    if not transitions:
        reasons = [f"{ONE_PHASE} {cut.only_phase}"] if cut.stretches else []
        transitions = [Transition(cut.given, cut.coupling, cut.scaling, warnings=reasons)]
    transitions[0].warnings += cut.warnings
    return transitions


def critical(
    run_file: Json | PathLike,
    out: PathLike | None = None,
    *,
    along: str | None = None,
    between: Sequence[float] | None = None,
    overrides: Overrides = (),
    omega: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> CriticalLine:
    """Finds the transitions, and writes critical.json, critical.csv and line.json into `out`.

    They lie `along` a coupling, by default mass2 or kappa. With `between`, all boundaries in that
    range are found, and otherwise that of the disordered phase.
    After `time_limit` seconds it raises StoppedError, and the same call goes on from there.
    """
    cuts = read_cuts(run_file, overrides, along, between, omega)
    folder = search_folder_for(run_file, out, "critical")
    simulated = run_searches([*map(searching, cuts)], folder, device, threads, time_limit, quiet)
    transitions = [each for cut in cuts for each in transitions_of(cut)]
    line = CriticalLine(folder, cuts[0].coupling, transitions, simulated)
    line.write()
    return line
