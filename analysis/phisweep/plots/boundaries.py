"""The figure of a phase diagram that a search has found."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import ndimage

from ..phase_boundary import CONTINUOUS, FIRST_ORDER, UNDECIDED
from ..phase_diagrams import Mark, PhaseDiagram
from ..phases import POLARISED
from ..trial_phases import DISORDERED, MODULATED, UNIFORM
from .canvas import DOTS_PER_INCH, PAGE_INCHES, PANEL_INCHES, dots, label, legend, legend_below

TINTS = {UNIFORM: "#dcebf5", MODULATED: "#fbe8d3"}
COLOURS = {
    f"{DISORDERED}-{UNIFORM}": "#0b5394",
    f"{DISORDERED}-{MODULATED}": "#c55a00",
    f"{UNIFORM}-{MODULATED}": "#6a3d9a",
    f"{POLARISED}-{UNIFORM}": "#3d85c6",
    f"{POLARISED}-{MODULATED}": "#e08a2e",
    f"{POLARISED}-{POLARISED}": "#a61c3c",
    f"{UNIFORM}-{UNIFORM}": "#741b47",
}
MARKERS: dict[str, dict[str, Any]] = {
    CONTINUOUS: {"fmt": "o", "markerfacecolor": "white"},
    FIRST_ORDER: {"fmt": "s"},
    UNDECIDED: {"fmt": "D", "markerfacecolor": "0.75"},
}


def _marks(axes: Axes, marks: list[Mark], **style: Any) -> None:
    if marks:
        dots(axes, *zip(*((x.x, x.mean, x.error) for x in marks), strict=True), **style)


def _outline(diagram: PhaseDiagram, phase: str) -> list[list[tuple[float, float]]]:
    """The phase's polygons. One that the next cut lacks narrows to that cut's nearest boundary."""
    polygons = []
    for pair in itertools.pairwise(cut for cut in diagram.cuts if cut.stretches):
        for here, there in (pair, pair[::-1]):
            for low, high in (ends for name, *ends in here.stretches if name == phase):
                same = [ends for name, *ends in there.stretches if name == phase]
                tips = [[end, end] for _, *ends in there.stretches for end in ends]
                below, above = min(same or tips, key=lambda ends: abs(sum(ends) - low - high))
                near, far = diagram.x(here), diagram.x(there)
                polygons.append([(near, low), (far, below), (far, above), (near, high)])
    return polygons


def _name_phases(axes: Axes, diagram: PhaseDiagram) -> None:
    """Each name goes where its phase is furthest from the others and from the frame."""
    cuts = [cut for cut in diagram.cuts if cut.stretches]
    grid = np.linspace(0, 1, 41)
    xs, ys = (low + (high - low) * grid for low, high in (axes.get_xlim(), axes.get_ylim()))
    nearest = [min(cuts, key=lambda cut: abs(diagram.x(cut) - x)) for x in xs]
    phases = np.array(
        [
            [next((p for p, _, high in cut.stretches if y <= high), "") for y in ys]
            for cut in nearest
        ]
    )
    spiral = cuts[0].given[-1]["lattice"]["components"] > 1
    for phase in {*phases.ravel()} - {""}:
        room = ndimage.distance_transform_edt(np.pad(phases == phase, 1), (1, 2.5))[1:-1, 1:-1]
        x, y = np.unravel_index(np.argmax(room), room.shape)
        name = phase if phase != MODULATED else "spiral" if spiral else "striped"
        axes.text(xs[x], ys[y], name, ha="center", va="center", style="italic", color="0.25")


def _draw_plane(axes: Axes, diagram: PhaseDiagram) -> None:
    for phase, tint in TINTS.items():
        for polygon in _outline(diagram, phase):
            axes.fill(*zip(*polygon, strict=True), color=tint, linewidth=0.5, zorder=0)
    for line, colour in COLOURS.items():
        marks = [each for each in diagram.boundaries if each.line == line]
        for one, other in _neighbours(diagram, marks):
            axes.plot([one.x, other.x], [one.mean, other.mean], color=colour, linewidth=1)
        for order, style in MARKERS.items():
            _marks(axes, [x for x in marks if x.order == order], color=colour, **style)
    for order, style in MARKERS.items():
        if any(each.order == order for each in diagram.boundaries):
            dots(axes, [], [], [], color="0.2", label=order, **style)
    _marks(axes, diagram.disorder_line, fmt="^--", color="#1b7f4b", label="disorder line")
    for source in dict.fromkeys(each.line for each in diagram.compared):
        marks = [each for each in diagram.compared if each.line == source]
        _marks(
            axes,
            marks,
            fmt="x",
            markersize=5.5,
            markeredgewidth=0.7,
            color="black",
            label=label(source),
            zorder=1.5,
        )
    axes.set(xlabel=label(diagram.scanned), ylabel=label(diagram.critical.coupling))


def _neighbours(diagram: PhaseDiagram, marks: list[Mark]) -> list[tuple[Mark, Mark]]:
    """Each mark with the nearest one on the next cut."""
    following = dict(itertools.pairwise(map(diagram.x, diagram.cuts)))
    return [
        (one, min(others, key=lambda other: abs(other.mean - one.mean)))
        for one in marks
        if (others := [each for each in marks if each.x == following.get(one.x)])
    ]


def _draw_periods(axes: Axes, diagram: PhaseDiagram) -> None:
    for line, colour in COLOURS.items():
        periods = [
            Mark(line, x.x, *x.period) for x in diagram.boundaries if x.line == line and x.period
        ]
        name = f"next to the {line.partition('-')[0]} phase"
        _marks(axes, periods, fmt="s-", color=colour, label=name)
    axes.set(xlabel=label(diagram.scanned), ylabel=r"period $2\pi/|k|$, in sites")
    legend(axes)


def phase_diagram_figure(diagram: PhaseDiagram) -> Figure:
    """The whole plane. With modulated order, also its edge enlarged, and the periods."""
    edge = [each for each in diagram.boundaries if each.line.startswith(DISORDERED)]
    modulated = any(each.period for each in diagram.boundaries)
    figure = Figure(
        (PAGE_INCHES, 4) if modulated else PANEL_INCHES, DOTS_PER_INCH, layout="constrained"
    )
    grid = figure.add_gridspec(2, 1 + modulated)
    whole = figure.add_subplot(grid[:, 0])
    _draw_plane(whole, diagram)
    ends = [diagram.x(diagram.cuts[end]) for end in (0, -1)]
    margin = (ends[1] - ends[0]) / 60
    whole.set(xlim=(ends[0] - margin, ends[1] + margin), ylim=diagram.cuts[0].between)
    _name_phases(whole, diagram)
    legend_below(figure, whole)
    if not modulated:
        return figure
    _draw_periods(figure.add_subplot(grid[1, 1] if len(edge) > 1 else grid[:, 1]), diagram)
    if len(edge) > 1:
        enlarged = figure.add_subplot(grid[0, 1])
        _draw_plane(enlarged, diagram)
        low, high = min(x.mean - x.error for x in edge), max(x.mean + x.error for x in edge)
        enlarged.set(xlim=whole.get_xlim(), ylim=(low - (high - low) / 4, high + (high - low) / 8))
    return figure
