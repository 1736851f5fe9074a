"""Whether the wall clock can be believed. A Pi boots with the time at which it last stopped."""

from pathlib import Path
from time import time

SYNCHRONISED = Path("/run/systemd/timesync/synchronized")
HARDWARE_CLOCK = Path("/sys/class/rtc/rtc0/since_epoch")
EARLIEST_UNIX_S = 1_735_689_600  # 2025


def clock_is_set() -> bool:
    """Set from the network, or in step with a battery-backed clock.

    Files are asked, not adjtimex, because a sandboxed unit may be killed for making that call.
    """
    try:
        if SYNCHRONISED.exists():
            return True
        return abs(int(HARDWARE_CLOCK.read_text()) - max(time(), EARLIEST_UNIX_S)) < 60
    except (OSError, ValueError):
        return False
