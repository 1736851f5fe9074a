"""CPU time of each study on generated input of two sizes, ten times apart."""

import time
from collections.abc import Callable

import numpy as np
from threadpoolctl import threadpool_limits

from oxyloop.studies import status
from oxyloop.studies.early_warning.reduce import beats_from_pulse
from oxyloop.studies.early_warning.variability import by_hour, by_window
from oxyloop.studies.lung.cases import published_cases
from oxyloop.studies.screening import study as screening
from oxyloop.studies.screening.subjects import Subjects

RANDOM = np.random.default_rng(0)


def quietly(_: float) -> None:
    pass


def screen(people: int) -> object:
    features = RANDOM.normal(size=(people, 5))
    obstructed = features[:, 0] + RANDOM.normal(size=people) > 1.3
    return screening.run(Subjects(np.arange(people), obstructed, features, []), quietly, folds=3)


def grow(readings: int) -> object:
    values = RANDOM.normal([93, 75], [4, 18], (readings, 2)).round()
    return status.run(status.Vitals(np.arange(readings) % 50, values), 88, quietly)


def beats(days: int) -> object:
    seconds = days * 86400
    return by_hour(by_window(beats_from_pulse(RANDOM.normal(80, 3, seconds)), seconds))


def lungs(cases: int) -> object:
    return published_cases(cases, RANDOM, quietly)


def main() -> None:
    jobs: list[tuple[str, Callable[[int], object], int]] = [
        ("screening in 3 folds, people", screen, 500),
        ("status, readings", grow, 20_000),
        ("early-warning features, days", beats, 2),
        ("lung, cases generated", lungs, 1000),
    ]
    with threadpool_limits(1):
        for name, job, small in jobs:
            for size in (small, 10 * small):
                start = time.process_time()
                job(size)
                print(f"{name:32}{size:>9,}{time.process_time() - start:7.1f} s")


if __name__ == "__main__":
    main()
