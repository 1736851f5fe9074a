"""A forecast only advises, and a bad one is dropped (S8)."""

from math import nan
from types import SimpleNamespace

import pytest

from safety.advice import Advice
from safety.decision import Forecast
from tests.safety.support import Bed


def sure_of(level):
    return Forecast(level, level, level)


@pytest.mark.parametrize("missing", Forecast._fields)
def test_half_a_forecast_is_dropped(missing):
    advice = Advice()
    offered = SimpleNamespace(**{name: 90 for name in Forecast._fields if name != missing})
    assert advice.vet(offered, 90, 1) is None
    assert advice.dropped


@pytest.mark.parametrize("offered", [None, Forecast(1, 0, 120)])
def test_a_sane_forecast_or_none_is_passed_on(offered):
    advice = Advice()
    assert advice.vet(offered, 90, 1) == offered
    assert not advice.dropped


def test_a_dropped_forecast_raises_a_low_alarm():
    bed = Bed()
    bed.guard.advice.drop()
    assert bed.step().alarms == (("forecast_dropped", "low"),)


def dropped_seconds(pairs, dt=1):
    advice = Advice()
    return [
        place * dt for place, (said, spo2) in enumerate(pairs, 1) if not advice.vet(sure_of(said), spo2, dt)
    ]


@pytest.mark.parametrize(
    ("error", "dt", "after_s"), [(3, 1, 96), (-3, 1, 96), (3, 2, 96), (10, 1, 44), (-60, 1, 44)]
)
def test_a_forecast_that_is_persistently_wrong_is_dropped(error, dt, after_s):
    assert dropped_seconds([(90 + error, 90)] * 100, dt)[0] == after_s


def test_a_small_error_or_one_wild_moment_is_forgiven():
    assert not dropped_seconds([(92, 90)] * 1000)
    assert not dropped_seconds([(0, 90)] * 10 + [(90, 90)] * 100)


@pytest.mark.parametrize(("overshoot", "dropped"), [(6, False), (8, True)])
def test_a_forecast_is_judged_against_no_change(overshoot, dropped):
    """SpO2 swings by 10 every 30 s, and the forecast says it will go the other way."""
    swings = [(90 + overshoot, 90)] * 30 + [(80 - overshoot, 80)] * 30
    assert bool(dropped_seconds(swings * 10)) == dropped


def test_a_good_past_does_not_excuse_much():
    perfect = ([(60, 90)] * 30 + [(90, 60)] * 30) * 10
    assert dropped_seconds([*perfect, *[(99, 60)] * 200])[0] == 600 + 55


def test_seconds_without_a_reading_prove_nothing():
    assert not dropped_seconds(([(50, 90)] * 30 + [(50, None)] * 30) * 5)


def test_a_dropped_forecast_returns_after_five_good_minutes():
    assert dropped_seconds([(nan, 90)] + [(90, 90)] * 400) == [*range(1, 301)]
