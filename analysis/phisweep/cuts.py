"""From a run file to the cuts that a search follows: one for each set of the other couplings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .action_keys import flattened, with_values
from .aliases import Json, PathLike
from .boundaries import read_boundaries
from .errors import InputError
from .finite_size import OMEGA, Scaling
from .model import COUPLINGS, Model, is_coupling, run_file_key
from .phase_boundary import PhaseBoundary
from .run_files import read_run_file, with_absolute_paths
from .simulator import Overrides, as_assignments, resolve

USUAL_SIDES = sorted(side * 2**power for side in (4, 6) for power in range(28))


@dataclass
class Cut:
    """A line through the couplings. `given` holds the settings for each size, smallest first.

    Without `between`, only the boundary of the disordered phase is looked for.
    """

    given: list[Json]
    coupling: str
    between: tuple[float, float] | None = None
    omega: float | None = None
    boundaries: list[PhaseBoundary] = field(default_factory=list)
    only_phase: str | None = None  # If there is no boundary.
    scaling: Scaling | None = None  # Kept to be drawn, even if its crossings give no boundary.
    warnings: list[str] = field(default_factory=list)
    failed: bool = False

    def fail(self, reason: str) -> None:
        self.warnings.append(reason)
        self.failed = True

    @cached_property
    def ladder(self) -> list[Json]:
        """Without the bins, observables and saved field, none of which a search can use."""
        schedules = [{k: v for k, v in x["schedule"].items() if k != "bin"} for x in self.given]
        return [
            settings | {"schedule": schedule, "observables": [], "save_field": False}
            for settings, schedule in zip(self.given, schedules, strict=True)
        ]

    def at(self, value: float) -> Json:
        """The settings of the second largest lattice, on which the cut is surveyed."""
        settings = self.ladder[-2]
        return settings | {"action": with_values(settings["action"], {self.coupling: float(value)})}

    @property
    def stretches(self) -> list[tuple[str, float, float]]:
        """Each phase, with the values at which it begins and ends."""
        low, high = self.between or (-math.inf, math.inf)
        if not self.boundaries:
            return [(self.only_phase, low, high)] if self.only_phase and not self.failed else []
        phases = [self.boundaries[0].phases[0], *(each.phases[1] for each in self.boundaries)]
        ends = [low, *(each.found.mean for each in self.boundaries), high]
        return list(zip(phases, ends, ends[1:], strict=False))


def _coupling_to_find(content: Json, assignments: Sequence[str], along: str | None) -> str:
    scan = content.get("scan", {})
    products = [
        each for each in (scan if isinstance(scan, list) else [scan]) if isinstance(each, dict)
    ]
    scanned = [key.lower().removeprefix("action.") for product in products for key in product]
    if along is not None:
        along = run_file_key(along.lower().removeprefix("action."))
        if not is_coupling(along):
            raise InputError(f"{along} is no coupling; choose from {', '.join(sorted(COUPLINGS))}")
        if along == "field":
            raise InputError(
                "by symmetry, uniform order turns over at field = 0; choose another coupling"
            )
        if along in scanned:
            raise InputError(f"{along} is what the search finds; leave it out of the scan")
        return along
    action = content.get("action", {})
    paths = [*scanned, *(action if isinstance(action, dict) else [])]
    paths += [assignment.partition("=")[0] for assignment in assignments]
    keys = {path.lower().rpartition(".")[2] for path in paths}
    if given := keys & {"mass2", "kappa", "beta"}:
        raise InputError(f"{min(given)} is what the search finds; leave it out of the run file")
    return "kappa" if "quartic" in keys else "mass2"


def _obstacles(settings: Json) -> list[str]:
    """The reasons why no transition can be found with these settings."""
    action, lattice = settings["action"], settings["lattice"]
    dimensions = len(lattice["size"])
    model = Model.from_couplings(dimensions, action)
    further = [term for term, value in model.further_terms.items() if value]
    boundaries = read_boundaries(lattice.get("boundary", "periodic"), dimensions)
    reasons = {
        "a ramp has no equilibrium; leave it out": bool(settings.get("ramp")),
        "the search chooses its own sampling; leave multicanonical out": (
            bool(settings.get("multicanonical"))
        ),
        "the critical point does not depend on the dynamics; leave it out": (
            bool(settings.get("dynamics"))
        ),
        "the critical point does not depend on the boundary; leave it periodic": any(
            each.kind != "periodic" for each in boundaries
        ),
        "a monomial of odd degree acts as a field, and removes the transition": any(
            term.degree % 2 for term in further
        ),
        "there is no transition in one dimension": dimensions not in OMEGA,
        "in two dimensions only one component can order": (
            dimensions == 2
            and lattice["components"] > 1
            and all(t.key == "sextic" for t in further)
        ),
        "a field removes the transition; set it to 0": action["field"] != 0,
        "a free field has no ordered phase; make the quartic coupling positive": model.is_free,
        "sites that are not coupled cannot order; set stiffness": (
            "stiffness" in action and 0 in model.stiffnesses and action["lambda"] == 0
        ),
        "start cannot be a file, since the search changes the size": "file" in settings["start"],
        "schedule.spacing must be linear": settings["schedule"]["spacing"] == "log",
    }
    return [reason for reason, applies in reasons.items() if applies]


def _smaller_lattices(settings: Json) -> list[Json]:
    """Lattices of this shape, up to this size. Sides below 8 are used only if there are too few."""
    size = settings["lattice"]["size"]
    sides = [
        side
        for side in USUAL_SIDES
        if 1.2 * side <= max(size)
        and all(each * side % max(size) == 0 and each * side >= 4 * max(size) for each in size)
    ]
    sides = sides[-max(3, sum(side >= 8 for side in sides)) :]
    lattices = [{"size": [each * side // max(size) for each in size]} for side in sides]
    return [settings | {"lattice": settings["lattice"] | each} for each in lattices] + [settings]


def _ladders(points: Sequence[Json]) -> list[list[Json]]:
    groups: dict[str, list[Json]] = {}
    for settings in points:
        size, components = settings["lattice"]["size"], settings["lattice"]["components"]
        couplings = sorted((key, float(x)) for key, x in flattened(settings["action"]).items())
        powers = [each["powers"] for each in settings["action"].get("monomials", [])]
        shape = [side // math.gcd(*size) for side in size]
        groups.setdefault(repr((couplings, powers, components, shape)), []).append(settings)
    ladders = []
    for given in groups.values():
        given.sort(key=lambda settings: settings["lattice"]["size"])
        if len({max(settings["lattice"]["size"]) for settings in given}) < len(given):
            raise InputError("two points have the same lattice and couplings; scan only those")
        sizes = given if len(given) > 1 else _smaller_lattices(given[0])
        if len(sizes) < 3:
            raise InputError(
                "the search needs three lattices of one shape; give one size of 8 or more, "
                "or scan three sizes or more"
            )
        ladders.append(sizes)
    return ladders


def read_cuts(
    run_file: Json | PathLike,
    overrides: Overrides,
    along: str | None,
    between: Sequence[float] | None,
    omega: float | None,
) -> list[Cut]:
    assignments = as_assignments(overrides)
    content = run_file if isinstance(run_file, dict) else read_run_file(Path(run_file).expanduser())
    coupling = _coupling_to_find(content, assignments, along)
    if between is None and coupling not in ("mass2", "kappa"):
        raise InputError(f"a search along {coupling} needs its range: give --between LOW HIGH")
    if between is not None and not (
        len(between) == 2 and 0 < abs(between[1] - between[0]) < math.inf
    ):
        raise InputError("the range of the search must be two different numbers")
    # The simulator checks both ends. Without them it needs some value; this is safe in both forms.
    ends = [resolve(run_file, [*assignments, f"{coupling}={x}"]) for x in between or [0.001]]
    for at_each_end in zip(*ends, strict=True):
        first, *others = map(_obstacles, at_each_end)
        for reason in first:
            if all(reason in each for each in others):
                raise InputError(reason)
    points = ends[0]
    if not isinstance(run_file, dict):
        points = with_absolute_paths(points, Path(run_file).expanduser().parent)
    bounds = None if between is None else (float(min(between)), float(max(between)))
    return [Cut(ladder, coupling, bounds, omega) for ladder in _ladders(points)]
