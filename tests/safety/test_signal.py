"""The signal checks, the clock, and what happens when a reading goes and returns (S6, S7)."""

from decimal import Decimal
from math import inf, nan

import numpy as np
import pytest

from safety.reading import Flag, number_within
from tests.safety.support import Bed, settled

BAD = [
    *({"spo2": value} for value in (None, 0, 29.9, 100.1, 127, nan, inf, "96", True)),
    *({"flags": Flag[name]} for name in ("NO_DEVICE", "PROBE_OFF", "SEARCHING", "ARTEFACT", "LOW_PERFUSION")),
    {"flags": Flag.LOW_BATTERY},
    *({"age_s": value} for value in (5.1, -1, None)),
    *({"ppg_quality": value} for value in (0, 0.29)),
    *({"dt": value} for value in (0, 0.009, -1, 5.1)),
    {"time": nan},
]


@pytest.mark.parametrize("bad", BAD, ids=str)
def test_a_reading_that_fails_a_check_never_lowers_the_flow(bad):
    decision = settled(4.0).step(**{"spo2": 96} | bad, want=0)
    assert (decision.flow, decision.spo2, decision.pulse) == (4.0, None, None)
    assert decision.reason == ("no_reading", None, 4.0, "S6_hold")


@pytest.mark.parametrize(
    "good",
    [
        *({"flags": value} for value in (None, "x", -1, Flag.ACCESSORY_FAULT)),
        *({"ppg_quality": value} for value in (0.3, 1, -0.1, nan)),
        *({"dt": value} for value in (0.011, 5)),
        {"age_s": 5},
        {"pulse": nan},
    ],
    ids=str,
)
def test_a_reading_at_the_edge_of_a_check_is_used(good):
    assert settled().step(91, **good).spo2 == 91


@pytest.mark.parametrize(("pulse", "used"), [(19, None), (20, 20), (250, 250), (251, None)])
def test_an_impossible_pulse_is_missing(pulse, used):
    assert Bed().step(pulse=pulse).pulse == used


def test_numbers_of_other_kinds_are_numbers():
    assert number_within(np.int64(90), 0, 100) == number_within(Decimal(90), 0, 100) == 90
    assert number_within(Decimal("NaN"), 0, 100) is number_within(np.array([1, 2]), 0, 100) is None


def test_the_offset_is_taken_off_before_any_rule():
    bed = settled(3.0, 93, spo2_offset=3)
    assert bed.step(90, want=0).reason == ("under_band", 87, 3.0, "S3_no_fall")


@pytest.mark.parametrize(
    ("gap_s", "level", "doubted_s"), [(0, 98, 0), (0, 99, 3), (0, 81, 3), (3, 79, 0), (3, 78, 3)]
)
def test_an_impossible_jump_must_last_before_it_is_believed(gap_s, level, doubted_s):
    bed = settled()
    bed.run(gap_s, None)
    assert bed.until(lambda decision: decision.spo2, level) == doubted_s + 1


def test_a_gap_excuses_only_the_reading_that_ends_it():
    bed = settled()
    bed.run(20, None)
    assert [bed.step(level).spo2 for level in (90, 99)] == [90, None]


@pytest.mark.parametrize(
    ("interval_ms", "doubted_after_s"),
    [
        (1000, 10),
        (400, 10),
        (1, 10),
        (60_000, 10),
        (923, None),
        (60_000 / 135, None),
        (0.5, None),
        (60_001, None),
    ],
)
def test_a_waveform_that_disagrees_with_the_pulse_for_ten_seconds_is_doubted(interval_ms, doubted_after_s):
    bed = settled()
    doubted = bed.until(lambda decision: not decision.spo2, pulse=100, beat_interval_ms=interval_ms, limit=20)
    assert doubted == doubted_after_s
    assert bed.step().spo2 == 90


def test_the_first_readings_lower_nothing():
    assert Bed().flows(6, 93, want=0) == [2, 2, 2, 2, 1.75, 1.5]


