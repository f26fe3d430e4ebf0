"""Finding and running the simulator."""

import contextlib
import hashlib
import json
import os
import re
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
from .display import progress_bar
from .errors import InputError, PhisweepError, StoppedError
from .model import run_file_key
from .results import Results, load
from .run_files import absolute_assignment, run_file_text, to_json, with_absolute_paths

Overrides = Mapping[str, Any] | Sequence[str]

# The lines of src/cli/progress_bar.hpp.
CLEAR_LINE = "\033[K"
PROGRESS = re.compile(r"(\[[# ]*\] +(?P<percent>[\d.]+)% +|(?=tuning \d+ points?$))(?P<state>.*)")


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


def _lines(stream: IO[str]) -> Iterator[str]:
    """Without a terminal's control codes."""
    with contextlib.suppress(OSError):  # That is how a terminal ends.
        yield from filter(None, (line.removeprefix(CLEAR_LINE).rstrip("\n") for line in stream))


def _relay(lines: Iterator[str], quiet: bool, bar: Any) -> str:
    """Passes on the simulator's messages and its progress, and returns its error."""
    bar.bar_format = "{l_bar}{bar}| {elapsed}{postfix}"  # The simulator knows the time left.
    for line in lines:
        if line.startswith("error: "):
            return "\n".join([line.removeprefix("error: "), *lines]).strip()
        if not bar.disable and (progress := PROGRESS.fullmatch(line)):
            bar.set_postfix_str(progress["state"], refresh=False)
            bar.update(float(progress["percent"] or 0) - bar.n)
        elif not quiet:
            bar.clear()
            print(line, file=sys.stderr)
    bar.n = bar.total  # A notebook would keep a bar that is not full, in red.
    return ""


def _call(
    arguments: Sequence[str], quiet: bool, output: IO[bytes] | None = None, progress: bool = False
) -> None:
    """Runs the simulator, passing its messages on unless `quiet`, and raises what it reports."""
    command = [find_simulator(), *arguments]
    with progress_bar(100, "phisweep", quiet=not progress) as bar:
        # Only to a terminal does the simulator tell its progress often enough for a bar.
        reader, writer = os.pipe() if bar.disable else os.openpty()
        with os.fdopen(reader, errors="replace") as messages:
            with os.fdopen(writer, "wb") as stderr:
                process = subprocess.Popen(
                    command, stdout=output or subprocess.DEVNULL, stderr=stderr
                )
            with process, messages:
                try:
                    message = _relay(_lines(messages), quiet, bar)
                except KeyboardInterrupt:
                    # Ctrl-C has sent it SIGINT, and a second would stop it without a checkpoint.
                    process.send_signal(signal.SIGUSR1)
                    list(_lines(messages))
                    raise
    if process.returncode == StoppedError.exit_status:
        raise StoppedError("the run stopped early; run the same again to resume it")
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
    progress: bool | None = None,
) -> Results:
    """Runs a run file or a dict, or resumes it, and loads the results.

    `out` defaults to results/NAME for a file, and to a folder in results/ that is named after the
    content for a dict. `overrides` are those of `--set`, as {"gamma": 12} or ["gamma=12"].
    `progress` is whether a terminal or a notebook shows a bar: by default, unless `quiet`.
    """
    options = [f"--device={device}"]
    options += [] if threads is None else [f"--threads={threads}"]
    options += [] if time_limit is None else [f"--time-limit={time_limit}"]
    with _as_arguments(run_file, overrides) as (path, changes):
        folder = Path("results", path.stem) if out is None else Path(out).expanduser()
        arguments = ["run", str(path), f"--out={folder}", *options, *changes]
        _call(arguments, quiet, progress=not quiet if progress is None else progress)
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
