"""The oracle is worth only what it can catch, so each rule is broken on purpose here."""

from math import nan

import pytest

from safety.alarms import Alarm
from safety.decision import Decision, Forecast, Reason
from safety.events import Event
from safety.reading import Reading
from sim.campaign.oracle import Oracle

LOST = (Alarm("signal_lost", "medium"),)

# The promise, what the devices show, what a careless controller decides, and the second it must be caught.
BREACHES = [
    ("S1 within limits", {}, {"flow": 5.1}, 1),
    ("S1 within limits", {}, {"flow": nan}, 1),
    ("S2 at most 0.25 L/min a second", {}, {"flow": 4.3}, 1),
    ("S3 no fall under the band", {"spo2": 87}, {"flow": 3.9}, 1),
    ("S4 no rise over the prescribed flow", {"spo2": 95}, {"flow": 4.1}, 1),
    ("S4 down within 2 min", {"spo2": 95}, {}, 120),
    ("S4 weans to the minimum", {"spo2": 93}, {}, 660),
    ("S5 very low alarms high", {"spo2": 84}, {}, 30),
    ("S5 maximum within 60 s", {"spo2": 84}, {}, 60),
    ("S5 low alarms medium", {"spo2": 87}, {}, 300),
    ("S6 holds", {"spo2": None}, {"flow": 3.9}, 1),
    ("S6 fallback after 30 s", {"spo2": None}, {}, 30),
    ("S6 back to the prescribed flow", {"spo2": None}, {"flow": 1}, 30),
    ("S6 alarms within 60 s", {"spo2": None}, {}, 60),
    ("S6 alarms high if at risk", {"spo2": None}, {"alarms": LOST}, 60),
    ("S6 tapers within 10 min", {"spo2": None}, {}, 600),
    ("S7 no weaning when stuck", {"spo2": 100}, {"flow": 1.9}, 1),
    ("S7 stuck at 100 alarms", {"spo2": 100}, {}, 360),
    ("S7 frozen for 5 min is missing", {"pulse": 70}, {}, 301),
    ("S8 a forecast in use is finite", {}, {"forecast": Forecast(nan, 0, 0)}, 1),
    ("S9 a silent valve", {"valve_ok": False}, {}, 10),
    ("S9 a valve astray", {"flow": 0}, {}, 10),
    ("S10 no recovery", {"spo2": 87}, {"flow": 5}, 181),
    ("S10 raised for half an hour", {}, {}, 1780),  # after the 20 s before it
    ("S10 exertion needs a raised pulse", {}, {"exertion": True}, 1),
    ("a bad reading is not used", {"age_s": 9}, {}, 1),
    ("a good reading is used", {}, {"spo2": None}, 1),
    ("bad time is a fault", {"time": 0}, {}, 1),
    ("manual times out", {}, {"mode": "manual"}, 1),
    ("a new or higher alarm sounds", {}, {"alarms": LOST}, 1),
    ("a pause ends after 120 s", {}, {"alarms": LOST}, 120),
]


@pytest.mark.parametrize(
    ("promise", "shown", "decided", "second"), BREACHES, ids=[row[0] for row in BREACHES]
)
def test_a_broken_promise_is_caught_on_time(prescription, promise, shown, decided, second):
    oracle = Oracle(prescription)

    def step(time, shown, decided):
        reading = Reading(time, 90, 80 + time % 2)._replace(**shown)
        reason = Reason("in_band", reading.spo2, 4)
        decision = Decision(4, "auto", (), reason, None, reading.spo2, reading.pulse, False, None, 0, True)
        return oracle.check(reading, decision._replace(**decided))

    for time in range(-24, 1):
        assert not step(time, {}, {"flow": min(8.25 + time / 4, 4)})
    oracle.apply(Event("pause_audio"))
    assert next(time for time in range(1, 2000) if promise in step(time, shown, decided)) == second
