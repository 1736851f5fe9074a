"""Asks each device whether it is there and well. The valve is only ever told the prescribed flow."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

from controller.channel import Unreachable, ask
from controller.config import Config
from controller.status import Status
from drivers.alicat import Alicat
from drivers.max30102_oximeter import Max30102Oximeter
from drivers.rig import Rig, open_rig
from drivers.serial_oximeter import PROTOCOLS, identify
from drivers.settings import AlicatSettings, SerialOximeterSettings
from oxyloop.hardware.findings import FAILED, OK, WARNING, Finding
from safety.alarm_table import Priority
from safety.reading import Flag, Reading

PROBE_S = 5  # long enough for silence to be noticed, and for a valve to be set up
OLD_FIRMWARE = (
    "Its firmware is too old to set up from here. On its own keys, choose SLPM, "
    "make the prescribed flow its power-up setpoint, and stop it saving every setpoint."
)


def running_service(config: Config) -> Status | None:
    try:
        return ask(config.socket_path)
    except Unreachable as error:
        # Or its locked ports would be blamed on a second instance, with the advice to stop it.
        if isinstance(error.__cause__, PermissionError):
            raise
        return None


def check_service(status: Status, config: Config) -> Iterator[Finding]:
    """It holds the devices, so its word is taken for them."""
    if status.live:
        yield Finding("service", OK, "It is running, so the devices were asked through it.")
    else:
        yield Finding("service", FAILED, "It has stopped stepping. Run: sudo systemctl restart oxyloop")
    if status.prescription != config.prescription:
        cause = "It is still on an earlier prescription than this file's."
        yield Finding("service", FAILED, f"{cause} Run: sudo systemctl reload oxyloop")
    for problem in status.problems:
        yield Finding("service", FAILED, problem)


def one_second(rig: Rig, flow_lpm: float, heartbeat: bool = False, sound: Priority | None = None) -> Reading:
    rig.valve.command(flow_lpm, time.monotonic())
    if rig.panel:
        rig.panel.show(sound, heartbeat)
    time.sleep(1)
    return rig.sense(time.monotonic())


def probe_devices(config: Config) -> Iterator[Finding]:
    with closing(open_rig(config, None)) as rig:
        rig.oximeter.prescribe(config.prescription)
        for _ in range(PROBE_S):
            reading = one_second(rig, config.prescription.prescribed_flow)
        oximeter = _oximeter(rig, reading)
        unconfirmed = None if reading.valve_ok else "It did not confirm its command. Check its cable."
        yield _finding("valve", rig.valve.problem or unconfirmed, "It confirms the prescribed flow.")
        if isinstance(rig.valve, Alicat) and reading.valve_ok and not rig.valve.names_its_unit:
            yield Finding("valve", WARNING, OLD_FIRMWARE)
        if rig.purity:
            shown = (
                f"It shows {reading.purity_percent} % oxygen." if reading.purity_percent else "No gas flows."
            )
            yield _finding("purity", rig.purity.problem, shown)
        if rig.panel:
            yield _finding(
                "gpio", rig.panel.problem, "Its lines are free. Only --commission tests the wires."
            )
    yield oximeter
    settings = config.oximeter
    if not isinstance(settings, SerialOximeterSettings) or oximeter.verdict is not FAILED:
        return
    if isinstance(config.valve, AlicatSettings) and not reading.valve_ok and _heard_on(config.valve.port):
        yield Finding("oximeter", FAILED, "It is on the valve's port. Exchange the two `port` lines")
    elif (setting := _heard_on(settings.port)) not in (None, PROTOCOLS[settings.protocol].setting):
        yield Finding("oximeter", FAILED, f"It speaks another protocol. In [oximeter], set {setting}")


def _heard_on(port: str) -> str | None:
    return identify(port) if os.access(port, os.R_OK | os.W_OK) else None


def _oximeter(rig: Rig, reading: Reading) -> Finding:
    problem = rig.oximeter.problem
    if isinstance(rig.oximeter, Max30102Oximeter) and problem and problem == rig.oximeter.uncalibrated:
        return Finding("oximeter", WARNING, f"It will only monitor, because {problem}")
    if reading.flags & Flag.NO_DEVICE:
        problem = problem or "It has stopped sending. Check its cable and its battery."
    shown = "It answers, with no reading yet." if reading.spo2 is None else f"It shows {reading.spo2:g} %."
    return _finding("oximeter", problem, shown)


def _finding(subject: str, problem: str | None, otherwise: str) -> Finding:
    return Finding(subject, FAILED, problem) if problem else Finding(subject, OK, otherwise)
