"""One patient in one scenario, under each arm of the trial."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from controller.step import Controller
from models.forecaster import Forecaster
from sim.faults import Fault, FaultyForecaster
from sim.loop import Advance, run, run_fixed
from sim.metrics import score
from sim.scenario import Scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person
from sim.world import Array

EXCERPT_S = 1800


class Arm(StrEnum):
    FIXED = "fixed_flow"
    PID = "pid"
    FULL = "full"


class Excerpt(NamedTuple):
    """The half hour around the lowest SaO2 under the full controller."""

    start_s: int
    sao2: dict[Arm, Array]
    flow: dict[Arm, Array]


class Outcome(NamedTuple):
    scores: dict[Arm, dict[str, float]]
    excerpt: Excerpt


def controller_for(
    arm: Arm, person: Person, model: Path | None = None, faults: Sequence[Fault] = ()
) -> Controller:
    forecaster = FaultyForecaster(Forecaster(model), faults) if arm is Arm.FULL else False
    return Controller(person.prescription, forecast=forecaster)


def run_arms(
    person: Person, scenario: Scenario, seed: int, model: Path | None = None, advance: Advance | None = None
) -> Outcome:
    scores, sao2, flow = {}, {}, {}
    faults = [fault.as_fault() for fault in scenario.faults]
    for arm in Arm.FULL, Arm.PID, Arm.FIXED:
        patient = virtual_patient(person, scenario, seed)
        if arm is Arm.FIXED:
            trace = run_fixed(patient, person.prescribed_flow, scenario.seconds, advance)
        else:
            trace = run(patient, controller_for(arm, person, model, faults), scenario.seconds, advance)
        if arm is Arm.FULL:
            start_s = max(0, min(int(trace.sao2.argmin()) - EXCERPT_S // 2, len(trace) - EXCERPT_S))
        sao2[arm], flow[arm] = np.array([trace.sao2, trace.flow])[:, start_s : start_s + EXCERPT_S].copy()
        rise_mmhg = float(trace.paco2.max() - trace.paco2[0])
        scores[arm] = score(trace, person.prescription) | {"paco2_rise_mmhg": rise_mmhg}
    return Outcome({arm: scores[arm] for arm in Arm}, Excerpt(start_s, sao2, flow))
