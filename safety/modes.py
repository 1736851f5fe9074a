"""Who is choosing the flow."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Mode(StrEnum):
    AUTO = "auto"
    FALLBACK = "fallback"
    MANUAL = "manual"
    PROBE_OFF = "probe_off"
    STANDBY = "standby"
    MONITOR = "monitor"

    @property
    def label(self) -> str:
        return LABELS[self]


LABELS = {
    Mode.AUTO: "Automatic",
    Mode.FALLBACK: "Fallback",
    Mode.MANUAL: "Manual",
    Mode.PROBE_OFF: "Probe off",
    Mode.STANDBY: "Standing by",
    Mode.MONITOR: "Monitoring only",
}


class Situation(NamedTuple):
    gone_out: bool
    delivery_failed: bool
    manual: bool
    probe_off: bool
    signal_lost: bool
    uncalibrated: bool


# The first row that holds decides.
MODES: tuple[tuple[Callable[[Situation], bool], Mode], ...] = (
    (lambda now: now.gone_out, Mode.STANDBY),
    (lambda now: now.delivery_failed, Mode.FALLBACK),
    (lambda now: now.manual, Mode.MANUAL),
    (lambda now: now.probe_off, Mode.PROBE_OFF),
    (lambda now: now.signal_lost, Mode.FALLBACK),
    (lambda now: now.uncalibrated, Mode.MONITOR),
)


def choose_mode(situation: Situation) -> Mode:
    for holds, mode in MODES:
        if holds(situation):
            return mode
    return Mode.AUTO
