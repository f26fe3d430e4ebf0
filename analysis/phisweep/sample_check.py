"""A check of someone's own samples against the simulator's."""

import math
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from .aliases import Json, PathLike
from .display import html_table
from .doubts import code_of
from .errors import InputError
from .estimate import Estimate, entries, with_error
from .given_samples import Meter, as_chains, read_log_probabilities, read_samples
from .importance import Importance
from .point import Measured, Point
from .results import Results
from .run_files import with_absolute_paths
from .simulation import Simulation
from .tables import text_table

Reference = Simulation | Point | Results | Json | PathLike

# The chance that some result of right samples exceeds the limit, if errors are Gaussian.
FALSE_ALARMS = 1e-3
# Fewer independent samples have no reliable errors, and so cannot pass.
LEAST_INDEPENDENT = 50
# One wild sample adds as much to an error as to its mean. So that it cannot hide, the error of a
# column counts as at most this many times that of right samples.
WIDEST_ERROR = 3
# These results describe a chain, or are too noisy for linear errors.
NOT_COMPARED = re.compile(r"step|acceptance|(connected_)?effective_mass_.")
# The warnings that do not presume the simulator's own starts and updates.
OF_ANY_CHAIN = ("short series", "replicas disagree", "not thermalised")


class Comparison(NamedTuple):
    """One result, or one entry of an array. `deviation` is the difference in units of its error."""

    result: str
    samples: Measured
    reference: Measured
    deviation: float


@dataclass(frozen=True, repr=False)
class SampleCheck:
    """`comparisons` are by names such as `binder` and `m[0]`. The check is true if it `passed`."""

    comparisons: dict[str, Comparison]
    count: int
    independent: float
    importance: Importance | None
    warnings: list[str]

    @property
    def deviations(self) -> dict[str, float]:
        return {name: each.deviation for name, each in self.comparisons.items()}

    @property
    def limit(self) -> float:
        """The largest deviation that passes. It grows with the number of comparisons."""
        return -NormalDist().inv_cdf(FALSE_ALARMS / 2 / len(self.comparisons))

    @property
    def failed(self) -> list[str]:
        """The results beyond the limit, the worst first."""
        beyond = {name: abs(z) for name, z in self.deviations.items() if abs(z) > self.limit}
        return sorted(beyond, key=beyond.__getitem__, reverse=True)

    @property
    def passed(self) -> bool:
        return not self.failed and self.independent >= LEAST_INDEPENDENT

    def __bool__(self) -> bool:
        return self.passed

    @property
    def log_z(self) -> Estimate:
        """ln Z of the whole lattice, if the log-probabilities are normalised."""
        return self._weighted.log_z

    @property
    def ess(self) -> Estimate:
        """The effective sample size, which is `count` for a perfect sampler."""
        return self._weighted.ess

    @property
    def reweighted(self) -> dict[str, Estimate]:
        """The mean of each column, with the samples weighted to the model's distribution."""
        return self._weighted.means

    @property
    def _weighted(self) -> Importance:
        if self.importance is None:
            raise InputError("that needs the samples' log-probabilities; give log_prob")
        return self.importance

    @property
    def verdict(self) -> str:
        limit = f"{self.limit:.1f} errors"
        if self.failed:
            return f"FAILED: {len(self.failed)} of {len(self.comparisons)} differ by over {limit}"
        if not self.passed:
            return f"UNDECIDED: a check needs {LEAST_INDEPENDENT} independent samples"
        return f"passed: all {len(self.comparisons)} agree within {limit}"

    def __repr__(self) -> str:
        return "\n".join([self.verdict, text_table(*self._table()), *self._notes()])

    def _repr_html_(self) -> str:
        return html_table(*self._table(), self.verdict, self._notes())

    def _table(self) -> tuple[list[str], list[list[str]]]:
        """An array is shown by the entry that deviates most."""
        worst: dict[str, str] = {}
        for name, each in self.comparisons.items():
            rival = self.comparisons[worst.setdefault(each.result, name)]
            if abs(each.deviation) > abs(rival.deviation):
                worst[each.result] = name
        reweighted = {
            name: with_error(*both)
            for result, each in (self.reweighted if self.importance else {}).items()
            for name, *both in entries(result, each.mean, each.error)
        }
        rows = []
        for name in worst.values():
            _, samples, reference, deviation = self.comparisons[name]
            row = [name, with_error(*samples[:2]), with_error(*reference[:2])]
            row.append(f"{deviation:+.1f}" + " !" * (abs(deviation) > self.limit))
            rows.append(row + [reweighted.get(name, "")] * bool(reweighted))
        header = ["result", "samples", "reference", "deviation"]
        return header + ["reweighted"] * bool(reweighted), rows

    def _notes(self) -> list[str]:
        notes = [f"{self.count:,} samples, worth about {self.independent:,.0f} independent ones"]
        if self.importance:
            share = self.ess.mean / self.count
            notes += [f"effective sample size {self.ess}, or {share:.1%}", f"ln Z = {self.log_z}"]
        return notes + [f"warning: {each}" for each in self.warnings]


