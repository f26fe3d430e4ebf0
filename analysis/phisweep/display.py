"""Tables and progress bars for notebooks."""

import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from operator import attrgetter
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)

# Work that ends sooner shows no bar.
DELAY_SECONDS = 0.5
MOST_ROWS = 200
MOST_NOTES = 20


def html_row(cells: Iterable[object], tag: str = "td", attributes: str = "") -> str:
    return f"<tr{attributes}>{''.join(f'<{tag}>{escape(str(c))}</{tag}>' for c in cells)}</tr>\n"


def html_table(
    header: Sequence[object],
    rows: Iterable[Iterable[object]],
    caption: str = "",
    notes: Iterable[str] = (),
) -> str:
    """A table with a list of notes under it. All of them are plain text, and cut short if long."""
    rows, notes = list(rows), list(notes)
    if hidden := notes[MOST_NOTES:]:
        notes[MOST_NOTES:] = [f"There are {len(hidden):,} more notes."]
    if rows[MOST_ROWS:]:
        notes.append(f"These are the first {MOST_ROWS} of {len(rows):,} rows.")
    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    body = "".join(map(html_row, rows[:MOST_ROWS]))
    table = f"<table>{title}<thead>{html_row(header, 'th')}</thead><tbody>{body}</tbody></table>"
    items = "".join(f"<li>{escape(note)}</li>" for note in notes)
    # The classes keep MathJax from reading the text between two dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{table}{items and f"<ul>{items}</ul>"}</div>'
    )


def short(value: object) -> object:
    """A float without the noise of its last digits."""
    return f"{value:.8g}" if isinstance(value, float) else value


def shown_as_table(*attributes: str) -> Callable[[Kind], Kind]:
    """Has a notebook show these attributes, such as "fit.quality", and any `warnings`."""

    def as_html(result: Any) -> str:
        values = {name.partition(".")[0]: attrgetter(name)(result) for name in attributes}
        rows = [(name, short(value)) for name, value in values.items() if value is not None]
        return html_table(
            ("", "value"), rows, type(result).__name__, getattr(result, "warnings", ())
        )

    def decorate(kind: Kind) -> Kind:
        kind._repr_html_ = as_html  # type: ignore[attr-defined]
        return kind

    return decorate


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

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # Its thread would outlive the bar, and keep reports from forking.

    return Bar(
        total=total,
        desc=description,
        unit=unit,
        unit_scale=total is None or total >= 10_000,
        miniters=0,
        delay=DELAY_SECONDS,
        leave=False,
        disable=quiet or not has_live_output(),
    )
