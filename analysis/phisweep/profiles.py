"""Slice means along an axis, and the decay of order away from a wall."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Floats
from .display import shown_as_table
from .errors import InputError
from .estimate import Estimate
from .fitting import Fit, fit
from .point import AXES, Point

# By default the fit leaves out the layers that feel the lattice, and those far from the wall.
FIRST_DISTANCE = 3
LAST_SHARE_OF_THICKNESS = 0.25
MOST_DISTANCES = 24


@dataclass(frozen=True)
class Profile:
    """`phi` has an entry for each component. Each holds one value for each slice."""

    axis: str
    phi: list[Estimate]
    phi2: Estimate
    energy: Estimate


def profile(point: Point) -> Profile:
    """The means over the series; in a quench or on a ramp, over the replicas at the last row."""
    if (options := point.options("profile")) is None:
        raise InputError(f'{point.id} has no profile; add "profile" to its observables')

    def mean(column: str) -> Estimate:
        values = point.column(column)
        if point.stationary and point.samples:
            return point.estimate(values)
        if values.shape[1] == 1 and len(values):
            return Estimate.from_shifts(values[-1, 0], np.zeros((values.shape[2], 2)))
        return Estimate.from_replicas(values[-1:])[0]

    phi = list(map(Estimate, np.split(mean("profile_phi").samples, point.components)))
    return Profile(options["axis"], phi, mean("profile_phi2"), mean("profile_energy"))


@shown_as_table("exponent", "first", "last", "fit.quality")
@dataclass(frozen=True)
class WallDecay:
    """`order` is phi along the wall's value, 1, 2, ... sites from the ghosts.

    It was fitted from `first` to `last`. `thickness` is the distance between the ghost layers.
    """

    order: Estimate
    thickness: int
    dimensions: int
    first: int
    last: int
    fit: Fit

    @property
    def exponent(self) -> Estimate:
        return self.fit["exponent"]

    def curve(self, distances: ArrayLike) -> Floats:
        parameters = (each.mean for each in self.fit.parameters.values())
        return _decay(np.asarray(distances), self.thickness, self.dimensions, *parameters)


def _decay(
    distances: Floats,
    thickness: int,
    dimensions: int,
    amplitude: float,
    exponent: float,
    offset: float,
    far_wall: float,
) -> Floats:
    """A power of the distance from an effective wall, and the first correction by the other."""
    z = np.maximum(distances + offset, 1e-3)
    return np.asarray(amplitude * z**-exponent * (1 + far_wall * (z / thickness) ** dimensions))


def _order_from_wall(point: Point, found: Profile) -> Estimate:
    """From the stronger wall, or the mean of both if a symmetry exchanges them."""
    boundary = point.boundaries[AXES.index(found.axis)]
    if not boundary.has_values:
        raise InputError(f"{point.id} has no wall along {found.axis} whose value orders the field")
    low, high = boundary.values(point.components)
    phi = np.array([each.samples for each in found.phi])
    seen = [
        np.tensordot(value / np.linalg.norm(value), slices, 1)
        for value, slices in ((low, phi), (high, phi[:, ::-1]))
        if np.linalg.norm(value) == max(np.linalg.norm(low), np.linalg.norm(high))
    ]
    mirrored = (low == high).all() or ((low == -high).all() and point.couplings["field"] == 0)
    return Estimate(
        np.mean(seen, axis=0) if mirrored and not point.settings["couplings"] else seen[0]
    )


def fit_wall_decay(point: Point, distances: tuple[int, int] | None = None) -> WallDecay:
    """Fits phi = A (z + offset)^-exponent, with a correction in (z/L)^d from the far wall.

    At a critical point the exponent is beta/nu.
    """
    if not (point.stationary and point.samples):
        raise InputError(f"{point.id} is not in equilibrium, which the decay from a wall needs")
    order = _order_from_wall(point, profile(point))
    side, dimensions = len(order.mean), len(point.size)
    first, last = distances or (FIRST_DISTANCE, int(LAST_SHARE_OF_THICKNESS * side))
    if not (first >= 1 and first + 4 <= last <= side):
        raise InputError(
            f"{point.id}: the decay from a wall needs five distances or more within 1 to {side}, "
            f"and has {first} to {last}"
        )
    z = np.unique(np.geomspace(first, last, 4 * MOST_DISTANCES).round().astype(int))
    z = z[np.unique(np.linspace(0, len(z) - 1, MOST_DISTANCES).round().astype(int))]
    start = {"amplitude": order.mean[0], "exponent": 0.5, "offset": 0.0, "far_wall": 0.0}
    found = fit(lambda *free: _decay(z, side + 1, dimensions, *free), order[z - 1], start, True)
    return WallDecay(order, side + 1, dimensions, first, last, found)
