from math import isnan

import pytest

from safety.decision import Forecast
from safety.reading import Flag, Reading
from sim.faults import FAULTS, Fault, FaultKind, Faulty, FaultyForecaster
from sim.scenario import load_scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

STILL = Person(wander=0, mouth_effect=0, signal_steadiness=10)


def patient_with(*faults):
    return Faulty(virtual_patient(STILL, load_scenario("rest")), faults)


def moments(*faults, seconds=120):
    """The command rises from 2 to 4 L/min at 20 s."""
    patient = patient_with(*faults)
    return [patient.step(2.0 if second < 20 else 4.0) for second in range(seconds)]


@pytest.mark.parametrize("kind", [kind for kind in FaultKind if FAULTS[kind].group != "model"])
def test_each_fault_acts_from_its_start_to_its_end(kind):
    sound, faulty = moments(), moments(Fault(kind, 10, 90))
    assert faulty[:10] == sound[:10]
    assert faulty[10:100] != sound[10:100]
    assert faulty[-1].reading.flags == Flag.NONE
    assert (faulty[-1].reading.time, faulty[-1].reading.flow) == pytest.approx((119, 4), abs=0.03)
    harms = FAULTS[kind].group in ("valve", "concentrator") or kind is FaultKind.VALVE_SILENT
    assert (faulty[99].sao2 != sound[99].sao2) == harms


@pytest.mark.parametrize(
    ("kind", "shown"),
    [
        (FaultKind.VALVE_STUCK, {"flow": 2, "valve_ok": True}),
        (FaultKind.VALVE_SILENT, {"flow": None, "valve_ok": False}),
        (FaultKind.KINK, {"flow": 1.2}),
        (FaultKind.LEAK, {"flow": 4}),
        (FaultKind.LOW_PURITY, {"flow": 4, "purity_percent": 65}),
        (FaultKind.PROBE_OFF, {"spo2": None, "flags": Flag.PROBE_OFF, "valve_ok": True}),
        (FaultKind.STUCK_HIGH, {"spo2": 100}),
        (FaultKind.CLOCK_STALL, {"time": 10}),
    ],
)
def test_what_the_devices_show(kind, shown):
    reading = moments(Fault(kind, 10))[-1].reading
    assert {name: getattr(reading, name) for name in shown} == shown


def test_a_frozen_reading_holds_from_the_very_start():
    for start_s in 0, 10:
        held = {moment.reading[1:3] for moment in moments(Fault(FaultKind.FROZEN, start_s))[start_s:]}
        assert len(held) == 1
        assert held.pop()[0] > 85


def test_a_concentrator_warms_up_within_ten_minutes():
    purity = [moment.reading.purity_percent for moment in moments(Fault(FaultKind.WARM_UP), seconds=630)]
    assert purity[0] < 22 < purity[120] < 82 < 92 < purity[-1]


def test_a_probe_that_is_off_has_no_waveform():
    patient = patient_with(Fault(FaultKind.PROBE_OFF))
    patient.step(2)
    assert not patient.pleth(75).any()


def test_faults_of_the_model():
    class Steady:
        def update(self, reading):
            return Forecast(90, 89, 91)

    kinds = FaultKind.MODEL_WRONG, FaultKind.MODEL_NAN, FaultKind.MODEL_RAISES
    forecaster = FaultyForecaster(Steady(), [Fault(kind, second + 1, 1) for second, kind in enumerate(kinds)])
    assert [forecaster.update(Reading(0)).spo2 for _ in range(2)] == [90, 98]
    assert isnan(forecaster.update(Reading(2)).spo2)
    with pytest.raises(RuntimeError):
        forecaster.update(Reading(3))
