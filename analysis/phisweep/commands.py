"""What each command does. Each imports what it needs, so that the others start quickly."""

import contextlib
import json
import signal
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import InputError, PhisweepError
from .estimate import BLOCKS, Estimate
from .model import COUPLINGS
from .point import block_warnings
from .results import STATISTICS_KEYS, Results, load
from .tables import text_table, write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Key = TypeVar("Key")
Item = TypeVar("Item")
Found = TypeVar("Found")

REWEIGHTED = ["phi2", "abs_m", "susceptibility", "heat_capacity", "binder", "xi"]
MOST_FIGURES = 24


def _warn(*messages: str) -> None:
    for message in messages:
        print(f"warning: {message}", file=sys.stderr)


def _selection(options: Namespace) -> Results:
    def parsed(text: str) -> Any:
        try:
            return json.loads(text)
        except ValueError:
            return text

    return load(options.folder).select({key: parsed(text) for key, text in options.where})


def _analysed(options: Namespace) -> Results:
    """The selected points, after printing their sampling warnings."""
    results = _selection(options)
    for warning, ids in results.warnings.items():
        _warn(f"{warning}\n         at {ids[0]}" + (f" and {len(ids) - 1} more" if ids[1:] else ""))
    return results


def _groups(results: Results, *free: str) -> dict[str, Results]:
    """Sets of points that differ only in the free parameters and in STATISTICS_KEYS."""
    statistics = [key for key in results.scanned if key.startswith(STATISTICS_KEYS)]
    return results.groups(*free, *statistics)


def _try_each(items: Mapping[Key, Item], analyse: Callable[[Item], Found]) -> dict[Key, Found]:
    """Analyses each item. A failure is only a warning, unless all of them fail."""
    found, failures = {}, []
    for key, item in items.items():
        try:
            found[key] = analyse(item)
        except InputError as error:
            name = str(getattr(key, "id", key))
            failures.append(f"{name}: {error}" if name and name not in str(error) else str(error))
    if not found:
        raise InputError(failures[0])
    _warn(*failures)
    return found


def _output(options: Namespace, name: str) -> Path:
    return Path(options.out or options.folder / "analysis", name)


