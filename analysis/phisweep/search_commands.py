"""The commands that choose and run their own points."""

import contextlib
import signal
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from .command_output import save_figure, save_figures, warn
from .doubts import code_of
from .errors import PhisweepError
from .estimate import with_error
from .tables import text_table


@contextlib.contextmanager
def _interrupted_by(*signals: signal.Signals) -> Iterator[None]:
    """Takes them like Ctrl-C, so that the simulator saves its work and does not run on alone."""
    before = {each: signal.signal(each, signal.default_int_handler) for each in signals}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def _remark(*remarks: str) -> None:
    for remark in remarks:
        print(f"remark: {remark}", file=sys.stderr)


def _choices(options: Namespace) -> dict[str, Any]:
    keys = ("along", "between", "omega", "device", "threads", "time_limit", "quiet")
    return {key: getattr(options, key, None) for key in keys} | {"overrides": options.set}


def critical(options: Namespace) -> None:
    from .critical_line import critical
    from .phase_boundary import Located
    from .plots.scaling import line_figure, scaling_figure

    with _interrupted_by(signal.SIGTERM, signal.SIGUSR1):
        line = critical(options.run_file, options.out, **_choices(options))
    print(line)
    print(*line.evidence, sep="\n", file=sys.stderr)
    _remark(*line.remarks)
    warn(*line.warnings)
    searched = {
        line.name(each): (each.scaling, each.found)
        for each in line.transitions
        if each.scaling and not isinstance(each.found, Located)
    }
    save_figures(line.folder / "crossings", searched, lambda each: scaling_figure(*each))
    if any(each.found for each in line.transitions):
        save_figure(line.folder / "line", line_figure(line))
        print(f"the line's run file is {line.folder / 'line.json'}", file=sys.stderr)
    if missing := sum(each.finding is None for each in line.transitions):
        raise PhisweepError(f"{missing} of {len(line.transitions)} transitions were not found")


def phase_diagram(options: Namespace) -> None:
    from .phase_diagrams import phase_diagram
    from .plots.boundaries import phase_diagram_figure

    choices = _choices(options) | {"compare": options.compare}
    with _interrupted_by(signal.SIGTERM, signal.SIGUSR1):
        diagram = phase_diagram(options.run_file, options.out, **choices)
    print(diagram)
    _remark(*diagram.critical.remarks)
    warn(*diagram.warnings)
    unknown = sum(not cut.stretches for cut in diagram.cuts)
    if unknown < len(diagram.cuts):
        save_figure(diagram.critical.folder / "phase-diagram", phase_diagram_figure(diagram))
    if unknown:
        raise PhisweepError(f"the search failed at {unknown} of {len(diagram.cuts)} values")


def free_energy(options: Namespace) -> None:
    from .free_energies import free_energy

    choices = {key: getattr(options, key) for key in ("device", "threads", "time_limit", "quiet")}
    with _interrupted_by(signal.SIGTERM, signal.SIGUSR1):
        found = free_energy(options.run_file, options.out, overrides=options.set, **choices)
    rows = []
    for point in found["points"]:
        warn(*(f"{point['id']}: {warning}" for warning in point["warnings"]))
        _remark(*(f"{point['id']}: {remark}" for remark in point["remarks"]))
        simulated = sum(len(phase["path"]) for phase in point["phases"])
        codes = ", ".join(dict.fromkeys(map(code_of, point["warnings"])))
        rows.append([point["id"], with_error(**point["free_energy"]), simulated, codes or "-"])
    print(text_table(["point", "free_energy", "path_points", "warnings"], rows))
