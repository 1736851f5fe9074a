"""`oxyloop demo --live`: the status page on a virtual patient, in real time."""

import threading
import time
from collections import deque

from controller.status import TREND_S, Board
from controller.step import Controller
from oxyloop.page.app import Action, make_app
from oxyloop.page.server import DEFAULT_PORT, LOOPBACK, serve
from sim.emulators.wired import Wired
from sim.faults import Fault, FaultKind, Faulty
from sim.scenario import Scenario
from sim.virtual.patient import VirtualPatient
from sim.virtual.person import Person
from sim.world import Array, Moment

SEED = 1
WALK_S = 180
EARLIER_WALK_AT_S = 1500
MEMORY_S = 900  # after this long, a body has forgotten where it started


class Walker:
    """A patient at rest who walks when told to.

    A virtual patient's day is fixed in advance. So a new walk makes a new patient, who first lives
    through the same last quarter of an hour.
    """

    def __init__(self, person: Person) -> None:
        self.asked_to_walk = False
        self._person = person
        self._flows_lpm: deque[float] = deque(maxlen=MEMORY_S)
        self._walks_s = [EARLIER_WALK_AT_S]
        self._now_s = 0
        self._patient = self._relive()

    def step(self, flow_lpm: float) -> Moment:
        if self.asked_to_walk:
            self.asked_to_walk = False
            self._walks_s.append(self._now_s)
            self._patient = self._relive()
        self._flows_lpm.append(flow_lpm)
        self._now_s += 1
        moment = self._patient.step(flow_lpm)
        return moment._replace(reading=moment.reading._replace(time=self._now_s))

    def pleth(self, rate_hz: int) -> Array | None:
        return self._patient.pleth(rate_hz)

    def _relive(self) -> VirtualPatient:
        origin_s = self._now_s - len(self._flows_lpm)
        self._walks_s = [start_s for start_s in self._walks_s if start_s >= origin_s]
        walks = [
            {"kind": "walk", "start": f"{at - origin_s} s", "duration": f"{WALK_S} s"} for at in self._walks_s
        ]
        patient = VirtualPatient(
            self._person, Scenario.model_validate({"duration": "1 day", "episode": walks}), SEED
        )
        for flow_lpm in self._flows_lpm:
            patient.step(flow_lpm)
        return patient


class LiveDemo:
    def __init__(self) -> None:
        """The first hour passes at once, so that there is a trend to see."""
        person = Person()
        self.board = Board()
        self._walker = Walker(person)
        self._faults: list[Fault] = []
        self._wired = Wired(Faulty(self._walker, self._faults))
        self._controller = Controller(person.prescription)
        self.actions = {
            "walk": Action("Start a walk", self._walk),
            "probe-off": Action("Pull off the probe", self._pull_off_probe),
            "probe-on": Action("Put it back on", self._faults.clear),
        }
        for _ in range(TREND_S):
            self.step()

    def step(self) -> None:
        controller = self._controller
        for event in self.board.take_events():
            controller.apply(event)
        reading = self._wired.step(controller.flow).reading
        self.board.publish(
            reading, controller.step(reading), controller.prescription, self._wired.rig.waveform()
        )

    def _walk(self) -> None:
        self._walker.asked_to_walk = True

    def _pull_off_probe(self) -> None:
        self._faults[:] = [Fault(FaultKind.PROBE_OFF)]


def serve_demo(port: int = DEFAULT_PORT) -> None:
    demo = LiveDemo()

    def live() -> None:
        while True:
            time.sleep(1 - time.monotonic() % 1)
            demo.step()

    threading.Thread(target=live, name="patient", daemon=True).start()
    serve(make_app(demo.board.answer, actions=demo.actions), LOOPBACK, port)
