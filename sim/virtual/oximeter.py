"""What a finger oximeter makes of the blood that reaches it."""

from typing import NamedTuple

import numpy as np

from sim.virtual.blood import Values
from sim.virtual.person import Person
from sim.virtual.supply import at_most

MEMORY_S = 256


class Finger(NamedTuple):
    """One second at the probe, apart from the saturation."""

    delay_s: Values
    error_points: Values
    """Noise, drift and motion artefact."""
    lost: Values
    flagged: Values
    """Whether the oximeter knows of an artefact."""
    pulse_bpm: Values
    pulse_error_bpm: Values
    shake: Values
    """How much movement spoils the waveform, from 0 to 1."""
    amplitude: Values
    variation_ms: Values
    breaths_per_min: Values
    breaths_seen: Values
    """The rate as the waveform gives it: noisy, and often NaN."""


class Oximeter:
    def __init__(self, person: Person, sao2: Values) -> None:
        self._person = person
        self._window_s = np.rint(person.averaging_s).astype(int)
        self._columns = (np.arange(len(sao2)),) if np.ndim(sao2) else ()
        # Running sums, so that any delayed average is one subtraction.
        self._sums = np.multiply.outer(np.arange(MEMORY_S), sao2)
        self._now = MEMORY_S - 1
        self.finger_sao2 = sao2

    def step(self, sao2: Values, finger: Finger) -> Values:
        """SpO2 in whole points, whether or not the signal is lost."""
        sums, person = self._sums, self._person
        sums[(self._now + 1) % MEMORY_S] = sums[self._now % MEMORY_S] + sao2
        self._now += 1
        newest = self._now - np.int64(finger.delay_s)
        total = (
            sums[newest % MEMORY_S, *self._columns]
            - sums[(newest - self._window_s) % MEMORY_S, *self._columns]
        )
        self.finger_sao2 = seen = total / self._window_s
        skin = person.skin_points * at_most((100.0 - seen) / 10.0, 2.5)
        return at_most((seen + person.bias_points + skin + finger.error_points + 0.5) // 1.0, 100.0)
