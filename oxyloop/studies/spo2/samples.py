"""One row a second: the two waveforms at that instant, the SpO2 to predict, and the baselines' guesses."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oxyloop.studies.harness.sheet import PERSON, Sheet
from oxyloop.studies.harness.sources import PULSE, SPO2
from oxyloop.studies.harness.splits import Column, Rows
from safety.errors import InputError
from sim.recordings.recording import NO_CHOICES, SPO2_PERCENT, Recording
from sim.recordings.times import CLOCK, Clock, Counter
from sim.world import Array

INPUTS = {"PPG": r"ppg|pleth", "Respiration": r"resp(iration)?"}
TIME = r"(date)?time(stamp|s|sec|seconds|ms)?|seconds?"
AVERAGED_S = 10
LONGEST_GAP_S = 90  # no row looks further, so longer gaps need not fill memory
MOST_ROWS = 40_000  # beyond it, seconds are skipped evenly


class Samples(NamedTuple):
    person: Column
    features: Array
    spo2: Array
    last: Array
    average: Array
    ahead_s: int
    recordings: list[Recording]
    """Without their waveforms."""


def read_table(path: Path) -> Iterator[Recording]:
    """Without a column of times, each person's rows are a second apart and in order."""
    sheet = Sheet(path, [PERSON, SPO2, *INPUTS.values()])
    person = sheet.people(sheet.require(PERSON, "person"))
    spo2 = sheet.numbers(sheet.require(SPO2, "SpO2"))
    spo2[(spo2 < SPO2_PERCENT[0]) | (spo2 > SPO2_PERCENT[1])] = np.nan
    ppg, respiration = (sheet.numbers(sheet.require(pattern, name)) for name, pattern in INPUTS.items())
    absent = np.full(len(spo2), np.nan)
    pulse = absent if (column := sheet.find(PULSE)) is None else sheet.numbers(column)
    values, column = np.array([spo2, pulse, absent, ppg, respiration]), sheet.find(TIME)
    times = [] if column is None else sheet.texts(column)
    for each, rows in enumerate(np.split(person.argsort(kind="stable"), np.bincount(person).cumsum()[:-1])):
        name = f"{path.name}, person {each + 1}"
        seconds = np.arange(len(rows)) if column is None else _seconds(sheet, column, times, rows)
        seconds, first = np.unique(seconds, return_index=True)
        seconds = np.diff(seconds, prepend=0).clip(max=LONGEST_GAP_S).cumsum()
        placed = np.full((len(values), seconds[-1] + 1), np.nan)
        placed[:, seconds] = values[:, rows[first]]
        yield Recording(name, name, placed[0], placed[1], placed[2], None, placed[3], placed[4], None, 1)


def _seconds(sheet: Sheet, column: int, times: list[str], rows: Rows) -> Rows:
    """The whole second of each of one person's rows."""
    clock = Clock(NO_CHOICES) if CLOCK.search(times[rows[0]]) else Counter(sheet.header[column], NO_CHOICES)
    for row in rows.tolist():
        if not clock.add(times[row].upper()):
            raise sheet.error(f"{sheet.header[column]} is {times[row][:40]!r}, which is not a time", row)
    try:
        time_s = clock.finish([])[0]
    except InputError as error:
        raise sheet.error(f"{sheet.header[column]} cannot be used: write it as time_s, in seconds") from error
    return np.asarray(time_s - time_s.min() + 1e-6, np.intp)


def gather(recordings: Iterable[Recording], ahead_s: int) -> Samples:
    parts, kept = [], []
    for recording in recordings:
        parts.append(_rows(recording, ahead_s))
        kept.append(
            Recording(recording.name, recording.person, recording.spo2, recording.pulse, recording.flow)
        )
    person = np.repeat([each.person for each in kept], list(map(len, parts)))
    if not len(person):
        raise InputError(
            f"no recording has both waveforms and over {AVERAGED_S + ahead_s} s of SpO2 together"
        )
    step = -(-len(person) // MOST_ROWS)
    rows = np.vstack(parts)[::step]
    return Samples(person[::step], rows[:, :2], rows[:, 2], rows[:, 3], rows[:, 4], ahead_s, kept)


def _rows(recording: Recording, ahead_s: int) -> Array:
    ppg, respiration, spo2 = recording.ppg, recording.respiration, recording.spo2
    if ppg is None or respiration is None:
        raise InputError(f"{recording.name} has no PPG or no respiration waveform, and this study needs both")
    now = np.arange(AVERAGED_S, min(len(spo2) - ahead_s, int(len(ppg) / recording.waveform_hz)))
    if not len(now):
        return np.empty((0, 5))
    instant = (now * recording.waveform_hz).astype(int)
    latest = now if ahead_s else now - 1  # a baseline may not see the answer
    average = sliding_window_view(spo2, AVERAGED_S).mean(axis=1)[latest - AVERAGED_S + 1]
    rows = np.column_stack([ppg[instant], respiration[instant], spo2[now + ahead_s], spo2[latest], average])
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])
