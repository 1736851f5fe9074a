"""Patients with their supply and oximeter, stepped together as arrays, or one alone as plain floats."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sim.scenario import Scenario
from sim.virtual.blood import Values
from sim.virtual.body import Body, Demand
from sim.virtual.course import Course
from sim.virtual.oximeter import Finger, Oximeter
from sim.virtual.person import Person, stack
from sim.virtual.supply import Valve, at_least, at_most, purity_percent

BPM_PER_POINT = 0.6  # hypoxaemia quickens the pulse
MOST_HYPOXIC_BPM = 15.0
DEMAND_FIELDS = len(Demand._fields)
SEEN = np.array([1.0, np.nan])


class Vitals(NamedTuple):
    sao2: Values
    paco2: Values
    spo2: Values
    """NaN while the signal is lost, as is the pulse."""
    pulse: Values
    flow_lpm: Values
    """As delivered."""
    purity_percent: Values
    true_pulse: Values
    demand: Demand
    finger: Finger


class Ward:
    """A scenario's device faults are not applied here: `virtual_patient` adds them."""

    def __init__(self, people: Person | Sequence[Person], scenario: Scenario, seed: int = 0) -> None:
        if isinstance(people, Person):
            self._person, self._seconds = people, _alone(Course(people, scenario, seed))
        else:
            self._person = stack(people)
            self._seconds = _together([Course(person, scenario, seed) for person in people])
        self.body = Body(self._person)
        self._valve = Valve(self._person)
        self._oximeter = Oximeter(self._person, self.body.sao2)

    def step(self, flows_lpm: Values) -> Vitals:
        second, body = next(self._seconds), self.body
        demand, finger = Demand._make(second[:DEMAND_FIELDS]), Finger._make(second[DEMAND_FIELDS:])
        flow_lpm = self._valve.step(flows_lpm)
        purity = purity_percent(self._person, flow_lpm)
        body.breathe(demand, flow_lpm, purity)
        seen = SEEN[np.int64(finger.lost)]
        spo2 = self._oximeter.step(body.sao2, finger) * seen
        hypoxic = BPM_PER_POINT * (body.resting_sao2 - self._oximeter.finger_sao2)
        pulse = finger.pulse_bpm + at_least(at_most(hypoxic, MOST_HYPOXIC_BPM), -MOST_HYPOXIC_BPM)
        shown = (pulse + finger.pulse_error_bpm + 0.5) // 1.0 * seen
        return Vitals(body.sao2, body.paco2, spo2, shown, flow_lpm, purity, pulse, demand, finger)


def _alone(course: Course) -> Iterator[Values]:
    while True:
        yield from course.next_block().tolist()


def _together(courses: list[Course]) -> Iterator[Values]:
    while True:
        yield from np.stack([course.next_block() for course in courses], axis=-1)
