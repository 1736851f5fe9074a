"""One virtual patient, as the controller's devices see them."""

from math import isnan

from safety.reading import Flag, Reading
from sim.faults import Faulty
from sim.scenario import Scenario
from sim.virtual.person import Person
from sim.virtual.pleth import Pleth
from sim.virtual.ward import Vitals, Ward
from sim.world import Array, Moment, Patient

BEATS_LOST_SHAKE = 0.6


def virtual_patient(person: Person, scenario: Scenario, seed: int = 0) -> Patient:
    """With the scenario's device faults."""
    patient = VirtualPatient(person, scenario, seed)
    return Faulty(patient, [fault.as_fault() for fault in scenario.faults]) if scenario.faults else patient


class VirtualPatient:
    def __init__(self, person: Person, scenario: Scenario, seed: int = 0) -> None:
        self._ward = Ward(person, scenario, seed)
        self._pleth = Pleth(seed)
        self._vitals: Vitals | None = None
        self._now_s = -1.0

    def step(self, flow_lpm: float) -> Moment:
        self._now_s += 1
        self._vitals = vitals = self._ward.step(flow_lpm)
        return Moment(float(vitals.sao2), reading_of(vitals, self._now_s), float(vitals.paco2))

    def pleth(self, rate_hz: int) -> Array | None:
        if self._vitals is None:
            return None
        finger, pulse = self._vitals.finger, self._vitals.true_pulse
        shake = 1.0 if finger.lost else finger.shake
        return self._pleth.second(
            rate_hz, pulse, finger.breaths_per_min, finger.amplitude, finger.variation_ms, shake
        )


def reading_of(vitals: Vitals, time_s: float) -> Reading:
    """One patient's vitals, with the numbers that a driver would take from the waveform."""
    finger = vitals.finger
    flow, purity = round(float(vitals.flow_lpm), 2), round(float(vitals.purity_percent), 1)
    if finger.lost:
        return Reading(time_s, flags=Flag.SEARCHING, flow=flow, purity_percent=purity, valve_ok=True)
    pulse, beats_clear = float(vitals.pulse), finger.shake < BEATS_LOST_SHAKE
    return Reading(
        time_s,
        spo2=float(vitals.spo2),
        pulse=pulse,
        flags=Flag.ARTEFACT if finger.flagged else Flag.NONE,
        ppg_amplitude=round(finger.amplitude * (1 + finger.shake / 2), 2),
        # What spoils the reading unnoticed by the oximeter leaves little mark on the waveform either.
        ppg_quality=round(0.98 - finger.shake * (0.7 if finger.flagged else 0.3), 2),
        beat_interval_ms=60_000 // pulse if beats_clear else None,
        beat_variation_ms=(finger.variation_ms + 60 * finger.shake) // 1 if beats_clear else None,
        breaths_per_min=None if isnan(finger.breaths_seen) else finger.breaths_seen // 1,
        flow=flow,
        purity_percent=purity,
        valve_ok=True,
    )
