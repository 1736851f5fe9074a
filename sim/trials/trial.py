"""A whole trial: its runs, and what they add up to. The patient is the unit of every statistic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from sim.loop import Advance
from sim.scenario import Scenario
from sim.trials import steps
from sim.trials.arms import Arm, Outcome, run_arms
from sim.trials.workers import Task, run_tasks
from sim.virtual.person import Person
from sim.world import Array

FORMAT = 1
WORST_SHOWN = 3
METRICS = (
    "in_band_percent",
    "under_band_percent",
    "over_band_percent",
    "under_85_percent",
    "min_spo2",
    "mean_spo2",
    "mean_flow_lpm",
    "oxygen_litres",
    "travel_lpm_per_min",
    "paco2_rise_mmhg",
    "alarms_per_night",
)
PAIRS = (Arm.PID, Arm.FIXED), (Arm.FULL, Arm.FIXED), (Arm.FULL, Arm.PID)


@dataclass(frozen=True)
class Trial:
    people: Sequence[Person]
    scenarios: Mapping[str, Scenario]
    seed: int
    model: Path | None = None
    step_response: bool = True

    def tasks(self) -> list[Task]:
        tasks = []
        for person in self.people:
            for place, scenario in enumerate(self.scenarios.values()):
                work = partial(run_arms, person, scenario, self.seed_of(place), self.model)
                tasks.append(Task(work, len(Arm) * scenario.seconds))
            if self.step_response:
                tasks.append(
                    Task(partial(steps.step_responses, person, self.seed, self.model), steps.SECONDS)
                )
        return tasks

    def seed_of(self, place: int) -> int:
        """Each scenario has its own luck."""
        return self.seed + (place << 32)


class Worst(NamedTuple):
    """A patient's worst scenario under the full controller."""

    person: Person
    scenario: str
    outcome: Outcome

    @property
    def badness(self) -> tuple[float, float]:
        scores = self.outcome.scores[Arm.FULL]
        return scores["under_band_percent"], -scores["in_band_percent"]


class Results(NamedTuple):
    trial: Trial
    scores: Array
    """By patient, scenario, arm and metric."""
    responses: list[dict[tuple[Arm, str], steps.Response]]
    worst: list[Worst]


def run_trial(
    trial: Trial, advance: Advance = lambda _: None, jobs: int | None = None, scheduler: str | None = None
) -> Results:
    done = run_tasks(trial.tasks(), advance, jobs, scheduler)
    scores, responses, worst = [], [], list[Worst]()
    for person in trial.people:
        runs = [Worst(person, name, next(done)) for name in trial.scenarios]
        scores.append(
            [[[arm[key] for key in METRICS] for arm in run.outcome.scores.values()] for run in runs]
        )
        worst.append(max(runs, key=lambda run: run.badness))
        worst = sorted(worst, key=lambda run: run.badness, reverse=True)[:WORST_SHOWN]
        if trial.step_response:
            responses.append(next(done))
    next(done, None)  # lets the workers go
    return Results(trial, np.array(scores), responses, worst)


def paired(differences: Array) -> dict[str, float]:
    """The mean and its 95 % interval by Student's t. One patient gives no interval."""
    count, mean = len(differences), float(differences.mean())
    margin = float(stdtrit(count - 1, 0.975) * differences.std(ddof=1) / count**0.5) if count > 1 else nan
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def summary(results: Results) -> dict[str, Any]:
    """Every scenario weighs the same, however long it is."""
    trial, by_patient = results.trial, results.scores.mean(axis=1)
    arms = dict(zip(Arm, by_patient.transpose(1, 2, 0), strict=True))
    return {
        "format": FORMAT,
        "simulated": True,
        "seed": trial.seed,
        "arms": _by_arm(by_patient.mean(axis=0)),
        "differences": {
            f"{arm}_minus_{other}": dict(zip(METRICS, map(paired, arms[arm] - arms[other]), strict=True))
            for arm, other in PAIRS
        },
        "scenarios": {
            name: {"seconds": scenario.seconds, "arms": _by_arm(scores)}
            for (name, scenario), scores in zip(
                trial.scenarios.items(), results.scores.mean(axis=0), strict=True
            )
        },
        "step_response": _step_summary(results.responses) if results.responses else None,
        "worst": [
            {"patient": run.person.name, "scenario": run.scenario, "arms": run.outcome.scores}
            for run in results.worst
        ],
        "patients": [
            {"person": vars(person), "arms": _by_arm(scores)}
            for person, scores in zip(trial.people, by_patient, strict=True)
        ],
    }


def _by_arm(scores: Array) -> dict[Arm, dict[str, float]]:
    return {arm: dict(zip(METRICS, row, strict=True)) for arm, row in zip(Arm, scores.tolist(), strict=True)}


def _step_summary(responses: list[dict[tuple[Arm, str], steps.Response]]) -> dict[Arm, Any]:
    def spread(arm: Arm, direction: str) -> dict[str, dict[str, float]]:
        columns = np.array([each[arm, direction] for each in responses]).T
        return {
            name: {"median": float(np.median(column)), "worst": float(column.max())}
            for name, column in zip(steps.Response._fields, columns, strict=True)
        }

    return {arm: {way: spread(arm, way) for way in steps.DIRECTIONS} for arm in steps.CONTROLLED}
