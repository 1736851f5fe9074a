"""Where values fall on a chart, and how its axes are labelled."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oxyloop.html.pages import duration
from sim.world import Array

Ticks = Sequence[tuple[float, str]]
Ticker = Callable[[float, float], Ticks]
"""Given an axis's ends, the values to mark and their labels."""

MINUTE_S, HOUR_S, DAY_S = 60, 3600, 86400
TIME_STEPS_S = (
    *(1, 2, 5, 10, 15, 30),
    *(count * MINUTE_S for count in (1, 2, 5, 10, 15, 30)),
    *(count * HOUR_S for count in (1, 2, 3, 6, 12)),
    *(count * DAY_S for count in (1, 2, 4, 7, 14, 28, 56, 112)),
)


class Scale(NamedTuple):
    low: float
    high: float
    start_px: float
    end_px: float

    def __call__(self, values: ArrayLike) -> Array:
        """Pixels. A value off the scale is drawn at its edge, not hidden."""
        return np.asarray(np.interp(np.asarray(values, float), self[:2], self[2:]))


def extent(arrays: Sequence[ArrayLike], margin: float = 0.0) -> tuple[float, float]:
    finite = [values[np.isfinite(values)] for values in (np.asarray(each, float) for each in arrays)]
    low = min((float(values.min()) for values in finite if values.size), default=0.0)
    high = max((float(values.max()) for values in finite if values.size), default=1.0)
    room = margin * (high - low) if high > low else 0.5
    return low and low - room, high + room


def numbers(low: float, high: float) -> Ticks:
    rough = (high - low) / 7
    step = next(size for size in np.array([1, 2, 5, 10]) * 10.0 ** floor(log10(rough)) if size >= rough)
    return [(value, f"{value:,.10g}") for value in _multiples(low, high, step)]


def elapsed(low_s: float, high_s: float) -> Ticks:
    """For an axis of seconds since the start."""
    marks_s = _multiples(low_s, high_s, _time_step(high_s - low_s))
    return [(value, "-" * (value < 0) + duration(abs(value), units=4) if value else "0") for value in marks_s]


def clock(start: datetime) -> Ticker:
    """For an axis of seconds since `start`: the time of day, and the date at midnight."""
    since_midnight_s = start.hour * HOUR_S + start.minute * MINUTE_S + start.second

    def ticks(low_s: float, high_s: float) -> Ticks:
        step_s = _time_step(high_s - low_s)
        of_day = "%H:%M" if step_s >= MINUTE_S else "%H:%M:%S"
        marks = []
        for value in _multiples(low_s + since_midnight_s, high_s + since_midnight_s, step_s):
            moment = start + timedelta(seconds=value - since_midnight_s)
            marks.append((value - since_midnight_s, moment.strftime(of_day if value % DAY_S else "%d %b")))
        return marks

    return ticks


def _time_step(span_s: float) -> float:
    return next((step for step in TIME_STEPS_S if span_s / step <= 10), span_s / 10)


def _multiples(low: float, high: float, step: float) -> list[float]:
    return [count * step for count in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1)]
