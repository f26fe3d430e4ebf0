"""Places a figure's panels, and turns their axes into plain marks and texts.

Matplotlib's own layout and axes work out and measure every tick a dozen times for each file, which
takes longer than drawing the data. Panels here form a plain grid, so one look at each is enough.
Lengths are in inches.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import TICKDOWN, TICKLEFT, TICKRIGHT
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation, Transform

from .labels import FONT_POINTS, SMALL_FONT_POINTS, plain, typeset

GAP = 0.04
TICK = 0.07  # A tick mark and the space before its label.
OVERHANG = 0.09  # Of the last label of the x axis.
BAR_WIDTH = 0.08
LONG_TITLE = 24  # letters
TICK_FONT_POINTS = 8
LINE_POINTS = 0.6
MOST_ZEROS = 3
MOST_MINOR_LABELS = 5  # Of more, only 0.3, 3, 30 and so on keep theirs.


def _decimal(label: str) -> str:
    """A logarithmic axis's label as a decimal where that is short: maths is slow to typeset."""
    pattern = r"\$\\mathdefault\{(-?)(?:([\d.]+)\\times)?(?:10\^\{(-?\d+)\}|0)\}\$"
    if not (found := re.fullmatch(pattern, label)):
        return label
    sign, factor, power = found.groups()
    if power and abs(int(power)) > MOST_ZEROS:
        return label
    value = float(f"{sign}{factor or 1}e{power}") if power else 0
    return f"{value:g}".replace("-", "\N{MINUS SIGN}")


def _power_of_ten(offset: str) -> str:
    """The factor and the offset that an axis has taken out of its labels."""
    maths = re.sub(r"e(\N{MINUS SIGN}?\d+)", r"\\times10^{\1}", offset)
    return offset if maths == offset else "$" + re.sub(r"^1(?=\\)", "", maths) + "$"


def _height(text: Text) -> float:
    lines = len(text.get_text().splitlines())
    return 1.25 * float(text.get_fontsize()) / 72 * lines


def _ticks(axis: Axis) -> dict[float, str]:
    """The labels of the ticks that are in view, by their place as a share of the axis."""
    scale = axis.get_transform()
    start, end = scale.transform(np.array(axis.get_view_interval()))
    ticks: dict[float, str] = {}
    for places, formatter in (
        (axis.get_minorticklocs(), axis.get_minor_formatter()),
        (axis.get_majorticklocs(), axis.get_major_formatter()),
    ):
        if sum(map(bool, ticks.values())) > MOST_MINOR_LABELS:
            ticks = {share: text if r"{3\times" in text else "" for share, text in ticks.items()}
        shares = (scale.transform(np.array(places, dtype=float)) - start) / (end - start)
        for share, label in zip(shares, formatter.format_ticks(list(places)), strict=True):
            if -1e-9 <= share <= 1 + 1e-9:
                ticks[share] = label
    decimals = {share: _decimal(label) for share, label in ticks.items()}
    return ticks if any("$" in label for label in decimals.values()) else decimals


@dataclass
class _Edge:
    """The side of a panel along which an axis runs. `mark` points away from the panel."""

    axes: Axes
    mark: Any

    def _at(self, share: Any) -> tuple[Any, Any]:
        across = np.full_like(share, self.mark == TICKRIGHT, dtype=float)[()]
        return (share, across) if self.mark == TICKDOWN else (across, share)

    def _moved_out(self, distance: float) -> Transform:
        shift = {TICKDOWN: (0, -distance), TICKLEFT: (-distance, 0), TICKRIGHT: (distance, 0)}
        inches = self.axes.figure.dpi_scale_trans
        return self.axes.transAxes + ScaledTranslation(*shift[self.mark], inches)

    def _write(self, words: str, like: Text, share: float, distance: float, **style: Any) -> Text:
        text = Text(*self._at(share), words)
        text.update_from(like)
        text.set(transform=self._moved_out(distance), visible=True, clip_on=False, **style)
        text.set(rotation_mode=like.get_rotation_mode())
        self.axes.add_artist(text)
        return text

    def draw(self) -> tuple[float, float]:
        """Replaces the axis. Returns the room that it needs beside the panel, and above it."""
        axis = self.axes.xaxis if self.mark == TICKDOWN else self.axes.yaxis
        ticks, sample = _ticks(axis), axis.get_major_ticks(1)[0]
        for labelled, length in ((True, 3), (False, 1.7)):
            if shares := [share for share, label in ticks.items() if bool(label) == labelled]:
                marks = Line2D(*self._at(shares), linestyle="", marker=self.mark, ms=length)
                marks.set(transform=self.axes.transAxes, clip_on=False, mew=LINE_POINTS)
                marks.set_color(sample.tick1line.get_color())
                self.axes.add_artist(marks)
        like = sample.label2 if self.mark == TICKRIGHT else sample.label1
        typeset(like, TICK_FONT_POINTS)
        length = self.axes.bbox.size[int(self.mark != TICKDOWN)] / self.axes.figure.dpi
        letters = max(len(plain(axis.label.get_text())), 1)
        typeset(axis.label, FONT_POINTS if letters < 17 * length else SMALL_FONT_POINTS)
        texts = [self._write(label, like, share, TICK) for share, label in ticks.items() if label]
        if self.mark == TICKDOWN:
            reach = TICK + max(map(_height, texts), default=0) + GAP / 2
        else:
            longest = sorted(texts, key=lambda text: len(text.get_text()))[-1:]
            pixels = sum(text.get_window_extent().width for text in longest)
            reach = TICK + pixels / self.axes.figure.dpi + GAP
        if axis.label.get_text():
            self._write(axis.label.get_text(), axis.label, 0.5, reach)
        beside, above = reach + _height(axis.label), 0.0
        if power := _power_of_ten(axis.get_major_formatter().get_offset()):
            if self.mark == TICKDOWN:
                beside = max(
                    beside, reach + _height(self._write(power, like, 1, reach, ha="right"))
                )
            else:
                above = _height(self._write(power, like, 1.01, 0, ha="left", va="bottom"))
        axis.set_visible(False)
        return beside, above


