"""Short runs whose replicas begin in chosen phases, or half in each of two."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from .aliases import Array, Floats, Json
from .files import replacing
from .point import Point
from .search_folder import CRITICAL_RATIO, HALVES, is_trial
from .search_lattices import open_axes
from .simulator import digest
from .site_potential import polarised_components
from .trial_phases import Trial, Wave, interface_axis

Start = tuple[Trial, Trial]

# A search knows its waves, and is spared the transform that would look for them in each row.
NO_MODULATION = {"type": "modulation", "enabled": False}
ROWS = 32
JOINT = 3  # The sites over which one half of a mixed start turns into the other.
# The length of a run whose schedule leaves that open.
USUAL_STEPS = 2000
# A Gaussian mode's size scatters by half its mean or more. In a small box it may have a large xi/L.
MOST_SCATTER = 0.3


def steps_of(settings: Json) -> int:
    """The whole length of the run file's schedule."""
    schedule = settings["schedule"]
    if schedule.get("target_error"):
        return int(USUAL_STEPS * schedule["interval"])
    measured = schedule.get("steps") or schedule["measurements"] * schedule["interval"]
    thermalisation = schedule["thermalisation"]
    return int(measured + (measured // 4 if thermalisation == "auto" else thermalisation))


def _main_axis(wave: Wave, settings: Json) -> int:
    return max(open_axes(settings), key=wave.__getitem__)


def with_neighbours(wave: Wave, settings: Json) -> list[Wave]:
    """A wave, and the modes just shorter and longer than it."""
    axis = _main_axis(wave, settings)
    return [tuple(n + step * (each == axis) for each, n in enumerate(wave)) for step in (0, -1, 1)]


def recording(waves: Iterable[Wave]) -> Json:
    """The observables of a run that follows only these modes."""
    listed = [*map(list, dict.fromkeys(waves))]
    return {"observables": [NO_MODULATION] + bool(listed) * [{"type": "modes", "waves": listed}]}


def trial_settings(settings: Json, starts: Sequence[Start], steps: int, readings: int = 1) -> Json:
    """One replica for each start. `written_starts` makes their fields when they are needed.

    The run has ROWS stretches, each with up to so many `readings`.
    """
    rows = ROWS * min(max(steps // ROWS, 1), readings)
    waves = [each.wave for start in starts for each in start if each.wave]
    modes = [mode for wave in waves for mode in with_neighbours(wave, settings)]
    return (settings | recording(modes)) | {
        "replicas": len(starts),
        "start": {HALVES: [[astuple(each) for each in start] for start in starts]},
        "schedule": {"thermalisation": 0, "measurements": rows, "interval": -(-steps // rows)},
    }


def sampled(trial: Trial, point: Point, replica: int) -> Trial:
    """The same phase, from now on as the last field of one replica."""
    path = (point.folder / "field.npy").relative_to(point.folder.parents[2])
    return replace(trial, sample=(str(path), replica))


def _start_fields(settings: Json, folder: Path) -> Iterator[Floats]:
    size, components = settings["lattice"]["size"], settings["lattice"]["components"]

    def field(trial: Trial) -> Floats:
        if trial.sample is None:
            return trial.field(size, components)
        return np.array(np.load(folder / trial.sample[0], mmap_mode="r")[trial.sample[1]])

    for replica, start in enumerate(settings["start"][HALVES]):
        one, other = (Trial(*each) for each in start)
        if one == other:
            yield field(one)
            continue
        axis = interface_axis([each.wave for each in (one, other) if each.wave], size)
        # Each replica has its interfaces elsewhere, so that no chance of the samples is shared.
        side = size[axis]
        depth = side / 4 - abs((np.arange(side) + 5 * replica) % side - side / 2)
        # A sharp joint would hold far more energy than an interface, and would jump as it relaxes.
        share = np.clip(0.5 + depth / JOINT, 0, 1).reshape(-1, *[1] * axis)
        yield share * field(one) + (1 - share) * field(other)


@contextlib.contextmanager
def written_starts(request: Sequence[Json], folder: Path) -> Iterator[list[Json]]:
    """The settings as the simulator takes them. Their files are large, and so are not kept."""
    paths: set[Path] = set()

    def with_file(settings: Json) -> Json:
        lattice, starts = settings["lattice"], settings["start"][HALVES]
        path = (folder / f"start-{digest([lattice, starts])}.npy").absolute()
        if path not in paths:
            paths.add(path)
            with replacing(path) as scratch:
                np.save(scratch, np.array([*_start_fields(settings, folder)], dtype=np.float32))
        return settings | {"start": {"file": str(path)}}

    try:
        yield [with_file(each) if is_trial(each) else each for each in request]
    finally:
        for path in paths:
            path.unlink(missing_ok=True)


def powers(point: Point, rows: Array, wave: Wave) -> tuple[Floats, Floats]:
    """|sum phi exp(-ikx)|^2/V of a wave, and the mean of its neighbours, by row and replica.

    Uniform order breaks a symmetry only in the components that are not polarised.
    """
    recorded = (point.options("modes") or {})["waves"]
    modes = [recorded.index(list(each)) for each in with_neighbours(wave, point.settings)]
    squares = np.square(rows["mode_re"], dtype=float) + np.square(rows["mode_im"], dtype=float)
    squares = squares.reshape(*rows.shape, -1, point.components)[:, :, modes]
    left_out = [] if any(wave) else polarised_components(point.settings)
    power = np.delete(squares, left_out, axis=-1).sum(axis=-1)
    return power[..., 0], power[..., 1:].mean(axis=-1)


def _late_rows(point: Point) -> Array:
    """The last row of each stretch in the second half of a trial."""
    return point.rows().reshape(ROWS, -1, point.rows().shape[1])[ROWS // 2 :, -1]


def late_means(point: Point, name: str) -> Floats:
    """A column's mean over each of those stretches, which takes out the noise of short waves."""
    values = point.column(name)
    return np.asarray(values.reshape(ROWS, -1, *values.shape[1:])[ROWS // 2 :].mean(axis=1))


def order(point: Point, wave: Wave) -> Floats:
    """|sum phi exp(-ikx)|/V in the second half of the run, by row and replica."""
    return np.sqrt(powers(point, _late_rows(point), wave)[0] / point.volume)


def stays_ordered(point: Point, wave: Wave, replica: int, scatter: float = MOST_SCATTER) -> bool:
    """Whether the order is steady, and xi/L about its wave above critical in the last quarters."""
    size = order(point, wave)[:, replica]
    if not size.std() < scatter * size.mean():
        return False
    peak, beside = (
        power[:, replica].reshape(2, -1).mean(axis=1)
        for power in powers(point, _late_rows(point), wave)
    )
    side = point.size[_main_axis(wave, point.settings)]
    critical = 2 * side * math.sin(math.pi / side) * CRITICAL_RATIO[len(point.periodic_sides)]
    return bool(np.all(peak > (1 + critical**2) * beside))
