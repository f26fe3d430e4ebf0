"""Tables and progress bars for notebooks."""

import sys
import warnings
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

# Work that ends sooner shows no bar.
DELAY_SECONDS = 0.5


def html_row(cells: Iterable[object], tag: str = "td", attributes: str = "") -> str:
    return f"<tr{attributes}>{''.join(f'<{tag}>{escape(str(c))}</{tag}>' for c in cells)}</tr>\n"


def html_table(
    header: Sequence[object],
    rows: Iterable[Iterable[object]],
    caption: str = "",
    notes: Iterable[str] = (),
) -> str:
    """A table with a list of notes under it. All of them are plain text."""
    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    body = "".join(map(html_row, rows))
    table = f"<table>{title}<thead>{html_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{table}{items and f"<ul>{items}</ul>"}</div>'
    )


def has_live_output() -> bool:
    """Whether standard error is a terminal or a notebook's cell, rather than a log."""
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel.")


def progress_bar(
    total: float | None, description: str, *, unit: str = "it", quiet: bool = False
) -> Any:
    """A tqdm bar, for use in a `with` statement. It is a widget if ipywidgets is installed."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm

    return tqdm(
        total=total,
        desc=description,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        delay=DELAY_SECONDS,
        leave=False,
        disable=quiet or not has_live_output(),
    )
