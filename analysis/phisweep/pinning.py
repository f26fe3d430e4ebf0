"""A field with the shape of stripes, which holds them on a path from a free field.

As it fades, the stripes should slide and turn, and a chain cannot do that. It need not: averaging
the field's weight over all its images under the symmetries of H leaves Z as it is, and gives an
action that is the same wherever the stripes lie.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from .aliases import Floats, Json
from .point import Point
from .site_potential import is_isotropic
from .terms import AXES
from .trial_phases import Wave, wave_vector

MOST_MODES = 32  # That one run can record.
LEAST_EXPONENT = -80  # Smaller weights count for nothing, and would be slow subnormal numbers.


def can_be_pinned(point: Point) -> bool:
    """Whether H has the symmetries that a pin is averaged over."""
    uniform = len(point.periodic_sides) == len(point.size) and not point.settings["couplings"]
    turns = point.components == 1 or (is_isotropic(point.model) and not point.has_field())
    return uniform and turns and "modulation2" in point.observables


def orbit(wave: Sequence[int], point: Point) -> list[Wave]:
    """The waves that mirrors and exchanges of equal axes make of one; of k and -k, the greater."""
    kinds = list(zip(point.size, point.model.stiffnesses, strict=True))
    size, found = np.array(point.size), set()
    for order in itertools.permutations(range(len(size))):
        if [kinds[axis] for axis in order] == kinds:
            for signs in itertools.product((1, -1), repeat=len(size)):
                turned = np.take(wave, order) * signs
                both = (size // 2 - (size // 2 - sign * turned) % size for sign in (1, -1))
                found.add(max(tuple(map(int, each)) for each in both))
    return sorted(found, reverse=True)


@dataclass(frozen=True)
class Pin:
    """The field `strength` cos(k x + `phase`) along the first component."""

    wave: Wave
    phase: float
    strength: float

    def shape(self, size: Sequence[int]) -> Floats:
        sites = np.indices(size[::-1])[::-1]
        return np.asarray(np.cos(np.tensordot(wave_vector(self.wave, size), sites, 1) + self.phase))

    def coupling(self, share: float, lattice: Json) -> Json:
        """A run file's entry for so much of it. Its coordinates count from the centre."""
        k = wave_vector(self.wave, lattice["size"])
        terms = [
            f"{q / lattice.get('spacing', 1):.15g} * {x}" for q, x in zip(k, AXES, strict=False)
        ]
        at_centre = self.phase + k @ (np.array(lattice["size"]) // 2)
        formula = f"{share * self.strength:.12g} * cos({' + '.join(terms)} + {at_centre:.15g})"
        return {"type": "expression", "target": "field", "value": formula.replace("+ -", "- ")}

    def _pulls(self, point: Point) -> Floats:
        """What each image lowers the action by: (images, rows, replicas).

        With N > 1, an image is turned to where it pulls most.
        """
        shape = (*point.rows().shape, -1, point.components)
        modes = np.stack([point.column(x).reshape(shape) for x in ("mode_re", "mode_im")])
        modes *= self.strength * math.sqrt(point.volume) / point.model.temperature
        places = math.lcm(
            *(x // math.gcd(x, n) for n, x in zip(self.wave, point.size, strict=True))
        )
        if point.components == 1 and not point.has_field():
            places = math.lcm(places, 2)
        shifts = self.phase + 2 * np.pi * np.arange(places) / places
        angles = np.concatenate([shifts, -shifts])
        turns = np.column_stack([np.cos(angles), -np.sin(angles)]).astype(np.float32)
        pulls = np.tensordot(turns, np.moveaxis(modes, 3, 1).astype(np.float32), 1)
        sizes = pulls[..., 0] if point.components == 1 else np.linalg.norm(pulls, axis=-1)
        return np.asarray(sizes.reshape(-1, *shape[:2]))

    def strongest_pull(self, point: Point) -> Floats:
        return np.asarray(self._pulls(point).max(axis=0), dtype=float)

    def spread(self, point: Point, shares: Sequence[float]) -> Floats:
        """-ln of the mean weight of the images, over that of the strongest, for each share of the
        pin: (rows, replicas, shares).
        """
        pulls = self._pulls(point)
        deficits = pulls - pulls.max(axis=0)
        closest = deficits.max(axis=(1, 2))

        def mean_weight(share: float) -> Floats:
            near = share * closest > LEAST_EXPONENT  # On a large lattice, few images are.
            along = np.exp(np.maximum(share * deficits[near], LEAST_EXPONENT))
            weights = along * _over_directions(share * pulls[near], point.components)
            return np.asarray(weights.sum(axis=0, dtype=float) / len(pulls))

        return np.asarray(-np.log(np.dstack([mean_weight(share) for share in shares])))


def _over_directions(z: Floats, components: int) -> Floats | int:
    """The mean of exp(z (cos(angle) - 1)) over the directions of N > 1 components."""
    if components == 1:
        return 1
    order, nodes = components / 2 - 1, np.geomspace(1e-6, z.max() + 1, 4000)
    means = special.gamma(order + 1) * (2 / nodes) ** order * special.ive(order, nodes)
    return np.asarray(np.interp(z, nodes, means))
