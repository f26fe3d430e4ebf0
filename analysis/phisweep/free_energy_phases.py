"""Which phases a point has, and a path from a free field to each that stays within it.

Sectors that a symmetry of H maps onto each other need no care if the whole path has that symmetry:
a chain that keeps to one sector still samples the action rightly. A path into a uniformly ordered
phase breaks the symmetry with a field, to go around the transition. There cluster updates carry
the chains between the sectors as the field fades. Modulated order is held by a `Pin`.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from .action_keys import flattened, with_values
from .aliases import Array, Json
from .free_energy_path import ActionPath
from .free_energy_states import (
    WAVE_SIZE,
    Replica,
    agree,
    are_uniformly_ordered,
    majority,
    owners,
    replicas_of,
    typical,
)
from .free_field import FreeField
from .pinning import Pin, can_be_pinned, orbit
from .point import Point
from .search_folder import HALVES
from .site_potential import minima_along
from .transition_search import Search
from .trial_phases import Trial
from .trial_runs import sampled

# Trial runs have this many replicas at least, which lets a mixed start try five waves.
LEAST_REPLICAS, LEAST_MIXED_REPLICAS = 4, 10
SMALL_VOLUME = 256
# Each point of a path finds its own.
TUNED_KEYS = ("step", "hmc_steps", "hmc_mass2")
# A state whose H is so many T above that of an ordered phase is taken for that order with defects.
DEFECT_ENERGY = 10


@dataclass(frozen=True)
class Plan:
    """A path for each phase whose Z is to be added, named after its wave or its start.

    `whole` is a path that keeps to no phase.
    """

    whole: ActionPath
    paths: dict[str, ActionPath]
    warnings: list[str]
    remarks: list[str]


def _has_links(settings: Json) -> bool:
    return any(each.get("target") not in ("mass2", "field") for each in settings["couplings"])


def _with_clusters(settings: Json) -> Search[Json]:
    """A cluster update can turn over the whole field, or one site in a deep well."""
    if _has_links(settings):
        return settings
    update = settings["update"]
    if update == "auto":  # That cannot be added to, so a short run shows what it chooses.
        schedule = {"thermalisation": 0, "measurements": 1}
        (pilot,) = yield [settings | {"replicas": 1, "schedule": schedule}]
        chosen = pilot.summary["update"]
        update = {key: chosen[key] for key in chosen if key not in TUNED_KEYS}
    return settings | {"update": update | {"cluster": update.get("cluster") or 1}}


def _field_can_hold_order(point: Point) -> bool:
    """Whether order may lie along the first component, and clusters reach all its sectors."""
    if _has_links(point.settings) or any(each.kind == "antiperiodic" for each in point.boundaries):
        return False
    on_first_axis = point.couplings.get("anisotropy", 0) <= 0 and point.fixed_components() in (
        [],
        [0],
    )
    return point.components == 1 or (on_first_axis and not point.couplings.get("monomials"))


def _path(trial: Point, settings: Json, phi2: float, m: float | None) -> ActionPath:
    """From the free field with these means, to the trial's action in the form with mass2."""
    action, model = trial.couplings, trial.model_of(trial.couplings)
    if "quartic" in action:
        action = {key: action[key] for key in action if key not in ("kappa", "beta", "quartic")}
        action |= {"mass2": model.mass2, "gamma": model.gamma, "stiffness": model.stiffness}
    # The free field does not know the links, so with them its sites must not be coupled at all.
    kept = ("temperature",) if _has_links(settings) else ("temperature", "stiffness", "lambda")
    free = with_values(action, {key: 0 for key in flattened(action) if not key.startswith(kept)})
    family = FreeField(trial.model_of(free), trial.size, trial.components)
    mass2, field = family.matched(phi2, m)
    settings = {key: settings[key] for key in settings if key != "particles"} | {"action": action}
    return ActionPath(
        settings, free | {"mass2": mass2, "field": field}, family.free_energy(mass2, field)
    )


def _ordered_path(trial: Point, settings: Json, replicas: Sequence[Replica]) -> ActionPath:
    m = math.copysign(typical(replicas, "abs_m"), typical(replicas, "m"))
    return _path(trial, settings | _cold(m), typical(replicas, "phi2"), m)


def _plain_path(trial: Point, settings: Json, replicas: Sequence[Replica]) -> ActionPath:
    """It has every symmetry of H, unless the replicas agree that m is clearly not 0."""
    m = [each.values.get("m", 0) for each in replicas]
    polarised = agree(replicas) and abs(np.mean(m)) > 5 * np.std(m)
    return _path(
        trial, settings, typical(replicas, "phi2"), float(np.mean(m)) if polarised else None
    )


def _cold(m: float) -> Json:
    return {"start": {"type": "cold", "amplitude": float(f"{m:.4g}")}}


