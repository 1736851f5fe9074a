"""Numbered as in docs/hardware.md."""

import errno
import math
import random
import time
from contextlib import ExitStack

import pytest

from drivers.fitting import fit_oximeter
from safety.reading import Flag
from tests.controller.support import until
from tests.drivers import i2c_support
from tests.drivers.i2c_support import HEARTBEAT, Unit, alarms

unit = i2c_support.unit


@pytest.fixture
def running(unit):
    unit.calibrate()
    unit.finger.spo2 = 90
    unit.start()
    assert unit.run(20)[-1].spo2 == pytest.approx(90, abs=0.5)
    return unit


def shown(unit):
    return [reading.spo2 for reading in unit.readings]


def test_report_4_a_clone_never_steers_until_its_led_order_is_measured(unit):
    unit.calibrate()
    unit.config.oximeter.calibration.unlink()
    unit.sensor.clone = True
    unit.start()
    pairs, decisions = [], []
    for unit.finger.spo2 in range(93, 83, -1):
        for _ in range(30):
            decisions += unit.run(1)
            pairs.append((unit.rig.oximeter.ratio, unit.finger.spo2))
    assert decisions[-1].mode == "monitor"
    assert min(decision.flow for decision in decisions) == 2.0
    curve = fit_oximeter(pairs, range(85, 93), 7.2)
    assert curve.swap_leds
    unit.rig.close()
    unit.config.oximeter.calibration.write_text(curve.model_dump_json())
    unit.start()
    last = unit.run(20)[-1]
    assert (last.mode, last.spo2) == ("auto", pytest.approx(84, abs=0.7))


def test_report_4_the_swap_setting_puts_a_clone_right_for_monitoring(unit):
    unit.sensor.clone, unit.finger.spo2 = True, 97
    unit.edit('"max30102",', '"max30102", swap_leds = true,')
    unit.start()
    unit.run(15)
    assert unit.readings[-1].spo2 == pytest.approx(97, abs=1)
    assert unit.readings[-1].flags == Flag.UNCALIBRATED


def test_report_5_one_good_window_among_bad_ones_is_no_reading(running):
    chance = random.Random(0)

    def mostly_noise(time_s):
        if time_s % 15 < 6:
            return running.finger(time_s)
        return chance.gauss(119_000, 900), chance.gauss(140_000, 900)

    running.sensor.light = mostly_noise
    running.run(15)
    running.run(90)
    assert set(shown(running)) == {None}


def wandering():
    chance, level = random.Random(0), [0.0]

    def light(time_s):
        level[0] = 0.9 * level[0] + chance.gauss(0, 0.003)
        return 119_000 * (1 + level[0]), 140_000 * (1 + level[0])

    return light


@pytest.mark.parametrize(
    "light",
    [
        lambda time_s: (800 + 9 * math.sin(7 * time_s), 900 + 20 * math.sin(7 * time_s)),
        lambda time_s: (119_000, 140_000),
        wandering(),
        lambda time_s: (119_000 + 30 * math.sin(7 * time_s), 140_000 + 1400 * math.sin(7 * time_s)),
    ],
    ids=["no finger", "a table top", "movement without a pulse", "110 percent"],
)
def test_report_6_light_that_is_not_a_pulse_gives_no_saturation(running, light):
    running.sensor.light = light
    running.run(12)
    assert running.run(60)[-1].mode == "fallback"
    assert set(shown(running)) == {None}


def test_report_7_a_reading_pinned_at_100_never_weans_below_the_prescribed_flow(unit):
    unit.calibrate()
    unit.finger.spo2 = 102
    unit.start()
    decisions = unit.run(280)
    assert decisions[-1].spo2 == 100
    assert min(decision.flow for decision in decisions) == 2.0


def test_report_8_a_sensor_that_stops_sampling_is_reset(running):
    running.sensor.stalled = True
    running.run(20)
    assert set(shown(running)[1:6]) == {None}
    assert shown(running)[-1] == pytest.approx(90, abs=0.5)


def test_report_9_an_overflow_restarts_the_window_and_stalls_nothing(running):
    running.time.now_s += 1.7  # nobody polls meanwhile
    running.run(15)
    assert set(shown(running)[:7]) == {None}
    assert shown(running)[-1] == pytest.approx(90, abs=0.5)


