"""The absolute free energy of each point of a run file."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from .aliases import Json, PathLike
from .errors import InputError
from .files import write_text
from .free_energy_path import ActionPath, Integral, integrate
from .free_energy_phases import paths_to
from .free_field import FreeField
from .model import Model
from .multi_histogram import normalised
from .point import label_of
from .run_files import read_run_file, to_json, with_absolute_paths
from .search_folder import SEARCH
from .search_runs import run_searches, search_folder_for
from .simulator import Overrides, as_assignments, check, digest, resolve
from .tables import write_csv
from .transition_search import Search

# A run file that leaves its length open is lengthened for this error, by at most this factor.
DEFAULT_ERROR = 1e-4
MOST_LENGTHENING = 32
MARGIN = 1.6  # The first error, from which the length follows, is itself uncertain.
LEAST_ROWS = 32
# A phase whose ln Z is so far below the greatest, beyond three errors, adds nothing.
NEGLIGIBLE = 7
# These keys say how a point is sampled or what is kept of it, and a path makes its own choice.
REPLACED_KEYS = ("start", "exchange", "multicanonical", "dynamics", "observables")


def _require_partition_function(settings: Json) -> None:
    schedule = settings.get("schedule", {})
    rows = schedule.get("measurements") or schedule.get("steps", 0) // schedule.get("interval", 1)
    reasons = {
        "relax has no temperature, and so no free energy; leave it out": "relax" in settings,
        "evolve has no temperature, and so no free energy; leave it out": "evolve" in settings,
        "ramp has no equilibrium; leave it out, or see `phisweep-analyse ramp`": (
            bool(settings.get("ramp"))
        ),
        "dynamics: model B keeps the mean field, while Z integrates over it; leave it out": (
            str((settings.get("dynamics") or {}).get("model")).upper() == "B"
        ),
        "schedule.spacing must be linear": schedule.get("spacing") == "log",
        f"schedule: a free energy needs {LEAST_ROWS} measurements or more": rows < LEAST_ROWS,
    }
    for reason, applies in reasons.items():
        if applies:
            raise InputError(reason)


def _for_a_path(settings: Json) -> Json:
    """With the simulator's default starts, single rows, and nothing that Z does not need."""
    kept = {key: value for key, value in settings.items() if key not in REPLACED_KEYS}
    kept |= {"schedule": settings["schedule"] | {"bin": 1}, "save_field": False}
    if settings["schedule"].get("target_error"):  # It may name their results.
        kept["observables"] = settings["observables"]
    return resolve(kept)[0]


def _exact(settings: Json) -> float | None:
    """That of a free field without tables."""
    lattice = settings["lattice"]
    size, boundary = tuple(lattice["size"]), lattice.get("boundary", "periodic")
    model = Model.from_couplings(len(size), settings["action"], boundary)
    if not model.is_free or settings["couplings"]:
        return None
    model = model.in_lattice_units(lattice.get("spacing", 1))
    return FreeField(model, size, lattice["components"]).free_energy(model.mass2, model.field)


def _lengthened(path: ActionPath, first: Integral) -> Search[Integral]:
    factor = MARGIN * (first.statistical_error / DEFAULT_ERROR) ** 2
    if factor <= 1 or first.hysteresis > first.statistical_error:
        return first
    schedule = path.settings["schedule"]
    rows = schedule["measurements"] * min(math.ceil(factor), MOST_LENGTHENING)
    longer = path.settings | {"schedule": schedule | {"measurements": rows}}
    return (yield from integrate(replace(path, settings=longer), first.points)) or first


def _phase_entry(name: str, path: ActionPath, found: Integral, share: float) -> Json:
    return {
        "name": name,
        "share": share,
        "free_energy": {"mean": found.mean, "error": found.error},
        "free_field": {"action": path.free, "free_energy": path.exact}
        | ({"pin": asdict(path.pin) | {"wave": list(path.pin.wave)}} if path.pin else {}),
        "path": [
            {"t": t, "folder": Path(SEARCH, *point.folder.parts[-3:]).as_posix()}
            for t, point in found.points.items()
        ],
    }


