"""The fault campaign: its plan, its measures, and that it fails when the product does."""

import json
import random
from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np
import pytest

from safety import envelope
from sim.campaign import campaign, faults, living
from sim.campaign.watch import Watched, alarm_delay_s, silent_excess_s
from sim.faults import Fault, FaultKind
from sim.recordings.read import read_recording
from sim.scenario import load_scenario, shipped_scenarios
from sim.trace import AlarmSpan, TraceBuilder
from sim.virtual.person import Person

WALK = load_scenario("demo").lasting(900)
EMPTY = TraceBuilder().finish()


def test_the_full_plan_has_each_fault_in_each_scenario_and_pairs_to_1000_hours():
    cases = faults.plan({name: load_scenario(name) for name in shipped_scenarios()}, 1000, seed=1)
    singles = [(case.scenario_name, case.faults[0].kind) for case in cases if len(case.faults) == 1]
    assert sorted(singles) == sorted((name, kind) for name in shipped_scenarios() for kind in FaultKind)
    assert sum(len({fault.kind for fault in case.faults}) == 2 for case in cases) > 300
    assert sum(case.scenario.seconds for case in cases) >= 1000 * 3600
    assert all(case.faults[0].start_s + case.faults[0].duration_s < case.scenario.seconds for case in cases)


def test_faults_meet_the_late_days_of_a_long_scenario():
    def flared(case):
        return any(bout.episode.kind == "flare" and bout.start_s < 0 for bout in case.scenario.bouts([1]))

    cases = faults.plan({"flare": load_scenario("flare")}, 20, seed=1)
    assert {case.scenario.seconds for case in cases} == {7200}
    assert {flared(case) for case in cases} == {True, False}


def test_an_excerpt_keeps_its_scenarios_own_faults_in_place():
    stretch = faults.excerpt(load_scenario("mishaps").lasting(9000), random.Random(1))
    assert stretch.from_s > 0
    assert [fault.start + stretch.from_s for fault in stretch.faults] == [0, 1200, 2400]


@pytest.mark.parametrize(
    ("kind", "within_s"),
    [
        ("probe_off", 60),
        ("frozen", 360),
        ("stale", 60),
        ("valve_shut", 10),
        ("valve_silent", 10),
        ("model_nan", 1),
        ("clock_stall", 2),
    ],
)
def test_a_fault_before_a_walk_is_alarmed_in_time_and_breaks_no_rule(kind, within_s):
    verdict = faults.judge(faults.Case(Person(), "demo", WALK, (Fault(FaultKind(kind), 200, 500),), 1))
    assert not verdict.broken
    assert verdict.alarm_delay_s <= within_s
    assert verdict.silent_excess_s <= 60


def test_the_campaign_fails_if_the_envelope_does(monkeypatch):
    monkeypatch.setattr(envelope, "SLEW_LPM_PER_S", 5)
    figures = campaign.Campaign({"demo": WALK}, 0.25, seed=1).run(lambda _: None, jobs=1)
    assert any(failure.startswith("S2 ") for failure in figures["failures"])


def test_silent_harm_and_noisy_nights_are_failures():
    harm = {"over_the_limit": [{"name": "someone", "silent_excess_s": 61}]}
    nights = {campaign.STABLE: {"per_night": 1.1, "unalarmed": 2}}
    failures = campaign.failures({"broken": {}, "true_oximeter": harm, "nights": nights})
    assert [failure.split()[0] for failure in failures] == ["someone:", "1.1", "2"]


def test_a_good_stretch_does_not_pay_for_a_bad_one():
    closed, fixed = np.repeat([[False, True, True, False], [True, False, True, True]], 50, axis=1)
    assert silent_excess_s(closed, fixed) == 50


@pytest.mark.parametrize(("start_s", "delay_s"), [(100, 1), (154, 55), (99, None), (400, inf), (0, inf)])
def test_time_to_alarm(start_s, delay_s):
    trace = replace(EMPTY, alarms=(AlarmSpan("signal_lost", "medium", start_s, start_s + 20),))
    assert alarm_delay_s(trace, ["signal_lost"], 100, 400) == delay_s


def test_a_sustained_desaturation_without_an_alarm_is_counted():
    sao2 = np.repeat([80, 90, 80, 90, 80, 90], [90, 100, 89, 100, 90, 100])
    assert Watched(replace(EMPTY, sao2=sao2), np.arange(len(sao2)) == 120, Counter()).desaturations() == (
        2,
        1,
    )


def test_an_over_reading_oximeter_costs_saturation_until_its_offset_is_prescribed():
    found = living.over_reading(Person(), load_scenario("rest").lasting(900), seed=1)
    assert found["+4"]["mean_spo2"] < found["+2"]["mean_spo2"] < found["true"]["mean_spo2"]
    assert found["+3, offset prescribed"] == pytest.approx(found["true"])


def test_a_stable_patient_sleeps_undisturbed():
    night = living.virtual_night(Person(), load_scenario("rem"), seed=1)
    assert (night.alarms, night.broken, night.unalarmed) == ({}, {}, 0)


def test_a_real_night_of_apnoea_breaks_no_rule(data):
    recording = read_recording(next((data / "nights").glob("D01*")))
    hour = replace(
        recording, spo2=recording.spo2[:3600], pulse=recording.pulse[:3600], flow=recording.flow[:3600]
    )
    assert not living.recorded_night(hour).broken


def test_the_command_reports_faults_and_recorded_nights(cli, tmp_path):
    (tmp_path / "nights").mkdir()
    rows = (f"{second},{70 if second > 100 else 90},{70 + second % 3}" for second in range(300))
    (tmp_path / "nights" / "low1.csv").write_text("\n".join(["time,spo2,pulse", *rows]))
    options = ["--hours", 1, "--scenario", "rest", "--duration", "20 min", "--nights", "nights", "--jobs", 1]
    figures = json.loads(cli("simulate", "--faults", *options, "--json").stdout)
    assert (figures["hours"], figures["single_runs"], figures["pair_runs"], figures["failures"]) == (
        1,
        2,
        1,
        [],
    )
    assert figures["faults"]["probe_off"]["longest_delay_s"] <= 60
    assert figures["nights"]["recorded low"]["alarms"]["spo2_very_low"] == 1
    assert "too few hours for every fault" in (tmp_path / "campaign.html").read_text()


@pytest.mark.parametrize("options", [("--faults", "--patients", 3), ("--hours", 3)])
def test_options_that_would_be_ignored_are_refused(cli, options):
    assert "--faults" in cli("simulate", *options, status=2).stderr
