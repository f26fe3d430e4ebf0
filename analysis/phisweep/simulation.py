"""The simulator inside Python: one point, whose chains you step and whose fields you share."""

import functools
import importlib
import json
import math
import operator
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .aliases import Array, Json, PathLike
from .arrays import to_numpy
from .display import html_table, progress_bar
from .errors import InputError, PhisweepError
from .field import Field, for_assignment
from .measurements import Measurements
from .model import Model, Tables
from .point import label_of
from .run_files import to_json
from .simulator import Overrides, as_assignments

Observable = Callable[[Field], ArrayLike]

DEVICES = {"auto": "auto", "cpu": "cpu", "gpu": "gpu", "cuda": "gpu", "cuda:0": "gpu"}
MOST_STEPS = 2**40


@functools.cache
def _native() -> Any:
    try:
        module = importlib.import_module("._native", __package__)
    except ImportError as error:
        raise PhisweepError(
            f"Simulation needs phisweep's compiled module ({error}); install the wheel, or run "
            "`pip install .` in the checkout"
        ) from error
    os.register_at_fork(before=module.release_threads)
    return module


def _count(value: Any, name: str, least: int, most: int = MOST_STEPS) -> int:
    """A whole number, which may be written as 1e5."""
    try:
        number = int(value) if isinstance(value, float) else operator.index(value)
        if number == value and least <= number <= most:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name}: must be a whole number from {least} to {most}, not {value!r}")


class _StepBar:
    """Is told the chains' step now and then. Short work never is, and so pays for no bar."""

    def __init__(self, description: str, first: int, total: int | None, quiet: bool) -> None:
        self.description, self.first, self.total, self.quiet = description, first, total, quiet
        self.bar: Any = None

    def __call__(self, step: int) -> None:
        if self.bar is None:
            self.bar = progress_bar(self.total, self.description, unit="step", quiet=self.quiet)
        self.bar.update(step - self.first - self.bar.n)

    def __enter__(self) -> "_StepBar":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self.bar is not None:
            if error is None:  # A notebook would keep a bar that is not full, in red.
                self.bar.n = self.total or self.bar.n
            self.bar.close()