def _calculate(entry: Json, settings: Json, is_length_open: bool) -> Search[None]:
    """Fills in a point's entry with the sum of the partition functions of its phases."""
    plan = yield from paths_to(settings)
    paths, warnings, found = plan.paths, list(plan.warnings), {}
    for name, path in paths.items():
        if integral := (yield from integrate(path)):
            found[name] = integral
        else:
            warnings.append(f"another phase: {name} does not last along its path, and is left out")
    if not found:
        paths, warnings = {"all": plan.whole}, list(plan.warnings)
        integral = yield from integrate(plan.whole)
        assert integral is not None
        found["all"] = integral
    volume = math.prod(settings["lattice"]["size"])
    best = min(found.values(), key=lambda each: each.mean)
    for name, each in found.items():
        counts = volume * (each.mean - best.mean - 3 * (each.error + best.error)) < NEGLIGIBLE
        if counts and is_length_open:
            found[name] = each = yield from _lengthened(paths[name], each)
        where = f" (phase {name})" if len(found) > 1 else ""
        warnings += [w + where for w in each.warnings if counts or w.startswith("first order")]

    shares, log_sum = normalised(np.array([-volume * each.mean for each in found.values()]))
    errors = np.array([(each.statistical_error, each.hysteresis) for each in found.values()])
    statistical, hysteresis = np.sqrt(shares**2 @ errors**2).tolist()
    remarks = list(plan.remarks)
    if is_length_open and statistical > 1.5 * DEFAULT_ERROR:
        remarks.append("for a smaller error, set schedule.measurements or replicas")
    entry |= {
        "free_energy": {
            "mean": -float(log_sum) / volume,
            "error": math.hypot(statistical, hysteresis),
        },
        "statistical_error": statistical,
        "hysteresis": hysteresis,
        "warnings": warnings,
        "remarks": remarks,
        "phases": [
            _phase_entry(name, paths[name], found[name], round(float(share), 12))
            for name, share in zip(found, shares, strict=True)
        ],
    }


def _write(folder: Path, entries: Sequence[Json]) -> Json:
    content = {"format": 1, "points": list(entries)}
    write_text(folder / "free_energy.json", json.dumps(content, indent=1) + "\n")
    keys = dict.fromkeys(key for each in entries for key in each["parameters"])
    rows = [
        [
            each["id"],
            *(label_of(each["parameters"].get(key, "")) for key in keys),
            *each["free_energy"].values(),
            " | ".join(each["warnings"]),
        ]
        for each in entries
    ]
    header = ["id", *keys, "free_energy", "free_energy_error", "warnings"]
    write_csv(folder / "free_energy.csv", header, rows)
    return content


def free_energy(
    run: Json | PathLike,
    out: PathLike | None = None,
    *,
    overrides: Overrides = (),
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Json:
    """-ln(Z)/V for each point of a run file or a dict. Returns what it writes as free_energy.json.

    After `time_limit` seconds it raises StoppedError, and the same call goes on from there.
    """
    assignments = as_assignments(overrides)
    points = check(run, assignments)
    if isinstance(run, dict):
        content, name = run, f"free-energy-{digest([run, assignments])}"
    else:
        content, name = read_run_file(Path(run).expanduser()), f"{Path(run).stem}-free-energy"
        points = with_absolute_paths(points, Path(run).expanduser().parent)
    names_length = "measurements" in to_json([content, assignments]).lower()

    entries, searches = [], []
    for point in points:
        settings = point["settings"]
        _require_partition_function(settings)
        exact = _exact(settings)
        entry = {"id": point["id"], "parameters": point["parameters"]}
        entry |= {"free_energy": {"mean": exact, "error": 0.0}}
        entry |= {"statistical_error": 0.0, "hysteresis": 0.0}
        entry |= {"warnings": [], "remarks": [], "phases": []}
        entries.append(entry)
        if exact is None:
            schedule = settings["schedule"]
            has_length = names_length or "steps" in schedule or schedule["target_error"]
            searches.append(_calculate(entry, _for_a_path(settings), not has_length))

    folder = search_folder_for(run, Path("results", name) if out is None else out, name)
    run_searches(searches, folder, device, threads, time_limit, quiet)
    (folder / SEARCH).mkdir(parents=True, exist_ok=True)  # It marks the folder as reusable.
    return _write(folder, entries)
