"""What has gone wrong on other people's Linux boards. docs/hardware.md lists the reports."""

import subprocess

import pytest

from models.forecaster import open_session
from models.manifest import MODEL_FILE, SHIPPED
from tests.controller.support import alarms, home_in, until

READ_ONLY_DISK = """
import errno
def refuse(event, details):
    writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and not details[2] & os.O_NOCTTY
    if writes or event in ("os.mkdir", "os.rename", "sqlite3.connect", "socket.bind"):
        raise OSError(errno.EROFS, "Read-only file system")
sys.addaudithook(refuse)
"""
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"


@pytest.fixture
def home(tmp_path):
    with home_in(tmp_path) as home:
        yield home


def test_report_16_the_service_starts_without_its_devices_and_waits_for_them(home):
    home.bench.unplug("valve")
    home.bench.unplug("oximeter")
    home.start()
    status = home.wait(lambda now: sum("absent" in problem for problem in now.problems) == 2)
    assert (status.flow, status.spo2) == (2.0, None)
    until(lambda: "READY=1" in home.notified)
    home.bench.plug("valve")
    home.bench.plug("oximeter")
    home.wait(lambda now: now.reading["spo2"] == 80 and now.reading["valve_ok"])
    assert home.valve.history[0] == 2.0


def test_report_17_a_wall_clock_that_jumps_moves_no_timer(home):
    home.start(fault="import random; time.time = lambda: random.uniform(0, 2e9)")
    first = home.wait(bool)
    later = home.wait(lambda now: now.reading["time"] >= first.reading["time"] + 2)
    assert later.reading["time"] - first.reading["time"] < 60
    assert "signal_lost" not in alarms(later)


@pytest.mark.parametrize("disk", [READ_ONLY_DISK, FULL_DISK], ids=["read-only", "full"])
def test_report_18_the_service_starts_and_controls_on_a_failed_disk(home, disk):
    service = home.start(fault=disk, stderr=subprocess.PIPE)
    until(lambda: home.valve.setpoint > 2)
    assert (home.stop(), home.valve.setpoint) == (0, 2.0)
    log = service.communicate()[1].decode()
    assert "low journal_failed" in log
    assert "cannot keep the accepted config" in log


def test_report_18_a_config_and_state_left_empty_by_a_power_cut(home):
    home.start()
    home.wait(bool)
    home.stop()
    home.config.write_bytes(b"")
    (home.folder / "data/journal.db.state/need.json").write_bytes(b"")
    home.start("--unattended")
    assert home.wait(bool).prescription.prescribed_flow == 2.0
    until(lambda: "need_history_lost" in home.log)


def test_report_19_without_onnxruntime_the_pid_goes_on_alone(home):
    home.start(fault="sys.modules['onnxruntime'] = None")
    status = home.wait(lambda now: "forecast_dropped" in alarms(now) and now.flow > 2)
    assert "onnxruntime" in status.problems[0]


def test_onnxruntime_is_told_to_send_no_telemetry_before_it_loads(home, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    fault = """
def look(event, details):
    if event == "import" and details[0] == "onnxruntime":
        os._exit(7 if os.environ.get("ORT_DISABLE_TELEMETRY") == "1" else 8)
sys.addaudithook(look)
"""
    assert home.run(fault=fault) == 7


def test_report_20_onnxruntime_has_one_thread_and_does_not_spin():
    options = open_session((SHIPPED / MODEL_FILE).read_bytes()).get_session_options()
    assert options.intra_op_num_threads == 1
    assert options.get_session_config_entry("session.intra_op.allow_spinning") == "0"
