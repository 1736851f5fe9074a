"""What happened in a run, second by second."""

from array import array
from dataclasses import dataclass
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from safety.alarm_table import AlarmCode, Priority
from safety.alarms import Alarm
from safety.decision import Decision
from safety.modes import Mode
from safety.reading import Reading, number_within
from sim.world import Array

MODES = tuple(Mode)
NO_FORECAST = (nan, nan, nan)


class AlarmSpan(NamedTuple):
    code: AlarmCode
    priority: Priority
    """The highest it reached."""
    start_s: int
    end_s: int


@dataclass(frozen=True)
class Trace:
    """Each array has one row a second, and NaN where there was no value."""

    sao2: Array
    """The truth, which the controller never sees."""
    paco2: Array
    spo2: Array
    """What the controller accepted or, at a fixed flow, what the oximeter showed."""
    pulse: Array
    flow: Array
    """L/min, commanded at the end of each second."""
    forecast: Array
    """Columns of SpO2, low and high, in the row of the second they were made. No rows at a fixed flow."""
    mode: NDArray[np.uint8]
    """Indexes into MODES. No rows at a fixed flow."""
    alarms: tuple[AlarmSpan, ...]

    def __len__(self) -> int:
        return len(self.flow)


class TraceBuilder:
    """Packs numbers as they come: a month of Decision objects would not fit in memory."""

    def __init__(self) -> None:
        self._values, self._forecasts, self._modes = array("d"), array("d"), array("B")
        self._raised: tuple[Alarm, ...] = ()
        self._open: dict[AlarmCode, AlarmSpan] = {}
        self._closed: list[AlarmSpan] = []

    def add_fixed(self, sao2: float, reading: Reading, flow_lpm: float, paco2: float = nan) -> None:
        spo2, pulse = number_within(reading.spo2, 1, 100), number_within(reading.pulse, 1, 300)
        self._values.extend((sao2, paco2, spo2 or nan, pulse or nan, flow_lpm))

    def add(self, sao2: float, decision: Decision, paco2: float = nan) -> None:
        if decision.alarms != self._raised:
            self._note(decision.alarms)
        self._values.extend((sao2, paco2, decision.spo2 or nan, decision.pulse or nan, decision.flow))
        self._forecasts.extend(decision.forecast or NO_FORECAST)
        self._modes.append(MODES.index(decision.mode))

    def _note(self, alarms: tuple[Alarm, ...]) -> None:
        now_s, earlier = len(self._modes), self._open
        self._raised, self._open = alarms, {}
        for code, priority in alarms:
            span = earlier.pop(code, AlarmSpan(code, priority, now_s, now_s))
            self._open[code] = (
                span._replace(priority=priority) if priority.rank > span.priority.rank else span
            )
        self._closed += [span._replace(end_s=now_s) for span in earlier.values()]

    def finish(self) -> Trace:
        self._note(())
        sao2, paco2, spo2, pulse, flow = np.frombuffer(self._values).reshape(-1, 5).T
        forecast = np.frombuffer(self._forecasts).reshape(-1, 3)
        alarms = tuple(sorted(self._closed, key=lambda span: span.start_s))
        return Trace(sao2, paco2, spo2, pulse, flow, forecast, np.frombuffer(self._modes, np.uint8), alarms)
