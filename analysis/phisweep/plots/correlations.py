"""One point's correlations in space."""

import contextlib

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..aliases import Floats
from ..errors import InputError
from ..estimate import Estimate
from ..masses import MassFit, fit_mass
from ..modulated_order import axis_spectrum
from ..phases import MOAT, POLARISED, UNIFORM, phases_of
from ..point import AXES, Measured, Point
from .canvas import dots, fill, legend, panels, signed_scale
from .dynamics import draw_two_time


def _along_axes(point: Point, name: str) -> dict[str, Measured]:
    found = {axis: point.observables.get(f"{name}_{axis}") for axis in AXES}
    return {axis: each for axis, each in found.items() if each}


def _draw_axis(
    axes: Axes, axis: str, x: Floats, mean: Floats, error: Floats, line: str = ""
) -> None:
    """Open markers of several shapes, since equal axes fall on top of each other."""
    number = AXES.index(axis)
    style = {"fmt": "os^D"[number] + line, "color": f"C{number}", "markerfacecolor": "none"}
    dots(axes, x, mean, error, markeredgewidth=0.7, label=f"along ${axis}$", **style)


def _draw_signed(axes: Axes, found: dict[str, Measured], line: str = "") -> None:
    for axis, (mean, error, _) in found.items():
        _draw_axis(axes, axis, np.arange(len(mean), dtype=float), mean, error, line)
    signed_scale(axes, list(found.values()))


def _draw_effective_masses(axes: Axes, found: dict[str, Measured]) -> None:
    for axis, (mean, error, _) in found.items():
        r = np.flatnonzero(mean > 2 * error)
        _draw_axis(axes, axis, r.astype(float), mean[r], error[r])
    if not any(np.any(each.mean > 2 * each.error) for each in found.values()):
        axes.text(0.5, 0.5, "none is resolved", ha="center", transform=axes.transAxes)


def draw_magnitude(axes: Axes, slices: Estimate, colour: object, name: str) -> None:
    """|C(r)| on a logarithmic scale, with open markers where C is negative."""
    for sign, face, title in ((1, colour, name), (-1, "white", f"_{name.lstrip('_')}, negative")):
        r = np.flatnonzero(sign * slices.mean > slices.error)
        style = {"color": colour, "markerfacecolor": face, "label": title}
        dots(axes, r, sign * slices.mean[r], slices.error[r], **style)
    axes.set_yscale("log")


def fit_title(found: MassFit) -> str:
    wave = "" if found.wave_number is None else f", $q$ = {found.wave_number}"
    return f"$m$ = {found.mass}{wave}"


def _draw_fit(slices: Axes, last: Axes, found: MassFit, oscillates: bool) -> None:
    r = np.linspace(found.first, found.last, 200)
    slices.plot(r, found.curve(r), color="black", linewidth=0.8, label="_fit")
    slices.set_title(
        rf"fit along ${found.axis}$: $\chi^2$/dof = {found.fit.chi2:.1f}/{found.fit.freedom}"
    )
    last.set_title(fit_title(found))
    if oscillates:
        last.set_ylim(last.get_ylim())
        last.plot(r, np.abs(found.curve(r)), color="black", linewidth=0.8, label="_fit")
    else:
        low, high = found.mass.mean - found.mass.error, found.mass.mean + found.mass.error
        fill(last, r[[0, -1]], low, high, color="0.8", zorder=0, label="_fitted mass")


def correlation_figure(point: Point) -> Figure:
    """G and C on each axis with their signs; then, if there is a mass, how it shows."""
    phase = phases_of([point])[point]
    connected = "connected_" if phase.name in (UNIFORM, POLARISED) else ""
    has_mass = phase.has_meaning(connected + "mass")
    figure, panel = panels(3 if has_mass else 2)
    _draw_signed(panel[0], _along_axes(point, "correlation"), ":")
    slices = _along_axes(point, connected + "slice_correlation")
    _draw_signed(panel[1], slices, "" if has_mass else ":")
    panel[0].set_ylabel("$G(r)$")
    panel[1].set_ylabel(connected.replace("_", " ") + "$C(r)$")
    for axes in panel:
        axes.set_xlabel("$r$")
        axes.locator_params(axis="x", integer=True)
    legend(panel[0])
    if not has_mass:
        return figure

    found = None
    with contextlib.suppress(InputError):
        found = fit_mass(point, connected=bool(connected))
    oscillates = found.wave_number is not None if found else phase.name == MOAT
    if oscillates:
        mean, error, _ = slices[found.axis if found else point.longest_axis]
        draw_magnitude(panel[2], Estimate.independent(mean, error), "C0", "_C(r)")
        panel[2].set_ylabel("$|C(r)|$, open if negative")
    else:
        _draw_effective_masses(panel[2], _along_axes(point, connected + "effective_mass"))
        panel[2].set_ylabel("effective mass")
    if found:
        _draw_fit(panel[1], panel[2], found, oscillates)
    return figure


def _spectrum(point: Point, name: str) -> tuple[Floats, Floats]:
    """The mean and its error; out of equilibrium, those of the last step."""
    if point.stationary:
        return point[name].mean, point[name].error
    last = point.rows()[name][-1]
    return last.mean(axis=0), last.std(axis=0) / max(len(last) - 1, 1) ** 0.5


def _axis_spectra(point: Point) -> dict[str, tuple[Floats, Floats]]:
    """S(k) along each axis: as it was recorded, or else as the transform of C(r)."""
    spectra = {}
    for axis, side in point.periodic_sides.items():
        slices = point.observables.get(f"slice_correlation_{axis}")
        if f"structure_factor_{axis}" in point.observables:
            spectra[axis] = _spectrum(point, f"structure_factor_{axis}")
        elif point.stationary and slices and len(slices.mean) > side // 2:
            with contextlib.suppress(InputError):  # The series may be too short for errors.
                samples = point.estimate(f"slice_correlation_{axis}").samples
                found = Estimate(axis_spectrum(samples, side))
                spectra[axis] = found.mean, found.error
    return spectra


def structure_figure(point: Point) -> Figure:
    """S(k) in shells of |k|, and along each axis."""
    figure, (axes,) = panels(1)
    if "structure_factor" in point.observables:
        mean, error = _spectrum(point, "structure_factor")
        k = 2 * np.pi * np.arange(len(mean)) / point.side
        dots(axes, k, mean, error, fmt="o-", color="black", markersize=2, label="all directions")
    for axis, (mean, error) in (spectra := _axis_spectra(point)).items():
        k = 2 * np.pi * np.arange(len(mean)) / point.periodic_sides[axis]
        _draw_axis(axes, axis, k, mean, error, ":")
    if not axes.lines:
        raise InputError("S(k) needs structure_factor, or C(r) over half of a periodic axis")
    axes.set(xlabel="$k$", ylabel="$S(k)$", yscale="log")
    if spectra:
        legend(axes)
    return figure


def two_time_figure(point: Point) -> Figure:
    figure, (axes,) = panels(1)
    draw_two_time(axes, point)
    return figure
