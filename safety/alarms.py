"""Turns conditions into alarms: onset delays, hysteresis, escalation and the audio pause."""

from dataclasses import dataclass, field
from typing import NamedTuple

from safety.alarm_table import LOW, PRIORITIES, RULES, WORDS, AlarmCode, Priority

Conditions = dict[AlarmCode, bool | None]
"""True: it holds. None: nobody can tell, so its timer pauses. False: it does not."""

_ORDER = {code: place for place, code in enumerate(AlarmCode)}


class Alarm(NamedTuple):
    code: AlarmCode
    priority: Priority

    @property
    def message(self) -> str:
        return WORDS[self.code][0]

    @property
    def advice(self) -> str:
        return WORDS[self.code][1]

    def __str__(self) -> str:
        return f"{self.message} {self.advice}"


@dataclass(slots=True)
class Timer:
    """How long something has held. A dropout pauses it, and a brief lapse does not reset it."""

    held_s: float = 0.0
    gone_s: float = 0.0

    def advance(self, holds: bool | None, dt_s: float, clear_s: float) -> None:
        if holds:
            self.held_s += dt_s
            self.gone_s = 0.0
        elif holds is not None and self.held_s:
            self.gone_s += dt_s
            if self.gone_s >= clear_s:
                self.held_s = 0.0


@dataclass(slots=True)
class Alarms:
    timers: dict[AlarmCode, Timer] = field(default_factory=dict)
    active: tuple[Alarm, ...] = ()
    """Most urgent first."""
    paused_s: dict[AlarmCode, float] = field(default_factory=dict)

    def held_s(self, code: AlarmCode) -> float:
        return self.timers[code].held_s if code in self.timers else 0.0

    def due(self, code: AlarmCode) -> bool:
        return code in self.timers and self.timers[code].held_s >= RULES[code].onset_s

    def advance(self, conditions: Conditions, dt_s: float) -> None:
        """Move the timers of these conditions on. Each condition is given once a step."""
        timers = self.timers
        for code, holds in conditions.items():
            if holds or code in timers:
                timer = timers.setdefault(code, Timer())
                timer.advance(holds, dt_s, RULES[code].clear_s)
                if not timer.held_s:
                    del timers[code]

    def settle(self, dt_s: float) -> None:
        """Work out the active alarms, once all of this step's conditions are in."""
        if not (self.timers or self.active):
            return
        before = dict(self.active)
        due = (Alarm(code, self._priority(code)) for code in self.timers if self.due(code))
        self.active = tuple(sorted(due, key=lambda alarm: (-alarm.priority.rank, _ORDER[alarm.code])))
        news = any(_sounds(alarm) and before.get(alarm.code) != alarm.priority for alarm in self.active)
        self.paused_s = {
            code: left_s - dt_s
            for code, left_s in self.paused_s.items()
            if left_s > dt_s and self.due(code) and not news
        }

    def pause_audio(self) -> None:
        """Only what is sounding now is paused: a new or higher alarm breaks the pause."""
        self.paused_s = {alarm.code: RULES[alarm.code].pause_s for alarm in self.active if _sounds(alarm)}

    @property
    def sound(self) -> Priority | None:
        for alarm in self.active:
            if _sounds(alarm) and alarm.code not in self.paused_s:
                return alarm.priority
        return None

    @property
    def pause_left_s(self) -> float:
        return min(self.paused_s.values()) if self.paused_s else 0.0

    def _priority(self, code: AlarmCode) -> Priority:
        rule = RULES[code]
        return PRIORITIES[rule.priority.rank + (self.held_s(code) >= rule.escalate_s)]


def _sounds(alarm: Alarm) -> bool:
    return alarm.priority is not LOW or RULES[alarm.code].chirps
