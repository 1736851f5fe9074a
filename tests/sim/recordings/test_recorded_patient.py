import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sim.loop import run_fixed
from sim.recordings.patient import UNMOVED, RecordedPatient, Response, move_down
from tests.sim.recordings.support import SPO2, recording


def live(record, flow_lpm, *response):
    return run_fixed(RecordedPatient(record, 2.0, *response), flow_lpm, len(record))


def test_at_its_own_flow_it_is_the_recording():
    for trace in (
        live(recording(SPO2), 2),
        live(recording(SPO2, flow=3.0), 3),
        live(recording(SPO2), 5, UNMOVED),
    ):
        assert_array_equal(trace.sao2, SPO2)
        assert_array_equal(trace.spo2, SPO2)


def test_it_answers_after_the_delay_and_with_the_lag():
    rise = live(recording([80] * 600), 2.2, Response(delay_s=30, lag_s=50)).sao2 - 80
    assert np.flatnonzero(rise)[0] == 30
    assert rise[79] / rise[-1] == pytest.approx(1 - 1 / np.e, abs=0.01)


def test_the_same_flow_does_less_on_the_flat_of_the_curve():
    rises = [live(recording([level] * 600), 3).sao2[-1] - level for level in (80, 90, 98, 100)]
    assert rises == pytest.approx([4.3, 2.3, 0.5, 0], abs=0.2)


def test_moving_down_sets_the_median_keeps_gaps_and_deepens_dips():
    high = recording([97] * 60 + [94] * 20 + [np.nan] * 10 + [97] * 60)
    moved = move_down(high, 90).spo2
    assert np.nanmedian(moved) == pytest.approx(90)
    assert_array_equal(np.isnan(moved), np.isnan(high.spo2))
    assert 78 < np.nanmin(moved) < 85
    assert high.spo2[0] == 97


def test_the_waveform_is_resampled_without_a_seam():
    patient = RecordedPatient(recording([95] * 6, ppg=np.sin(np.arange(625) / 20) * 900, waveform_hz=125), 2)
    seconds = [(patient.step(2), patient.pleth(75))[1] for _ in range(6)]
    assert seconds.pop() is None
    assert_allclose(np.concatenate(seconds), 0.5 + 0.35 * np.sin(np.arange(375) / 12), atol=0.005)
