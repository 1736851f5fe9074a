"""What any patient, virtual or recorded, looks like from outside."""

from math import nan
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from safety.reading import Reading

Array = NDArray[np.float64]


class Moment(NamedTuple):
    """One second of a patient."""

    sao2: float
    """True arterial saturation in percent, NaN where it is unknown."""
    reading: Reading
    """What the devices show."""
    paco2: float = nan
    """True arterial CO2 in mmHg, NaN where it is unknown."""


class Patient(Protocol):
    def step(self, flow_lpm: float) -> Moment:
        """Live one second with the valve commanded to this flow."""

    def pleth(self, rate_hz: int) -> Array | None:
        """The last second's PPG, as `rate_hz` samples from 0 to 1. None without a waveform."""
