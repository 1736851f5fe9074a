"""What the control law reads in a patient besides the level: exertion, swings, and a loop that hunts."""

from dataclasses import dataclass, field

from models.average import Average
from safety.need import Exertion

EFFORT_FROM_BPM, EFFORT_SPAN_BPM = -1.5, 28
HUNT_POINTS = 0.7
HUNT_HALF_PERIOD_S = (38, 250)  # quicker swings are the patient's breathing, and slower ones their life
HUNT_UNEVENNESS = 0.25  # a loop hunts in even swings, and sleep apnoea in ragged ones
HUNT_CUT, LEAST_GAIN_SHARE, HUNT_RECOVERY_S, QUICK_SWING_RECOVERY = 0.68, 0.05, 1500, 1.2
EFFORT_FADE_S = 60
SWING_PER_RISE = 3.4  # brings the mean rise to about a wave's amplitude


def clip(value: float, lowest: float, highest: float) -> float:
    return lowest if value < lowest else highest if value > highest else value


@dataclass(slots=True)
class Effort:
    """From 0 at rest to 1 on a walk. The pulse rises well before SpO2 falls."""

    share: float = 0.0
    pulse: Average = field(default_factory=lambda: Average(5))

    def update(self, pulse: float | None, exertion: Exertion) -> float:
        if pulse is None:
            self.share *= 1 - 1 / EFFORT_FADE_S
        else:
            rise_bpm = self.pulse.add(pulse) - exertion.resting_bpm
            self.share = clip((rise_bpm - EFFORT_FROM_BPM) / EFFORT_SPAN_BPM, 0, 1)
        return self.share


@dataclass(slots=True)
class Swing:
    """How widely SpO2 cycles, in points. Only rises count, so that one long fall is no cycle."""

    trend_points: float = 0.0
    """How far the level stands over its recent mean."""
    mean: Average = field(default_factory=lambda: Average(15))
    rises: Average = field(default_factory=lambda: Average(240, count=30))

    def update(self, spo2: float, level: float) -> float:
        self.trend_points = level - self.mean.add(spo2)
        return SWING_PER_RISE * self.rises.add(max(self.trend_points, 0.0))


@dataclass(slots=True)
class Hunting:
    """A sensitive patient with a long delay would cycle at full gain. Each further swing cuts the gain."""

    gain_share: float = 1.0
    side: float = 0.0
    since_s: float = 0.0
    last_swing_s: float = 0.0
    swings: int = 0

    def update(self, error_points: float, exerting: bool, dt_s: float) -> float:
        self.since_s += dt_s
        if abs(error_points) > HUNT_POINTS and error_points * self.side <= 0:
            in_time = HUNT_HALF_PERIOD_S[0] < self.since_s < HUNT_HALF_PERIOD_S[1]
            self.swings = self.swings + 1 if in_time and not exerting else 0
            even = abs(self.since_s - self.last_swing_s) < HUNT_UNEVENNESS * (
                self.since_s + self.last_swing_s
            )
            self.side, self.since_s, self.last_swing_s = error_points, 0.0, self.since_s
            if self.swings >= 2 and even:
                self.gain_share = max(self.gain_share * HUNT_CUT, LEAST_GAIN_SHARE)
            elif self.last_swing_s <= HUNT_HALF_PERIOD_S[0]:  # so the loop was not to blame
                self.gain_share *= QUICK_SWING_RECOVERY
        # The deeper the cut that was needed, the longer it stands.
        self.gain_share = min(self.gain_share + self.gain_share**2 * dt_s / HUNT_RECOVERY_S, 1.0)
        return self.gain_share
