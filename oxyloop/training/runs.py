"""Turns recorded and virtual people into examples. Each function is one task for a worker."""

from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import Any

import numpy as np

from controller.step import Controller
from models.examples import Examples, examples_of
from models.features import WAVEFORM
from safety.prescription import Prescription
from safety.reading import Reading
from sim.emulators.wired import Wired
from sim.loop import Advance, ticks
from sim.recordings.patient import UNMOVED, RecordedPatient, Response, move_down
from sim.recordings.recording import Recording
from sim.scenario import Scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person
from sim.world import Patient

USUAL = Prescription(target_low=88, target_high=92, prescribed_flow=2.0, min_flow=0.5, max_flow=5.0)
LONG_S = 3600
SHORT_EVERY_S, LONG_EVERY_S = 2, 8
CLOSED_LOOP_S = 2 * 3600
DITHERS_LPM = (0, 0, 0.3, 0.6, 1.2)
DITHER_S = 45
FALL_POINTS_PER_S, PIECE_S = (0.012, 0.08), 900
# Shares of the virtual runs, so that the model works with whatever a device lacks.
FIXED_FLOW, NO_WAVEFORM, NO_PULSE = 0.12, 0.7, 0.06
QUICK = 0.3  # with gas stores so small that they answer in well under a minute


def as_recorded(source: str, recording: Recording, advance: Advance | None = None) -> Examples:
    """A waveform goes through the real driver, which is where its numbers come from."""
    patient: Patient = RecordedPatient(recording, USUAL.prescribed_flow, UNMOVED)
    if recording.ppg is not None:
        patient = Wired(patient)
    flows = [None if isnan(flow) else flow for flow in recording.flow.tolist()]
    readings = (
        patient.step(USUAL.prescribed_flow).reading._replace(flow=flows[second])
        for second in ticks(len(recording), advance)
    )
    every_s = LONG_EVERY_S if len(recording) >= LONG_S else SHORT_EVERY_S
    return examples_of(source, recording.person, readings, every_s)


def in_closed_loop(source: str, recording: Recording, seed: int, advance: Advance | None = None) -> Examples:
    """Real dips as a patient on oxygen would have them, and as the loop would then see them."""
    rng = np.random.default_rng([seed, *recording.name.encode()])
    response = Response(rng.uniform(12, 40), rng.uniform(25, 120), rng.uniform(0.05, 0.18))
    patient = RecordedPatient(move_down(recording, rng.uniform(90, 94)), USUAL.prescribed_flow, response)
    readings = _steered(patient, USUAL, min(len(recording), CLOSED_LOOP_S), rng, advance)
    return examples_of(source, recording.person, readings, LONG_EVERY_S)


def sinking(source: str, recording: Recording, seed: int, advance: Advance | None = None) -> Examples:
    """A calm night in pieces, each with one long fall laid over it.

    A model that knows only dips expects a bounce.
    """
    rng = np.random.default_rng([seed, *recording.name.encode()])
    pieces = []
    for start in range(0, len(recording), PIECE_S):
        spo2, pulse = (values[start : start + PIECE_S] for values in (recording.spo2, recording.pulse))
        depths = np.array([0, 0, *sorted(rng.uniform(10, 35) * rng.uniform(0.3, 1, 2)), 0])
        falls_s = np.diff(depths[1:4]) / rng.uniform(*FALL_POINTS_PER_S, 2)  # it speeds up or slows down
        seconds = np.cumsum([0, rng.uniform(60, 400), *falls_s, rng.uniform(20, 70)])
        fall = np.interp(np.arange(len(spo2)), seconds, depths)
        pairs = zip((spo2 - fall).round().tolist(), (pulse + rng.random() * fall).tolist(), strict=True)
        readings = (Reading(second, *pair) for second, pair in enumerate(pairs))
        pieces.append(examples_of(source, recording.person, readings, LONG_EVERY_S)[2:])
        if advance:
            advance(len(spo2))
    return Examples(source, recording.person, *map(np.concatenate, zip(*pieces, strict=True)))


def virtual(
    source: str, person: Person, scenario: Scenario, seed: int, advance: Advance | None = None
) -> Examples:
    rng = np.random.default_rng([seed, *person.name.encode()])
    if rng.random() < QUICK:
        person = replace(person, lung_volume_l=rng.uniform(1.5, 3.5), o2_store_l=rng.uniform(1, 3))
    patient = virtual_patient(person, scenario, seed)
    absent = [*WAVEFORM] * (rng.random() < NO_WAVEFORM) + ["pulse", *WAVEFORM] * (rng.random() < NO_PULSE)
    prescription = person.prescription
    if rng.random() < FIXED_FLOW:
        flow_lpm = person.prescribed_flow * rng.uniform(0.5, 2.5)
        prescription = Prescription(person.target_low, person.target_high, flow_lpm, flow_lpm, flow_lpm)
    blanks: dict[str, Any] = dict.fromkeys(absent)
    readings = (
        seen._replace(**blanks) for seen in _steered(patient, prescription, scenario.seconds, rng, advance)
    )
    return examples_of(source, person.name, readings, LONG_EVERY_S)


def _steered(
    patient: Patient, p: Prescription, seconds: int, rng: np.random.Generator, advance: Advance | None
) -> Iterator[Reading]:
    """Under the PID alone, plus random steps of flow.

    Without the steps, flow would rise only when SpO2 falls, and the model would learn that oxygen lowers it.
    """
    controller, flow_lpm = Controller(p, forecast=False), p.prescribed_flow
    size_lpm, dither_lpm = rng.choice(DITHERS_LPM), 0.0
    for _ in ticks(seconds, advance):
        reading = patient.step(flow_lpm).reading
        decision = controller.step(reading._replace(flow=None))
        yield reading._replace(spo2=decision.spo2, pulse=decision.pulse, flow=flow_lpm)
        if rng.random() < 1 / DITHER_S:
            dither_lpm = size_lpm * rng.uniform(-1, 1)
        flow_lpm = min(max(decision.flow + dither_lpm, p.min_flow), p.max_flow)
