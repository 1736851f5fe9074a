"""The patient checks that stop more oxygen from hiding a decline (S10)."""

from dataclasses import dataclass, field
from statistics import fmean

from safety.alarm_table import HOUR_S

PULSE_SMOOTHING_S = 20
LEARNING_S = 60
REST_FALLS_S = 300
REST_RISES_S = 1200  # so a pulse that stays up, as in fever, stops passing for exercise
EXERTION_BPM = 10
RECOVERY_S = 120

MINUTE_S = 60
WINDOW_MINUTES = 60
RAISED_LIMIT_S = 1800

KEPT_HOURS = 14 * 24
SUDDEN_HOURS, SUDDEN_LPM = 3, 1.0
USUAL_PEAK_SHARE = 0.9
GRADUAL_HOURS, GRADUAL_LPM = 24, 0.5


@dataclass(slots=True)
class Exertion:
    """A pulse well over the resting one, and the recovery that follows it.

    Recovery lasts no longer than the effort did, or the surges of a restless sleep would excuse the night.
    """

    pulse_bpm: float = 0.0
    resting_bpm: float = 0.0
    seen_s: float = 0.0
    left_s: float = 0.0

    def update(self, pulse: float | None, dt_s: float) -> bool:
        earned_s, self.left_s = self.left_s, max(self.left_s - dt_s, 0.0)
        if pulse is not None and self.seen_s < LEARNING_S:
            # A mean, so that one odd first pulse cannot make the next half hour look like exercise.
            self.seen_s += dt_s
            self.pulse_bpm = self.resting_bpm = self.pulse_bpm + (pulse - self.pulse_bpm) * dt_s / self.seen_s
        elif pulse is not None:
            self.pulse_bpm += (pulse - self.pulse_bpm) * dt_s / PULSE_SMOOTHING_S
            rise_bpm = self.pulse_bpm - self.resting_bpm
            self.resting_bpm += rise_bpm * dt_s / (REST_RISES_S if rise_bpm > 0 else REST_FALLS_S)
            if rise_bpm >= EXERTION_BPM:
                self.left_s = min(earned_s + dt_s, RECOVERY_S)
        return self.left_s > 0


@dataclass(slots=True)
class RaisedFlow:
    """Seconds of raised flow at rest in the last hour, kept by the minute."""

    minutes_s: list[float] = field(default_factory=list)
    earlier_s: float = 0.0
    this_minute_s: float = 0.0
    elapsed_s: float = 0.0

    def update(self, raised: bool, dt_s: float) -> bool:
        if self.elapsed_s >= MINUTE_S:
            self.minutes_s = [*self.minutes_s, self.this_minute_s][-WINDOW_MINUTES:]
            self.earlier_s = sum(self.minutes_s)
            self.this_minute_s = self.elapsed_s = 0.0
        self.elapsed_s += dt_s
        self.this_minute_s += raised * dt_s
        return self.earlier_s + self.this_minute_s >= RAISED_LIMIT_S


@dataclass(slots=True)
class RestingNeed:
    """Mean flow in each hour of controlled rest. Hours are counted, since a Pi may not know the date."""

    hours_lpm: list[float] = field(default_factory=list)
    litre_seconds: float = 0.0
    rested_s: float = 0.0
    rising: bool = field(init=False)

    def __post_init__(self) -> None:
        self.rising = is_rising(self.hours_lpm)

    def add(self, flow_lpm: float, dt_s: float) -> None:
        self.litre_seconds += flow_lpm * dt_s
        self.rested_s += dt_s
        if self.rested_s >= HOUR_S:
            self.hours_lpm = [*self.hours_lpm, self.litre_seconds / self.rested_s][-KEPT_HOURS:]
            self.litre_seconds = self.rested_s = 0.0
            self.rising = is_rising(self.hours_lpm)


def is_rising(hours_lpm: list[float]) -> bool:
    """The last hours are all well over the usual peak, or the last day is over the days before it."""
    earlier, recent = sorted(hours_lpm[:-SUDDEN_HOURS]), hours_lpm[-SUDDEN_HOURS:]
    if len(earlier) < SUDDEN_HOURS:
        return False
    if min(recent) > earlier[int(USUAL_PEAK_SHARE * len(earlier))] + SUDDEN_LPM:
        return True
    earlier, recent = hours_lpm[:-GRADUAL_HOURS], hours_lpm[-GRADUAL_HOURS:]
    return len(earlier) >= GRADUAL_HOURS and fmean(recent) > fmean(earlier) + GRADUAL_LPM
