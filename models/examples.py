"""Readings turned into what training and scoring need: features, and the SpO2 that followed."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.features import NAMES, Features
from safety.decision import HORIZON_S
from safety.reading import Reading, number_within
from safety.signal import SPO2_RANGE_PERCENT

Floats = NDArray[np.float32]


class Examples(NamedTuple):
    """From one run of one person."""

    source: str
    person: str
    rows: Floats
    now: Floats
    later: Floats

    def only(self, picked: NDArray[np.bool_]) -> "Examples":
        return self._replace(rows=self.rows[picked], now=self.now[picked], later=self.later[picked])


def examples_of(source: str, person: str, readings: Iterable[Reading], every_s: int) -> Examples:
    """`readings` come one a second. Neighbours are so alike that one in `every_s` is kept."""
    features, rows, seconds, levels = Features(), [], [], []
    for second, reading in enumerate(readings):
        levels.append(number_within(reading.spo2, *SPO2_RANGE_PERCENT))
        row = features.update(reading)
        if row is not None and second % every_s == 0:
            rows.append(np.array(row, np.float32))
            seconds.append(second)
    spo2, at = np.array(levels + [None] * HORIZON_S, np.float32), np.array(seconds, int)
    known = np.isfinite(spo2[at + HORIZON_S])
    table = np.array(rows, np.float32).reshape(-1, len(NAMES))
    return Examples(source, person, table[known], spo2[at][known], spo2[at + HORIZON_S][known])
