"""A journal as CSV for a spreadsheet, or as EDF+ for sleep software."""

import csv
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from controller.journal.codec import COMMAND_SCALE, SCALES, State
from controller.journal.reader import Journal, StoredEvent
from controller.journal.timeline import Span
from oxyloop.period import local
from safety.errors import InputError
from sim.journal import Episode, bounds, extend_episodes, load
from sim.loop import PROGRESS_EVERY_S, Advance

DAY_S = 86_400
LONGEST_EDF_DAYS = 100
EDF_YEARS = range(1985, 2085)
RAW = tuple(
    {"spo2": "raw_spo2", "pulse": "raw_pulse", "flow": "measured_flow"}.get(name, name) for name in SCALES
)
HEADER = (
    *("time", "spo2", "pulse", "flow", "mode", "reason", "limit", "alarms", "sound", "exertion", "events"),
    *("forecast_spo2", "forecast_low", "forecast_high", *RAW, "flags", "valve_ok"),
    *("target_low", "target_high", "prescribed_flow", "clock_set"),
)
# The Log's field, then the label, unit, stored steps in a unit, and the value that means missing.
SIGNALS = (
    ("spo2", "SpO2", "%", 10, 0),
    ("pulse", "Pulse", "bpm", 10, 0),
    ("flow", "O2 flow", "L/min", 100, -1),
    ("measured_flow", "O2 measured", "L/min", 100, -1),
)
HIGHEST = {"%": 100, "bpm": 300, "L/min": 100}


def write_csv(journal: Journal, spans: list[Span], path: Path, advance: Advance) -> None:
    """A row for each recorded second, in the order they happened. A gap has no rows."""
    words = {state: _state_cells(state) for state in journal.states.values()}
    events = defaultdict(list)
    for unix_s, event in journal.events_in(spans):
        events[unix_s].append(describe(event))
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = csv.writer(file)
        rows.writerow(HEADER)
        for span in spans:
            order = span.prescription
            last_cells = (order.target_low, order.target_high, order.prescribed_flow, int(span.clock_set))
            for second, unix_s, reading, outcome in journal.seconds(span):
                state = outcome.state
                rows.writerow(
                    (
                        local(unix_s).isoformat(),
                        round(reading.spo2 - order.spo2_offset, 2)
                        if reading.spo2 and state.spo2_usable
                        else None,
                        reading.pulse if state.pulse_usable else None,
                        outcome.command / COMMAND_SCALE,
                        *words[state],
                        _text("; ".join(events[unix_s])) if unix_s in events else None,
                        *(outcome.interval or (None, None, None)),
                        *(getattr(reading, name) for name in SCALES),
                        int(reading.flags),
                        None if reading.valve_ok is None else int(reading.valve_ok),
                        *last_cells,
                    )
                )
                if (second - span.first + 1) % PROGRESS_EVERY_S == 0:
                    advance(PROGRESS_EVERY_S)
            advance(span.length_s % PROGRESS_EVERY_S)


def write_edf(journal: Journal, spans: list[Span], path: Path, advance: Advance) -> None:
    """Continuous, with gaps filled by the missing value, because much software refuses EDF+D."""
    import edfio

    start_unix_s, end_unix_s = bounds(spans)
    if end_unix_s - start_unix_s > LONGEST_EDF_DAYS * DAY_S:
        raise InputError(f"an EDF export spans at most {LONGEST_EDF_DAYS} days: give --from and --to")
    digital = np.empty((len(SIGNALS), end_unix_s - start_unix_s), np.int16)
    episodes: list[Episode] = []
    for day_s in range(start_unix_s, end_unix_s, DAY_S):
        log = load(journal, day_s, min(day_s + DAY_S, end_unix_s))
        for row, (field, _, unit, scale, missing) in zip(digital, SIGNALS, strict=True):
            values = np.nan_to_num(getattr(log, field).clip(0, HIGHEST[unit]), nan=missing)
            row[day_s - start_unix_s :][: len(log)] = np.round(values * scale)
        extend_episodes(episodes, log)
        advance(sum(span.length_s for span in log.spans))
    signals = [
        edfio.EdfSignal.from_digital(
            row,
            1,
            label=label,
            physical_dimension=unit,
            physical_range=(missing, HIGHEST[unit]),
            digital_range=(missing * scale, HIGHEST[unit] * scale),
        )
        for row, (_, label, unit, scale, missing) in zip(digital, SIGNALS, strict=True)
    ]
    marks: list[tuple[int, int | None, str]] = [
        *((each.start_unix_s, each.length_s, f"{each.priority} alarm {each.code}") for each in episodes),
        *((unix_s, None, describe(event)) for unix_s, event in journal.events_in(spans)),
        *((span.unix_s, span.length_s, "clock not set") for span in spans if not span.clock_set),
    ]
    start = local(start_unix_s)
    edfio.Edf(
        signals,
        recording=edfio.Recording(
            startdate=start.date() if start.year in EDF_YEARS else None, equipment_code="oxyloop"
        ),
        starttime=start.time(),
        data_record_duration=next(size for size in range(30, 0, -1) if digital.shape[1] % size == 0),
        annotations=[edfio.EdfAnnotation(at - start_unix_s, length_s, text) for at, length_s, text in marks],
    ).write(path)


WRITERS: dict[str, Callable[[Journal, list[Span], Path, Advance], None]] = {
    ".csv": write_csv,
    ".edf": write_edf,
}


def describe(event: StoredEvent) -> str:
    return f"{event.kind} {event.detail['flow']}" if "flow" in event.detail else event.kind


def _state_cells(state: State) -> tuple[object, ...]:
    texts = (state.mode, state.reason, state.bound, state.alarms, state.sound)
    return (*(_text(text or "") for text in texts), int(state.exertion))


def _text(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
