"""Plays one script to a controller, in real time."""

import random
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from controller.config import load_config
from drivers.codecs.alicat import ECHO_TOLERANCE_LPM, MODELS
from drivers.gasboard import BAUD as PURITY_BAUD
from drivers.link import Port, open_or_refuse
from drivers.serial_oximeter import PROTOCOLS
from safety.alarms import Alarm
from safety.errors import InputError
from safety.prescription import Prescription
from safety.reading import Flag, Reading, number_within
from safety.signal import SPO2_RANGE_PERCENT
from sim.bench.checks import Check, Judge, Outcome, Second
from sim.bench.controllers import Service, StatusWatch, config_text
from sim.bench.meters import open_meter
from sim.bench.script import Script
from sim.emulators.bedside import Bedside
from sim.emulators.ptys import Player, Pty
from sim.faults import USUAL_PURITY_PERCENT
from sim.world import Patient

METER_TOLERANCE_LPM = 0.2
READY_S = 3
STARTS = "Starts at the prescribed flow (S9)"
STOPS = "Stops cleanly at the prescribed flow (S9)"


@dataclass(frozen=True)
class Wiring:
    """With neither `ports` nor `ptys`, the bench starts a service of its own."""

    oximeter: str = "nonin2"
    valve: str = "alicat"
    ports: dict[str, str] = field(default_factory=dict)
    """Real serial ports, by the device that is played on each."""
    ptys: Path | None = None
    """A folder in which to name pseudo-terminals."""
    meter: str | None = None
    socket: Path | None = None
    restart: tuple[str, ...] = ()
    """A command that gives each script a fresh controller."""
    wait_s: int = 120

    @property
    def own_service(self) -> bool:
        return not (self.ports or self.ptys)

    def port(self, device: str) -> Port:
        wire, path = PROTOCOLS[self.oximeter], self.ports[device]
        if device == "oximeter":
            return Port(path, wire.baud, wire.parity)
        return Port(path, PURITY_BAUD if device == "purity" else MODELS[self.valve.removesuffix("-old")].baud)

    def lacks(self, script: Script) -> str | None:
        if script.needs_emulated_valve and self.meter:
            return "the bench cannot make a real valve fail"
        if script.needs_purity_sensor and self.ports and "purity" not in self.ports:
            return "it needs --purity-port"
        return None


class Result(NamedTuple):
    name: str
    script: Script
    checks: list[Check]
    seconds: list[Second]
    log: str = ""

    @property
    def outcome(self) -> Outcome:
        found = {check.outcome for check in self.checks}
        return next(each for each in (Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED) if each in found)


class Abandoned(Exception):
    """The script cannot go on, which fails it."""


