import random
from dataclasses import replace

import numpy as np
import pytest

from drivers.fitting import fit_oximeter
from drivers.max30102_oximeter import Max30102Oximeter
from drivers.oximetry import Oximetry
from safety.errors import InputError
from safety.reading import Flag
from tests.drivers import i2c_support

unit = i2c_support.unit
NEEDED = range(85, 93)


def watch(unit, oximeter, seconds):
    return [unit.time.sleep(1) or oximeter.read(0) for _ in range(seconds)]


def open_oximeter(unit):
    oximeter = unit.open(Max30102Oximeter(unit.config.oximeter))
    oximeter.prescribe(unit.config.prescription)
    return oximeter


@pytest.mark.parametrize(("spo2", "pulse", "perfusion"), [(85, 45, 0.02), (92, 75, 0.006), (88, 150, 0.06)])
def test_it_reads_saturation_and_pulse(unit, spo2, pulse, perfusion):
    unit.calibrate()
    unit.finger.spo2, unit.finger.pulse, unit.finger.perfusion = spo2, pulse, perfusion
    oximeter = open_oximeter(unit)
    last = watch(unit, oximeter, 20)[-1]
    assert (last.spo2, last.pulse) == (pytest.approx(spo2, abs=0.7), pytest.approx(pulse, abs=2))
    assert (last.flags, oximeter.problem) == (Flag.NONE, None)
    assert np.ptp(oximeter.waveform()) > 0.02


def test_the_usual_start_is_what_reaches_the_registers(unit):
    watch(unit, open_oximeter(unit), 1)
    assert unit.sensor.registers[8:14] == bytes.fromhex("4F 03 27 00 24 24")


def test_uncalibrated_it_only_monitors(unit):
    unit.calibrate()
    unit.config.oximeter.calibration.unlink()
    unit.finger.spo2 = 99
    unit.start()
    decisions = unit.run(200)
    assert {decision.flow for decision in decisions} == {2.0}
    assert (decisions[-1].mode, decisions[-1].spo2) == ("monitor", pytest.approx(99, abs=2))
    assert "oxyloop calibrate oximeter" in unit.rig.problems()[0]


@pytest.mark.parametrize("change", [{"target_high": 94}, {"target_low": 87}, {"spo2_offset": 2}])
def test_a_new_band_outside_the_calibration_ends_its_steering(unit, prescription, change):
    unit.calibrate()
    oximeter = open_oximeter(unit)
    assert watch(unit, oximeter, 15)[-1].flags == Flag.NONE
    oximeter.prescribe(replace(prescription, **change))
    assert watch(unit, oximeter, 1)[-1].flags == Flag.UNCALIBRATED
    assert "calibrated for 85-92 %" in oximeter.problem


@pytest.mark.parametrize("change", [{"led_ma": 10.0}, {"slope": 25.0}, {"format": 2}])
def test_a_calibration_that_does_not_apply_is_not_used_to_steer(unit, change):
    unit.calibrate(**change)
    assert watch(unit, open_oximeter(unit), 15)[-1].flags == Flag.UNCALIBRATED


def test_a_finger_taken_out_ends_the_reading_at_once(unit):
    unit.calibrate()
    oximeter = open_oximeter(unit)
    watch(unit, oximeter, 15)
    unit.finger.brightness = 900
    assert watch(unit, oximeter, 1)[0][1:4] == (None, None, Flag.PROBE_OFF)


def test_too_much_light_is_named(unit):
    unit.finger.brightness = 270_000
    oximeter = open_oximeter(unit)
    assert all(reading.spo2 is None for reading in watch(unit, oximeter, 15))
    assert "led_ma" in oximeter.problem


def test_nothing_stale_is_read_after_the_loop_stood_still(unit):
    unit.calibrate()
    oximeter = open_oximeter(unit)
    watch(unit, oximeter, 15)
    unit.time.sleep(30)
    assert oximeter.read(0).spo2 is None


def test_another_part_is_named(unit):
    unit.sensor.part_id = 0x11
    oximeter = open_oximeter(unit)
    assert watch(unit, oximeter, 2)[-1].flags & Flag.NO_DEVICE
    assert "0x11" in oximeter.problem


def descent(ratio_of, lowest=84, lag_s=0, noise=0.01):
    """Five minutes of falling saturation, under a reference that lags and shows whole numbers."""
    chance = random.Random(1)
    truth = [*np.linspace(97, lowest, 300), *[lowest] * 30]
    shown = [97] * lag_s + [round(spo2) for spo2 in truth]
    return [(ratio_of(spo2) + chance.gauss(0, noise), late) for spo2, late in zip(truth, shown, strict=False)]


@pytest.mark.parametrize(("lag_s", "noise"), [(0, 0.001), (10, 0.001), (0, 0.05)])
def test_neither_lag_nor_noise_makes_low_saturations_read_high(lag_s, noise):
    curve = fit_oximeter(descent(lambda spo2: (112 - spo2) / 30, lag_s=lag_s, noise=noise), NEEDED, 7.2)
    assert curve.spo2((112 - 85) / 30) == pytest.approx(85, abs=0.5)


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        ([], "lacking: 85, 86"),
        (descent(lambda spo2: (112 - spo2) / 30, lowest=87), "lacking: 85, 86$"),
        (descent(lambda spo2: 0.7), "does not follow"),
        (descent(lambda spo2: 0.7, noise=0), "does not follow"),
        (descent(lambda spo2: (112 - spo2) / 30, noise=0.12), "disagree"),
    ],
)
def test_a_poor_calibration_is_refused(pairs, cause):
    with pytest.raises(InputError, match=cause):
        fit_oximeter(pairs, NEEDED, 7.2)


def test_on_real_light_it_follows_a_commercial_oximeter(data):
    """Fitted on the first five minutes of one person, and tried on the rest."""
    table = np.loadtxt(
        data / "red-infrared/ppg_smartcare.csv", delimiter=",", skiprows=1, usecols=(3, 4, 8, 9)
    )
    seconds = table[: len(table) // 100 * 100].reshape(-1, 25, 4, 4).mean(axis=2)
    oximetry = Oximetry(7.2)
    optics = [oximetry.update(second[:, 2:] / 2) for second in seconds]  # its converter has a bit more
    pulse, spo2 = seconds[:, -1, :2].T
    ratio = np.array([second.ratio for second in optics], dtype=float)
    my_pulse = 60_000 / np.array([second.ppg.beat_interval_ms for second in optics], dtype=float)
    curve = fit_oximeter([(o.ratio, s) for o, s in zip(optics[:300], spo2, strict=False)], range(94, 97), 7.2)
    good = np.isfinite(ratio)
    errors = (curve.spo2(ratio) - spo2)[300:][good[300:]]
    textbook = (110 - 25 * ratio - spo2)[good]
    rms, pulse_error = np.sqrt(np.mean(errors**2)), np.abs(my_pulse - pulse)[good].mean()
    print(f"\n{good.sum()} of {len(good)} s read; pulse off by {pulse_error:.1f}/min; uncalibrated bias")
    print(f"{textbook.mean():.1f}; held out {len(errors)} s, RMS {rms:.2f}, worst {np.abs(errors).max():.1f}")
    print(
        f"guessing the first half's mean: RMS {np.sqrt(np.mean((spo2[300:] - spo2[:300].mean()) ** 2)):.2f}"
    )
    assert good.mean() > 0.7
    assert rms < 1.5
    assert np.abs(errors).max() < 4
    assert pulse_error < 3
    assert not curve.swap_leds
