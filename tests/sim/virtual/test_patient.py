import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.realism import doing, live
from drivers.ppg import Ppg
from safety.errors import InputError
from sim.scenario import load_scenario
from sim.virtual.body import at_rest, resting_case
from sim.virtual.cohorts import KINDS, draw_cohort
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person, stack
from sim.virtual.person_file import load_person, write_person
from sim.virtual.steady import solve
from sim.virtual.supply import Valve, cannula_fio2, purity_percent
from sim.virtual.ward import Ward

STILL = Person(wander=0, mouth_effect=0, signal_steadiness=10, noise_points=0, valve_hysteresis_lpm=0)
REST = load_scenario("rest")


def lived(person, scenario, flow_lpm, seconds=None):
    """SaO2, PaCO2, SpO2 and pulse."""
    ward = Ward(person, scenario, 3)
    return np.array([ward.step(flow_lpm)[:4] for _ in range(seconds or scenario.seconds)]).T


@pytest.mark.parametrize("kind", KINDS)
def test_a_cohort_rests_in_its_band_with_the_co2_of_its_kind(kind):
    people = draw_cohort(kind, 30, seed=2)
    rest = at_rest(stack(people))
    assert (abs(rest.sao2 - 91) <= 1).all()
    assert ((rest.paco2 > 45) == (kind == "retainer")).all()
    assert {person.prescription.prescribed_flow for person in people} >= {1, 2, 3}


def test_a_seed_fixes_a_cohort_whatever_its_size():
    assert draw_cohort("mixed", 9, 1)[:4] == draw_cohort("mixed", 4, 1) != draw_cohort("mixed", 4, 2)


def test_a_cohort_has_slow_patients_blunted_and_irregular_pulses_and_dark_skin():
    people = stack(draw_cohort("mixed", 100, 1))
    late_s = people.delay_s + people.averaging_s / 2
    assert late_s.min() < 17 < 45 < late_s.max()
    for minority in people.walk_pulse_bpm < 10, people.beat_variation_ms > 100, people.skin_points > 0:
        assert 0.05 < minority.mean() < 0.35


def test_the_dynamic_lung_stays_at_a_steady_state_and_moves_to_the_next():
    person = replace(STILL, co2_response=0, hypoxic_response=0, diffusion_ml_min_mmhg=10)
    assert np.ptp(lived(person, REST, 2, 300)[:2], axis=1) == pytest.approx([0, 0], abs=0.01)
    steady = solve(resting_case(person, 4.0))
    assert lived(person, REST, 4)[:2, -1] == pytest.approx([steady.sao2[0], steady.paco2[0]], abs=0.05)


def test_a_patient_is_the_same_alone_as_in_a_ward():
    people, walk = draw_cohort("mixed", 3, 1), load_scenario("walk").lasting(900)
    ward = Ward(people, walk, 3)
    together = np.array([ward.step(np.array([1.0, 2.0, 3.0]))[:4] for _ in range(900)]).T
    np.testing.assert_allclose(together[2], lived(people[2], walk, 3.0))


def test_no_flow_changes_the_disturbances():
    low, high = (Ward(Person(), load_scenario("chores"), 5) for _ in range(2))
    for _ in range(1300):
        one, other = low.step(0.5), high.step(5.0)
        assert (one.demand, one.finger[:-1]) == (other.demand, other.finger[:-1])
    assert other.sao2 > one.sao2 + 5


def test_the_oximeter_is_late_by_its_delay_and_half_its_averaging():
    sao2, _, spo2, _ = lived(replace(STILL, delay_s=40, averaging_s=16), REST, 5, 300)
    assert np.argmax(spo2 >= 94) - np.argmax(sao2 >= 93.5) == pytest.approx(48, abs=2)
    assert (spo2 == spo2.round()).all()


def test_dark_skin_over_reads_most_when_it_matters():
    sao2, _, spo2, _ = lived(replace(STILL, skin_points=2, bias_points=1), REST, 0, 1500)
    assert spo2[0] - sao2[0] == pytest.approx(2.8, abs=0.5)
    assert spo2[-1] - sao2[-1] == pytest.approx(1 + (100 - sao2[-1]) / 5, abs=0.5)


def test_artefacts_come_with_movement_and_not_all_are_flagged():
    def spoiled(activity):
        ward = Ward(replace(STILL, signal_steadiness=0), doing(activity, "1 h"), 1)
        fingers = [ward.step(2.0).finger for _ in range(3600)]
        return [finger.flagged for finger in fingers if abs(finger.error_points) > 1]

    walking = spoiled("walk")
    assert len(walking) > 4 * len(spoiled("rest"))
    assert 0.3 < np.mean(walking) < 0.9


def test_the_pulse_rises_on_a_walk_and_now_and_then_for_nothing():
    resting = lived(STILL, REST, 2)[3]
    assert lived(STILL, doing("walk", "10 min"), 2)[3][200:].mean() > np.median(resting) + 20
    assert resting.max() > np.median(resting) + 12


