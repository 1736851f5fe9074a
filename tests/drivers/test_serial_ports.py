"""The drivers on pseudo-terminals, in real time."""

import os
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest
import serial

from drivers import link
from drivers.park import park
from drivers.rig import open_rig
from drivers.serial_oximeter import identify
from drivers.settings import AlicatSettings, Hardware
from safety.reading import Flag
from sim.emulators.ptys import Pty, PtyBench
from tests.drivers.serial_support import Shown, eventually, sense_until


@pytest.mark.parametrize(
    ("oximeter", "valve"),
    [
        ("nonin2", "alicat-old"),
        ("nonin7", "alicat"),
        ("contec5", "basis2"),
        ("contec9", "alicat"),
        ("berrymed", "alicat"),
    ],
)
def test_every_driver_works_on_a_terminal(tmp_path, oximeter, valve):
    # 17 and 19 are XON and XOFF.
    with PtyBench(Shown(pulse=128 + 19, purity_percent=78.5), tmp_path, oximeter, valve) as bench:
        hardware = bench.bedside.hardware(bench.ports)
        eventually(lambda: park(hardware.valve, 1.5))
        assert (bench.valve.setpoint, bench.valve.gas) == (1.5, "O2")
        with closing(open_rig(hardware, None)) as rig:
            reading = sense_until(rig, lambda now: now.spo2 and now.purity_percent and now.valve_ok, 3.0)
    assert (reading.spo2, reading.pulse, reading.purity_percent, bench.valve.setpoint) == (90, 147, 78.5, 3.0)


def test_a_terminal_with_parity_opens_again(tmp_path):
    with closing(Pty(tmp_path / "port")):
        for _ in range(2):
            with link.open_port(link.Port(str(tmp_path / "port"), 19200, serial.PARITY_ODD)) as device:
                assert device.parity == serial.PARITY_ODD


def test_a_second_instance_is_refused_and_moves_nothing(tmp_path):
    with PtyBench(Shown(), tmp_path) as bench:
        hardware = bench.bedside.hardware(bench.ports)
        with closing(open_rig(hardware, None)) as first:
            sense_until(first, lambda now: now.valve_ok and now.spo2)
            with pytest.raises(link.PortTaken, match="locked by another program"):
                park(hardware.valve, 4.0)
            with closing(open_rig(hardware, None)) as second:
                sense_until(second, lambda _: "valve's port" in "".join(second.problems()), flow_lpm=4.0)
        assert set(bench.valve.history) == {2.0}
        eventually(lambda: park(hardware.valve, 4.0))


def test_parking_fails_plainly_on_an_absent_or_silent_valve(tmp_path):
    settings = AlicatSettings(driver="alicat", port=str(tmp_path / "valve"))
    assert not park(settings, 2.0)
    with closing(Pty(tmp_path / "valve")):
        assert not park(settings, 2.0)


def test_parking_saves_the_power_up_flow_of_a_basis_only_when_it_changes(tmp_path):
    with PtyBench(Shown(), tmp_path, valve="basis2") as bench:
        valve, settings = bench.valve, bench.bedside.hardware(bench.ports).valve
        valve.source = b"U"
        for flow_lpm, writes in ((2.0, 1), (2.0, 1), (3.0, 2)):
            assert park(settings, flow_lpm, tmp_path)
            assert (valve.power_up, valve.power_up_writes, valve.source) == (flow_lpm, writes, b"U")


def test_parking_needs_no_numpy():
    script = "import sys, drivers.park; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("call", ["open", "write", "close"])
def test_a_hung_port_does_not_hold_the_loop_and_then_recovers(tmp_path, monkeypatch, call):
    hung, released, honest = threading.Event(), threading.Event(), getattr(serial.Serial, call)

    def hang(device, *arguments):
        if device.port.endswith("valve") and not released.is_set():
            hung.set()
            assert released.wait(120), "the loop was waiting for this"
        return honest(device, *arguments)

    monkeypatch.setattr(serial.Serial, call, hang)
    with (
        PtyBench(Shown(), tmp_path) as bench,
        closing(open_rig(bench.bedside.hardware(bench.ports), None)) as rig,
    ):
        if call == "close":
            sense_until(rig, lambda now: now.valve_ok)
            bench.unplug("valve")
            bench.plug("valve")
        sense_until(rig, lambda now: hung.is_set() and now.spo2 and now.valve_ok is False)
        for stale_lpm in (3.0, 3.25, 3.5):
            rig.valve.command(stale_lpm, time.monotonic())
        released.set()
        sense_until(rig, lambda now: now.valve_ok, flow_lpm=3.5)
        assert not {3.0, 3.25} & set(bench.valve.history)


def test_a_file_that_is_no_port_is_named_and_left_alone(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("kept")
    hardware = Hardware(
        oximeter={"driver": "nonin", "port": os.devnull}, valve={"driver": "alicat", "port": str(notes)}
    )
    with closing(open_rig(hardware, None)) as rig:
        reading = sense_until(rig, lambda _: "".join(rig.problems()).count("is not a serial port") == 2)
    assert (reading.flags, reading.valve_ok, notes.read_text()) == (Flag.NO_DEVICE, False, "kept")


def test_identify_names_the_settings(tmp_path):
    with PtyBench(Shown(), tmp_path, "nonin7") as bench:
        assert eventually(lambda: identify(bench.oximeter_port)) == 'driver = "nonin" with format = 7'
