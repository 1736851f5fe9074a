"""A recording at one value a second, whatever file it came from."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from safety.errors import InputError
from safety.prescription import Prescription
from sim.world import Array

DAY_S = 86400
MAX_DAYS = 100
MAX_BINARY_MIB = 2048
MAX_TEXT_MIB = 512
# Outside these, a value is a maker's code for "none": 0, -1, 127, 255, 511, 65535.
SPO2_PERCENT = (20, 100)
PULSE_BPM = (18, 254)
FLOW_LPM = (0, 60)
GROUPED_SENTINEL = 65.535  # 65535, once a spreadsheet has marked its thousands
GAP_INTERVALS = 2.5  # one missed sample is bridged; two are a gap


class DateOrder(StrEnum):
    DMY = "dmy"
    MDY = "mdy"
    YMD = "ymd"


class Choices(NamedTuple):
    """What settles an ambiguous file. Columns are given by name, or by number from 1."""

    spo2: str | None = None
    pulse: str | None = None
    flow: str | None = None
    time: str | None = None
    date_order: DateOrder | None = None
    time_unit: str | None = None
    interval_s: float | None = None
    """Between rows. The file's own times are then not used."""


NO_CHOICES = Choices()


class Samples(NamedTuple):
    """One channel as its file has it. Times are in order."""

    time_s: Array
    values: Array

    @classmethod
    def at_rate(cls, values: Array, rate_hz: float) -> "Samples":
        return cls(np.arange(len(values)) / rate_hz, values)


@dataclass(frozen=True)
class Recording:
    """`spo2`, `pulse` and `flow` have one value a second, and NaN in gaps."""

    name: str
    person: str
    """Recordings of one person share this, as far as that is known."""
    spo2: Array
    pulse: Array
    flow: Array
    """L/min. All NaN unless the file has it."""
    start: datetime | None = None
    ppg: Array | None = None
    respiration: Array | None = None
    ecg: Array | None = None
    waveform_hz: float = 0.0
    """Of the three waveforms, which are in the file's own units."""
    prescription: Prescription | None = None
    notes: list[str] = field(default_factory=list)
    """Whatever was assumed or left out in reading it."""

    def __len__(self) -> int:
        return len(self.spo2)


def assemble(
    path: Path, spo2: Samples, pulse: Samples | None, flow: Samples | None, notes: list[str]
) -> Recording:
    """The channels share a clock. The recording starts and ends with the SpO2 channel."""
    if ((spo2.values > 0.5) & (spo2.values < 1)).any() and not (spo2.values > 1).any():
        spo2 = Samples(spo2.time_s, spo2.values * 100)
        notes.append("SpO2 is written as a fraction, and was multiplied by 100.")
    spo2 = _within(spo2, *SPO2_PERCENT)
    if np.isnan(spo2.values).all():
        raise InputError(
            "there is no SpO2 in it: its SpO2 channel has no value from {} to {} %. ".format(*SPO2_PERCENT)
            + "Was an oximeter attached? If SpO2 is in another column, name it with --spo2-column"
        )
    if flow and len(np.unique(flow.values[flow.values < 0])) > 2:
        flow = None
        notes.append("The flow channel goes negative like breathing, so it was not taken for oxygen flow.")
    first_s, interval_s = spo2.time_s[0], interval(spo2.time_s)
    span_s = spo2.time_s[-1] - first_s
    check_length(span_s)
    seconds = int(span_s + _slack_s(interval_s)) + max(1, round(interval_s))
    if interval_s > 1.5:
        notes.append(f"It has a sample every {interval_s:.4g} s, and each is held until the next.")
    channels = (spo2, pulse and _within(pulse, *PULSE_BPM), flow and _within(flow, *FLOW_LPM))
    levels, pulses, flows = (_each_second(channel, first_s, seconds) for channel in channels)
    if flow and np.isnan(flows).all():
        notes.append("The flow channel has no value from {} to {} L/min.".format(*FLOW_LPM))
    return Recording(path.stem, path.stem, levels, pulses, flows, notes=notes)


def interval(time_s: Array) -> float:
    """The usual time between samples."""
    steps = np.abs(np.diff(time_s))
    return float(np.quantile(steps[steps > 0], 0.5, method="lower")) if steps.any() else 1.0


def check_length(span_s: float) -> None:
    if not span_s <= MAX_DAYS * DAY_S:
        raise InputError(
            f"its times span {span_s / DAY_S:,.0f} days, over the limit of {MAX_DAYS}: check or split it"
        )


def check_size(path: Path, limit_mib: int) -> None:
    if (size_mib := path.stat().st_size / 2**20) > limit_mib:
        raise InputError(
            f"it is too large: {size_mib:,.0f} MiB is over the limit of {limit_mib} MiB. Split it"
        )


def _within(channel: Samples, lowest: float, highest: float) -> Samples:
    values = channel.values.round(2)  # binary formats store 100 as 100.0008
    valid = (values >= lowest) & (values <= highest) & (channel.values != GROUPED_SENTINEL)
    return Samples(channel.time_s, np.where(valid, values, np.nan))


def _slack_s(interval_s: float) -> float:
    """A slow clock's jitter must not put two samples in one second and none in the next."""
    return 0.5 if interval_s > 0.75 else 1e-3


def _each_second(channel: Samples | None, first_s: float, seconds: int) -> Array:
    """Holds slow samples and picks among fast ones. It never makes up a value between two others."""
    result = np.full(seconds, np.nan)
    if channel is None or np.isnan(channel.values).all():
        return result
    interval_s = interval(channel.time_s)
    start = np.floor(channel.time_s - first_s + _slack_s(interval_s))
    steps = np.diff(start, append=np.inf)
    usual = max(1, round(interval_s))
    end = start + np.where(steps <= GAP_INTERVALS * usual, np.maximum(steps, 1), usual)
    valid = np.isfinite(channel.values)
    now = np.arange(seconds)
    latest = np.searchsorted(start[valid], now, side="right") - 1
    held = (latest >= 0) & (now < end[valid][latest])
    result[held] = channel.values[valid][latest[held]]
    return result
