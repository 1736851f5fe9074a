"""The drivers against the emulators, on a virtual clock."""

import pytest

from controller.step import Controller
from drivers.alicat import Alicat
from drivers.settings import AlicatSettings
from safety.alarm_table import AlarmCode
from safety.reading import Flag
from sim.emulators.alicat import VALVES
from sim.emulators.oximeters import OXIMETERS
from sim.emulators.wired import MemoryLink, Wired
from tests.drivers.serial_support import Shown, controlled, eventually, live


def drive(emulator, flows, prescribed=None, state_dir=None):
    settings = AlicatSettings(driver="alicat" if emulator.model == "mc" else "basis2", port="valve")
    valve = Alicat(settings, state_dir, lambda port: MemoryLink(emulator))
    if prescribed:
        valve.prescribe(prescribed)
    deliveries = []
    for second, flow in enumerate(flows):
        valve.command(flow, second)
        deliveries.append(valve.read(second + 1))
    return valve, deliveries


@pytest.mark.parametrize("oximeter", OXIMETERS)
def test_every_oximeter_gives_its_numbers_and_waveform(oximeter):
    wired = Wired(Shown(), oximeter)
    reading = live(wired, 60)[-1]
    assert reading[1:5] == (90, 75, Flag.NONE, 0)
    assert reading.ppg_quality > 0.8
    assert reading.ppg_amplitude == pytest.approx(0.5, abs=0.06)
    assert reading.beat_interval_ms == pytest.approx(800, abs=30)
    assert reading.breaths_per_min == pytest.approx(16, abs=1)
    assert len(wired.rig.waveform()) == 125
    assert wired.rig.problems() == []


@pytest.mark.parametrize("oximeter", OXIMETERS)
def test_a_patient_without_a_waveform_is_usable(oximeter, prescription):
    patient = Shown()
    wired, controller = Wired(patient, oximeter), Controller(prescription, forecast=False)
    live(wired, 3)
    for patient.true_pulse in (None, 75, None):
        assert all(decision.spo2 == 90 for decision in controlled(wired, controller, 30))
    assert live(wired, 1)[0].ppg_quality is None


@pytest.mark.parametrize("oximeter", ["contec5", "contec9", "berrymed"])
def test_one_corrupt_frame_never_moves_the_valve(oximeter, prescription):
    def flows(corrupt_every_s):
        wired, controller = Wired(Shown(), oximeter), Controller(prescription, forecast=False)
        emulator, size = wired.bedside.oximeter, 9 if oximeter == "contec9" else 5
        honest, result = emulator.emit, []

        def emit(reading, pleth):
            data, second = honest(reading, pleth), int(reading.time)
            if second % corrupt_every_s or not data or not second:
                return data
            at = len(data) - size * (1 + second % 13)
            wrong = honest(reading._replace(spo2=70, pulse=200), 1 - pleth)[at : at + size]
            return data[:at] + wrong + data[at + size :]

        emulator.emit = emit
        for _ in range(90):
            reading = wired.step(controller.flow).reading
            result.append((controller.step(reading).flow, reading.spo2, reading.pulse))
            assert (reading.beat_variation_ms or 0) < 80
        return result

    assert flows(corrupt_every_s=2) == flows(corrupt_every_s=1000)


def test_a_silent_oximeter_ages_and_then_counts_as_absent():
    patient = Shown()
    wired = Wired(patient)
    live(wired, 10)
    patient.fields["flags"] = Flag.NO_DEVICE
    seen = [(reading.spo2, reading.age_s, reading.flags) for reading in live(wired, 3)]
    assert seen == [(90, 1, Flag.NONE), (90, 2, Flag.NONE), (None, 3, Flag.NO_DEVICE)]
    assert "oximeter is silent" in wired.rig.problems()[0]
    patient.fields["flags"] = Flag.NONE
    assert live(wired, 1)[0].spo2 == 90


def test_bytes_that_queued_while_the_loop_stood_still_are_not_taken_for_new():
    wired = Wired(Shown())
    live(wired, 3)
    wired.links["oximeter"].received = wired.bedside.second(2.0)[1]
    assert wired.rig.sense(600).spo2 is None