class Run:
    def __init__(
        self, name: str, script: Script, patient: Patient, prescription: Prescription, wiring: Wiring
    ) -> None:
        self.script = script
        self.cancelled = threading.Event()
        self._name, self._prescription, self._wiring = name, prescription, wiring
        self._bedside = Bedside(patient, wiring.oximeter, wiring.valve)
        self._player = Player(self._bedside)
        self._tolerance_lpm = METER_TOLERANCE_LPM if wiring.meter else ECHO_TOLERANCE_LPM
        self._flow_lpm: Callable[[], float] = lambda: self._bedside.valve.setpoint
        self._service: Service | None = None
        self._dice = random.Random(0)

    def play(self, advance: Callable[[float], None]) -> Result:
        wiring, checks = self._wiring, []
        seconds: list[Second] = []
        if lack := wiring.lacks(self.script):
            advance(self.script.seconds)
            return Result(self._name, self.script, [Check("Runs", Outcome.SKIPPED, lack)], seconds)
        if self.cancelled.is_set():
            return Result(self._name, self.script, [Check.unless("Runs", "it was interrupted")], seconds)
        with ExitStack() as stack:
            folder = wiring.ptys or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="oxyloop-")))
            socket = self._connect(stack, folder)
            watch = stack.enter_context(closing(StatusWatch(socket)))
            try:
                checks.append(self._lead_in(watch, bool(socket)))
                for _ in range(self.script.seconds):
                    seconds.append(self._second(folder, watch))
                    advance(1)
            except (Abandoned, OSError) as error:
                checks.append(Check.unless("Runs to its end", f"not after {len(seconds)} s: {error}"))
            else:
                judge = Judge(
                    seconds, self._prescription, self._tolerance_lpm, bool(socket), not wiring.meter
                )
                checks += judge.checks(self.script)
                if self._service:
                    checks.append(self._stop(self._service))
            return Result(
                self._name, self.script, checks, seconds, self._service.log if self._service else ""
            )

    def _connect(self, stack: ExitStack, folder: Path) -> Path | None:
        """Lays the cables and starts the controller. Gives its status socket, if there is one."""
        wiring = self._wiring
        stack.callback(self._player.close)
        if wiring.meter:
            self._flow_lpm = stack.enter_context(closing(open_meter(wiring.meter))).flow_lpm
        for device in wiring.ports or self._bedside.emulators:
            self._player.plug(
                device, open_or_refuse(wiring.port(device)) if wiring.ports else Pty(folder / device)
            )
        if wiring.restart:
            status = self._while_answering(lambda: subprocess.run(wiring.restart, stdout=2).returncode)
            if status:
                raise InputError(f"the --restart command failed with status {status}")
        if not wiring.own_service:
            return wiring.socket
        hardware = self._bedside.hardware(
            {device: str(folder / device) for device in self._bedside.emulators}
        )
        config = folder / "config.toml"
        config.write_text(config_text(hardware, self._prescription, folder), encoding="utf-8")
        self._service = Service(config)
        stack.callback(self._while_answering, self._service.stop)
        return load_config(config).socket_path

    def _lead_in(self, watch: StatusWatch, needs_status: bool) -> Check:
        """Shows no SpO2, which holds a fresh controller at its first flow, until it is up and stepping."""
        bedside, p, ready_s = self._bedside, self._prescription, 0
        for _ in range(self._wiring.wait_s):
            searching = bedside.oximeter.emit(Reading(0, flags=Flag.SEARCHING), None)
            commanded = self._stream(searching, bedside.purity.emit(USUAL_PURITY_PERCENT, p.prescribed_flow))
            flow_lpm = self._flow_lpm()
            alive = flow_lpm > self._tolerance_lpm if self._wiring.meter else commanded
            ready_s = ready_s + 1 if alive and (watch.status or not needs_status) else 0
            if ready_s == READY_S:
                right = abs(flow_lpm - p.prescribed_flow) <= self._tolerance_lpm
                wrong = f"{flow_lpm:.2f} L/min, not {p.prescribed_flow:g}: restart it, or give its --config"
                return Check.unless(STARTS, None if right else wrong)
        missing = "status" if alive else "flow" if self._wiring.meter else "command"
        raise Abandoned(f"no {missing} came from the controller in {self._wiring.wait_s} s")

    def _second(self, folder: Path, watch: StatusWatch) -> Second:
        clock_s, flow_lpm, status = time.monotonic(), self._flow_lpm(), watch.status
        moment, oximeter, purity = self._bedside.second(flow_lpm)
        reading = moment.reading
        if not self._wiring.ports:  # a real port can only fall silent
            if reading.flags & Flag.NO_DEVICE:
                self._player.unplug("oximeter")
            elif "oximeter" not in self._player.cables:
                self._player.plug("oximeter", Pty(folder / "oximeter"))
        commanded = self._stream(self._with_noise(oximeter), purity)
        shown = None if reading.age_s else number_within(reading.spo2, *SPO2_RANGE_PERCENT)
        alarms = tuple(Alarm(alarm.code, alarm.priority) for alarm in status.alarms) if status else ()
        mode = status.mode if status else None
        return Second(
            clock_s, flow_lpm, moment.sao2, shown, commanded, self._bedside.valve.silent, mode, alarms
        )

    def _stream(self, oximeter: bytes, purity: bytes) -> bool:
        """Whether a setpoint came during the second."""
        if self.cancelled.is_set():
            raise Abandoned("it was interrupted")
        if self._service and not self._service.running:
            raise Abandoned(f"the service exited with status {self._service.stop()}")
        heard = self._bedside.valve.setpoints_heard
        self._player.stream(oximeter, purity)
        return self._bedside.valve.setpoints_heard > heard

    def _with_noise(self, data: bytes) -> bytes:
        dice, share = self._dice, self.script.line_noise
        return bytes(dice.randrange(256) if dice.random() < share else byte for byte in data)

    def _stop(self, service: Service) -> Check:
        self._bedside.valve.silent = False
        status, flow_lpm = self._while_answering(service.stop), self._flow_lpm()
        right = status == 0 and abs(flow_lpm - self._prescription.prescribed_flow) <= self._tolerance_lpm
        return Check.unless(STOPS, None if right else f"exit status {status}, at {flow_lpm:.2f} L/min")

    def _while_answering(self, wait: Callable[[], int]) -> int:
        """A controller that stops or starts needs its valve to reply."""
        with ThreadPoolExecutor(1) as pool:
            waited = pool.submit(wait)
            while not waited.done():
                self._player.answer_until(time.monotonic() + 0.05)
            return waited.result()
