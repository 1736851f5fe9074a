"""What every oximeter's codec gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from safety.reading import Flag

FLAGS = [Flag(bits) for bits in range(128)]  # codecs add plain integers, which is many times faster
PROBE_OFF, SEARCHING = int(Flag.PROBE_OFF), int(Flag.SEARCHING)


class Vitals(NamedTuple):
    spo2: int | None
    pulse: int | None
    flags: Flag


class Decoded(NamedTuple):
    vitals: Vitals | None
    """The newest that can be trusted."""
    pleth: NDArray[np.float64]
    """From 0 to 1."""
    skipped: int
    """How many bytes were damaged or foreign."""
    rest: bytes
    """The unfinished end, to go before the next bytes."""


def vitals(spo2: int, pulse: int, flags: int, highest_pulse: int = 254) -> Vitals:
    """Each maker's code for "missing" is out of range. Numbers shown without a pulse are old ones."""
    if flags & (PROBE_OFF | SEARCHING):
        return Vitals(None, None, FLAGS[flags])
    return Vitals(
        spo2 if 0 < spo2 <= 100 else None, pulse if 0 < pulse <= highest_pulse else None, FLAGS[flags]
    )
