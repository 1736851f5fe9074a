"""Contec's two protocols and BerryMed's. None has a checksum, so frames vouch for each other."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from drivers.codecs.vitals import PROBE_OFF, SEARCHING, Decoded, Vitals, vitals

VOTERS = 12  # the newest frames: a fifth of a second at most
QUORUM = 4

# One byte in a frame differs from the rest in bit 7. A frame is whole once the next one starts on time.
FIVE_BYTES = re.compile(rb"[\x80-\xff][\x00-\x7f]{4}(?=[\x80-\xff])")
NINE_BYTES = re.compile(rb"\x01[\x80-\xff]{8}(?=[\x00-\x7f])")

CONTEC9_START, CONTEC9_STOP, CONTEC9_STOP_DUMP, CONTEC9_KEEP_ALIVE = (
    bytes([0x7D, 0x81, code]) + b"\x80" * 6 for code in (0xA1, 0xA2, 0xA7, 0xAF)
)


def _contec5(frame: bytes) -> Vitals:
    flags = (PROBE_OFF if frame[2] & 0x10 else 0) | (SEARCHING if frame[0] & 0x10 or frame[2] & 0x20 else 0)
    return vitals(frame[4], (frame[2] & 0x40) << 1 | frame[3], flags)


def _berrymed(frame: bytes) -> Vitals:
    """As the old Contec, but for the bit that is "SpO2 falling" there and "unplugged" here."""
    return vitals(0, 0, PROBE_OFF) if frame[0] & 0x20 else _contec5(frame)


def _contec9(frame: bytes) -> Vitals:
    """Bit n of byte 1 is the true bit 7 of byte n + 2."""
    high = frame[1]
    flags = (PROBE_OFF if high & 0x01 else 0) | (SEARCHING if high & 0x02 or frame[2] & 0x10 else 0)
    return vitals(frame[6] & 0x7F | high << 3 & 0x80, frame[5] & 0x7F | high << 4 & 0x80, flags)


class Framing(NamedTuple):
    pattern: re.Pattern[bytes]
    size: int
    pleth_at: int
    pleth_full_scale: int
    parse: Callable[[bytes], Vitals]

    def decode(self, data: bytes) -> Decoded:
        frames = self.pattern.findall(data)
        good = b"".join(frames)
        last = data.rfind(frames[-1], 0, -1) + self.size if frames else 0
        used = max(last, len(data) - self.size)
        newest = None
        if len(frames) >= QUORUM and 2 * len(good) > used:  # noise also makes frames, but few
            winner, votes = Counter(map(self.parse, frames[: -VOTERS - 1 : -1])).most_common(1)[0]
            newest = winner if votes >= QUORUM else None
        # The middle of each three samples, so that a corrupt one is never a beat. Two frames are read again.
        levels = np.frombuffer(good[self.pleth_at :: self.size], np.uint8) & 0x7F
        low, high = np.minimum(levels[:-2], levels[2:]), np.maximum(levels[:-2], levels[2:])
        pleth = np.minimum(np.maximum(levels[1:-1], low), high) / self.pleth_full_scale
        return Decoded(newest, pleth, used - len(good), good[-2 * self.size :] + data[used:])


CONTEC5 = Framing(FIVE_BYTES, 5, 1, 127, _contec5)
CONTEC9 = Framing(NINE_BYTES, 9, 3, 127, _contec9)
BERRYMED = Framing(FIVE_BYTES, 5, 1, 100, _berrymed)
