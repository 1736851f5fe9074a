from functools import partial

import pytest

from drivers.calibration import OximeterCurve
from drivers.serial_oximeter import SerialOximeter
from safety.errors import InputError
from sim.emulators.oximeters import Nonin
from tests.drivers import i2c_support
from tests.oxyloop.hardware.support import StreamingLink, reading, run_calibrate

unit = i2c_support.unit
AGAINST_A_NONIN = ("oximeter", "--reference-port", "reference")


def test_a_sweep_gives_a_curve_that_the_loop_can_use(unit):
    unit.fit_bypass()
    assert "up to 8.0 L/min" in run_calibrate(unit, "valve", typed="y\n").stdout
    assert unit.dac.eeprom == unit.dac.code
    unit.start()
    last = unit.run(8)[-1]
    assert unit.readings[-1].flow == pytest.approx(last.flow, abs=0.1)
    assert unit.dac.eeprom_writes == 1


@pytest.mark.parametrize("typed", ["n\n", "\n", ""])
def test_it_does_not_sweep_until_told_that_no_patient_is_connected(unit, typed):
    with pytest.raises(InputError, match="nothing was done"):
        run_calibrate(unit, "valve", typed=typed)
    assert (unit.dac.code, unit.gpio.changes) == (0x800, {})


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"knob_lpm": 4}, "own knob"),
        ({"knob_lpm": 0}, "no gas flowed"),
        ({"opens_at": -0.1}, "leaks"),
        ({"span": 0.001}, "jumps from shut to open"),
    ],
)
def test_a_bad_sweep_keeps_the_old_curve_and_puts_the_valve_back(unit, fault, cause):
    unit.calibrate()
    before = unit.config.valve.calibration.read_bytes()
    vars(unit.solenoid).update(fault)
    with pytest.raises(InputError, match=cause):
        run_calibrate(unit, "valve", "--no-patient")
    assert (unit.config.valve.calibration.read_bytes(), unit.dac.code) == (before, 0x800)


def test_an_interrupted_sweep_does_not_leave_the_valve_wide_open(unit):
    def interrupt():
        if unit.dac.code > 3500:
            raise KeyboardInterrupt

    unit.time.after_sleep = interrupt
    assert run_calibrate(unit, "valve", "--no-patient").exit_code
    assert unit.dac.code == 0x800


@pytest.mark.parametrize("name", ["config.toml", "journal.db", "absent/valve.json"])
def test_a_file_that_must_not_or_cannot_be_written_is_refused_first(unit, name):
    unit.edit("valve.json", name)
    with pytest.raises(InputError, match="calibration"):
        run_calibrate(unit, "valve", "--no-patient")
    assert unit.dac.code == 0x800


def test_a_bus_held_by_the_service_is_refused(unit):
    unit.calibrate()
    unit.start()
    unit.run(2)
    with pytest.raises(InputError, match="another oxyloop"):
        run_calibrate(unit, "valve", "--no-patient")


def desaturate(unit, monkeypatch, lowest):
    """A point every 25 s, under a Nonin."""
    nonin, start_s = Nonin(), unit.time.now_s

    def second():
        unit.finger.spo2 = max(96 - (unit.time.now_s - start_s) / 25, lowest)
        return nonin.emit(reading(unit.finger.spo2), None)

    reference = partial(SerialOximeter, connect=lambda port: StreamingLink(nonin, second))
    monkeypatch.setattr("oxyloop.hardware.calibrate.SerialOximeter", reference)


@pytest.mark.parametrize("clone", [False, True])
def test_a_calibrated_oximeter_steers(unit, monkeypatch, clone):
    unit.calibrate()
    unit.config.oximeter.calibration.unlink()
    unit.sensor.clone = clone
    desaturate(unit, monkeypatch, lowest=70)
    assert ("clone" in run_calibrate(unit, *AGAINST_A_NONIN).stdout) == clone
    assert unit.finger.spo2 > 84.5, "it went on for longer than it had to"
    assert OximeterCurve.load(unit.config.oximeter.calibration, "oximeter").swap_leds == clone
    unit.finger.spo2 = 86
    unit.start()
    last = unit.run(40)[-1]
    assert (last.mode, last.spo2) == ("auto", pytest.approx(86, abs=0.7))
    assert last.flow > 2


def test_the_band_alone_is_not_enough(unit, monkeypatch):
    desaturate(unit, monkeypatch, lowest=88)
    with pytest.raises(InputError, match="lacking: 85, 86, 87"):
        run_calibrate(unit, *AGAINST_A_NONIN, "--minutes", "5")
    assert not unit.config.oximeter.calibration.exists()


def test_an_absent_sensor_ends_it_at_once(unit, monkeypatch):
    desaturate(unit, monkeypatch, lowest=70)
    del unit.bus.chips[0x57]
    with pytest.raises(InputError, match="MAX30102 at 0x57"):
        run_calibrate(unit, *AGAINST_A_NONIN)
    assert unit.finger.spo2 > 95


@pytest.mark.parametrize("option", ["--reference-driver", "--reference-format"])
def test_a_bad_reference_is_named(unit, option):
    with pytest.raises(InputError, match=option):
        run_calibrate(unit, *AGAINST_A_NONIN, option, "9")
