"""The cost of a control step, as a ratio to one bare scikit-learn predict in the same run.

`python -m benchmarks.step 30` also steps through 30 days, to show that cost and memory stay flat.
"""

import resource
import sys
from collections.abc import Callable
from time import process_time

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor

from models.features import NAMES
from oxyloop import Controller, Reading
from oxyloop.terminal import print_table, progress
from sim.scenario import load_scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

DAY_S = 86400
ROUNDS, CALLS = 12, 1000


def stepper(readings: list[Reading], forecast: bool) -> Callable[[], object]:
    controller = Controller(Person().prescription, forecast=forecast)
    seconds = iter(range(10**9))

    def step() -> object:
        second = next(seconds)
        return controller.step(Reading(second, *readings[second % len(readings)][1:]))

    return step


def microseconds(work: Callable[[], object], calls: int) -> float:
    start = process_time()
    for _ in range(calls):
        work()
    return 1e6 * (process_time() - start) / calls


def main() -> None:
    patient = virtual_patient(Person(), load_scenario("chores"), seed=1)
    readings = [patient.step(2.5).reading._replace(flow=None) for _ in range(3600)]
    rows = np.random.default_rng(0).normal(size=(500, len(NAMES)))
    trees = GradientBoostingRegressor().fit(rows, rows.sum(axis=1))
    works = {
        "GradientBoostingRegressor().predict, one row": lambda: trees.predict(rows[:1]),
        "Controller.step": stepper(readings, True),
        "Controller.step, forecast=False": stepper(readings, False),
    }
    # By turns, so that a busy machine slows all alike.
    costs = np.median([[microseconds(work, CALLS) for work in works.values()] for _ in range(ROUNDS)], axis=0)
    print_table(
        ["", "CPU, µs", "Ratio"],
        [[name, f"{cost:.0f}", f"{cost / costs[0]:.2f}"] for name, cost in zip(works, costs, strict=True)],
    )
    days, step, table = int(sys.argv[1]) if sys.argv[1:] else 3, stepper(readings, True), []
    with progress("Days", days) as advance:
        for day in range(1, days + 1):
            cost = microseconds(step, DAY_S)
            memory_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            table.append([str(day), f"{cost:.0f}", f"{memory_mib:.1f}"])
            advance(1)
    print_table(["Day", "Step, µs", "Peak memory, MiB"], table)


if __name__ == "__main__":
    main()
