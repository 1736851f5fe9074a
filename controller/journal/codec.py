"""Readings and decisions as the small integers that the journal stores."""

import struct
import zlib
from typing import Any, NamedTuple

from safety.decision import Decision
from safety.reading import Flag, Reading, number_within

# Stored value = value x scale, in the order of the `seconds` table.
SCALES = {
    "spo2": 10,
    "pulse": 10,
    "age_s": 10,
    "ppg_amplitude": 1000,
    "ppg_quality": 100,
    "beat_interval_ms": 1,
    "beat_variation_ms": 1,
    "breaths_per_min": 10,
    "flow": 100,
    "purity_percent": 10,
}
COMMAND_SCALE = 100
FORECAST_SCALE = 10
LARGEST = 2**15 - 1  # two bytes, and nonsense at any of the scales

Integers = tuple[int | None, ...]


class State(NamedTuple):
    """The part of a decision that seldom changes. Its codes are text, which any release can show."""

    mode: str
    reason: str
    bound: str | None
    alarms: str
    """Each as code:priority, with spaces between."""
    sound: str | None
    exertion: bool
    heartbeat: bool
    spo2_usable: bool
    pulse_usable: bool

    @classmethod
    def of(cls, decision: Decision) -> "State":
        reason = decision.reason
        return cls(
            decision.mode.value,
            reason.code.value,
            reason.limit.value if reason.limit else None,
            " ".join(f"{alarm.code}:{alarm.priority}" for alarm in decision.alarms),
            decision.sound.value if decision.sound else None,
            bool(decision.exertion),
            bool(decision.heartbeat),
            decision.spo2 is not None,
            decision.pulse is not None,
        )


def rounded(reading: Reading) -> Reading:
    """The reading as the journal gives it back. A replay is exact only if this is what was stepped on."""
    return decode_reading(round(reading.time * 1000), encode_reading(reading))


def encode_reading(reading: Reading) -> Integers:
    numbers = (_scaled(getattr(reading, name), scale) for name, scale in SCALES.items())
    return (*numbers, int(reading.flags), None if reading.valve_ok is None else int(reading.valve_ok))


def decode_reading(time_ms: int, stored: Integers) -> Reading:
    *numbers, flags, valve_ok = stored
    fields: dict[str, Any] = {
        name: None if number is None else number / scale
        for (name, scale), number in zip(SCALES.items(), numbers, strict=True)
    }
    confirmed = None if valve_ok is None else bool(valve_ok)
    return Reading(time_ms / 1000, flags=Flag(flags or 0), valve_ok=confirmed, **fields)


class Outcome(NamedTuple):
    """A decision as it is stored."""

    command: int
    state: State
    forecast: int | None
    forecast_below: int | None
    """The interval goes as distances from the forecast, which take one byte each."""
    forecast_above: int | None
    digest: int
    """One byte that depends on every bit of the numbers that are stored rounded."""

    @classmethod
    def of(cls, decision: Decision) -> "Outcome":
        exact = (decision.flow, decision.pause_left_s, *(decision.forecast or ()))
        digest = zlib.crc32(struct.pack(f"<{len(exact)}d", *exact)) % 256 - 128
        command, state = round(decision.flow * COMMAND_SCALE), State.of(decision)
        if decision.forecast is None:
            return cls(command, state, None, None, None, digest)
        spo2, low, high = (_scaled(value, FORECAST_SCALE) or 0 for value in decision.forecast)
        return cls(command, state, spo2, spo2 - low, high - spo2, digest)

    @property
    def interval(self) -> tuple[float, float, float] | None:
        """The forecast with its low and high, in percent."""
        if self.forecast is None:
            return None
        low, high = self.forecast - (self.forecast_below or 0), self.forecast + (self.forecast_above or 0)
        return self.forecast / FORECAST_SCALE, low / FORECAST_SCALE, high / FORECAST_SCALE


def _scaled(value: Any, scale: int) -> int | None:
    number = number_within(value, float("-inf"), float("inf"))
    return None if number is None else round(max(-LARGEST, min(number * scale, LARGEST)))
