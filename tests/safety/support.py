"""A bedside for safety tests: the guard, a control law that the test plays, and the oracle on every step."""

from dataclasses import replace

from safety.events import Event, EventKind
from safety.guard import Guard
from safety.prescription import Prescription
from safety.reading import Reading
from sim.campaign.oracle import Oracle

USUAL = Prescription(target_low=88, target_high=92, prescribed_flow=2.0, min_flow=0.5, max_flow=5.0)
HOLD, LIVE = object(), object()


class Bed:
    """The law asks for the present flow, and the pulse wavers between 80 and 81, unless told otherwise."""

    def __init__(self, need_history=(), **changes):
        prescription = replace(USUAL, **changes)
        self.guard, self.oracle = Guard.start(prescription, list(need_history)), Oracle(prescription)
        self.time, self.steps, self.last = 0.0, 0, None

    def step(self, spo2=90, pulse=LIVE, want=HOLD, dt=1, forecast=None, **fields):
        self.time += dt
        self.steps += 1
        reading = Reading(self.time, spo2, 80 + self.steps % 2 if pulse is LIVE else pulse)._replace(**fields)
        self.guard.observe(reading)
        self.last = self.guard.decide(self.flow if want is HOLD else want, forecast)
        assert not self.oracle.check(reading, self.last), self.last
        return self.last

    def run(self, steps, spo2=90, **given):
        return [self.step(spo2, **given) for _ in range(steps)]

    def flows(self, steps, spo2=90, **given):
        return [decision.flow for decision in self.run(steps, spo2, **given)]

    def until(self, happened, spo2=90, limit=4000, **given):
        """How many steps it takes, or None."""
        return next((n for n in range(1, limit + 1) if happened(self.step(spo2, **given))), None)

    def until_alarm(self, code, spo2=90, **given):
        return self.until(lambda _: code in self.alarms, spo2, **given)

    def until_clear(self, code, spo2=90, **given):
        return self.until(lambda _: code not in self.alarms, spo2, **given)

    def until_mode(self, mode, spo2=90, **given):
        return self.until(lambda decision: decision.mode == mode, spo2, **given)

    def until_flow(self, flow, spo2=90, **given):
        return self.until(lambda decision: abs(decision.flow - flow) < 1e-9, spo2, **given)

    def send(self, kind, **carried):
        event = Event(EventKind(kind), **carried)
        self.guard.apply(event)
        self.oracle.apply(event)

    def prescribe(self, **changes):
        self.send("prescription", prescription=replace(self.guard.prescription, **changes))

    @property
    def flow(self):
        return self.guard.envelope.flow_lpm

    @property
    def alarms(self):
        return dict(self.last.alarms)


def settled(flow=2.0, spo2=90, **changes):
    """A trusted signal, and a flow that has been steady for a while."""
    bed = Bed(**changes)
    bed.run(80, spo2, want=flow)
    assert bed.flow == flow
    return bed
