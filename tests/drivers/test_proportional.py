import subprocess
import sys
from dataclasses import replace
from itertools import product

import pytest

from drivers.link import PortTaken
from drivers.park import park
from drivers.proportional import ProportionalValve
from tests.drivers import i2c_support
from tests.drivers.i2c_support import alarms

unit = i2c_support.unit


def hold(unit, valve, flow_lpm, seconds):
    """The true flow, ten times a second."""
    valve.command(flow_lpm, 0)
    return [unit.time.sleep(0.1) or unit.solenoid.flow_lpm() for _ in range(10 * seconds)]


@pytest.fixture
def valve(unit):
    unit.calibrate()
    return unit.open(ProportionalValve(unit.config.valve))


@pytest.mark.parametrize(
    ("opening", "hysteresis", "drift"),
    list(product([(0.3, 0.5), (0.55, 0.3), (0.8, 0.12)], [0.05, 0.15], [(1, 0), (0.7, 0.02), (1.3, -0.02)])),
)
def test_flow_follows_despite_dead_band_hysteresis_and_drift(unit, opening, hysteresis, drift):
    solenoid = unit.solenoid
    (solenoid.opens_at, solenoid.span), solenoid.hysteresis = opening, hysteresis
    unit.calibrate()
    solenoid.full_lpm *= drift[0]
    solenoid.opens_at += drift[1]
    valve = unit.open(ProportionalValve(unit.config.valve))
    for flow_lpm in (2, 2.25, 2.1, 5, 4.75, 0.5, 0.6, 2):
        assert hold(unit, valve, flow_lpm, 8)[-20:] == pytest.approx([flow_lpm] * 20, abs=0.15)
        assert valve.read(0) == (True, pytest.approx(flow_lpm, abs=0.15))


def test_no_blast_when_the_gas_comes_back(unit, valve):
    hold(unit, valve, 2, 5)
    unit.solenoid.supplied = lambda: False
    hold(unit, valve, 2, 60)
    assert valve.read(0) == (True, pytest.approx(0, abs=0.03))
    unit.solenoid.supplied = lambda: True
    flows = hold(unit, valve, 2, 5)
    assert max(flows) < 2.4
    assert flows[-1] == pytest.approx(2, abs=0.05)


def test_flow_comes_down_soon_after_the_knob_has_capped_it(unit, valve):
    unit.solenoid.knob_lpm = 3.5
    hold(unit, valve, 5, 60)
    assert hold(unit, valve, 2, 3)[-1] == pytest.approx(2, abs=0.15)


def test_the_power_up_flow_is_written_only_when_it_changes(unit, valve):
    for prescribed, writes in ((2, 1), (2, 1), (3, 2)):
        valve.prescribe(prescribed)
        assert hold(unit, valve, 4, 4)[-1] == pytest.approx(4, abs=0.05)
        assert unit.dac.eeprom_writes == writes
    valve.close()
    assert park(unit.config.valve, 3)
    assert unit.dac.eeprom_writes == 2
    unit.solenoid.drive(0)
    unit.dac.power_up()
    unit.time.sleep(2)
    assert unit.solenoid.flow_lpm() == pytest.approx(3, abs=0.05)


def test_a_worn_eeprom_is_reported_and_not_hammered(unit, valve):
    unit.dac.worn_out = True
    valve.prescribe(2)
    hold(unit, valve, 3, 10)
    assert unit.dac.eeprom_writes == 1
    assert valve.read(0).ok
    assert "power-up flow" in valve.problem


@pytest.mark.parametrize("code", [0, 2100, 4095])
def test_parking_reaches_the_flow_from_either_side(unit, code):
    unit.calibrate()
    unit.solenoid.drive(code)
    assert park(unit.config.valve, 2)
    unit.time.sleep(2)
    assert unit.solenoid.flow_lpm() == pytest.approx(2, abs=0.05)


def test_parking_fails_without_a_curve_or_a_chip(unit):
    assert not park(unit.config.valve, 2)
    unit.calibrate()
    del unit.bus.chips[0x60]
    assert not park(unit.config.valve, 2)


