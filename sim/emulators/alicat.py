"""Alicat's mass-flow controllers, from the device's side. They share no code with the driver."""

import re
from collections import deque
from collections.abc import Callable

GASES = {"mc": {b"0": "Air", b"8": "N2", b"11": "O2"}, "basis2": {b"0": "Air", b"3": "N2", b"4": "O2"}}
COMMAND = re.compile(rb"A([A-Z]*) *(\S*)")
NUMBER = re.compile(rb"\d+(\.\d+)?")
OLD_COMMANDS = (b"", b"S", b"G", b"C")
KEPT_SETPOINTS = 10_000


class AlicatEmulator:
    """As it leaves the factory: set to air, shut, and saving every setpoint."""

    def __init__(self, model: str = "mc", old_firmware: bool = False) -> None:
        self.model, self.old_firmware = model, old_firmware
        self.setpoint = self.power_up = 0.0
        self.history: deque[float] = deque(maxlen=KEPT_SETPOINTS)
        self.setpoints_heard = 0
        self.measured: float | None = None
        """The flow that it reports. None follows the setpoint."""
        self.gas, self.unit, self.full_scale = "Air", "SLPM", 20.0
        self.source = b"S"
        self.flags: list[str] = []
        self.silent = False
        self.power_up_writes = 0
        self._heard = b""

    def power_cycle(self) -> None:
        self.setpoint, self._heard = self.power_up, b""

    def receive(self, data: bytes) -> bytes:
        if self.silent:
            return b""
        *lines, self._heard = (self._heard + data).upper().split(b"\r")
        return "".join([self._answer(line) + "\r" for line in lines if line.startswith(b"A")]).encode()

    def _answer(self, line: bytes) -> str:
        match = COMMAND.fullmatch(line)
        if not match or (self.old_firmware and match[1] not in OLD_COMMANDS):
            return "?"
        name, argument, mc = match[1], match[2], self.model == "mc"
        if name == b"S" and NUMBER.fullmatch(argument):
            self._set(min(float(argument), self.full_scale))
        elif (name == b"GS" or (name == b"G" and mc)) and argument in GASES[self.model]:
            self.gas = GASES[self.model][argument]
        elif name == b"C":
            self.flags = [flag for flag in self.flags if flag != "HLD"]
        elif name == b"LSS" and argument in (b"A", b"S", b"U"):
            self.source = argument
            return f"A {argument.decode()}"
        elif name == b"FPF" and argument == (b"5" if mc else b"0"):
            return f"A {self.full_scale:.2f} {self.unit}"
        elif name == b"SPUE" and mc and NUMBER.fullmatch(argument):
            self._save(float(argument))
        elif name or argument:
            return "?"
        return self._frame()

    def _set(self, flow_lpm: float) -> None:
        self.history.append(flow_lpm)
        self.setpoints_heard += 1
        if self.source != b"A":
            self.setpoint = flow_lpm
        if self.source == b"S":
            self._save(flow_lpm)

    def _save(self, flow_lpm: float) -> None:
        self.power_up = flow_lpm
        self.power_up_writes += 1

    def _frame(self) -> str:
        flow = self.setpoint if self.measured is None else self.measured
        if self.model == "mc":
            numbers = f"+014.62 +021.89 {flow:+07.2f} {flow:+07.2f} {self.setpoint:+07.2f}"
        else:
            numbers = f"+24.57 {flow:+.3f} +0000013.0 {self.setpoint:+.3f} +35.10"
        return " ".join(["A", numbers, self.gas, *self.flags])


VALVES: dict[str, Callable[[], AlicatEmulator]] = {
    "alicat": AlicatEmulator,
    "alicat-old": lambda: AlicatEmulator(old_firmware=True),
    "basis2": lambda: AlicatEmulator("basis2"),
}
