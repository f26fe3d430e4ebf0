"""A results folder, and selections of its points."""

import contextlib
import dataclasses
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .action_keys import with_values
from .aliases import Array, Json, PathLike
from .arrays import AnyArray
from .dimensions import index_lengths, index_name, padded
from .display import html_table, short
from .errors import InputError
from .estimate import with_error
from .files import read_bytes
from .model import run_file_key
from .point import Measured, Point, index_coordinates, label_of
from .search_folder import only_brackets, runs_in

if TYPE_CHECKING:
    import xarray as xr

RESULTS_FORMAT = 1
SUFFIXES = ("", "_error", "_tau")
# These keys change a result's statistical error, but not its expectation value.
STATISTICS_KEYS = ("schedule", "replicas", "seed")
EFFORT = STATISTICS_KEYS  # The released name.
# A notebook's table has those of these results that the run gives.
SHOWN = (
    *("energy", "phi2", "abs_m", "susceptibility", "binder", "xi", "modulation2"),
    *("total_energy", "norm", "particles", "condensate_fraction", "helicity"),
)


class Results:
    """The points of a run. `results["binder"]` is indexed by the scanned parameters."""

    def __init__(self, folder: Path, record: Json, points: Sequence[Point]) -> None:
        self.folder = folder
        self.record = record
        self.points = list(points)

    def __len__(self) -> int:
        return len(self.points)

    def __iter__(self) -> Iterator[Point]:
        return iter(self.points)

    def __repr__(self) -> str:
        scan = f" over {', '.join(self.scanned)}" if self.scanned else ""
        return f"<phisweep.Results: {len(self)} point(s){scan} in {self.folder}>"

    def _repr_html_(self) -> str:
        # A ramp has no equilibrium, and so its means say nothing.
        measured = [{} if point.ramp else point.observables for point in self]
        names = [name for name in SHOWN if any(name in each for each in measured)]
        rows = [
            [
                *(short(self.labels[key][number]) for key in self.scanned),
                *(with_error(*found[name][:2]) if name in found else "-" for name in names),
                ", ".join(sorted(point.warning_codes)),
            ]
            for number, (point, found) in enumerate(zip(self, measured, strict=True))
        ]
        notes = [
            f"{text} ({ids[0]}{f' and {len(ids) - 1} more' if ids[1:] else ''})"
            for text, ids in self.warnings.items()
        ]
        return html_table([*self.scanned, *names, "warnings"], rows, str(self.folder), notes)

    def __getitem__(self, name: str) -> "xr.DataArray":
        return self.summary[name]

    @cached_property
    def labels(self) -> dict[str, list[Any]]:
        """Each parameter's value at each point. If all lattices are cubes, `size` is the side."""
        keys = dict.fromkeys(key for point in self for key in point.parameters)
        labels = {key: [label_of(self._value(point, key)) for point in self] for key in keys}
        if all(point.size == (point.side,) * len(self.points[0].size) for point in self):
            labels["size"] = [point.side for point in self]
        for key, values in labels.items():
            if any(isinstance(value, str) for value in values):
                labels[key] = [str(value) for value in values]
        return labels

    @cached_property
    def scanned(self) -> list[str]:
        """The parameters that tell these points apart, the most slowly varying first."""
        changes = {
            key: sum(one != other for one, other in itertools.pairwise(values))
            for key, values in self.labels.items()
        }
        keys = sorted((key for key in changes if changes[key]), key=changes.__getitem__)
        keys = [key for key in keys if not self._follows_from_its_parts(key, keys)]
        physical = [key for key in keys if not key.startswith(STATISTICS_KEYS)]
        return physical if self.told_apart_by(*physical) else keys

    def _follows_from_its_parts(self, key: str, varied: Sequence[str]) -> bool:
        """As the list `stiffness` does in a scan of `stiffness.2`."""
        parts = [self.labels[part] for part in varied if part.startswith(f"{key}.")]
        with_key = set(zip(self.labels[key], *parts, strict=True))
        return bool(parts) and len(with_key) == len(set(zip(*parts, strict=True)))

    def told_apart_by(self, *keys: str) -> bool:
        return len(set(zip(*(self.labels[key] for key in keys), strict=True))) == len(self)

    @cached_property
    def summary(self) -> "xr.Dataset":
        """Each result X, with X_error and X_tau."""
        observables = [point.observables for point in self]
        shapes = dict.fromkeys(
            (name, each.mean.shape) for measured in observables for name, each in measured.items()
        )
        lengths = index_lengths(shapes)
        variables: dict[str, Any] = {}
        for name, shape in dict(shapes.keys()).items():
            inner = {index_name(name): lengths[index_name(name)]} if shape else {}
            entries = [measured.get(name, Measured(None, None, None)) for measured in observables]
            for suffix, parts in zip(SUFFIXES, zip(*entries, strict=True), strict=True):
                variables[name + suffix] = ("point", *inner), padded(parts, tuple(inner.values()))
        variables["finished"] = "point", [point.finished for point in self]
        variables["measurements"] = "point", [each.summary.get("measurements", 0) for each in self]
        variables["warnings"] = "point", np.array([" | ".join(p.warnings) for p in self], object)
        variables["remarks"] = "point", np.array([" | ".join(p.remarks) for p in self], object)
        attributes = {key: self.record[key] for key in ("version", "device")}
        return self._by_parameters(variables, lengths).assign_attrs(attributes)

    def series(self, column: str) -> "xr.DataArray":
        """One column of all points, by `row` and `replica`, padded with NaN.

        If a point is multicanonical, the coordinate `weight` makes means canonical.
        """
        arrays = [point.column(column) if point.has("series") else None for point in self]
        shapes = [array.shape for array in arrays if array is not None]
        if not shapes:
            raise InputError(f"{self.folder} has no series yet")
        shape = tuple(np.max(shapes, axis=0))
        lengths = index_lengths([(column, shape[2:])])
        # A ramp's column has the name of a parameter, whose coordinate would replace it.
        variables = {"column": (("point", "row", "replica", *lengths), padded(arrays, shape))}
        if any(point.multicanonical for point in self):
            weights = [point.weights if point.has("series") else None for point in self]
            variables["weight"] = ("point", "row", "replica"), padded(weights, shape[:2])
        data = self._by_parameters(variables, lengths)
        if "weight" in data:
            data = data.assign_coords(weight=data["weight"].fillna(0))
        return data["column"].rename(column)

    @property
    def finished(self) -> bool:
        return all(point.finished for point in self)

    @property
    def warnings(self) -> dict[str, list[str]]:
        """The ids of the points that have each warning."""
        return _ids_by_text((point, point.warnings) for point in self)

    sampling_warnings = doubts = warnings  # The released names.

    @property
    def remarks(self) -> dict[str, list[str]]:
        """The ids of the points that have each remark."""
        return _ids_by_text((point, point.remarks) for point in self)

    def select(self, where: Json | None = None, /, **parameters: Any) -> "Results":
        """The points with these parameters, or this `id`. `size=16` means a longest side of 16."""
        points = self.points
        for keyword, wanted in {**(where or {}), **parameters}.items():
            key = run_file_key(keyword)
            if key != "id" and key not in self.labels:
                raise InputError(f"{key} is not a parameter; there are {', '.join(self.labels)}")
            offered, points = points, [point for point in points if self._has(point, key, wanted)]
            if not points:
                values = list(dict.fromkeys(str(label_of(self._value(p, key))) for p in offered))
                choices = ", ".join(values[:12]) + (", ..." if values[12:] else "")
                raise InputError(f"no point has {key} = {wanted}; there are {choices}")
        return Results(self.folder, self.record, points)

    def point(self, where: Json | None = None, /, **parameters: Any) -> Point:
        """The one point with these parameters."""
        chosen = self.select(where, **parameters)
        if len(chosen) > 1:
            raise InputError(f"{len(chosen)} points match; choose by {', '.join(chosen.scanned)}")
        return chosen.points[0]

    def groups(self, *free: str) -> dict[str, "Results"]:
        """Sets of points that differ only in the `free` parameters, named by their other values."""
        inside = tuple(f"{key}." for key in free)
        fixed = [key for key in self.scanned if not f"{key}.".startswith(inside)]
        members: dict[str, list[Point]] = {}
        for number, point in enumerate(self):
            labels = {key: self.labels[key][number] for key in fixed}
            # A scanned list may hold a free entry, as `stiffness` holds `stiffness.2`.
            entries = [key for key in free if "." in key and key in point.flat_couplings]
            masked = with_values(point.couplings, dict.fromkeys(entries, "any"))
            for key in labels.keys() & {entry.partition(".")[0] for entry in entries}:
                labels[key] = label_of(masked[key])
            name = ", ".join(f"{key} = {label}" for key, label in labels.items())
            members.setdefault(name, []).append(point)
        return {name: Results(self.folder, self.record, each) for name, each in members.items()}

    def comparable(self, *free: str) -> dict[str, "Results"]:
        """The same, for points that may also differ in STATISTICS_KEYS."""
        return self.groups(*free, *STATISTICS_KEYS)

    def action(self, fields: AnyArray) -> AnyArray:
        """H/temperature of fields, for a run of one point."""
        return self.point().action(fields)

    def force(self, fields: AnyArray) -> AnyArray:
        """Minus the gradient of `action`, for a run of one point."""
        return self.point().force(fields)

    def _by_parameters(self, variables: dict[str, Any], lengths: dict[str, int]) -> "xr.Dataset":
        """If the scanned parameters form a grid they replace `point`; otherwise they index it."""
        import xarray as xr

        coordinates = index_coordinates(self.points, lengths)
        coordinates["id"] = "point", [point.id for point in self]
        for key, values in self.labels.items():
            exact = _coordinate(values)
            coordinates[key] = ("point", exact) if len(set(values)) > 1 else exact[0]
        data = xr.Dataset(variables).assign_coords(coordinates)
        if not self.scanned:
            return data.squeeze("point") if len(self) == 1 else data
        if len(self.scanned) == 1:
            return data.swap_dims(point=self.scanned[0])
        data = data.set_index(point=self.scanned)
        if math.prod(len(set(self.labels[key])) for key in self.scanned) != len(self):
            return data
        with np.errstate(invalid="ignore"):  # An old xarray first fills integers with NaN.
            return data.unstack("point").transpose(*self.scanned, ...)

    def _value(self, point: Point, key: str) -> Any:
        """If this point does not scan the key, it has the run file's value or the default."""
        if key == "id":
            return point.id
        if key in (parameters := point.parameters):
            return parameters[key]
        for source in (self.record["run_file"], point.settings):
            value: Any = source
            with contextlib.suppress(LookupError, TypeError, ValueError):
                for part in key.split("."):
                    value = value[int(part) if isinstance(value, list) else part]
                return value
        return "none"

    def _has(self, point: Point, key: str, wanted: Any) -> bool:
        value = self._value(point, key)
        wanted = wanted.item() if isinstance(wanted, np.integer) else wanted
        if key == "size" and np.ndim(wanted) == 0 and wanted == point.side:
            return True
        if isinstance(wanted, float) and isinstance(value, int | float):
            return math.isclose(value, wanted, rel_tol=1e-11)  # Ranges are rounded to 12 digits.
        wanted = list(wanted) if isinstance(wanted, tuple) else wanted
        return bool(
            label_of(value) == label_of(wanted) or (isinstance(wanted, list) and value == wanted)
        )


