"""Tables and progress bars, as a notebook gets them."""

import io
import re
import sys
import threading
from xml.etree import ElementTree

import numpy as np
import phisweep
import pytest
from conftest import CPU, SMALL, shown
from phisweep import display
from phisweep.estimate import with_error

MARKUP = "<img src=x> & $a$"


def test_results_have_a_row_for_each_point(grid):
    header, *rows = shown(grid).rows
    assert header[:2] == ["gamma", "lambda"]
    assert len(rows) == 6
    point = grid.point(gamma=12, lambda_=0.5)
    cells = dict(zip(header, rows[3], strict=True))
    assert (cells["gamma"], cells["lambda"]) == ("12", "0.5")
    assert cells["binder"] == with_error(point["binder"].mean, point["binder"].error)
    assert cells["warnings"] == ", ".join(sorted(point.warning_codes))
    assert len(shown(grid).notes) == len(grid.warnings) > 0


def test_a_point_shows_each_entry_of_each_result(grid):
    point = grid.points[0]
    rows = {name: cells for name, *cells in shown(point).rows[1:]}
    assert len(rows) == sum(np.size(each.mean) for each in point.observables.values())
    mean, error, tau = (part[2] for part in point["correlation_x"])
    assert rows["correlation_x[2]"] == [with_error(mean, error), f"{tau:.1f}"]
    assert shown(point["correlation_x"]).rows[3] == ["[2]", *rows["correlation_x[2]"]]
    assert shown(point).notes == point.warnings + point.remarks


def test_runs_without_means_show_none(simulate, tmp_path):
    ramp = simulate({"measurements": 5}, ramp={"mass2": [1, 2]})
    assert shown(ramp).rows[0] == ["warnings"]
    with pytest.raises(phisweep.StoppedError):
        phisweep.run(SMALL, tmp_path, time_limit=1e-9, **CPU)
    stopped = phisweep.load(tmp_path)
    assert "unfinished" in shown(stopped).rows[1][-1]
    assert shown(stopped.point()).notes[0].startswith("unfinished")


def test_estimates_and_curves(grid):
    estimate = grid.points[0].estimate("m")
    assert shown(estimate).rows[1:] == [["[0]", repr(estimate[0])], ["[1]", repr(estimate[1])]]
    assert estimate[0]._repr_html_() is None
    curve = phisweep.Curve([grid.points[0]], "mass2")
    header, *_, last = shown(curve).rows
    assert float(last[0]) == pytest.approx(curve.high)
    assert last[header.index("phi2")] == repr(curve.at(curve.high)["phi2"])


def test_text_stays_text_and_long_tables_are_cut():
    page = ElementTree.fromstring(
        display.html_table([MARKUP], [[MARKUP]] * 1234, MARKUP, [MARKUP] * 25)
    )
    assert page.find(".//img") is None
    assert {page.findtext(f".//{tag}") for tag in ("caption", "th", "td", "li")} == {MARKUP}
    assert len(page.findall(".//td")) == display.MOST_ROWS
    assert [each.text for each in page.iter("li")][-2:] == [
        "There are 5 more notes.",
        "These are the first 200 of 1,234 rows.",
    ]


class Cell(io.StringIO):
    __module__ = "ipykernel.iostream"


def printed_by_run(stream, folder, monkeypatch, **options):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(display, "DELAY_SECONDS", 0)
    phisweep.run(SMALL | {"update": "auto"}, folder, **CPU | options)
    return stream.getvalue()


def test_a_notebook_gets_a_bar_and_the_messages(tmp_path, monkeypatch):
    threads = threading.active_count()
    printed = printed_by_run(Cell(), tmp_path, monkeypatch, quiet=False)
    assert "phisweep:   0%|" in printed
    lines = [line.rpartition("\r")[2] for line in printed.split("\n")]
    assert lines[0].startswith("device: ")
    assert lines[-2].startswith("finished in ")
    assert not re.search("\033|hits/s|tuning", "".join(lines))
    assert threading.active_count() == threads


def test_the_bar_follows_the_simulator(tmp_path, monkeypatch):
    seen, make = [], display.progress_bar

    def watched(*arguments, **options):
        bar = make(*arguments, **options)
        bar.mininterval, bar.display = 0, lambda **_: seen.append((bar.n, bar.postfix))
        return bar

    monkeypatch.setattr("phisweep.simulator.progress_bar", watched)
    assert "device" not in printed_by_run(Cell(), tmp_path, monkeypatch, progress=True)
    assert seen[0] == (0, "tuning 1 point")
    assert any(done == pytest.approx(100) and "1/1 points" in state for done, state in seen)


def test_a_log_gets_no_bar_and_quiet_gets_nothing(tmp_path, monkeypatch):
    printed = printed_by_run(io.StringIO(), tmp_path / "log", monkeypatch, quiet=False)
    assert "100.0%  1/1 points" in printed
    assert "\r" not in printed
    assert printed_by_run(Cell(), tmp_path / "quiet", monkeypatch) == ""


def test_an_error_passes_the_bar(tmp_path, monkeypatch):
    with pytest.raises(phisweep.InputError, match=r"^action\.gamma: is negative"):
        printed_by_run(Cell(), tmp_path, monkeypatch, quiet=False, overrides=["gamma=-1"])
