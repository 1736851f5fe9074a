"""Whether the oxygen that was commanded is coming (S9)."""

import pytest

from tests.safety.support import Bed, settled


def test_every_start_is_at_the_prescribed_flow():
    assert {(each.flow, each.alarms) for each in Bed().run(20, flow=2.0)} == {(2.0, ())}


@pytest.mark.parametrize("fault", [{"valve_ok": False}, {"flow": 0}, {"flow": 1.0}, {"flow": 6}], ids=str)
def test_a_silent_valve_a_dead_concentrator_a_kink_or_an_open_valve_opens_the_bypass(fault):
    bed = settled(3.0)
    bed.step(**fault)
    assert bed.guard.delivery.in_doubt  # from the first second, so that no integrator winds up
    assert bed.until(lambda decision: not decision.heartbeat, **fault) == 9
    assert (bed.last.mode, bed.last.reason.code, bed.last.sound) == ("fallback", "delivery_failed", "high")


@pytest.mark.parametrize(
    ("command", "measured", "alarms"),
    [
        *((4, measured, False) for measured in (3.36, 4.64, None, -1.1, 101)),
        *((4, measured, True) for measured in (3.34, 4.66, -1, 100)),
        (2.5, 2.0, False),
        (0.25, 0.125, False),
        (0.25, 0.12, True),
        (0.45, 0.2, False),
        (0.45, 0.19, True),
    ],
)
def test_the_meter_has_a_tolerance_but_no_flow_is_never_within_it(command, measured, alarms):
    bed = Bed(min_flow=0.1, prescribed_flow=command)
    assert bool(bed.run(10, flow=measured)[-1].alarms) == alarms


@pytest.mark.parametrize("dt", [0.5, 1])
def test_a_slow_meter_is_no_fault(dt):
    bed, measured = settled(0.5, max_flow=15), 0.5
    for want in [15] * 150 + [0.5] * 150:
        measured += (bed.flow - measured) * dt / (3 + dt)
        bed.step(want=want, flow=measured, dt=dt)
        assert not bed.guard.delivery.in_doubt


@pytest.mark.parametrize(("dt", "after_s"), [(1, 15), (2, 18)])
def test_a_stuck_valve_shows_once_the_command_moves(dt, after_s):
    assert settled().until_alarm("flow_mismatch", want=5, flow=2.0, dt=dt) * dt == after_s


def test_a_meter_that_goes_quiet_does_not_end_its_alarm():
    bed = settled()
    bed.run(10, flow=0)
    assert not bed.run(30)[-1].heartbeat


def test_a_press_gives_the_valve_ten_seconds_to_prove_itself():
    bed = settled()
    bed.run(20, flow=0)
    bed.send("pause_audio")
    assert bed.until(lambda decision: not decision.heartbeat, flow=0) == 10
    bed.send("pause_audio")
    assert all(each.heartbeat for each in bed.run(30, flow=2))
    assert (bed.last.mode, bed.alarms) == ("auto", {})


def test_a_press_does_not_hold_off_the_bypass_otherwise():
    bed = settled()
    bed.run(9, flow=0)
    bed.send("pause_audio")
    assert not bed.step(flow=0).heartbeat
    bed.run(10, flow=0, valve_ok=False)
    bed.send("pause_audio")
    assert not bed.step(flow=0, valve_ok=False).heartbeat


@pytest.mark.parametrize(
    ("purity", "flow", "alarms"), [(0, 2, True), (-1, 2, False), (50, 0, False), (50, None, True)]
)
def test_purity_counts_only_while_gas_flows(purity, flow, alarms):
    bed = settled()
    bed.run(30, purity_percent=purity, flow=flow)
    assert ("low_purity" in bed.alarms) == alarms