def _coordinate(values: list[Any]) -> Array:
    """NumPy would turn a list into floats if only some of its integers, as seeds, need 64 bits."""
    wide = all(isinstance(value, int) and value >= 0 for value in values) and max(values) >= 2**63
    return np.array(values, dtype=np.uint64 if wide else None)


def _ids_by_text(points: Iterable[tuple[Point, list[str]]]) -> dict[str, list[str]]:
    ids: dict[str, list[str]] = {}
    for point, texts in points:
        for text in texts:
            ids.setdefault(text, []).append(point.id)
    return ids


def _compact(entry: Json) -> Json | Measured:
    """Turns each result into arrays as it is parsed, which keeps a large scan small."""
    if entry.keys() != set(Measured._fields):
        return entry
    return Measured(*np.array([entry[part] for part in Measured._fields], dtype=float))


def _read(path: Path) -> Json:
    try:
        content = json.loads(read_bytes(path), object_hook=_compact)
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    if not isinstance(content, dict) or not {"format", "points"} <= content.keys():
        raise InputError(f"{path} was not written by phisweep")
    if content["format"] != RESULTS_FORMAT:
        raise InputError(f"{path} has format {content['format']}; use a newer phisweep package")
    return content


def _chains_of(point: Point) -> tuple[Any, ...]:
    powers = tuple(tuple(each["powers"]) for each in point.couplings.get("monomials", []))
    return point.size, point.components, powers, *sorted(point.flat_couplings.items())


