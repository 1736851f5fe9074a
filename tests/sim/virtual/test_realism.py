"""Against outside facts. Where the simulator is known to miss, the test bounds the miss."""

import numpy as np
import pytest

from benchmarks import realism


def test_the_published_blood_gases():
    assert (realism.blood_gas_errors() < (0.05, 3, 2, 2)).all()


def test_the_fall_after_oxygen_stops_spans_the_published_quartiles():
    t90_s = realism.oxygen_off()
    assert 272 < np.median(t90_s) < 630
    assert t90_s.min() < 200
    assert t90_s.max() > 550


def test_patients_settle_no_faster_than_published_and_slower_going_down():
    on_s, off_s = (np.percentile(realism.settling(on), 95) for on in (True, False))
    assert 210 < on_s < off_s < 2 * 270


def test_walk_nadirs():
    copd, fibrosis = realism.walk("copd")[0], realism.walk("fibrosis")[0]
    assert np.mean(copd[0] - copd.min(axis=0)) == pytest.approx(6.0, abs=4.9)
    assert np.mean(fibrosis.min(axis=0)) == pytest.approx(82, abs=4)
    assert realism.early_fallers() == pytest.approx(0.53, abs=0.15)


def test_fixed_flow_does_better_than_in_trials_but_still_misses_the_band():
    assert 19 < realism.in_band(realism.walk("copd")[2]) < 40
    assert 52 < realism.in_band(np.vstack(realism.day(hours=4))) < 74


def test_the_signal_is_lost_as_often_as_at_home():
    awake, asleep = realism.day(hours=4)
    valid = [realism.valid(spo2) for spo2 in (awake, asleep, realism.walk("copd")[2])]
    assert valid == pytest.approx([93, 99, 68], rel=0.04)


def test_sleep_lowers_ventilation():
    assert [realism.sleep_fall("sleep"), realism.sleep_fall("rem")] == pytest.approx([21, 39], abs=4)


def test_exertion_brings_out_the_diffusion_limit():
    assert 8 < realism.diffusion_share("rest") < realism.diffusion_share("walk") < 40


def test_oxygen_raises_paco2_in_a_retainer():
    retainers, others = realism.retention("retainer"), realism.retention("copd")
    assert retainers.max() > 7.5  # 1 kPa, the usual warning
    assert retainers.mean() > 3 * others.mean()
    assert others.max() < 3


def test_real_steps_of_fio2(data):
    paths = sorted((data / "induced-hypoxaemia").glob("*.csv"))
    assert len(paths) == 4
    for path in paths:
        real, virtual = realism.induced_hypoxaemia(path)
        assert np.corrcoef(real, virtual)[0, 1] > 0.88
        assert -10 < np.mean(virtual - real) < 0
