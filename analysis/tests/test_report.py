import base64
import re
import shutil

import numpy as np
import phisweep
from phisweep.estimate import with_error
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
    expected = {"maps", "curves", "correlations", *(f"{point.id}-{name}" for name in details)}
    assert {path.stem for path in tmp_path.glob("report/*.pdf")} == expected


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
