"""The control law."""

from dataclasses import dataclass

from safety.decision import Forecast
from safety.prescription import Prescription

KP_LPM_PER_POINT = 0.7
KI_LPM_PER_POINT_S = 0.012
SMOOTHING_S = 5.0


@dataclass(slots=True)
class Pid:
    integral_lpm: float
    level: float | None = None

    def update(
        self,
        spo2: float | None,
        forecast: Forecast | None,
        flow_lpm: float,
        prescription: Prescription,
        dt_s: float,
        integrate: bool,
    ) -> float:
        """The flow wanted now."""
        p = prescription
        if spo2 is None:
            return flow_lpm
        self.level = spo2 if self.level is None else self.level + (spo2 - self.level) * dt_s / SMOOTHING_S
        error = (p.target_low + p.target_high) / 2 + 0.5 - self.level
        if integrate:
            integral = self.integral_lpm + KI_LPM_PER_POINT_S * error * dt_s
            self.integral_lpm = min(max(integral, p.min_flow), p.max_flow)
        return self.integral_lpm + KP_LPM_PER_POINT * error
