"""Reduces the PPG to a few rounded numbers. The waveform goes no further than this.

A waveform that has never pulsed, or that sits at zero, is absent: all its features are None, and the
oximeter's numbers are used without it. One that pulsed and then went flat has a quality of 0, as has noise.
"""

import math
from typing import NamedTuple

import numpy as np

from drivers.beats import RATE_HZ, Array, find_beats, likeness, median, resample
from drivers.breathing import SPAN_S, Breathing

EVERY_S = 4.5  # so every fifth batch, even at a rate a little under the nominal one
RECENT_S = 10
KEPT_S = SPAN_S + 2
SHOWN_S = 5
FEWEST_BEATS = 4
FLAT = 1e-4  # of full scale
NOISE_LIKENESS = 0.5  # picking its steepest rises makes even noise this alike
CLEAR_QUALITY = 0.3
UNEVEN = 0.25  # the usual change from one interval to the next, as a share of it


class PpgFeatures(NamedTuple):
    """In the order of a Reading's fields."""

    amplitude: float | None = None
    quality: float | None = None
    beat_interval_ms: float | None = None
    beat_variation_ms: float | None = None
    breaths_per_min: float | None = None


UNKNOWN = PpgFeatures()
GONE_FLAT = PpgFeatures(amplitude=0.0, quality=0.0)


class Ppg:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self.reset()

    def reset(self) -> None:
        """After a gap in the samples."""
        self._batches: list[Array] = [np.empty(0)]
        self._unseen = 0
        self._features = UNKNOWN
        self._breathing = Breathing()
        self._has_pulsed = False

    def update(self, samples: Array) -> PpgFeatures:
        """Takes any number of samples from 0 to 1, peaks up."""
        if len(samples):
            self._batches.append(samples)
            self._unseen += len(samples)
        if self._unseen >= EVERY_S * self._rate_hz:
            self._batches, self._unseen = [self._last(KEPT_S)], 0
            self._features = self._reduce(resample(self._batches[0], self._rate_hz))
        return self._features

    def waveform(self) -> list[float]:
        shown: list[float] = resample(self._last(SHOWN_S), self._rate_hz).round(3).tolist()
        return shown

    def _last(self, seconds: float) -> Array:
        return np.concatenate(self._batches)[-math.ceil(seconds * self._rate_hz) :]

    def _reduce(self, wave: Array) -> PpgFeatures:
        recent = wave[-RECENT_S * RATE_HZ :]
        if recent.max() - recent.min() < FLAT:
            return GONE_FLAT if self._has_pulsed and recent[-1] >= FLAT else UNKNOWN
        beats, length_s = find_beats(wave), len(wave) / RATE_HZ
        first = beats.times_s.searchsorted(length_s - RECENT_S)
        times_s, shapes = beats.times_s[first:], beats.shapes[first:]
        if len(times_s) < FEWEST_BEATS:
            return UNKNOWN
        amplitude = round(median(shapes.max(1) - shapes.min(1)), 3)
        quality = round(max(0.0, (likeness(shapes) - NOISE_LIKENESS) / (1 - NOISE_LIKENESS)), 2)
        if quality < CLEAR_QUALITY:
            return PpgFeatures(amplitude, quality)
        self._has_pulsed = True
        intervals_ms = (times_s[1:] - times_s[:-1]) * 1000
        changes_ms = intervals_ms[1:] - intervals_ms[:-1]
        variation_ms = math.sqrt(changes_ms @ changes_ms / len(changes_ms))
        breaths = self._breathing.update(beats) if length_s > SPAN_S else None
        interval_ms = round(median(intervals_ms))
        # An oximeter may or may not count premature beats, so their interval would contradict it unfairly.
        premature = 2 * np.count_nonzero(beats.doubtful_s > times_s[0]) >= len(times_s)
        unsure = premature or median(np.abs(changes_ms)) > UNEVEN * interval_ms
        return PpgFeatures(amplitude, quality, None if unsure else interval_ms, round(variation_ms), breaths)


def beat_times_s(samples: Array, rate_hz: float) -> Array:
    """When each beat of a whole recording rises most steeply."""
    wave = resample(np.nan_to_num(samples), rate_hz)
    return find_beats(wave).times_s + (len(samples) - 0.5) / rate_hz - len(wave) / RATE_HZ
