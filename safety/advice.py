"""S8: a forecast is used only while it is sane and has lately been about right."""

from dataclasses import dataclass, field
from typing import Any

from safety.decision import HORIZON_S, Forecast
from safety.reading import number_within

SANE_PERCENT = (0, 120)  # an honest interval may reach past 100
MEMORY_S = 60
WORST_MISS_POINTS = 10  # one wild second is not "persistently"
TOLERATED_POINTS = 2
TOLERATED_RATIO = 1.5  # of the no-change forecast's error
PROBATION_S = 300


@dataclass(slots=True)
class Advice:
    pending: list[tuple[float, float, float]] = field(default_factory=list)
    """When each forecast falls due, what it said, and the SpO2 then."""
    now_s: float = 0.0
    excess_points: float = 0.0
    probation_s: float = 0.0

    @property
    def dropped(self) -> bool:
        return self.probation_s > 0

    def drop(self) -> None:
        self.probation_s = PROBATION_S

    def vet(self, offered: Any, spo2: float | None, dt_s: float) -> Forecast | None:
        """The forecast if it may be used. A dropped one is still scored, and returns once it is right."""
        self.now_s += dt_s
        self.probation_s = max(self.probation_s - dt_s, 0.0)
        self._score(spo2, dt_s)
        if offered is None:
            return None
        level = number_within(getattr(offered, "spo2", None), *SANE_PERCENT)
        low = number_within(getattr(offered, "low", None), *SANE_PERCENT)
        high = number_within(getattr(offered, "high", None), *SANE_PERCENT)
        if level is None or low is None or high is None:
            self.drop()
            return None
        if spo2 is not None:
            self.pending.append((self.now_s + HORIZON_S, level, spo2))
        return None if self.dropped else Forecast(level, low, high)

    def _score(self, spo2: float | None, dt_s: float) -> None:
        while self.pending and self.pending[0][0] <= self.now_s:
            _, said, then = self.pending.pop(0)
            if spo2 is not None:
                excess = min(abs(said - spo2) - TOLERATED_RATIO * abs(then - spo2), WORST_MISS_POINTS)
                self.excess_points += (max(excess, -WORST_MISS_POINTS) - self.excess_points) * dt_s / MEMORY_S
                if self.excess_points > TOLERATED_POINTS:
                    self.drop()
