"""Scores a run. Saturation is judged to the nearest whole point, as an oximeter shows it."""

from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from safety.alarm_table import LOW
from safety.prescription import Prescription
from sim.trace import Trace
from sim.world import Array

NIGHT_S = 8 * 3600
HALF_POINT = 0.5


class Saturation(NamedTuple):
    """Percentages are of the seconds that have a value. With none, all but `valid_s` are NaN."""

    valid_s: int
    mean_spo2: float
    min_spo2: float
    in_band_percent: float
    under_band_percent: float
    over_band_percent: float
    under_85_percent: float


def saturation(values: Array, prescription: Prescription) -> Saturation:
    """Of SpO2 or SaO2 at 1 Hz, with NaN for gaps."""
    valid = values[np.isfinite(values)]
    if not valid.size:
        return Saturation(0, nan, nan, nan, nan, nan, nan)
    under, over = _under(valid, prescription.target_low), _over(valid, prescription.target_high)
    shares = (100 * float(which.mean()) for which in (~under & ~over, under, over, _under(valid, 85)))
    return Saturation(valid.size, float(valid.mean()), float(valid.min()), *shares)


def score(trace: Trace, prescription: Prescription) -> dict[str, float]:
    """The fields of Saturation, on true SaO2, and what they cost in oxygen, valve travel and alarms."""
    levels = saturation(trace.sao2, prescription)
    # Over the band on the least flow allowed is the patient's doing, and no fault of a controller.
    excess = _over(trace.sao2, prescription.target_high) & (trace.flow > prescription.min_flow + 0.01)
    audible = sum(span.priority != LOW for span in trace.alarms)
    minutes = len(trace) / 60
    return levels._asdict() | {
        "excess_percent": 100 * int(excess.sum()) / levels.valid_s if levels.valid_s else nan,
        "mean_flow_lpm": float(trace.flow.mean()),
        "max_flow_lpm": float(trace.flow.max()),
        "oxygen_litres": float(trace.flow.sum()) / 60,
        "travel_lpm_per_min": float(np.abs(np.diff(trace.flow)).sum()) / minutes,
        "alarms": audible,
        "alarms_per_night": audible * NIGHT_S / len(trace),
    }


def _under(values: Array, limit: float) -> NDArray[np.bool_]:
    return values < limit - HALF_POINT


def _over(values: Array, limit: float) -> NDArray[np.bool_]:
    return values >= limit + HALF_POINT
