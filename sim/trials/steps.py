"""How a controller answers a step in its target, in the terms asked of closed-loop medical controllers."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from safety.events import Event, EventKind
from safety.prescription import HIGHEST_TARGET_PERCENT, LOWEST_TARGET_PERCENT, Prescription
from sim.loop import Advance, run
from sim.scenario import Scenario
from sim.trials.arms import Arm, controller_for
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person
from sim.world import Array

STAGE_S = 1200
STEADY_S = 300  # the end of a stage, over which its level is taken
SHIFT_POINTS = 2  # either side of the patient's own band
SETTLED_POINTS = 1.0
CONTROLLED = Arm.PID, Arm.FULL
DIRECTIONS = "up", "down"
SECONDS = len(CONTROLLED) * 3 * STAGE_S
STILL = Scenario.model_validate({"duration": f"{3 * STAGE_S} s"})


class Response(NamedTuple):
    """On true SaO2."""

    response_s: float
    """To 90 % of the change. The whole stage, if the level moved by under a point."""
    settling_s: float
    """Until it stays within a point of its final level."""
    overshoot_points: float
    steady_error_points: float
    """How far the final level is from the middle of the band."""


def measure(before: float, sao2: Array, target: float) -> Response:
    final = float(sao2[-STEADY_S:].mean())
    beyond = (sao2 - final) * (1 if target >= before else -1)
    change = abs(final - before)
    unsettled = np.flatnonzero(abs(beyond) > SETTLED_POINTS)
    return Response(
        response_s=int(np.argmax(beyond >= -0.1 * change)) if change >= SETTLED_POINTS else len(sao2),
        settling_s=int(unsettled[-1]) + 1 if unsettled.size else 0,
        overshoot_points=max(0.0, float(beyond.max())),
        steady_error_points=abs(final - target),
    )


def step_responses(
    person: Person, seed: int, model: Path | None = None, advance: Advance | None = None
) -> dict[tuple[Arm, str], Response]:
    """The patient sits still and the oximeter has no bias, so that all else seen is the loop's doing."""
    still = replace(person, wander=0, mouth_effect=0, signal_steadiness=10, bias_points=0, skin_points=0)
    low, high = (_shifted(person.prescription, points) for points in (-SHIFT_POINTS, SHIFT_POINTS))
    responses = {}
    for arm in CONTROLLED:
        patient, controller = virtual_patient(still, STILL, seed), controller_for(arm, still, model)
        level = 0.0
        for direction, band in zip((None, *DIRECTIONS), (low, high, low), strict=True):
            controller.apply(Event(EventKind.PRESCRIPTION, prescription=band))
            sao2 = run(patient, controller, STAGE_S, advance).sao2
            if direction:
                responses[arm, direction] = measure(level, sao2, (band.target_low + band.target_high) / 2)
            level = float(sao2[-STEADY_S:].mean())
    return responses


def _shifted(band: Prescription, points: float) -> Prescription:
    points = min(
        max(points, LOWEST_TARGET_PERCENT - band.target_low), HIGHEST_TARGET_PERCENT - band.target_high
    )
    return replace(band, target_low=band.target_low + points, target_high=band.target_high + points)
