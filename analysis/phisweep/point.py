"""One point of a run: its settings, its summary, and the arrays in its folder."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .action_keys import flattened, with_values
from .aliases import Array, Floats, Json
from .arrays import AnyArray, as_fields
from .boundaries import Boundary, read_boundaries
from .dimensions import index_lengths, index_name, padded
from .display import html_table
from .doubts import code_of, warnings_and_remarks
from .errors import InputError
from .estimate import BLOCKS, Estimate, entries, with_error
from .model import Model, Tables
from .symmetry import fixed_components
from .terms import AXES as AXES

if TYPE_CHECKING:  # xarray is slow to load, and most commands do not need it.
    import xarray as xr


class Measured(NamedTuple):
    """One result of the summary, with NaN for any part that is null there."""

    mean: Any
    error: Any
    tau: Any

    def _repr_html_(self) -> str:
        return results_html({"": self})


def results_html(
    results: Mapping[str, Measured], caption: str = "", notes: Iterable[str] = ()
) -> str:
    """A row for each single result, and after those for each entry of an array."""
    rows = [
        (label, with_error(mean, error), f"{tau:.1f}".replace("nan", "-"))
        for name in sorted(results, key=lambda name: np.size(results[name].mean) > 1)
        for label, mean, error, tau in entries(name, *results[name])
    ]
    return html_table(("result", "value", "tau"), rows, caption, notes)


def label_of(value: Any) -> Any:
    """A parameter as a number or a short text."""
    if isinstance(value, list) and all(isinstance(side, int) for side in value):
        return "x".join(map(str, value))
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value


@dataclasses.dataclass(frozen=True, eq=False)
class Point:
    id: str
    folder: Path
    settings: Json = dataclasses.field(repr=False)
    summary: Json = dataclasses.field(repr=False)

    @property
    def size(self) -> tuple[int, ...]:
        return tuple(self.settings["lattice"]["size"])

    @property
    def side(self) -> int:
        """L: the longest side."""
        return max(self.size)

    @property
    def longest_axis(self) -> str:
        return AXES[self.size.index(self.side)]

    @property
    def boundaries(self) -> tuple[Boundary, ...]:
        """One for each axis, x first."""
        return read_boundaries(self.settings["lattice"].get("boundary", "periodic"), len(self.size))

    @property
    def periodic_sides(self) -> dict[str, int]:
        """The side of each periodic axis, by its name."""
        axes = zip(AXES, self.size, self.boundaries, strict=False)
        return {name: side for name, side, boundary in axes if boundary.kind == "periodic"}

    @property
    def volume(self) -> int:
        return math.prod(self.size)

    @property
    def components(self) -> int:
        return int(self.settings["lattice"]["components"])

    @property
    def couplings(self) -> Json:
        """The run file's `action`, with the mass2 that was found for `particles`."""
        tuned = {"mass2": self.summary["tuned_mass2"]} if "tuned_mass2" in self.summary else {}
        return dict(self.settings["action"]) | tuned

    @property
    def flat_couplings(self) -> dict[str, float]:
        """The same as single numbers, by keys such as `stiffness.2`."""
        return flattened(self.couplings)

    @property
    def spacing(self) -> float:
        return float(self.settings["lattice"].get("spacing", 1))

    @property
    def samples(self) -> bool:
        """Whether this run has thermal noise, unlike `relax` and `evolve`."""
        return "relax" not in self.settings and "evolve" not in self.settings

    @property
    def dynamics(self) -> Json:
        """The run file's `dynamics`, which is empty for a Monte Carlo run."""
        return dict(self.settings.get("dynamics") or {})

    @property
    def conserves_field(self) -> bool:
        return str(self.dynamics.get("model")).upper() == "B"

    @property
    def conserves_m(self) -> bool:
        """What model B carries across an antiperiodic seam changes its sign, and so m."""
        return self.conserves_field and all(b.kind != "antiperiodic" for b in self.boundaries)

    @property
    def time_step(self) -> float:
        """The time that a step takes under `dynamics`. Monte Carlo time counts steps."""
        return float(self.dynamics.get("dt", 1))

    @property
    def time_name(self) -> str:
        return "time" if self.dynamics else "step"

    @property
    def ramp(self) -> dict[str, list[float]]:
        """The first and last value of each ramped key. `couplings` and `model` have the first."""
        return dict(self.settings.get("ramp") or {})

    @property
    def multicanonical(self) -> Json:
        """The run file's `multicanonical`, which is empty for a plain run."""
        return dict(self.settings.get("multicanonical") or {})

    @property
    def stationary(self) -> bool:
        """Whether means over the rows mean anything: not so in a quench or on a ramp."""
        return self.evenly_spaced and not self.ramp

    def require_no_ramp(self, subject: str) -> None:
        if self.ramp:
            keys = " and ".join(self.ramp)
            raise InputError(f"{self.id} ramps {keys}, and {subject} needs a fixed action")

    def fixed_components(self, changes: Json | None = None) -> list[int]:
        """The components of m whose sign H prefers, with `changes` to its flat couplings."""
        tabled = any(each.get("target") == "field" for each in self.settings["couplings"])
        action = with_values(self.couplings, changes or {})
        return fixed_components(action, self.boundaries, self.components, tabled)

    def has_field(self, field: float | None = None) -> bool:
        """Whether anything fixes the direction of m. `field` replaces the action's."""
        return bool(self.fixed_components({} if field is None else {"field": field}))

    @property
    def tables(self) -> Tables:
        """The site-dependent terms from the run file's `couplings` at time 0, as memory maps."""
        if not self.settings["couplings"]:
            return Tables()
        if "tables" not in self.summary:
            raise InputError(f"{self.id} has no tables yet: the point has not begun")
        folder = self.folder.parents[1] / self.summary["tables"]
        if not (paths := list(folder.glob("*.npy"))):
            raise InputError(f"the tables in {folder} are missing; run it again to restore them")
        return Tables(**{path.stem: np.load(path, mmap_mode="r") for path in paths})

    @property
    def model(self) -> Model:
        return Model.from_settings(self.settings, self.tables, self.summary.get("tuned_mass2"))

    def model_of(self, couplings: Json) -> Model:
        """Another `action` on this point's lattice, without tables."""
        return Model.from_settings(self.settings | {"action": couplings})

    @property
    def parameters(self) -> Json:
        """The lattice, the couplings, and whatever else was scanned."""
        given = self.settings["lattice"] | self.settings["action"]
        return dict(given | self.summary.get("parameters", {}))

    @property
    def finished(self) -> bool:
        return bool(self.summary.get("finished", False))

    @property
    def warnings(self) -> list[str]:
        """The reasons to doubt the results, each as "code: reason"."""
        return warnings_and_remarks(self.summary)[0]

    sampling_warnings = doubts = warnings  # The released names.

    @property
    def warning_codes(self) -> set[str]:
        return set(map(code_of, self.warnings))

    @property
    def remarks(self) -> list[str]:
        """What else a reader should know, such as why a result is null."""
        return warnings_and_remarks(self.summary)[1]

    @property
    def observables(self) -> dict[str, Measured]:
        return dict(self.summary.get("observables", {}))

    @property
    def slowest_tau(self) -> float:
        """The longest tau of the columns that can be slow, in measurements."""
        if "slowest" in self.summary:
            return float(self.summary["slowest"]["tau"])
        names = {"m2", "energy", "phi2", "m"} & self.observables.keys()  # For release 0.1.0.
        taus = [np.ravel(self[name].tau)[0] for name in names if name != "m" or self.has_field()]
        return float(np.nanmax([0.5, *taus]))

    @property
    def bin(self) -> int:
        """The number of measurements that each row of the series averages."""
        return int(self.settings["schedule"].get("bin", 1))

    @property
    def evenly_spaced(self) -> bool:
        return bool(self.settings["schedule"].get("spacing", "linear") == "linear")

    @property
    def starts(self) -> list[str]:
        """How each replica began."""
        start = self.settings["start"]
        kind = next((key for key in ("file", "equilibrium") if key in start), start.get("type"))
        cycles = {
            "alternating": ("hot", "cold"),
            "mixed": ("hot", "modulated", "cold", "modulated"),
        }
        kinds = cycles.get(kind, (kind,))
        return [kinds[replica % len(kinds)] for replica in range(self.settings["replicas"])]

    def options(self, observable: str) -> Json | None:
        """The options of one of the run file's `observables`, if the point has it."""
        listed = self.settings["observables"]
        return next((each for each in listed if each["type"] == observable), None)

    def __getitem__(self, name: str) -> Measured:
        if name not in self.observables:
            known = ", ".join(self.observables) or "none yet"
            raise InputError(f"{self.id} has no result {name}; it has {known}")
        return self.observables[name]

    def _repr_html_(self) -> str:
        caption = ", ".join(f"{key} = {label_of(value)}" for key, value in self.parameters.items())
        return results_html(self.observables, caption, self.warnings + self.remarks)

    def has(self, stem: str) -> bool:
        return (self.folder / f"{stem}.npy").is_file()

    def has_rows(self, stem: str = "series") -> bool:
        """A point that was stopped while it thermalised has a series without rows."""
        return self.has(stem) and len(self.rows(stem)) > 0

    def rows(self, stem: str = "series") -> Array:
        """The point's `stem`.npy as a read-only memory map."""
        path = self.folder / f"{stem}.npy"
        if not self.has(stem):
            reason = "it was not asked for" if self.finished else "the point is not finished"
            raise InputError(f"{path} does not exist: {reason}")
        try:
            # NumPy's default refuses the header of a series with a few hundred columns.
            rows: Array = np.load(path, mmap_mode="r", max_header_size=2**24)
        except (ValueError, EOFError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        return rows

    def column(self, name: str, stem: str = "series") -> Floats:
        """One column, of shape (rows, replicas, ...)."""
        rows = self.rows(stem)
        names = rows.dtype.names or ()
        if name not in names:
            raise InputError(f"{self.id} has no column {name}; it has {', '.join(names)}")
        return np.array(rows[name], dtype=float)

    def variable(self, name: str) -> Floats:
        """A column with one number in each row, as a histogram needs. Of `m` it is the first."""
        values = self.column(name)
        if values.ndim > 2 and name != "m":
            raise InputError(f"{name} is an array; choose a column with one number in each row")
        return values[..., 0] if name == "m" else values

    @property
    def weights(self) -> Floats:
        """Each row's share of a canonical mean, of shape (rows, replicas). They average 1."""
        if not self.multicanonical or not self.has_rows():
            return np.ones(self.rows().shape)
        bias = self.column("log_weight")
        weights = np.exp(bias.min() - bias)
        return np.asarray(weights / weights.mean())

    def estimate(self, values: str | Floats, blocks: int = BLOCKS) -> Estimate:
        """The canonical mean of a column, or of any values of shape (rows, replicas, ...)."""
        values = self.column(values) if isinstance(values, str) else values
        return Estimate.from_series(values, blocks, self.weights)

    def steps(self, stem: str = "series") -> Floats:
        return self.column("step", stem)[:, 0]

    def times(self, stem: str = "series") -> Floats:
        return self.steps(stem) * self.time_step

    def history(self, name: str) -> tuple[Floats, Floats]:
        """The steps and a column's values from step 0 on: thermalisation, then the series."""
        stems = [stem for stem in ("thermalisation", "series") if self.has(stem)] or ["series"]
        parts = [self.column(name, stem) for stem in stems]
        replicas = min(part.shape[1] for part in parts)
        steps = np.concatenate([self.steps(stem) for stem in stems])
        return steps, np.concatenate([part[:, :replicas] for part in parts])

    def dataset(self, stem: str) -> "xr.Dataset":
        """The columns of `stem`.npy, by `step` and `replica`."""
        import xarray as xr

        rows = self.rows(stem)
        columns = {name: rows[name] for name in rows.dtype.names or () if name != "step"}
        lengths = index_lengths((name, values.shape[2:]) for name, values in columns.items())
        variables: dict[str, Any] = {}
        for name, values in columns.items():
            inner = (index_name(name),) if values.ndim > 2 else ()
            if inner and values.shape[2] < lengths[inner[0]]:
                values = padded([values], (*rows.shape, lengths[inner[0]]))[0]
            variables[name] = ("step", "replica", *inner), values
        outer = {"step": rows["step"][:, 0].astype(np.int64), "replica": range(rows.shape[1])}
        if stem == "series" and self.multicanonical:
            outer["weight"] = ("step", "replica"), self.weights
        return xr.Dataset(variables, outer | index_coordinates([self], lengths))

    @property
    def series(self) -> "xr.Dataset":
        """The measurements, by `step` and `replica`. Multicanonical ones have a `weight`."""
        return self.dataset("series")

    @property
    def thermalisation(self) -> "xr.Dataset":
        """The same columns, from step 0 until measuring begins."""
        return self.dataset("thermalisation")

    @property
    def distribution(self) -> "xr.Dataset":
        """The canonical `log_density` and its `error`, against the variable `x`."""
        import xarray as xr

        if not self.multicanonical and self.options("histogram") is None:
            raise InputError(f'{self.id} has no distribution; add "histogram" to its observables')
        rows = self.rows("distribution")
        variable = (self.multicanonical or self.options("histogram") or {})["variable"]
        columns = {name: ("x", np.array(rows[name])) for name in ("log_density", "error")}
        return xr.Dataset(columns, {"x": np.array(rows["x"])}, {"variable": variable})

    @property
    def field(self) -> "xr.DataArray":
        """The last field of each replica, as a memory map."""
        return self._labelled(self.rows("field"))

    @property
    def snapshots(self) -> "xr.DataArray":
        """The saved fields, by `step` and `replica`, as a memory map."""
        snapshots = self.rows("snapshots")
        every = (self.options("snapshots") or {})["every"]
        # During a run, either series.npy or snapshots.npy may be ahead of the other.
        steps = self.steps()[::every][: len(snapshots)].astype(np.int64)
        return self._labelled(snapshots[: len(steps)], step=steps)

    def _labelled(self, fields: Array, **outer: Array) -> "xr.DataArray":
        import xarray as xr

        dimensions = (*outer, "replica", "component", *reversed(AXES[: len(self.size)]))
        return xr.DataArray(fields, outer, dimensions, name="phi")

    def action(self, fields: AnyArray) -> AnyArray:
        """H/temperature at this point's couplings, for fields of shape (..., N, ..., Ly, Lx)."""
        return self.model.action(self._checked(fields))

    def force(self, fields: AnyArray) -> AnyArray:
        """Minus the gradient of `action`."""
        return self.model.force(self._checked(fields))

    def _checked(self, fields: AnyArray) -> AnyArray:
        values = as_fields(fields)
        found, shape = tuple(values.shape), (self.components, *reversed(self.size))
        if found[-len(shape) :] != shape:
            raise InputError(f"the fields' shape is {found}, and must end in {shape}")
        return values


def index_coordinates(points: Sequence[Point], lengths: dict[str, int]) -> dict[str, Any]:
    """Indices along each dimension, with wave numbers and waiting times if the points agree."""
    coordinates: dict[str, Any] = {name: np.arange(length) for name, length in lengths.items()}
    if "shell" in lengths and len({point.side for point in points}) == 1:
        coordinates["k"] = ("shell", 2 * np.pi * coordinates["shell"] / points[0].side)
    waits = {tuple(options["from"]) for point in points if (options := point.options("two_time"))}
    if "waiting" in lengths and len(waits) == 1:
        coordinates["waiting"] = list(waits.pop())
    return coordinates


def block_warnings(points: Iterable[Point], blocks: int) -> list[str]:
    """Warns if jackknife blocks are too short to be independent of one another."""
    for point in points:
        rows, replicas = point.rows().shape
        if replicas < blocks and rows * point.bin * replicas < 10 * point.slowest_tau * blocks:
            return ["short series: jackknife blocks are under 10 tau, so errors may be too small"]
    return []
