"""The buzzer, the button and the bypass's heartbeat, by gpiod 2."""

import errno
import threading
from collections import deque
from contextlib import suppress
from datetime import timedelta
from math import inf
from pathlib import Path

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from drivers.panel import Button, buzzer_state
from drivers.settings import GpioSettings
from drivers.worker import Worker
from safety.alarm_table import Priority
from safety.events import Event

DEVICES = Path("/dev")
PI_LABELS = ("pinctrl-bcm2711", "pinctrl-rp1", "pinctrl-bcm2835")  # chip numbers change with the kernel
IDLE_S = 0.2
OUTPUT = gpiod.LineSettings(direction=Direction.OUTPUT, output_value=Value.INACTIVE)
SWITCH_TO_GROUND = gpiod.LineSettings(
    direction=Direction.INPUT,
    edge_detection=Edge.BOTH,
    bias=Bias.PULL_UP,
    active_low=True,
    debounce_period=timedelta(milliseconds=20),
)
CURES = {
    errno.ENOENT: "no such GPIO chip. Unless this is a Raspberry Pi, name one as `chip` in [gpio]",
    errno.EACCES: "permission denied. Add this user to the group gpio, and log in again",
    errno.ENOTTY: "that is not a GPIO chip. Correct `chip` in [gpio]",
    errno.EBUSY: "a line is in use. Stop the other program (gpioinfo names it), or choose another line",
}


class GpioPanel(Worker):
    def __init__(self, settings: GpioSettings) -> None:
        self._settings = settings
        # One request a line, because a request must not be shared between threads.
        self._requests: dict[int | None, gpiod.LineRequest] = {}
        self._releasing = threading.Lock()
        self._sound: Priority | None = None
        self._playing: Priority | None = None
        self._began_s = 0.0
        self._button = Button()
        self._events: deque[Event] = deque(maxlen=8)
        self._heartbeat_high = False
        self._heartbeat_error: OSError | None = None
        super().__init__("the GPIO chip")

    def show(self, sound: Priority | None, heartbeat: bool) -> None:
        """The heartbeat moves here and nowhere else, so it cannot outlive the loop.

        It stops when the buzzer cannot sound, which leaves the alarm to the bypass.
        """
        self._sound = sound
        if heartbeat and self.problem is None and self._releasing.acquire(blocking=False):
            self._heartbeat_high = not self._heartbeat_high
            try:
                self._set(self._settings.heartbeat, self._heartbeat_high)
            except OSError as error:
                self._heartbeat_error = error
            finally:
                self._releasing.release()

    def events(self) -> list[Event]:
        return [self._events.popleft() for _ in range(len(self._events))]

    def _work(self, now_s: float) -> float:
        try:
            if error := self._heartbeat_error:
                self._heartbeat_error = None
                raise error
            if not self._requests:
                self._open()
            self._watch_button(now_s)
            return min(self._play(now_s), IDLE_S)
        except OSError as error:
            raise OSError(f"GPIO: {CURES.get(error.errno or 0, error)}") from error

    def _play(self, now_s: float) -> float:
        if (sound := self._sound) != self._playing:
            self._playing, self._began_s = sound, now_s
        on, lasts_s = buzzer_state(sound, now_s - self._began_s) if sound else (False, inf)
        self._set(self._settings.buzzer, on)
        return lasts_s

    def _watch_button(self, now_s: float) -> None:
        request = self._requests.get(self._settings.button)
        while request and request.wait_edge_events(0):
            for edge in request.read_edge_events():
                down = edge.event_type is gpiod.EdgeEvent.Type.RISING_EDGE  # rising means becoming active
                self._events.extend(self._button.moved(down, edge.timestamp_ns / 1e9))
        self._events.extend(self._button.waited(now_s))

    def _set(self, line: int | None, active: bool) -> None:
        if line is not None and (request := self._requests.get(line)):
            request.set_value(line, Value.ACTIVE if active else Value.INACTIVE)

    def _open(self) -> None:
        settings, self._heartbeat_high = self._settings, False
        # The heartbeat comes last, so that it is never held without the buzzer.
        wanted = (
            (settings.buzzer, OUTPUT),
            (settings.button, SWITCH_TO_GROUND),
            (settings.heartbeat, OUTPUT),
        )
        with gpiod.Chip(settings.chip or _find_pi_chip()) as chip:
            for line, how in wanted:
                if line is None:
                    continue
                if line >= chip.get_info().num_lines:
                    raise OSError(f"{chip.path} has no line {line}. Use BCM numbers in [gpio]")
                self._requests[line] = chip.request_lines({line: how}, consumer="oxyloop")

    def _release(self) -> None:
        with suppress(OSError):
            self._set(self._settings.buzzer, False)  # a Pi leaves a released line as it was
        with self._releasing:
            requests, self._requests = self._requests, {}
        for request in requests.values():
            request.release()
        self._button = Button()


def _find_pi_chip() -> str:
    for path in sorted(DEVICES.glob("gpiochip*")):
        with gpiod.Chip(str(path)) as chip:
            if chip.get_info().label in PI_LABELS:
                return str(path)
    raise FileNotFoundError(errno.ENOENT, "no GPIO chip")
