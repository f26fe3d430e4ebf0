"""What each command does. Each imports what it needs, so that the others start quickly."""

import json
import sys
from argparse import Namespace
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .command_output import MOST_FIGURES as MOST_FIGURES
from .command_output import save_figure as _save_figure
from .command_output import save_figures as _save_figures
from .command_output import warn as _warn
from .errors import InputError, OnePeakError
from .estimate import BLOCKS, Estimate
from .model import is_coupling
from .point import Point, block_warnings
from .results import Results, load
from .search_commands import critical as critical
from .search_commands import free_energy as free_energy
from .search_commands import phase_diagram as phase_diagram
from .tables import text_table, write_csv

Key = TypeVar("Key")
Item = TypeVar("Item")
Found = TypeVar("Found")

REWEIGHTED = ["phi2", "abs_m", "susceptibility", "heat_capacity", "binder", "xi"]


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


def _save_table(
    options: Namespace, header: Sequence[str], rows: Sequence[Sequence[Any]], stem: str = ""
) -> None:
    """Prints the columns that are not empty, and writes them as CSV with errors apart."""
    filled = [column for column in zip(header, *rows, strict=True) if set(column[1:]) - {""}]
    shown = list(zip(*filled, strict=True))
    print(text_table(shown[0], shown[1:]))
    columns = {}
    for name, *cells in filled:
        columns[name] = [x.mean if isinstance(x, Estimate) else x for x in cells]
        if any(isinstance(x, Estimate) for x in cells):
            columns[f"{name}_error"] = [x.error if isinstance(x, Estimate) else "" for x in cells]
    path = _output(options, f"{stem or options.command}.csv")
    write_csv(path, list(columns), zip(*columns.values(), strict=True))
    print(f"wrote {path}", file=sys.stderr)


def report(options: Namespace) -> None:
    from .report_page import report

    print(report(_selection(options), options.out, options.point))


def export(options: Namespace) -> None:
    from .exports import export

    print(export(_selection(options), options.format, options.out))


def reweight(options: Namespace) -> None:
    import numpy as np

    from .curve import Curve
    from .reweighting import Reweighting

    target = dict(options.to)
    if not target and not options.along:
        raise InputError("give --to, as in --to mass2=-0.79, or --along mass2")
    results = _analysed(options)
    if not options.along:
        weights = _try_each(results.comparable(*target), Reweighting)
        values = _try_each(weights, lambda each: each.at(**target))
        _warn(*{warning for each in weights.values() for warning in each.warnings})
        names = ["energy", *REWEIGHTED]
        rows: list[list[Any]] = [
            [key, *(found.get(name, "") for name in names)] for key, found in values.items()
        ]
        _save_table(options, ["points", *names], rows)
        return

    from .plots.scaling import reweighted_figure

    def curves_of(group: Results) -> list[Curve]:
        sizes = group.comparable(options.along, *target).values()
        return [Curve(points, options.along, **target) for points in sizes]

    curves = _try_each(results.comparable(options.along, "size", *target), curves_of)
    _warn(*{text for sizes in curves.values() for curve in sizes for text in curve.warnings})
    rows = [
        [name, curve.side, float(f"{value:.9g}"), *(found.get(key, "") for key in REWEIGHTED)]
        for name, sizes in curves.items()
        for curve in sizes
        for value in np.linspace(curve.low, curve.high, 21)
        for found in [curve.at(value)]
    ]
    _save_table(options, ["points", "L", options.along, *REWEIGHTED], rows)
    _save_figures(_output(options, "reweight"), curves, lambda c: reweighted_figure(c, REWEIGHTED))


def _scaling_coupling(results: Results) -> str:
    scanned = [key for key in results.scanned if is_coupling(key)]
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
        exponents, found = sizes.exponents(options.omega, options.omega_error), None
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
        _warn(*dict.fromkeys(warning for law in exponents.values() for warning in law.warnings))
        rows.extend([name, key, "", law.value, law.method] for key, law in exponents.items())
        return sizes, found, exponents

    groups = results.comparable(coupling, "size")
    analysed = _try_each({name: name for name in groups}, analyse)
    _save_table(options, ["points", "result", coupling, "value", "fit"], rows)
    _save_figures(_output(options, "scaling"), analysed, lambda each: scaling_figure(*each))


