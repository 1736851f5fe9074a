"""Every row of the table of alarms, from the readings that raise it, and the audio pause."""

from typing import NamedTuple

import pytest

from safety.alarm_table import AlarmCode
from safety.alarms import Alarm
from safety.reading import Flag
from tests.safety.support import settled


class Row(NamedTuple):
    code: str
    cause: dict
    priority: str
    onset_s: int
    clear_s: int
    sounds: bool = True
    flow: float = 2.0


# Typed from docs/safety.md, not imported, so that a changed figure fails here.
ROWS = [
    Row("valve_silent", {"valve_ok": False}, "high", 10, 3),
    Row("flow_mismatch", {"flow": 0}, "high", 10, 3),
    Row("no_recovery", {"spo2": 87}, "high", 180, 5, flow=5.0),
    Row("spo2_very_low", {"spo2": 84}, "high", 30, 5),
    Row("pulse_extreme", {"pulse": 29}, "high", 30, 5),
    Row("pulse_extreme", {"pulse": 171}, "high", 30, 5),
    Row("signal_lost_at_risk", {"spo2": None}, "high", 55, 7, flow=4.0),
    Row("spo2_low", {"spo2": 87}, "medium", 300, 5),
    Row("clock_fault", {"dt": 0}, "low", 1, 60, sounds=False),
    Row("signal_lost", {"spo2": None}, "medium", 55, 7),
    Row("stuck_at_100", {"spo2": 100}, "medium", 300, 14),
    Row("pulse_slow", {"pulse": 39}, "medium", 60, 5),
    Row("pulse_fast", {"pulse": 141}, "medium", 120, 5),
    Row("spo2_high", {"spo2": 93}, "medium", 300, 5, flow=2.25),
    Row("control_fault", {"want": None}, "medium", 5, 30),
    Row("low_purity", {"purity_percent": 81}, "low", 30, 30, sounds=False),
    Row("low_battery", {"flags": Flag.LOW_BATTERY}, "low", 10, 60),
    Row("accessory_fault", {"flags": Flag.ACCESSORY_FAULT}, "low", 30, 30),
    Row("uncalibrated", {"flags": Flag.UNCALIBRATED}, "low", 1, 1, sounds=False),
]
SWITCHES = [
    ("bypass_mismatched", "bypass_confirmed", "bypass_mismatched", "medium", "medium"),
    ("config_refused", "config_accepted", "config_refused", "low", "low"),
    ("journal_failed", "journal_recovered", "journal_failed", "low", "low"),
    ("forecast_refused", "forecast_loaded", "forecast_dropped", "low", None),
]
ELSEWHERE = {"raised_flow", "raised_flow_notice", "need_rising", "probe_off_reminder"}


def test_every_alarm_is_tested():
    assert {row.code for row in ROWS} | {row[2] for row in SWITCHES} | ELSEWHERE == set(AlarmCode)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.code)
def test_an_alarm_comes_and_goes_on_time(row):
    bed = settled(row.flow)
    assert bed.until_alarm(row.code, **row.cause) == row.onset_s
    assert bed.alarms == {row.code: row.priority}
    assert bed.last.sound == (row.priority if row.sounds else None)
    well = lambda: bed.step(flow=bed.flow, valve_ok=True, purity_percent=94)  # noqa: E731
    assert next(second for second in range(1, 99) if not well().alarms) == row.clear_s


@pytest.mark.parametrize(("on", "off", "code", "priority", "sound"), SWITCHES)
def test_an_event_switches_its_alarm_on_and_off(on, off, code, priority, sound):
    bed = settled()
    bed.send(on)
    assert {(each.alarms, each.sound) for each in bed.run(5)} == {(((code, priority),), sound)}
    bed.send(off)
    assert bed.step().alarms == ()


@pytest.mark.parametrize("code", AlarmCode)
def test_each_alarm_says_what_is_wrong_and_what_to_do(code):
    alarm = Alarm(code, "low")
    assert alarm.message != alarm.advice
    assert str(alarm) == f"{alarm.message} {alarm.advice}"
    assert all(words[0].isupper() and words.endswith(".") for words in (alarm.message, alarm.advice))


