"""What the buzzer plays, and what a press of the button means. Pure: the time is passed in."""

from math import inf
from typing import NamedTuple

from safety.alarm_table import Priority
from safety.events import Event, EventKind

LONG_PRESS_S = 3.0


class Pattern(NamedTuple):
    starts_s: tuple[float, ...]
    beep_s: float
    every_s: float


PATTERNS = {
    Priority.HIGH: Pattern((0, 0.25, 0.5, 1.0, 1.25, 2.25, 2.5, 2.75, 3.25, 3.5), beep_s=0.15, every_s=7),
    Priority.MEDIUM: Pattern((0, 0.4, 0.8), beep_s=0.2, every_s=12),
    Priority.LOW: Pattern((0,), beep_s=0.15, every_s=inf),
}


def buzzer_state(priority: Priority, elapsed_s: float) -> tuple[bool, float]:
    """Whether the buzzer is on this long into an alarm, and for how much longer it stays so."""
    starts_s, beep_s, every_s = PATTERNS[priority]
    into_s = elapsed_s % every_s
    for start_s in starts_s:
        if into_s < start_s:
            return False, start_s - into_s
        if into_s < start_s + beep_s:
            return True, start_s + beep_s - into_s
    return False, every_s - into_s


class Button:
    """A long press counts as soon as it is long, and only once, so a jammed button silences nothing more."""

    def __init__(self) -> None:
        self._down_s: float | None = None

    def moved(self, down: bool, at_s: float) -> list[Event]:
        events = self.waited(at_s)
        if not down and self._down_s is not None:
            events.append(Event(EventKind.PAUSE_AUDIO))
        self._down_s = at_s if down else None
        return events

    def waited(self, now_s: float) -> list[Event]:
        if self._down_s is None or now_s - self._down_s < LONG_PRESS_S:
            return []
        self._down_s = None
        return [Event(EventKind.PROBE_OFF)]
