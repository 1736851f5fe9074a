import inspect

import gpiod
import pytest

from drivers.gpio import GpioPanel
from drivers.settings import GpioSettings
from safety.alarm_table import HIGH, LOW, MEDIUM
from sim.emulators.gpio import GpioChip, LineRequest
from tests.controller.support import until
from tests.drivers import i2c_support
from tests.drivers.i2c_support import BUTTON, BUZZER, HEARTBEAT

unit = i2c_support.unit


@pytest.fixture
def panel(unit):
    panel = unit.open(GpioPanel(unit.config.gpio))
    unit.time.sleep(0.1)
    return panel


def steps(unit, panel, seconds, sound=None, heartbeat=True):
    """How many beeps and heartbeats they gave."""
    unit.gpio.changes[BUZZER].clear()
    before = len(unit.gpio.changes[HEARTBEAT])
    for _ in range(seconds):
        panel.show(sound, heartbeat)
        unit.time.sleep(1)
    return sum(high for _, high in unit.gpio.changes[BUZZER]), len(unit.gpio.changes[HEARTBEAT]) - before


@pytest.mark.parametrize(("sound", "beeps"), [(None, 0), (LOW, 1), (MEDIUM, 7 * 3), (HIGH, 12 * 10)])
def test_each_priority_has_its_pattern(unit, panel, sound, beeps):
    assert steps(unit, panel, 83, sound) == (beeps, 83)
    assert not unit.gpio.is_high(BUZZER)


def test_a_higher_priority_does_not_wait_for_the_pattern_to_end(unit, panel):
    steps(unit, panel, 2, MEDIUM)
    assert steps(unit, panel, 1, HIGH)[0] >= 3


def test_when_the_loop_stops_the_heartbeat_stops_and_the_alarm_goes_on(unit, panel):
    steps(unit, panel, 5, HIGH)
    assert unit.bypass.held_off()
    beats, beeps = (len(unit.gpio.changes[line]) for line in (HEARTBEAT, BUZZER))
    unit.time.sleep(6)
    assert (len(unit.gpio.changes[HEARTBEAT]), unit.bypass.held_off()) == (beats, False)
    assert len(unit.gpio.changes[BUZZER]) > beeps


def test_a_step_may_withhold_the_heartbeat(unit, panel):
    assert steps(unit, panel, 5, heartbeat=False) == (0, 0)


def test_closing_in_mid_beep_silences_the_buzzer(unit, panel):
    panel.show(MEDIUM, True)
    unit.time.sleep(0.2)
    assert unit.gpio.is_high(BUZZER)
    panel.close()
    assert (unit.gpio.is_high(BUZZER), unit.gpio.requests) == (False, {})


@pytest.mark.parametrize(
    ("held_s", "kind"), [(0.05, "pause_audio"), (2.9, "pause_audio"), (3.01, "probe_off")]
)
def test_presses(unit, panel, held_s, kind):
    unit.press(held_s)
    unit.time.sleep(1)
    assert [event.kind for event in panel.events()] == [kind]
    assert panel.events() == []


def test_a_jammed_button_counts_once_and_without_being_let_go(unit, panel):
    unit.gpio.ground(BUTTON, closed=True)
    unit.time.sleep(600)
    assert [event.kind for event in panel.events()] == ["probe_off"]


def test_without_its_buzzer_it_leaves_the_alarm_to_the_bypass(unit):
    other = unit.gpio.request_lines({BUZZER: gpiod.LineSettings()}, "another program")
    panel = unit.open(GpioPanel(unit.config.gpio))
    assert steps(unit, panel, 5) == (0, 0)
    assert "in use" in panel.problem
    other.release()
    assert steps(unit, panel, 5)[1] == 4


def test_a_chip_that_vanishes_is_found_again(unit, panel):
    unit.gpio.vanished = True
    assert steps(unit, panel, 3, HIGH) == (0, 0)
    assert panel.problem
    unit.gpio.vanished = False
    assert all(steps(unit, panel, 7, HIGH))
    assert panel.problem is None


def test_a_line_that_the_chip_lacks_is_named(unit):
    panel = unit.open(GpioPanel(GpioSettings(buzzer=99)))
    unit.time.sleep(1)
    assert "no line 99" in panel.problem


def test_the_real_gpiod_is_told_of_a_missing_chip(tmp_path):
    panel = GpioPanel(GpioSettings(buzzer=18, heartbeat=17, chip=str(tmp_path / "gpiochip9")))
    assert "no such GPIO chip" in until(lambda: panel.problem)
    panel.show(HIGH, True)
    panel.close()


@pytest.mark.parametrize(
    ("emulator", "real", "names"),
    [
        (GpioChip, gpiod.Chip, "get_info request_lines"),
        (LineRequest, gpiod.LineRequest, "set_value wait_edge_events read_edge_events release"),
    ],
)
def test_the_emulator_has_the_signatures_of_the_installed_gpiod(emulator, real, names):
    for name in names.split():
        ours, theirs = (list(inspect.signature(getattr(kind, name)).parameters) for kind in (emulator, real))
        assert ours == theirs[: len(ours)]
