"""One second of everything the devices know."""

from enum import IntFlag
from typing import Any, NamedTuple


class Flag(IntFlag):
    """What the oximeter or its driver says of the signal. Journals store these values."""

    NONE = 0
    NO_DEVICE = 1  # absent, silent or unintelligible
    PROBE_OFF = 2
    SEARCHING = 4
    ARTEFACT = 8
    LOW_PERFUSION = 16
    LOW_BATTERY = 32
    UNCALIBRATED = 64  # good enough to monitor, not to steer
    ACCESSORY_FAULT = 128  # the purity sensor, buzzer or button; it says nothing of the signal


class Reading(NamedTuple):
    """Any value may be None or nonsense, which means missing. Only the signal checks judge that."""

    time: float
    """Monotonic seconds."""
    spo2: float | None = None
    pulse: float | None = None
    flags: Flag = Flag.NONE
    age_s: float = 0.0
    """Since the oximeter last sent these values."""
    ppg_amplitude: float | None = None
    """Pulse height as a share of the waveform's full scale."""
    ppg_quality: float | None = None
    """From 0 (noise or a flat line) to 1 (beats that look alike). None without a waveform."""
    beat_interval_ms: float | None = None
    beat_variation_ms: float | None = None
    """Root mean square of the differences between successive beat intervals."""
    breaths_per_min: float | None = None
    flow: float | None = None
    """Delivered flow in L/min, where something measures it."""
    purity_percent: float | None = None
    valve_ok: bool | None = None
    """Whether the valve confirmed the last command. None without a valve that can."""


def number_within(value: Any, lowest: float, highest: float) -> float | None:
    """The value as a float, or None if it is anything but a number in the range."""
    try:
        return float(value) if lowest <= value <= highest and not isinstance(value, bool) else None
    except (TypeError, ValueError, ArithmeticError):
        return None