class _Reference:
    """A stored point, or a simulation that has yet to measure."""

    def __init__(self, given: Reference, device: str, quiet: bool) -> None:
        source = given.point() if isinstance(given, Results) else given
        if not isinstance(source, Point | Simulation):
            source = Simulation(source, device, quiet=quiet)
        self._source, settings, observables = source, source.settings, {}
        if isinstance(source, Simulation):
            observables, device = source.observables, source.device
        if isinstance(given, str | os.PathLike):
            settings = with_absolute_paths(settings, Path(given).expanduser().parent)
        self.model = source.model
        if settings.get("particles"):
            settings = settings | {"action": settings["action"] | {"mass2": self.model.mass2}}
        self.meter = Meter(settings, observables, device, quiet)
        self.point = point = Point("the reference", Path(), settings, {})
        if not (point.samples and point.stationary) or point.conserves_field:
            raise InputError(
                "the reference must sample exp(-H/temperature), which a ramp, log spacing, "
                "model B, relax and evolve do not"
            )

    @property
    def exact(self) -> dict[str, float]:
        """These hold even where the reference stays in one of several equivalent states."""
        free = set(range(self.point.components)) - set(self.point.fixed_components())
        return {"virial": 1} | {f"m[{a}]": 0 for a in free}

    def measure(self, measurements: int | None) -> tuple[Mapping[str, Measured], float, list[str]]:
        """Its results, the number of fields behind them, and its warnings."""
        source = self._source
        if isinstance(source, Simulation):
            found = source.run(measurements)
            return found, found.series["step"].size, found.warnings
        if measurements is not None:
            raise InputError("measurements: a stored point has its own; give a run file instead")
        if not source.summary.get("measurements"):
            raise InputError(f"{source.id} has no measurements yet")
        count = source.summary["measurements"] * source.summary["replicas"]
        return source.observables, count, source.warnings


def _deviation(theirs: Measured, ours: Measured, ratio: float, is_column: bool) -> float:
    """`ratio` is the reference's number of fields over that of the samples."""
    if theirs.mean == ours.mean:
        return 0
    # Samples that miss the rare large values also miss their share of the error.
    if_right = ours.error * math.sqrt(ratio * np.fmax(theirs.tau, 0.5) / ours.tau)
    error = np.fmax(theirs.error, if_right)
    if is_column and if_right > 0:
        error = min(error, WIDEST_ERROR * if_right)
    with np.errstate(divide="ignore"):
        return float((theirs.mean - ours.mean) / np.hypot(error, ours.error))


def check_samples(
    samples: Any,
    reference: Reference,
    log_prob: Any = None,
    *,
    measurements: int | None = None,
    ignore: Collection[str] = (),
    device: str = "auto",
    quiet: bool = False,
) -> SampleCheck:
    """Compares each result of your fields with that of a Simulation, a run file, or a stored point.

    `samples` has the shape (samples, N, ..., Ly, Lx) or (steps, chains, N, ..., Ly, Lx), in any
    array library, and may be correlated. `log_prob` is the normalised log-density of each under
    your sampler. `measurements` replaces the reference's schedule. `ignore` names results to skip.
    """
    ours = _Reference(reference, device, quiet)
    fields = read_samples(samples, (ours.point.components, *reversed(ours.point.size)))
    steps, chains = fields.shape[:2]
    log_q = None if log_prob is None else as_chains(read_log_probabilities(log_prob, steps, chains))
    columns = {name: as_chains(each) for name, each in ours.meter.columns(fields).items()}
    found = ours.meter.summary(columns)
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := ignored - found.keys():
        raise InputError(f"ignore: there is no result {min(unknown)}; there are {', '.join(found)}")
    expected, count, doubts = ours.measure(measurements)
    names = [
        name
        for name in found
        if name in expected and name not in ignored and not NOT_COMPARED.fullmatch(name)
    ]

    # A multicanonical error says little about the scatter of plain samples.
    ratio = math.nan if ours.point.multicanonical else count / (steps * chains)
    comparisons, exact = {}, ours.exact
    for name in names:
        for label, *parts in entries(name, *found[name], *expected[name]):
            theirs = Measured(*parts[:3])
            right = Measured(exact[label], 0, math.nan) if label in exact else Measured(*parts[3:])
            deviation = _deviation(theirs, right, ratio, name in columns)
            if not math.isnan(deviation):  # A result such as xi may not exist.
                comparisons[label] = Comparison(name, theirs, right, deviation)
    if not comparisons:
        raise InputError("ignore: leaves no result to compare")

    compared = {name: columns[name] for name in names if name in columns}
    tau = np.nanmax(np.hstack([0.5, *(np.ravel(found[name].tau) for name in names)]))
    independent = float(steps * chains / (2 * tau))
    warnings = [f"samples: {each}" for each in found.warnings if code_of(each) in OF_ANY_CHAIN]
    warnings += [f"reference: {each}" for each in doubts]
    importance = None
    if log_q is not None:
        action = columns["energy"] * ours.point.volume / ours.model.temperature
        importance = Importance.of(-action - log_q, compared, independent)
        warnings += importance.warnings
    return SampleCheck(comparisons, steps * chains, independent, importance, warnings)
