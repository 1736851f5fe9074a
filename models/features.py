"""The forecaster's inputs, kept up one reading at a time. Training and the loop both use this.

All but the level are differences, so a pulse, flow or waveform that is absent looks like one that is steady.
"""

from dataclasses import dataclass, field
from math import sqrt
from typing import Any

from models.average import Average
from models.history import PULSE_AGES_S, SPO2_AGES_S, SPO2_WINDOWS, History
from safety.delivery import METER_RANGE_LPM
from safety.need import Exertion
from safety.reading import Reading, number_within
from safety.signal import PULSE_RANGE_BPM, SPO2_RANGE_PERCENT, Clock

WARM_UP_S = 30
LONGEST_GAP_S = 60
PEAK_MEMORY_S = 3600
PULSE_FADE_S = 30
FLOW_SPANS_S = (20, 45, 100, 400)
WAVEFORM = {  # with each one's plausible range
    "ppg_amplitude": (0.001, 1),
    "beat_interval_ms": (200, 3000),
    "beat_variation_ms": (0.1, 1000),
    "breaths_per_min": (2, 80),
}

FLOW_NAMES = tuple(f"flow_over_{span}s" for span in FLOW_SPANS_S)
NAMES = (
    "level",
    *(f"spo2_{age}s_ago" for age in SPO2_AGES_S[:-1]),
    *("spo2_highest", "spo2_lowest", "spo2_30s", "spo2_span", "spo2_600s"),
    *("swing_60s", "swing_600s", "rises_60s", "rises_600s", "roughness", "rhythm_forecast", "missing_share"),
    *(f"pulse_{age}s_ago" for age in PULSE_AGES_S[:-1]),
    *("pulse_rise_5s", "pulse_rise", "pulse_slope_5s", "pulse_slope_60s"),
    *("pulse_peak", "pulse_share_of_peak", "pulse_jitter"),
    *FLOW_NAMES,
    *WAVEFORM,
)


def _average(span: float) -> Any:
    return field(default_factory=lambda: Average(span))


def _averages(*spans: float) -> Any:
    return field(default_factory=lambda: [Average(span) for span in spans])


@dataclass(slots=True)
class PulseTrend:
    """The pulse against this patient's rest and their own usual rise: the earliest sign of exertion."""

    last: float | None = None
    exertion: Exertion = field(default_factory=Exertion)
    quick: Average = _average(5)
    slow: Average = _average(60)
    jitter: Average = _average(300)
    peak_bpm: float = 0.0

    def add(self, pulse: float | None) -> list[float]:
        exertion = self.exertion
        if pulse is None:
            if self.last is None:
                return [0.0] * 7
            pulse = self.last + (exertion.resting_bpm - self.last) / PULSE_FADE_S
        jitter = self.jitter.add(abs(pulse - (self.last or pulse)))
        self.last = pulse
        exertion.update(pulse, 1.0)
        smooth, quick = exertion.pulse_bpm, self.quick.add(pulse)
        rise, quick_rise = smooth - exertion.resting_bpm, quick - exertion.resting_bpm
        peak = self.peak_bpm = max(self.peak_bpm * (1 - 1 / PEAK_MEMORY_S), rise)
        slope = smooth - self.slow.add(pulse)
        return [quick_rise, rise, quick - smooth, slope, peak, quick_rise / (peak + 5), jitter]


@dataclass(slots=True)
class Features:
    clock: Clock = field(default_factory=Clock)
    gap_s: float = LONGEST_GAP_S
    known_s: int = 0
    last_spo2: float = 0.0
    flow_lpm: float = 0.0
    history: History = field(default_factory=History)
    pulse: PulseTrend = field(default_factory=PulseTrend)
    levels: list[Average] = _averages(30, 600)
    swings: list[Average] = _averages(60, 600)
    rises: list[Average] = _averages(60, 600)
    roughness: Average = _average(200)
    missing: Average = _average(60)
    flows: list[Average] = _averages(*FLOW_SPANS_S)
    waveform_quick: list[Average] = _averages(*[10] * len(WAVEFORM))
    waveform_usual: list[Average] = _averages(*[600] * len(WAVEFORM))

    def update(self, reading: Reading) -> list[float] | None:
        """The values of NAMES, or None while there is no SpO2 or too little history."""
        self.clock.tick(reading.time)
        self.gap_s += self.clock.dt_s + self.clock.skipped_s
        flows = self._flows(number_within(reading.flow, *METER_RANGE_LPM))
        spo2 = number_within(reading.spo2, *SPO2_RANGE_PERCENT)
        missing = self.missing.add(spo2 is None)
        if spo2 is None:
            return None
        pulses = self._record(spo2, number_within(reading.pulse, *PULSE_RANGE_BPM))
        windows, centre, rhythm = self.history.summary()
        offset = (windows[0] + 2 * windows[1]) / 3  # the last three seconds
        level = centre + offset
        recent = [window - offset for window in windows[:SPO2_WINDOWS]]
        near, far = self.levels[0].add(spo2), self.levels[1].add(spo2)
        square = (spo2 - near) ** 2
        rise = max(level - near, 0.0)  # tells dips, which rise again, from one long fall
        row = [
            level,
            *recent,
            *(max(recent), min(recent), near - level, -offset, far - level),
            *(sqrt(self.swings[0].add(square)), sqrt(self.swings[1].add(square))),
            *(self.rises[0].add(rise), self.rises[1].add(rise)),
            *(self.roughness.value, rhythm - level, missing),
            *windows[SPO2_WINDOWS:],
            *pulses,
            *flows,
            *self._waveform(reading),
        ]
        return row if self.known_s >= WARM_UP_S else None

    def _record(self, spo2: float, pulse: float | None) -> list[float]:
        first_pulse = self.pulse.last is None and pulse is not None
        pulses = self.pulse.add(pulse)
        pulse = self.pulse.last or 0.0
        if self.gap_s > LONGEST_GAP_S or first_pulse:
            self.history.restart(spo2, pulse)
            self.known_s, self.gap_s = 0, 0.0
        elif seconds := round(self.gap_s):
            self.history.add(spo2, pulse, seconds)
            self.roughness.add(abs(spo2 - self.last_spo2) / seconds)
            self.known_s += seconds
            self.gap_s -= seconds
        self.last_spo2 = spo2
        return pulses

    def _flows(self, flow_lpm: float | None) -> list[float]:
        """How far the flow stands over its recent means. A litre counts for less on top of many."""
        if flow_lpm is not None:
            self.flow_lpm = max(flow_lpm, 0.0)
        elif not self.flows[0].count:
            return [0.0] * len(self.flows)
        now = self.flow_lpm
        return [(now - (mean := average.add(now))) / (1 + mean / 4) for average in self.flows]

    def _waveform(self, reading: Reading) -> list[float]:
        """Each number as a share over its usual value, since every probe and finger differs."""
        shares = []
        for (name, limits), quick, usual in zip(
            WAVEFORM.items(), self.waveform_quick, self.waveform_usual, strict=True
        ):
            value = getattr(reading, name)
            value = value and number_within(value, *limits)
            shares.append(quick.add(value) / usual.add(value) - 1 if value else 0.0)
        return shares
