"""Takes the measurements for a calibration, and stores the result."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from controller.config import Config
from controller.files import write_atomically
from drivers.calibration import Calibration, OximeterCurve, ValveCurve, levels_needed
from drivers.fitting import Pair, fit_oximeter, fit_valve, levels_missing
from drivers.gpio import GpioPanel
from drivers.max30102_oximeter import Max30102Oximeter
from drivers.mcp4725 import TOP_CODE, Dac
from drivers.proportional import settle
from drivers.serial_oximeter import SerialOximeter
from drivers.settings import Max30102Settings, ProportionalSettings, SerialOximeterSettings
from drivers.sfm4300 import Meter
from oxyloop.hardware.operator import say
from oxyloop.terminal import progress
from safety.errors import InputError
from safety.prescription import HIGHEST_FLOW_LPM
from safety.reading import Flag

CODES = (*range(0, TOP_CODE, 32), TOP_CODE)
DWELL_S, AVERAGE_S = 0.4, 0.1
CHANGEOVER_BEATS = 8
REPORT_EVERY_S = 10


def require_storable(path: Path) -> None:
    """Before the measurements, which may be hard to repeat."""
    if not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"cannot write {path}: run this as the service's user, or correct `calibration`")
    if path.suffix != ".json" or path.is_dir():
        raise InputError(f"`calibration` must name a .json file, not {path}")


def store(path: Path, calibration: Calibration) -> None:
    write_atomically(path, calibration.model_dump_json().encode() + b"\n", mode=0o644)


def calibrate_valve(config: Config, settings: ProportionalSettings) -> ValveCurve:
    order = config.prescription
    with ExitStack() as held:
        dac = held.enter_context(closing(Dac(settings.bus_path, settings.address)))
        meter = held.enter_context(closing(Meter(settings.bus_path, settings.meter_address)))
        panel = held.enter_context(closing(GpioPanel(config.gpio))) if config.gpio else None
        code_before = dac.state().code or 0

        def flow_at(code: int) -> float:
            if panel:
                if panel.problem:
                    raise InputError(panel.problem)
                panel.show(None, heartbeat=True)  # or the bypass would shut the path being measured
            dac.set(code)
            time.sleep(DWELL_S)
            meter.flow_lpm()  # it averages since it was last read
            time.sleep(AVERAGE_S)
            return meter.flow_lpm()

        try:
            for _ in range(CHANGEOVER_BEATS):
                flow_at(0)
            opening = _sweep("Opening the valve", CODES, flow_at, until_lpm=HIGHEST_FLOW_LPM)
            closing_ = _sweep("Closing the valve", CODES[: len(opening)][::-1], flow_at)
            curve = fit_valve(opening, closing_, order.max_flow)
            store(settings.calibration, curve)
        except BaseException:
            with suppress(OSError):
                dac.set(0)  # so that it opens along the curve that its code came from
                time.sleep(DWELL_S)
                dac.set(code_before)
            raise
        if not settle(dac, curve, order.prescribed_flow):
            raise dac.fault("it did not store its power-up flow. Replace it")
    return curve


def _sweep(
    title: str, codes: Iterable[int], flow_at: Callable[[int], float], until_lpm: float = float("inf")
) -> list[tuple[int, float]]:
    codes, sweep = list(codes), []
    with progress(title, len(codes)) as advance:
        for code in codes:
            sweep.append((code, flow_lpm := flow_at(code)))
            advance(1)
            if flow_lpm >= until_lpm:
                break
    return sweep


def calibrate_oximeter(
    config: Config, settings: Max30102Settings, against: SerialOximeterSettings, seconds: int
) -> OximeterCurve:
    """Ends the moment it has enough, so that nobody stays low for longer than they must."""
    needed = levels_needed(config.prescription)
    pairs: list[Pair] = []
    with closing(Max30102Oximeter(settings)) as sensor, closing(SerialOximeter(against)) as reference:
        while (missing := levels_missing(pairs, needed)) and len(pairs) < seconds:
            time.sleep(1)
            mine, theirs = sensor.read(time.monotonic()), reference.read(time.monotonic())
            doubtful = theirs.flags & ~Flag.LOW_BATTERY or theirs.age_s > 1
            pairs.append((sensor.ratio, None if doubtful else theirs.spo2))
            if len(pairs) % REPORT_EVERY_S:
                continue
            problem = reference.problem or (sensor.problem if mine.flags & Flag.NO_DEVICE else None)
            if problem and len(pairs) == REPORT_EVERY_S:
                raise InputError(problem)
            ratio, spo2 = pairs[-1]
            shown = f"Reference {spo2 or 'has no reading'}, MAX30102 {'good' if ratio else 'has no reading'}."
            say(f"{problem or shown} Still needed: {', '.join(map(str, missing))}")
    say("Measuring is over. Go back to the usual oxygen now.")
    curve = fit_oximeter(pairs, needed, settings.led_ma)
    store(settings.calibration, curve)
    return curve