@pytest.mark.parametrize(
    ("code", "cause", "after_s", "priority"),
    [
        ("spo2_low", {"spo2": 87}, 900, "high"),
        ("clock_fault", {"dt": 0}, 30, "medium"),
        ("low_purity", {"purity_percent": 60}, 660, "medium"),
    ],
)
def test_an_alarm_that_lasts_escalates_and_breaks_a_pause(code, cause, after_s, priority):
    bed = settled()
    bed.run(after_s - 2, **cause)
    bed.send("pause_audio")
    assert [each.sound for each in bed.run(2, **cause)] == [None, priority]
    assert bed.alarms[code] == priority


@pytest.mark.parametrize(
    ("flow", "given", "alarms"),
    [
        (2, {"pulse": 40}, []),
        (2, {"pulse": 140}, []),
        (2, {"pulse": 30}, ["pulse_slow"]),
        (2, {"pulse": 170}, ["pulse_fast"]),
        (2, {"purity_percent": 82}, []),
        (2, {"spo2": 94}, []),
        (3, {"spo2": 92}, []),
        (4.94, {"spo2": 87}, ["spo2_low"]),
        (4.95, {"spo2": 87}, ["no_recovery", "spo2_low"]),
        (5, {"spo2": 88}, []),
    ],
)
def test_the_edge_of_each_threshold(flow, given, alarms):
    bed = settled(flow)
    for wobble in (0, 0.01) * 160:  # so that nothing freezes
        bed.step(**given | {"spo2": given.get("spo2", 90) + wobble * ("pulse" in given)})
    assert list(bed.alarms) == alarms


@pytest.mark.parametrize(("code", "pulse"), [("pulse_slow", 35), ("pulse_fast", 150), ("pulse_extreme", 25)])
def test_a_pulse_alarm_waits_out_a_dropout_and_gives_way_to_a_loss(code, pulse):
    bed = settled()
    bed.until_alarm(code, pulse=pulse)
    assert bed.until_clear(code, None) == 30 + 4
    bed.until_alarm(code, pulse=pulse)
    assert bed.until_clear(code, pulse=None) == 5


def test_the_alarm_for_a_reading_stuck_at_100_goes_with_the_probe():
    bed = settled()
    bed.until_alarm("stuck_at_100", 100)
    assert bed.until_clear("stuck_at_100", None) == 30 + 4


def test_the_most_urgent_alarm_comes_first():
    bed = settled()
    bed.send("journal_failed")
    bed.send("bypass_mismatched")
    bed.run(5, 84)
    bed.run(70, 84, pulse=35, valve_ok=False, dt=1, purity_percent=50, flags=Flag.ACCESSORY_FAULT)
    bed.step(84, dt=0, valve_ok=False)
    assert list(bed.alarms) == [
        *("valve_silent", "spo2_very_low"),
        *("pulse_slow", "bypass_mismatched"),
        *("clock_fault", "low_purity", "accessory_fault", "journal_failed"),
    ]


def paused_in_a_fall():
    bed = settled()
    bed.run(30, 84)
    bed.send("pause_audio")
    return bed


def test_a_pause_lasts_120_s_and_leaves_the_alarm_showing():
    decisions = paused_in_a_fall().run(120, 84)
    assert [(each.sound, each.pause_left_s) for each in decisions] == [
        *((None, left_s) for left_s in range(119, 0, -1)),
        ("high", 0),
    ]
    assert all(each.alarms for each in decisions)


@pytest.mark.parametrize(("event", "sound"), [("bypass_mismatched", "high"), ("forecast_refused", None)])
def test_a_new_alarm_breaks_the_pause_unless_it_is_silent(event, sound):
    bed = paused_in_a_fall()
    bed.send(event)
    assert bed.step(84).sound == sound


def test_an_alarm_that_ends_takes_its_pause_with_it():
    bed = paused_in_a_fall()
    assert bed.run(5, 90)[-1].pause_left_s == 0
    assert bed.run(30, 84)[-1].sound == "high"


def test_a_press_before_an_alarm_pauses_nothing():
    bed = settled()
    bed.send("forecast_refused")
    bed.run(28, 84)
    bed.send("pause_audio")
    assert [(each.sound, each.pause_left_s) for each in bed.run(2, 84)] == [(None, 0), ("high", 0)]


def test_a_long_pause_of_an_advisory_does_not_lengthen_an_urgent_one():
    bed = settled(need_history=[1] * 3 + [3] * 3)
    bed.run(30, 84)
    bed.send("pause_audio")
    assert bed.step(84).pause_left_s == 119
    assert bed.until(lambda decision: decision.sound, 84) == 119
    assert bed.run(5, 90)[-1].sound is None
    assert 11 * 3600 < bed.last.pause_left_s < 12 * 3600
