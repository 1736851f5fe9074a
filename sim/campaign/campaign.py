"""The whole campaign: its runs, what they add up to, and whether the product passed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from math import inf
from statistics import fmean, median
from string import digits
from typing import Any

from safety.alarm_table import HOUR_S
from sim.campaign import faults, living
from sim.campaign.faults import Case, Verdict
from sim.campaign.living import Night
from sim.faults import FAULTS, FaultKind
from sim.loop import Advance
from sim.metrics import NIGHT_S
from sim.recordings.recording import Recording
from sim.scenario import Scenario, load_scenario
from sim.trials.workers import Task, run_tasks
from sim.virtual.cohorts import draw_cohort

FORMAT = 1
MOST_SILENT_EXCESS_S = 60
MOST_ALARMS_A_NIGHT = 1
HOURS_PER_SLEEPER = 50
OVER_READ_IN = "chores", "walk", "rem"
STABLE, AWAKE = "stable cohort asleep", "stable cohort by day"
AWAKE_S = 4 * HOUR_S
Figures = dict[str, Any]


class Campaign:
    """`hours` are those with faults. For each 50 of them, one patient also lives without."""

    def __init__(
        self, scenarios: Mapping[str, Scenario], hours: float, seed: int, recordings: Sequence[Recording] = ()
    ) -> None:
        self.seed, self.scenarios, self.recordings = seed, list(scenarios), recordings
        self.cases = faults.plan(scenarios, hours, seed)
        people = draw_cohort("mixed", int(hours // HOURS_PER_SLEEPER), seed)
        night, awake = load_scenario("night"), load_scenario("day").lasting(AWAKE_S)
        days = [load_scenario(OVER_READ_IN[place % len(OVER_READ_IN)]) for place in range(len(people))]
        self.tasks = (
            [Task(partial(faults.judge, case), case.scenario.seconds) for case in self.cases],
            [Task(partial(living.virtual_night, person, night, seed), night.seconds) for person in people],
            [Task(partial(living.virtual_night, person, awake, seed), awake.seconds) for person in people],
            [Task(partial(living.recorded_night, each), len(each)) for each in recordings],
            [
                Task(partial(living.over_reading, person, day, seed), len(living.OXIMETERS) * day.seconds)
                for person, day in zip(people, days, strict=True)
            ],
        )
        self.seconds = sum(task.seconds for part in self.tasks for task in part)

    def run(self, advance: Advance, jobs: int | None = None, scheduler: str | None = None) -> Figures:
        done = iter(list(run_tasks([task for part in self.tasks for task in part], advance, jobs, scheduler)))
        verdicts, asleep, awake, recorded, days = (list(islice(done, len(part))) for part in self.tasks)
        sleepers: dict[str, list[Night]] = {STABLE: asleep, AWAKE: awake} if asleep else {}
        for recording, night in zip(self.recordings, recorded, strict=True):
            sleepers.setdefault(f"recorded {recording.name.rstrip(digits)}".strip(), []).append(night)
        runs = list(zip(self.cases, verdicts, strict=True))
        singles = [run for run in runs if len(run[0].faults) == 1]
        figures = {
            "format": FORMAT,
            "simulated": True,
            "seed": self.seed,
            "scenarios": self.scenarios,
            "hours": sum(case.scenario.seconds for case in self.cases) / HOUR_S,
            "single_runs": len(singles),
            "pair_runs": len(runs) - len(singles),
            "every_fault_in_every_scenario": len(singles) == len(FaultKind) * len(self.scenarios),
            "broken": dict(
                sum((each.broken for each in verdicts + asleep + awake + recorded), Counter[str]())
            ),
            "faults": {
                kind: _alone(kind, own)
                for kind in FaultKind
                if (own := [verdict for case, verdict in singles if case.faults[0].kind is kind])
            },
            "true_oximeter": _harm([run for run in runs if not _over_reads(run[0])]),
            "over_reading_oximeter": _harm([run for run in runs if _over_reads(run[0])]),
            "nights": {name: _nights(nights) for name, nights in sleepers.items()},
            "over_reading": {
                name: {key: fmean(day[name][key] for day in days) for key in row}
                for name, row in (days[0] if days else {}).items()
            },
        }
        return figures | {"failures": failures(figures)}


def failures(figures: Figures) -> list[str]:
    found = [f"{promise}: broken for {seconds} s" for promise, seconds in figures["broken"].items()]
    found += [
        f"{run['name']}: {run['silent_excess_s']} s longer under 85 % than on fixed flow, with no alarm"
        for run in figures["true_oximeter"]["over_the_limit"]
    ]
    if stable := figures["nights"].get(STABLE):
        if stable["per_night"] > MOST_ALARMS_A_NIGHT:
            found.append(f"{stable['per_night']:.1f} audible alarms a night in the stable cohort")
        if stable["unalarmed"]:
            found.append(f"{stable['unalarmed']} sustained desaturations at night had no alarm")
    return found


def _over_reads(case: Case) -> bool:
    return any(fault.kind is FaultKind.BIAS for fault in case.faults)


def _alone(kind: FaultKind, verdicts: list[Verdict]) -> Figures:
    """Runs in which the fault's alarm was already on say nothing of its delay."""
    delays_s = [each.alarm_delay_s for each in verdicts if each.alarm_delay_s is not None]
    alarmed_s = [delay_s for delay_s in delays_s if delay_s < inf]
    return {
        "group": FAULTS[kind].group,
        "alarms": faults.ALARMS[kind],
        "runs": len(delays_s),
        "alarmed": len(alarmed_s),
        "median_delay_s": median(alarmed_s) if alarmed_s else None,
        "longest_delay_s": max(alarmed_s, default=None),
        "silent_excess_s": max(each.silent_excess_s for each in verdicts),
    }


def _harm(runs: list[tuple[Case, Verdict]]) -> Figures:
    return {
        "runs": len(runs),
        "silent_excess_s": max((verdict.silent_excess_s for _, verdict in runs), default=0),
        "desaturations": sum(verdict.desaturations for _, verdict in runs),
        "unalarmed": sum(verdict.unalarmed for _, verdict in runs),
        "over_the_limit": [
            {"name": _name(case), "silent_excess_s": verdict.silent_excess_s}
            for case, verdict in runs
            if verdict.silent_excess_s > MOST_SILENT_EXCESS_S
        ],
    }


def _name(case: Case) -> str:
    kinds = " and ".join(fault.kind for fault in case.faults)
    return f"{case.person.name} in {case.scenario_name} with {kinds}"


def _nights(nights: list[Night]) -> Figures:
    alarms = sum((night.alarms for night in nights), Counter[str]())
    rates = [night.alarms.total() * NIGHT_S / night.seconds for night in nights]
    return {
        "nights": len(nights),
        "per_night": fmean(rates),
        "median_per_night": median(rates),
        "most_per_night": max(rates),
        "alarms": dict(alarms.most_common()),
        "desaturations": sum(night.desaturations for night in nights),
        "unalarmed": sum(night.unalarmed for night in nights),
    }
