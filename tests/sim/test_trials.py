from dataclasses import replace

import numpy as np
import pytest
from distributed import LocalCluster
from scipy import stats

from safety.errors import InputError
from sim.scenario import Scenario
from sim.trials import steps, workers
from sim.trials.arms import Arm, run_arms
from sim.trials.trial import METRICS, Trial, paired, run_trial, summary
from sim.virtual.cohorts import draw_cohort
from sim.virtual.person import Person

WALK = Scenario.model_validate({"duration": "6 min", "episode": [{"kind": "walk", "start": "30 s"}]})
TRIAL = Trial(draw_cohort("mixed", 4, 1), {"walk": WALK}, seed=1, step_response=False)


@pytest.fixture(scope="module")
def results():
    return run_trial(TRIAL, jobs=1)


def test_control_spends_oxygen_to_keep_walkers_off_the_floor(results):
    gain = summary(results)["differences"]["full_minus_fixed_flow"]
    assert gain["min_spo2"]["mean"] > 1
    assert gain["mean_flow_lpm"]["low"] > 0


def test_the_worst_patients_come_first(results):
    under = results.scores[:, 0, list(Arm).index(Arm.FULL), METRICS.index("under_band_percent")]
    shown = [run["arms"][Arm.FULL]["under_band_percent"] for run in summary(results)["worst"]]
    assert shown == sorted(under, reverse=True)[:3]


def test_arms_that_cannot_move_the_flow_live_the_same_day():
    sao2 = run_arms(Person(min_flow=2, max_flow=2), WALK, seed=1).excerpt.sao2
    assert sao2[Arm.FIXED].tolist() == sao2[Arm.PID].tolist() == sao2[Arm.FULL].tolist()


def test_scores_are_of_the_blood_and_not_of_the_oximeter():
    honest, flattering = (run_arms(Person(bias_points=bias), WALK, seed=1).scores for bias in (0, 5))
    assert flattering[Arm.FIXED] == honest[Arm.FIXED]
    assert flattering[Arm.FULL]["mean_spo2"] < honest[Arm.FULL]["mean_spo2"] - 1


def test_a_scenario_can_break_the_model():
    broken = Scenario.model_validate({"duration": "4 min", "fault": [{"kind": "model_raises"}]})
    flow = run_arms(Person(prescribed_flow=4), broken, seed=1).excerpt.flow
    assert flow[Arm.FULL].tolist() == flow[Arm.PID].tolist()


def test_processes_give_the_same_results_and_full_progress(results):
    done = []
    assert run_trial(TRIAL, done.append, jobs=2).scores.tolist() == results.scores.tolist()
    assert sum(done) == 4 * 3 * 360


def test_a_dask_cluster_gives_the_same_results(results, monkeypatch):
    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=0, threads_per_worker=1, **options) as cluster:
        address = cluster.scheduler_address
        with monkeypatch.context() as patch:
            patch.setattr(workers, "CONNECT_TIMEOUT_S", 2)
            with pytest.raises(InputError, match="no workers"):
                run_trial(TRIAL, scheduler=address)
        cluster.scale(2)
        assert run_trial(TRIAL, scheduler=address).scores.tolist() == results.scores.tolist()
        assert cluster.scheduler.n_tasks >= 4


def test_the_interval_is_that_of_a_paired_t_test():
    before, after = np.random.default_rng(1).normal(size=(2, 7))
    found = paired(after - before)
    assert (found["low"], found["high"]) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )
    assert np.isnan(paired(np.array([1.0]))["low"])


@pytest.mark.parametrize("sign", [1, -1])
def test_step_figures_of_known_curves(sign):
    seconds = np.arange(1200)
    lag = steps.measure(90, 90 + sign * 4 * (1 - np.exp(-seconds / 50)), target=90 + sign * 4.5)
    assert lag == pytest.approx((116, 70, 0, 0.5), abs=0.01)
    ringing = np.interp(seconds, (0, 100, 200), (0, 6, 4))
    assert steps.measure(90, 90 + sign * ringing, 90 + sign * 4) == pytest.approx((60, 150, 2, 0), abs=1)


def test_a_patient_who_does_not_respond_is_not_counted_as_quick():
    assert steps.measure(97, np.full(1200, 97.0), target=92) == (1200, 0, 0, 5)


def test_both_controllers_follow_a_step_of_the_target():
    responses = steps.step_responses(replace(Person(), bias_points=4), seed=1)
    assert len(responses) == 4
    assert all(20 < each.response_s < 1000 and each.steady_error_points < 2.5 for each in responses.values())
