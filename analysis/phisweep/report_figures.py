"""Which figures a report shows, and for which points."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from .coarsening import fit_growth
from .errors import InputError
from .phases import UNDECIDED, favours_waves, phases_of
from .plots import (
    correlations,
    distributions,
    dynamics,
    fields,
    histories,
    modules,
    overview,
    phases,
    profiles,
    ramps,
    rates,
)
from .plots.overview import spread
from .point import Point
from .ramps import kibble_zurek
from .rates import decay_rates, dynamic_exponent
from .results import STATISTICS_KEYS, Results

MOST_MAPS = 4
DETAILED_POINTS = 3
DRIVING_KEYS = ("mass2", "kappa", "beta", "temperature")


@dataclass(frozen=True)
class ReportFigure:
    name: str
    caption: str
    draw: Callable[[], Figure]
    draft: bool = False


def _plot_groups(results: Results, *axes: str) -> dict[str, Results]:
    """Groups in which only the axes vary, or one group if the axes tell all points apart."""
    return {"": results} if results.told_apart_by(*axes) else results.groups(*axes)


def _those(results: Results, wanted: Callable[[Point], object]) -> Results:
    points = [point for point in results if wanted(point)]
    return results if points == results.points else Results(results.folder, results.record, points)


def _exponent_figure(points: Results) -> Figure:
    return rates.exponent_figure(dynamic_exponent(points))


def _ramps_figure(points: Results) -> Figure:
    return ramps.kibble_zurek_figure(points.points, kibble_zurek(points))


def _figures_of_groups(
    name: str, caption: str, groups: dict[str, Results], draw: Callable[[Results], Figure]
) -> Iterator[ReportFigure]:
    for number, (title, group) in enumerate(spread(list(groups.items()), MOST_MAPS), 1):
        where = f" At {title}." if title else ""
        yield ReportFigure(
            f"{name}-{number}" if title else name, caption + where, partial(draw, group)
        )


def phase_figures(results: Results) -> Iterator[ReportFigure]:
    """The phases over two scanned numbers, with what drives a transition upwards; or along one."""
    results = _those(results, lambda p: p.samples and p.stationary and p.observables)
    keys = [key for key in overview.numeric_keys(results) if not key.startswith(STATISTICS_KEYS)]
    keys = [key for key in keys if key != "size"]
    if not keys or all(phase.name == UNDECIDED for phase in phases_of(results).values()):
        return
    caption = "The phase of each point. A number is the period of stripes or of a spiral, in sites."
    y = next((key for key in DRIVING_KEYS if key in keys), keys[min(1, len(keys) - 1)])
    if others := [key for key in keys if key != y]:
        x = max(others, key=lambda key: len(set(results.labels[key])))
        draw = partial(phases.plane_figure, x=x, y=y)
        yield from _figures_of_groups("phases", caption, _plot_groups(results, x, y), draw)
    else:
        lines = dict(spread(list(_plot_groups(results, y).items()), overview.MOST_LINES))
        yield ReportFigure("phases", caption, partial(phases.lines_figure, lines, y))


def scan_figures(results: Results) -> Iterator[ReportFigure]:
    yield from _equilibrium_figures(_those(results, lambda point: not point.ramp))

    moving = _those(results, lambda point: point.dynamics and point.stationary and point.finished)
    groups = moving.comparable("size", "dynamics.dt", "start.steps")
    groups = {name: each for name, each in groups.items() if len({p.side for p in each}) > 1}
    caption = "The decay of the longest wave against L. At a critical point it gives z."
    yield from _figures_of_groups("z", caption, groups, _exponent_figure)

    groups = _those(results, lambda point: point.ramp and point.finished).comparable()
    groups = {name: each for name, each in groups.items() if len(each) > 1}
    caption = "m2 along ramps of several lengths, and at their end against the length."
    yield from _figures_of_groups("ramps", caption, groups, _ramps_figure)


def _equilibrium_figures(results: Results) -> Iterator[ReportFigure]:
    if not results.scanned or not any(point.observables for point in results):
        return
    crosses = " Red crosses mark points with warnings." if results.warnings else ""
    numeric = overview.numeric_keys(results)
    plane = [key for key in numeric if key != "size"][:2]
    if len(plane) == 2 and not any(map(results.told_apart_by, plane)):
        groups = _plot_groups(results, *plane)
        for number, (name, group) in enumerate(spread(list(groups.items()), MOST_MAPS), 1):
            where = f" at {name}, one of {len(groups)} such planes" if name else ""
            caption = f"Maps over {plane[0]} and {plane[1]}{where}.{crosses}"
            stem = f"maps-{number}" if name else "maps"
            yield ReportFigure(stem, caption, partial(overview.maps_figure, group, *plane))

    candidates = [key for key in numeric if key != "size"] or numeric or results.scanned
    x = max(candidates, key=lambda key: len(set(results.labels[key])))
    groups = _plot_groups(results, x)
    lines = dict(spread(list(groups.items()), overview.MOST_LINES))
    which = f", for {len(lines)} of {len(groups)} lines" if len(lines) < len(groups) else ""
    caption = f"Results against {x}, with one-sigma errors{which}.{crosses}"
    yield ReportFigure("curves", caption, partial(overview.curves_figure, lines, x))

    if x in numeric and any("condensate_fraction" in point.observables for point in results):
        caption = f"The condensate fraction against {x}, and any radial profiles of the first line."
        yield ReportFigure("condensate", caption, partial(modules.condensate_figure, lines, x))
    if x == "temperature" and any("helicity" in point.observables for point in results):
        caption = "The helicity modulus. In 2D it jumps to 0 where it meets 2 temperature/pi."
        yield ReportFigure("helicity", caption, partial(modules.helicity_figure, lines))

    if any("correlation_x" in point.observables and point.evenly_spaced for point in results):
        caption = "G(r) across the scan, and effective masses where the phase has them."
        yield ReportFigure("correlations", caption, partial(overview.correlations_figure, results))

    stems = {point: distributions.distribution_stems(point) for point in results}
    for variable in dict.fromkeys(name for each in stems.values() for name in each):
        points = overview.named_points(results, (p for p in results if variable in stems[p]))
        caption = f"Canonical distributions of {variable} across the scan, with one-sigma bands."
        draw = partial(distributions.distributions_figure, points, variable)
        yield ReportFigure(f"distributions-{variable}", caption, draw)


def points_to_detail(results: Results) -> dict[Point, str]:
    """The points most worth a close look, each with the reason."""
    points = [point for point in results if point.has("series") or point.has("thermalisation")]
    if len(points) <= DETAILED_POINTS:
        return dict.fromkeys(points, "")

    def tau(point: Point) -> float:
        return float(np.nan_to_num(point["m2"].tau)) if "m2" in point.observables else 0

    chosen = {max(points, key=tau): "has the longest tau"}
    worst = max(points, key=lambda point: len(point.warnings))
    if worst.warnings:
        chosen.setdefault(worst, "has the most warnings")
    if modulated := [point for point, phase in phases_of(points).items() if phase.period]:
        chosen.setdefault(modulated[len(modulated) // 2], "has modulated order")
    for point, reason in zip(spread(points, 3), ("first", "middle", "last"), strict=True):
        chosen.setdefault(point, f"is the {reason} of the scan")
    return dict(list(chosen.items())[:DETAILED_POINTS])


def point_figures(point: Point, draft: bool = False) -> Iterator[ReportFigure]:
    def figure(name: str, caption: str, draw: Callable[[Point], Figure]) -> ReportFigure:
        return ReportFigure(f"{point.id}-{name}", caption, partial(draw, point), draft)

    def has(observable: str) -> bool:
        return point.options(observable) is not None and measured

    if not (point.has("series") or point.has("thermalisation")):
        return
    try:
        measured = point.has_rows()
    except InputError:
        measured = True  # Each figure then says that the series is damaged.

    biased = " This is the multicanonical chain, unweighted." if point.multicanonical else ""
    if measured and (point.multicanonical or distributions.distribution_stems(point)):
        caption = "The canonical distribution, with one-sigma bands."
        if point.multicanonical:
            caption += " Below: some replicas' walks, and a histogram with and without weights."
        yield figure("distribution", caption, distributions.distribution_figure)
    if point.samples:
        caption = "From the start on: the mean of each kind of start, and single replicas faintly."
        yield figure("histories", caption + biased, histories.histories_figure)
    else:
        yield figure("motion", "The course of the first replica.", modules.motion_figure)
    if point.ramp and measured:
        caption = "Means over the replicas along the ramp, with one-sigma bands."
        yield figure("ramp", caption, ramps.ramp_figure)
    if point.samples and point.stationary and measured:
        caption = "Autocorrelation functions, and the window over which they are summed."
        yield figure("autocorrelations", caption + biased, histories.autocorrelations_figure)
    moves = has("modes") or (point.dynamics and measured)
    if point.samples and point.stationary and moves and not point.multicanonical:
        caption = "C(k, t) with its fits, and the rates against k."
        yield figure("rates", caption, lambda p: rates.rates_figure(p, decay_rates(p)))
    if has("profile"):
        when = "" if point.stationary and point.samples else " at the last step"
        yield figure(
            "profile", f"Slice means{when}, with one-sigma bands.", profiles.profile_figure
        )
    if has("correlation") and point.stationary:
        caption = "Correlations of sites and of slices, and a fit of the mass if the phase has one."
        yield figure("correlations", caption, correlations.correlation_figure)
    if has("correlation"):
        yield figure(
            "correlation-series", "G(r) in time." + biased, histories.correlation_series_figure
        )
    waves = has("correlation") and point.stationary and point.periodic_sides
    if has("structure_factor") or (waves and favours_waves(point.model_of(point.couplings))):
        caption = "The structure factor" + ("." if point.stationary else " at the last step.")
        yield figure("structure", caption, correlations.structure_figure)
    if has("structure_factor") and not point.evenly_spaced and not point.ramp:
        caption = "The growth of domains, and S(k) in units of their length."
        yield figure(
            "growth", caption, lambda p: dynamics.coarsening_figure(p, fit_growth(p), False)
        )
    if point.options("two_time") is not None:
        yield figure("two-time", "The two-time correlation.", correlations.two_time_figure)
    if "tables" in point.summary:
        caption = "What the couplings add, through the centre."
        yield figure("tables", caption, modules.tables_figure)
    if point.has("map_phi2") and not point.ramp:
        caption = "Means site by site through the centre, and in rings with one-sigma errors."
        yield figure("site-maps", caption, modules.site_maps_figure)
    if point.has("lensing"):
        caption = "The last field as a lens, with its halos."
        yield figure("lensing", caption, modules.lensing_figure)
    if point.has("dynamic_structure_factor"):
        caption = "S(k, omega) along x, and its peaks."
        yield figure("dispersion", caption, modules.dispersion_figure)
    if point.has("field") and point.components == 2 and len(point.size) > 1:
        caption = "The last field's density and phase, through the centre."
        yield figure("wave-function", caption, modules.wave_function_figure)
    if point.has("field"):
        yield figure("fields", "A slice of the last field." + biased, fields.fields_figure)


# The released names.
Exhibit, telling_points = ReportFigure, points_to_detail
scan_exhibits, point_exhibits = scan_figures, point_figures
