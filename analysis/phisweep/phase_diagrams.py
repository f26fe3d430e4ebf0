"""A phase diagram in two couplings: one is scanned, and boundaries are found along the other."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from .action_keys import flattened
from .aliases import Json, PathLike
from .critical_line import ONE_PHASE, CriticalLine, searching, transitions_of
from .cuts import Cut, read_cuts
from .disorder_line import find_disorder_points
from .display import html_table
from .errors import InputError
from .estimate import with_error
from .phase_boundary import Located
from .phases import POLARISED
from .search_runs import run_searches, search_folder_for
from .simulator import Overrides
from .tables import text_table, write_csv
from .transition_search import Search
from .trial_phases import DISORDERED, MODULATED, UNIFORM, model_of

DISORDER_LINE = "disorder line"
PHASES = (DISORDERED, POLARISED, UNIFORM, MODULATED)


class Mark(NamedTuple):
    """A point of one line. `line` names the two phases, or is the disorder line or a source."""

    line: str
    x: float
    mean: float
    error: float
    order: str = ""
    period: tuple[float, float] | None = None


@dataclass
class PhaseDiagram:
    """`cuts` are in rising order of the `scanned` coupling, which is x."""

    scanned: str
    cuts: list[Cut]
    critical: CriticalLine
    disorder_line: list[Mark]
    compared: list[Mark] = field(default_factory=list)

    def x(self, cut: Cut) -> float:
        return flattened(cut.given[-1]["action"])[self.scanned]

    @property
    def boundaries(self) -> list[Mark]:
        return [
            Mark(line, self.x(cut), each.found.mean, each.found.error, each.order, each.period)
            for cut in self.cuts
            for each in cut.boundaries
            for line in ["-".join(sorted(each.phases, key=PHASES.index))]
        ]

    @property
    def marks(self) -> list[Mark]:
        return [*sorted(self.boundaries), *self.disorder_line, *self.compared]

    @property
    def warnings(self) -> list[str]:
        """A cut through a single phase is no failure here."""
        return [each for each in self.critical.warnings if ONE_PHASE not in each]

    def __str__(self) -> str:
        return text_table(*self._table())

    def _repr_html_(self) -> str:
        return html_table(*self._table(), notes=self.warnings)

    def _table(self) -> tuple[list[str], list[list[str]]]:
        rows = [
            [line, f"{x:g}", with_error(mean, error), order, with_error(*period) if period else ""]
            for line, x, mean, error, order, period in self.marks
        ]
        return ["line", self.scanned, self.critical.coupling, "order", "period"], rows

    def write(self) -> None:
        self.critical.write()
        header = ["line", self.scanned, self.critical.coupling, "error", "order"]
        rows = [[*each[:-1], *(each.period or ("", ""))] for each in self.marks]
        path = self.critical.folder / "phase-diagram.csv"
        write_csv(path, [*header, "period", "period_error"], rows)


def _scanned_coupling(cuts: Sequence[Cut]) -> str:
    actions = [flattened(cut.given[-1]["action"]) for cut in cuts]
    keys = [key for key in set().union(*actions) if len({each.get(key) for each in actions}) > 1]
    if len(keys) != 1 or len(
        {each.get(keys[0], actions[0].get(keys[0])) for each in actions}
    ) < len(cuts):
        raise InputError(
            f"a phase diagram needs a scan of one coupling besides {cuts[0].coupling}, and of "
            f"nothing else but the size; this has {' and '.join(sorted(keys)) or 'none'}"
        )
    return keys[0]


def _read_compared(path: Path, scanned: str, coupling: str) -> list[Mark]:
    try:
        with path.open(newline="", encoding="utf-8-sig") as file:
            marks = [
                Mark(
                    row.get("source") or path.stem,
                    float(row[scanned]),
                    float(row[coupling]),
                    float(row["error"]),
                )
                for row in csv.DictReader(file, skipinitialspace=True)
            ]
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (KeyError, TypeError, ValueError, csv.Error):
        marks = []
    if not marks or not all(math.isfinite(x.x + x.mean + x.error) and x.error >= 0 for x in marks):
        raise InputError(f"{path}: must be CSV with numbers under {scanned}, {coupling} and error")
    return marks


def _with_disorder_points(cut: Cut, found: list[Located]) -> Search[None]:
    yield from searching(cut)
    for place, (phase, low, high) in enumerate(cut.stretches):
        settings = cut.at((low + high) / 2)
        # The stretch is known to be disordered only well clear of its boundaries.
        margins = [0, *(2 * each.found.error for each in cut.boundaries), 0]
        first, last = low + margins[place], high - margins[place + 1]
        if phase == DISORDERED and model_of(settings).lambda_ > 0 and first < last:
            near, far = (first, last) if place > 0 else (last, first)
            try:
                found += yield from find_disorder_points(settings, cut.coupling, near, far)
            except InputError as error:
                cut.warnings.append(f"no disorder line: {error}")


def phase_diagram(
    run_file: Json | PathLike,
    out: PathLike | None = None,
    *,
    between: Sequence[float],
    along: str | None = None,
    compare: PathLike | None = None,
    overrides: Overrides = (),
    omega: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> PhaseDiagram:
    """Like `critical`, and also finds the disorder line and writes phase-diagram.csv.

    `compare` is a CSV file of other people's values, with the two couplings, `error` and `source`.
    """
    cuts = read_cuts(run_file, overrides, along, between, omega)
    scanned, coupling = _scanned_coupling(cuts), cuts[0].coupling
    cuts.sort(key=lambda cut: flattened(cut.given[-1]["action"])[scanned])
    compared = _read_compared(Path(compare).expanduser(), scanned, coupling) if compare else []
    folder = search_folder_for(run_file, out, "phase-diagram")
    found: list[list[Located]] = [[] for _ in cuts]
    searches = [*map(_with_disorder_points, cuts, found)]
    simulated = run_searches(searches, folder, device, threads, time_limit, quiet)
    transitions = [each for cut in cuts for each in transitions_of(cut)]
    line = CriticalLine(folder, coupling, transitions, simulated)
    diagram = PhaseDiagram(scanned, cuts, line, [], compared)
    for cut, points in zip(cuts, found, strict=True):
        diagram.disorder_line += [
            Mark(DISORDER_LINE, diagram.x(cut), x.mean, x.error) for x in points
        ]
    diagram.write()
    return diagram
