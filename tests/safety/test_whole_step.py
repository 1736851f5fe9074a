"""The promises that the guard can keep only together with the real control law."""

from math import inf, nan
from types import SimpleNamespace

import pytest

from controller.step import Controller
from safety.decision import Forecast
from safety.reading import Reading
from tests.safety.support import USUAL


def steered(update, levels):
    controller = Controller(USUAL, forecast=update and SimpleNamespace(update=update))
    return [controller.step(Reading(time, spo2, 80 + time % 2)) for time, spo2 in enumerate(levels)]


@pytest.mark.parametrize(
    "update",
    [
        lambda _: 1 / 0,
        lambda _: "soon",
        lambda _: Forecast(nan, 88, 92),
        lambda _: Forecast(90, -inf, 92),
        lambda _: Forecast(90, 88, 1e9),
    ],
)
def test_a_broken_forecast_leaves_the_pid_alone_with_a_low_alarm(update):
    levels = [90] * 20 + [87] * 20 + [93] * 20
    decisions = steered(update, levels)
    assert [each.flow for each in decisions] == [each.flow for each in steered(False, levels)]
    assert {(each.forecast, each.alarms, each.sound) for each in decisions} == {
        (None, (("forecast_dropped", "low"),), None)
    }


@pytest.mark.parametrize("offered", [None, Forecast(99, 97, 101)])
def test_no_forecast_yet_or_an_interval_past_100_is_no_fault(offered):
    assert {(each.forecast, each.alarms) for each in steered(lambda _: offered, [99] * 100)} == {
        (offered, ())
    }


def test_a_wrong_forecast_raises_the_low_alarm():
    assert steered(lambda _: Forecast(99, 99, 99), [90] * 60)[-1].alarms == (("forecast_dropped", "low"),)


@pytest.mark.parametrize("forecast", [False, True])
def test_control_resumes_without_a_bump(forecast):
    controller = Controller(USUAL, forecast=forecast)
    levels = [86] * 300 + [None] * 700 + [90] * 20
    flows = [controller.step(Reading(time, spo2, 80 + time % 2)).flow for time, spo2 in enumerate(levels)]
    assert flows[299] > 3
    assert flows[-21] == 2
    assert max(abs(flow - 2) for flow in flows[-20:]) <= 0.5


@pytest.mark.parametrize("fault", [{"valve_ok": False}, {"flow": 0.0}], ids=str)
def test_nothing_winds_up_while_delivery_has_failed(fault):
    def flow_after(failed_s):
        controller = Controller(USUAL, forecast=False)
        seconds = [(90, {})] * 30 + [(88, fault)] * failed_s + [(90, {})] * 60
        for time, (spo2, given) in enumerate(seconds):
            well = {"flow": controller.flow, "valve_ok": True}
            controller.step(Reading(time, spo2, 80 + time % 2, **well | given))
        return controller.flow

    assert flow_after(900) <= flow_after(15) + 0.1
