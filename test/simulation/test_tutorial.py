"""Runs the tutorial's blocks in order, and checks what its text says of them."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

PAGE = Path(__file__).parents[2] / "docs/tutorial.md"


def test_the_tutorial_does_what_it_says(tmp_path, monkeypatch):
    matplotlib.use("Agg")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL):
        exec(block, names)

    small, large = names["results"]["binder"].transpose(..., "mass2").values
    assert large[0] < small[0]
    assert large[-1] > small[-1]
    assert np.load("training-set.npy").shape == (4000, 1, 8, 8)
    wrong, measured = names["wrong"], names["measured"]
    assert {"phi4", "virial"} <= set(wrong.failed)
    # Right samples give the share too, as 1/(<w> <1/w>).
    modes = np.fft.fft2(names["training_set"], norm="ortho")
    log_w = (names["cost"] * abs(modes) ** 2).sum(axis=(1, 2, 3)) / 2 - names["actions"]
    share = 1 / (np.exp(log_w).mean() * np.exp(-log_w).mean())
    assert wrong.ess.mean == pytest.approx(4000 * share, rel=0.1)
    for name in ("phi4", "walls"):
        weighted, right = wrong.reweighted[name], measured[name]
        assert abs(weighted.mean - right.mean) < 4 * np.hypot(weighted.error, right.error)