def first_order(options: Namespace) -> None:
    from .first_order import Coexistence, Limit, coexistence, extrapolate
    from .plots.first_order import coexistence_figure

    results = _analysed(options)
    on_m = (options.variable or results.points[0].multicanonical.get("variable")) == "m"
    coupling = options.along or ("field" if on_m else _scaling_coupling(results))
    sampling = (coupling, "multicanonical", "start", "update")
    rows: list[list[Any]] = []

    def analyse(name: str) -> tuple[list[Coexistence], Limit | None]:
        lattices = list(groups[name].comparable(*sampling).values())
        lattices = [each for each in lattices if each.points[0].side >= options.min_size]
        if not lattices:
            raise InputError(f"no lattice has a side of {options.min_size} or more")
        sizes: list[Coexistence] = []
        top = len(rows)

        def add(points: Results) -> None:
            side = points.points[0].side
            try:  # The largest lattice chooses the variable for all.
                variable = sizes[0].variable if sizes else options.variable
                sizes.append(found := coexistence(points, coupling, variable, options.ratio))
            except OnePeakError as answer:
                print(f"{name}: {answer}" if name else answer, file=sys.stderr)
                rows.insert(top, [name, side, "one peak", *[""] * 8])
                return
            _warn(*(f"L = {side}: {warning}" for warning in found.warnings))
            places = [found.equal_weights, found.equal_heights]
            jumps = [found.latent_heat, found.jump(found.variable)]
            interface = [found.barrier, found.tension, found.passages]
            rows.insert(top, [name, side, "two peaks", found.variable, *places, *jumps, *interface])

        lattices.sort(key=lambda each: -each.points[0].volume)
        _try_each({"x".join(map(str, each.points[0].size)): each for each in lattices}, add)
        limit = None
        if len(sizes) > 1:
            try:
                limit = extrapolate(sizes)
                _warn(*limit.warnings)
                verdict = "first order" if limit.barrier_grows else "order open"
                values = [limit.coupling, "", limit.latent_heat, "", "", limit.tension, ""]
                rows.append([name, "infinite", verdict, sizes[0].variable, *values])
            except InputError as error:
                _warn(str(error))
        return sizes[::-1], limit

    groups = results.comparable(*sampling, "size")
    found = _try_each({name: name for name in groups}, analyse)
    header = ["points", "L", "finding", "variable", coupling, "equal_heights", "latent_heat"]
    _save_table(options, [*header, "jump", "barrier", "tension", "passages"], rows)
    drawn = {name: each for name, each in found.items() if each[0]}
    _save_figures(_output(options, "first-order"), drawn, lambda each: coexistence_figure(*each))


def tau(options: Namespace) -> None:
    from .dynamics import Slowing, relaxation_against_size, tau_against_size
    from .plots.dynamics import slowing_figure

    def times_of(group: Results) -> dict[str, Slowing]:
        points = [point for point in group if point.side >= options.min_size]
        kinds = {"tau": tau_against_size, "relaxation": relaxation_against_size}
        return _try_each(kinds, lambda against_size: against_size(points, options.column))

    groups = _analysed(options).comparable("size")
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
    from .masses import MassFit, fit_mass, free_pole
    from .phases import phase_of
    from .plots.masses import masses_figure

    def fit(point: Point) -> MassFit:
        if not options.fit and (phase := phase_of(point, fits=False)).period:
            raise InputError(f"it is {phase}, so C(r) does not decay; --fit makes a fit anyway")
        return fit_mass(point, options.axis, options.fit, options.connected)

    fits = _try_each({point: point for point in _analysed(options)}, fit)
    rows = []
    for point, found in fits.items():
        doubts = block_warnings([point], BLOCKS) + found.warnings
        _warn(*(f"{point.id}: {warning}" for warning in doubts))
        exact = None if point.settings["couplings"] else free_pole(point.model, found.axis)
        known = ["", ""] if exact is None else [round(exact.real, 7), round(exact.imag, 7) or ""]
        wave = [found.fit.parameters.get(name, "") for name in ("wave_number", "phase")]
        distances = f"{found.first} to {found.last}"
        rows.append([point.id, found.mass, known[0], distances, found.fit.quality, *wave, known[1]])
    _save_table(options, ["point", "mass", "exact", "r", "fit", "q", "delta", "exact_q"], rows)
    _save_figure(_output(options, "mass"), masses_figure(fits))


def phases(options: Namespace) -> None:
    from .phases import phase_of

    found = {point.id: phase_of(point) for point in _analysed(options)}
    print(
        text_table(
            ["point", "phase", "evidence"], [(id_, p, p.reasons) for id_, p in found.items()]
        )
    )
    rows = [(id_, phase.name, phase.period, phase.reasons) for id_, phase in found.items()]
    write_csv(
        path := _output(options, "phases.csv"), ["point", "phase", "period", "evidence"], rows
    )
    print(f"wrote {path}", file=sys.stderr)


def quench(options: Namespace) -> None:
    from .coarsening import Coarsening, fit_growth
    from .plots.dynamics import coarsening_figure

    # Sampling warnings are not printed: they test for equilibrium, and a quench is out of it.
    points = {point: point for point in _selection(options)}

    def growth(point: Point) -> Coarsening:
        if options.fit is None:
            return fit_growth(point)
        first, last = (round(time / point.time_step, 6) for time in options.fit)
        return fit_growth(point, (first, last))

    fits = _try_each(points, growth)
    rows = []
    for point, found in fits.items():
        span = "{:.10g} to {:.10g}".format(*found.times[found.fitted][[0, -1]])
        spans = ["", span] if point.dynamics else [span, ""]
        rows.append([point.id, found.exponent, *spans, found.length[-1]])
    _save_table(options, ["point", "exponent", "steps", "times", "last_length"], rows)
    drawn = {point.id: (point, found) for point, found in fits.items()}
    _save_figures(_output(options, "quench"), drawn, lambda each: coarsening_figure(*each))