@pytest.mark.parametrize("number", [errno.EREMOTEIO, errno.EIO, errno.ETIMEDOUT])
def test_report_10_failed_transfers_are_retried_and_then_the_chips_are_set_up_again(running, number):
    running.bus.errors.extend([number] * 2)
    running.run(3)
    assert all(reading.spo2 and reading.valve_ok for reading in running.readings)
    running.bus.errors.extend([number] * 1000)
    running.run(3)
    assert running.readings[-1][1:4] == (None, None, Flag.NO_DEVICE)
    assert running.readings[-1].valve_ok is False
    running.bus.errors.clear()
    running.sensor.power_up()
    running.meter.power_up()
    assert running.run(20)[-1].spo2 == pytest.approx(90, abs=0.5)
    assert running.rig.problems() == []


def test_an_error_of_any_kind_is_named_and_the_chips_come_back(running):
    running.bus.garble = lambda reply: {}["unforeseen"]
    running.run(3)
    assert running.readings[-1].valve_ok is False
    assert "unforeseen" in running.rig.problems()[0]
    running.bus.garble = bytes
    assert running.run(20)[-1].spo2 == pytest.approx(90, abs=0.5)
    assert running.rig.problems() == []


def test_report_10_a_brown_out_between_polls_is_noticed(running):
    running.sensor.power_up()
    running.run(12)
    assert shown(running)[0] is None
    assert shown(running)[-1] == pytest.approx(90, abs=0.5)


@pytest.mark.parametrize("share", [0.01, 0.1, 1])
def test_report_11_bits_spoilt_by_clock_stretching_never_become_a_wrong_value(running, share):
    chance = random.Random(0)

    def flip_a_bit(reply):
        spoilt = bytearray(reply)
        spoilt[chance.randrange(len(reply))] ^= (chance.random() < share) << chance.randrange(8)
        return bytes(spoilt)

    running.bus.garble = flip_a_bit
    decisions = running.run(120)
    assert all(abs(spo2 - 90) < 1.5 for spo2 in shown(running) if spo2)
    for commanded, reading in zip(decisions, running.readings[1:], strict=False):
        assert reading.flow is None or reading.flow == pytest.approx(commanded.flow, abs=0.25)
    assert running.dac.eeprom_writes == 1


def test_report_11_the_bus_is_a_setting(unit):
    unit.edit(f'"{unit.folder / "i2c-1"}"', "3")
    assert unit.config.oximeter.bus_path == unit.config.valve.bus_path == "/dev/i2c-3"


def test_a_bus_absent_at_boot_is_named_and_picked_up_later(unit):
    unit.calibrate()
    (unit.folder / "i2c-1").unlink()
    unit.start()
    assert "valve_silent" in alarms(unit.run(12)[-1])
    assert all("Switch I2C on" in problem for problem in unit.rig.problems())
    (unit.folder / "i2c-1").touch()
    assert unit.run(25)[-1].mode == "auto"


def test_a_hung_bus_never_holds_up_the_loop(tmp_path, monkeypatch):
    """On real threads and the real clock. A loop that touched the bus would hang here."""
    with ExitStack() as stack:
        unit = Unit(tmp_path, monkeypatch, time, stack)
        stack.callback(unit.bus.clock_line_free.set)
        unit.calibrate()
        unit.start()
        until(lambda: unit.run(1) and unit.readings[0].valve_ok and unit.gpio.changes[HEARTBEAT])
        unit.bus.clock_line_free.clear()
        until(lambda: unit.run(1) and sum("I2C bus has hung" in text for text in unit.rig.problems()) == 2)
        beats = len(unit.gpio.changes[HEARTBEAT])
        unit.run(1)
        assert (unit.readings[0].valve_ok, unit.readings[0].flags) == (False, Flag.NO_DEVICE)
        assert len(unit.gpio.changes[HEARTBEAT]) == beats
        unit.bus.clock_line_free.set()
        until(lambda: unit.run(1) and unit.readings[0].valve_ok and not unit.rig.problems())
    until(lambda: not unit.gpio.requests)