@dataclass
class _Panel:
    axes: Axes
    bar: Axes | None
    rows: range
    columns: range

    def draw_axes(self) -> tuple[float, float, float, float]:
        """Returns the room that they need: left, right, below and above."""
        left, power = _Edge(self.axes, TICKLEFT).draw()
        below, _ = _Edge(self.axes, TICKDOWN).draw()
        right = OVERHANG
        if self.bar:
            beside, bar_power = _Edge(self.bar, TICKRIGHT).draw()
            right, power = GAP + BAR_WIDTH + beside, max(power, bar_power)
            self.bar.xaxis.set_visible(False)
            self.bar.set_title("", y=1)
        # A title with a given height is not placed again. A long one must clear the power of ten.
        title = self.axes.title
        lift = power if len(title.get_text()) > LONG_TITLE else 0
        style: dict[str, Any] = {"fontsize": title.get_fontsize(), "color": title.get_color()}
        self.axes.set_title(title.get_text(), y=1, pad=4 + 72 * lift, **style)
        typeset(title, TICK_FONT_POINTS if len(title.get_text()) > LONG_TITLE else FONT_POINTS)
        above = max(_height(title) + lift, power)
        return left + GAP, right + GAP, below + GAP, above + 2 * GAP

    def place(self, left: float, bottom: float, width: float, height: float) -> None:
        inches = np.tile(self.axes.figure.bbox.size, 2) / self.axes.figure.dpi
        self.axes.set_position(tuple(np.array([left, bottom, width, height]) / inches))
        if self.bar:
            box = self.axes.get_position()  # A picture's aspect may have shrunk it.
            beside = box.x1 + GAP / inches[0]
            self.bar.set_box_aspect(None)
            self.bar.set_position((beside, box.y0, BAR_WIDTH / inches[0], box.height))


def _panels(figure: Figure) -> list[_Panel]:
    bars = {
        axes: drawn.colorbar.ax
        for axes in figure.axes
        for drawn in (*axes.images, *axes.collections)
        if drawn.colorbar
    }
    return [
        _Panel(axes, bars.get(axes), place.rowspan, place.colspan)
        for axes in figure.axes
        if axes not in bars.values() and (place := axes.get_subplotspec())
    ]


def _restyle(figure: Figure) -> None:
    """The fonts of what the panels hold, and the widths of their lines."""
    for text in (*figure.texts, *(text for axes in figure.axes for text in axes.texts)):
        typeset(text)
    for legend in filter(None, (*figure.legends, *(axes.get_legend() for axes in figure.axes))):
        for text in (legend.get_title(), *legend.get_texts()):
            typeset(text, SMALL_FONT_POINTS)
    for spine in (spine for axes in figure.axes for spine in axes.spines.values()):
        spine.set_linewidth(LINE_POINTS)
    for line in (line for axes in figure.axes for line in axes.lines):
        line.set_linewidth(min(line.get_linewidth(), 2 * LINE_POINTS))


def lay_out(figure: Figure) -> None:
    """For a figure whose content is complete. Its legend and its title get strips of their own."""
    _restyle(figure)
    panels = _panels(figure)
    width, height = figure.get_size_inches()
    floor = max((each.get_window_extent().y1 / figure.dpi for each in figure.legends), default=0)
    ceiling = height - sum(_height(text) + GAP for text in figure.texts)
    wide = width / max(panel.columns.stop for panel in panels)
    high = (ceiling - floor) / max(panel.rows.stop for panel in panels)
    # The number of ticks depends on the panel's size, so it first gets a typical one.
    for panel in panels:
        panel.place(0, 0, 0.8 * wide * len(panel.columns), 0.8 * high * len(panel.rows))
    needed = np.array([panel.draw_axes() for panel in panels])
    # Panels that share an edge of the grid share their margin there.
    edges = np.array([(p.columns.start, p.columns.stop, p.rows.stop, p.rows.start) for p in panels])
    for panel, own in zip(panels, edges, strict=True):
        left, right, below, above = np.where(edges == own, needed, 0).max(axis=0)
        panel.place(
            panel.columns.start * wide + left,
            ceiling - panel.rows.stop * high + below,
            max(wide * len(panel.columns) - left - right, GAP),
            max(high * len(panel.rows) - below - above, GAP),
        )
