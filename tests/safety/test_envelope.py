"""S1-S5 and the limit at rest, against a control law that wants the worst."""

from math import inf, nan

import pytest

from safety.decision import Forecast
from safety.reading import Flag
from tests.safety.support import Bed, settled

WIDEST = {"min_flow": 0.1, "prescribed_flow": 0.1, "max_flow": 15}


@pytest.mark.parametrize(("want", "flow", "limit"), [(1e308, 5, "S1_maximum"), (-1e308, 0.5, "S1_minimum")])
def test_the_flow_stays_within_the_prescription(want, flow, limit):
    assert settled().run(20, want=want)[-1].reason == ("in_band", 90, flow, limit)


@pytest.mark.parametrize(("dt", "change"), [(0.5, 0.125), (1, 0.25), (4, 0.25)])
def test_the_flow_changes_by_at_most_a_quarter_litre_a_second(dt, change):
    assert settled().step(want=5, dt=dt).reason == ("in_band", 90, 2 + change, "S2_rate")
    assert settled().step(want=1, dt=dt).reason == ("in_band", 90, 2 - change, "S2_rate")


def test_new_limits_are_reached_at_that_rate_even_under_the_band():
    bed = settled(5.0, 86)
    bed.prescribe(max_flow=4.5)
    assert bed.flows(3, 86, want=5) == [4.75, 4.5, 4.5]


@pytest.mark.parametrize("spo2", [88, 90, 92, 94])
def test_good_control_in_and_near_the_band_is_left_alone(spo2):
    bed = settled(spo2=spo2)
    for want in [2 + 0.25 * step for step in (*range(13), *range(12, -7, -1))]:
        assert bed.step(spo2, want=want).reason[2:] == (want, None)


def test_sleep_apnoea_keeps_its_flow_through_the_peaks_and_raises_no_alarm():
    bed = settled(5.0)
    cycle = [94, *[97] * 45, 93, 89, 86, *[80] * 20, 86, 89]
    assert {(each.flow, each.alarms) for each in map(bed.step, cycle * 15)} == {(5.0, ())}


@pytest.mark.parametrize("doubt", [{}, {"flags": Flag.ARTEFACT}, {"flags": Flag.UNCALIBRATED}])
def test_the_flow_never_falls_under_the_band(doubt):
    assert set(settled(4.0).flows(100, 87.9, want=0, **doubt)) == {4.0}


def test_well_over_the_band_the_flow_may_rise_only_to_the_prescribed_one():
    assert settled(1.0).run(10, 94.1, want=5)[-1].reason == ("over_band", 94.1, 2, "S4_excess")
    assert settled(3.0).step(95, want=5).flow == 3


def test_a_dropout_well_over_the_band_is_no_chance_to_rise():
    bed = settled(3.0)
    bed.step(want=5)
    bed.step(95, want=5)
    assert set(bed.flows(10, None, want=5)) == {3.25}


@pytest.mark.parametrize("limits", [{}, WIDEST])
def test_an_excess_is_down_to_the_prescribed_flow_within_two_minutes(limits):
    bed = settled(limits.get("max_flow", 5), **limits)
    p = bed.guard.prescription
    assert bed.run(45, 95)[-1].reason[2:] == (p.max_flow, None)
    assert bed.flows(13, 95, want=99)[-1] == pytest.approx(0.8 * p.max_flow + 0.2 * p.prescribed_flow)
    assert set(bed.flows(62, 95, want=99)[51:]) == {p.prescribed_flow}


def test_dropouts_and_brief_dips_do_not_put_off_the_end_of_an_excess():
    bed = settled(5.0)
    for spo2 in [95] * 50 + [94] * 4 + [95, 95, 95, None] * 15 + [95]:
        bed.step(spo2, want=5)
    assert bed.last.reason == ("over_band", 95, 2, "S4_excess")


def test_staying_over_the_band_weans_to_the_minimum():
    bed = settled(5.0)
    flows = bed.flows(650, 93, want=5)
    assert (flows[299], flows[449], flows[599]) == (5, 2.75, 0.5)
    assert bed.last.reason.limit == "S4_wean"
    assert bed.step(92, want=5).flow == 0.75
    bed.run(4, 92, want=1)
    assert bed.step(93, want=1).flow == 1


