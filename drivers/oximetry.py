"""From red and infrared light to the ratio of ratios. Pure: it takes about a second of samples at a time."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from drivers.max30102 import FULL_SCALE, RATE_HZ, Light
from drivers.ppg import Ppg, PpgFeatures
from safety.reading import Flag

WINDOW = 4 * RATE_HZ
STEEPEST = WINDOW // 3
GOOD_WINDOWS = 5
FINGER_COUNTS_PER_MA = 4000
BLINDED_COUNTS = 0.995 * FULL_SCALE
LEAST_SWING, MOST_SWING = 0.002, 0.15  # as a share of the light; more than this is movement
LEAST_CORRELATION = 0.9
LEAST_QUALITY = 0.5
PLETH_GAIN = 8


class Optics(NamedTuple):
    flags: Flag
    ratio: float | None = None
    """First channel over second, so on a clone it is 1/R."""
    ppg: PpgFeatures = PpgFeatures()


class Oximetry:
    def __init__(self, led_ma: float) -> None:
        self._finger_counts = min(FINGER_COUNTS_PER_MA * led_ma, FULL_SCALE / 4)
        self._ppg = Ppg(RATE_HZ)
        self.blinded = False
        self.reset()

    def reset(self) -> None:
        """After a gap in the samples."""
        self._logs = np.empty((0, 2))
        self._baseline: float | None = None
        self._ratios: deque[float] = deque(maxlen=GOOD_WINDOWS)
        self._ppg.reset()

    def update(self, samples: Sequence[Light]) -> Optics:
        light = np.array(samples, dtype=float)
        self.blinded = bool(light.max() >= BLINDED_COUNTS)
        if self.blinded or light.min() < 1 or light.max(axis=1).min() < self._finger_counts:
            self.reset()
            return Optics(Flag.ARTEFACT if self.blinded else Flag.PROBE_OFF)
        logs = np.log(light)  # a change in the logarithm is AC over DC
        self._logs = np.concatenate((self._logs, logs))[-WINDOW:]
        ppg = self._ppg.update(np.clip(self._pleth(logs[:, 1].tolist()), 0, 1))
        if doubt := self._judge_window():
            self._ratios.clear()
            return Optics(doubt, None, ppg)
        if len(self._ratios) < GOOD_WINDOWS or not ppg.beat_interval_ms or (ppg.quality or 0) < LEAST_QUALITY:
            return Optics(Flag.SEARCHING, None, ppg)
        return Optics(Flag.NONE, median(self._ratios), ppg)

    def waveform(self) -> list[float]:
        return self._ppg.waveform()

    def _pleth(self, logs: list[float]) -> list[float]:
        """Blood takes light away, so the wave is turned over."""
        baseline = logs[0] if self._baseline is None else self._baseline
        wave = []
        for value in logs:
            baseline += (value - baseline) / WINDOW
            wave.append(0.5 - PLETH_GAIN * (value - baseline))
        self._baseline = baseline
        return wave

    def _judge_window(self) -> Flag:
        """Keeps the window's ratio, or says why it has none."""
        if len(self._logs) < WINDOW:
            return Flag.SEARCHING
        swing = np.ptp(self._logs, axis=0)
        if swing.max() < LEAST_SWING:
            return Flag.LOW_PERFUSION
        # Slopes favour the sharp arterial upstroke over slow venous and breathing waves.
        slopes = self._logs[2:] - self._logs[:-2]
        (red, both), (_, infrared) = np.cov(slopes, rowvar=False).tolist()
        if swing.max() > MOST_SWING or both <= LEAST_CORRELATION * math.sqrt(red * infrared):
            return Flag.ARTEFACT
        # A median over the steepest, so that neither noise nor a few spoilt samples can pull it.
        steepest = np.abs(slopes[np.argsort(np.hypot(*slopes.T))[-STEEPEST:]])
        self._ratios.append(math.tan(median(np.arctan2(*steepest.T).tolist())))
        return Flag.NONE
