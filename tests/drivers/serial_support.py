import time

from safety.reading import Reading
from sim.virtual.pleth import Pleth
from sim.world import Moment


class Shown:
    """A patient whose devices show whatever a test sets."""

    def __init__(self, **fields):
        self.fields = {"spo2": 90, "pulse": 75, **fields}
        self.true_pulse = 75
        self._pleth = Pleth()
        self._now_s = -1

    def step(self, flow_lpm):
        self._now_s += 1
        return Moment(90.0, Reading(self._now_s, **self.fields))

    def pleth(self, rate_hz):
        return self._pleth.second(rate_hz, self.true_pulse) if self.true_pulse else None


def live(patient, seconds, flow_lpm=2.0):
    return [patient.step(flow_lpm).reading for _ in range(seconds)]


def controlled(patient, controller, seconds):
    return [controller.step(patient.step(controller.flow).reading) for _ in range(seconds)]


def eventually(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def sense_until(rig, condition, flow_lpm=2.0):
    """Steps a rig on real ports, faster than the service does, until a reading meets the condition."""

    def step():
        rig.valve.command(flow_lpm, time.monotonic())
        time.sleep(0.2)
        reading = rig.sense(time.monotonic())
        return condition(reading) and reading

    return eventually(step)
