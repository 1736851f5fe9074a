import json
import os
import signal
from contextlib import suppress

import pytest

from tests.controller.support import BENCH_CONFIG, alarms, home_in, until


@pytest.fixture
def home(tmp_path):
    with home_in(tmp_path) as home:
        yield home


def test_from_oximeter_bytes_to_valve_bytes_and_back_to_the_prescribed_flow(home, cli):
    service = home.start()
    status = home.wait(lambda now: now.mode == "auto" and now.flow >= 2.5)
    assert home.valve.history[0] == 2.0
    assert (status.spo2, status.status, status.problems) == (80, "severe hypoxia", [])
    assert status.reading["time"].is_integer()
    assert max(status.waveform) - min(status.waveform) > 0.3
    assert home.notified[:2] == ["READY=1", "WATCHDOG=1"]

    assert json.loads(cli("status", "--config", home.config, "--json").stdout)["spo2"] == 80
    assert "80 % (target 88-92)" in cli("status", "--config", home.config).stdout

    other = home.folder / "other.toml"
    other.write_text(BENCH_CONFIG.replace("journal.db", "other.db"))
    assert "already running" in cli("run", "--config", home.config, status=2).stderr
    assert "locked by another program" in cli("run", "--config", other, status=2).stderr
    assert service.poll() is None
    until(lambda: home.valve.setpoint > 2 and "event=forecast_loaded" in home.log)

    assert home.stop() == 0
    assert home.valve.setpoint == home.valve.power_up == 2.0
    assert "event=parked flow=2.0" in home.log
    assert "is it running?" in cli("status", "--config", home.config, status=2).stderr
    assert "reproduced" in cli("replay", home.folder / "data/journal.db", "--verify").stdout


def test_a_bad_config_on_first_use_moves_no_valve(home):
    home.edit("max_flow = 5.0", "max_flow = 50")
    assert home.run("--unattended") == home.run("--park") == 2
    assert "max_flow" in home.log
    assert not home.valve.history


def test_the_last_accepted_flow_outlasts_a_crash_and_a_broken_config(home):
    home.start()
    until(lambda: home.valve.setpoint == 2.0)
    home.stop(signal.SIGKILL)

    home.edit("prescribed_flow = 2.0", "prescribed_flow = 3.0")  # valid, but never accepted
    home.valve.setpoint = 5.0
    assert (home.run("--park"), home.valve.setpoint) == (0, 2.0)

    home.edit("[valve]", "[valve")
    home.valve.setpoint = 5.0
    assert (home.run(), home.valve.setpoint) == (2, 2.0)
    assert "not valid TOML" in home.log

    home.start("--unattended")
    status = home.wait(lambda now: "config_refused" in alarms(now))
    assert status.prescription.prescribed_flow == 2.0
    assert "not valid TOML" in status.problems[0]


def test_reload_and_the_bypass_confirmation(home):
    home.edit("[oximeter]", "[bypass]\nflow = 2.0\n[oximeter]")
    home.start()
    assert "bypass_mismatched" not in alarms(home.wait(bool))

    home.edit("prescribed_flow = 2.0", "prescribed_flow = 9.0")
    home.reload()
    status = home.wait(lambda now: "config_refused" in alarms(now))
    assert status.prescription.prescribed_flow == 2.0
    assert "prescribed_flow" in status.problems[0]

    home.edit("prescribed_flow = 9.0", "prescribed_flow = 3.0")
    home.reload()
    status = home.wait(lambda now: "config_refused" not in alarms(now))
    assert status.prescription.prescribed_flow == 3.0
    assert "bypass_mismatched" in alarms(status)
    assert (home.stop(signal.SIGINT), home.valve.setpoint) == (0, 3.0)

    home.start()
    assert "bypass_mismatched" in alarms(home.wait(bool))
    home.edit("\nflow = 2.0", "\nflow = 3.0")
    home.reload()
    home.wait(lambda now: "bypass_mismatched" not in alarms(now))


@pytest.mark.parametrize(("failure", "event"), [("1 / 0", "loop_failed"), ("time.sleep(999)", "loop_hung")])
def test_a_loop_that_raises_or_hangs_leaves_the_prescribed_flow(home, failure, event):
    fault = f"""
import controller.service, drivers.rig
controller.service.HUNG_AFTER_S = 3
def actuate(rig, decision, now_s):
    rig.valve.command(4.0, now_s)
    while not os.path.exists({str(home.folder / "now")!r}):
        time.sleep(0.01)
    {failure}
drivers.rig.Rig.actuate = actuate
"""
    service = home.start(fault=fault)
    until(lambda: home.valve.setpoint == 4.0)
    (home.folder / "now").touch()
    assert (service.wait(60), home.valve.setpoint) == (1, 2.0)
    assert f"event={event}" in home.log
    assert "WATCHDOG=1" not in home.notified


@pytest.mark.parametrize("module", ["controller.config", "onnxruntime"])
def test_signals_during_start_up_still_leave_the_prescribed_flow(home, module):
    fault = f"""
def interrupt(event, details):
    if event == "import" and details[0] == {module!r}:
        os.kill(os.getpid(), signal.SIGHUP)
        os.kill(os.getpid(), signal.SIGTERM)
sys.addaudithook(interrupt)
"""
    assert (home.run(fault=fault), home.valve.setpoint) == (0, 2.0)


def test_the_valve_is_set_before_numpy_loads(home):
    fault = 'sys.addaudithook(lambda event, what: event == "import" and what[0] == "numpy" and os._exit(7))'
    assert (home.run(fault=fault), home.valve.setpoint) == (7, 2.0)


def test_the_loop_waits_for_no_log_pipe_or_disk(home):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writer, b"full" * 1024)
    os.set_blocking(writer, True)
    fault = """
import sqlite3
sqlite3.connect = lambda *_, **__: time.sleep(999)
os.fsync = lambda _: time.sleep(999)
"""
    home.start(fault=fault, stderr=writer)
    until(lambda: home.notified.count("WATCHDOG=1") >= 2)
    assert (home.stop(), home.valve.setpoint) == (0, 2.0)
    os.close(reader)
    os.close(writer)


def test_a_valve_whose_port_hangs_on_opening_holds_up_neither_the_start_nor_the_stop(home):
    fault = """
import serial, controller.startup
controller.startup.PARK_WAIT_S = 0.2
honest = serial.Serial.open
serial.Serial.open = lambda port: time.sleep(999) if port.port.endswith("valve") else honest(port)
"""
    home.start(fault=fault)
    home.wait(lambda now: now.reading["spo2"] == 80 and now.reading["valve_ok"] == 0)
    assert home.stop() == 0
    assert "event=not_parked" in home.log


def test_commands_reach_the_loop_and_a_rising_need_outlasts_a_restart(home):
    state = home.folder / "data/journal.db.state"
    state.mkdir(parents=True)
    (state / "need.json").write_text(json.dumps({"format": 1, "hours_lpm": [1, 1, 1, 3, 3, 3]}))
    home.start()
    home.wait(lambda now: "need_rising" in alarms(now) and now.sound)
    home.ask("pause_audio")
    home.ask("manual", 3.0)
    home.wait(lambda now: now.mode == "manual" and now.pause_left_s)
    home.ask("automatic")
    home.wait(lambda now: now.mode != "manual")
