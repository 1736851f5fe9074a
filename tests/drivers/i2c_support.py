"""A whole unit on an emulated I2C bus and GPIO chip. The real smbus2 runs, down to its ioctl."""

from contextlib import ExitStack, closing
from importlib import import_module

import pytest

from controller.config import load_config
from controller.step import Controller
from drivers.calibration import OximeterCurve
from drivers.fitting import fit_valve
from drivers.rig import open_rig
from drivers.worker import Worker
from sim.emulators.gas_path import Bypass, Finger, SolenoidValve
from sim.emulators.gpio import GpioChip
from sim.emulators.i2c import I2cBus, Max30102, Mcp4725, Sfm4300

BUZZER, BUTTON, HEARTBEAT = 18, 27, 17
TIMED_MODULES = (
    *(f"drivers.{name}" for name in ("worker", "max30102", "mcp4725", "sfm4300", "proportional")),
    *(f"oxyloop.hardware.{name}" for name in ("probe", "calibrate")),
)
CONFIG = """\
prescription = {{target_low = 88, target_high = 92, prescribed_flow = 2.0, min_flow = 0.5, max_flow = 5.0}}
bypass = {{flow = 2.0}}
oximeter = {{driver = "max30102", bus = "{bus}", calibration = "max30102.json"}}
valve = {{driver = "mcp4725", bus = "{bus}", calibration = "valve.json"}}
gpio = {{buzzer = 18, button = 27, heartbeat = 17}}
journal = {{path = "journal.db"}}
forecast = {{enabled = false}}
"""
FINGER_CURVE = OximeterCurve(
    format=1,
    intercept=111.0,
    slope=-27.9,
    swap_leds=False,
    led_ma=7.2,
    lowest_percent=85,
    highest_percent=92,
    rms_error_points=0.1,
    seconds=100,
)


class VirtualTime:
    """Stands in for the time module, and gives each worker its turns while the test sleeps."""

    def __init__(self, monkeypatch):
        self.now_s = 1000.0
        self.due_s = {}
        self.after_sleep = lambda: None
        self._in_turn = False
        for name in TIMED_MODULES:
            monkeypatch.setattr(import_module(name), "time", self)
        monkeypatch.setattr(Worker, "_start", lambda worker: self.due_s.update({worker: self.now_s}))
        monkeypatch.setattr(Worker, "close", lambda worker: self.due_s.pop(worker, 0) and worker._release())

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        end_s = self.now_s + seconds
        if self._in_turn:
            self.now_s = end_s
            return
        self._in_turn = True
        while self.due_s and self.due_s[worker := min(self.due_s, key=self.due_s.get)] <= end_s:
            self.now_s = max(self.now_s, self.due_s[worker])
            self.due_s[worker] = worker.turn() + self.now_s + 1e-6
        self.now_s, self._in_turn = max(self.now_s, end_s), False
        self.after_sleep()


class Unit:
    def __init__(self, folder, monkeypatch, time, stack):
        self.folder, self.time, self._stack = folder, time, stack
        clock = time.monotonic
        self.gpio = GpioChip(clock)
        self.bypass = Bypass(self.gpio, HEARTBEAT, flow_lpm=2.0)
        self.solenoid, self.finger = SolenoidValve(clock), Finger()
        self.dac = Mcp4725(clock, self.solenoid.drive)
        self.meter = Sfm4300(clock, self.solenoid.metered_lpm)
        self.sensor = Max30102(clock, self.finger)
        self.bus = I2cBus({0x60: self.dac, 0x2A: self.meter, 0x57: self.sensor})
        chips = {"gpiochip0": GpioChip(clock, "raspberrypi-exp-gpio"), "gpiochip4": self.gpio}
        for name in ("i2c-1", *chips):
            (folder / name).touch()
        monkeypatch.setattr("smbus2.smbus2.ioctl", self.bus.ioctl)
        monkeypatch.setattr("gpiod.Chip", lambda path: chips[path.rpartition("/")[2]])
        monkeypatch.setattr("drivers.gpio.DEVICES", folder)
        self.config_path = folder / "config.toml"
        self.config_path.write_text(CONFIG.format(bus=folder / "i2c-1"))

    @property
    def config(self):
        return load_config(self.config_path)

    def edit(self, old, new):
        assert old in self.config_path.read_text()
        self.config_path.write_text(self.config_path.read_text().replace(old, new))

    def fit_bypass(self):
        self.solenoid.supplied = self.bypass.held_off

    def calibrate(self, **changes):
        """Stores both curves, by a shortcut."""
        solenoid, codes = self.solenoid, range(0, 4096, 32)
        twin = SolenoidValve(
            iter(range(10**6)).__next__, solenoid.opens_at, solenoid.span, solenoid.hysteresis
        )
        sweeps = [
            [(code, twin.drive(code) or twin.flow_lpm()) for code in way] for way in (codes, codes[::-1])
        ]
        (self.folder / "valve.json").write_text(fit_valve(*sweeps, 5).model_dump_json())
        (self.folder / "max30102.json").write_text(FINGER_CURVE.model_copy(update=changes).model_dump_json())

    def open(self, device):
        return self._stack.enter_context(closing(device))

    def start(self):
        config = self.config
        self.rig = self.open(open_rig(config, config.prescription))
        self.controller = Controller(config.prescription, forecast=False)

    def run(self, seconds):
        """The service's loop. Returns each second's decision, and keeps the readings."""
        decisions, self.readings = [], []
        for _ in range(seconds):
            self.time.sleep(1)
            now_s = self.time.monotonic()
            for event in self.rig.events(now_s):
                self.controller.apply(event)
            self.readings.append(self.rig.sense(now_s))
            decisions.append(self.controller.step(self.readings[-1]))
            self.rig.actuate(decisions[-1], now_s)
        return decisions

    def press(self, seconds=0.2):
        self.gpio.ground(BUTTON, closed=True)
        self.time.sleep(seconds)
        self.gpio.ground(BUTTON, closed=False)


@pytest.fixture
def unit(tmp_path, monkeypatch):
    with ExitStack() as stack:
        yield Unit(tmp_path, monkeypatch, VirtualTime(monkeypatch), stack)


def alarms(decision):
    return {alarm.code for alarm in decision.alarms}
