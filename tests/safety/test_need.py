"""More oxygen never hides a decline (S10)."""

from math import nan

import pytest

from safety.need import Exertion, RaisedFlow, RestingNeed, is_rising
from safety.reading import Flag
from tests.safety.support import Bed, settled

DAY = [1.5] * 16 + [2.5] * 8
SLOW = {"dt": 5}


def test_the_cannula_slips_off():
    bed = settled()
    assert bed.until_flow(5, 84) == 41
    assert bed.until_alarm("no_recovery", 86) == 180
    advice = bed.last.alarms[0].advice.lower()
    assert all(words in advice for words in ("rest", "cannula", "no flames", "call for help"))


@pytest.mark.parametrize(
    ("retainer", "alarms", "sound"),
    [(True, {"raised_flow": "medium"}, "medium"), (False, {"raised_flow_notice": "low"}, None)],
)
def test_an_opioid_is_not_hidden_by_more_oxygen(retainer, alarms, sound):
    bed = Bed(co2_retainer=retainer)
    bed.run(4, want=3, **SLOW)
    bed.step(want=3.1, **SLOW)
    assert bed.until(lambda decision: decision.alarms, **SLOW) * 5 == 1800
    assert (bed.alarms, bed.last.sound) == (alarms, sound)
    bed.send("pause_audio")
    assert bed.step(want=3, **SLOW).pause_left_s == (3595 if retainer else 0)
    assert 2400 <= bed.until(lambda decision: not decision.alarms, **SLOW) * 5 <= 2460


def test_a_litre_more_is_not_raised():
    assert not settled(3.0).run(800, **SLOW)[-1].alarms


@pytest.mark.parametrize(("raised_s", "alarms"), [(300, True), (290, False)])
def test_raised_spells_add_up_over_an_hour(raised_s, alarms):
    raised = RaisedFlow()
    assert any(raised.update(second % 600 < raised_s, 1) for second in range(3600)) == alarms


def test_raised_spells_are_forgotten_after_an_hour():
    raised = RaisedFlow()
    assert [second for second in range(5000) if raised.update(second < 1800, 1)] == [*range(1799, 3660)]


def test_a_long_walk_is_excused_but_a_fever_is_not():
    bed = settled(4.0)
    for minute in range(60):
        for beat in range(12):
            bed.step(pulse=115 + beat % 2, **SLOW)
        assert bed.last.exertion == (minute < 27)
        assert bool(bed.alarms) == (minute >= 55)


def rested(pulse=80):
    exertion = Exertion()
    assert not any(exertion.update(pulse, 1) for _ in range(60))
    return exertion


def seconds_of(exertion, pulses, dt=1):
    return [place * dt for place, pulse in enumerate(pulses, 1) if exertion.update(pulse, dt)]


@pytest.mark.parametrize("dt", [1, 2])
@pytest.mark.parametrize(("effort_s", "until_s"), [(20, 32), (300, 418)])
def test_exertion_starts_with_the_pulse_and_outlasts_it_by_at_most_two_minutes(dt, effort_s, until_s):
    seconds = seconds_of(rested(), [110] * (effort_s // dt) + [None] * 200, dt)
    assert seconds[0] == 8
    assert until_s <= seconds[-1] < until_s + 2


def test_pulse_surges_in_sleep_do_not_hide_a_raised_flow():
    bed = settled(4.0)
    arousals = ([105, 106] * 2 + [80, 81] * 10) * 20  # 20 s in every 2 min, for 40 min
    decisions = [bed.step(pulse=pulse, **SLOW) for pulse in arousals]
    assert any(each.exertion for each in decisions)
    assert bed.alarms == {"raised_flow": "medium"}


def test_a_small_rise_or_one_odd_first_pulse_is_not_exertion():
    assert not seconds_of(rested(), [90] * 300)
    assert not seconds_of(Exertion(), [40] + [80] * 300)
    assert not seconds_of(Exertion(), [70] + [80] * 300, dt=5)


def test_the_resting_pulse_is_slow_to_follow_even_a_small_rise():
    exertion = rested()
    seconds_of(exertion, [81] * 300)
    assert exertion.resting_bpm == pytest.approx(80.2, abs=0.05)


def test_the_resting_pulse_follows_a_fall_within_minutes():
    assert seconds_of(rested(100), [70] * 900 + [90] * 60)[0] < 930


@pytest.mark.parametrize(
    ("hours", "rising"),
    [
        (DAY * 14, False),
        (DAY * 3 + [3.5] * 3, False),
        (DAY * 3 + [3.6] * 3, True),
        (DAY * 3 + [3.6] * 2, False),
        (DAY * 3 + [5] + DAY + [3.6] * 3, True),
        ([1] * 2 + [3] * 3, False),
        ([1] * 3 + [3] * 3, True),
        (DAY + [hour + 0.51 for hour in DAY], True),
        ([1] * 24 + [1.5] * 24, False),
        ([1] * 72 + [1.6] * 24, True),
        ([1] * 23 + [1.6] * 24, False),
    ],
)
def test_a_need_that_climbs_over_hours_or_days(hours, rising):
    assert is_rising(hours) == rising


def test_a_slow_flare_is_noticed_across_a_restart():
    bed = Bed(need_history=[0.5] * 24 + [1.0] * 23 + [nan, -1, 16, "x"])
    bed.step()
    assert bed.until_alarm("need_rising", **SLOW) * 5 == 3600 + 5
    assert bed.guard.need.hours_lpm[-2:] == [1.0, 2.0]
    assert Bed(need_history=bed.guard.need.hours_lpm).step().alarms == (("need_rising", "medium"),)


def test_two_weeks_of_hours_are_kept():
    need = RestingNeed([0.0] * 336)
    for flow in (1, 3, 4, 4):
        need.add(flow, 1800)
    assert need.hours_lpm == [0] * 334 + [2, 4]


@pytest.mark.parametrize("given", [{"spo2": None}, {"flags": Flag.UNCALIBRATED}, {"pulse": 130}], ids=str)
def test_only_controlled_rest_counts_as_need(given):
    bed = settled()
    bed.run(5, **given)
    rested_s = bed.guard.need.rested_s
    bed.run(20, **given)
    assert bed.guard.need.rested_s == rested_s


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({"max_flow": 6}, True),
        ({"prescribed_flow": 3}, False),
        ({"target_low": 89}, False),
        ({"spo2_offset": 1}, False),
    ],
)
def test_a_new_aim_starts_the_history_afresh(change, kept):
    bed = settled(need_history=[1] * 3 + [3] * 3)
    bed.send("prescription")
    bed.prescribe(**change)
    assert bool(bed.step().alarms) == kept