@pytest.mark.parametrize("model", VALVES)
def test_every_valve_is_set_to_oxygen_released_and_followed(model):
    emulator = VALVES[model]()
    emulator.flags = ["HLD", "LCK"]
    valve, deliveries = drive(emulator, [2, 2, 2.25, 2.5, 2.734], prescribed=2)
    assert deliveries == [(False, 2), (True, 2), (True, 2.25), (True, 2.5), (True, 2.73)]
    assert (emulator.gas, emulator.flags, valve.problem) == ("O2", ["LCK"], None)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ({"silent": True}, "is silent"),
        ({"flags": ["MOV"]}, "over its range"),
        ({"full_scale": 1.0}, "ignores its setpoint"),
        ({"source": b"A", "old_firmware": True}, "not analog"),
        ({"unit": "SCCM"}, "counts in SCCM"),
    ],
)
def test_a_valve_that_cannot_deliver_is_never_ok_and_says_why(fault, words):
    emulator = VALVES["alicat"]()
    vars(emulator).update(fault)
    valve, deliveries = drive(emulator, [2] * 8)
    assert not any(delivery.ok for delivery in deliveries)
    assert words in valve.problem


def test_a_basis_that_finds_no_flow_behind_the_open_bypass_is_given_the_gas(prescription):
    patient = Shown(flow=0.0)
    wired, controller = Wired(patient, valve="basis2"), Controller(prescription, forecast=False)
    wired.bedside.valve.flags = ["VTM"]
    assert all(reading.valve_ok for reading in live(wired, 3))
    decisions = controlled(wired, controller, 12)
    assert decisions[0].heartbeat
    assert (decisions[-1].heartbeat, decisions[-1].alarms[0]) == (False, (AlarmCode.FLOW_MISMATCH, "high"))


def test_a_wrong_unit_is_found_at_any_time_and_stands_until_the_valve_denies_it():
    wired = Wired(Shown())
    valve = wired.bedside.valve
    assert live(wired, 5)[-1].valve_ok
    valve.unit = "SCCM"
    assert not live(wired, 31)[-1].valve_ok
    valve.unit = "S#CM"  # damaged on the way
    assert not any(reading.valve_ok for reading in live(wired, 40))
    valve.unit = "SLPM"
    assert live(wired, 2)[-1].valve_ok


def test_an_analog_setpoint_source_is_switched_to_serial():
    emulator = VALVES["basis2"]()
    emulator.source = b"A"
    assert drive(emulator, [2, 2])[1][-1] == (True, 2)


@pytest.mark.parametrize("model", ["alicat", "basis2"])
def test_the_power_up_flow_is_written_only_when_it_changes(model, tmp_path):
    emulator = VALVES[model]()
    emulator.source = b"U"
    for prescribed, writes in ((2.0, 1), (2.0, 1), (3.0, 2), (3.0, 2)):
        drive(emulator, [prescribed] * 4 + [prescribed + 0.25] * 4, prescribed, tmp_path)
        memo = tmp_path / "valve-power-up"
        eventually(lambda: memo.exists() and f"{prescribed:.2f}" in memo.read_text())  # noqa: B023
        emulator.power_cycle()
        assert (emulator.setpoint, emulator.power_up_writes) == (prescribed, writes)


def test_saving_on_a_basis_never_jumps_the_flow():
    emulator = VALVES["basis2"]()
    drive(emulator, [5] * 10, prescribed=2)
    assert set(emulator.history) == {5}


def test_a_valve_that_goes_silent_alarms_and_stops_the_heartbeat(prescription):
    patient = Shown()
    wired, controller = Wired(patient), Controller(prescription, forecast=False)
    assert controlled(wired, controller, 10)[-1].heartbeat
    patient.fields["valve_ok"] = False
    decision = controlled(wired, controller, 12)[-1]
    assert not decision.heartbeat
    assert decision.alarms[0] == (AlarmCode.VALVE_SILENT, "high")


def test_the_flow_is_the_measured_one():
    assert live(Wired(Shown(flow=0.6)), 3)[-1][-3:] == (0.6, None, True)


@pytest.mark.parametrize("only_when_asked", [False, True])
def test_purity_is_reported_only_while_gas_flows_and_the_sensor_speaks(only_when_asked):
    patient = Shown(purity_percent=88.5)
    wired = Wired(patient, purity=True)
    wired.bedside.purity.only_when_asked = only_when_asked
    assert {reading.purity_percent for reading in live(wired, 9)[2:]} == {88.5}
    assert live(wired, 3, flow_lpm=0)[-1].purity_percent is None
    patient.fields["purity_percent"] = None
    reading = live(wired, 5)[-1]
    assert (reading.purity_percent, reading.flags, reading.spo2) == (None, Flag.ACCESSORY_FAULT, 90)
    assert "purity sensor is silent" in wired.rig.problems()[0]
