"""The MCP4725, a 12-bit DAC. It has no checksum, so every write is read back."""

import time
from typing import NamedTuple

from drivers.i2c import TRIES, Chip

TOP_CODE = 4095
EEPROM_WRITE_S = 0.06


class DacState(NamedTuple):
    ready: bool
    """False while the EEPROM is being written, when the chip ignores all writes."""
    code: int | None
    """None when powered down."""
    power_up_code: int | None


def encode_output(code: int) -> bytes:
    return _checked(code).to_bytes(2)


def encode_power_up(code: int) -> bytes:
    """The chip moves its output to this code as well."""
    return b"\x60" + (_checked(code) << 4).to_bytes(2)


def decode_state(reply: bytes) -> DacState:
    code = None if reply[0] & 0x06 else int.from_bytes(reply[1:3]) >> 4
    power_up_code = None if reply[3] & 0x60 else int.from_bytes(reply[3:5]) & TOP_CODE
    return DacState(bool(reply[0] & 0x80), code, power_up_code)


def _checked(code: int) -> int:
    if not 0 <= code <= TOP_CODE:  # the bits above it power the chip down
        raise ValueError(f"{code} is not a 12-bit code")
    return code


class Dac(Chip):
    def __init__(self, bus_path: str, address: int) -> None:
        super().__init__("the valve's MCP4725", bus_path, address)

    def state(self) -> DacState:
        return decode_state(self.transfer(read=5))

    def set(self, code: int) -> None:
        for _ in range(TRIES):
            self.transfer(encode_output(code))
            state = self.state()
            if state.code == code:
                return
            if not state.ready:
                time.sleep(EEPROM_WRITE_S)
        raise self.fault("it does not keep what is written to it. Shorten its wires, or replace it")

    def set_power_up(self, code: int) -> bool:
        """Whether the EEPROM holds the code. It wears, so it is written only if it differs."""
        if not self._powers_up_at(code):
            self.transfer(encode_power_up(code))
            time.sleep(EEPROM_WRITE_S)
        return self._powers_up_at(code)

    def _powers_up_at(self, code: int) -> bool:
        return any(self.state().power_up_code == code for _ in range(TRIES))
