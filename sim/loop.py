"""Closes the loop around a patient, on a virtual clock."""

from collections.abc import Callable, Iterator
from typing import Protocol

from safety.decision import Decision
from safety.reading import Reading
from sim.trace import Trace, TraceBuilder
from sim.world import Patient

PROGRESS_EVERY_S = 600
Advance = Callable[[float], None]
"""Told how many more seconds are done."""


class Steering(Protocol):
    @property
    def flow(self) -> float: ...

    def step(self, reading: Reading, /) -> Decision: ...


def run(patient: Patient, controller: Steering, seconds: int, advance: Advance | None = None) -> Trace:
    """The controller is handed the patient's Readings, and the patient its flow."""
    trace, flow_lpm = TraceBuilder(), controller.flow
    for _ in ticks(seconds, advance):
        sao2, reading, paco2 = patient.step(flow_lpm)
        decision = controller.step(reading)
        flow_lpm = decision.flow
        trace.add(sao2, decision, paco2)
    return trace.finish()


def run_fixed(patient: Patient, flow_lpm: float, seconds: int, advance: Advance | None = None) -> Trace:
    trace = TraceBuilder()
    for _ in ticks(seconds, advance):
        sao2, reading, paco2 = patient.step(flow_lpm)
        trace.add_fixed(sao2, reading, flow_lpm, paco2)
    return trace.finish()


def ticks(seconds: int, advance: Advance | None) -> Iterator[int]:
    for start in range(0, seconds, PROGRESS_EVERY_S):
        batch = range(start, min(start + PROGRESS_EVERY_S, seconds))
        yield from batch
        if advance:
            advance(len(batch))
