"""People's courses hour by hour, from journals or recordings and a table of event times."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oxyloop.studies.early_warning.reduce import JOURNALLED, PULSE, Part, reduce
from oxyloop.studies.early_warning.variability import WINDOW_S, WINDOWS_AN_HOUR
from oxyloop.studies.harness.sheet import PERSON, Sheet, key, plain
from oxyloop.studies.harness.splits import Column
from safety.alarm_table import HOUR_S
from safety.errors import InputError
from safety.need import RestingNeed
from sim.recordings.names import listing
from sim.recordings.recording import DAY_S, MAX_DAYS, NO_CHOICES, Recording
from sim.recordings.times import Clock
from sim.world import Array

NAME = rf"record(ing)?|journal|file(name)?|folder|name|{PERSON}"
HOURS, TIME = r"(event)?(time)?h(ours?)?", r"(event)?(date)?time(stamp)?"
LATEST_EVENT_H = 30 * 24  # after the person's last recording ends
CAVEATS = {
    PULSE: "have no waveform, so their beats are rebuilt from the averaged pulse, which hides most variation "
    "from one beat to the next",
    JOURNALLED: "are journals with the oximeter's own RMSSD and SD1. Their other features come from the "
    "averaged pulse",
}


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


class Course(NamedTuple):
    """One person's recordings on one clock, so that an event counts in all of them."""

    name: str
    start: datetime | None
    starts_h: dict[str, float]
    """By each name that a table may use: a recording's, or the person's folder's."""
    rows: Array

    def start_h(self, owner: str) -> float | None:
        """None if the name, with or without a file's suffix, is not this person's."""
        return self.starts_h.get(owner, self.starts_h.get(owner.rpartition(".")[0]))


def gather(recordings: Iterable[tuple[Path, Recording]], events: Path, clinical: Path | None) -> Cohort:
    table = Sheet(events, [NAME, HOURS, TIME])
    owners, times = table.texts(table.require(NAME, "recording")), _event_times(table)
    clinical_names, figures = _read_clinical(clinical) if clinical else ([], [])
    records, names, sources = [], list[str](), Counter[str]()
    claims = Counter[int]()
    for person, group in groupby(recordings, lambda each: each[1].person):
        files, parts = zip(*((file, reduce(file, recording)) for file, recording in group), strict=True)
        course = _join(parts, files[0].parent.name if Path(person) == files[0].parent else None)
        rows = [row for row, owner in enumerate(owners) if course.start_h(owner) is not None]
        own = [values for owner, values in figures if course.start_h(owner) is not None]
        if clinical and len(own) != 1:
            raise InputError(f"{clinical} needs one row for {course.name}, and has {len(own)}")
        events_h = sorted({_hours(table, row, owners[row], times[row], course) for row in rows})
        windows, flow_lpm, rising = course.rows[:, :-3], course.rows[:, -3], _need_rising(course.rows[:, -2:])
        records.append(Record(person, windows, flow_lpm, rising, events_h, own[0] if own else []))
        names.append(course.name)
        claims.update(rows)
        sources.update(part.beats_from for part in parts)
    for row, owner in enumerate(owners):
        if claims[row] != 1:
            how_many = "more than one" if claims[row] else "none"
            raise table.error(f"{owner[:40]!r} is {how_many} of the recordings: {listing(names)}", row)
    caveats = (f" {sources[source]} {words}." for source, words in CAVEATS.items() if sources[source])
    return Cohort(records, clinical_names, f"{sources.total()} recordings.{''.join(caveats)}", False)


def _join(parts: tuple[Part, ...], folder: str | None) -> Course:
    name, starts = folder or parts[0].name, [part.start for part in parts if part.start]
    if len(parts) > 1 and len(starts) < len(parts):
        undated = next(part.name for part in parts if not part.start)
        raise InputError(f"{undated} has no date, so it cannot be placed among that person's recordings")
    start = min(starts, default=None)
    offsets_s = [each.timestamp() - min(starts).timestamp() for each in starts] or [0.0]
    if max(offsets_s) > MAX_DAYS * DAY_S:
        raise InputError(f"the recordings of {name} span over {MAX_DAYS} days: check their dates")
    # Rounded up, so that no hour holds beats from after its end.
    firsts = [ceil(offset_s / WINDOW_S) for offset_s in offsets_s]
    placed = list(zip(firsts, parts, strict=True))
    rows = np.full((max(first + len(part.rows) for first, part in placed), parts[0].rows.shape[1]), np.nan)
    for first, part in placed:
        rows[first : first + len(part.rows)] = part.rows
    starts_h = {plain(part.name): offset_s / HOUR_S for part, offset_s in zip(parts, offsets_s, strict=True)}
    return Course(name, start, {plain(name): 0.0} | starts_h, rows)


def _need_rising(rests: Array) -> Column:
    need, rising = RestingNeed(), []
    for flow_lpm, rested_s in rests.tolist():
        if rested_s > 0:
            need.add(flow_lpm, rested_s)
        rising.append(need.rising)
    return np.array(rising[WINDOWS_AN_HOUR - 1 :: WINDOWS_AN_HOUR], bool)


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


def _hours(table: Sheet, row: int, owner: str, time: float | datetime, course: Course) -> float:
    if not isinstance(time, datetime):
        hours = time + (course.start_h(owner) or 0)
    elif course.start is None:
        raise table.error(f"{course.name} has no date: give a column of hours since its start", row)
    else:
        hours = (time.timestamp() - course.start.timestamp()) / HOUR_S
    if not 0 <= hours <= len(course.rows) / WINDOWS_AN_HOUR + LATEST_EVENT_H:
        raise table.error(f"its time is missing, before {course.name} starts, or a month after it ends", row)
    return float(hours)


def _read_clinical(path: Path) -> tuple[list[str], list[tuple[str, list[float]]]]:
    sheet = Sheet(path, [NAME])
    who = sheet.require(NAME, "recording")
    inputs: dict[str, Array] = {}
    for column, name in sorted(enumerate(sheet.header), key=lambda pair: key(pair[1])):
        if column != who and key(name):
            inputs |= sheet.inputs(column)
    if not inputs:
        raise sheet.error("it has no column of numbers or categories in which its rows differ")
    return list(inputs), list(zip(sheet.texts(who), np.array([*inputs.values()]).T.tolist(), strict=True))
