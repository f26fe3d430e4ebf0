"""What all figures share: labels, the printed size, and the data beside them."""

import csv
import re

import numpy as np
import pytest
from made_up import point_with
from phisweep import Estimate
from phisweep.plots.canvas import band, dots, label, panels, save, signed_scale
from phisweep.plots.distributions import distribution_figure
from phisweep.plots.figure_data import write_data


def series_in(path):
    """{(panel, series): {column: values}}"""
    found = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            columns = found.setdefault((int(row.pop("panel")), row.pop("series")), {})
            for key, cell in row.items():
                columns.setdefault(key, []).append(cell)
    return found


def numbers(cells):
    return np.array([float(cell or "nan") for cell in cells])


def test_names_are_typeset_and_other_text_is_not():
    assert label("lambda = 0.5, seed = 3") == r"$\lambda$ = 0.5, seed = 3"
    assert label("gamma=6_lambda=1") == "gamma=6_lambda=1"
    assert label(r"my $\bad$ gamma = 1") == r"my \$\bad\$ gamma = 1"


def test_a_saved_figure_fits_a_page_and_has_its_data_beside_it(tmp_path):
    figure, (curves, picture) = panels(2)
    figure.set_size_inches(14, 4)
    dots(curves, [1, 2, 3], [0.5, np.nan, -2], [0.25, 1, 0.125], label=label("gamma = -1"))
    band(curves, [4, 5], Estimate.independent([6, 7], [0.5, 0.75]), "C1", label('=a,"$\\bad$ 5%d'))
    curves.axvline(2.5, label="_cut")
    curves.set(xlabel="mass2", ylabel="xi")
    picture.imshow([[1, 2, 3], [4, 5, 6]], origin="lower", label="cells")
    (tmp_path / "figure.csv").write_text("a command's table")
    save(figure, tmp_path / "figure")

    assert (tmp_path / "figure.csv").read_text() == "a command's table"
    assert {"$m_0^2$", r"$\xi$"} <= {text.get_text() for text in curves.texts}
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert re.search(rb"MediaBox \[ 0 0 504 144 \]", pdf)
    assert b"FontFile2" in pdf
    assert b"Type3" not in pdf
    data = series_in(tmp_path / "figure.data.csv")
    marked, banded = data[1, "gamma = -1"], data[1, "'=a,\"$\\bad$ 5%d"]
    assert (marked["x_name"][0], marked["y_name"][0]) == ("mass2", "xi")
    assert (marked["y"], marked["error"]) == (["0.5", "", "-2"], ["0.25", "", "0.125"])
    assert (banded["y"], banded["error"]) == (["6", "7"], ["0.5", "0.75"])
    assert (data[1, "cut"]["x"], data[1, "cut"]["y"]) == (["2.5"], [""])
    x, y, value = (numbers(data[2, "cells"][key]) for key in ("x", "y", "value"))
    np.testing.assert_allclose(value, 1 + x + 3 * y, atol=1e-12)


def test_a_large_picture_is_a_matrix_and_words_stay_words(tmp_path):
    figure, (picture, curve) = panels(2)
    values = np.arange(120 * 100).reshape(120, 100)
    picture.imshow(values, origin="lower")
    dots(curve, ["hot", "cold"], [1, 2], [0.5, 0.5], label="starts")
    write_data(figure, tmp_path / "figure.csv")
    matrix = np.loadtxt(tmp_path / "figure-panel-1.csv", delimiter=",")
    np.testing.assert_array_equal(matrix[1:, 1:], values)
    np.testing.assert_allclose(matrix[1:, 0], np.arange(120), atol=1e-9)
    assert series_in(tmp_path / "figure.csv")[2, "starts"]["x"] == ["hot", "cold"]


@pytest.mark.parametrize(
    ("means", "scale"),
    [([1, 0.1, 0.01], "log"), ([1, 0.01, -0.001], "symlog"), ([1, -0.5, 0.2], "linear")],
)
def test_no_value_of_a_correlation_is_hidden(means, scale):
    _, (axes,) = panels(1)
    series = np.array(means), np.full(3, 0.001)
    dots(axes, range(3), *series)
    signed_scale(axes, [series])
    assert axes.get_yscale() == scale
    assert axes.get_ylim()[0] < min(means) < max(means) < axes.get_ylim()[1]


def test_a_multicanonical_run_is_drawn_canonically(tmp_path):
    """Rows are uniform in m, and exp(-3 m) is the canonical density of the energy, which is m."""
    m = np.random.default_rng(1).uniform(size=(10000, 2))
    columns = {"m": m[..., None], "energy": m, "log_weight": 3 * m}
    point = point_with(tmp_path, columns, multicanonical={"variable": "m", "from": 0, "to": 1})
    rows = np.zeros(4, [("x", float), ("log_density", float), ("error", float)])
    rows["x"], rows["log_density"], rows["error"] = [0, 1, 2, 5], [0, -500, -1000, -1], 0.1
    np.save(tmp_path / "distribution.npy", rows)
    write_data(distribution_figure(point), tmp_path / "figure.csv")
    data = series_in(tmp_path / "figure.csv")

    logarithm = data[1, "canonical"]
    np.testing.assert_allclose(numbers(logarithm["y"]) * np.log(10), [0, -500, -1000, np.nan, -1])
    assert numbers(logarithm["error"])[0] == pytest.approx(0.1 / np.log(10))
    x, y, error = (numbers(data[4, "canonical"][key]) for key in ("x", "y", "error"))
    pulls = (y - 3 * np.exp(-3 * x) / (1 - np.exp(-3))) / error
    assert 0.7 < np.sqrt(np.mean(pulls**2)) < 1.3
