"""Reduces the PPG to a few rounded numbers. The waveform goes no further than this."""

import math
from typing import NamedTuple

import numpy as np

from drivers.beats import RATE_HZ, Array, breaths_per_min, find_beats, likeness, median, resample

EVERY_S = 5
RECENT_S = 10
KEPT_S = 42
SHOWN_S = 5
FEWEST_BEATS = 4
NOISE_LIKENESS = 0.5
CLEAR_QUALITY = 0.3
FLAT = 1e-4


class PpgFeatures(NamedTuple):
    """In the order of a Reading's fields."""

    amplitude: float | None = None
    quality: float | None = None
    beat_interval_ms: float | None = None
    beat_variation_ms: float | None = None
    breaths_per_min: float | None = None


class Ppg:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self.reset()

    def reset(self) -> None:
        """After a gap in the samples."""
        self._wave: Array = np.empty(0)
        self._fresh: list[Array] = []
        self._fresh_count = 0
        self._features = PpgFeatures()
        self._has_pulsed = False

    def update(self, samples: Array) -> PpgFeatures:
        """Takes any number of samples from 0 to 1, peaks up."""
        if len(samples):
            self._fresh.append(samples)
            self._fresh_count += len(samples)
        if self._fresh_count >= (EVERY_S - 0.5) * self._rate_hz:
            self._wave = self._joined()[-KEPT_S * RATE_HZ :]
            self._fresh, self._fresh_count = [], 0
            self._features = self._reduce()
        return self._features

    def waveform(self) -> list[float]:
        shown: list[float] = self._joined()[-SHOWN_S * RATE_HZ :].round(3).tolist()
        return shown

    def _joined(self) -> Array:
        if not self._fresh:
            return self._wave
        return np.concatenate((self._wave, resample(np.concatenate(self._fresh), self._rate_hz)))

    def _reduce(self) -> PpgFeatures:
        recent = self._wave[-RECENT_S * RATE_HZ :]
        if recent.max() - recent.min() < FLAT:
            return PpgFeatures(0.0, 0.0) if self._has_pulsed and recent[-1] >= FLAT else PpgFeatures()
        beats = find_beats(self._wave)
        first = beats.times_s.searchsorted(len(self._wave) / RATE_HZ - RECENT_S)
        times_s, shapes = beats.times_s[first:], beats.shapes[first:]
        if len(times_s) < FEWEST_BEATS:
            return PpgFeatures()
        amplitude = round(median(shapes.max(1) - shapes.min(1)), 3)
        quality = round(max((likeness(shapes) - NOISE_LIKENESS) / (1 - NOISE_LIKENESS), 0.0), 2)
        if quality < CLEAR_QUALITY:
            return PpgFeatures(amplitude, quality)
        self._has_pulsed = True
        intervals_ms = (times_s[1:] - times_s[:-1]) * 1000
        changes_ms = intervals_ms[1:] - intervals_ms[:-1]
        variation_ms = math.sqrt(changes_ms @ changes_ms / len(changes_ms))
        interval_ms = median(intervals_ms)
        return PpgFeatures(
            amplitude, quality, round(interval_ms), round(variation_ms), breaths_per_min(beats)
        )


def beat_times_s(samples: Array, rate_hz: float) -> Array:
    """When each beat of a whole recording rises most steeply."""
    wave = resample(np.nan_to_num(samples), rate_hz)
    return find_beats(wave).times_s + (len(samples) / rate_hz - len(wave) / RATE_HZ)
