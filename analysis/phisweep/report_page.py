"""The report: one HTML file that holds its figures."""

import base64
import re
from collections.abc import Iterable, Sequence
from functools import partial
from html import escape
from pathlib import Path
from urllib.parse import quote

from . import report_tables
from .aliases import PathLike
from .errors import InputError
from .files import write_text
from .phases import phases_of
from .plots.canvas import quietly, save
from .point import Point
from .processes import run_all
from .report_figures import (
    ReportFigure,
    phase_figures,
    point_figures,
    points_to_detail,
    scan_figures,
)
from .results import Results, as_results
from .run_files import run_file_text

MOST_ROWS, COLUMNS = report_tables.MOST_ROWS, report_tables.COLUMNS  # The released names.
MOST_WARNINGS = 30
MOST_NAMED_POINTS = 20
MOST_RUN_FILE_CHARACTERS = 20_000

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 80rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
nav a { margin-right: 1rem }
.quiet, figcaption { color: #555 }
.warning, .clean { padding: .5rem .8rem; margin: .5rem 0; border-left: 4px solid }
.warning { border-color: #b3261e; background: #fdf0ef }
.clean { border-color: #2e7d32; background: #eff7ef }
figure { margin: 1.5rem 0 }
img { max-width: 100% }
.scroll { max-height: 32rem; overflow: auto; border: 1px solid #ddd }
table { border-collapse: collapse; width: 100%; font-size: .9rem; white-space: nowrap;
        font-variant-numeric: tabular-nums }
th, td { padding: .15rem .7rem; text-align: left }
th { position: sticky; top: 0; background: #eee }
tr.doubtful { background: #fdf0ef }
pre { margin: .5rem }
"""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _warning_box(html: str) -> str:
    return f'<div class="warning">{html}</div>'


def _warnings(results: Results) -> str:
    """Warnings that differ only in their numbers are shown once."""
    kinds: dict[str, tuple[str, list[str]]] = {}
    for text, ids in results.warnings.items():
        kinds.setdefault(re.sub(r"\b\d[\d.e+-]*", "#", text), (text, []))[1].extend(ids)
    parts = []
    for text, ids in sorted(kinds.values(), key=lambda kind: -len(kind[1]))[:MOST_WARNINGS]:
        more = len(ids) - MOST_NAMED_POINTS
        named = ", ".join(ids[:MOST_NAMED_POINTS]) + (f", and {more:,} more" if more > 0 else "")
        where = f"at {len(ids):,} of {_count(len(results), 'point')}"
        details = f"<details><summary>{where}</summary>{escape(named)}</details>"
        parts.append(_warning_box(escape(text) + (details if len(results) > 1 else "")))
    if len(kinds) > MOST_WARNINGS:
        parts.append("<p>There are more in summary.csv.</p>")
    if not kinds:
        parts.append('<p class="clean">No point has a warning.</p>')
    if remarks := list(results.remarks)[:MOST_WARNINGS]:
        items = "".join(f"<li>{escape(text)}</li>" for text in remarks)
        parts.append(f'<ul class="quiet">{items}</ul>')
    return "".join(parts)


@quietly()
def _figure(figure: ReportFigure, folder: Path) -> str:
    caption = escape(figure.caption)
    try:
        image = save(figure.draw(), folder / "report" / figure.name, ".csv", figure.draft)
    except InputError as error:
        return f'<p class="quiet">{caption} Not drawn: {escape(str(error))}.</p>'
    data = base64.b64encode(image.read_bytes()).decode()
    kinds = ("png", "pdf", "csv")
    links = [f'<a href="report/{quote(figure.name)}.{k}">{k.upper()}</a>' for k in kinds]
    return (
        f'<figure><img alt="{caption}" src="data:image/png;base64,{data}">'
        f"<figcaption>{caption} {' '.join(links)}</figcaption></figure>\n"
    )


def _figures(groups: Sequence[Iterable[ReportFigure]], folder: Path) -> list[str]:
    """The HTML of each group. The figures of all are drawn side by side."""
    jobs = [[partial(_figure, figure, folder) for figure in group] for group in groups]
    drawn = iter(run_all([job for group in jobs for job in group]))
    return ["".join(next(drawn) for _ in group) for group in jobs]


def _details(point: Point, reason: str, figures: str) -> str:
    heading = f"<h3>{escape(point.id)}</h3>" if point.id != "point" else ""
    heading += f'<p class="quiet">This point {reason}.</p>' if reason else ""
    if heading and point.samples and point.stationary:
        phase = phases_of([point])[point]
        heading += f"<p><b>{escape(str(phase))}</b>: {escape(phase.reasons)}.</p>"
    if heading:
        heading += "".join(_warning_box(escape(text)) for text in point.warnings)
    return heading + figures


def _run_file(results: Results) -> str:
    text = run_file_text(results.record["run_file"])
    if len(text) > MOST_RUN_FILE_CHARACTERS:
        text = text[:MOST_RUN_FILE_CHARACTERS] + "\n... (the rest is in run.json)"
    return f'<div class="scroll" tabindex="0"><pre>{escape(text)}</pre></div>'


def report(
    results: Results | PathLike, out: PathLike | None = None, points: Sequence[str] = ()
) -> Path:
    """Writes report.html, and its figures into report/. `points` are ids to show in detail."""
    results = as_results(results)
    folder = results.folder if out is None else Path(out)
    detailed = {results.point(id=id_): "" for id_ in points} or points_to_detail(results)
    # This also judges the phases once, before the processes that draw are forked.
    phases = report_tables.phases_table(results)
    if has_phases := any(point.samples and point.stationary for point in results):
        report_tables.write_phases(results, folder / "report/evidence.csv")
    # A point that the report chose as a sample has a reason.
    own = [point_figures(point, draft=bool(reason)) for point, reason in detailed.items()]
    groups = [scan_figures(results), phase_figures(results), *own]
    scan, diagrams, *of_points = _figures(groups, folder)
    details = "".join(map(_details, detailed, detailed.values(), of_points))
    if 0 < len(detailed) < len(results):
        details = "<p>For other points, run the report with <code>--point ID</code>.</p>" + details
    sections = {
        "Warnings": _warnings(results),
        "Phases": diagrams + phases if has_phases else "",
        "Results": report_tables.results_table(results),
        "Scan": scan,
        "Details": details,
        "Run file": _run_file(results),
    }
    anchors = {name: name.lower().replace(" ", "-") for name, body in sections.items() if body}
    title = escape(results.folder.resolve().name)
    count = _count(len(results), "point")
    if not results.finished:
        count += f", {sum(point.finished for point in results):,} finished"
    facts = f"{count} · phisweep {results.record['version']} · {results.record['device']}"
    links = " ".join(f'<a href="#{to}">{name}</a>' for name, to in anchors.items())
    page = [
        '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}: phisweep report</title><style>{_STYLE}</style></head><body>",
        f'<h1>{title}</h1><p class="quiet">{escape(facts)}</p>',
        f"<nav>{links}</nav>",
        *(f'<h2 id="{to}">{name}</h2>\n{sections[name]}' for name, to in anchors.items()),
        "</body></html>\n",
    ]
    write_text(folder / "report.html", "\n".join(page))
    return folder / "report.html"
