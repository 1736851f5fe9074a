import json
import re
import time
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from controller.journal.reader import open_journal
from oxyloop.html.chart import GREEN
from oxyloop.report.day import percentile
from oxyloop.report.page import render_report
from oxyloop.report.summary import summarise
from safety.events import Event, EventKind
from tests.controller.journal.support import NEW_YEAR_UNIX_S, PRESCRIPTION, live, store
from tests.oxyloop.drawings import paths, points

HOUR_S = 3600


@pytest.fixture(autouse=True)
def zone(monkeypatch):
    def choose(name):
        monkeypatch.setenv("TZ", name)
        time.tzset()

    choose("UTC")
    yield choose
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "journal.db"


def held(from_h, hours, spo2=90, flow=2.0, measured=2.0, exertion=False):
    """Hours of one decision, which is quicker than deciding each second."""
    entry = live([90] * 10)[-1]
    reading, decision = entry.reading._replace(spo2=spo2, flow=measured), entry.decision
    entry = entry._replace(decision=decision._replace(flow=flow, exertion=exertion))
    return [
        entry._replace(reading=reading._replace(time=second), unix_s=NEW_YEAR_UNIX_S + second)
        for second in range(round(from_h * HOUR_S), round((from_h + hours) * HOUR_S))
    ]


def summary_of(path):
    with open_journal(path) as journal:
        summary = summarise(journal, journal.spans, lambda seconds: None)
    assert "nan" not in render_report(summary, "", "").split("</style>")[-1].lower()
    return summary


def test_therapy_is_measured_delivery_and_a_part_day_is_not_averaged_in(path):
    store(path, held(0, 14) + held(14, 10, measured=0.0) + held(24, 0.5) + held(25, 0.5, measured=None))
    figures = summary_of(path).figures()
    assert (figures["therapy_hours_a_day"], figures["whole_days"], figures["therapy_s"]) == (
        14,
        1,
        14.5 * HOUR_S,
    )
    assert [figures[f"days_{what}"] for what in ("meeting_guideline", "missing_guideline", "unknown")] == [
        0,
        1,
        1,
    ]


def test_the_guideline_is_drawn_across_the_hours_of_therapy(path):
    page = render_report(summary_of(store(path, live([90] * 100))), "", "")
    figure = next(
        each for each in re.findall("<figure>.*?</figure>", page, re.S) if "Hours of therapy" in each
    )
    (guideline,) = paths(figure, GREEN)
    assert np.ptp(points(guideline)[:, 0]) > 300


def test_a_night_that_was_not_recorded_is_not_called_a_quiet_one(path):
    page = render_report(summary_of(store(path, held(12, 0.01))), "", "")
    assert "No night was recorded" in page
    assert "By night the flow" not in page


def test_commanded_flow_alone_is_no_therapy(path):
    summary = summary_of(store(path, live([90] * 100, metered=False)))
    assert summary.figures()["therapy_s"] == 0
    assert "Not measured" in render_report(summary, "", "")


def test_gaps_and_lost_signal_are_left_out_of_the_shares(path):
    store(path, live([90] * 300 + [86] * 100 + [None] * 200))
    store(path, live([94] * 100, NEW_YEAR_UNIX_S + 3 * 24 * HOUR_S))
    summary = summary_of(path)
    figures = summary.figures()
    assert [figures[f"{side}_band_percent"] for side in ("under", "in", "over")] == pytest.approx(
        [20, 60, 20]
    )
    assert (figures["recorded_s"], figures["gap_s"]) == (700, 3 * 24 * HOUR_S - 600)
    assert figures["signal_percent"] == pytest.approx(100 * 5 / 7)
    assert figures["automatic_percent"] == pytest.approx(100 * 530 / 700, abs=1)
    assert (figures["min_spo2"], f"{figures['nadir_time']:%T}") == (86, "00:05:00")
    assert figures["odi4_per_hour"] == pytest.approx(HOUR_S / 500)
    assert [day.date.day for day in summary.days] == [1, 4]
    assert {str(status): count for status, count in summary.statuses_s().items()} == {
        "normal": 400,
        "moderate hypoxia": 100,
    }


