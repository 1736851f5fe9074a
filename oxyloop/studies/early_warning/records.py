"""People's courses hour by hour, from journals or recordings and a table of event times."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivers.ppg import beat_times_s
from oxyloop.studies.early_warning.variability import WINDOW_S, by_window
from oxyloop.studies.harness.sheet import PERSON, Sheet, key, plain
from oxyloop.studies.harness.splits import Column
from safety.alarm_table import HOUR_S
from safety.errors import InputError
from safety.need import Exertion, RestingNeed
from sim.recordings.names import listing
from sim.recordings.recording import NO_CHOICES, Recording
from sim.recordings.times import Clock
from sim.world import Array

NAME = rf"record(ing)?|journal|file(name)?|name|{PERSON}"
HOURS, TIME = r"(event)?(time)?h(ours?)?", r"(event)?(date)?time(stamp)?"
LATEST_EVENT_H = 30 * 24  # after its recording's end


class Record(NamedTuple):
    person: str
    windows: Array
    """Variability in each five minutes."""
    flow_lpm: Array
    """In the same windows."""
    need_rising: Column
    """The product's alarm, at the end of each hour."""
    events_h: list[float]
    """Since the start."""
    clinical: list[float]


class Cohort(NamedTuple):
    records: list[Record]
    clinical_names: list[str]
    description: str
    simulated: bool


def gather(recordings: Iterable[Recording], events: Path, clinical: Path | None) -> Cohort:
    table = Sheet(events, [NAME, HOURS, TIME])
    owners, times = table.texts(table.require(NAME, "recording")), _event_times(table)
    clinical_names, figures = _read_clinical(clinical) if clinical else ([], {})
    records, names, from_pulse = [], [], 0
    unclaimed = set(range(len(owners)))
    for recording in recordings:
        rows = [row for row, owner in enumerate(owners) if _names(owner, recording)]
        unclaimed -= set(rows)
        own = [values for owner, values in figures.items() if _names(owner, recording)]
        if clinical and len(own) != 1:
            raise InputError(f"{clinical} needs one row for {recording.name}, and has {len(own)}")
        events_h = sorted({_hours(table, row, times[row], recording) for row in rows})
        windows = by_window(_beats_s(recording), len(recording))
        flow_lpm = recording.flow[: len(windows) * WINDOW_S].reshape(-1, WINDOW_S)
        known = np.isfinite(flow_lpm).sum(axis=1)
        mean_lpm = np.nansum(flow_lpm, axis=1) / np.where(known, known, np.nan)
        records.append(
            Record(
                recording.person, windows, mean_lpm, _need_rising(recording), events_h, own[0] if own else []
            )
        )
        names.append(recording.name)
        from_pulse += recording.ppg is None
    for row in sorted(unclaimed):
        raise table.error(f"{owners[row][:40]!r} is none of the recordings: {listing(names)}", row)
    description = f"{len(records)} recordings."
    if from_pulse:
        description += (
            f" {from_pulse} have no waveform, so their beats are rebuilt from the averaged pulse, "
            "which hides most variation from one beat to the next."
        )
    return Cohort(records, clinical_names, description, simulated=False)


def beats_from_pulse(pulse_bpm: Array) -> Array:
    """A gap becomes one long interval, which is then dropped as unsound."""
    beats = np.concatenate([[0], np.cumsum(np.nan_to_num(pulse_bpm) / 60)])
    return np.interp(np.arange(1, beats[-1]), beats, np.arange(len(beats)))


def _beats_s(recording: Recording) -> Array:
    if recording.ppg is None:
        return beats_from_pulse(recording.pulse)
    return beat_times_s(recording.ppg, recording.waveform_hz)


def _need_rising(recording: Recording) -> Column:
    need, exertion = RestingNeed(), Exertion()
    rising = np.zeros(len(recording) // HOUR_S, bool)
    usable_lpm = np.where(np.isnan(recording.spo2), np.nan, recording.flow)
    for hour in range(len(rising) if np.isfinite(usable_lpm).any() else 0):
        seconds = slice(hour * HOUR_S, (hour + 1) * HOUR_S)
        for pulse, flow_lpm in zip(
            recording.pulse[seconds].tolist(), usable_lpm[seconds].tolist(), strict=True
        ):
            if not exertion.update(pulse if pulse > 0 else None, 1) and flow_lpm >= 0:
                need.add(flow_lpm, 1)
        rising[hour] = need.rising
    return rising


def _names(owner: str, recording: Recording) -> bool:
    """With or without the file's suffix."""
    return plain(recording.name) in (owner, owner.rpartition(".")[0])


def _event_times(table: Sheet) -> list[float | datetime]:
    if (column := table.find(HOURS)) is not None:
        return list(table.numbers(column))
    texts = table.texts(table.require(TIME, "time or hours"))
    return [_moment(table, row, text.upper()) for row, text in enumerate(texts)]


def _moment(table: Sheet, row: int, text: str) -> datetime:
    """In local time, as recordings' starts are."""
    if ":" in text:
        with suppress(ValueError):
            return datetime.fromisoformat(text).astimezone().replace(tzinfo=None)
    clock = Clock(NO_CHOICES)
    with suppress(InputError):
        if clock.add(text) and (moment := clock.finish([])[1]):
            return moment
    raise table.error(f"{text[:40]!r} is not one certain date and time: write it as 2025-03-14 09:30", row)


def _hours(table: Sheet, row: int, time: float | datetime, recording: Recording) -> float:
    if isinstance(time, datetime):
        if recording.start is None:
            raise table.error(f"{recording.name} has no date: give a column of hours since its start", row)
        time = (time.timestamp() - recording.start.timestamp()) / HOUR_S
    if not 0 <= time <= len(recording) / HOUR_S + LATEST_EVENT_H:
        raise table.error(
            f"its time is missing, before {recording.name} starts, or a month after it ends", row
        )
    return float(time)


def _read_clinical(path: Path) -> tuple[list[str], dict[str, list[float]]]:
    sheet = Sheet(path, [NAME])
    who = sheet.require(NAME, "recording")
    owners = sheet.texts(who)
    if len(set(owners)) < len(owners):
        raise sheet.error("a recording has more than one row")
    columns = [column for column, name in enumerate(sheet.header) if column != who and key(name)]
    values = np.array([sheet.numbers(column) for column in columns]).reshape(len(columns), len(owners)).T
    return [sheet.header[column] for column in columns], dict(zip(owners, values.tolist(), strict=True))
