"""The warnings and figures that commands give."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Item = TypeVar("Item")

MOST_FIGURES = 24


def warn(*messages: str) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def save_figure(stem: Path, figure: "Figure") -> None:
    from .plots.canvas import save

    print(f"wrote {save(figure, stem)}", file=sys.stderr)


def save_figures(stem: Path, items: Mapping[str, Item], draw: Callable[[Item], "Figure"]) -> None:
    from .plots.canvas import label

    if len(items) > MOST_FIGURES:
        warn(f"only the first {MOST_FIGURES} of {len(items)} are drawn")
    for number, (title, item) in enumerate(list(items.items())[:MOST_FIGURES], 1):
        figure = draw(item)
        if len(items) > 1:
            figure.suptitle(label(title), fontsize="medium")
        save_figure(stem.with_name(f"{stem.name}-{number}") if len(items) > 1 else stem, figure)
