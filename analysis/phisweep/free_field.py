"""The free field: its exact partition function, and the one that is nearest to a measured field."""

import math

import numpy as np
from scipy import fft, optimize

from .aliases import Array, Floats
from .model import Model

# No mode of a matched field is softer than this share of the average one, or it would be slow.
LEAST_SOFTNESS = 0.02


def _amplitudes(values: Array, model: Model) -> Array:
    """Of the normalised eigenfunctions of the Laplacian, which the boundaries decide."""
    for number, boundary in enumerate(model.stencil.boundaries):
        axis, side = -1 - number, values.shape[-1 - number]
        if boundary.kind == "dirichlet":
            values = fft.dst(values, 1, axis=axis, norm="ortho")
        elif boundary.kind == "neumann":
            values = fft.dct(values, 2, axis=axis, norm="ortho")
        else:
            twist = np.exp(-1j * boundary.wave_number(0, side) * np.arange(side))
            values = fft.fft(values * twist.reshape(-1, *[1] * number), axis=axis, norm="ortho")
    return values


class FreeField:
    """H = constant - source phi + the sum over the modes of w/2 |amplitude|^2.

    It has the model's derivative terms, boundaries and temperature, with any mass2 and field.
    """

    def __init__(self, model: Model, size: tuple[int, ...], components: int) -> None:
        self._temperature, self._components = model.temperature, components
        bare = Model(len(size), 0, 0, model.stiffness, model.lambda_, boundaries=model.boundaries)
        axes = zip(bare.stencil.boundaries, size, strict=True)
        along = np.ix_(*[each.eigenvalue(np.arange(side), side) for each, side in axes][::-1])[::-1]
        gradient = sum(s * k for s, k in zip(bare.stiffnesses, along, strict=True))
        self._kinetic: Floats = np.asarray(gradient + bare.lambda_ * sum(along) ** 2)
        zero = np.zeros((components, *reversed(size)))
        self._constant = float(bare.action(zero))
        self._walls = _amplitudes(bare.force(zero), bare)
        self._uniform = _amplitudes(np.ones(zero.shape[1:]), bare)

    def free_energy(self, mass2: float, field: float) -> float:
        """-ln(Z)/V."""
        w = self._kinetic + mass2
        least = self._constant - np.sum(abs(self._sources(field)) ** 2 / w) / 2
        fluctuations = np.mean(np.log(w / (2 * math.pi * self._temperature))) / 2
        return float(least / (self._temperature * w.size) + self._components * fluctuations)

    def matched(self, phi2: float, m: float | None) -> tuple[float, float]:
        """The mass2 and field for these means. `m` is the first component; None means no field."""

        def field_for(w: Floats) -> float:
            if m is None:
                return 0
            from_walls = np.vdot(self._uniform, self._walls[0] / w).real
            return float((m * w.size - from_walls) / np.sum(abs(self._uniform) ** 2 / w))

        above_softest = self._kinetic - self._kinetic.min()

        def excess(softest: float) -> float:
            w = above_softest + softest
            of_the_mean = np.sum(abs(self._sources(field_for(w)) / w) ** 2) / w.size
            return float(self._components * self._temperature * np.mean(1 / w) + of_the_mean - phi2)

        unhindered = self._components * self._temperature / phi2
        softest = LEAST_SOFTNESS * (above_softest.mean() + unhindered)
        if excess(softest) > 0:
            stiffest = 1e6 * softest
            softest = (
                optimize.brentq(excess, softest, stiffest) if excess(stiffest) < 0 else stiffest
            )
        mass2, field = softest - self._kinetic.min(), field_for(above_softest + softest)
        # Any nearby values serve, and short ones do not depend on a machine's last bits.
        digits = 3 - math.floor(math.log10(softest))
        return round(float(mass2), digits), float(f"{field:.5g}")

    def _sources(self, field: float) -> Array:
        sources = self._walls.copy()
        sources[0] += field * self._uniform
        return sources