def _pinned_path(trial: Point, settings: Json, replicas: Sequence[Replica]) -> ActionPath:
    """From a free field that a pin bends into the first replica's wave, where that lies."""
    first, size = replicas[0], trial.size
    assert first.wave is not None
    waves = orbit(first.wave, trial)
    modes = np.fft.fftn(trial.rows("field")[first.number].astype(float), axes=range(-len(size), 0))
    wave = max(waves, key=lambda each: np.linalg.norm(modes.T[each]))
    pin = Pin(wave, round(float(np.angle(modes.T[wave][0])), 2), 1)
    shape = pin.shape(size)
    overlap = np.mean(shape**2)
    # The pin holds one of a spiral's two components.
    amplitude = typical(replicas, WAVE_SIZE) / overlap
    amplitude /= math.sqrt(min(trial.components, 1 / overlap))

    start = astuple(sampled(Trial(), trial, first.number))
    kept = [each for each in settings["observables"] if each["type"] != "modes"]
    settings = settings | {
        "start": {HALVES: [[start, start]] * settings["replicas"]},
        "update": {key: x for key, x in settings["update"].items() if key != "axis_permutation"},
        "observables": [*kept, {"type": "modes", "waves": [*map(list, waves)]}],
    }
    rest = max(typical(replicas, "phi2") - amplitude**2 * overlap, first.widths["phi2"])
    path = _path(trial, settings, rest, typical(replicas, "m") if trial.has_field() else None)
    free = trial.model_of(path.free | {"field": 0})
    # The wave is a mode of the free field, in which it costs w/2 per squared amplitude.
    w = (
        2
        * free.temperature
        * free.action(np.multiply.outer(np.eye(trial.components)[0], shape))
        / np.sum(shape**2)
    )
    strength = float(f"{amplitude * w:.4g}")
    gain = strength**2 * overlap / (2 * w * free.temperature)
    return replace(path, exact=float(path.exact - gain), pin=replace(pin, strength=strength))


def _higher_minima(point: Point) -> list[float]:
    """The potential's local minima along the first component, but for that of a cold start."""
    minima = minima_along(point.model, np.eye(point.components)[0])
    return [x for x in minima[1:] if x >= 0 or 0 in point.fixed_components()]


def _lasting_phases(
    default: Sequence[Replica], groups: dict[str, list[Replica]]
) -> dict[str, list[Replica]]:
    """Each wave in its state of least energy, then what most replicas of one start stay in."""
    phases: dict[str, list[Replica]] = {}
    modulated = [each for each in default if each.wave]
    for each in sorted(modulated, key=lambda each: each.values["energy"]):
        name = f"wave {each.wave}".replace(",)", ")")
        phases.setdefault(
            name, [each, *(x for x in modulated if x is not each and x.is_like(each))]
        )
    for name, group in groups.items():
        most = majority(group)
        if most and not most[0].wave and not most[0].is_among(itertools.chain(*phases.values())):
            phases[name] = most
    return phases


def _belongs(states: Sequence[Sequence[Replica]], number: int, point: Point) -> Array:
    return np.asarray(owners(point, states) == number)


def paths_to(settings: Json) -> Search[Plan]:
    """Trial runs decide: one from the default starts, and one from each other local minimum.

    If they show no clear phases there is one path, on which the default starts go on to test
    each other.
    """
    settings = yield from _with_clusters(settings)
    is_mixed = settings["start"]["type"] == "mixed"
    has_waves = any(each["type"] == "modulation" for each in settings["observables"])
    count = max(settings["replicas"], LEAST_MIXED_REPLICAS if is_mixed else LEAST_REPLICAS)
    (trial,) = yield [settings | {"replicas": count, "save_field": has_waves}]
    default, minima = replicas_of(trial), _higher_minima(trial)
    further = (yield [settings | {"replicas": count} | _cold(x) for x in minima]) if minima else []
    cold, hot = ([each for each in default if each.start == kind] for kind in ("cold", "hot"))
    groups = {f"from {x:.4g}": replicas_of(each) for x, each in zip(minima, further, strict=True)}
    replicas = [*default, *itertools.chain(*groups.values())]

    phases = _lasting_phases(default, {"cold": cold} | groups | {"hot": hot})
    uniform = [name for name in phases if are_uniformly_ordered(phases[name], trial.components)]
    ordered = [name for name in phases if name in uniform or phases[name][0].wave]
    strays = [each for each in replicas if not each.is_among(itertools.chain(*phases.values()))]
    least = min((typical(phases[name], "energy") for name in ordered), default=math.inf)
    margin = DEFECT_ENERGY * trial.model.temperature / trial.volume
    waves = {phase[0].wave for phase in phases.values()} - {None}
    # Modulated order that has no path may have more energy than uniform order, and yet be stable.
    are_defects = (not is_mixed or can_be_pinned(trial)) and all(
        each.wave in waves or each.values["energy"] > least + margin for each in strays
    )
    # Holding m's direction lengthens a path, and a small lattice has no sharp transition to avoid.
    is_small = trial.components > 1 and trial.volume <= SMALL_VOLUME and trial.model.gamma > 0
    is_simple = is_small and len(phases) == 1 and not strays
    whole = _plain_path(trial, settings, default)
    if not ordered or not _field_can_hold_order(trial) or is_simple or (strays and not are_defects):
        unseen = [
            f"another phase: replicas that begin {name} stay in a state that the path leaves out"
            for name, group in groups.items()
            if not any(each.is_among(default) for each in group)
        ]
        if settings["replicas"] < LEAST_REPLICAS and not agree(default):
            unseen.append(
                "another phase: trial replicas stay in different states, and the path has too few "
                f"to compare them; give it {LEAST_REPLICAS} replicas or more"
            )
        return Plan(whole, {}, unseen, [])

    starts = dict(zip(groups, map(_cold, minima), strict=True))
    starts |= {kind: {"start": {"type": kind}} for kind in ("cold", "hot")}
    paths = {}
    for number, (name, group) in enumerate(phases.items()):
        if group[0].wave:
            paths[name] = _pinned_path(trial, settings, group)
        elif name in uniform:
            paths[name] = _ordered_path(trial, settings, group)
        else:
            paths[name] = _plain_path(trial, settings | starts[name], group)
        if len(phases) > 1:
            within = functools.partial(_belongs, [*phases.values()], number)
            paths[name] = replace(paths[name], within=within)
    remark = (
        f"{len(strays)} of {len(replicas)} trial replicas stayed in states of higher energy, which "
        "are taken for defects or for a phase that decays, and are left out"
    )
    return Plan(whole, paths, [], [remark] if strays else [])
