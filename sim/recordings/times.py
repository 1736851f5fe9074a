"""A column of times, whether clock times or numbers, as seconds that run forwards."""

import re
from array import array
from datetime import datetime, timedelta
from functools import lru_cache
from math import isnan
from unicodedata import normalize

import numpy as np

from safety.errors import InputError
from sim.recordings.dates import SPREADSHEET_EPOCH, read_date, settle_dates
from sim.recordings.names import words
from sim.recordings.recording import DAY_S, GAP_INTERVALS, Choices, DateOrder, interval
from sim.recordings.table import number
from sim.world import Array

HOUR_S = 3600
CLOCK = re.compile(
    r"(\d{1,3}):(\d\d?)(?::(\d\d?))?([.,]\d+)?\s*(?:([ap])\.?\s?m\b\.?)?"
    r"\s*(?:z\b|utc|gmt)?(?:([-+]\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
THOUSANDS = re.compile(r"\s*\d{1,3}([.,]\d{3})+\s*")
UNITS_S = {
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR_S),
    **dict.fromkeys(("d", "days"), DAY_S),
}
# By how much a clock can step back while time goes on, and why.
CLOCK_JUMPS = {
    HOUR_S: "The clock goes back an hour, which was taken for the end of summer time.",
    DAY_S // 2: "The clock goes from 12:59 to 1:00, so it was taken for a 12-hour clock.",
    DAY_S: "",
}


class Counter:
    """Times written as numbers."""

    def __init__(self, title: str, choices: Choices) -> None:
        unit = choices.time_unit or next((word for word in words(title) if word in UNITS_S), None)
        if unit is not None and unit not in UNITS_S:
            raise InputError(f"--time-unit must be ms, s, min, h or d, not {unit!r}")
        self._unit_s = UNITS_S[unit] if unit else None
        self._values, self._last, self._choices = array("d"), 0.0, choices

    def add(self, text: str) -> bool:
        value = number(text)
        if not value >= self._last and THOUSANDS.fullmatch(text):  # 999, then 1,000
            value = min(float(re.sub(r"\D", "", text)), value, key=lambda each: abs(each - self._last))
        if isnan(value):
            return False
        self._values.append(value)
        self._last = value
        return True

    def finish(self, notes: list[str]) -> tuple[Array, datetime | None]:
        values = np.frombuffer(self._values)
        unit_s, step, first = self._unit_s, interval(values), float(values.min())
        if unit_s is None and step < 0.002 and (20_000 < first < 80_000 or values.max() < 2):
            notes.append("Its times were taken for a spreadsheet's day numbers.")
            start = SPREADSHEET_EPOCH + timedelta(seconds=round(first * DAY_S)) if first > 2 else None
            return _forwards((values * DAY_S).round(2), notes, dated=first > 2), start
        if unit_s is None and (clock := self._as_clock(values)):
            notes.append("Its times were taken for a clock's digits, ending in hhmmss.")
            return clock.finish(notes)
        if unit_s is None:  # since 1970
            unit_s = next((unit_s for unit_s in (1e-3, 1e-6, 1e-9) if 1e8 < first * unit_s < 1e10), None)
        if unit_s is None and step >= 250:
            raise InputError(
                f"its times go up by {step:g}, in a unit that is ambiguous: give --time-unit ms or s"
            )
        if unit_s is None:
            notes.append("Its times have no unit and were taken for seconds. --time-unit changes that.")
        return (values - first) * (unit_s or 1), None

    def _as_clock(self, values: Array) -> "Clock | None":
        """A count of seconds would not skip from 59 to 00 at every hundred."""
        hours, minutes, seconds = values // 10_000 % 100, values // 100 % 100, values % 100
        dated = bool(values.min() > 1e13)
        fits = (hours < 24) & (minutes < 60) & (seconds < 60) & (values < (1e14 if dated else 1e6))
        into_next_minute_s = np.diff(seconds)[np.diff(minutes) != 0] % 60
        runs_on = (into_next_minute_s == interval(values)).any() and interval(values) <= 30
        if not (fits.all() and (dated or runs_on)):
            return None
        clock = Clock(self._choices)
        stamps = (
            f"{value // 1e6:.0f} " * dated + "{:.0f}:{:.0f}:{:06.3f}".format(*parts)
            for value, *parts in zip(values, hours, minutes, seconds, strict=True)
        )
        return clock if all(map(clock.add, stamps)) else None


