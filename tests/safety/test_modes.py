"""Every row of the table of modes, and the patient's wishes."""

from math import nan

import pytest

from safety.modes import Mode, Situation, choose_mode
from safety.reading import Flag
from tests.safety.support import settled

ROWS = ["standby", "fallback", "manual", "probe_off", "fallback", "monitor", "auto"]


@pytest.mark.parametrize(("row", "mode"), list(enumerate(ROWS)))
def test_each_row_outranks_all_below_it(row, mode):
    assert choose_mode(Situation(*(place >= row for place in range(6)))) == mode
    assert Mode(mode).label


def in_the_shower(**meter):
    bed = settled(1.0)
    bed.send("probe_off")
    bed.run(60, None, **meter)
    return bed


def test_a_night_without_the_probe_is_quiet_but_for_a_reminder_each_hour():
    bed = in_the_shower()
    assert (bed.last.mode, bed.last.reason) == ("probe_off", ("probe_off", None, 2, None))
    night = bed.run(7300, None)
    reminded = [61 + second for second, each in enumerate(night) if each.alarms]
    assert reminded == [*range(3600, 3660), *range(7200, 7260)]
    assert {each.sound for each in night} == {None, "low"}


def test_control_resumes_with_the_probe_and_the_next_loss_alarms():
    bed = in_the_shower()
    assert bed.until_mode("auto") == 5
    assert bed.until_alarm("signal_lost", None) <= 55


def test_a_long_press_answers_the_alarm_for_a_probe_that_is_already_off():
    bed = settled()
    bed.run(60, None)
    bed.send("probe_off")
    assert bed.until_clear("signal_lost", None) == 3


@pytest.mark.parametrize(("worn_s", "mode"), [(116, "probe_off"), (117, "fallback")])
def test_a_long_press_is_forgotten_if_the_probe_stays_on(worn_s, mode):
    """The signal is trusted for 4 s after it goes, which makes 120."""
    bed = settled()
    bed.send("probe_off")
    assert {each.mode for each in bed.run(worn_s)} == {"auto"}
    assert bed.run(60, None)[-1].mode == mode


def test_a_long_press_never_clears_a_low_spo2_alarm():
    bed = settled()
    bed.run(400, 80)
    bed.send("probe_off")
    assert {each.sound for each in bed.run(700, None)} == {"high"}
    assert {"spo2_very_low", "spo2_low", "no_recovery"} == set(bed.alarms)


def test_going_out_stands_by_until_the_flow_returns():
    bed = in_the_shower(flow=2)
    away = bed.run(3700, None, flow=0, purity_percent=21)
    assert {(each.mode, each.reason.code, each.flow, each.heartbeat) for each in away} == {
        ("standby", "standby", 2, True)
    }
    assert not any(each.alarms for each in away[3:])
    assert bed.step(None, flow=2).mode == "probe_off"


def test_coming_home_and_forgetting_the_concentrator_alarms():
    bed = in_the_shower(flow=2)
    bed.run(100, None, flow=0)
    assert bed.until_alarm("flow_mismatch", flow=0) == 5 + 9


@pytest.mark.parametrize(("later_s", "mode"), [(898, "standby"), (899, "fallback")])
def test_a_concentrator_that_stops_long_after_the_press_has_failed(later_s, mode):
    bed = in_the_shower(flow=2)
    bed.run(later_s - 60, None, flow=2)
    assert bed.run(15, None, flow=0)[-1].mode == mode


def test_it_takes_two_presses_to_turn_a_flow_alarm_into_standby():
    bed = in_the_shower(flow=2)
    bed.send("automatic")
    bed.run(15, None, flow=0)
    bed.send("probe_off")
    assert bed.run(10, None, flow=0, dt=0.5)[-1].sound == "high"
    bed.send("probe_off")
    assert bed.run(10, None, flow=0)[-1][1:3] == ("standby", ())


def test_a_manual_flow_is_held_within_the_limits_and_times_out():
    bed = settled()
    bed.send("manual", flow=9)
    assert bed.run(20, want=0)[-1].reason == ("manual", 90, 5, "S1_maximum")
    assert bed.until_mode("auto") == 901 - 20


@pytest.mark.parametrize(
    ("kind", "mode"), [("automatic", "auto"), ("probe_off", "auto"), ("pause_audio", "manual")]
)
def test_what_ends_a_manual_flow(kind, mode):
    bed = settled()
    bed.send("manual", flow=0)
    bed.send(kind)
    assert bed.step().mode == mode


@pytest.mark.parametrize("flow", [None, nan, -1, "3"])
def test_a_manual_flow_that_is_no_flow_is_ignored(flow):
    bed = settled()
    bed.send("manual", flow=flow)
    assert bed.step().mode == "auto"


def test_a_manual_flow_keeps_the_alarms_and_yields_to_a_fall():
    bed = settled(3.0)
    bed.send("manual", flow=1)
    assert bed.step(87).flow == 3
    assert bed.flows(60, 84)[-1] == 5
    assert bed.alarms == {"spo2_very_low": "high"}
    assert set(bed.flows(29, None)) == {5}
    assert bed.until_flow(2, None) == 540


def test_a_manual_flow_yields_to_an_excess_but_is_not_weaned():
    bed = settled()
    bed.send("manual", flow=4)
    assert bed.flows(700, 93)[-1] == 4
    assert bed.alarms == {"spo2_high": "medium"}
    assert bed.flows(120, 95)[-1] == 2


@pytest.mark.parametrize(("chosen", "flow", "limit"), [(4, 4, None), (1, 2, "S6_return")])
def test_without_a_reading_a_manual_flow_may_be_raised_but_not_lowered(chosen, flow, limit):
    bed = settled(spo2=96)
    bed.run(30, None)
    bed.send("manual", flow=chosen)
    assert bed.run(60, None)[-1].reason[2:] == (flow, limit)
    assert bed.last.sound


def test_a_manual_flow_may_be_raised_during_a_dropout():
    bed = settled()
    bed.send("manual", flow=4)
    assert bed.flows(15, None)[-1] == 4


@pytest.mark.parametrize(("spo2", "alarms"), [(80, {"spo2_very_low", "spo2_low"}), (97, set())])
def test_an_uncalibrated_oximeter_alarms_but_does_not_steer(spo2, alarms):
    bed = settled()
    assert set(bed.flows(700, spo2, want=5, flags=Flag.UNCALIBRATED)) == {2}
    assert (bed.last.mode, bed.last.reason.code) == ("monitor", "monitor")
    assert set(bed.alarms) == alarms | {"uncalibrated"}
