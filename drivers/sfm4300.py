"""The Sensirion SFM4300 flow meter.

It is never soft-reset: that is a general call, which also resets a DAC on the bus and moves the valve.
"""

import struct
import time
from typing import NamedTuple

from drivers.i2c import TRIES, Chip

STOP, READ_SCALING, MEASURE_OXYGEN = 0x3FF9, 0x3661, 0x3603
STANDARD_LPM = 0x0148
STOP_S, WARM_UP_S = 0.002, 0.035
LOWEST_LPM, HIGHEST_LPM = -1.0, 25.0  # a little beyond its range


class Scaling(NamedTuple):
    counts_per_lpm: int
    zero_counts: int
    unit: int

    def flow_lpm(self, counts: int) -> float:
        return (counts - self.zero_counts) / self.counts_per_lpm


def crc8(data: bytes) -> int:
    crc = 0xFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ (0x131 if crc & 0x80 else 0)
    return crc


def encode_command(command: int, *arguments: int) -> bytes:
    words = [argument.to_bytes(2) for argument in arguments]
    return command.to_bytes(2) + b"".join(word + bytes([crc8(word)]) for word in words)


def decode_words(reply: bytes) -> list[int] | None:
    """Signed words, or None if any fails its CRC."""
    if len(reply) % 3 or any(crc8(reply[at : at + 3]) for at in range(0, len(reply), 3)):
        return None
    return [word for (word,) in struct.iter_unpack(">hx", reply)]


class Meter(Chip):
    def __init__(self, bus_path: str, address: int) -> None:
        super().__init__("the SFM4300 flow meter", bus_path, address)
        self._scaling: Scaling | None = None

    def flow_lpm(self) -> float:
        self._scaling = scaling = self._scaling or self._start()
        flow_lpm = scaling.flow_lpm(self._read_words(1)[0])
        if not LOWEST_LPM <= flow_lpm <= HIGHEST_LPM:
            raise self.fault(f"it reads {flow_lpm:.1f} L/min. Check that its arrow points along the flow")
        return max(flow_lpm, 0.0)

    def close(self) -> None:
        self._scaling = None
        super().close()

    def _start(self) -> Scaling:
        self.transfer(encode_command(STOP))  # one that is still measuring refuses everything else
        time.sleep(STOP_S)
        self.transfer(encode_command(READ_SCALING, MEASURE_OXYGEN))
        scaling = Scaling(*self._read_words(3))
        if scaling.counts_per_lpm <= 0 or scaling.unit != STANDARD_LPM:
            raise self.fault("it does not measure in standard litres a minute. Fit an SFM4300-20")
        self.transfer(encode_command(MEASURE_OXYGEN))
        time.sleep(WARM_UP_S)
        return scaling

    def _read_words(self, count: int) -> list[int]:
        for _ in range(TRIES):
            if words := decode_words(self.transfer(read=3 * count)):
                return words
            time.sleep(STOP_S)  # it refuses a read until it has a new sample
        raise self.fault("its replies fail their CRC. Shorten its wires, or use a software I2C bus")
