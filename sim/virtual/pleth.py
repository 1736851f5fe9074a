"""A finger's PPG waveform, beat by beat."""

from math import sin, tau

import numpy as np

from sim.world import Array

SINUS_ARRHYTHMIA_MS = 60.0  # variation up to this follows the breath; any more is an irregular rhythm
_AGE = np.linspace(0, 2, 200)  # in beats since the pulse arrived
_SHAPE = np.exp(-(((_AGE - 0.2) / 0.1) ** 2)) + 0.45 * np.exp(-(((_AGE - 0.45) / 0.22) ** 2))
_SHAPE /= _SHAPE.max()


class Pleth:
    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._beats = [(0.0, 1.0)]  # when each began, from the start of this second, and its usual length
        self._next_beat_s = 1.0
        self._breath = 0.0
        self._sway = np.zeros(1)

    def second(
        self,
        rate_hz: int,
        pulse_bpm: float,
        breaths_per_min: float = 16.0,
        amplitude: float = 0.5,
        variation_ms: float = 25.0,
        shake: float = 0.0,
    ) -> Array:
        """The next second, from 0 to 1. Breathing moves the baseline, the height and the timing of beats."""
        times_s, breath_rate = np.arange(rate_hz) / rate_hz, tau * breaths_per_min / 60
        while self._next_beat_s < 1:
            usual_s = 60 / pulse_bpm
            self._beats.append((self._next_beat_s, usual_s))
            regular_ms = min(variation_ms, SINUS_ARRHYTHMIA_MS)
            off_ms = regular_ms * sin(self._breath + breath_rate * self._next_beat_s)
            off_ms += (0.7 * variation_ms - 0.5 * regular_ms) * self._rng.standard_normal()
            self._next_beat_s += max(usual_s + off_ms / 1000, usual_s / 2)
        beats = sum(
            np.interp((times_s - start) / length, _AGE, _SHAPE, 0, 0) for start, length in self._beats
        )
        breath = np.sin(self._breath + breath_rate * times_s)
        self._sway = np.append(self._sway[-1], shake**2 * self._rng.standard_normal(5))
        noise = np.interp(times_s, np.linspace(0, 1, 6), self._sway) + self._rng.normal(0, 0.005, rate_hz)
        self._beats = [(start - 1, length) for start, length in self._beats if start + 2 * length > 1]
        self._next_beat_s -= 1
        self._breath = (self._breath + breath_rate) % tau
        wave = beats * (1 + 0.08 * breath) + 0.06 * breath + noise
        return np.asarray(0.5 + amplitude * (wave - 0.5)).clip(0, 1)
