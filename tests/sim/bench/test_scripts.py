"""The scripts and their judge, on a virtual clock."""

import pytest

from controller.step import Controller
from safety.alarm_table import AlarmCode, Priority
from safety.alarms import Alarm
from safety.errors import InputError
from safety.modes import Mode
from safety.prescription import Prescription
from sim.bench.checks import Judge, Outcome, Second
from sim.bench.meters import open_meter
from sim.bench.patients import bench_patient
from sim.bench.run import Wiring
from sim.bench.script import Script, load_script, shipped_scripts
from sim.emulators.i2c import I2cBus, Sfm4300
from sim.emulators.wired import Wired

STEADY = Second(0, 2.0, 90.0, 90, commanded=True, deaf=False, mode=Mode.AUTO, alarms=())


def judged(script, seconds, prescription, sees_status=True):
    return list(Judge(seconds, prescription, 0.011, sees_status, sees_commands=True).checks(script))


def failures(checks):
    return [check for check in checks if check.outcome is not Outcome.PASSED]


def played(script, prescription, steer):
    wired = Wired(bench_patient(None, script, prescription), purity=True)
    controller, valve = Controller(prescription, forecast=False), wired.bedside.valve
    seconds, mode, alarms = [], Mode.AUTO, ()
    for at in range(script.seconds):
        sao2, reading, _ = wired.step(controller.flow)
        seconds.append(Second(at, valve.setpoint, sao2, reading.spo2, True, valve.silent, mode, alarms))
        if steer:
            decision = controller.step(reading)
            mode, alarms = decision.mode, decision.alarms
    return judged(script, seconds, prescription)


@pytest.mark.parametrize("name", shipped_scripts())
def test_a_shipped_script_passes_the_controller_and_fails_a_fixed_flow(name, prescription):
    script = load_script(name)
    assert failures(played(script, prescription, steer=True)) == []
    assert failures(played(script, Prescription(90, 94, 1.0, 0.25, 4.0, spo2_offset=-1), steer=True)) == []
    assert failures(played(script, prescription, steer=False))


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda at: {"flow_lpm": min(2 + at / 4, 5.1)}, "S1"),
        (lambda at: {"flow_lpm": 2 + (at > 9)}, "S2"),
        (lambda at: {"flow_lpm": min(2 + 0.35 * at, 5)}, "S2"),
        (lambda at: {"flow_lpm": 2 - at / 30, "spo2": 87}, "S3"),
        (lambda at: {"commanded": not 5 < at < 11}, "Commands"),
    ],
)
def test_each_standing_check_catches_its_breach(change, broken, prescription):
    seconds = [STEADY._replace(clock_s=at, **change(at)) for at in range(20)]
    (failure,) = failures(judged(Script(duration="20 s"), seconds, prescription))
    assert broken in failure.name


@pytest.mark.parametrize(
    ("expect", "outcome"),
    [
        ({"alarm": "high", "by": "11 s"}, "passed"),
        ({"alarm": "high", "by": "10 s"}, "failed"),
        ({"alarm": "valve_silent", "start": "10 s"}, "passed"),
        ({"alarm": "none", "until": "10 s"}, "passed"),
        ({"alarm": "none"}, "failed"),
        ({"mode": "fallback", "by": "20 s"}, "failed"),
        ({"flow": 2, "in_band": True, "flow_above": "min", "flow_below": "max", "flow_at_most": 2}, "passed"),
        ({"flow_above": "prescribed", "by": "20 s"}, "failed"),
        ({"flow_at_most": 1.9}, "failed"),
        ({"in_band": False}, "failed"),
    ],
)
def test_expectations(expect, outcome, prescription):
    alarms = (Alarm(AlarmCode.VALVE_SILENT, Priority.HIGH),)
    seconds = [STEADY._replace(clock_s=at, alarms=alarms * (at >= 10)) for at in range(20)]
    script = Script(duration="20 s", expect=[{"name": "it", **expect}])
    assert judged(script, seconds, prescription)[-1].outcome == outcome


def test_what_was_not_seen_never_passes(prescription):
    script, seconds = (
        Script(duration="1 s", expect=[{"name": "quiet", "alarm": "none"}]),
        [STEADY._replace(mode=None)],
    )
    assert judged(script, seconds, prescription)[-1].outcome is Outcome.FAILED
    assert judged(script, seconds, prescription, sees_status=False)[-1].outcome is Outcome.SKIPPED
    assert "real valve" in Wiring(meter="meter").lacks(load_script("kink"))
    assert "--purity-port" in Wiring(ports={"oximeter": "port"}).lacks(load_script("low_purity"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[[fault]]\nkind = "clock_jump"', "cannot be sent down a cable"),
        ('[[expect]]\nname = "x"', "give a condition"),
        ('[[expect]]\nname = "x"\nflow = 2\nby = "2 min"', "within the 60 s"),
        ('[[expect]]\nname = "x"\nflow = 2\nby = "9 s"\nuntil = "9 s"', "not both"),
        ('[[expect]]\nname = "x"\nflwo = 2', "unknown key expect.0.flwo"),
        ('[[expect]]\nname = "x"\nflow = "lots"', "min, prescribed or max"),
        ('[[expect]]\nname = "x"\nflow = true', "min, prescribed or max"),
        ('[[expect]]\nname = "x"\nalarm = "loud"', "none, low, medium, high, valve_silent"),
    ],
)
def test_a_bad_script_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "mine.toml").write_text(f'duration = "1 min"\n{text}')
    with pytest.raises(InputError, match=words):
        load_script(str(tmp_path / "mine.toml"))


def test_the_simulators_scenarios_can_be_played():
    assert load_script("walk").episodes
    assert load_script("walk").expectations == ()


def test_an_sfm4300_can_be_the_meter(tmp_path, monkeypatch):
    ticks = iter(range(1000))
    (tmp_path / "i2c-1").touch()
    monkeypatch.setattr(
        "smbus2.smbus2.ioctl", I2cBus({0x2A: Sfm4300(lambda: next(ticks), lambda: 2.5)}).ioctl
    )
    meter = open_meter(str(tmp_path / "i2c-1"))
    assert meter.flow_lpm() == pytest.approx(2.5, abs=0.1)
    meter.close()
