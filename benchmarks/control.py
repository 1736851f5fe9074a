"""Missed time beside a well-tuned textbook PID, and a search for sustained oscillation.

Missed time is time under the band that the greatest flow would have prevented, plus time over it on more
than the least flow. The real nights need OXYLOOP_DATA.
"""

import os
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from controller.signs import clip
from controller.step import Controller
from oxyloop.terminal import print_table, progress
from safety.envelope import SLEW_LPM_PER_S
from safety.prescription import Prescription
from safety.reading import Reading
from sim.loop import run, run_fixed
from sim.metrics import HALF_POINT, score
from sim.recordings.patient import RecordedPatient
from sim.recordings.read import read_folder
from sim.scenario import load_scenario
from sim.trace import TraceBuilder
from sim.trials.stability import steady_run
from sim.trials.workers import Task, run_tasks
from sim.virtual.cohorts import draw_cohort
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

SEED, PATIENTS, HOUR_S = 7, 60, 3600
SCENARIOS = "chores", "walk", "rem", "apnoea", "decline"
ARMS = "Fixed flow", "Textbook PID", "forecast=False", "oxyloop"
SWEEP = list(product((15, 25, 35, 45), (40, 100, 280), (2, 3.5), (86, 90), (True, False)))


class Textbook:
    """The gains that did best on the independent bench of docs/control.md."""

    def __init__(self, prescription: Prescription) -> None:
        self.limits = prescription.min_flow, prescription.max_flow
        self.flow = self.integral = prescription.prescribed_flow
        self.error = self.usual_error = 0.0

    def follow(self, reading: Reading) -> None:
        if reading.spo2 and not reading.flags:
            self.error += (90.65 - reading.spo2 - self.error) / 5.3
            self.usual_error += (self.error - self.usual_error) / 15
            self.integral = clip(self.integral + 0.019 * self.error, *self.limits)
            wanted = self.integral + 0.9 * self.error + 0.18 * (self.error - self.usual_error)
            self.flow += clip(clip(wanted, *self.limits) - self.flow, -SLEW_LPM_PER_S, SLEW_LPM_PER_S)


def compare(patient, p, seconds, advance=None):
    pid, body, textbook = Textbook(p), patient(), TraceBuilder()
    for _ in range(seconds):
        sao2, reading, _ = body.step(pid.flow)
        pid.follow(reading)
        textbook.add_fixed(sao2, reading, pid.flow)
    traces = [run_fixed(patient(), p.prescribed_flow, seconds), textbook.finish()]
    traces += [run(patient(), Controller(p, forecast), seconds) for forecast in (False, True)]
    low = p.target_low - HALF_POINT
    within_reach = run_fixed(patient(), p.max_flow, seconds).sao2 >= low
    rows = []
    for trace in traces:
        scores = score(trace, p)
        under = 100 * np.sum((trace.sao2 < low) & within_reach) / scores["valid_s"]
        others = "excess_percent", "under_85_percent", "mean_flow_lpm", "travel_lpm_per_min"
        rows.append([under + scores["excess_percent"], under, *(scores[name] for name in others)])
    return rows


def virtual(delays_s, averagings_s):
    rng = np.random.default_rng(SEED)
    for index, person in enumerate(draw_cohort("mixed", PATIENTS, SEED)):
        oximeter = {"delay_s": rng.uniform(*delays_s), "averaging_s": rng.uniform(*averagings_s)}
        person = replace(person, bias_points=0, skin_points=0, **oximeter)
        scenario = load_scenario(SCENARIOS[index * len(SCENARIOS) // PATIENTS])
        patient = partial(virtual_patient, person, scenario, SEED)
        yield Task(partial(compare, patient, person.prescription, HOUR_S), HOUR_S)


def nights(folder):
    p = Person().prescription
    for night in read_folder(folder):
        if night.name.startswith("D"):
            patient = partial(RecordedPatient, night, p.prescribed_flow)
            yield Task(partial(compare, patient, p, len(night)), len(night))


def late_swing(case, advance=None):
    """The standard deviation of each 20 minutes in the second and third hours."""
    return steady_run(*case, seconds=3 * HOUR_S)[HOUR_S:].reshape(6, -1).std(axis=1)


def results(title, tasks):
    with progress(title, sum(task.seconds for task in tasks)) as advance:
        return np.array(list(run_tasks(tasks, advance)))


def main() -> None:
    groups = {"Delay 10-30 s": virtual((10, 30), (2, 10)), "Delay 25-45 s": virtual((25, 45), (6, 14))}
    if data := os.environ.get("OXYLOOP_DATA"):
        groups["Real nights"] = nights(Path(data) / "nights")
    for title, tasks in groups.items():
        means = results(title, list(tasks)).mean(axis=0)
        rows = [
            [arm, *(f"{value:.2f}" for value in (row[0] / means[1, 0], *row))]
            for arm, row in zip(ARMS, means, strict=True)
        ]
        print_table([title, "Ratio", "Missed %", "Under", "Over", "Under 85", "L/min", "Travel"], rows)
    swings = results("Stability", [Task(partial(late_swing, case), 3 * HOUR_S) for case in SWEEP])
    worst = np.argsort(-swings.max(axis=1))[:5]
    print_table(
        ["Delay, lag, points per L/min, start, forecast", "SD in each 20 min after the first hour"],
        [[str(SWEEP[case]), " ".join(f"{sd:.2f}" for sd in swings[case])] for case in worst],
    )


if __name__ == "__main__":
    main()
