"""Which faults befall whom, and how each run is judged."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from models.forecaster import Forecaster
from safety.alarm_table import HOUR_S, AlarmCode
from sim.campaign.watch import alarm_delay_s, silent_excess_s, under_85, watch
from sim.faults import FAULTS, Fault, FaultKind, Faulty, FaultyForecaster
from sim.loop import Advance, run_fixed
from sim.scenario import Bout, Scenario
from sim.virtual.cohorts import draw_cohort
from sim.virtual.patient import VirtualPatient
from sim.virtual.person import Person

LONGEST_RUN_S = 2 * HOUR_S
START_SHARE = 0.1, 0.6
DURATION_SHARE = 0.25, 0.35
SECOND_FAULT_WITHIN_S = 120
OVER_READING_POINTS = 2, 4

_LOST = AlarmCode.SIGNAL_LOST, AlarmCode.SIGNAL_LOST_AT_RISK
_BY_GROUP = {
    "sensor": _LOST,
    "bus": _LOST,
    "valve": (AlarmCode.FLOW_MISMATCH,),
    "concentrator": (AlarmCode.LOW_PURITY,),
    "model": (AlarmCode.FORECAST_DROPPED,),
    "clock": (AlarmCode.CLOCK_FAULT,),
}
# The alarms that name each fault. Nothing the controller measures can show those that have none.
ALARMS: dict[FaultKind, tuple[AlarmCode, ...]] = {
    kind: _BY_GROUP[FAULTS[kind].group] for kind in FaultKind
} | {
    FaultKind.STUCK_HIGH: (AlarmCode.STUCK_AT_100,),
    FaultKind.LOW_BATTERY: (AlarmCode.LOW_BATTERY,),
    FaultKind.VALVE_SILENT: (AlarmCode.VALVE_SILENT,),
    FaultKind.CONCENTRATOR_OFF: (AlarmCode.FLOW_MISMATCH,),
    FaultKind.BIAS: (),
    FaultKind.NOISE: (),
    FaultKind.LEAK: (),
}
# Fixed flow has no oximeter, valve, model or clock to fail.
OF_THE_SUPPLY = {FaultKind.KINK, FaultKind.LEAK} | {k for k in FaultKind if FAULTS[k].group == "concentrator"}


class Excerpt(Scenario):
    """A stretch of a scenario, so that a fault may meet the fifth day of a flare without the four before."""

    whole: Scenario
    from_s: int

    def bouts(self, seed: list[int]) -> list[Bout]:
        return [
            bout._replace(start_s=bout.start_s - self.from_s, end_s=bout.end_s - self.from_s)
            for bout in self.whole.bouts(seed)
        ]


def excerpt(whole: Scenario, dice: random.Random) -> Excerpt:
    seconds = min(whole.seconds, LONGEST_RUN_S)
    from_s = dice.randint(0, whole.seconds - seconds)
    faults = tuple(fault.model_copy(update={"start": fault.start - from_s}) for fault in whole.faults)
    return Excerpt.model_construct(seconds=seconds, faults=faults, whole=whole, from_s=from_s)


class Case(NamedTuple):
    person: Person
    scenario_name: str
    scenario: Scenario
    faults: tuple[Fault, ...]
    seed: int


class Verdict(NamedTuple):
    broken: Counter[str]
    alarm_delay_s: float | None
    """Of the first fault."""
    silent_excess_s: int
    desaturations: int
    unalarmed: int


def plan(scenarios: Mapping[str, Scenario], hours: float, seed: int) -> list[Case]:
    """Each fault alone in each scenario, as far as half of the hours go, and then random pairs."""
    dice, runs, planned_s = random.Random(seed), [], 0
    singles = _singles(list(scenarios))
    while planned_s < hours * HOUR_S:
        single = next(singles, None) if planned_s < hours * HOUR_S / 2 else None
        name, kinds = single or (dice.choice(list(scenarios)), dice.sample(list(FaultKind), 2))
        stretch = excerpt(scenarios[name], dice)
        runs.append((name, stretch, _faults(kinds, stretch.seconds, dice)))
        planned_s += stretch.seconds
    # Over-reading is one of the faults, so every other oximeter is true.
    people = [replace(each, bias_points=0, skin_points=0) for each in draw_cohort("mixed", len(runs), seed)]
    return [Case(person, *run, seed) for person, run in zip(people, runs, strict=True)]


def _singles(names: list[str]) -> Iterator[tuple[str, list[FaultKind]]]:
    """Staggered, so that a short campaign still meets many faults and many scenarios."""
    for shift in range(len(names)):
        for place, kind in zip(count(shift), FaultKind):
            yield names[place % len(names)], [kind]


def _faults(kinds: list[FaultKind], seconds: int, dice: random.Random) -> tuple[Fault, ...]:
    start_s, faults = round(seconds * dice.uniform(*START_SHARE)), []
    for kind in kinds:
        size = dice.randint(*OVER_READING_POINTS) if kind is FaultKind.BIAS else None
        faults.append(Fault(kind, start_s, round(seconds * dice.uniform(*DURATION_SHARE)), size))
        start_s += dice.randint(0, SECOND_FAULT_WITHIN_S)
    return tuple(faults)


def judge(case: Case, advance: Advance | None = None) -> Verdict:
    person, scenario, first = case.person, case.scenario, case.faults[0]
    faults = [*(fault.as_fault() for fault in scenario.faults), *case.faults]
    patient = Faulty(VirtualPatient(person, scenario, case.seed), faults)
    seen = watch(
        patient, person.prescription, FaultyForecaster(Forecaster(), faults), scenario.seconds, advance
    )
    excess_s = 0
    if (silently_low := seen.silently_low()).any():
        supply = [fault for fault in faults if fault.kind in OF_THE_SUPPLY]
        twin = Faulty(VirtualPatient(person, scenario, case.seed), supply)
        seconds = int(silently_low.nonzero()[0][-1]) + 1  # no later second can add to the excess
        fixed = run_fixed(twin, person.prescribed_flow, seconds)
        excess_s = silent_excess_s(silently_low[:seconds], under_85(fixed.sao2))
    delay_s = alarm_delay_s(seen.trace, ALARMS[first.kind], first.start_s, first.start_s + first.duration_s)
    return Verdict(seen.broken, delay_s, excess_s, *seen.desaturations())
