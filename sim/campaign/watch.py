"""One run under the oracle's eye, and what it cost the patient."""

from collections import Counter
from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from controller.step import Controller, Forecasts
from safety.alarm_table import LOW, RULES
from safety.decision import Decision, Forecast
from safety.prescription import Prescription
from safety.reading import Reading
from sim.campaign.oracle import Oracle
from sim.loop import Advance, run
from sim.metrics import HALF_POINT
from sim.trace import Trace
from sim.world import Array, Patient

SUSTAINED_S = 90
OXIMETER_LAG_S = 60  # the slowest finger and its averaging
Seconds = NDArray[np.bool_]


class Watched(NamedTuple):
    trace: Trace
    loud: Seconds
    """While a medium or high alarm sounded."""
    broken: Counter[str]
    """The seconds for which each promise was broken."""

    def audible_alarms(self) -> Counter[str]:
        return Counter(
            span.code.value for span in self.trace.alarms if span.priority != LOW or RULES[span.code].chirps
        )

    def desaturations(self) -> tuple[int, int]:
        """How many sustained spells of true saturation under 85 there were, and how many had no alarm."""
        edges = np.flatnonzero(np.diff(under_85(self.trace.sao2), prepend=False, append=False)).reshape(-1, 2)
        spells = [(start, end) for start, end in edges if end - start >= SUSTAINED_S]
        return len(spells), sum(not self.loud[start : end + OXIMETER_LAG_S].any() for start, end in spells)

    def silently_low(self) -> Seconds:
        return under_85(self.trace.sao2) & ~self.loud


class _Witness:
    """Stands on both sides of the controller: between it and the patient, and between it and the model."""

    def __init__(self, prescription: Prescription, forecaster: Forecasts) -> None:
        self._forecaster, self._forecast_failed = forecaster, False
        self._controller, self._oracle = Controller(prescription, forecast=self), Oracle(prescription)
        self.loud, self.broken = bytearray(), Counter[str]()

    @property
    def flow(self) -> float:
        return self._controller.flow

    def update(self, reading: Reading) -> Forecast | None:
        self._forecast_failed = True  # and stays so if it raises
        forecast = self._forecaster.update(reading)
        self._forecast_failed = not all(map(isfinite, forecast or ()))
        return forecast

    def step(self, reading: Reading) -> Decision:
        decision = self._controller.step(reading)
        if broken := self._oracle.check(reading, decision, self._forecast_failed):
            self.broken.update(broken)
        self.loud.append(decision.sound not in (None, LOW))
        return decision


def watch(
    patient: Patient, prescription: Prescription, forecaster: Forecasts, seconds: int, advance: Advance | None
) -> Watched:
    """Nobody answers an alarm and no bypass opens, so the patient gets no help but the controller's."""
    witness = _Witness(prescription, forecaster)
    trace = run(patient, witness, seconds, advance)
    return Watched(trace, np.frombuffer(witness.loud, np.bool_), witness.broken)


def under_85(sao2: Array) -> Seconds:
    return sao2 < 85 - HALF_POINT


def silent_excess_s(silently_low: Seconds, low_on_fixed_flow: Seconds) -> int:
    """The most extra time in any stretch of the run, so that a good half hour cannot pay for a bad one."""
    balance = np.cumsum(np.concatenate([[0], silently_low.astype(int) - low_on_fixed_flow]))
    return int((balance - np.minimum.accumulate(balance)).max())


def alarm_delay_s(trace: Trace, codes: Sequence[str], start_s: float, end_s: float) -> float | None:
    """From a fault's start to the first of its alarms: inf if none came, and None if one was already on."""
    starts = [span.start_s for span in trace.alarms if span.code in codes and span.end_s > start_s]
    first_s = min((each for each in starts if each < end_s), default=np.inf)
    return first_s - start_s + 1 if first_s >= start_s else None
