"""A recorded patient who responds to flow.

The recording is what happened at its own flow. More or less oxygen scales arterial PO2, after a delay and
with a lag, and so moves each value along the dissociation curve. Dips, gaps and pulse stay as recorded.
"""

from collections import deque
from dataclasses import replace
from math import exp, isnan
from typing import NamedTuple

import numpy as np

from safety.reading import Flag, Reading
from sim.recordings.recording import SPO2_PERCENT, Recording
from sim.virtual.blood import po2_at, saturation_at
from sim.world import Array, Moment

FLAT_ABOVE_PERCENT = 99  # where a rounded SpO2 no longer tells PO2
SMOOTHING_S = 5


class Response(NamedTuple):
    """No recording says how its patient answers to oxygen. These defaults are an assumption."""

    delay_s: float = 20
    lag_s: float = 60
    gain_per_lpm: float = 0.1
    """The change of ln(PaO2). At 90 %, 0.1 is 6 mmHg, or 2 points, for each L/min."""


TYPICAL = Response()
UNMOVED = Response(gain_per_lpm=0)


class RecordedPatient:
    """Lives for len(recording) seconds. Without a recorded flow, it was on `prescribed_lpm`."""

    def __init__(self, recording: Recording, prescribed_lpm: float, response: Response = TYPICAL) -> None:
        self._recording = recording
        self._po2 = _po2(recording.spo2)
        self._usual_lpm = prescribed_lpm
        self._on_the_way = deque([0.0] * round(response.delay_s))
        self._share = 1 - exp(-1 / response.lag_s) if response.lag_s else 1
        self._gain = response.gain_per_lpm
        self._shift = 0.0
        self._second = -1
        self._ppg = _full_scale(recording.ppg)

    def step(self, flow_lpm: float) -> Moment:
        self._second = second = self._second + 1
        recording = self._recording
        if not isnan(recorded_lpm := recording.flow.item(second)):
            self._usual_lpm = recorded_lpm
        self._on_the_way.append(flow_lpm - self._usual_lpm)
        self._shift += self._share * (self._gain * self._on_the_way.popleft() - self._shift)
        sao2, pulse = recording.spo2.item(second), recording.pulse.item(second)
        if isnan(sao2):
            return Moment(sao2, Reading(float(second), flags=Flag.PROBE_OFF))
        if self._shift:
            po2 = self._po2.item(second)
            sao2 += 100 * (saturation_at(po2 * exp(self._shift)) - saturation_at(po2))
            sao2 = min(sao2, 100.0)
        return Moment(sao2, Reading(float(second), round(sao2), None if isnan(pulse) else round(pulse)))

    def pleth(self, rate_hz: int) -> Array | None:
        if self._ppg is None:
            return None
        recorded_hz = self._recording.waveform_hz
        first = int(self._second * recorded_hz)
        nearby = self._ppg[first : first + int(recorded_hz) + 2]
        if len(nearby) < recorded_hz or np.isnan(nearby).any():
            return None
        places = (self._second + np.arange(rate_hz) / rate_hz) * recorded_hz - first
        return np.interp(places, np.arange(len(nearby)), nearby)


def move_down(recording: Recording, median_spo2: float) -> Recording:
    """As if the lungs were worse: PO2 is scaled until the median is this. Dips deepen on the steep part."""
    # The steep part would also blow each one-point step of a rounded reading up into three or four.
    valid = np.isfinite(recording.spo2)
    padded = np.pad(np.log(_po2(recording.spo2[valid])), SMOOTHING_S // 2, mode="edge")
    ln_po2 = np.convolve(padded, np.full(SMOOTHING_S, 1 / SMOOTHING_S), mode="valid")
    ln_po2 += np.log(po2_at(median_spo2 / 100)) - np.median(ln_po2)
    spo2 = recording.spo2.copy()
    spo2[valid] = (100 * saturation_at(np.exp(ln_po2))).clip(*SPO2_PERCENT)
    return replace(recording, spo2=spo2)


def _po2(spo2: Array) -> Array:
    return np.asarray(po2_at(np.minimum(spo2, FLAT_ABOVE_PERCENT) / 100))


def _full_scale(ppg: Array | None) -> Array | None:
    """As an oximeter's automatic gain would show it."""
    if ppg is None or np.isnan(ppg).all():
        return None
    low, high = np.nanpercentile(ppg, [1, 99])
    return np.asarray((0.15 + 0.7 * (ppg - low) / (high - low)).clip(0, 1)) if high > low else None
