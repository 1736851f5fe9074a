"""Lives a recording again: under the controller, through the devices' bytes, and at a fixed flow."""

from typing import NamedTuple

from controller.step import Controller
from safety.prescription import Prescription
from sim.emulators.wired import Wired
from sim.loop import Advance, run, run_fixed
from sim.recordings.patient import TYPICAL, RecordedPatient, Response
from sim.recordings.recording import Recording
from sim.trace import Trace


class Pair(NamedTuple):
    closed_loop: Trace
    fixed_flow: Trace


def replay(
    recording: Recording,
    prescription: Prescription,
    response: Response = TYPICAL,
    forecast: bool = True,
    advance: Advance | None = None,
) -> Pair:
    """A recording holds what an oximeter read, so the truth is that less the prescription's offset."""
    flow_lpm, seconds = prescription.prescribed_flow, len(recording)
    patients = [RecordedPatient(recording, flow_lpm, response) for _ in Pair._fields]
    closed_loop = run(Wired(patients[0]), Controller(prescription, forecast), seconds, advance)
    fixed_flow = run_fixed(patients[1], flow_lpm, seconds)
    for trace in (closed_loop, fixed_flow):
        trace.sao2[:] -= prescription.spo2_offset
    return Pair(closed_loop, fixed_flow)
