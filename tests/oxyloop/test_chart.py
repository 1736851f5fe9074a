import re
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pytest

from oxyloop.html import axes
from oxyloop.html.chart import BLUE, RED, Band, Dots, Line, Ribbon, Span, bars, chart
from oxyloop.html.pages import duration
from tests.oxyloop.drawings import paths, points


def test_one_second_and_one_gap_in_a_month_still_show():
    month = np.full(30 * 86400, 95.0)
    month[1_000_001], month[2_000_000:2_020_000] = 70, np.nan
    strips = {"Alarm": [Span(1_000_001, 1_000_002, "High", RED)]}
    figure = chart("", [Line("", month)], y_range=(70, 95), strips=strips, height=100)
    (line,) = paths(figure, BLUE)
    assert np.ptp(points(line)[:, 1]) == 100
    assert line.count("M") == 2
    assert paths(figure, RED) == ["M397.0,114.0H398.0V128.0H397.0z"]
    assert len(figure) < 40_000


def test_a_window_leaves_out_what_lies_beyond_it():
    figure = chart("", [Line("", np.arange(100))], x_range=(10, 19), strips={"": [Span(50, 60, "", RED)]})
    assert len(points(paths(figure, BLUE)[0])) == 10
    assert not paths(figure, RED)


def test_text_stays_text():
    text = '<script>"&'
    for figure in (
        chart(text, [Line(text, [1, 2])], x_label=text, y_label=text, strips={text: [Span(0, 1, text, RED)]}),
        bars(text, [text], {text: [1]}, intervals={text: ([0], [2])}),
    ):
        assert "<script" not in figure
        assert text in "".join(ElementTree.fromstring(figure).itertext())


@pytest.mark.parametrize("values", [[], [np.nan], [5], [0, 0], [1, np.inf, np.nan]])
def test_little_or_no_data_still_draws(values):
    figure = chart("", [Line("", values), Dots("", values), Ribbon("", values, values), Band("", 0, 0)])
    assert not re.search(r"nan|inf", ElementTree.tostring(ElementTree.fromstring(figure), "unicode"))


def test_bars_are_in_proportion():
    (path,) = paths(bars("", ["a", "b"], {"x": [1, 3]}), BLUE)
    short, long = (
        float(right) - float(left) for left, right in re.findall(r"M([\d.]+),[\d.]+H([\d.]+)", path)
    )
    assert long / short == pytest.approx(3, abs=0.01)


def test_times_are_labelled_in_round_units():
    assert axes.clock(datetime(2026, 2, 13, 22, 30))(0, 8 * 3600)[:2] == [(1800, "23:00"), (5400, "14 Feb")]
    assert axes.elapsed(90_000, 90_480)[-1] == (90_480, "1 d 1 h 8 min")
    assert [duration(s) for s in (0, 59.6, 3725, 86401)] == ["0 s", "1 min", "1 h 2 min", "1 d"]
