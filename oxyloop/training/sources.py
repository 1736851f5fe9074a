"""Who is trained on, how much each source counts, and which scores are reported."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

from models.examples import Examples
from models.features import NAMES
from models.training import Subset
from oxyloop.training import runs
from safety.errors import InputError
from sim.recordings.read import read_folder, read_recording
from sim.recordings.recording import Choices, Recording
from sim.scenario import load_scenario
from sim.trials.workers import Task
from sim.virtual.cohorts import draw_cohort

BIDMC, DIPPING, CALM = "BIDMC", "desaturating nights", "other nights"
INDUCED, OWN = "induced hypoxaemia", "your recordings"
CLOSED, VIRTUAL = "nights in closed loop (simulated)", "virtual patients (simulated)"
SINKING = "nights with long falls added (simulated)"
FALLS = "induced hypoxaemia, until the nadir"
SHARES = {
    BIDMC: 0.03,
    DIPPING: 0.3,
    CALM: 0.04,
    INDUCED: 0.06,
    OWN: 0.2,
    CLOSED: 0.05,
    SINKING: 0.2,
    VIRTUAL: 1.2,
}
PUBLIC_FOLDERS = BIDMC_FOLDER, NIGHTS_FOLDER, INDUCED_FOLDER = "bidmc", "nights", "induced-hypoxaemia"
WORKING_OXIMETERS = ("SpO2 1", "SpO2 2", "SpO2 4", "SpO2 5")
SCENARIOS = ("chores", "walk", "decline", "apnoea", "rem", "chores", "walk", "decline", "cannula_off")


def _whole(source: str, run: Examples) -> np.ndarray:
    return np.full(len(run.now), run.source == source)


def _until_nadir(run: Examples) -> np.ndarray:
    return np.asarray(_whole(INDUCED, run) & (np.arange(len(run.now)) < run.later.argmin()))


def taught(run: Examples) -> np.ndarray:
    """A long fall ends when someone turns the oxygen up. No forecast may count on that before it shows."""
    unseen_rescue = (run.later - run.now > 2) & (run.rows[:, NAMES.index("spo2_30s")] > -3.5)
    return np.asarray(~unseen_rescue | (run.source not in (INDUCED, SINKING)))


SUBSETS: dict[str, Subset] = {source: partial(_whole, source) for source in SHARES} | {FALLS: _until_nadir}


def plan(data: Path | None, own: Sequence[Path], choices: Choices, patients: int, seed: int) -> list[Task]:
    tasks = []
    for source, recording in _recordings(data, own, choices):
        tasks.append(Task(partial(runs.as_recorded, source, recording), len(recording)))
        if source == DIPPING:
            seconds = min(len(recording), runs.CLOSED_LOOP_S)
            tasks.append(Task(partial(runs.in_closed_loop, CLOSED, recording, seed), seconds))
        if source == CALM:
            tasks.append(Task(partial(runs.sinking, SINKING, recording, seed), len(recording)))
    scenarios = cycle([load_scenario(name) for name in SCENARIOS])
    for person, scenario in zip(draw_cohort("mixed", patients, seed), scenarios, strict=False):
        tasks.append(Task(partial(runs.virtual, VIRTUAL, person, scenario, seed), scenario.seconds))
    return tasks


def _recordings(data: Path | None, own: Sequence[Path], choices: Choices) -> Iterator[tuple[str, Recording]]:
    for path in own:
        for recording in read_folder(path, choices) if path.is_dir() else [read_recording(path, choices)]:
            yield OWN, recording
    if data is None:
        return
    present = [name for name in PUBLIC_FOLDERS if (data / name).is_dir()]
    if not present:
        raise InputError(f"{data} holds none of the folders {', '.join(PUBLIC_FOLDERS)}")
    if BIDMC_FOLDER in present:
        yield from ((BIDMC, recording) for recording in read_folder(data / BIDMC_FOLDER))
    if NIGHTS_FOLDER in present:
        for night in read_folder(data / NIGHTS_FOLDER):
            yield DIPPING if night.name.startswith("D") else CALM, night
    if INDUCED_FOLDER in present:
        for column in WORKING_OXIMETERS:
            yield from ((INDUCED, each) for each in read_folder(data / INDUCED_FOLDER, Choices(spo2=column)))
