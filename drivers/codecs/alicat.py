"""Alicat's ASCII protocol, as the MC series and the BASIS 2 speak it. It has no checksum."""

import re
from typing import NamedTuple

END = b"\r"
ECHO_TOLERANCE_LPM = 0.011

# The unit, a meter's four numbers or a controller's five (more with a totalizer), the gas, then any flags.
FRAME = re.compile(rb"\s*([A-Z])((?: +[+-]?\d+(?:\.\d+)?){4,}) +([A-Za-z]\S*)((?: +[A-Z]{3})*)\s*")
# The end of a reply to a full-scale query, from a unit that counts in litres a minute, and from any other.
LITRES = re.compile(rb"\d +[SN]?(?:LPM|L/m(?:in)?)\s*\Z")
OTHER_UNIT = re.compile(rb"\d +([SN]?(?:CC[MSH]|CF[MHD]|LP[SH]|(?:mL|cm3|m3)/\w+|L/[sh]))\s*\Z")

# Not VTM, "no flow found". An open bypass causes it, and would never shut if it stopped the heartbeat.
# The measured flow shows the same thing.
FAULTS = {
    b"HLD": "is being held",
    b"EXH": "is being held open",
    b"OPL": "has shut at its pressure limit",
    b"ADC": "has an internal fault",
    b"MOV": "has a flow over its range",
    b"VOV": "has a flow over its range",
    b"POV": "has a pressure over its range",
    b"TOV": "has a temperature over its range",
}


class Model(NamedTuple):
    baud: int
    flow_at: int
    setpoint_at: int
    select_oxygen: tuple[str, ...]
    full_scale: str
    saves_by_command: bool
    """Whether the power-up setpoint can be written without moving the valve."""


MODELS = {
    "alicat": Model(19200, 3, 4, ("G 11", "GS 11"), "FPF 5", True),
    "basis2": Model(38400, 1, 3, ("GS 4",), "FPF 0", False),
}


class Frame(NamedTuple):
    flow_lpm: float
    setpoint_lpm: float
    gas: bytes
    flags: list[bytes]

    def echoes(self, flow_lpm: float) -> bool:
        return abs(self.setpoint_lpm - flow_lpm) <= ECHO_TOLERANCE_LPM

    def fault(self, flow_lpm: float) -> str | None:
        """Why this frame does not confirm the command."""
        for flag in self.flags:
            if flag in FAULTS:
                return FAULTS[flag]
        if not self.echoes(flow_lpm):
            return "ignores its setpoint: check its range, and that its setpoint source is serial, not analog"
        return None if self.gas == b"O2" else "is set to another gas: select O2"


class Dialect:
    """The lines to and from one unit."""

    def __init__(self, driver: str, unit_id: str) -> None:
        self.model = MODELS[driver]
        self._unit = unit_id.encode()
        self.poll = self._line("")
        self.unsaved_setpoints = self._line("LSS u")
        self.full_scale = self._line(self.model.full_scale)

    def setpoint(self, flow_lpm: float) -> bytes:
        return b"%sS %.2f\r" % (self._unit, flow_lpm)

    def power_up(self, flow_lpm: float) -> list[bytes]:
        if self.model.saves_by_command:
            return [self._line(f"SPUE {flow_lpm:.2f}")]
        return [self._line("LSS s"), self.setpoint(flow_lpm), self.unsaved_setpoints]

    def remedies(self, frame: Frame, flow_lpm: float) -> list[bytes]:
        """What may mend a frame's faults. Old firmware answers "?" to some, which does no harm."""
        lines = [] if frame.gas == b"O2" else [*map(self._line, self.model.select_oxygen)]
        if b"HLD" in frame.flags or b"EXH" in frame.flags:
            lines.append(self._line("C"))
        if not frame.echoes(flow_lpm):
            lines.append(self.unsaved_setpoints)
        return lines

    def parse(self, line: bytes) -> Frame | None:
        match = FRAME.fullmatch(line)
        if not match or match[1] != self._unit or len(numbers := match[2].split()) < 5:
            return None
        flow, setpoint = numbers[self.model.flow_at], numbers[self.model.setpoint_at]
        return Frame(float(flow), float(setpoint), match[3], match[4].split())

    def metered_lpm(self, line: bytes) -> float | None:
        """The flow in a meter's reply, which has no setpoint."""
        match = FRAME.fullmatch(line)
        return float(match[2].split()[self.model.flow_at]) if match and match[1] == self._unit else None

    def _line(self, command: str) -> bytes:
        return self._unit + command.encode() + END
