"""Finding and running the simulator."""

import contextlib
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from .aliases import Json, PathLike
from .errors import InputError, PhisweepError, StoppedError
from .model import run_file_key
from .results import Results, load
from .run_files import absolute_assignment, run_file_text, to_json, with_absolute_paths

Overrides = Mapping[str, Any] | Sequence[str]


def find_simulator() -> str:
    """$PHISWEEP, or else the `phisweep` that belongs to this Python, or else the one on PATH."""
    if named := os.environ.get("PHISWEEP"):
        if found := shutil.which(named):
            return found
        raise InputError(f"PHISWEEP is {named}, which is not a program; correct it or unset it")
    for folders in (sysconfig.get_path("scripts"), None):
        if found := shutil.which("phisweep", path=folders):
            return found
    raise InputError("the phisweep program was not found; put it on PATH, or set PHISWEEP to it")


def as_assignments(overrides: Overrides) -> list[str]:
    """The overrides as the PATH=VALUE texts that `--set` takes."""
    if isinstance(overrides, Mapping):
        return [f"{run_file_key(key)}={to_json(value)}" for key, value in overrides.items()]
    return [overrides] if isinstance(overrides, str) else list(overrides)


def _call(arguments: Sequence[str], quiet: bool, output: IO[bytes] | None = None) -> None:
    """Runs the simulator, passing its progress on unless `quiet`, and raises what it reports."""
    command = [find_simulator(), *arguments]
    error_lines: list[str] = []
    with subprocess.Popen(
        command,
        stdout=output or subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    ) as process:
        assert process.stderr is not None
        try:
            for line in process.stderr:
                if error_lines or line.startswith("error: "):
                    error_lines.append(line)
                elif not quiet:
                    print(line, end="", file=sys.stderr)
        except KeyboardInterrupt:
            # Ctrl-C has already sent it SIGINT, and a second would stop it without a checkpoint.
            process.send_signal(signal.SIGUSR1)
            process.communicate()
            raise
    if process.returncode == StoppedError.exit_status:
        raise StoppedError("the run stopped early; run the same again to resume it")
    message = "".join(error_lines).strip().removeprefix("error: ")
    if process.returncode == InputError.exit_status:
        raise InputError(message or "the simulator refused its input")
    if process.returncode != 0:
        raise PhisweepError(message or f"the simulator ended with status {process.returncode}")


def digest(value: Any) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:10]


@contextlib.contextmanager
def _as_arguments(
    run_file: Json | PathLike, overrides: Overrides
) -> Iterator[tuple[Path, list[str]]]:
    """The run file's path, and its --set options.

    A dict becomes a temporary file, which errors do not mention. The paths in it and in its
    overrides start from the working directory.
    """
    assignments = as_assignments(overrides)
    if not isinstance(run_file, dict):
        yield Path(run_file).expanduser().absolute(), [f"--set={each}" for each in assignments]
        return
    content = with_absolute_paths(json.loads(to_json(run_file)), Path())
    assignments = [absolute_assignment(each, Path()) for each in assignments]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"run-{digest([content, assignments])}.json")
        path.write_text(run_file_text(content))
        try:
            yield path, [f"--set={each}" for each in assignments]
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{path}: ")) from None


def run(
    run_file: Json | PathLike,
    out: PathLike | None = None,
    *,
    overrides: Overrides = (),
    device: str = "auto",
    threads: int | None = None,
    time_limit: float | None = None,
    quiet: bool = False,
) -> Results:
    """Runs a run file or a dict, or resumes it, and loads the results.

    `out` defaults to results/NAME for a file, and to a folder in results/ that is named after the
    content for a dict. `overrides` are those of `--set`, as {"gamma": 12} or ["gamma=12"].
    """
    options = [f"--device={device}"]
    options += [] if threads is None else [f"--threads={threads}"]
    options += [] if time_limit is None else [f"--time-limit={time_limit}"]
    with _as_arguments(run_file, overrides) as (path, changes):
        folder = Path("results", path.stem) if out is None else Path(out).expanduser()
        _call(["run", str(path), f"--out={folder}", *options, *changes], quiet)
    return load(folder)


def check(run_file: Json | PathLike, overrides: Overrides = ()) -> list[Json]:
    """Each point's `id`, `parameters` and `settings`, as the simulator reads them."""
    with _as_arguments(run_file, overrides) as (path, changes), tempfile.TemporaryFile() as output:
        _call(["check", str(path), "--json", "--device=cpu", *changes], True, output)
        output.seek(0)
        return list(json.load(output)["points"])


def resolve(run_file: Json | PathLike, overrides: Overrides = ()) -> list[Json]:
    """The settings of each point, defaults included."""
    return [point["settings"] for point in check(run_file, overrides)]
