"""Whether one wave of k != 0 is ordered, from the best data that a point has."""

import math
from dataclasses import dataclass

import numpy as np

from .aliases import Array, Floats
from .errors import InputError
from .estimate import with_error
from .point import AXES, Point

# The strongest wave's part of the power in the RIVALS strongest tends to 1 with the volume if it is
# ordered. It is about 0.2 if they are equal Gaussian waves, and 0.6 at a uniaxial critical point.
RIVALS = 16
ORDERED_DOMINANCE, DISORDERED_DOMINANCE = 0.7, 0.35
ORDERED_ALIGNMENT, DISORDERED_ALIGNMENT = 0.7, 0.45
ORDERED_BINDER = 1.1
# A wave and its mirror image hold a share of phi2. Below the first, it is no order parameter.
LEAST_SHARE, ORDERED_SHARE = 0.05, 0.5
MOST_FIELDS = 8
MOST_TRANSFORMED_VALUES = 2**24


@dataclass(frozen=True)
class ModulatedOrder:
    """`present` is None if the data do not decide. If they are `complete`, they would have shown
    any ordered wave, so that the point is near a transition.
    """

    present: bool | None
    evidence: str
    wave_number: float = math.nan
    complete: bool = True


def _decided(ordered: object, disordered: object) -> bool | None:
    return True if ordered else False if disordered else None


def _from_modulation(point: Point) -> ModulatedOrder:
    alignment, binder = point["modulation_alignment"], point["modulation_binder"]
    share = min(2 * point["modulation2"].mean / point["phi2"].mean, 1)
    ordered = alignment.mean > ORDERED_ALIGNMENT and binder.mean < ORDERED_BINDER
    weak = share < LEAST_SHARE
    present = _decided(ordered and not weak, weak or alignment.mean < DISORDERED_ALIGNMENT)
    evidence = (
        f"the strongest wave holds {share:.0%} of phi2, with modulation_alignment = "
        f"{with_error(*alignment[:2])} and modulation_binder = {with_error(*binder[:2])}"
    )
    return ModulatedOrder(present, evidence, float(point["modulation_k"].mean))


@dataclass(frozen=True)
class _StrongestWave:
    wave_number: float
    dominance: float
    circularity: float  # 0 for stripes, and 1 for a spiral.

    @classmethod
    def of(cls, field: Array) -> "_StrongestWave":
        sides = field.shape[1:]
        modes = np.fft.fftn(field, axes=range(1, field.ndim)).reshape(len(field), -1)
        power = (np.abs(modes) ** 2).sum(axis=0)
        strongest = 1 + int(np.argmax(power[1:]))
        index = np.array(np.unravel_index(strongest, sides))
        k = 2 * np.pi * np.minimum(index, sides - index) / sides
        copies = 2 if (2 * index % sides).any() else 1
        rivals = np.sort(power[1:])[-2 * RIVALS :].sum()
        with np.errstate(invalid="ignore"):  # A field may be 0.
            linear = np.abs(np.sum(modes[:, strongest] ** 2)) / power[strongest]
            return cls(float(np.linalg.norm(k)), copies * power[strongest] / rivals, 1 - linear)


def _last_waves(point: Point) -> list[_StrongestWave]:
    """The last fields of a multicanonical run are not typical of the point."""
    count = min(MOST_FIELDS, MOST_TRANSFORMED_VALUES // (point.volume * point.components))
    try:
        fields = point.rows("field")[: 0 if point.multicanonical else count]
    except InputError:  # They were not kept, or are damaged.
        return []
    return [_StrongestWave.of(np.array(field, float)) for field in fields]


def _from_fields(waves: list[_StrongestWave], periodic: bool) -> ModulatedOrder:
    dominance = np.array([wave.dominance for wave in waves])
    typical = np.median(dominance)
    ordered = typical > ORDERED_DOMINANCE and dominance.min() > DISORDERED_DOMINANCE
    disordered = typical < DISORDERED_DOMINANCE and dominance.max() < ORDERED_DOMINANCE
    evidence = (
        f"in the last fields, the strongest wave has {dominance.min():.0%} to "
        f"{dominance.max():.0%} of the power in the {RIVALS} strongest"
    )
    k = sorted(wave.wave_number for wave in waves)
    if ordered and not math.isclose(k[0], k[-1]):
        evidence += f", and periods from {2 * np.pi / k[-1]:.3g} to {2 * np.pi / k[0]:.3g}"
    return ModulatedOrder(_decided(ordered, disordered), evidence, k[len(k) // 2], periodic)


def axis_spectrum(slices: Floats, side: int) -> Floats:
    """S(k) at k = 2 pi n/L along a periodic axis, from C(r) at r = 0 to L/2 on the first index."""
    r = np.arange(side // 2 + 1)
    copies = np.where(2 * r % side, 2, 1)
    return np.asarray((copies * np.cos(2 * np.pi * np.outer(r, r) / side)) @ slices)


def _from_correlations(point: Point) -> ModulatedOrder | None:
    """C(r) sees only waves along an axis. G(r) sees all, since it does not decay among stripes."""
    shares, wave_numbers, far = [], [], []
    for axis, side in zip(AXES, point.size, strict=False):
        if len(sites := point[f"correlation_{axis}"].mean) <= side // 2:
            return None
        if axis in point.periodic_sides and side > 1:
            spectrum = axis_spectrum(point[f"slice_correlation_{axis}"].mean, side)
            n = 1 + int(np.argmax(spectrum[1:]))
            shares.append((2 if 2 * n % side else 1) * spectrum[n] / (point.volume * sites[0]))
            wave_numbers.append(2 * np.pi * n / side)
        if side == point.side:
            far.append(np.abs(sites[max(side // 4, 1) :]).max() / sites[0])
    evidence = f"|G(r)| beyond L/4 is up to {max(far):.0%} of G(0)"
    if sum(shares) > ORDERED_SHARE:
        evidence += f", and waves along the axes hold {sum(shares):.0%} of phi2"
        return ModulatedOrder(True, evidence, wave_numbers[np.argmax(shares)])
    return ModulatedOrder(_decided(False, max(far) < LEAST_SHARE), evidence, complete=False)


def modulated_order(point: Point) -> ModulatedOrder:
    """From `modulation`; else from the last fields; else from the correlations."""
    if "modulation_binder" in point.observables:
        return _from_modulation(point)
    if waves := _last_waves(point):
        # Between walls, one wave spreads over several Fourier modes.
        return _from_fields(waves, len(point.periodic_sides) == len(point.size))
    if "correlation_x" in point.observables and (found := _from_correlations(point)):
        return found
    advice = 'nothing that was recorded can rule out stripes: add "modulation" to the observables'
    return ModulatedOrder(None, advice, complete=False)


def is_spiral(point: Point, isotropic: bool) -> bool:
    """Whether an ordered wave turns the field, rather than changing its length."""
    if point.components == 1:
        return False
    if waves := _last_waves(point):
        return bool(np.median([wave.circularity for wave in waves]) > 0.5)
    # O(N) prefers a spiral. <phi^4>/<phi^2>^2 is 1 for that, and 3/2 for stripes, plus noise.
    return bool(point["phi4"].mean < 1.5 * point["phi2"].mean ** 2 or isotropic)
