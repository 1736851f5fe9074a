"""An I2C bus and its chips, register by register. They share no code or constant with the drivers."""

import ctypes
import errno
import os
import struct
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

I2C_RDWR, I2C_M_RD = 0x0707, 0x0001
Clock = Callable[[], float]


def _no_acknowledgement() -> OSError:
    return OSError(errno.EREMOTEIO, os.strerror(errno.EREMOTEIO))


class I2cChip(Protocol):
    def write(self, data: bytes) -> None: ...

    def read(self, count: int) -> bytes: ...


class I2cBus:
    """The kernel's side of smbus2: `ioctl` takes the place of the one that smbus2 calls."""

    def __init__(self, chips: dict[int, I2cChip]) -> None:
        self.chips = chips
        self.errors: deque[int] = deque()
        """The next transfers fail with these error numbers."""
        self.garble: Callable[[bytes], bytes] = lambda reply: reply
        self.clock_line_free = threading.Event()
        """Clear it to hang the bus."""
        self.clock_line_free.set()

    def ioctl(self, descriptor: int, request: int, argument: Any) -> None:
        os.fstat(descriptor)
        if request != I2C_RDWR:
            return
        self.clock_line_free.wait()
        if self.errors:
            number = self.errors.popleft()
            raise OSError(number, os.strerror(number))
        for message in argument.msgs[: argument.nmsgs]:
            if (chip := self.chips.get(message.addr)) is None:
                raise _no_acknowledgement()
            if message.flags & I2C_M_RD:
                ctypes.memmove(message.buf, self.garble(chip.read(message.len)), message.len)
            else:
                chip.write(bytes(message))


class Mcp4725:
    def __init__(self, clock: Clock, moved: Callable[[int], None]) -> None:
        self._clock, self._moved = clock, moved
        self.eeprom = 0x800  # as it leaves the factory
        self.eeprom_writes = 0
        self.worn_out = False
        self.power_up()

    def power_up(self) -> None:
        self._busy_until_s = -1.0
        self._output(self.eeprom, power_down=0)

    def write(self, data: bytes) -> None:
        if self._clock() < self._busy_until_s:
            return
        if data[0] < 0x40:
            self._output((data[0] & 0x0F) * 256 + data[1], power_down=data[0] >> 4)
            return
        self._output(data[1] * 16 + data[2] // 16, power_down=data[0] >> 1 & 3)
        if data[0] >> 5 == 3:
            self.eeprom = self.eeprom if self.worn_out else self.code
            self.eeprom_writes += 1
            self._busy_until_s = self._clock() + 0.05

    def read(self, count: int) -> bytes:
        status = (0xC0 if self._clock() >= self._busy_until_s else 0x40) | self._power_down << 1
        return struct.pack(">BHH", status, self.code * 16, self.eeprom)[:count]

    def _output(self, code: int, power_down: int) -> None:
        self.code, self._power_down = code, power_down
        self._moved(0 if power_down else code)


class Sfm4300:
    def __init__(self, clock: Clock, flow_lpm: Callable[[], float]) -> None:
        self._clock, self._flow_lpm = clock, flow_lpm
        self.power_up()

    def power_up(self) -> None:
        self._measuring = self._scaling_asked = False
        self._ready_s = -1.0

    def write(self, data: bytes) -> None:
        if data == b"\x3f\xf9":
            self._measuring, self._ready_s = False, self._clock() + 0.001
        elif self._measuring or self._clock() < self._ready_s:
            raise _no_acknowledgement()
        elif data == b"\x36\x61" + self._framed(0x3603):
            self._scaling_asked = True
        elif data == b"\x36\x03":
            self._measuring, self._scaling_asked, self._ready_s = True, False, self._clock() + 0.012
        else:
            raise _no_acknowledgement()

    def read(self, count: int) -> bytes:
        if self._scaling_asked:
            return self._framed(2500, -28672, 0x0148)[:count]
        if not self._measuring or self._clock() < self._ready_s:
            raise _no_acknowledgement()
        counts = min(max(round(self._flow_lpm() * 2500) - 28672, -32768), 32767)
        return self._framed(counts, 25 * 200, 0x03FF)[:count]

    @staticmethod
    def _framed(*words: int) -> bytes:
        """Each word and its CRC, by long division."""
        framed = b""
        for word in words:
            remainder = ((word & 0xFFFF) ^ 0xFF00) << 8
            while remainder > 0xFF:
                remainder ^= 0x131 << (remainder.bit_length() - 9)
            framed += struct.pack(">hB", word, remainder)
        return framed


class Max30102:
    """`light` gives the red and infrared counts at a time, for an LED current of 7.2 mA."""

    def __init__(self, clock: Clock, light: Callable[[float], tuple[float, float]]) -> None:
        self._clock, self.light = clock, light
        self.clone = False
        """Its LEDs are exchanged."""
        self.stalled = False
        """It answers but takes no samples, until it is reset."""
        self.part_id = 0x15
        self.power_up()

    def power_up(self) -> None:
        self._reset()
        self.registers[0] = 0x01

    def write(self, data: bytes) -> None:
        self._catch_up()
        self._address = data[0]
        for register, value in enumerate(data[1:], data[0]):
            self.registers[register] = value
        if self.registers[9] & 0x40:
            self._reset()

    def read(self, count: int) -> bytes:
        self._catch_up()
        if self._address == 7:
            return b"".join(self._pop() for _ in range(0, count, 6))[:count]
        self.registers[0xFF] = self.part_id
        reply = bytes(self.registers[self._address : self._address + count])
        if self._address == 0:
            self.registers[0] = 0
        return reply

    def _reset(self) -> None:
        self.registers = bytearray(256)
        self._fifo: deque[bytes] = deque()
        self._address = 0
        self._sampled_s = self._clock()
        self.stalled = False

    def _catch_up(self) -> None:
        registers = self.registers
        if registers[9] != 3 or self.stalled:
            self._sampled_s = self._clock()
            return
        rate_hz = (50, 100, 200, 400, 400, 400, 400, 400)[registers[0x0A] >> 2 & 7]
        period_s = 2 ** min(registers[8] >> 5, 5) / rate_hz
        while self._sampled_s + period_s <= self._clock():
            self._sampled_s += period_s
            if len(self._fifo) == 32:
                registers[5] = min(registers[5] + 1, 31)
                continue
            light = self.light(self._sampled_s)[:: -1 if self.clone else 1]
            counts = (round(level * steps / 36) for level, steps in zip(light, registers[12:14], strict=True))
            self._fifo.append(b"".join(min(max(count, 0), 2**18 - 1).to_bytes(3) for count in counts))
            registers[4] = (registers[4] + 1) % 32
            registers[0] |= 0x40

    def _pop(self) -> bytes:
        if not self._fifo:
            return bytes(6)
        self.registers[5], self.registers[6] = 0, (self.registers[6] + 1) % 32
        return self._fifo.popleft()
