"""The dips that an oxygen desaturation index (ODI) counts."""

import numpy as np

from sim.world import Array

BASELINE_S = 120
SHORTEST_S = 10


def count_dips(spo2: Array, points: float) -> int:
    """Falls of `points` or more under the mean of the two minutes before, that last ten seconds.

    SpO2 is at 1 Hz, with NaN for gaps. A second after more than a minute of gap has no baseline.
    """
    valid = np.isfinite(spo2)
    total, count = _sum_before(np.where(valid, spo2, 0)), _sum_before(valid.astype(float))
    # Whole points, as an oximeter shows them: else the dip's own start would drag its baseline away.
    low = (count >= BASELINE_S / 2) & (np.round(total / np.maximum(count, 1) - spo2) >= points)
    starts, ends = np.flatnonzero(np.diff(low, prepend=False, append=False)).reshape(-1, 2).T
    # Noise can break one fall into pieces, so those under ten seconds apart are one dip.
    dip = np.cumsum(starts - np.r_[-SHORTEST_S, ends][:-1] >= SHORTEST_S)
    return len(np.unique(dip[ends - starts >= SHORTEST_S]))


def _sum_before(values: Array) -> Array:
    sums = np.cumsum(np.r_[np.zeros(BASELINE_S + 1), values])
    return np.asarray(sums[BASELINE_S:-1] - sums[: -BASELINE_S - 1])
