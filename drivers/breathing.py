"""The respiratory rate, from how breathing sways the beats' peaks, feet and timing."""

import numpy as np

from drivers.beats import Array, Beats

SPAN_S = 40
RATES_PER_MIN = np.arange(5, 42.25, 0.5)
FEWEST_BEATS = 20
OUTLIER = 2  # times the mean change: an ectopic beat or a knock counts for no more
MEMORY = 0.6  # of the spectrum, from one estimate to the next
CLEAR_SHARE = 0.055  # of the spectrum's power, at its peak; a flat spectrum has 0.013

_GRID_S = np.arange(0, SPAN_S, 0.4)
_TAPER = np.sqrt(np.hanning(len(_GRID_S) + 1)[1:-1])
_FOURIER = _TAPER * np.exp(-2j * np.pi * np.outer(RATES_PER_MIN / 60, _GRID_S[1:]))


class Breathing:
    def __init__(self) -> None:
        self._spectrum: Array | None = None

    def update(self, beats: Beats) -> float | None:
        """Breaths a minute, if one rate stands out. The beats cover a little over SPAN_S."""
        times_s = beats.times_s
        if len(times_s) < FEWEST_BEATS:
            return None
        grid_s = _GRID_S + (times_s[-2] - _GRID_S[-1])
        shapes = beats.shapes[1:-1]
        sways = (shapes.max(1), shapes.min(1), times_s[2:] - times_s[:-2])
        series = np.array([np.interp(grid_s, times_s[1:-1], sway) for sway in sways])
        changes = series[:, 1:] - series[:, :-1]  # which takes out the slow waves of blood pressure
        limit = OUTLIER * np.abs(changes).mean(1, keepdims=True)
        # A matrix product this size would wake BLAS's threads, which then spin.
        power = np.abs(np.vecdot(_FOURIER, changes.clip(-limit, limit)[:, None])) ** 2
        spectrum = (power / (power.sum(1, keepdims=True) + 1e-12)).mean(0)
        if self._spectrum is not None:
            spectrum = MEMORY * self._spectrum + (1 - MEMORY) * spectrum
        self._spectrum = spectrum
        return float(RATES_PER_MIN[spectrum.argmax()]) if spectrum.max() >= CLEAR_SHARE else None
