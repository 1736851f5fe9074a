"""The control law, through the whole step."""

from dataclasses import replace

import numpy as np
import pytest

from controller.signs import Hunting
from controller.step import Controller
from models.forecaster import Forecaster
from safety.reading import Reading
from sim.loop import run, run_fixed
from sim.metrics import score
from sim.scenario import load_scenario
from sim.trials.stability import steady_run
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person


def flows(controller, pairs):
    return [
        controller.step(Reading(time, spo2, pulse and pulse + time % 2)).flow
        for time, (spo2, pulse) in enumerate(pairs)
    ]


@pytest.mark.parametrize("forecast", [True, False])
@pytest.mark.parametrize(("delay_s", "lag_s"), [(15, 40), (45, 40), (30, 100), (45, 280)])
def test_the_most_sensitive_patients_settle_in_the_band(delay_s, lag_s, forecast):
    late = steady_run(delay_s, lag_s, points_per_lpm=3.5, start_spo2=86, forecast=forecast, seconds=3600)[
        -900:
    ]
    assert 89 < late.min() <= late.max() < 92.5
    assert late.std() < 0.6


def test_on_walks_the_forecast_beats_the_pid_alone_which_beats_fixed_flow():
    person, walks = Person(), load_scenario("walk")

    def missed(trace):
        scores = score(trace, person.prescription)
        return scores["under_band_percent"] + scores["excess_percent"]

    full, alone = (
        missed(run(virtual_patient(person, walks), Controller(person.prescription, forecast), 3600))
        for forecast in (True, False)
    )
    assert full < alone < missed(run_fixed(virtual_patient(person, walks), 2.0, 3600)) / 2


def test_a_rising_pulse_raises_the_flow_before_spo2_falls(prescription):
    def last(pulse):
        return flows(Controller(prescription), [(91, 80)] * 60 + [(91, pulse)] * 15)[-1]

    assert last(105) > last(80) + 1


def test_a_probe_lost_on_a_walk_does_not_stop_the_rise(prescription):
    given = flows(Controller(prescription), [(91, 80)] * 300 + [(91, 100)] * 3 + [(None, None)] * 20)
    assert given[-12] > given[302] + 0.3
    assert given[-1] == given[-9]


def test_the_head_start_shrinks_for_a_patient_who_does_not_need_it(prescription):
    bout = [(91, 80)] * 600 + [(91, 110)] * 12 + [(93, 110)] * 180
    given = flows(Controller(prescription, forecast=False), bout * 2)
    assert given[len(bout) + 611] - given[len(bout) + 599] < (given[611] - given[599]) / 2


def test_an_hour_at_the_limit_winds_nothing_up(prescription):
    def after(low_s):
        return flows(Controller(prescription, forecast=False), [(87, 80)] * low_s + [(93, 80)] * 60)[-1]

    assert after(3600) == pytest.approx(after(900), abs=0.3)
    assert after(3600) < 3


def test_quick_swings_are_the_patients_own_and_give_the_gain_back():
    def swing(hunting, half_period_s, count):
        for second in range(half_period_s * count):
            share = hunting.update(2 * (-1) ** (second // half_period_s), exerting=False, dt_s=1)
        return share

    hunting = Hunting()
    assert swing(hunting, 70, 8) < 0.2
    assert swing(hunting, 25, 20) == 1


def test_it_follows_another_band():
    person = replace(Person(), target_low=92, target_high=95)
    trace = run(virtual_patient(person, load_scenario("rest")), Controller(person.prescription), 1800)
    assert 93 < np.mean(trace.sao2[600:]) < 95


def test_a_restored_snapshot_goes_on_exactly():
    patient, first = virtual_patient(Person(), load_scenario("walk")), Controller(Person().prescription)
    run(patient, first, 700)
    second = Controller.restore(first.snapshot(), Forecaster())
    for _ in range(600):
        reading = patient.step(first.flow).reading
        assert second.step(reading) == first.step(reading)
