"""The shipped model, through the public class."""

import json
import shutil
from math import inf, isfinite, nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.manifest import MANIFEST_FILE, MODEL_FILE, SHIPPED
from oxyloop import Forecaster, Reading
from safety.errors import InputError
from sim.recordings.read import read_folder
from sim.scenario import load_scenario
from sim.virtual.cohorts import draw_cohort
from sim.virtual.patient import virtual_patient
from tests.models.support import dips, follow


def steady(seconds, spo2=90, start=0, **more):
    return [Reading(start + second, spo2, 80 + second % 2, **more) for second in range(seconds)]


def ratio_to_no_change(runs):
    pairs = [
        (said.spo2 - later.spo2, now.spo2 - later.spo2)
        for readings in runs
        for said, now, later in zip(follow(Forecaster(), readings), readings, readings[30:], strict=False)
        if said and later.spo2
    ]
    model, no_change = np.sqrt(np.mean(np.square(pairs), axis=0))
    return model / no_change


def test_it_waits_for_history_and_then_expects_a_steady_patient_to_stay():
    said = follow(Forecaster(), steady(300))
    assert said[:30] == [None] * 30
    assert all(each.low < each.spo2 < each.high and abs(each.spo2 - 90) < 0.7 for each in said[30:])


def test_it_learns_this_patients_rhythm():
    assert ratio_to_no_change([dips(1800, period_s=43)]) < 0.35


def test_it_expects_no_bounce_in_a_long_fall():
    fall = [Reading(120 + second, round(96 - second / 20), 80 + second % 2) for second in range(400)]
    said = follow(Forecaster(), steady(120, 96) + fall)[-300:]
    assert np.mean([each.spo2 - now.spo2 for each, now in zip(said, fall[-300:], strict=True)]) < -0.5


def test_the_pulse_helps_it_on_walks():
    patients = [virtual_patient(person, load_scenario("walk")) for person in draw_cohort("copd", 4, seed=9)]
    walks = [[patient.step(2.0).reading[:3] for _ in range(3600)] for patient in patients]
    with_pulse, without = ([[Reading(*each[:kept]) for each in walk] for walk in walks] for kept in (3, 2))
    assert ratio_to_no_change(with_pulse) < ratio_to_no_change(without) - 0.02


def test_more_flow_never_lowers_the_forecast():
    def last(flow):
        return follow(Forecaster(), steady(300, flow=2) + steady(30, start=300, flow=flow))[-1].spo2

    said = [last(flow) for flow in (0.5, 1, 1.5, 2, 3, 4, 5)]
    assert said == sorted(said)
    assert said[-1] > said[0] + 0.5


def test_no_flow_means_a_steady_one():
    readings = dips(200)
    with_flow = [reading._replace(flow=3.0) for reading in readings]
    assert follow(Forecaster(), readings) == follow(Forecaster(), with_flow)


def test_it_works_without_a_pulse_and_on_sparse_readings():
    assert ratio_to_no_change([[reading._replace(pulse=None) for reading in dips(1500)]]) < 0.6
    assert follow(Forecaster(), dips(400)[::4])[-1] is not None


def test_a_short_gap_is_bridged_and_a_long_one_starts_afresh():
    for gap_s, waits in (20, False), (90, True):
        said = follow(Forecaster(), steady(100) + steady(gap_s, None, 100) + steady(40, start=100 + gap_s))
        assert said[100 : 100 + gap_s] == [None] * gap_s
        assert (said[100 + gap_s] is None) == waits
        assert said[-1] is not None


ANY = st.one_of(st.none(), st.floats(), st.sampled_from([0, 127, 511, nan, inf]), st.integers(30, 100))


@settings(max_examples=40)
@given(st.lists(st.tuples(*[ANY] * 6), max_size=60))
def test_nonsense_is_missing_and_never_an_exception(rows):
    forecaster = Forecaster()
    follow(forecaster, steady(40))
    for second, (time, spo2, pulse, flow, amplitude, rate) in enumerate(rows, 40):
        time = second if time is None else time
        reading = Reading(time, spo2, pulse, flow=flow, ppg_amplitude=amplitude, breaths_per_min=rate)
        said = forecaster.update(reading)
        assert said is None or (all(map(isfinite, said)) and 0 <= said.low <= said.spo2 <= said.high <= 100)


def change_manifest(folder, **changes):
    path = folder / MANIFEST_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / MODEL_FILE).write_bytes(b"torn"), "checksum"),
        (lambda folder: (folder / MODEL_FILE).unlink(), "cannot read"),
        (lambda folder: (folder / MANIFEST_FILE).write_text("{"), "damaged"),
        (lambda folder: change_manifest(folder, features=["level"]), "other features"),
        (lambda folder: change_manifest(folder, format=2), "later release"),
    ],
)
def test_a_model_that_does_not_match_is_refused(tmp_path, damage, cause):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    damage(folder)
    with pytest.raises(InputError, match=cause):
        Forecaster(folder)


@pytest.mark.parametrize(("folder", "prefix", "limit"), [("bidmc", "", 1.0), ("nights", "D", 0.7)])
def test_on_real_people_it_never_saw_it_beats_no_change(data, folder, prefix, limit):
    unseen = Forecaster().manifest.held_out
    runs = [
        [
            Reading(second, *(None if np.isnan(value) else value for value in pair))
            for second, pair in enumerate(zip(each.spo2[:7200].tolist(), each.pulse.tolist(), strict=False))
        ]
        for each in read_folder(data / folder)
        if each.person in unseen and each.name.startswith(prefix)
    ]
    assert len(runs) >= 5
    assert ratio_to_no_change(runs) < limit
