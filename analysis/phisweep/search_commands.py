"""The commands that search for phase boundaries."""

import contextlib
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator

from .command_output import save_figure, save_figures, warn
from .errors import PhisweepError


@contextlib.contextmanager
def _interrupted_by(*signals: signal.Signals) -> Iterator[None]:
    """Takes them like Ctrl-C, so that the simulator saves its work and does not run on alone."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in signals}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def critical(options: Namespace) -> None:
    from .critical_line import critical
    from .plots.scaling import line_figure, scaling_figure

    keys = ("omega", "device", "threads", "time_limit", "quiet")
    choices = {key: getattr(options, key) for key in keys}
    with _interrupted_by(signal.SIGTERM, signal.SIGUSR1):
        line = critical(options.run_file, options.out, overrides=options.set, **choices)
    print(line)
    for each in line.transitions:
        warn(*(f"{line.name(each)}: {warning}" for warning in each.warnings))
    searched = {line.name(t): (t.scaling, t.found) for t in line.transitions if t.scaling}
    save_figures(line.folder / "crossings", searched, lambda each: scaling_figure(*each))
    missing = sum(each.found is None for each in line.transitions)
    if missing < len(line.transitions):
        save_figure(line.folder / "line", line_figure(line))
        print(f"the line's run file is {line.folder / 'line.json'}", file=sys.stderr)
    if missing:
        raise PhisweepError(f"{missing} of {len(line.transitions)} transitions were not found")
