"""Who lies on the bench."""

from safety.errors import InputError
from safety.prescription import Prescription
from sim.bench.script import Script
from sim.faults import Faulty
from sim.recordings.patient import RecordedPatient
from sim.recordings.recording import Recording
from sim.virtual.patient import VirtualPatient
from sim.virtual.person import Person
from sim.world import Array, Moment, Patient


class Typical:
    """The typical patient, rescaled to rest inside any prescription's band on its prescribed flow."""

    def __init__(self, script: Script, prescription: Prescription, seed: int) -> None:
        self._patient = VirtualPatient(Person(signal_steadiness=10), script, seed)  # only scripted faults
        own, given = Person().prescription, prescription
        self._flow_scale = own.prescribed_flow / given.prescribed_flow
        self._shift_points = (given.target_low + given.target_high - own.target_low - own.target_high) / 2
        self._shown_points = self._shift_points + given.spo2_offset

    def step(self, flow_lpm: float) -> Moment:
        moment = self._patient.step(flow_lpm * self._flow_scale)
        spo2 = moment.reading.spo2
        reading = moment.reading._replace(spo2=spo2 and min(spo2 + self._shown_points, 100), flow=None)
        return moment._replace(sao2=min(moment.sao2 + self._shift_points, 100), reading=reading)

    def pleth(self, rate_hz: int) -> Array | None:
        return self._patient.pleth(rate_hz)


def bench_patient(
    source: Person | Recording | None, script: Script, prescription: Prescription, seed: int = 0
) -> Patient:
    """With the script's faults."""
    patient: Patient
    if source is None:
        patient = Typical(script, prescription, seed)
    elif isinstance(source, Person):
        patient = VirtualPatient(source, script, seed)
    elif script.episodes:
        raise InputError("a recording cannot act out episodes: use a scenario that has only faults")
    elif script.seconds > len(source):
        raise InputError(f"the recording lasts {len(source)} s, and a scenario needs {script.seconds} s")
    else:
        patient = RecordedPatient(source, prescription.prescribed_flow)
    return Faulty(patient, [fault.as_fault() for fault in script.faults])
