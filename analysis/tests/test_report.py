import base64
import csv
import re
import shutil

import numpy as np
import phisweep
import pytest
from conftest import CPU, SMALL
from phisweep.estimate import with_error
from phisweep.plots.canvas import panels, save
from phisweep.plots.overview import PANELS, maps_figure
from phisweep.report_figures import scan_figures


def test_the_page_holds_its_figures_and_puts_warnings_first(grid, analyse, tmp_path):
    point = grid.point(gamma=6, lambda_=0.5)
    analyse("report", grid.folder, "--out", tmp_path, "--point", point.id)
    page = (tmp_path / "report.html").read_text()
    assert re.findall("<h2.*?>(.*?)<", page)[0] == "Warnings"
    assert all(text.split(";")[0] in page for text in grid.warnings)
    assert with_error(*point["binder"][:2]) in page
    embedded = {base64.b64decode(data) for data in re.findall('src="data:.*?,(.*?)"', page)}
    assert page.count("src=") == len(embedded)
    assert embedded == {path.read_bytes() for path in tmp_path.glob("report/*.png")}
    details = ["histories", "autocorrelations", "correlations", "correlation-series", "fields"]
    details.append("wave-function")
    expected = {
        "phases",
        "maps",
        "curves",
        "correlations",
        *(f"{point.id}-{name}" for name in details),
    }
    assert {path.stem for path in tmp_path.glob("report/*.pdf")} == expected
    assert {path.stem for path in tmp_path.glob("report/*.csv")} == {*expected, "evidence"}
    with (tmp_path / "report/maps.csv").open() as file:
        cells = {(row["series"], row["x"], row["y"]): row for row in csv.DictReader(file)}
    cell = cells["binder", "6", "0.5"]
    assert [float(cell["value"]), float(cell["error"])] == pytest.approx(point["binder"][:2])


def test_a_map_has_each_point_in_its_cell(grid):
    image = maps_figure(grid, "gamma", "lambda").axes[PANELS.index("binder")].images[0]
    np.testing.assert_array_equal(image.get_array(), grid["binder"].transpose("lambda", "gamma"))


def test_a_critical_line_is_one_map(simulate):
    scan = [{"gamma": [g], "lambda": [x], "mass2": [-g / (9 + x)]} for g in (1, 2) for x in (0, 1)]
    assert [each.name for each in scan_figures(simulate(scan=scan))] == ["maps", "curves"]


def test_a_run_that_has_only_begun_and_names_that_look_like_html(grid, tmp_path):
    folder = tmp_path / "<b>run"
    folder.mkdir()
    shutil.copy(grid.folder / "run.json", folder)
    page = phisweep.report(folder).read_text()
    assert "the point is not finished" in page
    assert "&lt;b&gt;run" in page
    assert "<b>" not in page


def test_one_measurement_of_one_chain(simulate):
    schedule = {"thermalisation": 0, "measurements": 1}
    results = simulate(
        lattice={"size": [2]}, replicas=1, schedule=schedule, observables=["correlation"]
    )
    page = phisweep.report(results).read_text()
    assert "Not drawn: an autocorrelation needs four rows" in page
    assert (results.folder / "report/point-fields.png").exists()


ENDLESS = 10**8
STAGES = {
    "at step 0": {"thermalisation": 10 * ENDLESS, "interval": ENDLESS},
    "thermalising": {"thermalisation": ENDLESS // 100},
    "in a quench's first interval": {"spacing": "log", "steps": ENDLESS * 10, "interval": ENDLESS},
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("stage", STAGES)
def test_a_run_that_has_not_measured_yet(stage, tmp_path):
    observables = ["correlation", "structure_factor", {"type": "two_time", "from": [0]}]
    run = SMALL | {"update": {"step": 1}, "observables": observables, "schedule": STAGES[stage]}
    while not (tmp_path / "points/point/series.npy").exists():
        with pytest.raises(phisweep.StoppedError):
            phisweep.run(run, tmp_path, time_limit=0.05, **CPU)
    assert "the point is not finished" in phisweep.report(tmp_path).read_text()
    assert (tmp_path / "report/point-histories.png").exists()


def test_saved_axes_show_the_ticks_where_they_belong(tmp_path):
    figure, (linear, logarithmic) = panels(2)
    linear.set(xlim=(4, 0), yticks=[0, 1e-9, 5e-9], xticks=[1], ylabel="height")
    linear.set_ylim(0, 4e-9)
    logarithmic.set(yscale="log", ylim=(0.01, 100), xticks=[])
    save(figure, tmp_path / "figure")

    def places(axes):
        return {text.get_text(): pytest.approx(text.get_position()) for text in axes.texts}

    assert places(linear).keys() == {"0", "1", "height", "$\\times10^{\N{MINUS SIGN}9}$"}
    assert [text.get_position() for text in linear.texts if text.get_text() == "1"] == [
        pytest.approx((0, 0.25)),
        pytest.approx((0.75, 0)),
    ]
    assert places(logarithmic)["0.1"] == (0, 0.25)
    assert places(logarithmic)["100"] == (0, 1)
    for text in (*linear.texts, *logarithmic.texts):
        box = text.get_window_extent()
        assert figure.bbox.contains(*box.min)
        assert figure.bbox.contains(*box.max)
        assert not any(box.overlaps(axes.bbox) for axes in figure.axes)
