import itertools
import json

import pytest
from program import phisweep, sets, strict_json


@pytest.fixture
def run(request, tmp_path):
    """Runs the module's BASE with some settings, and returns the summary's entries."""
    (tmp_path / "run.json").write_text(json.dumps(request.module.BASE))
    numbers = itertools.count()

    def go(*settings, status=0, command="run"):
        out = tmp_path / f"out{next(numbers)}"
        words = [command, tmp_path / "run.json", "--out", out, "--threads", 1, *sets(*settings)]
        done = phisweep(*words, status=status)
        if status != 0:
            return done.stderr
        points = strict_json(out / "summary.json")["points"]
        return [
            point | {"folder": out / "points" / point["id"], "table": line}
            for point, line in zip(points, done.stdout.splitlines()[1:], strict=True)
        ]

    return go
