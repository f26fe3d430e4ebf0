"""Phases to try: the waves that may order, fields that start in them, and what becomes of them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .aliases import Floats, Json
from .model import Model
from .phases import DISORDERED as DISORDERED
from .search_lattices import open_axes
from .site_potential import polarised_components, potential

Wave = tuple[int, ...]

UNIFORM, MODULATED = "uniform", "modulated"
# Fluctuations and harmonics lengthen the period, so waves are tried around this share of the
# softest one's |k|, within this span.
USUAL_WAVE, WAVE_SPAN = 0.9, (0.5, 1.25)
MOST_DIRECTIONS = 3


@dataclass(frozen=True)
class Trial:
    """The phase whose order is the mode `wave`, with a size for each component; or disorder.

    `sample` names a field of that phase: a file in the search's folder, and a replica in it.
    """

    wave: Wave | None = None
    amplitude: tuple[float, ...] = (0.0,)
    sample: tuple[str, int] | None = None

    @property
    def phase(self) -> str:
        return DISORDERED if self.wave is None else MODULATED if any(self.wave) else UNIFORM

    def field(self, size: Sequence[int], components: int) -> Floats:
        """Stripes, or a spiral in the first two components, of shape (N, ..., Ly, Lx)."""
        field = np.zeros((components, *reversed(size)))
        if self.wave is None:
            return field
        sites = reversed(np.indices(field.shape[1:], sparse=True))
        angle = sum(k * x for k, x in zip(wave_vector(self.wave, size), sites, strict=True))
        if _is_real(self.wave, size):
            return np.asarray(np.multiply.outer(self.amplitude, np.cos(angle).round(6)))
        field[:2] = (
            math.hypot(*self.amplitude)
            * np.array([np.cos(angle), np.sin(angle)]).round(6)[:components]
        )
        return field

    def with_order(self, order: float, size: Sequence[int]) -> "Trial":
        """The same, scaled so that |sum phi exp(-ikx)|/V is `order`."""
        assert self.wave is not None
        share = 1 if _is_real(self.wave, size) else math.sqrt(min(len(self.amplitude), 2)) / 2
        factor = order / share / math.hypot(*self.amplitude)
        return replace(self, amplitude=tuple(float(f"{factor * a:.2g}") for a in self.amplitude))


def _is_real(wave: Wave, size: Sequence[int]) -> bool:
    return all(2 * n % side == 0 for n, side in zip(wave, size, strict=True))


def wave_vector(wave: Wave, size: Sequence[int]) -> Floats:
    return np.asarray(2 * np.pi * np.divide(wave, size))


def period(wave: Wave, size: Sequence[int]) -> float:
    """2 pi/|k|, in sites."""
    return float(2 * np.pi / np.linalg.norm(wave_vector(wave, size)))


def model_of(settings: Json) -> Model:
    lattice = settings["lattice"]
    model = Model.from_couplings(len(lattice["size"]), settings["action"])
    return model.in_lattice_units(lattice.get("spacing", 1))


def _dispersion(model: Model, k: Floats) -> Floats:
    """What a plane wave costs beyond mass2. The last axis of k is that of the lattice's axes."""
    along = 4 * np.sin(k / 2) ** 2
    return np.asarray(along @ model.stiffnesses + model.lambda_ * along.sum(axis=-1) ** 2)


def soft_directions(settings: Json) -> list[tuple[Wave, float, float]]:
    """Axes and diagonals along which the dispersion has a minimum at k != 0, softest first.

    Gives each with that k per axis and its cost. Of those that symmetry makes equal, one is kept.
    """
    model, size = model_of(settings), settings["lattice"]["size"]
    k = np.linspace(0, np.pi, 513)
    found: dict[object, tuple[Wave, float, float]] = {}
    choices = [(0, 1) if axis in open_axes(settings) else (0,) for axis in range(len(size))]
    for direction in itertools.product(*choices):
        costs = _dispersion(model, np.outer(k, direction))
        # The minimum at k = 0 belongs to uniform order.
        falls = np.flatnonzero(np.diff(costs) < 0) + 1
        if falls.size:
            least = falls[np.argmin(costs[falls])]
            kind = tuple(sorted(zip(direction, model.stiffnesses, size, strict=True)))
            found.setdefault(kind, (direction, float(k[least]), float(costs[least])))
    lowest = min((cost for _, _, cost in found.values()), default=0)
    near = [each for each in found.values() if each[2] <= lowest + 0.2 * abs(lowest)]
    return sorted(near, key=lambda each: sum(each[0]))[:MOST_DIRECTIONS]


def softest_cost(settings: Json) -> float:
    """The least cost of any plane wave, without mass2."""
    return min([0, *(cost for _, _, cost in soft_directions(settings))])