def _save_table(options: Namespace, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Prints the columns that are not empty, and writes them as CSV with errors apart."""
    filled = [column for column in zip(header, *rows, strict=True) if set(column[1:]) - {""}]
    shown = list(zip(*filled, strict=True))
    print(text_table(shown[0], shown[1:]))
    columns = {}
    for name, *cells in filled:
        columns[name] = [x.mean if isinstance(x, Estimate) else x for x in cells]
        if any(isinstance(x, Estimate) for x in cells):
            columns[f"{name}_error"] = [x.error if isinstance(x, Estimate) else "" for x in cells]
    path = _output(options, f"{options.command}.csv")
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
    print(f"wrote {path}", file=sys.stderr)


def _save_figure(stem: Path, figure: "Figure") -> None:
    from .plots.canvas import save

    print(f"wrote {save(figure, stem)}", file=sys.stderr)


def _save_figures(stem: Path, items: Mapping[str, Item], draw: Callable[[Item], "Figure"]) -> None:
    from .plots.canvas import label

    if len(items) > MOST_FIGURES:
        _warn(f"only the first {MOST_FIGURES} of {len(items)} are drawn")
    for number, (title, item) in enumerate(list(items.items())[:MOST_FIGURES], 1):
        figure = draw(item)
        if len(items) > 1:
            figure.suptitle(label(title), fontsize="medium")
        _save_figure(stem.with_name(f"{stem.name}-{number}") if len(items) > 1 else stem, figure)


def report(options: Namespace) -> None:
    from .report_page import report

    print(report(_selection(options), options.out, options.point))


def export(options: Namespace) -> None:
    from .exports import export

    print(export(_selection(options), options.format, options.out))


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
        _warn(*(f"{line.name(each)}: {warning}" for warning in each.warnings))
    searched = {line.name(t): (t.scaling, t.found) for t in line.transitions if t.scaling}
    _save_figures(line.folder / "crossings", searched, lambda each: scaling_figure(*each))
    missing = sum(each.found is None for each in line.transitions)
    if missing < len(line.transitions):
        _save_figure(line.folder / "line", line_figure(line))
        print(f"the line's run file is {line.folder / 'line.json'}", file=sys.stderr)
    if missing:
        raise PhisweepError(f"{missing} of {len(line.transitions)} transitions were not found")


def reweight(options: Namespace) -> None:
    import numpy as np

    from .curve import Curve
    from .reweighting import Reweighting

    target = dict(options.to)
    if not target and not options.along:
        raise InputError("give --to, as in --to mass2=-0.79, or --along mass2")
    results = _analysed(options)
    if not options.along:
        weights = _try_each(_groups(results, *target), Reweighting)
        values = _try_each(weights, lambda each: each.at(**target))
        _warn(*{warning for each in weights.values() for warning in each.warnings})
        names = ["energy", *REWEIGHTED]
        _save_table(options, ["points", *names], [[k, *map(values[k].get, names)] for k in values])
        return

    from .plots.scaling import reweighted_figure

    def curves_of(group: Results) -> list[Curve]:
        sizes = _groups(group, options.along, *target).values()
        return [Curve(points, options.along, **target) for points in sizes]

    curves = _try_each(_groups(results, options.along, "size", *target), curves_of)
    _warn(*{text for sizes in curves.values() for curve in sizes for text in curve.warnings})
    rows = [
        [name, curve.side, float(f"{value:.9g}"), *map(curve.at(value).get, REWEIGHTED)]
        for name, sizes in curves.items()
        for curve in sizes
        for value in np.linspace(curve.low, curve.high, 21)
    ]
    _save_table(options, ["points", "L", options.along, *REWEIGHTED], rows)
    _save_figures(_output(options, "reweight"), curves, lambda c: reweighted_figure(c, REWEIGHTED))


def _scaling_coupling(results: Results) -> str:
    scanned = [key for key in results.scanned if key in COUPLINGS]
    if len(scanned) == 1:
        return scanned[0]
    return next(key for key in ("mass2", "kappa", "beta") if key in results.labels)


def scaling(options: Namespace) -> None:
    from .finite_size import RATIOS, Scaling
    from .plots.scaling import scaling_figure

    results = _analysed(options)
    coupling = options.along or _scaling_coupling(results)
    rows: list[list[Any]] = []

    def analyse(name: str) -> tuple[Any, ...]:
        sizes = Scaling.of(groups[name], coupling, options.min_size)
        exponents, found = sizes.exponents(), None
        _warn(*sizes.warnings)
        for each in (each for ratio in RATIOS for each in sizes.crossings(ratio)):
            what = f"{each.ratio} crossing of L = {each.sides[0]} and {each.sides[1]}"
            rows.append([name, what, each.coupling, each.value, ""])
        try:
            found = sizes.critical_point(options.omega)
            _warn(*found.fit.warnings("the drift of the crossings"))
            total = Estimate.independent([found.mean], [found.error])[0]
            parts = f"statistical {found.statistical_error:.2g}, drift {found.drift:.2g}"
            rows.append([name, "critical point", total, "", f"{found.fit.quality}; {parts}"])
        except InputError as error:
            _warn(str(error))
        for key, law in exponents.items():
            _warn(*law.fit.warnings(f"the power law of {key}"))
            rows.append([name, key, "", law.value, law.fit.quality])
        return sizes, found, exponents

    groups = _groups(results, coupling, "size")
    analysed = _try_each({name: name for name in groups}, analyse)
    _save_table(options, ["points", "result", coupling, "value", "fit"], rows)
    _save_figures(_output(options, "scaling"), analysed, lambda each: scaling_figure(*each))


def tau(options: Namespace) -> None:
    from .dynamics import Slowing, relaxation_against_size, tau_against_size
    from .plots.dynamics import slowing_figure

    def times_of(group: Results) -> dict[str, Slowing]:
        points = [point for point in group if point.side >= options.min_size]
        kinds = {"tau": tau_against_size, "relaxation": relaxation_against_size}
        return _try_each(kinds, lambda against_size: against_size(points, options.column))

    groups = _groups(_analysed(options), "size")
    times = _try_each(groups, times_of)
    sides = sorted({side for fits in times.values() for one in fits.values() for side in one.sides})
    rows = []
    for name, kinds in times.items():
        for kind, each in kinds.items():
            _warn(*each.fit.warnings(f"the power law of {kind}"))
            by_side = dict(zip(each.sides, each.times, strict=True))
            cells = [by_side.get(side, "") for side in sides]
            rows.append([name, kind, *cells, each.z, each.fit.quality])
    _save_table(options, ["points", "time", *(f"L={side}" for side in sides), "z", "fit"], rows)
    figure = slowing_figure({name: groups[name] for name in times}, times, options.column)
    _save_figure(_output(options, "tau"), figure)


def mass(options: Namespace) -> None:
    from .masses import fit_mass, free_mass
    from .plots.masses import masses_figure

    fits = _try_each(
        {point: point for point in _analysed(options)},
        lambda point: fit_mass(point, options.axis, options.fit, options.connected),
    )
    rows = []
    for point, found in fits.items():
        doubts = block_warnings([point], BLOCKS) + found.fit.warnings("the cosh")
        _warn(*(f"{point.id}: {warning}" for warning in doubts))
        exact = None if point.settings["couplings"] else free_mass(point.model)
        known = "" if exact is None else round(exact, 7)
        distances = f"{found.first} to {found.last}"
        rows.append([point.id, found.mass, known, distances, found.fit.quality])
    _save_table(options, ["point", "mass", "exact", "r", "fit"], rows)
    _save_figure(_output(options, "mass"), masses_figure(fits))


def quench(options: Namespace) -> None:
    from .coarsening import fit_growth
    from .plots.dynamics import coarsening_figure

    # Sampling warnings are not printed: they test for equilibrium, and a quench is out of it.
    points = {point: point for point in _selection(options)}
    fits = _try_each(points, lambda point: fit_growth(point, options.fit))
    rows = []
    for point, found in fits.items():
        first, last = found.steps[found.fitted][[0, -1]]
        rows.append([point.id, found.exponent, f"{first:.0f} to {last:.0f}", found.length[-1]])
    _save_table(options, ["point", "exponent", "steps", "last_length"], rows)
    drawn = {point.id: (point, found) for point, found in fits.items()}
    _save_figures(_output(options, "quench"), drawn, lambda each: coarsening_figure(*each))
