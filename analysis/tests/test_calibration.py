"""A short part of analysis/checks/error_calibration.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

CHECK = runpy.run_path(str(Path(__file__).parents[1] / "checks/error_calibration.py"))
SEEDS = range(1, 101)


# Wolff's method alone gives ratios of 1.5 and 1.4 for these. Points with a warning count too.
@pytest.mark.parametrize(
    ("kind", "name", "exact", "uncertainty"),
    [("alternating", "phi2", 0.3534920635, 0), ("tunnelling-short", "energy", -0.7200, 4e-4)],
)
def test_a_result_scatters_by_its_error(kind, name, exact, uncertainty):
    points = CHECK["run_seeds"](CHECK["KINDS"][kind].run, SEEDS, version=1)
    if CHECK["KINDS"][kind].healthy:
        assert sum(bool(point.warnings) for point in points) < 0.02 * len(points)
    three_deviations = 3 / (2 * len(points)) ** 0.5
    assert CHECK["scatter_over_error"](points, name) == pytest.approx(1, abs=three_deviations)
    means = np.array([point[name].mean for point in points])
    error = np.hypot(means.std() / len(means) ** 0.5, uncertainty)
    assert means.mean() == pytest.approx(exact, abs=4 * error)
