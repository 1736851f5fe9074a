"""Life without a fault that shows: alarms at night, and what an over-reading oximeter costs."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from models.forecaster import Forecaster
from sim.campaign.watch import Watched, watch
from sim.loop import Advance, run_fixed
from sim.metrics import saturation
from sim.recordings.patient import RecordedPatient
from sim.recordings.recording import Recording
from sim.scenario import Scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

# Each row is the oximeter's error and the prescription's `spo2_offset`.
OXIMETERS = {"true": (0, 0), "+2": (2, 0), "+3": (3, 0), "+4": (4, 0), "+3, offset prescribed": (3, 3)}
FIXED_FLOW = "fixed flow"
COSTS = "mean_spo2", "under_band_percent", "under_85_percent"


class Night(NamedTuple):
    seconds: int
    alarms: Counter[str]
    desaturations: int
    unalarmed: int
    broken: Counter[str]


def virtual_night(person: Person, scenario: Scenario, seed: int, advance: Advance | None = None) -> Night:
    patient = virtual_patient(person, scenario, seed)
    return _night(watch(patient, person.prescription, Forecaster(), scenario.seconds, advance))


def recorded_night(recording: Recording, advance: Advance | None = None) -> Night:
    """As the typical patient's prescription would treat it."""
    prescription = Person().prescription
    patient = RecordedPatient(recording, prescription.prescribed_flow)
    return _night(watch(patient, prescription, Forecaster(), len(recording), advance))


def _night(seen: Watched) -> Night:
    return Night(len(seen.trace), seen.audible_alarms(), *seen.desaturations(), seen.broken)


def over_reading(
    person: Person, scenario: Scenario, seed: int, advance: Advance | None = None
) -> dict[str, dict[str, float]]:
    """The same day on fixed flow and with each oximeter."""
    fixed = run_fixed(virtual_patient(person, scenario, seed), person.prescribed_flow, scenario.seconds)
    levels = saturation(fixed.sao2, person.prescription)._asdict()
    found = {FIXED_FLOW: {key: levels[key] for key in COSTS} | {"silent_85_percent": levels[COSTS[-1]]}}
    for name, (error, offset) in OXIMETERS.items():
        patient = virtual_patient(replace(person, bias_points=error, skin_points=0), scenario, seed)
        prescription = replace(person.prescription, spo2_offset=offset)
        seen = watch(patient, prescription, Forecaster(), scenario.seconds, advance)
        levels = saturation(seen.trace.sao2, prescription)._asdict()
        silent_percent = 100 * float(seen.silently_low().mean())
        found[name] = {key: levels[key] for key in COSTS} | {"silent_85_percent": silent_percent}
    return found
