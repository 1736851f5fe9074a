"""The simulator's speed on one core, in CPU time. With --long, also at ten times the size."""

import sys
from time import process_time

from oxyloop.terminal import print_table
from sim.loop import run
from sim.scenario import DAY_S, load_scenario
from sim.trials.arms import Arm, controller_for
from sim.virtual.cohorts import draw_cohort
from sim.virtual.patient import virtual_patient
from sim.virtual.person import stack
from sim.virtual.ward import Ward

SEED = 11


def cohort(count, seconds):
    people = draw_cohort("mixed", count, SEED)
    flows, started = stack(people).prescribed_flow, process_time()
    ward = Ward(people, load_scenario("chores").lasting(seconds), SEED)
    for _ in range(seconds):
        ward.step(flows)
    rate = count * seconds / (process_time() - started)
    return f"{count:,} patients for {seconds:,} s", f"{rate:,.0f} patient-seconds a second", "at least 50,000"


def closed_loop(days):
    (person,), scenario = draw_cohort("copd", 1, SEED), load_scenario("day").lasting(days * DAY_S)
    started = process_time()
    run(virtual_patient(person, scenario, SEED), controller_for(Arm.FULL, person), scenario.seconds)
    return (
        f"Full controller, {days} d",
        f"{(process_time() - started) / days:.1f} s a patient-day",
        "at most 30",
    )


if __name__ == "__main__":
    rows = [cohort(20, 3600), cohort(200, 3600), closed_loop(1)]
    if "--long" in sys.argv:
        rows += [cohort(2000, 3600), cohort(200, 36_000), closed_loop(10)]
    print_table(("Run", "Measured", "Goal"), rows)