class Simulation:
    """All replicas of a run file's one point, on the chains that `phisweep run` would follow.

    `run` is a path or a dict, and `overrides` are those of `--set`. `device` is "auto", "cpu" or
    "gpu". `observables` names functions that turn a `Field` into a number, or an array, for each
    replica. `quiet` hides progress bars.
    """

    def __init__(
        self,
        run: Json | PathLike,
        device: str = "auto",
        *,
        overrides: Overrides = (),
        observables: Mapping[str, Observable] | None = None,
        threads: int | None = None,
        quiet: bool = False,
    ) -> None:
        if not isinstance(run, Mapping | str | os.PathLike):
            raise InputError(f"run: must be a path or a dict, not a {type(run).__name__}")
        self.observables = dict(observables or {})
        self.quiet = quiet
        self._spacing: int | None = None
        self._choose(device, threads)
        if isinstance(run, Mapping):
            text, path = to_json(dict(run)), Path.cwd()
        else:
            text, path = None, Path(run).expanduser().absolute()
        with _StepBar("preparing", 0, None, quiet) as bar:
            self._native.open(text, path, as_assignments(overrides), bar)
        self._describe()
        self._check_observables()

    def _choose(self, device: str, threads: int | None) -> None:
        if str(device) not in DEVICES:
            raise InputError(
                f'device: must be "auto", "cpu" or "gpu", not {device!r}; CUDA_VISIBLE_DEVICES '
                "chooses among GPUs"
            )
        self._choice, self._threads = DEVICES[str(device)], threads
        count = 0 if threads is None else _count(threads, "threads", 1, 4096)
        self._native = _native().Simulation(self._choice, count)

    def _describe(self) -> None:
        self._facts = json.loads(self._native.describe())
        self._warn(4)

    def _warn(self, stacklevel: int = 3) -> None:
        for text in self._native.take_warnings():
            warnings.warn(text, stacklevel=stacklevel)

    def _check_observables(self) -> None:
        for name, function in self.observables.items():
            if not isinstance(name, str) or not callable(function):
                raise InputError(f"observables: must map names to functions, and {name!r} does not")
        self._native.require_new_columns([(name, 0) for name in self.observables])

    def _bar(self, description: str, total: int | None = None) -> _StepBar:
        return _StepBar(description, self.steps, total, self.quiet)

    @property
    def steps(self) -> int:
        """The number that each chain has made."""
        return int(self._native.steps)

    @property
    def replicas(self) -> int:
        return int(self._facts["settings"]["replicas"])

    @property
    def device(self) -> str:
        """Where the fields are, as PyTorch names it: "cpu" or "cuda"."""
        return "cuda" if self._native.on_gpu else "cpu"

    @property
    def settings(self) -> Json:
        """A copy of the run file, with every default."""
        return dict(json.loads(json.dumps(self._facts["settings"])))

    @property
    def update(self) -> Json:
        """The passes of a step, as the pilots have chosen them."""
        return dict(self._facts["update"])

    @property
    def model(self) -> Model:
        """The action. Of a ramp it has the first couplings."""
        tables = Tables(**self._native.tables())
        return Model.from_settings(self.settings, tables, self._facts.get("tuned_mass2"))

    @property
    def field(self) -> Field:
        """A snapshot of all replicas. Assign an array for each replica, or one for all."""
        return Field(self._native.fields())

    @field.setter
    def field(self, values: Any) -> None:
        self._native.set_fields(for_assignment(values))

    def step(self, n: int = 1) -> None:
        n = _count(n, "n", 0)
        with self._bar("stepping", n) as bar:
            self._native.step(n, bar)

    def set(self, overrides: Overrides = (), /, *, retune: bool = True, **values: Any) -> None:
        """Changes keys of the run file, as `set(mass2=-0.5)`, and keeps the fields.

        The pilots choose the update again, unless `retune` is False and the old one can stay.
        """
        self._native.change([*as_assignments(overrides), *as_assignments(values)], retune)
        self._spacing = None
        self._describe()

    def thermalise(self) -> None:
        """As a run would, unless that has been done since fields or couplings were last set."""
        with self._bar("thermalising") as bar:
            self._native.thermalise(bar)
        self._warn()

    def measure(self) -> dict[str, Array]:
        """The columns of a row for the present fields, each with a first axis of replicas."""
        return self._columns(self._native.measure().reshape(self.replicas, -1)) | self._observe()

    def run(self, measurements: int | None = None) -> Measurements:
        """Thermalises, then measures as the `schedule` says, or so many times."""
        count = None if measurements is None else _count(measurements, "measurements", 1)
        own: list[dict[str, Array]] = []
        after_row = (lambda: own.append(self._observe())) if self.observables else None
        self._check_observables()
        with self._bar("running") as bar:
            rows = self._native.run(count, after_row, bar)
        self._warn()
        width = sum(max(length, 1) for length in self._facts["columns"].values())
        series = self._columns(rows.reshape(-1, self.replicas, width))
        for name in self.observables:
            if len(shapes := {row[name].shape for row in own}) > 1:
                raise InputError(f"the observable {name} changes its shape: {sorted(shapes)}")
            series[name] = np.stack([row[name] for row in own])
        return self.summarise(series)

    def summarise(self, series: Mapping[str, ArrayLike]) -> Measurements:
        """The analysis of a run, for what `measure` gave, stacked as (rows, replicas, ...)."""
        standard = self._facts["columns"]
        if missing := [name for name in standard if name not in series]:
            raise InputError(f"the series lacks the columns {', '.join(missing)} of measure()")
        columns = {name: to_numpy(series[name]) for name in [*standard, *series]}
        leading = (*columns["step"].shape[:1], self.replicas)
        for name, values in columns.items():
            length = standard.get(name)
            rest = values.shape[2:] if length is None else (length,) * (length > 0)
            if values.shape != (*leading, *rest) or values.size == 0:
                raise InputError(
                    f"the column {name} has the shape {values.shape}; it needs {(*leading, *rest)}"
                    ", which begins with one or more rows and the replicas"
                )
        rows = np.dstack([np.reshape(values, (*leading, -1)) for values in columns.values()])
        rows = np.ascontiguousarray(rows, dtype=float)
        rows[..., 0] = columns["step"].astype(np.uint64).view(float)
        more = [
            (name, math.prod(values.shape[2:]) * (values.ndim > 2))
            for name, values in columns.items()
            if name not in standard
        ]
        return Measurements(columns, self._native.summarise(rows, more))

    def samples(self, n: int, spacing: int | None = None) -> Iterator[Field]:
        """Thermalises, and yields `n` fields in batches of one from each replica.

        Batches are `spacing` steps apart. By default that is measured, to leave a correlation of
        1%. A field of one component gets a random sign, where that is a symmetry.
        """
        n = _count(n, "n", 0)
        self._native.require_samples()
        return self._batches(n, None if spacing is None else _count(spacing, "spacing", 1))

    def _batches(self, n: int, spacing: int | None) -> Iterator[Field]:
        with progress_bar(n, "sampling", unit="field", quiet=self.quiet) as bar:
            for done in range(0, n, self.replicas):
                if done == 0:
                    self.thermalise()
                    spacing = spacing or self.spacing
                self._native.step(spacing, None)
                batch = Field(self._native.fields(as_sample=True).first(n - done))
                bar.update(len(batch))
                yield batch

    @property
    def spacing(self) -> int:
        """The steps between nearly independent fields. Finding them first advances the chains."""
        if self._spacing is None:
            with self._bar("measuring tau") as bar:
                self._spacing = int(self._native.spacing(bar))
            self._warn()
        return self._spacing

    def _columns(self, rows: Array) -> dict[str, Array]:
        columns, place = {}, 0
        for name, length in self._facts["columns"].items():
            columns[name] = rows[..., place : place + length] if length else rows[..., place]
            place += max(length, 1)
        return columns | {"step": columns["step"].view(np.int64)}

    def _observe(self) -> dict[str, Array]:
        columns = {}
        for name, function in self.observables.items():
            # Each has a snapshot of its own, which it may overwrite.
            values = to_numpy(function(self.field))
            if values.dtype.kind not in "biuf" or values.shape[:1] != (self.replicas,):
                raise InputError(
                    f"the observable {name} gave {values.dtype} of shape {values.shape}; it must "
                    f"give a real number, or an array, for each of the {self.replicas} replicas"
                )
            columns[name] = values.astype(float)
        return columns

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_facts"}
        return state | {"_native": self._native.save()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        # The chains are the same everywhere, so one from a GPU goes on where there is none.
        self._choose("cpu" if self._choice == "cpu" else "auto", self._threads)
        self._native.restore(*state["_native"])
        self._describe()

    def _overview(self) -> Json:
        settings = self._facts["settings"]
        model = {key: label_of(value) for key, value in settings["action"].items()}
        return (
            {"size": label_of(settings["lattice"]["size"])}
            | {"components": settings["lattice"]["components"], "replicas": self.replicas}
            | model
            | {"steps": self.steps, "device": self._native.device_name}
        )

    def __repr__(self) -> str:
        return f"Simulation({', '.join(f'{k}={v}' for k, v in self._overview().items())})"

    def _repr_html_(self) -> str:
        return html_table(("", "value"), self._overview().items(), "Simulation")
