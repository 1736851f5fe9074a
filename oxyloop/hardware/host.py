"""Checks of the config and the computer, which touch no device."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from controller.config import Config
from drivers.calibration import ValveCurve
from drivers.fitting import TOP_SHARE
from drivers.settings import PortSettings, ProportionalSettings
from oxyloop.hardware.findings import FAILED, OK, WARNING, Finding, judged
from safety.errors import InputError

ROOT = Path("/")
POINTER_BITS = sys.maxsize.bit_length() + 1  # not uname: a Pi runs its 32-bit OS on a 64-bit kernel
PORT_THIEVES = {
    "ModemManager": "writes AT commands to new ports. Run: sudo systemctl mask --now ModemManager",
    "brltty": "takes USB serial adapters for braille displays. Unless you use one: sudo apt remove brltty",
}


def check_config(config: Config) -> Iterator[Finding]:
    order = config.prescription
    yield Finding(
        "prescription",
        OK,
        f"SpO2 {order.target_low:g}-{order.target_high:g} %, on {order.prescribed_flow:g} L/min "
        f"({order.min_flow:g} to {order.max_flow:g}).",
    )
    try:
        config.require_safeguards()
    except InputError as error:
        yield Finding("config", FAILED, str(error))
    if config.bench:
        yield Finding("config", WARNING, "bench = true, so no patient may be connected.")
    if config.bypass and config.bypass_mismatched:
        seen = f"It is noted as set to {config.bypass.flow:g} L/min"
        yield judged("bypass", False, seen, f"Set it to {order.prescribed_flow:g}, then correct bypass.flow")
    if isinstance(config.valve, ProportionalSettings):
        with suppress(InputError):  # the valve reports a missing curve itself
            top_lpm = ValveCurve.load(config.valve.calibration, "valve").top_lpm
            enough = top_lpm >= TOP_SHARE * order.max_flow
            cure = "Turn the concentrator's knob up to over max_flow, then run: oxyloop calibrate valve"
            yield judged("valve curve", enough, f"It reaches {top_lpm:.1f} L/min", cure)


def check_host(config: Config) -> Iterator[Finding]:
    wide = POINTER_BITS == 64
    cure = "onnxruntime has no build for it: install the 64-bit Raspberry Pi OS"
    yield judged("system", wide, f"{POINTER_BITS}-bit", cure)
    if wide and config.forecast.enabled:
        yield _check_forecast(config)
    folder = next(filter(os.path.exists, config.journal.path.parents))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        cure = "Run this as the service's user, or correct journal.path"
        yield Finding(
            "journal", WARNING, f"This user cannot write in {folder}, so nothing would be kept. {cure}."
        )
    ports = {name: device.port for name, device in config if isinstance(device, PortSettings)}
    for name in sorted(PORT_THIEVES.keys() & _programs() if ports else ()):
        yield Finding("system", WARNING, f"{name} {PORT_THIEVES[name]}")
    for name, port in ports.items():
        if re.fullmatch(r"/dev/tty(USB|ACM)\d+", port):
            yield Finding(name, WARNING, f"{port} may be renamed when replugged. Use its /dev/serial name.")
    if not all(os.access(port, os.F_OK) for port in ports.values()):
        present = ", ".join(map(str, sorted(ROOT.glob("dev/serial/by-id/*")))) or "none"
        yield Finding("system", WARNING, f"A port is absent. The USB serial ports here are: {present}")


def _check_forecast(config: Config) -> Finding:
    try:
        from models.forecaster import Forecaster

        Forecaster(config.forecast.model)
    except (InputError, ImportError) as error:
        return Finding("forecast", WARNING, f"Control will go on without it: {error}")
    return Finding("forecast", OK, "The model loads.")


def _programs() -> set[str]:
    """Those running, and brltty if udev would start it when an adapter appears."""
    names = {"brltty"} if any(ROOT.glob("usr/lib/udev/rules.d/*brltty*.rules")) else set()
    for path in ROOT.glob("proc/[0-9]*/comm"):
        with suppress(OSError):  # it has ended meanwhile
            names.add(path.read_text(errors="replace").strip())
    return names
