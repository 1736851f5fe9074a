from math import isnan

import numpy as np
import pytest

from controller.step import Controller
from safety.alarm_table import AlarmCode, Priority
from safety.modes import Mode
from sim.loop import run, run_fixed
from sim.metrics import saturation, score
from sim.recordings.patient import UNMOVED, RecordedPatient
from sim.trace import MODES
from tests.sim.recordings.support import recording


def test_saturation_is_judged_to_the_nearest_point_over_valid_seconds(prescription):
    values = np.array([84.4, 87.4, 87.5, 92.4, 92.5, np.nan])
    assert saturation(values, prescription) == pytest.approx((5, 88.84, 84.4, 40, 40, 20, 20))
    assert isnan(saturation(values[-1:], prescription).in_band_percent)


@pytest.mark.parametrize(("flow_lpm", "excess"), [(0.5, 0), (2, 100)])
def test_only_oxygen_that_could_be_spared_is_excess(prescription, flow_lpm, excess):
    scores = score(run_fixed(RecordedPatient(recording([97] * 120), 2), flow_lpm, 120), prescription)
    assert (scores["over_band_percent"], scores["excess_percent"]) == (100, excess)
    assert (scores["oxygen_litres"], scores["travel_lpm_per_min"]) == (2 * flow_lpm, 0)


def test_a_run_keeps_its_modes_and_alarms(prescription):
    record, done = recording([90] * 60 + [np.nan] * 120 + [90] * 60 + [80] * 480), []
    trace = run(RecordedPatient(record, 2, UNMOVED), Controller(prescription, False), 720, done.append)
    assert sum(done) == len(trace) == 720
    assert [MODES[trace.mode[second]] for second in (50, 170, 230)] == [Mode.AUTO, Mode.FALLBACK, Mode.AUTO]
    spans = {span.code: span for span in trace.alarms}
    assert 60 < spans[AlarmCode.SIGNAL_LOST].start_s < 180 < spans[AlarmCode.SIGNAL_LOST].end_s < 240
    assert spans[AlarmCode.SPO2_VERY_LOW].priority == Priority.HIGH
    assert spans[AlarmCode.SPO2_VERY_LOW].end_s == 720
    assert score(trace, prescription)["alarms_per_night"] == 40 * len(trace.alarms)
