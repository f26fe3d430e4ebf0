"""Reading and writing run files. The simulator checks them and expands their scans."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .aliases import Json
from .errors import InputError

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(_STRING + r"|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*[]}])")
_PATH_KEYS = ("file", "path", "halos")


def read_run_file(path: Path) -> Json:
    """Takes what the simulator takes: UTF-16, comments, trailing commas and keys in any case."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
        for pattern in (_COMMENT, _TRAILING_COMMA):
            text = pattern.sub(lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)
        run = json.loads(text, object_hook=lambda keys: {key.lower(): keys[key] for key in keys})
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(run, dict):
        raise InputError(f'{path}: must be an object with "lattice" and "action"')
    return run


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise InputError(f"a run file cannot hold a {type(value).__name__}")


def to_json(value: Any) -> str:
    """Like json.dumps, but also takes NumPy values, ranges and paths."""
    return json.dumps(value, default=_plain)


def with_absolute_paths(value: Any, folder: Path, key: str = "") -> Any:
    """A run file, or the value of one of its keys, with its paths taken from `folder`.

    A key may be dotted, and its value a list, as in a scan.
    """
    if isinstance(value, dict):
        return {name: with_absolute_paths(each, folder, name) for name, each in value.items()}
    if isinstance(value, list):
        return [with_absolute_paths(each, folder, key) for each in value]
    is_path = isinstance(value, str) and key.rpartition(".")[2].strip().lower() in _PATH_KEYS
    return str((folder / value).absolute()) if is_path else value


def absolute_assignment(assignment: str, folder: Path) -> str:
    """The same for a KEY=VALUE of `--set`, whose value is JSON or else plain text."""
    key, _, text = assignment.partition("=")
    try:
        value = json.loads(text)
    except ValueError:
        value = text
    changed = with_absolute_paths(value, folder, key)
    return assignment if changed == value else f"{key}={to_json(changed)}"


def run_file_text(run: Json) -> str:
    """JSON with a line for each top-level key, and for each product of a scan."""

    def laid_out(value: Any) -> str:
        if isinstance(value, list) and len(value) > 1:
            return "[\n" + ",\n".join(f"    {to_json(each)}" for each in value) + "\n  ]"
        return to_json(value)

    lines = [f"  {to_json(key)}: {laid_out(value)}" for key, value in run.items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def run_file_of(points: Sequence[Json]) -> Json:
    """The run file whose points have these settings: what differs goes into the scan."""
    products: list[Json] = [{} for _ in points]

    def common(parts: Sequence[Json], prefix: str) -> Json:
        shared = {}
        for key in dict.fromkeys(key for part in parts for key in part):
            values = [part.get(key) for part in parts]
            if all(value == values[0] for value in values):
                shared[key] = values[0]
            elif all(isinstance(value, dict) for value in values):
                shared[key] = common([part[key] for part in parts], f"{prefix}{key}.")
            else:
                path = key if prefix in ("action.", "lattice.") else prefix + key
                for product, value in zip(products, values, strict=True):
                    product.update({} if value is None else {path: [value]})
        return shared

    run = common(points, "")
    return run | ({"scan": products} if len(points) > 1 else {})
