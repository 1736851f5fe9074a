"""Nonin's formats 2 and 7: packets of 25 five-byte frames, three a second, each frame with a checksum."""

import re

import numpy as np

from drivers.codecs.vitals import PROBE_OFF, SEARCHING, Decoded, Vitals, vitals
from safety.reading import Flag

PACKET_BYTES = 125
HIGHEST_PULSE = 321
CHECKSUM = np.array([1, 1, 1, 1, 255], np.uint8)  # a good frame times this is 0, modulo 256

# A status byte has bit 7 set, and bit 0 in a packet's first frame alone.
_FIRST, _LATER = (b"[" + bytes(range(lowest, 256, 2)) + b"]" for lowest in (0x81, 0x80))
PACKETS = {
    2: re.compile(b"\x01" + _FIRST + b"..." + (b"\x01" + _LATER + b"...") * 24, re.DOTALL),
    7: re.compile(_FIRST + b"...." + (_LATER + b"....") * 24, re.DOTALL),
}

STATUS_FLAGS = [
    (PROBE_OFF if status & 0x48 else 0)
    | (SEARCHING if status & 0x10 else 0)
    | (Flag.ARTEFACT.value if status & 0x20 else 0)
    | (Flag.LOW_PERFUSION.value if status & 0x06 == 0x04 else 0)
    for status in range(256)
]


def select_format(number: int) -> bytes:
    """The wireless models' commands: the 3150's, then the 9560's."""
    body = bytes([0x70, 0x04, 0x02, number, 0x21])
    return b"\x02" + body + bytes([sum(body) & 0xFF, 0x03, 0x02, 0x70, 0x02, 0x02, number, 0x03])


def decode(number: int, data: bytes) -> Decoded:
    """Only a whole packet, every frame of it intact, is trusted."""
    good = b""
    start = used = 0
    while match := PACKETS[number].search(data, start):
        if any((np.frombuffer(match[0], np.uint8).reshape(25, 5) @ CHECKSUM).tobytes()):
            start = match.start() + 1
        else:
            good += match[0]
            start = used = match.end()
    used = max(used, len(data) - PACKET_BYTES + 1)
    if number == 2:
        statuses, pleth = good[1::5], np.frombuffer(good[2::5], np.uint8) / 255
    else:
        frames = np.frombuffer(good, np.uint8)
        statuses, pleth = good[0::5], (frames[1::5] * 256.0 + frames[2::5]) / 65535
    newest = _vitals(good[-PACKET_BYTES + 3 :: 5], statuses) if good else None
    return Decoded(newest, pleth, used - len(good), data[used:])


def _vitals(values: bytes, statuses: bytes) -> Vitals:
    """From the 4-beat averages. The display values would hold for 10 s after the signal has gone."""
    flags = Flag.LOW_BATTERY.value if values[7] & 1 else 0
    for status in set(statuses):  # a flag may last for one beat only
        flags |= STATUS_FLAGS[status]
    return vitals(values[2], (values[0] & 0x03) << 7 | values[1] & 0x7F, flags, HIGHEST_PULSE)