def test_periodic_breathing_swings_saturation_at_its_cycle():
    sao2 = lived(STILL, doing("periodic_breathing", "20 min", cycle="50 s"), 2)[0][400:]
    swing = np.diff(sao2)
    assert len(swing) / abs(np.fft.rfft(swing)).argmax() == pytest.approx(50, rel=0.15)
    assert np.ptp(sao2) > 3


def test_oxygen_hides_hypoventilation():
    sao2, paco2, *_ = lived(STILL, load_scenario("opioid"), 5, 3600)
    assert sao2[-1] > 92
    assert paco2[-1] > paco2[0] + 15


def test_flow_does_nothing_with_the_cannula_off():
    off = doing("cannula_off", "10 min")
    assert lived(STILL, off, 5)[0] == pytest.approx(lived(STILL, off, 1)[0])
    assert lived(STILL, off, 5)[0, -1] < 86


def test_a_flare_builds_over_its_onset():
    sao2 = lived(STILL, doing("flare", "2 h", onset="2 h"), 2)[0][::1200]
    assert (np.diff(sao2) < -0.3).all()


def test_the_worst_that_a_scenario_can_do_stays_finite():
    kinds = "flare", "hypoventilation", "periodic_breathing", "cannula_off", "walk"
    episodes = [{"kind": kind, "intensity": 1.5} for kind in kinds]
    sao2, paco2, *_ = live(
        draw_cohort("mixed", 20, 1), REST.model_validate({"duration": "20 min", "episode": episodes})
    )
    assert ((sao2 > 0) & (sao2 <= 100) & (paco2 > 0)).all()


def test_the_valve_lags_sticks_and_shuts():
    valve = Valve(Person(valve_lag_s=2, valve_hysteresis_lpm=0.2, valve_dead_band_lpm=0.5))

    def settled(command_lpm):
        return [valve.step(command_lpm) for _ in range(40)][-1]

    assert valve.step(3.1) == pytest.approx(2.39, abs=0.01)
    assert [settled(flow) for flow in (3.1, 2.95, 2.5, 0.3)] == pytest.approx([3, 3, 2.6, 0], abs=1e-6)


def test_oxygen_is_diluted_by_breathing_and_weaker_at_high_flow():
    assert 100 * (cannula_fio2(2, 100, 0.33, 10) - cannula_fio2(1, 100, 0.33, 10)) == pytest.approx(
        2.6, abs=0.05
    )
    assert 100 * (cannula_fio2(2, 100, 0.4, 25) - cannula_fio2(1, 100, 0.4, 25)) == pytest.approx(
        1.3, abs=0.05
    )
    assert purity_percent(Person(), np.array([1, 2, 4, 6])) == pytest.approx([94.5, 94.5, 92, 87], abs=1)


def test_a_driver_finds_in_the_waveform_what_the_reading_says():
    patient, driver = virtual_patient(STILL, REST), Ppg(75)
    said, found = [], []
    for _ in range(120):
        reading = patient.step(2).reading
        features = driver.update(patient.pleth(75))
        said.append((reading.ppg_amplitude, reading.ppg_quality, reading.beat_interval_ms))
        found.append(features[:3])
    assert np.mean(found[30:], axis=0) == pytest.approx(np.mean(said[30:], axis=0), rel=0.1)
    assert features.breaths_per_min == pytest.approx(STILL.breaths_per_min, abs=2)


def test_virtual_patients_need_no_extra():
    code = "import sys; sys.modules.update(scipy=None, joblib=None); import sim.virtual.patient"
    subprocess.run([sys.executable, "-c", code + ", sim.virtual.cohorts"], check=True)


def test_a_patient_file_keeps_every_figure(tmp_path):
    person = replace(draw_cohort("retainer", 1, 1)[0], name='Zoë "Z" O\'Neil')
    write_person(tmp_path / "p.toml", vars(person))
    assert load_person(tmp_path / "p.toml") == person


def test_a_patient_file_without_a_flow_is_titrated(tmp_path):
    write_person(tmp_path / "ann.toml", {"shunt": 0.08})
    person = load_person(tmp_path / "ann.toml")
    assert person.name == "ann"
    less = replace(person, prescribed_flow=person.prescribed_flow - 0.25)
    assert at_rest(less).sao2[0] < 90 <= at_rest(person).sao2[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no figures"),
        ("shunt = 20", "shunt.*0.5"),
        ("shunt = nan", "shunt"),
        ("shunt = true", "shunt"),
        ("shnut = 0.1", "unknown key shnut"),
        ("format = 2", "format"),
        ("prescribed_flow = 9", "prescribed_flow"),
        ("prescribed_flow = nan", "prescribed_flow"),
        ("min_flow = 0", "min_flow"),
        ("cardiac_output_lpm = 2.5\nhaemoglobin_g_dl = 5", "cannot supply"),
    ],
)
def test_a_bad_patient_file_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_person(tmp_path / "p.toml")
