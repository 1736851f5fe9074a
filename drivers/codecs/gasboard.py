"""The Gasboard-7500 and OCS-3F oxygen sensors: twelve-byte frames that sum to zero."""

import re
import struct
from typing import NamedTuple

FRAME_BYTES = 12
FRAME = re.compile(rb"(?=(\x16\x09\x01.{9}))", re.DOTALL)  # overlapping, so a torn frame hides no good one
READ = bytes.fromhex("11 01 01 ED")


class Gas(NamedTuple):
    oxygen_percent: float
    flow_lpm: float
    """Some models count in hundredths and so read ten times too high. Nothing is steered by it."""


def decode(data: bytes) -> tuple[Gas | None, bytes]:
    """The newest intact frame, and the unfinished end."""
    rest = data[-FRAME_BYTES + 1 :]
    for frame in reversed(FRAME.findall(data)):
        tenths, flow = struct.unpack_from(">HH", frame, 3)
        if sum(frame) % 256 == 0 and tenths <= 1000:
            return Gas(tenths / 10, flow / 10), rest
    return None, rest