def _load_search(folder: Path) -> Results:
    """The finished points near the transitions, each named after its run."""
    points = []
    for run in map(load, runs_in(folder)):
        for point, brackets in zip(run, only_brackets(run.folder), strict=True):
            if point.finished and not brackets:
                # What one run happened to scan says nothing about the points of the others.
                summary: Json = point.summary | {"parameters": {}}
                name = f"{run.folder.name}_{point.id}"
                points.append(dataclasses.replace(point, id=name, summary=summary))
    if not points:
        raise InputError(f"the search in {folder} has no finished point near a transition yet")
    # Points that differ only in their length are the same chains, so the longest stands for all.
    points.sort(key=lambda point: point.summary["measurements"] * point.summary["replicas"])
    longest = {_chains_of(point): point for point in points}
    return Results(folder, run.record | {"run_file": {}}, [longest[key] for key in sorted(longest)])


def load(folder: PathLike) -> Results:
    """Opens a results folder, finished or not, or that of `critical`.

    Series and fields are read when they are used.
    """
    folder = Path(folder).expanduser()
    if not (folder / "run.json").is_file():
        if runs_in(folder):
            return _load_search(folder)
        raise InputError(f"{folder} is not a results folder: it has no run.json")
    record = _read(folder / "run.json")
    entries = _read(folder / "summary.json")["points"] if (folder / "summary.json").exists() else []
    summaries = {entry["id"]: entry for entry in entries}
    settings = {each["id"]: each["settings"] for each in record.pop("points")}
    parent = folder.absolute() / "points"
    points = [Point(id_, parent / id_, settings[id_], summaries.get(id_, {})) for id_ in settings]
    return Results(folder, record, points)


def as_results(results: Results | PathLike) -> Results:
    return results if isinstance(results, Results) else load(results)
