"""Someone else's samples: reading them from any array library, and measuring them as a run does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .aliases import Array, Floats, Json
from .arrays import to_numpy
from .display import progress_bar
from .errors import InputError
from .measurements import Measurements
from .simulation import Observable, Simulation

LEAST_SAMPLES = 16
# Fields are measured in batches of at most so many, with at most so many values in all.
MOST_FIELDS, MOST_VALUES = 1024, 2**22
# These observables look at more than one field at a time.
OF_A_HISTORY = (
    *("two_time", "snapshots", "histogram", "maps"),
    *("condensate_fraction", "dynamic_structure_factor"),
)


def _joined(given: Any, name: str) -> Array:
    """One array from an array or from its parts. Batches of unequal length are laid end to end."""
    if hasattr(given, "shape") or not isinstance(given, Iterable):
        values = to_numpy(given)
    else:
        # Copies, since a sampler may yield one array again and again.
        parts = [to_numpy(part).copy() for part in given]
        if len({part.shape[1:] for part in parts}) > 1:
            raise InputError(f"the parts of {name} differ in more than their length")
        is_ragged = len({part.shape for part in parts}) > 1
        values = np.concatenate(parts) if is_ragged else np.array(parts)
    if values.dtype.kind == "c":
        raise InputError(f"{name} must be real; give psi as its two components, sqrt(2) (Re, Im)")
    if not np.can_cast(values.dtype, float):
        raise InputError(f"{name} must be an array of numbers, not of {values.dtype}")
    if not (finite := np.isfinite(values)).all():
        index = list(map(int, np.unravel_index(finite.argmin(), values.shape)))
        raise InputError(f"{name}{index} is {values[tuple(index)]}; all values must be finite")
    return values


def read_samples(samples: Any, shape: tuple[int, ...]) -> Array:
    """As (steps, chains, *shape), where `shape` is that of one field, with its components."""
    fields = _joined(samples, "samples")
    for ending in [shape, shape[1:]] if shape[0] == 1 else [shape]:
        if fields.shape[-len(ending) :] == ending and fields.ndim - len(ending) in (1, 2):
            if (count := int(np.prod(fields.shape[: -len(ending)]))) < LEAST_SAMPLES:
                raise InputError(f"{count} samples are too few; a check needs {LEAST_SAMPLES}")
            return fields.reshape(len(fields), -1, *shape)
    field = ", ".join(map(str, shape))
    raise InputError(
        f"the samples' shape is {fields.shape}, and must be (samples, {field}) or "
        f"(steps, chains, {field})"
    )


def read_log_probabilities(log_prob: Any, steps: int, chains: int) -> Floats:
    values = _joined(log_prob, "log_prob")
    if values.squeeze().shape not in ((steps, chains), (steps * chains,)):
        wanted = (steps, chains) if chains > 1 else (steps,)
        raise InputError(f"log_prob has the shape {values.shape}, and must have {wanted}")
    return values.reshape(steps, chains).astype(float)


def as_chains(values: Floats) -> Floats:
    """A column of shape (steps, chains, ...), with short chains laid end to end as one.

    That shows their correlations in either order of the two axes, and suits independent batches.
    """
    steps, chains, *inner = values.shape
    return values if steps >= chains else values.swapaxes(0, 1).reshape(-1, 1, *inner)


@dataclass(frozen=True)
class Meter:
    """Measures and analyses any fields with the code, and the observables, of a point's own run."""

    settings: Json
    observables: Mapping[str, Observable]
    device: str
    quiet: bool

    def columns(self, fields: Array) -> dict[str, Floats]:
        """Of shape (steps, chains, ...), as the fields are."""
        outer, fields = fields.shape[:2], fields.reshape(-1, *fields.shape[2:])
        replicas = min(len(fields), MOST_FIELDS, max(MOST_VALUES // fields[0].size, 1))
        simulation, rows = self._simulation(replicas, self.device), []
        with progress_bar(len(fields), "measuring", unit="field", quiet=self.quiet) as bar:
            for batch in np.split(fields, range(replicas, len(fields), replicas)):
                simulation.field = np.resize(batch, (replicas, *batch.shape[1:]))
                rows.append({name: x[: len(batch)] for name, x in simulation.measure().items()})
                bar.update(len(batch))
        columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return {name: each.reshape(*outer, *each.shape[1:]) for name, each in columns.items()}

    def summary(self, columns: Mapping[str, Floats]) -> Measurements:
        return self._simulation(columns["step"].shape[1], "cpu").summarise(columns)

    def _simulation(self, replicas: int, device: str) -> Simulation:
        run = {key: self.settings[key] for key in ("lattice", "action", "couplings", "precision")}
        kept = [each for each in self.settings["observables"] if each["type"] not in OF_A_HISTORY]
        # With nothing left to tune, there is no pilot.
        run |= {"observables": kept, "replicas": replicas, "start": "hot", "update": {"step": 1}}
        return Simulation(run, device, observables=self.observables, quiet=True)
