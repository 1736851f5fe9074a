import errno
import json
import os

import pytest

from controller.channel import Server
from controller.status import Board
from drivers.gasboard import Gasboard
from safety.errors import InputError
from sim.emulators.gasboard import GasboardEmulator
from sim.emulators.ptys import PtyBench
from tests.controller.support import BENCH_CONFIG, SteadyPatient
from tests.drivers import i2c_support
from tests.drivers.i2c_support import BUZZER, HEARTBEAT
from tests.oxyloop.hardware.support import StreamingLink, failures, run_check

unit = i2c_support.unit
COMMISSION = ("--commission", "--no-patient")


@pytest.fixture
def built(unit):
    """A sound unit, and someone who presses the button on hearing the buzzer."""

    def listen():
        if len(unit.gpio.changes[BUZZER]) > 6:
            unit.gpio.changes[BUZZER].clear()
            unit.press(0)

    unit.calibrate()
    unit.fit_bypass()
    unit.time.after_sleep = listen
    return unit


@pytest.fixture
def root(tmp_path, monkeypatch):
    def put(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    monkeypatch.setattr("oxyloop.hardware.host.ROOT", tmp_path)
    return put


def test_a_plain_check_is_safe_with_a_patient_connected(built):
    findings = run_check(built)
    assert {finding["verdict"] for finding in findings.values()} == {"ok"}
    assert {"oximeter", "valve", "gpio"} <= findings.keys()
    assert (built.gpio.changes[HEARTBEAT], built.gpio.changes[BUZZER], built.dac.eeprom_writes) == ([], [], 0)


def test_missing_calibrations_are_named(unit):
    findings = run_check(unit)
    assert "oxyloop calibrate valve" in failures(findings)["valve"]
    assert findings["oximeter"]["verdict"] == "warning"
    assert "only monitor" in findings["oximeter"]["detail"]


@pytest.mark.parametrize(
    ("old", "new", "subject", "cure"),
    [
        ("buzzer = 18, ", "", "config", "gpio.buzzer"),
        ("{flow = 2.0}", "{flow = 3.0}", "bypass", "Set it to 2"),
        ("max_flow = 5.0", "max_flow = 10.0", "valve curve", "knob"),
        ('"mcp4725",', '"mcp4725", address = 0x62,', "valve", "MCP4725 at 0x62"),
        ("heartbeat = 17", "heartbeat = 99", "gpio", "BCM"),
    ],
)
def test_mistakes_in_the_config_are_named(built, old, new, subject, cure):
    built.edit(old, new)
    assert cure in failures(run_check(built))[subject]


def test_permissions_are_named(built, monkeypatch):
    def refuse(bus, path):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("smbus2.SMBus.open", refuse)
    assert "group i2c" in failures(run_check(built))["oximeter"]


@pytest.mark.parametrize(
    ("name", "text", "cure"),
    [
        ("proc/412/comm", "brltty\n", "apt remove brltty"),
        ("usr/lib/udev/rules.d/85-brltty.rules", "", "apt remove brltty"),
        ("proc/413/comm", "ModemManager\n", "mask --now ModemManager"),
    ],
)
def test_report_14_and_report_15_programs_that_take_ports_are_named(built, root, name, text, cure):
    fit_purity_sensor(built)
    assert cure not in str(run_check(built))
    root(name, text)
    assert cure in run_check(built)["system"]["detail"]


def test_report_19_a_32_bit_system_is_named(built, monkeypatch):
    monkeypatch.setattr("oxyloop.hardware.host.POINTER_BITS", 32)
    assert "64-bit" in failures(run_check(built))["system"]


def test_a_running_service_is_asked_and_left_alone(built):
    built.start()
    decision, board = built.run(3)[-1], Board()
    board.publish(built.readings[-1], decision, built.config.prescription, [])
    built.open(Server(built.config.socket_path, board))
    findings = run_check(built)
    assert ("service" in findings, "valve" in findings) == (True, False)
    assert failures(findings) == {}
    built.edit("max_flow = 5.0", "max_flow = 4.0")
    assert "systemctl reload" in failures(run_check(built))["service"]
    with pytest.raises(InputError, match="systemctl stop"):
        run_check(built, *COMMISSION)


def test_a_service_that_this_user_may_not_ask_is_not_taken_for_stopped(built, monkeypatch):
    def refuse(link, address):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr("socket.socket.connect", refuse)
    with pytest.raises(InputError, match="use sudo"):
        run_check(built, *COMMISSION)


def test_a_journal_that_cannot_be_written_is_a_warning(built):
    built.edit('"journal.db"', '"valve.json/journal.db"')
    assert "cannot write in" in run_check(built)["journal"]["detail"]


def test_a_sound_unit_passes_its_commissioning(built):
    findings = run_check(built, *COMMISSION, typed="2.1\ny\n")
    assert failures(findings) == {}
    assert {
        "minimum flow",
        "maximum flow",
        "buzzer",
        "bypass",
        "bypass flow",
        "bypass alarm",
    } <= findings.keys()
    built.solenoid.supplied = lambda: True
    built.time.sleep(1)
    assert built.solenoid.flow_lpm() == pytest.approx(2, abs=0.1)


def test_commissioning_waits_to_be_told_that_no_patient_is_connected(built):
    with pytest.raises(InputError, match="nothing was done"):
        run_check(built, "--commission", typed="n\n")
    assert built.dac.code == 0x800


def test_commissioning_is_not_run_on_a_unit_that_failed_its_probe(unit):
    assert "Not run" in failures(run_check(unit, *COMMISSION))["commissioning"]


def test_a_knob_that_caps_the_maximum_fails(built):
    built.solenoid.knob_lpm = 4.6
    failed = failures(run_check(built, *COMMISSION, typed="2\ny\n"))
    assert list(failed) == ["maximum flow"]
    assert "knob" in failed["maximum flow"]


@pytest.mark.parametrize("stuck", [True, False, None], ids=["held by high", "held by low", "never shuts"])
def test_a_bypass_that_a_dead_pi_could_hold_off_fails(built, stuck):
    built.solenoid.supplied = lambda: (
        built.bypass.held_off() or stuck in (None, built.gpio.is_high(HEARTBEAT))
    )
    assert list(failures(run_check(built, *COMMISSION))) == ["bypass"]


@pytest.mark.parametrize(
    ("typed", "subject"), [("3\ny\n", "bypass flow"), ("nan\ny\n", "bypass flow"), ("2\nn\n", "bypass alarm")]
)
def test_a_bypass_that_is_misset_or_silent_fails(built, typed, subject):
    assert list(failures(run_check(built, *COMMISSION, typed=typed))) == [subject]


@pytest.mark.parametrize(("heard", "subject"), [("y", "button"), ("n", "buzzer")])
def test_no_press_is_traced_to_the_buzzer_or_the_button(built, heard, subject):
    built.time.after_sleep = lambda: None
    assert list(failures(run_check(built, *COMMISSION, typed=f"{heard}\n2\ny\n"))) == [subject]


def fit_purity_sensor(unit):
    (unit.folder / "purity").touch()
    unit.edit("journal =", 'purity = {port = "purity"}\njournal =')


@pytest.mark.parametrize(
    ("bypass_lpm", "purity", "scale", "typed", "failed"),
    [
        (2.0, 93, 1, "", []),
        (1.0, 93, 1, "", ["bypass flow"]),
        (2.0, 75, 1, "", ["purity"]),
        (2.0, 93, 10, "2\n", []),
        (0.2, 93, 10, "0.2\n", ["bypass flow"]),
    ],
)
def test_a_purity_sensor_measures_the_bypass_if_it_agrees_with_the_valve(
    built, monkeypatch, bypass_lpm, purity, scale, typed, failed
):
    sensor = GasboardEmulator()

    def second():
        return sensor.emit(
            purity, scale * (built.solenoid.flow_lpm() if built.bypass.held_off() else bypass_lpm)
        )

    wired = Gasboard.__init__
    link = StreamingLink(sensor, second)
    monkeypatch.setattr(
        Gasboard, "__init__", lambda self, settings, _: wired(self, settings, lambda port: link)
    )
    fit_purity_sensor(built)
    assert list(failures(run_check(built, *COMMISSION, typed=f"{typed}y\n"))) == failed


def test_the_real_command_passes_a_bench_and_names_a_wrong_protocol(tmp_path, cli):
    (tmp_path / "bench.toml").write_text(BENCH_CONFIG)
    (tmp_path / "wrong.toml").write_text(BENCH_CONFIG.replace('"nonin"', '"contec9"'))
    with PtyBench(SteadyPatient(90), tmp_path) as bench:
        printed = cli("check", "--config", "bench.toml").stdout
        assert ("It shows 90 %" in printed, "The model loads" in printed) == (True, True)
        assert "firmware" not in printed
        bench.valve.old_firmware = True
        report = json.loads(cli("check", "--config", "wrong.toml", "--json", status=1).stdout)
        assert set(bench.valve.history) == {2.0}
    assert 'set driver = "nonin" with format = 2' in report["findings"][-1]["detail"]
    assert "firmware is too old" in str(report)


def test_the_real_command_names_exchanged_ports(tmp_path, cli):
    exchanged = BENCH_CONFIG.replace('"valve"', '"other"').replace('"oximeter"', '"valve"')
    (tmp_path / "bench.toml").write_text(exchanged.replace('"other"', '"oximeter"'))
    with PtyBench(SteadyPatient(90), tmp_path):
        assert "Exchange the two `port` lines" in cli("check", "--config", "bench.toml", status=1).stdout


def test_the_real_command_names_a_bad_key(tmp_path, cli):
    (tmp_path / "typo.toml").write_text(BENCH_CONFIG.replace("max_flow", "maxflow"))
    assert "maxflow" in cli("check", "--config", "typo.toml", status=2).stderr


def test_a_model_that_does_not_load_is_a_warning(built):
    built.edit("enabled = false", 'model = "absent"')
    findings = run_check(built)
    assert (findings["forecast"]["verdict"], failures(findings)) == ("warning", {})
