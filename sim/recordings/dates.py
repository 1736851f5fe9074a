"""Dates in any order, which only the whole file can settle."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from safety.errors import InputError
from sim.recordings.recording import DAY_S, DateOrder
from sim.world import Array

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
PARTS = re.compile(r"\d+|" + "|".join(MONTHS))
SPREADSHEET_EPOCH = datetime(1899, 12, 30)
RUNS_ON_WITHIN_S = 3600
SETTLE = "--date-order dmy, mdy or ymd"


def read_date(text: str, order: DateOrder) -> date | None:
    if re.fullmatch(r"\d{5}", text):
        return SPREADSHEET_EPOCH.date() + timedelta(days=int(text))
    parts = PARTS.findall(re.sub(r"^(\d{4})(\d\d)(\d\d)\b", r"\1 \2 \3", text.lower()))[:3]
    if len(parts) < 3:
        return None
    # A year that leads with four digits, or a month in words, leaves no doubt.
    layout = (
        "ymd"
        if len(parts[0]) == 4
        else "mdy"
        if parts[0] in MONTHS
        else "dmy"
        if parts[1] in MONTHS
        else order
    )
    year, month, day = (parts[layout.index(letter)] for letter in "ymd")
    try:
        century = 2000 if len(year) == 2 else 0
        return date(century + int(year), MONTHS.index(month) + 1 if month in MONTHS else int(month), int(day))
    except (ValueError, OverflowError):
        return None


def settle_dates(
    texts: Sequence[str], which: NDArray[np.intc], of_day_s: Array, order: DateOrder | None, notes: list[str]
) -> tuple[Array, bool]:
    """Each row's day as an ordinal, and whether that is sure. `which` is each row's place in `texts`."""
    readings = {tuple(read_date(text, each) for text in texts) for each in ([order] if order else DateOrder)}
    whole = [np.array([day.toordinal() for day in days if day], float) for days in readings if all(days)]
    if not whole:
        bad = texts[max(days.index(None) for days in readings)]
        raise InputError(f"{bad!r} is not a date in the order {order or 'of those before it'}")
    if len(whole) == 1:
        return whole[0][which], True
    if len({tuple(days - days[0]) for days in whole}) == 1:
        notes.append(f"The date {texts[0]!r} is ambiguous, but changes no figure. See --date-order.")
        return whole[0][which], False
    changes = np.flatnonzero(np.diff(which))
    running_on = [
        days
        for days in whole
        for steps_s in [np.diff(days[which])[changes] * DAY_S + np.diff(of_day_s)[changes]]
        if (np.abs(steps_s) < RUNS_ON_WITHIN_S).any()
    ]
    if len(running_on) != 1:
        raise InputError(f"the date order of {texts[0]!r} and {texts[1]!r} is ambiguous: give {SETTLE}")
    day = date.fromordinal(int(running_on[0][0]))
    notes.append(f"Read {texts[0]!r} as {day:%d %B %Y}: only so do its times run on through midnight.")
    return running_on[0][which], True
