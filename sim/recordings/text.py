"""Any CSV of time and SpO2. The makers' exports differ only in their column names and time formats."""

from array import array
from dataclasses import replace
from datetime import datetime
from itertools import islice
from math import isnan
from pathlib import Path

import numpy as np

from safety.errors import InputError
from sim.recordings import names
from sim.recordings.recording import Choices, Recording, Samples, assemble, interval
from sim.recordings.table import Table, number
from sim.recordings.times import CLOCK, Clock, Counter
from sim.world import Array

SAMPLE_ROWS = 20
MOST_SKIPPED_SHARE = 0.1


def read_text(path: Path, choices: Choices) -> Recording:
    table, notes = Table(path, lambda cells: _likeness(cells, choices)), list[str]()
    if _is_data(table.header):
        raise InputError(
            "it has no column names to say which is SpO2. Add a first row such as time,spo2,pulse"
        )
    columns = names.pick_columns(table.header, choices, notes)
    sample = [cells for _, cells in islice(table.rows(), SAMPLE_ROWS)]
    if not sample:
        raise InputError("it has column names but no rows of data")
    if len(table.header) == 1 and len(sample[0][0].split()) > 1 and names.matches(names.TIME, table.header):
        raise InputError("its columns are not separated by commas, semicolons, tabs or bars: save it as CSV")
    clock, stamp_form = (None, "") if choices.interval_s else _find_times(table.header, sample, choices)
    wanted = [place for place in columns if place is not None]
    cells_read, skipped, worded = array("d"), _Tally(), _Tally()
    for line, cells in table.rows():
        if clock and not clock.add(stamp := stamp_form.format(*cells)):
            if "".join(cells).strip():
                skipped.add(line, stamp)
            continue
        values = [number(cells[place]) for place in wanted]
        if isnan(values[0]) and any(map(str.isdigit, cells[columns.spo2])):
            worded.add(line, cells[columns.spo2])
        cells_read.extend(values)
    rows = np.frombuffer(cells_read).reshape(-1, len(wanted))
    if not len(rows) or skipped.count > max(5, MOST_SKIPPED_SHARE * len(rows)):
        raise InputError(
            f"the time cannot be read in {skipped}. Give --time-column, or --interval in seconds"
        )
    if skipped.count:
        notes.append(f"Left out for want of a time: {skipped}.")
    if worded.count:
        notes.append(f"Taken as a gap, because SpO2 is not a number: {worded}.")
    start: datetime | None = None
    if clock:
        time_s, start = clock.finish(notes)
        time_s, rows = _in_order(time_s, rows, notes)
    else:
        time_s = np.arange(len(rows), dtype=float) * (choices.interval_s or 1)
    spo2, *others = (Samples(time_s, values) for values in rows.T)
    pulse, flow = (None if place is None else others.pop(0) for place in columns[1:])
    return replace(assemble(path, spo2, pulse, flow, notes), start=start)


class _Tally:
    """Counts rows, and remembers the first."""

    count, first = 0, ""

    def add(self, line: int, text: str) -> None:
        self.count += 1
        self.first = self.first or f"line {line} ({text[:40]!r})"

    def __str__(self) -> str:
        return self.first + (f" and {self.count - 1:,} more" if self.count > 1 else "")


def _likeness(cells: list[str], choices: Choices) -> float:
    """A title or a summary may mention SpO2 too, but it names fewer of the things that a header does."""
    if _is_data(cells):
        return 0
    chosen = names.words(choices.spo2) if choices.spo2 else None
    named = any(names.is_exact(names.SPO2, cell) or names.words(cell) == chosen for cell in cells)
    weights = {names.SPO2: 2, names.TIME: 2, names.DATE: 1, names.PULSE: 1, names.FLOW: 1}
    return (
        3 * named
        + sum(weight for role, weight in weights.items() if names.matches(role, cells))
        + 0.5 * (len(cells) > 1)
    )


def _is_data(cells: list[str]) -> bool:
    return 2 * sum(cell[:1].isdigit() for cell in cells) >= sum(map(bool, cells))


def _find_times(header: list[str], sample: list[list[str]], choices: Choices) -> tuple[Clock | Counter, str]:
    """How to read the times, and the format that makes one from a row's cells."""
    year, month, day, hour, minute, second = (names.first(role, header) for role in names.TIME_PARTS)
    dated = names.first(names.DATE, header)
    date_form = "" if dated is None else f" {{{dated}}}"
    if None not in (year, month, day):
        date_form = f" {{{year}}}-{{{month}}}-{{{day}}}"
    clocks = [
        i for i in range(len(header)) if 2 * sum(bool(CLOCK.search(row[i])) for row in sample) >= len(sample)
    ]
    if choices.time is None and not clocks and None not in (hour, minute, second):
        return Clock(choices), f"{{{hour}}}:{{{minute}}}:{{{second}}}{date_form}"
    named = names.matches(names.TIME, header)
    if choices.time is None and len(among := [i for i in clocks if i in named or not named]) == 1:
        time: int | None = among[0]
    else:
        time = names.pick(names.TIME, header, choices.time)
    if time is None:
        raise InputError(
            f"there is no time in it, only {names.listing(header)}. "
            "Name its column with --time-column, or give --interval, the seconds between rows"
        )
    if time not in clocks:
        return Counter(header[time], choices), f"{{{time}}}"
    return Clock(choices), f"{{{time}}}" + ("" if dated == time else date_form)


def _in_order(time_s: Array, rows: Array, notes: list[str]) -> tuple[Array, Array]:
    steps = np.diff(time_s)
    if len(steps) > 1 and (steps == 0).mean() > 0.6 and (interval(time_s) >= 60 or not steps.any()):
        raise InputError(
            "many rows share each time, as when a spreadsheet drops the seconds. "
            "Give --interval, the seconds between rows"
        )
    if shared := int(((steps == 0) & (np.abs(np.diff(rows[:, 0])) > 0)).sum()):
        notes.append(f"A time repeats with another SpO2 in {shared:,} of its rows. The last one is used.")
    if (steps >= 0).all():
        return time_s, rows
    order = np.argsort(time_s, kind="stable")
    time_s, rows = time_s[order], rows[order]
    clashes = (np.diff(time_s) == 0) & (np.diff(order) > 1) & (np.abs(np.diff(rows[:, 0])) > 0)
    if clashes.any():
        raise InputError(
            f"its time goes back after data row {np.argmax(steps < 0) + 1:,} and repeats with other values. "
            "If it holds several recordings, split it, or give --interval, the seconds between rows"
        )
    notes.append("Its rows were not in order of time, and were sorted.")
    return time_s, rows
