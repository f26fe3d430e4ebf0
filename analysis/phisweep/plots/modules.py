"""Figures of couplings, the Bose gas, lensing and real time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from ..aliases import Array, Floats
from ..point import AXES, Point
from ..results import Results
from .canvas import dots, label, legend, panels, shades
from .overview import spread


def _draw_plane(axes: Axes, point: Point, values: Array, title: str, **style: Any) -> None:
    """The plane of x and y through the centre, of an array with one value for each site."""
    plane = values[tuple(side // 2 for side in values.shape[:-2])]
    x, *y = ((np.arange(side) - side // 2) * point.spacing for side in plane.shape[::-1])
    axes.set(xlabel="$x$", title=title)
    if not y:
        axes.plot(x, plane)
        return
    half = point.spacing / 2
    extent = (x[0] - half, x[-1] + half, y[0][0] - half, y[0][-1] + half)
    aspect = "equal" if 1 / 3 < len(x) / len(y[0]) < 3 else "auto"
    image = axes.imshow(plane, origin="lower", extent=extent, aspect=aspect, **style)  # type: ignore[arg-type]
    axes.set_ylabel("$y$")
    axes.figure.colorbar(image, ax=axes)


def tables_figure(point: Point) -> Figure:
    tables = point.tables
    shown = {"mass2": np.asarray(tables.mass2), "field": np.asarray(tables.field)}
    for axis, angles in zip(AXES, [] if tables.links is None else tables.links, strict=False):
        shown[f"link_{axis}"] = angles
    shown = {name: values for name, values in shown.items() if values.ndim}
    figure, panel = panels(len(shown))
    for axes, (name, values) in zip(panel, shown.items(), strict=True):
        _draw_plane(axes, point, values, name)
    return figure


def site_maps_figure(point: Point) -> Figure:
    figure, panel = panels(6)
    for column, name in enumerate(("phi2", "phi", "energy")):
        values = point.rows(f"map_{name}")
        _draw_plane(panel[column], point, values[0] if name == "phi" else values, name)
        mean, error, _ = point[f"radial_{name}"]
        dots(panel[3 + column], np.arange(len(mean)) * point.spacing, mean, error)
        panel[3 + column].set(xlabel="$r$", ylabel=name)
    return figure


def lensing_figure(point: Point) -> Figure:
    _, alpha_x, alpha_y, kappa, gamma1, gamma2 = point.rows("lensing")[0]
    figure, panel = panels(4, columns=2)
    _draw_plane(panel[0], point, kappa, "convergence")
    _draw_plane(panel[1], point, np.hypot(alpha_x, alpha_y), "size of the deflection")
    _draw_plane(panel[2], point, np.hypot(gamma1, gamma2), "size of the shear")
    mean, error, _ = point["convergence_spectrum"]
    k = 2 * np.pi * np.arange(len(mean)) / (max(kappa.shape) * point.spacing)
    dots(panel[3], k[1:], mean[1:], error[1:])
    panel[3].set(xscale="log", yscale="log", xlabel="$k$", title="convergence spectrum")
    return figure


def wave_function_figure(point: Point) -> Figure:
    real, imaginary = point.rows("field")[0]
    figure, (density, phase) = panels(2)
    _draw_plane(density, point, (real**2 + imaginary**2) / 2, r"$|\psi|^2$")
    style = {"cmap": "twilight", "vmin": -np.pi, "vmax": np.pi, "interpolation": "nearest"}
    _draw_plane(phase, point, np.arctan2(imaginary, real), r"arg $\psi$", **style)
    return figure


def motion_figure(point: Point) -> Figure:
    relaxes = "relax" in point.settings
    figure, panel = panels(3)
    names = ("total_energy", "norm", "residual" if relaxes else "phi4")
    for axes, name in zip(panel, names, strict=True):
        steps, values = point.history(name)
        # The first row of `relax` is its start, which may be far off the scale.
        x = steps if relaxes else point.history("time")[1][:, 0]
        axes.plot(x[int(relaxes) :], values[int(relaxes) :, 0])
        axes.set(xlabel="step" if relaxes else "$t$", ylabel=name)
    panel[2].set_yscale("log" if relaxes else "linear")
    return figure


def bogoliubov_frequencies(point: Point, k: Floats) -> Floats:
    """The frequencies of small waves on a uniform condensate, where g |psi|^2 = -mass2."""
    model = point.model
    wave_number2 = 4 * np.sin(k * point.spacing / 2) ** 2
    eps = model.stiffnesses[0] * wave_number2 + model.lambda_ * wave_number2**2
    return np.asarray(np.sqrt(eps * (eps - 2 * model.mass2)))


def dispersion_figure(point: Point) -> Figure:
    peaks, errors, _ = point["peak_frequency"]
    k = 2 * np.pi * np.arange(len(peaks)) / (point.size[0] * point.spacing)
    omega, power = point.rows("omega"), point.rows("dynamic_structure_factor")[:, 1 : len(k)]
    figure, (picture, curve) = panels(2)
    if (top := float(power.max())) > 0:
        mesh = picture.pcolormesh(k[1:], omega, power, norm=LogNorm(top * 1e-6, top, clip=True))
        mesh.set_rasterized(True)
        figure.colorbar(mesh, ax=picture, label=r"$S(k, \omega)$")
    dots(curve, k, peaks, errors, label="peaks")
    model = point.model
    uniform = len(point.periodic_sides) == model.dimensions and not point.settings["couplings"]
    condensed = model.mass2 < 0 < min(model.stiffnesses) and not any(model.further_terms.values())
    if uniform and condensed and point.settings["evolve"]["equation"] == "schroedinger":
        curve.plot(k, bogoliubov_frequencies(point, k), linewidth=1, label="Bogoliubov")
    legend(curve)
    for axes in (picture, curve):
        axes.set(xlabel="$k$", ylabel=r"$\omega$")
    return figure


def _draw_lines(axes: Axes, lines: dict[str, Results], x: str, result: str) -> None:
    for (name, line), colour in zip(lines.items(), shades(len(lines)), strict=True):
        pairs = zip(line.labels[x], line, strict=True)
        rows = [(at, *point[result][:2]) for at, point in pairs if result in point.observables]
        columns = np.array(sorted(rows)).reshape(-1, 3).T
        dots(axes, *columns, fmt="o-", color=colour, label=label(name) if name else None)
    axes.set(xlabel=label(x), ylabel=result)


def condensate_figure(lines: dict[str, Results], x: str) -> Figure:
    line = next(iter(lines.values()))
    pairs = zip(line.labels[x], line, strict=True)
    profiles = spread([pair for pair in pairs if "radial_phi2" in pair[1].observables], 6)
    figure, panel = panels(2 if profiles else 1)
    _draw_lines(panel[0], lines, x, "condensate_fraction")
    for (at, point), colour in zip(profiles, shades(len(profiles)), strict=True):
        mean, error, _ = point["radial_phi2"]
        r = np.arange(len(mean)) * point.spacing
        dots(panel[1], r, mean / 2, error / 2, fmt="o-", color=colour, label=label(f"{x} = {at}"))
        panel[1].set(xlabel="$r$", ylabel=r"$|\psi|^2$")
    for axes in panel:
        legend(axes)
    return figure


def helicity_figure(lines: dict[str, Results]) -> Figure:
    figure, (axes,) = panels(1)
    _draw_lines(axes, lines, "temperature", "helicity")
    ends = np.array(axes.get_xlim())
    axes.plot(ends, 2 * ends / np.pi, "k--", linewidth=1, label=r"$2T/\pi$")
    legend(axes)
    return figure
