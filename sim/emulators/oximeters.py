"""Serial oximeters, from the device's side. They share no code with the drivers."""

from collections.abc import Callable

import numpy as np

from safety.reading import Flag, Reading, number_within
from sim.world import Array

CONTEC9_PATIENCE_S = 30
NO_DEVICE, PROBE_OFF, SEARCHING = Flag.NO_DEVICE.value, Flag.PROBE_OFF.value, Flag.SEARCHING.value
NONIN_STATUS = {PROBE_OFF: 0x08, SEARCHING: 0x10, Flag.ARTEFACT.value: 0x20}


def _whole(value: float | None, highest: int, missing: int) -> int:
    number = number_within(value, 1, highest)
    return missing if number is None else round(number)


def _levels(pleth: Array | None, count: int, full_scale: int) -> Array:
    """Zero is kept for "no waveform", as BerryMed has it."""
    if pleth is None:
        return np.zeros(count)
    return np.fmax(np.minimum(np.maximum(pleth * full_scale + 0.5, 1), full_scale), 0)  # fmax zeroes NaN


class OximeterEmulator:
    """Sends a second's bytes at a time."""

    rate_hz: int

    def emit(self, reading: Reading, pleth: Array | None) -> bytes:
        flags = int(reading.flags)
        return b"" if flags & NO_DEVICE or reading.age_s >= 1 else self._frames(reading, flags, pleth)

    def receive(self, data: bytes) -> bytes:
        return b""

    def _frames(self, reading: Reading, flags: int, pleth: Array | None) -> bytes:
        raise NotImplementedError


class Nonin(OximeterEmulator):
    rate_hz = 75
    _SUM = np.array([1, 1, 1, 1, 0], np.uint8)

    def __init__(self, number: int = 2) -> None:
        self._number = number

    def _frames(self, reading: Reading, flags: int, pleth: Array | None) -> bytes:
        status = 0x80 + sum(bit for flag, bit in NONIN_STATUS.items() if flags & flag)
        perfusion = 0x04 if flags & Flag.LOW_PERFUSION.value else 0x02
        statuses = bytes([status | perfusion | 1] + [status | perfusion] * 11 + [status] * 13) * 3
        spo2, (high, low) = _whole(reading.spo2, 100, 127), divmod(_whole(reading.pulse, 321, 511), 128)
        battery = 1 if flags & Flag.LOW_BATTERY.value else 0
        values = (high, low, spo2, 1, 0, 0, 0, battery, spo2, spo2, spo2, 0, 0)
        later_values = (high, low, spo2, spo2, 0, 0, high, low, high, low, 0, 0)
        frames = bytearray(b"\x01\0\0\0\0" * 75)
        frames[3::5] = bytes(values + later_values) * 3
        if self._number == 2:
            frames[1::5], frames[2::5] = statuses, _levels(pleth, 75, 255).astype(np.uint8).tobytes()
        else:
            words = _levels(pleth, 75, 65535).astype(">u2").tobytes()
            frames[0::5], frames[1::5], frames[2::5] = statuses, words[0::2], words[1::2]
        frames[4::5] = (np.frombuffer(frames, np.uint8).reshape(75, 5) @ self._SUM).tobytes()
        return bytes(frames)


def _repeat(frame: list[int], at: int, levels: Array) -> bytes:
    frames = bytearray(bytes(frame) * len(levels))
    frames[at :: len(frame)] = levels.astype(np.uint8).tobytes()
    return bytes(frames)


class FiveByte(OximeterEmulator):
    """The old Contec, or BerryMed."""

    def __init__(self, rate_hz: int, full_scale: int, no_spo2: int, no_pulse: int) -> None:
        self.rate_hz, self._full_scale, self._no_spo2, self._no_pulse = rate_hz, full_scale, no_spo2, no_pulse

    def _frames(self, reading: Reading, flags: int, pleth: Array | None) -> bytes:
        high, low = divmod(_whole(reading.pulse, 254, self._no_pulse), 128)
        status = high << 6 | (0x20 if flags & SEARCHING else 0) | (0x10 if flags & PROBE_OFF else 0) | 6
        frame = [0x85, 0, status, low, _whole(reading.spo2, 100, self._no_spo2)]
        return _repeat(frame, 1, _levels(pleth, self.rate_hz, self._full_scale))


class Contec9(OximeterEmulator):
    """Silent until started, and again once the keep-alives stop."""

    rate_hz = 60

    def __init__(self) -> None:
        self.left_s = 0
        self._heard = b""

    def receive(self, data: bytes) -> bytes:
        *_, self._heard = pieces = (self._heard + data).split(b"\x80" * 6)
        reply = b""
        for command in pieces[:-1]:
            if command.endswith(b"\x7d\x81\xa1") or (command.endswith(b"\x7d\x81\xaf") and self.left_s):
                self.left_s = CONTEC9_PATIENCE_S
            elif command.endswith(b"\x7d\x81\xa2"):
                self.left_s, reply = 0, reply + b"\x0c\x80"
        self._heard = self._heard[-9:]
        return reply

    def _frames(self, reading: Reading, flags: int, pleth: Array | None) -> bytes:
        if not self.left_s:
            return b""
        self.left_s -= 1
        spo2, pulse = (
            (0, 0) if flags & PROBE_OFF else (_whole(reading.spo2, 100, 127), _whole(reading.pulse, 254, 255))
        )
        high_bits = 0xE0 | (1 if flags & PROBE_OFF else 0) | (2 if flags & SEARCHING else 0) | pulse >> 7 << 3
        frame = [0x01, high_bits, 0x85, 0, 0x96, pulse | 0x80, spo2 | 0x80, 0xFF, 0xFF]
        return _repeat(frame, 3, _levels(pleth, 60, 127) + 0x80)


OXIMETERS: dict[str, Callable[[], OximeterEmulator]] = {
    "nonin2": lambda: Nonin(2),
    "nonin7": lambda: Nonin(7),
    "contec5": lambda: FiveByte(60, 127, no_spo2=0, no_pulse=0),
    "contec9": Contec9,
    "berrymed": lambda: FiveByte(100, 100, no_spo2=127, no_pulse=255),
}
