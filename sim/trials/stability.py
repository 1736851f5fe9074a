"""A patient with no disturbance but the oximeter's noise, in whom any lasting swing is the loop's own."""

import numpy as np

from controller.step import Controller
from sim.loop import run
from sim.recordings.patient import RecordedPatient, Response
from sim.recordings.recording import Recording
from sim.virtual.person import Person
from sim.world import Array

POINTS_PER_GAIN = 20  # at 90 %
NOISE_POINTS = 0.25


def steady_run(
    delay_s: float, lag_s: float, points_per_lpm: float, start_spo2: float, forecast: bool, seconds: int
) -> Array:
    """Saturation each second."""
    rng, prescription = np.random.default_rng(0), Person().prescription
    spo2, pulse = rng.normal(start_spo2, NOISE_POINTS, seconds), rng.normal(80, 1, seconds)
    recording = Recording("steady", "steady", spo2, pulse, np.full(seconds, np.nan))
    response = Response(delay_s, lag_s, points_per_lpm / POINTS_PER_GAIN)
    patient = RecordedPatient(recording, prescription.prescribed_flow, response)
    return run(patient, Controller(prescription, forecast), seconds).sao2