def wave_near(direction: Wave, k: float, size: Sequence[int]) -> Wave:
    """A mode of the box near k times the direction. A diagonal's numbers grow one at a time."""
    exact = np.array(direction) * k * np.array(size) / (2 * np.pi)
    axes = np.flatnonzero(direction)
    wave = np.zeros(len(size), dtype=int)
    wave[axes] = np.floor(exact[axes] + (np.arange(len(axes))[::-1] + 0.5) / len(axes))
    return tuple(map(int, np.minimum(wave, np.array(size) // 2)))


def competing_waves(settings: Json) -> list[list[Wave]]:
    """For each soft direction, the modes of the given box that may order, the likeliest first."""
    size, families = settings["lattice"]["size"], []
    for direction, softest, _ in soft_directions(settings):
        lengths = softest * (np.linspace(*WAVE_SPAN, 400) if softest < np.pi else np.ones(1))
        waves = {wave_near(direction, k, size) for k in lengths}
        aim = 2 * np.pi / (USUAL_WAVE * softest * math.hypot(*direction))
        # A single period cannot be told from two domains of uniform order.
        misses = {w: abs(math.log(period(w, size) / aim)) for w in sorted(waves) if max(w) > 1}
        families.append(sorted(misses, key=misses.__getitem__))
    return [family for family in families if family]


class Box(NamedTuple):
    """A lattice, and the wave that orders in it. Stretching the lattice tunes the period."""

    size: tuple[int, ...]
    wave: Wave

    @classmethod
    def holding(cls, k: Floats, size: Sequence[int]) -> "Box":
        """The lattice nearest to `size` that holds two or more whole periods of a wave vector."""
        wave = [
            max(round(q * side / (2 * np.pi)), 2) if q else 0
            for q, side in zip(k, size, strict=True)
        ]
        sides = [
            round(2 * np.pi * n / q) if n else side
            for n, q, side in zip(wave, k, size, strict=True)
        ]
        return cls(tuple(sides), tuple(wave))

    @property
    def k(self) -> Floats:
        return wave_vector(self.wave, self.size)

    @property
    def period(self) -> float:
        return period(self.wave, self.size)

    def beside(self, sites: int) -> list["Box"]:
        """The boxes that are so much shorter and longer along the wave, if its period can vary."""
        if sites == 0 or _is_real(self.wave, self.size):
            return []
        change = np.rint(sites * np.array(self.wave) / max(self.wave)).astype(int)
        sizes = [self.size + sign * change for sign in (-1, 1)]
        possible = [size for size in sizes if all(size >= 2 * np.array(self.wave))]
        return [Box(tuple(map(int, size)), self.wave) for size in possible]


def likely_boxes(settings: Json) -> list[Box]:
    """One for each soft direction, unless its two periods need a far larger box than others."""
    boxes = [
        Box.holding(
            np.array(direction) * (USUAL_WAVE * k if k < np.pi else k), settings["lattice"]["size"]
        )
        for direction, k, _ in soft_directions(settings)
    ]
    least = min((math.prod(box.size) for box in boxes), default=0)
    return [box for box in boxes if math.prod(box.size) < 2 * least]


def ordered_amplitude(settings: Json) -> tuple[float, ...]:
    """The outermost minimum of the potential for the softest wave, on an axis or the diagonal.

    If any component is not polarised, the direction has some of it, since only those can order.
    """
    model, components = model_of(settings), settings["lattice"]["components"]
    site = replace(model, mass2=model.mass2 + softest_cost(settings))
    axes = [*np.delete(np.eye(components), polarised_components(settings), axis=0)]
    directions = [*axes, np.full(components, components**-0.5)]
    lengths = np.geomspace(1e-3, 1e3, 300)
    minima = []
    for direction in [*directions, *np.negative(directions)]:
        energy = potential(site, np.outer(lengths, direction))
        if (falls := np.flatnonzero(np.diff(energy) < 0) + 1).size:
            minima.append((float(f"{energy[falls[-1]]:.9g}"), lengths[falls[-1]] * direction))
    # Without a minimum, fluctuations may still bring order, of about their own size.
    thermal = math.sqrt(model.temperature) * directions[0]
    best = min(minima, key=lambda each: each[0])[1] if minima else thermal
    return tuple(float(f"{a:.2g}") + 0.0 for a in best)


def interface_axis(waves: Sequence[Wave], size: Sequence[int]) -> int:
    """Interfaces across this axis cut through the stripes. Between them they would be pinned."""
    k = np.sum([wave_vector(wave, size) for wave in waves], axis=0)
    return min(range(len(size)), key=lambda axis: (k[axis], -size[axis]))
