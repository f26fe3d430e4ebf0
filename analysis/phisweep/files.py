"""Writing a file whole or not at all, and reading one that may be replaced meanwhile."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

STALE_RETRIES = 5


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch file of the same name, which takes the place of `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


def read_bytes(path: Path) -> bytes:
    """On NFS an open file turns stale when another node replaces it. Opening it again helps."""
    for _ in range(STALE_RETRIES):
        try:
            return path.read_bytes()
        except OSError as error:
            if error.errno != errno.ESTALE:
                raise
    return path.read_bytes()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
