"""Which phases a point has, and a path from a free field to each that stays within it.

Sectors that a symmetry of H maps onto each other need no care if the whole path has that symmetry:
a chain that keeps to one sector still samples the action rightly. A path into a uniformly ordered
phase breaks the symmetry with a field, to go around the transition. There cluster updates carry
the chains between the sectors as the field fades.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .action_keys import flattened, with_values
from .aliases import Floats, Json
from .free_energy_path import ActionPath
from .free_field import FreeField
from .point import Point
from .stencil import Stencil
from .terms import FIELD, GAMMA, MASS2
from .transition_search import Search

LEAST_REPLICAS = 4
SMALL_VOLUME = 256
# Each point of a path finds its own.
TUNED_KEYS = ("step", "hmc_steps", "hmc_mass2")
# Replicas whose means are this many widths apart are in different states.
STATES_APART = 2
# abs_m is ordered if it is this many times narrower, for its size, than that of a Gaussian m.
ORDERED_NARROWING = 3
# A state whose H is so many T above that of uniform order is taken for that order with defects.
DEFECT_ENERGY = 10


@dataclass(frozen=True)
class Plan:
    """A path for each phase whose Z is to be added, named after the start that reaches it."""

    paths: dict[str, ActionPath]
    warnings: list[str]
    remarks: list[str]


@dataclass(frozen=True)
class Replica:
    """One chain of a trial run, with the mean and the width of some of its columns."""

    start: str
    means: dict[str, float]
    widths: dict[str, float]

    def is_like(self, other: "Replica") -> bool:
        return all(
            abs(self.means[name] - other.means[name])
            <= STATES_APART * math.hypot(self.widths[name], other.widths[name]) / math.sqrt(2)
            for name in self.means
        )


def _replicas(point: Point) -> list[Replica]:
    names = ["energy", "phi2", "abs_m", *["m"] * (0 in point.fixed_components())]
    columns: dict[str, Floats] = {name: point.variable(name) for name in names}
    return [
        Replica(
            start,
            {name: float(values[:, number].mean()) for name, values in columns.items()},
            {name: float(values[:, number].std()) for name, values in columns.items()},
        )
        for number, start in enumerate(point.starts)
    ]


def _mean(replicas: Sequence[Replica], name: str) -> float:
    return float(np.mean([each.means.get(name, 0) for each in replicas]))


def _agree(replicas: Sequence[Replica]) -> bool:
    return all(one.is_like(other) for one, other in itertools.pairwise([*replicas, replicas[0]]))


def _are_ordered(replicas: Sequence[Replica], components: int) -> bool:
    least = ORDERED_NARROWING * math.sqrt(2 * components)
    return _agree(replicas) and all(r.means["abs_m"] > least * r.widths["abs_m"] for r in replicas)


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
    m = math.copysign(_mean(replicas, "abs_m"), _mean(replicas, "m"))
    return _path(trial, settings | _cold(m), _mean(replicas, "phi2"), m)


def _plain_path(trial: Point, settings: Json, replicas: Sequence[Replica]) -> ActionPath:
    """It has every symmetry of H, unless the replicas agree that m is clearly not 0."""
    m = [each.means.get("m", 0) for each in replicas]
    polarised = _agree(replicas) and abs(np.mean(m)) > 5 * np.std(m)
    return _path(trial, settings, _mean(replicas, "phi2"), float(np.mean(m)) if polarised else None)


def _cold(m: float) -> Json:
    return {"start": {"type": "cold", "amplitude": float(f"{m:.4g}")}}


def _higher_minima(point: Point) -> list[float]:
    """The potential's local minima along the first component, but for that of a cold start."""
    model, half = point.model, np.geomspace(1e-3, 1e3, 3000)
    phi = np.zeros((point.components, 2 * len(half) + 1))
    phi[0] = np.concatenate([half[::-1], [0], -half])
    on_site = {MASS2: model.mass2, GAMMA: model.gamma, FIELD: model.field} | model.further_terms
    energy = np.sum([t.factor * x * t.density(phi, Stencil(())) for t, x in on_site.items()], 0)
    minima = sorted(
        1 + np.flatnonzero(np.diff(np.sign(np.diff(energy))) > 0), key=energy.__getitem__
    )
    return [float(x) for x in phi[0, minima[1:]] if x >= 0 or 0 in point.fixed_components()]


def _is_among(replica: Replica, others: Iterable[Replica]) -> bool:
    return any(replica.is_like(other) for other in others)


def share_a_state(points: Iterable[Point]) -> bool:
    """Whether a replica of one point is in the same state as a replica of another."""
    pairs = itertools.combinations(map(_replicas, points), 2)
    return any(_is_among(replica, other) for one, other in pairs for replica in one)


def paths_to(settings: Json) -> Search[Plan]:
    """Trial runs decide: one from the default starts, and one from each other local minimum.

    If they show no clear phases there is one path, on which the default starts go on to test
    each other.
    """
    settings = yield from _with_clusters(settings)
    trial_settings = settings | {"replicas": max(settings["replicas"], LEAST_REPLICAS)}
    (trial,) = yield [trial_settings]
    default, minima = _replicas(trial), _higher_minima(trial)
    further = (yield [trial_settings | _cold(x) for x in minima]) if minima else []
    cold, hot = ([each for each in default if each.start == kind] for kind in ("cold", "hot"))
    groups = {f"from {x:.4g}": _replicas(each) for x, each in zip(minima, further, strict=True)}
    replicas = [*default, *itertools.chain(*groups.values())]

    phases: dict[str, list[Replica]] = {}
    for name, group in ({"cold": cold} | groups | {"hot": hot}).items():
        if _agree(group) and not _is_among(group[0], itertools.chain(*phases.values())):
            phases[name] = group
    ordered = [name for name in phases if _are_ordered(phases[name], trial.components)]
    strays = [each for each in replicas if not _is_among(each, itertools.chain(*phases.values()))]
    least = min((_mean(phases[name], "energy") for name in ordered), default=math.inf)
    margin = DEFECT_ENERGY * trial.model.temperature / trial.volume
    # Modulated order may have more energy than uniform order and yet be stable.
    are_defects = "modulated" not in trial.starts and all(
        each.means["energy"] > least + margin for each in strays
    )
    # Holding m's direction lengthens a path, and a small lattice has no sharp transition to avoid.
    is_small = trial.components > 1 and trial.volume <= SMALL_VOLUME and trial.model.gamma > 0
    is_simple = is_small and len(phases) == 1 and not strays
    if not ordered or not _field_can_hold_order(trial) or is_simple or (strays and not are_defects):
        unseen = [
            f"another phase: replicas that begin {name} stay in a state that the path leaves out"
            for name, group in groups.items()
            if not any(_is_among(each, default) for each in group)
        ]
        if settings["replicas"] < LEAST_REPLICAS and not _agree(default):
            unseen.append(
                "another phase: trial replicas stay in different states, and the path has too few "
                f"to compare them; give it {LEAST_REPLICAS} replicas or more"
            )
        return Plan({"all": _plain_path(trial, settings, default)}, unseen, [])

    starts = dict(zip(groups, map(_cold, minima), strict=True))
    starts |= {kind: {"start": {"type": kind}} for kind in ("cold", "hot")}
    paths = {
        name: _ordered_path(trial, settings, group)
        if name in ordered
        else _plain_path(trial, settings | starts[name], group)
        for name, group in phases.items()
    }
    remark = (
        f"{len(strays)} of {len(replicas)} trial replicas stayed in states of higher energy, which "
        "are taken for defects or for a phase that decays, and are left out"
    )
    return Plan(paths, [], [remark] if strays else [])