def test_the_probe_falls_off_at_rest():
    bed = settled(1.0)
    assert {(each.flow, each.mode) for each in bed.run(29, None, want=5)} == {(1.0, "auto")}
    assert bed.step(None).reason == ("signal_lost", None, 1.25, "S2_rate")
    assert bed.flows(4, None) == [1.5, 1.75, 2, 2]
    assert bed.until_alarm("signal_lost", None) == 55 - 34
    assert bed.alarms == {"signal_lost": "medium"}
    assert bed.until_mode("auto") == 5
    assert bed.until_clear("signal_lost") == 2


@pytest.mark.parametrize(
    ("flow", "last", "alarm"),
    [(3.0, 88, "signal_lost"), (3.01, 90, "signal_lost_at_risk"), (2.0, 87, "signal_lost_at_risk")],
)
def test_a_loss_is_graded_by_how_the_patient_was(flow, last, alarm):
    bed = settled(flow, last)
    bed.run(700, None)
    assert list(bed.alarms) == [alarm]


def test_an_earlier_walk_does_not_make_a_later_loss_urgent():
    bed = settled(5.0, 86)
    bed.run(20, 90, want=2)
    bed.run(60, None)
    assert list(bed.alarms) == ["signal_lost"]


def test_one_good_second_does_not_make_a_loss_less_urgent():
    bed = settled(2.0, 86)
    bed.run(60, None)
    bed.step(90)
    bed.run(10, None)
    assert list(bed.alarms) == ["signal_lost_at_risk"]


@pytest.mark.parametrize("doubtful_s", [5, 60])
def test_a_doubtful_low_reading_makes_a_loss_urgent(doubtful_s):
    bed = settled()
    bed.run(doubtful_s, 84, flags=Flag.LOW_PERFUSION)
    bed.run(60 - doubtful_s, None)
    assert list(bed.alarms) == ["signal_lost_at_risk"]


@pytest.mark.parametrize("dt", [0.5, 1, 2])
def test_a_raised_flow_tapers_evenly_within_ten_minutes(dt):
    bed = settled(5.0)
    assert bed.until_mode("fallback", None, dt=dt) * dt == 30
    assert bed.last.reason.limit == "S6_return"
    assert bed.until_flow(2.0, None, dt=dt) * dt == 540 - dt


@pytest.mark.parametrize(("steady_s", "rises"), [(0, 10), (4, 10), (5, 0)])
def test_only_a_flow_that_was_rising_goes_on_rising_blind(steady_s, rises):
    bed = settled(1.0)
    bed.step(want=1.25)
    bed.run(steady_s)
    assert bed.flows(25, None, want=5)[-1] == 1.25 + 0.25 * rises
    assert bed.last.reason.limit == "S6_hold"


def test_the_flow_does_not_rise_before_there_has_been_a_reading():
    assert set(Bed().flows(20, None, want=5)) == {2}


def test_the_first_reading_back_may_raise_the_flow():
    bed = settled()
    bed.run(20, None)
    assert bed.step(86, want=5).flow == 2.25


