"""The report's tables of results and of phases."""

from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

from .display import html_row, short
from .estimate import with_error
from .phases import Phase, phases_of
from .point import Point
from .results import Results
from .tables import write_csv

MOST_ROWS = 1000
COLUMNS = ("energy", "phi2", "abs_m", "susceptibility", "binder", "xi")
OPTIONAL_COLUMNS = ("modulation2", "modulation_binder", "round_trips")


def _table(header: Sequence[str], rows: Iterable[str]) -> str:
    table = f"<table>{html_row(header, 'th')}{''.join(rows)}</table>"
    return f'<div class="scroll" tabindex="0">{table}</div>'


def _parameters(results: Results, number: int) -> list[object]:
    return [short(results.labels[key][number]) for key in results.scanned]


def _result(point: Point, phase: Phase, name: str) -> str:
    if point.ramp or name not in point.observables or not phase.has_meaning(name):
        return "-"
    mean, error, _ = point[name]
    return f"{mean:.0f}" if name == "round_trips" else with_error(mean, error)


def results_table(results: Results) -> str:
    phases = phases_of(results)
    recorded = {name for point in results for name in point.observables}
    names = [*COLUMNS, *(name for name in OPTIONAL_COLUMNS if name in recorded)]
    named = any(point.samples and point.stationary for point in results)
    rows = []
    for number, point in enumerate(results.points[:MOST_ROWS]):
        cells = _parameters(results, number) + [phases[point]] * named
        cells += [_result(point, phases[point], name) for name in names]
        timed = point.observables and not point.ramp
        cells.append(f"{point['m2'].tau:.1f}".replace("nan", "-") if timed else "-")
        cells += [point.summary.get("measurements", 0), len(point.warnings) or ""]
        why = escape("\n".join(point.warnings))
        rows.append(html_row(cells, attributes=f' class="doubtful" title="{why}"' if why else ""))
    header = [*results.scanned, *["phase"] * named, *names, "tau(m2)", "measurements", "warnings"]
    notes = {
        "A dash marks a result that does not exist, or that means nothing in that phase.": named,
        "A ramp has no equilibrium means. Its figures give means at each time.": any(
            point.ramp for point in results
        ),
        "The results of multicanonical points are canonical, and their tau is that of the "
        "weighted series.": any(point.multicanonical for point in results),
        f"These are the first {MOST_ROWS:,} points; summary.csv has them all.": results.points[
            MOST_ROWS:
        ],
    }
    return _table(header, rows) + "".join(f"<p>{note}</p>" for note, due in notes.items() if due)


def write_phases(results: Results, path: Path) -> None:
    rows = [
        [
            point.id,
            *(results.labels[key][number] for key in results.scanned),
            phase.name,
            phase.period,
            phase.reasons,
        ]
        for number, (point, phase) in enumerate(phases_of(results).items())
    ]
    write_csv(path, ["point", *results.scanned, "phase", "period", "evidence"], rows)


def phases_table(results: Results) -> str:
    """How many points each phase has, and under that the evidence for each point."""
    phases = list(phases_of(results).values())
    if len(phases) == 1:
        return f"<p><b>{escape(str(phases[0]))}</b>: {escape(phases[0].reasons)}.</p>"
    counts = Counter(phase.name for phase in phases).most_common()
    rows = (
        html_row([*_parameters(results, number), phase, phase.reasons])
        for number, phase in enumerate(phases[:MOST_ROWS])
    )
    return (
        f"<p>{'; '.join(f'{name}: {count:,}' for name, count in counts)}.</p>"
        '<details><summary>The evidence for each point (<a href="report/evidence.csv">CSV</a>)'
        f"</summary>{_table([*results.scanned, 'phase', 'evidence'], rows)}</details>"
    )
