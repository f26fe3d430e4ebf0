"""The phases of a scan's points."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from .. import phases
from ..aliases import Floats
from ..phases import Phase, phases_of
from ..results import Results
from .canvas import label, legend_below, panels, wants_log_axis
from .figure_data import describe

# The markers tell the phases apart without colour.
PHASE_STYLES = {
    phases.DISORDERED: ("#999933", "o"),
    phases.MOAT: ("#009e73", "^"),
    phases.UNIFORM: ("#0072b2", "s"),
    phases.QUASI_ORDERED: ("#0072b2", "p"),
    phases.POLARISED: ("#cc79a7", "P"),
    phases.STRIPED: ("#d55e00", "D"),
    phases.SPIRAL: ("#e69f00", "h"),
    phases.NEAR_TRANSITION: ("#000000", "*"),
    phases.UNDECIDED: ("#888888", "x"),
}
MOST_WRITTEN_PERIODS = 15  # Along either axis; more would run into each other.
INCHES = (4.6, 3.2)


def _edges(centres: Floats, logarithmic: bool) -> Floats:
    if logarithmic:
        return np.exp(_edges(np.log(centres), False))
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _tint_cells(axes: Axes, x: Floats, y: Floats, found: Sequence[Phase]) -> None:
    """On a grid, each point stands for the cell around it."""
    (xs, columns), (ys, rows) = (np.unique(each, return_inverse=True) for each in (x, y))
    if len(xs) * len(ys) > 2 * len(found) or min(len(xs), len(ys)) < 2:
        return
    colours = np.zeros((len(ys), len(xs), 4))
    for row, column, phase in zip(rows, columns, found, strict=True):
        if phase.name not in (phases.NEAR_TRANSITION, phases.UNDECIDED):
            colours[row, column] = to_rgba(PHASE_STYLES[phase.name][0], 0.2)
    edges = _edges(xs, axes.get_xscale() == "log"), _edges(ys, axes.get_yscale() == "log")
    cells = axes.pcolormesh(*edges, np.zeros(colours.shape[:2]), linewidth=0)
    cells.set_array(None)
    cells.set(facecolor=colours.reshape(-1, 4))


def _mark_phases(axes: Axes, x: Floats, y: Floats, found: Sequence[Phase]) -> None:
    crowd = max(len(set(x)), len(set(y)))
    periods = np.array([each.period or np.nan for each in found])
    for name, (colour, marker) in PHASE_STYLES.items():
        if (here := np.array([each.name == name for each in found])).any():
            size = np.clip(70 / crowd, 1.2, 4.5)
            (line,) = axes.plot(x[here], y[here], marker, color=colour, ms=size, label=name)
            describe(line, value=periods[here])
    modulated = np.flatnonzero(np.isfinite(periods))
    stride = -(-crowd // MOST_WRITTEN_PERIODS)
    xs, ys = np.unique(x[modulated])[::stride], np.unique(y[modulated])[::stride]
    for at in modulated[np.isin(x[modulated], xs) & np.isin(y[modulated], ys)]:
        axes.annotate(
            f"{periods[at]:.3g}",
            (x[at], y[at]),
            (4, 0),
            textcoords="offset points",
            size=6.5,
            va="center",
        )


def plane_figure(results: Results, x: str, y: str) -> Figure:
    """A marker for each point. Numbers are periods, in sites."""
    figure, (axes,) = panels(1)
    figure.set_size_inches(*INCHES)
    xs, ys = (np.array(results.labels[key], dtype=float) for key in (x, y))
    scales = ["log" if wants_log_axis(each) else "linear" for each in (xs, ys)]
    axes.set(xlabel=label(x), ylabel=label(y), xscale=scales[0], yscale=scales[1])
    found = list(phases_of(results).values())
    _tint_cells(axes, xs, ys, found)
    _mark_phases(axes, xs, ys, found)
    legend_below(figure, axes)
    return figure


def lines_figure(lines: Mapping[str, Results], x: str) -> Figure:
    """A row of markers for each line of the scan."""
    figure, (axes,) = panels(1)
    figure.set_size_inches(INCHES[0], 0.75 + 0.25 * len(lines))
    xs = np.concatenate([line.labels[x] for line in lines.values()], dtype=float)
    rows = np.repeat(np.arange(len(lines), dtype=float), [len(line) for line in lines.values()])
    found = [phase for line in lines.values() for phase in phases_of(line).values()]
    _mark_phases(axes, xs, rows, found)
    axes.set(xlabel=label(x), xscale="log" if wants_log_axis(xs) else "linear")
    axes.set_ylim(-0.7, len(lines) - 0.3)
    axes.set_yticks(range(len(lines)), [label(name) for name in lines])
    legend_below(figure, axes)
    return figure
