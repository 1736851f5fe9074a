"""Every rule, through the real step, against arbitrary readings, events, forecasts and control laws."""

import random
from collections import Counter
from math import inf, nan
from types import SimpleNamespace

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from controller.step import Controller
from safety.decision import Forecast
from safety.events import Event, EventKind
from safety.prescription import Prescription
from safety.reading import Flag, Reading
from sim.campaign.oracle import Oracle

TESTED = Counter()
RAISES, HONEST = "raises", "honest"
nonsense = st.sampled_from([None, nan, inf, -inf, 0, -1, 127, 511, 1e308, 10**400, True, "90", [], 1j])
anything = nonsense | st.floats()


@st.composite
def prescriptions(draw):
    low = draw(st.sampled_from([88, 85, 86.5, 90, 94, 96]))
    least, usual, most = sorted(draw(st.sampled_from([2, 0.5, 5, 0.1, 1, 3.3, 8, 15])) for _ in range(3))
    return Prescription(
        target_low=low,
        target_high=min(low + draw(st.sampled_from([4, 2, 7])), 98),
        prescribed_flow=usual,
        min_flow=least,
        max_flow=most,
        co2_retainer=draw(st.booleans()),
        spo2_offset=draw(st.sampled_from([0, 0, 2.5, -3])),
        resting_max_flow=draw(st.sampled_from([None, None, usual, (usual + most) / 2])),
    )


class Puppet:
    """Stands in for the control law or the forecaster. All else about it is the real one's."""

    def __init__(self, real=None):
        self.real, self.says, self.dice = real, HONEST, random.Random(0)

    def __getattr__(self, name):
        return getattr(self.real, name)

    def update(self, *arguments, **options):
        if self.says is RAISES:
            raise ZeroDivisionError
        if self.says is HONEST:
            return self.real.update(*arguments, **options) if self.real else None
        return self.dice.uniform(-5, 20) if self.says == "wild" else self.says


class Home(RuleBasedStateMachine):
    """Each rule sets something going, and `live` lets it go on for long enough to meet the deadlines."""

    @initialize(prescription=prescriptions(), seed=st.integers(0, 1000))
    def start(self, prescription, seed):
        self.forecaster, self.forecast_fails = Puppet(), False
        self.controller = Controller(prescription, forecast=self.forecaster)
        self.law = self.controller._pid = Puppet(self.controller._pid)
        self.oracle, self.dice, self.time = Oracle(prescription), random.Random(seed), 0.0
        self.spo2, self.pulse, self.wobble, self.lost_share, self.fields, self.dt = 90, 80, 0, 0, {}, 1
        assert self.controller.flow == prescription.prescribed_flow

    def live(self, seconds, **once):
        for _ in range(seconds):
            self.time += self.dt
            spo2 = min(self.spo2 + self.dice.randint(-self.wobble, self.wobble), 100)
            if self.dice.random() < self.lost_share:
                spo2 = None
            pulse = self.pulse + self.dice.randint(0, 2) if self.pulse else 70
            reading = Reading(self.time, spo2, pulse)._replace(**self.fields | once)
            decision = self.controller.step(reading)
            assert not self.oracle.check(reading, decision, self.forecast_fails), (reading, decision)
            assert str(decision.reason).endswith(".")

    def teardown(self):
        if hasattr(self, "oracle"):
            TESTED.update(self.oracle.tested)

    spells = st.sampled_from([70, 1, 3, 12, 35, 130, 370, 700])

    @rule(
        over_low=st.sampled_from([-8, 8, 1, -1, -3, -4, 5, 12, -40]),
        wobble=st.sampled_from([0, 0, 1, 6]),
        s=spells,
    )
    def breathe(self, over_low, wobble, s):
        p = self.oracle.p
        self.spo2, self.wobble, self.lost_share = p.target_low + p.spo2_offset + over_low, wobble, 0
        self.live(s)

    @rule(share=st.sampled_from([1, 1, 0.8, 0.5, 0.1]), s=spells)
    def lose_the_signal(self, share, s):
        self.lost_share = share
        self.live(s)

    @rule(pulse=st.sampled_from([None, 80, 25, 35, 120, 150, 200]), s=spells)
    def change_or_freeze_the_pulse(self, pulse, s):
        self.pulse = pulse
        self.live(s)

    @rule(field=st.sampled_from(Reading._fields), value=anything, s=st.sampled_from([1, 12, 70]))
    def send_nonsense(self, field, value, s):
        self.live(s, **{field: value})

    @rule(
        fields=st.sampled_from(
            [
                *({"flags": flag} for flag in Flag),
                *({"flow": flow} for flow in (0, 2, 20)),
                {"valve_ok": False},
                {"purity_percent": 60},
                {"age_s": 9},
                {"ppg_quality": 0.1},
                {"beat_interval_ms": 300},
            ]
        ),
        s=spells,
    )
    def break_a_device(self, fields, s):
        self.fields = fields
        self.live(s)
        self.fields = {}

    @rule(dt=st.sampled_from([0, -1, 1e-9, 0.25, 0.5, 2, 5, 60, 1e6]), s=st.sampled_from([1, 12, 130]))
    def upset_the_clock(self, dt, s):
        self.dt = dt
        self.live(s)
        self.dt = 1

    @rule(says=st.sampled_from([0, 99, "wild", RAISES, HONEST]) | anything)
    def corrupt_the_law(self, says):
        self.law.says = says
        self.live(12)

    @rule(level=st.floats(0, 100), low=st.floats(0, 100), high=st.floats(0, 100))
    def mislead_the_forecast(self, level, low, high):
        self.forecaster.says, self.forecast_fails = Forecast(level, low, high), False
        self.live(35)

    @rule(
        says=st.sampled_from(
            [RAISES, 90, "soon", Forecast(nan, 88, 92), Forecast(90, -inf, 92), SimpleNamespace(spo2=90)]
        )
    )
    def break_the_forecast(self, says):
        self.forecaster.says, self.forecast_fails = says, True
        self.live(3)

    @rule(
        kind=st.sampled_from([EventKind.PAUSE_AUDIO, EventKind.PROBE_OFF, EventKind.MANUAL])
        | st.sampled_from(EventKind),
        flow=st.floats(0, 20) | anything,
        prescription=st.none() | prescriptions(),
    )
    def press(self, kind, flow, prescription):
        event = Event(kind, flow, prescription)
        self.controller.apply(event)
        self.oracle.apply(event)
        self.live(3)


def test_no_rule_is_ever_broken_and_each_is_put_to_the_test():
    # Shrinking a failure takes minutes, and the broken promise already says what went wrong.
    quick = settings(
        max_examples=70, stateful_step_count=30, phases=[Phase.generate], report_multiple_bugs=False
    )
    run_state_machine_as_test(Home, settings=quick)
    rules = {promise.split()[0] for promise in TESTED}
    assert rules >= {f"S{number}" for number in range(1, 11)}
