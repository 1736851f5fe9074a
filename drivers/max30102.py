"""The MAX30102's registers and FIFO. It gives raw light and nothing more."""

import time
from typing import NamedTuple

from drivers.i2c import TRIES, Chip

ADDRESS = 0x57
RATE_HZ = 25
FULL_SCALE = 0x3FFFF
FIFO_SAMPLES, SAMPLE_BYTES = 32, 6
STATUS, WRITE_POINTER, FIFO_DATA, FIFO_CONFIG, MODE, SPO2_CONFIG = 0x00, 0x04, 0x07, 0x08, 0x09, 0x0A
RED_CURRENT, INFRARED_CURRENT, PART_ID = 0x0C, 0x0D, 0xFF
MAX30102, RESET, RED_AND_INFRARED = 0x15, 0x40, 0x03
AVERAGE_OF_4, AT_100_HZ_18_BITS = 0x4F, 0x27
LED_STEP_MA = 0.2
RESET_S = 0.01

Light = tuple[int, int]
"""Red and infrared, in the order of the data sheet. Clones exchange them."""


class Fifo(NamedTuple):
    waiting: int
    overflowed: bool
    dazzled: bool
    """Room light is more than the chip can cancel."""
    browned_out: bool
    """Its settings are lost."""


def decode_fifo(registers: bytes) -> Fifo | None:
    """From registers 0 to 6. None if a 5-bit register holds more, which is a garbled transfer."""
    write_pointer, lost, read_pointer = registers[WRITE_POINTER:FIFO_DATA]
    if max(write_pointer, lost, read_pointer) >= FIFO_SAMPLES:
        return None
    waiting = FIFO_SAMPLES if lost else (write_pointer - read_pointer) % FIFO_SAMPLES
    return Fifo(waiting, lost > 0, bool(registers[STATUS] & 0x20), bool(registers[STATUS] & 0x01))


def decode_samples(data: bytes) -> list[Light]:
    counts = [int.from_bytes(data[at : at + 3]) & FULL_SCALE for at in range(0, len(data) - 2, 3)]
    return list(zip(counts[::2], counts[1::2], strict=False))


class LightSensor(Chip):
    def __init__(self, bus_path: str, led_ma: float) -> None:
        super().__init__("the MAX30102", bus_path, ADDRESS)
        self._led_steps = round(led_ma / LED_STEP_MA)
        self._running = False

    def drain(self) -> list[Light] | None:
        """The samples since the last call, or None if some are lost or spoilt."""
        if not self._running:
            self._start()
            return None
        fifo = decode_fifo(self._read(STATUS, FIFO_DATA))
        if fifo is None:
            raise self.fault("its replies are garbled. Shorten its wires, or use a software I2C bus")
        if fifo.browned_out:
            raise self.fault("it lost power for a moment. Check its supply")
        if not fifo.waiting:
            return []
        # One try: a read that fails halfway has already taken samples out.
        data = self.transfer(bytes([FIFO_DATA]), fifo.waiting * SAMPLE_BYTES, tries=1)
        return None if fifo.overflowed or fifo.dazzled else decode_samples(data)

    def close(self) -> None:
        self._running = False
        super().close()

    def _start(self) -> None:
        if (part := self._read(PART_ID)[0]) != MAX30102:
            raise self.fault(f"its part id is {part:#04x}, not {MAX30102:#04x}. Fit a MAX30102")
        self.transfer(bytes([MODE, RESET]))
        for _ in range(TRIES):
            time.sleep(RESET_S)
            if not self._read(MODE)[0] & RESET:
                break
        self._read(STATUS)  # clears the power-up flag, so that the next one means a brown-out
        self.transfer(bytes([WRITE_POINTER, 0, 0, 0]))
        for register, value in (
            (FIFO_CONFIG, AVERAGE_OF_4),
            (SPO2_CONFIG, AT_100_HZ_18_BITS),
            (RED_CURRENT, self._led_steps),
            (INFRARED_CURRENT, self._led_steps),
            (MODE, RED_AND_INFRARED),
        ):
            self.transfer(bytes([register, value]))
            if self._read(register)[0] != value:
                raise self.fault("it does not keep its settings. Check its supply and its wires")
        self._running = True

    def _read(self, register: int, count: int = 1) -> bytes:
        return self.transfer(bytes([register]), count)