def rates(options: Namespace) -> None:
    from .plots.rates import exponent_figure, rates_figure
    from .rates import decay_rates, decay_warnings, dynamic_exponent, free_decay

    results = _analysed(options)
    decays = _try_each({point: point for point in results}, decay_rates)
    rows = []
    for point, decay in [(key, each) for key in decays for each in decays[key]]:
        _warn(*(f"{point.id}: {warning}" for warning in decay_warnings(point, decay)))
        wave, exact = decay.correlation, free_decay(point, decay.correlation) or 0j
        known = [float(f"{part:.7g}") or "" for part in (exact.real, exact.imag)]
        measured = [wave.susceptibility, decay.rate, decay.frequency or ""]
        rows.append([point.id, wave.name, round(wave.k, 6), *measured, *known])
    header = ["point", "wave", "k", "susceptibility", "rate", "frequency"]
    _save_table(options, [*header, "exact_rate", "exact_frequency"], rows)
    drawn = {point.id: (point, found) for point, found in decays.items()}
    _save_figures(_output(options, "rates"), drawn, lambda each: rates_figure(*each))

    groups = results.comparable("size", "dynamics.dt", "start.steps")
    sizes = {name: [p for p in groups[name] if p.side >= options.min_size] for name in groups}
    if not (
        sizes := {name: each for name, each in sizes.items() if len({p.side for p in each}) > 1}
    ):
        return
    laws, rows = _try_each(sizes, dynamic_exponent), []
    for name, law in laws.items():
        sides = " ".join(map(str, law.sides))
        _warn(*law.rate_fit.warnings("the power law of the rate"))
        _warn(*law.kinetic_fit.warnings("the power law of rate x susceptibility"))
        z = "" if options.eta is None else law.z_plus_eta - options.eta
        rows.append([name, "rate", law.z, "", sides, law.rate_fit.quality])
        rows.append(
            [name, "rate x susceptibility", z, law.z_plus_eta, sides, law.kinetic_fit.quality]
        )
    print()
    _save_table(options, ["points", "from", "z", "z_plus_eta", "L", "fit"], rows, "z")
    _save_figures(_output(options, "z"), laws, lambda law: exponent_figure(law, options.eta))


def ramp(options: Namespace) -> None:
    from .plots.ramps import kibble_zurek_figure, ramp_figure
    from .ramps import jarzynski, kibble_zurek, ramp_duration

    # Sampling warnings are not printed: they test for equilibrium, and a ramp is out of it.
    results = _selection(options)
    found = _try_each({p: p for p in results}, lambda p: (jarzynski(p), ramp_duration(p)))
    rows = []
    for point, (each, duration) in found.items():
        _warn(*(f"{point.id}: {warning}" for warning in each.warnings))
        effective = round(float(each.effective_replicas[-1]), 1)
        rows.append(
            [point.id, float(f"{duration:.10g}"), each.work[-1], each.change[-1], effective]
        )
    header = ["point", "duration", "work", "free_energy_change", "effective_replicas"]
    _save_table(options, header, rows)
    _save_figures(_output(options, "ramp"), {point.id: point for point in found}, ramp_figure)

    scans = {name: [p for p in each if p in found] for name, each in results.comparable().items()}
    if not (
        scans := {k: each for k, each in scans.items() if len({found[p][1] for p in each}) > 1}
    ):
        return
    laws = _try_each(scans, lambda points: kibble_zurek(points, options.at, options.column))
    rows = []
    for name, law in laws.items():
        _warn(*law.fit.warnings("the power law of the duration"))
        rows.append(
            [name, law.column, f"{law.key} = {law.value:.8g}", law.exponent, law.fit.quality]
        )
    print()
    _save_table(options, ["points", "column", "at", "exponent", "fit"], rows, "kibble-zurek")
    drawn = {name: (scans[name], law) for name, law in laws.items()}
    _save_figures(_output(options, "kibble-zurek"), drawn, lambda each: kibble_zurek_figure(*each))


def profile(options: Namespace) -> None:
    from .plots.profiles import films_figure
    from .profiles import fit_wall_decay, profile

    profiles = _try_each({point: point for point in _analysed(options)}, profile)
    decays, rows = {}, []
    for point, found in profiles.items():
        fitted: list[Any] = [""] * 5
        if options.fit or any(boundary.has_values for boundary in point.boundaries):
            try:
                decays[point] = decay = fit_wall_decay(point, options.fit)
                doubts = block_warnings([point], BLOCKS) + decay.fit.warnings("the decay")
                _warn(*(f"{point.id}: {warning}" for warning in doubts))
                fitted = [decay.fit[name] for name in ("exponent", "offset", "far_wall")]
                fitted += [f"{decay.first} to {decay.last}", decay.fit.quality]
            except InputError as error:
                _warn(str(error))
        rows.append([point.id, found.axis, found.phi[0][0], found.phi[0][-1], *fitted])
    header = [
        "point",
        "axis",
        "first_phi",
        "last_phi",
        "exponent",
        "offset",
        "far_wall",
        "z",
        "fit",
    ]
    _save_table(options, header, rows)
    _save_figure(_output(options, "profile"), films_figure(profiles, decays))
