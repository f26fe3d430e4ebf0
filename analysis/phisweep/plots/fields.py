"""Slices of the field."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..aliases import Array
from ..phases import favours_waves
from ..point import AXES, Point
from .canvas import panels

MOST_PIXELS = 512


def _plane_axes(point: Point, field: Array) -> list[int]:
    """x and y; but stripes show only along an axis on which the field changes."""
    dimensions = len(point.size)
    if dimensions < 3 or not favours_waves(point.model_of(point.couplings)):
        return [0, 1][:dimensions]
    corner = np.array(field[0][(slice(32),) * dimensions])
    changes = [np.sum(np.diff(corner, axis=-1 - axis) ** 2) for axis in range(dimensions)]
    return sorted(np.argsort(changes)[-2:].tolist())


def draw_slice(axes: Axes, point: Point, field: Array, title: str) -> None:
    """The first component in a plane through the origin."""
    shown = _plane_axes(point, field)
    plane = field[
        (0, *(slice(None) if axis in shown else 0 for axis in reversed(range(field.ndim - 1))))
    ]
    name = r"$\phi$" if point.components == 1 else r"$\phi_1$"
    axes.set(
        xlabel=f"${AXES[shown[0]]}$", ylabel=name if plane.ndim == 1 else f"${AXES[shown[1]]}$"
    )
    axes.set_title(title, fontsize="medium")
    if plane.ndim == 1:
        stride = math.ceil(len(plane) / (4 * MOST_PIXELS))
        axes.plot(np.arange(0, len(plane), stride), plane[::stride], linewidth=0.8)
        return
    strides = [math.ceil(side / MOST_PIXELS) for side in plane.shape]
    values = np.array(plane[:: strides[0], :: strides[1]])
    limit = float(np.abs(values).max()) or 1
    height, width = plane.shape
    image = axes.imshow(
        values,
        cmap="RdBu_r",
        vmin=-limit,
        vmax=limit,
        origin="lower",
        interpolation="none",
        extent=(-0.5, width - 0.5, -0.5, height - 0.5),
        aspect="equal" if 1 / 4 <= width / height <= 4 else "auto",
    )
    axes.locator_params(integer=True, nbins=5)
    axes.figure.colorbar(image, ax=axes, label=name)


def fields_figure(point: Point) -> Figure:
    fields = point.rows("field")[:3]
    figure, panel = panels(len(fields))
    for replica, (axes, field) in enumerate(zip(panel, fields, strict=True)):
        draw_slice(axes, point, field, f"replica {replica}, {point.starts[replica]} start")
    return figure