@pytest.mark.parametrize(("missing_s", "good_s"), [(1, 1), (1, 4), (4, 20), (10, 30), (29, 60)])
def test_brief_dropouts_leave_control_alone(missing_s, good_s):
    bed = settled()
    for _ in range(300 // (missing_s + good_s)):
        decisions = bed.run(missing_s, None) + bed.run(good_s)
        assert {(each.mode, each.alarms) for each in decisions} == {("auto", ())}


def test_a_dropout_that_ends_just_in_time_raises_no_alarm():
    bed = settled()
    assert not any(each.alarms for each in bed.run(54, None) + bed.run(20))


@pytest.mark.parametrize(
    ("missing_s", "good_s", "by_s"),
    [(2, 1, 60), (4, 1, 60), (7, 3, 60), (14, 6, 90), (20, 10, 120), (40, 10, 90)],
)
def test_a_signal_that_is_mostly_missing_counts_as_missing(missing_s, good_s, by_s):
    bed = settled(1.0)
    pattern = ([None] * missing_s + [90] * good_s) * 100
    later = [bed.step(spo2, want=1) for spo2 in pattern[:300]][by_s:]
    assert {(each.mode, each.flow, each.sound) for each in later} == {("fallback", 2, "medium")}


@pytest.mark.parametrize(("back_s", "proof_s"), [(10, 34), (34, 5)])
def test_a_signal_that_goes_again_at_once_must_prove_itself_for_longer(back_s, proof_s):
    bed = settled()
    bed.run(100, None)
    bed.run(back_s)
    bed.run(100, None)
    assert bed.until_mode("auto") == proof_s


@pytest.mark.parametrize("dt", [0.5, 2])
def test_that_proof_is_counted_in_seconds_and_not_in_readings(dt):
    bed = settled()
    bed.run(100, None)
    bed.run(10)
    bed.run(100, None)
    assert bed.until_mode("auto", dt=dt) * dt == pytest.approx(34, abs=1)


def test_one_missing_second_after_a_loss_is_not_another_loss():
    bed = settled()
    bed.run(100, None)
    bed.run(5)
    assert bed.until_mode("fallback", None) == 5


def test_a_frozen_oximeter():
    bed = settled(1.0)
    assert bed.until(lambda decision: decision.flow > 1, 93, pulse=70) == 61
    assert bed.flows(4, 93, pulse=70, want=0) == [1.5, 1.75, 2, 2]
    assert bed.last.reason.limit == "S7_stuck"
    assert bed.until(lambda decision: not decision.spo2, 93, pulse=70) == 301 - 65
    assert bed.until_mode("fallback", 93, pulse=70) == 29
    assert bed.last.reason.code == "signal_frozen"
    assert bed.until_alarm("signal_lost", 93, pulse=70) == 25
    assert bed.until_mode("auto", 93) == 5


def test_a_reading_frozen_under_the_band_keeps_its_flow_and_its_alarms():
    bed = settled(4.0)
    assert set(bed.flows(1000, 86, pulse=70, want=0)) == {4.0}
    assert bed.alarms == {"signal_lost_at_risk": "high", "spo2_low": "high"}


@pytest.mark.parametrize("given", [{"pulse": None}, {}])
def test_spo2_alone_may_be_constant(given):
    assert settled().run(400, 93, want=1, **given)[-1].reason == ("over_band", 93, 1, None)


@pytest.mark.parametrize(("flow", "held"), [(4.0, 2.0), (1.0, 1.0)])
def test_a_reading_stuck_at_100_ends_at_the_prescribed_flow(flow, held):
    bed = settled(flow, 92)
    assert bed.run(59, 100, want=0)[-1].reason == ("over_band", 100, held, "S7_stuck")
    assert bed.step(100, want=0).flow == min(held + 0.25, 2)
    assert bed.flows(700, 100, want=0)[-1] == 2
    assert bed.flows(10, 99, want=0) == [2] * 9 + [1.75]


def test_noise_does_not_hide_a_reading_stuck_at_100():
    bed = settled(2.0, 92)
    decisions = [bed.step(spo2, want=0) for spo2 in [100, 97, 95, 99, 96, 98, 94, 100, 100, 97] * 31]
    assert {each.flow for each in decisions} == {2}
    assert bed.alarms == {"stuck_at_100": "medium"}


@pytest.mark.parametrize("dt", [0, -1])
def test_a_clock_that_stalls_or_runs_backwards_falls_back(dt):
    bed = settled(1.0)
    assert bed.until_mode("fallback", dt=dt) == 30
    assert bed.alarms == {"clock_fault": "medium"}


@pytest.mark.parametrize(
    ("gap_s", "mode", "trusted_after_s"), [(6, "auto", 5), (29, "auto", 5), (30, "fallback", 5)]
)
def test_time_that_was_skipped_was_time_without_a_reading(gap_s, mode, trusted_after_s):
    bed = settled()
    assert bed.step(dt=gap_s).mode == mode
    assert bed.until(lambda decision: decision.flow < 2, want=0) == trusted_after_s


def test_a_hundredth_of_a_second_is_still_a_step():
    bed = Bed()
    assert [bed.step(dt=dt).spo2 for dt in (0, 0.01)] == [90, 90]


@pytest.mark.parametrize("time", [-1e300, 0, 1e12])
def test_time_may_start_anywhere(time):
    assert Bed().step(time=time).alarms == ()
