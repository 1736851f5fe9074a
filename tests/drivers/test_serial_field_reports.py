"""Failures that users of other serial drivers have reported. docs/hardware.md lists them."""

import errno
import os
from contextlib import closing

import pytest
import serial

from controller.step import Controller
from drivers.rig import open_rig
from safety.modes import Mode
from safety.reading import Flag
from sim.emulators.oximeters import OXIMETERS
from sim.emulators.ptys import PtyBench
from sim.emulators.wired import Wired
from tests.drivers.serial_support import Shown, controlled, live, sense_until


def working(reading):
    return reading.spo2 and reading.valve_ok


def gone(reading):
    return reading.flags == Flag.NO_DEVICE and reading.valve_ok is False


@pytest.fixture
def bench(tmp_path):
    with PtyBench(Shown(), tmp_path) as bench:
        yield bench


def rig_on(bench):
    return closing(
        open_rig(bench.bedside.hardware({name: bench.ports[name] for name in ("oximeter", "valve")}), None)
    )


@pytest.mark.parametrize(("configured", "attached"), [("contec5", "contec9"), ("contec9", "contec5")])
def test_report_1_the_wrong_contec_protocol_names_the_other(configured, attached):
    wired = Wired(Shown(), configured)
    wired.bedside.oximeter = OXIMETERS[attached]()
    assert all(reading.spo2 is None for reading in live(wired, 20))
    assert f'try driver = "{attached}"' in wired.rig.problems()[0]


def test_report_2_a_contec_is_kept_alive_and_restarted():
    wired = Wired(Shown(), "contec9")
    live(wired, 2)
    for _ in range(100):
        assert live(wired, 1)[0].age_s == 0
        assert wired.bedside.oximeter.left_s >= 25
    wired.bedside.oximeter.left_s = 0  # switched off and on
    assert [reading.age_s for reading in live(wired, 6)] == [1, 2, 3, 4, 0, 0]


def test_report_3_a_live_waveform_does_not_vouch_for_stuck_numbers(prescription):
    patient = Shown(spo2=96, pulse=64)
    patient.true_pulse = 100
    decision = controlled(Wired(patient), Controller(prescription, forecast=False), 70)[-1]
    assert (decision.mode, decision.spo2, decision.flow) == (Mode.FALLBACK, None, 2.0)


def test_report_12_devices_come_back_under_other_names(bench):
    with rig_on(bench) as rig:
        sense_until(rig, working)
        before = os.path.realpath(bench.valve_port)
        with open(
            before, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NOCTTY)
        ):  # keeps the name
            bench.unplug("valve")
            bench.unplug("oximeter")
            bench.valve.power_cycle()
            bench.plug("valve")
            bench.plug("oximeter")
        assert os.path.realpath(bench.valve_port) != before
        bench.bedside.patient.fields["spo2"] = 87
        sense_until(rig, lambda now: now.spo2 == 87 and now.valve_ok, flow_lpm=3.0)
        assert bench.valve.setpoint == 3.0


def test_report_13_a_readable_port_without_bytes_is_a_disconnect(bench):
    with rig_on(bench) as rig:
        sense_until(rig, working)
        bench.unplug("oximeter")
        bench.unplug("valve")
        sense_until(rig, gone)
        bench.plug("oximeter")
        bench.plug("valve")
        sense_until(rig, working)


def test_report_13_a_port_that_stays_silent_is_reopened():
    wired, reopened = Wired(Shown(flags=Flag.NO_DEVICE)), []
    wired.links["oximeter"].reopen = lambda: reopened.append(True)
    live(wired, 25)
    assert len(reopened) == 2


def test_report_15_a_busy_port_is_retried_and_a_modem_probe_does_no_harm(bench, monkeypatch):
    def busy(device):
        raise serial.SerialException(errno.EBUSY, "could not open port")

    with monkeypatch.context() as patch:
        patch.setattr(serial.Serial, "open", busy)
        with rig_on(bench) as rig:
            sense_until(rig, lambda _: "".join(rig.problems()).count("ModemManager has it") == 2)
            bench.valve.receive(b"AT+GCAP\rAT")
            patch.undo()
            sense_until(rig, working)


def test_report_16_it_starts_without_its_devices(bench):
    bench.unplug("oximeter")
    bench.unplug("valve")
    with rig_on(bench) as rig:
        sense_until(rig, lambda now: gone(now) and "".join(rig.problems()).count("is absent") == 2)
        bench.plug("oximeter")
        bench.plug("valve")
        sense_until(rig, working)
        assert (bench.valve.setpoint, bench.valve.gas, rig.problems()) == (2.0, "O2", [])
