"""From a run file to the cuts that a search follows: one for each set of the other couplings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .action_keys import with_values
from .aliases import Json, PathLike
from .errors import InputError
from .finite_size import OMEGA, Scaling
from .model import COUPLINGS, is_coupling, run_file_key
from .phase_boundary import Crossover, PhaseBoundary
from .run_files import read_run_file, with_absolute_paths
from .search_lattices import film_axes, ladders, open_axes, with_walls_only_across
from .simulator import Overrides, as_assignments, resolve
from .site_potential import is_isotropic, polarised_components
from .trial_phases import model_of, soft_directions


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
    crossovers: list[Crossover] = field(default_factory=list)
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
            with_walls_only_across(film_axes(self.given[-1]), settings)
            | {"schedule": schedule, "observables": [], "save_field": False}
            for settings, schedule in zip(self.given, schedules, strict=True)
        ]

    @cached_property
    def polarised(self) -> list[int]:
        """The components of m that no symmetry sets to 0, but at single values of the coupling."""
        ends = map(self.at, self.between) if self.between else [self.ladder[-2]]
        return sorted({component for end in ends for component in polarised_components(end)})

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


def _obstacles(given: Json, has_range: bool) -> list[str]:
    """The reasons why no transition can be found with these settings."""
    settings = with_walls_only_across(film_axes(given), given)
    action, lattice, model = settings["action"], settings["lattice"], model_of(settings)
    dimensions = len(open_axes(settings))
    is_plain = is_isotropic(model) and model.gamma >= 0 and not soft_directions(settings)
    reasons = {
        "a ramp has no equilibrium; leave it out": bool(settings.get("ramp")),
        "the search chooses its own sampling; leave multicanonical out": (
            bool(settings.get("multicanonical"))
        ),
        "the critical point does not depend on the dynamics; leave it out": (
            bool(settings.get("dynamics"))
        ),
        "there is no transition in one dimension": dimensions not in OMEGA,
        "in two dimensions only one component can order": (
            dimensions == 2 and lattice["components"] > 1 and is_isotropic(model)
        ),
        "a field removes the transition of this model; set it to 0, or search --along field": (
            action["field"] != 0 and is_plain and not has_range
        ),
        "a free field has no ordered phase; make the quartic coupling positive": model.is_free,
        "sites that are not coupled cannot order; set stiffness": (
            "stiffness" in action and 0 in model.stiffnesses and action["lambda"] == 0
        ),
        "start cannot be a file, since the search changes the size": "file" in settings["start"],
        "schedule.spacing must be linear": settings["schedule"]["spacing"] == "log",
    }
    return [reason for reason, applies in reasons.items() if applies]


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
        first, *others = (_obstacles(each, between is not None) for each in at_each_end)
        for reason in first:
            if all(reason in each for each in others):
                raise InputError(reason)
    points = ends[0]
    if not isinstance(run_file, dict):
        points = with_absolute_paths(points, Path(run_file).expanduser().parent)
    bounds = None if between is None else (float(min(between)), float(max(between)))
    return [Cut(ladder, coupling, bounds, omega) for ladder in ladders(points)]