def test_parking_needs_no_numpy():
    script = "import sys, drivers.park; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_second_instance_is_refused(unit, valve):
    hold(unit, valve, 4, 3)
    with pytest.raises(PortTaken, match="another oxyloop"):
        park(unit.config.valve, 2)
    assert hold(unit, valve, 4, 1) == pytest.approx([4] * 10, abs=0.1)


def test_without_its_meter_it_follows_the_curve_but_confirms_nothing(unit, valve):
    hold(unit, valve, 4, 3)
    del unit.bus.chips[0x2A]
    assert hold(unit, valve, 2, 3)[-1] == pytest.approx(2, abs=0.6)
    assert valve.read(0) == (False, None)
    assert "SFM4300" in valve.problem


@pytest.mark.parametrize("chip", ["dac", "meter"])
def test_a_chip_that_restarts_is_put_right(unit, valve, chip):
    hold(unit, valve, 4, 3)
    getattr(unit, chip).power_up()
    assert hold(unit, valve, 4, 4)[-1] == pytest.approx(4, abs=0.05)
    assert valve.read(0).ok


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[:200],
        lambda text: text.replace('"format":1', '"format":2'),
        lambda text: text.replace("[[0.0,", "[[9.0,"),
        lambda text: text.replace("[[0.0,", "[[NaN,"),
    ],
)
def test_a_damaged_curve_never_drives_the_valve(unit, damage):
    unit.calibrate()
    path = unit.config.valve.calibration
    path.write_text(damage(path.read_text()))
    valve = unit.open(ProportionalValve(unit.config.valve))
    hold(unit, valve, 5, 2)
    assert (valve.read(0), unit.dac.code) == ((False, None), 0x800)
    assert "oxyloop calibrate valve" in valve.problem


def test_a_healthy_unit_ramps_both_ways_without_a_valve_alarm(unit):
    unit.calibrate()
    unit.fit_bypass()
    unit.start()
    unit.finger.spo2 = 84
    decisions = unit.run(90)
    assert unit.solenoid.flow_lpm() == pytest.approx(5, abs=0.05)
    unit.finger.spo2 = 96
    decisions += unit.run(150)
    assert unit.solenoid.flow_lpm() < 2.1
    assert not {"flow_mismatch", "valve_silent"} & set().union(*map(alarms, decisions))


@pytest.mark.parametrize("address", [0x60, 0x2A])
def test_a_lost_chip_alarms_hands_over_to_the_bypass_and_recovers(unit, address):
    unit.calibrate()
    unit.fit_bypass()
    unit.finger.spo2 = 90
    unit.start()
    unit.run(20)
    chip = unit.bus.chips.pop(address)
    assert "valve_silent" in alarms(unit.run(12)[-1])
    assert not unit.bypass.held_off()
    unit.bus.chips[address] = chip
    last = unit.run(20)[-1]
    assert (last.alarms, last.mode, unit.bypass.held_off()) == ((), "auto", True)
    assert unit.solenoid.flow_lpm() == pytest.approx(last.flow, abs=0.1)


def test_after_a_mismatch_a_press_gives_the_valve_another_chance(unit):
    unit.calibrate()
    unit.fit_bypass()
    unit.finger.spo2 = 90
    unit.start()
    unit.run(20)
    unit.solenoid.knob_lpm = 0
    assert "flow_mismatch" in alarms(unit.run(18)[-1])
    unit.solenoid.knob_lpm = 8
    assert "flow_mismatch" in alarms(unit.run(20)[-1])
    assert not unit.bypass.held_off()
    unit.press()
    assert unit.run(15)[-1].alarms == ()
    assert unit.bypass.held_off()


def test_a_reload_moves_the_power_up_flow(unit):
    unit.calibrate()
    unit.start()
    unit.run(2)
    before = unit.dac.eeprom
    unit.rig.prescribe(replace(unit.config.prescription, prescribed_flow=3))
    unit.run(2)
    assert unit.dac.eeprom > before != 0x800