def test_each_second_is_judged_by_the_prescription_then_in_force(path):
    stricter = replace(PRESCRIPTION, target_low=90, target_high=94, prescribed_flow=3.0, spo2_offset=1)
    summary = summary_of(
        store(path, live([90] * 400, events={300: (Event(EventKind.PRESCRIPTION, None, stricter),)}))
    )
    assert (summary.figures()["in_band_percent"], summary.figures()["min_spo2"]) == (75, 89)
    assert "Prescription changed" in render_report(summary, "", "")


def test_need_by_situation_and_raised_hours_by_the_night_they_belong_to(path):
    day = held(12, 0.1, flow=1.5) + held(13, 0.1, spo2=87, flow=4.5, measured=4.5, exertion=True)
    summary = summary_of(
        store(path, day + held(23.75, 0.5, flow=3.5, measured=3.5) + held(25, 0.1, flow=3, measured=3))
    )
    flows = summary.figures()["flow_lpm"]
    assert {name: each["median"] for name, each in flows.items()} == {
        "rest": 1.5,
        "exertion": 4.5,
        "night": 3.5,
    }
    assert summary.raised_nights_h() == {date(2027, 1, 1): 0.5}
    np.testing.assert_array_equal(percentile(summary.total("spo2_profile"), 50)[24:27], [90, np.nan, 87])


def test_an_alarm_across_midnight_is_one_alarm(path):
    summary = summary_of(store(path, live([90] * 60 + [None] * 300, NEW_YEAR_UNIX_S - 200)))
    (episode,) = summary.episodes
    assert episode.code == "signal_lost"
    assert episode.start_unix_s < NEW_YEAR_UNIX_S < episode.end_unix_s


def test_time_from_an_unset_clock_is_marked_and_kept_out_of_the_profile(path):
    store(path, live([90] * 200))
    summary = summary_of(store(path, live([87] * 100, unix_s=5), clock_set=False))
    assert (summary.figures()["unset_clock_s"], summary.total("spo2_profile").sum()) == (100, 200)
    assert "Clock not set" in render_report(summary, "", "")


def test_the_day_that_summer_time_begins_has_23_hours(path, zone):
    zone("CET-1CEST,M3.5.0,M10.5.0/3")
    summary = summary_of(store(path, held(86 * 24 + 0.9, 0.2)))  # 28 March, from 00:54 UTC
    assert [day.length_s for day in summary.days] == [23 * HOUR_S]
    assert list(np.flatnonzero(summary.total("spo2_profile").sum(axis=1))) == [3, 6]


@pytest.mark.parametrize("levels", [[90], [None] * 70])
def test_the_smallest_journals_make_a_report(path, levels):
    assert summary_of(store(path, live(levels))).figures()["recorded_s"] == len(levels)


def test_the_command_writes_one_private_file_in_which_text_stays_text(tmp_path, cli):
    path = store(tmp_path / "<img src=x> ?#%.db", live([90] * 600))
    options = "--name", "<script>Ann", "--from", "2027-01-01 00:02", "--to", "2027-01-01", "--json"
    assert json.loads(cli("report", path, *options).stdout)["recorded_s"] == 480
    out = tmp_path / "oxyloop-report.html"
    page = out.read_text()
    assert "&lt;script&gt;Ann" in page
    assert "&lt;img src=x&gt;" in page
    assert not any(text in page for text in ("<script", "<img", "http:", "https:"))
    assert not out.stat().st_mode & 0o007
    assert set(tmp_path.iterdir()) == {path, out}


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (("--from", "01/02/2027"), "must be like 2027-03-01"),
        (("--from", "2027-02-01"), "runs from 2027-01-01 00:00 to 2027-01-01 00:01"),
        (("--out", "journal.db"), ".html"),
    ],
)
def test_bad_options_name_their_cause(path, cli, options, why):
    assert why in cli("report", store(path, live([90] * 60)), *options, status=2).stderr
