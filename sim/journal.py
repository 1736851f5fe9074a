"""A stretch of a journal as arrays with one row for each second of the calendar."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from controller.journal import minutes
from controller.journal.codec import COMMAND_SCALE, SCALES, State
from controller.journal.reader import Journal
from controller.journal.timeline import Span
from safety.alarm_table import PRIORITIES, Priority
from safety.modes import Mode
from sim.world import Array

Mask = NDArray[np.bool_]
NOT_RECORDED = -1
SUMMARY = np.dtype(
    [(name, f"<{code}", minutes.SECONDS) for name, code in zip(minutes.COLUMNS, minutes.TYPES, strict=True)]
)


@dataclass(frozen=True)
class Log:
    """NaN is a second that has no such value, or that was not recorded."""

    start_unix_s: int
    spo2: Array
    """What passed the signal checks, less the prescription's offset."""
    pulse: Array
    flow: Array
    """Commanded, in L/min."""
    measured_flow: Array
    state: NDArray[np.int32]
    """Keys of `states`, or NOT_RECORDED."""
    states: Mapping[int, State]
    spans: list[Span]

    def __len__(self) -> int:
        return len(self.state)

    def rows(self, span: Span) -> slice:
        return slice(span.unix_s - self.start_unix_s, span.end_unix_s - self.start_unix_s)

    def where(self, holds: Callable[[State], object]) -> Mask:
        """The recorded seconds of whose state this holds."""
        table = [bool(holds(self.states[key])) for key in range(len(self.states))]
        return np.array([*table, False])[self.state]

    def in_mode(self, mode: Mode) -> Mask:
        return self.where(lambda state: state.mode == mode)

    def each_second(self, value: Callable[[Span], float]) -> Array:
        values = np.full(len(self), np.nan)
        for span in self.spans:
            values[self.rows(span)] = value(span)
        return values


@dataclass
class Episode:
    """One alarm, from its start to its end."""

    code: str
    priority: Priority
    """The highest it reached."""
    start_unix_s: int
    end_unix_s: int

    @property
    def length_s(self) -> int:
        return self.end_unix_s - self.start_unix_s


def extend_episodes(episodes: list[Episode], log: Log) -> None:
    """Add this log's alarms. One that was sounding when the last log ended goes on."""
    latest = {episode.code: episode for episode in episodes}
    edges = np.flatnonzero(np.diff(log.state, prepend=NOT_RECORDED, append=NOT_RECORDED))
    alarming = log.where(lambda state: state.alarms)
    for start, end in pairwise(edges.tolist()):
        if not alarming[start]:
            continue
        for alarm in log.states[log.state[start]].alarms.split():
            code, _, priority = alarm.partition(":")
            episode = latest.get(code)
            if episode is None or episode.end_unix_s != log.start_unix_s + start:
                episode = latest[code] = Episode(code, Priority(priority), log.start_unix_s + start, 0)
                episodes.append(episode)
            episode.end_unix_s = log.start_unix_s + end
            episode.priority = max(episode.priority, Priority(priority), key=PRIORITIES.index)


def bounds(spans: list[Span]) -> tuple[int, int]:
    return min(span.unix_s for span in spans), max(span.end_unix_s for span in spans)


def load(journal: Journal, start_unix_s: int, end_unix_s: int) -> Log:
    count = end_unix_s - start_unix_s
    spo2, pulse, flow, measured_flow = np.full((4, count), np.nan)
    state, spans = np.full(count, NOT_RECORDED, np.int32), journal.between(start_unix_s, end_unix_s)
    log = Log(start_unix_s, spo2, pulse, flow, measured_flow, state, journal.states, spans)
    for span in spans:
        first_minute, skip = divmod(span.first, minutes.SECONDS)
        last_minute = (span.first + span.length_s - 1) // minutes.SECONDS
        packed = np.frombuffer(journal.summaries(first_minute, last_minute), SUMMARY)
        stored = {name: packed[name].ravel()[skip : skip + span.length_s] for name in minutes.COLUMNS}
        rows = log.rows(span)
        state[rows] = stored["state"]
        spo2[rows] = _unscaled(stored["spo2"], SCALES["spo2"]) - span.prescription.spo2_offset
        pulse[rows] = _unscaled(stored["pulse"], SCALES["pulse"])
        flow[rows] = _unscaled(stored["command"], COMMAND_SCALE)
        measured_flow[rows] = _unscaled(stored["flow"], SCALES["flow"])
    spo2[~log.where(lambda state: state.spo2_usable)] = np.nan
    pulse[~log.where(lambda state: state.pulse_usable)] = np.nan
    return log


def _unscaled(stored: NDArray[np.int16], scale: int) -> Array:
    return np.where(stored == minutes.MISSING, np.nan, stored / scale)