class Clock:
    """Times of day, with or without a date."""

    def __init__(self, choices: Choices) -> None:
        self._order = choices.date_order
        self._of_day_s, self._zones_s, self._which = array("d"), array("i"), array("i")
        self._dates: dict[str, int] = {}
        self._bare = True  # nothing but "12:34" so far

    def add(self, text: str) -> bool:
        text = normalize("NFKC", text)
        if (found := CLOCK.search(text)) is None:
            return False
        day = _date_text(text[: found.start()] + " " + text[found.end() :])
        hour, minute, second, fraction, half, zone_hours, zone_minutes = found.groups()
        if day is None or int(minute) > 59 or (self._dates and ("" in self._dates) != (not day)):
            return False
        hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
        if second or half or day:
            self._bare = False
        part_s = number(fraction) * (1 if second else 60) if fraction else 0
        self._of_day_s.append(hours * HOUR_S + int(minute) * 60 + int(second or 0) + part_s)
        zone_s = (
            int(zone_hours) * HOUR_S + int(zone_hours[0] + (zone_minutes or "0")) * 60 if zone_hours else 0
        )
        self._zones_s.append(zone_s)
        self._which.append(self._dates.setdefault(day, len(self._dates)))
        return True

    def finish(self, notes: list[str]) -> tuple[Array, datetime | None]:
        time_s = np.frombuffer(self._of_day_s)
        if self._bare and time_s.max() >= DAY_S:
            return _forwards(time_s, [], dated=False, cycle_s=60 * HOUR_S) / 60, None
        if self._bare and time_s[0] < HOUR_S:
            raise InputError(
                "its times are ambiguous: hours and minutes, or minutes and seconds. "
                "Give --interval, the seconds between rows"
            )
        if self._bare:
            notes.append("Its times were taken for hours and minutes. --interval overrides them.")
        if "" in self._dates:
            return _forwards(time_s, notes, dated=False), None
        which, zones_s = np.frombuffer(self._which, np.intc), np.frombuffer(self._zones_s, np.intc)
        days, sure = settle_dates(list(self._dates), which, time_s, self._order, notes)
        time_s = _forwards(time_s + days * DAY_S - (zones_s - zones_s[0]), notes, dated=True)
        return time_s, datetime.min + timedelta(seconds=time_s.min() - DAY_S) if sure else None


@lru_cache(maxsize=256)
def _date_text(text: str) -> str | None:
    """What stands beside a clock time: a date, nothing, or (None) something else."""
    text = text.strip(" T,\t")
    return text if not text or any(read_date(text, order) for order in DateOrder) else None


def _forwards(time_s: Array, notes: list[str], dated: bool, cycle_s: int = DAY_S) -> Array:
    """Undoes the clock's own jumps. Rows that are newest first, or out of order, stay so."""
    steps = np.diff(time_s)
    direction = -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    steps *= direction
    mended, reach_s = steps.copy(), GAP_INTERVALS * interval(time_s)
    for jump_s, note in CLOCK_JUMPS.items():
        jumped = (mended < 0) & (mended + jump_s > 0) & (mended + jump_s <= min(reach_s, jump_s / 4))
        mended[jumped] += jump_s
        if note and jumped.any():
            notes.append(note)
    if not dated:
        mended[mended < -HOUR_S] += cycle_s
    return time_s + direction * np.cumsum(np.insert(mended - steps, 0, 0))