def test_control_resumes_over_the_band_without_a_drop():
    bed = settled()
    bed.run(700, 93)
    bed.run(60, None)
    assert set(bed.flows(60, 93)) == {2}


@pytest.mark.parametrize(("band", "emergency"), [((88, 92), 85), ((86, 90), 85), ((92, 96), 89)])
def test_a_deep_fall_alarms_high_and_forces_the_maximum(band, emergency):
    bed = settled(1.0, band[0], target_low=band[0], target_high=band[1])
    assert {(each.flow, each.alarms) for each in bed.run(100, emergency, want=0)} == {(1, ())}
    assert bed.until_alarm("spo2_very_low", emergency - 0.1, want=0) == 30
    assert (bed.flow, bed.last.sound) == (1.25, "high")
    assert bed.run(15, emergency - 0.1, want=0)[-1].reason[2:] == (5, "S5_rescue")


@pytest.mark.parametrize(("flow", "dt", "by_s"), [(0.1, 1, 60), (5, 1, 54), (5, 0.5, 54.5), (10, 2, 54)])
def test_a_long_climb_starts_early_enough(flow, dt, by_s):
    bed = settled(flow, **WIDEST)
    assert bed.until_flow(15, 84, want=0, dt=dt) * dt == by_s


def test_a_long_climb_is_called_off_if_the_dip_was_brief():
    bed = settled(0.1, **WIDEST)
    bed.run(4, 84, want=0)
    assert set(bed.flows(20, 86, want=0)) == {1.1}


def test_a_rescue_goes_on_until_the_band_is_reached():
    bed = settled(1.0)
    bed.run(30, 84, want=0)
    assert bed.step(None, want=0).flow == 1.25
    assert bed.flows(20, 87, want=0)[-1] == 5
    assert bed.flows(6, 88, want=0)[-1] == 3.5
    assert bed.step(87, want=0).flow == 3.5


def test_a_sudden_fall_counts_from_its_first_second():
    assert settled().until_alarm("spo2_very_low", 60) == 30


@pytest.mark.parametrize(("spo2", "code", "onset_s"), [(84, "spo2_very_low", 30), (87, "spo2_low", 300)])
def test_a_dropout_pauses_the_timers_and_never_resets_them(spo2, code, onset_s):
    bed = settled()
    bed.run(onset_s - 10, spo2)
    bed.run(200, None)
    assert bed.until_alarm(code, spo2) == 10
    assert bed.until_clear(code, None, limit=200) is None


@pytest.mark.parametrize(("recovered_s", "again_s"), [(4, 10), (5, 30)])
def test_only_a_real_recovery_resets_them(recovered_s, again_s):
    bed = settled()
    bed.run(20, 84)
    bed.run(recovered_s, 86)
    assert bed.until_alarm("spo2_very_low", 84) == again_s


def test_a_retainer_has_a_limit_at_rest_in_the_band():
    bed = settled(resting_max_flow=3.0)
    assert bed.run(20, 88, want=5)[-1].reason == ("in_band", 88, 3, "resting_limit")
    assert bed.flows(20, 87, want=5)[-1] == 5
    assert bed.flows(20, 90, want=5)[-1] == 3
    assert bed.flows(30, 90, want=5, pulse=120)[-1] == 5


@pytest.mark.parametrize("want", [None, nan, inf, "more"])
def test_a_control_law_that_fails_leaves_the_prescribed_flow_and_the_rules(want):
    bed = settled(1.0)
    assert bed.run(5, want=want)[-1].reason == ("control_failed", 90, 2, None)
    assert (bed.last.mode, bed.alarms) == ("fallback", {"control_fault": "medium"})
    assert bed.flows(60, 84, want=want)[-1] == 5
    assert bed.step(88, want=want).flow == pytest.approx(5 - 3 / 540)


@pytest.mark.parametrize(
    ("spo2", "expected", "code"),
    [
        (87, 80, "under_band"),
        (88, 87, "fall_expected"),
        (88, 88, "in_band"),
        (92, 90, "in_band"),
        (93, 90, "over_band"),
    ],
)
def test_the_decision_says_why(spo2, expected, code):
    forecast = Forecast(expected, 70, 99)
    decision = Bed().step(spo2, 75, forecast=forecast)
    assert decision == (2, "auto", (), (code, spo2, 2, None), forecast, spo2, 75, False, None, 0, True)
