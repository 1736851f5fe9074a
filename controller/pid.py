"""The control law: a PID on the forecast, with a head start from the pulse. docs/control.md explains it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from models.average import Average
from safety.decision import Forecast
from safety.guard import Guard
from safety.modes import Mode


class Gains(NamedTuple):
    aim_points: float
    """Over the middle of the band."""
    proportional: float
    """L/min for each point of error."""
    integral: float
    """L/min each second for each point."""
    derivative: float
    """L/min for each point by which the error stands over its recent mean."""
    exertion_lpm: float
    exertion_points: float
    slack_lpm: float


WITH_FORECAST = Gains(0.2, 1.6, 0.023, 0.23, 1.4, 0.4, 0.35)
ALONE = Gains(0.5, 1.0, 0.011, 0.0, 1.8, 0.0, 0.23)
FORECAST_REACH_POINTS = 6
EXERTION_FROM_BPM, EXERTION_SPAN_BPM = 2, 20


@dataclass(slots=True)
class Pid:
    integral_lpm: float
    wanted_lpm: float | None = None
    level: Average = field(default_factory=lambda: Average(3))
    error: Average = field(default_factory=lambda: Average(3))
    usual_error: Average = field(default_factory=lambda: Average(20))

    def update(self, guard: Guard, forecast: Forecast | None) -> float:
        """The flow wanted now."""
        p, signal, flow_lpm = guard.prescription, guard.signal, guard.envelope.flow_lpm
        if signal.spo2 is None:
            return self.wanted_lpm or flow_lpm
        gains = ALONE if forecast is None else WITH_FORECAST
        level = self.level.add(signal.spo2)
        if forecast is not None:
            level = _clip(forecast.spo2, level - FORECAST_REACH_POINTS, level + FORECAST_REACH_POINTS)
        rise_bpm = guard.exertion.pulse_bpm - guard.exertion.resting_bpm
        effort = _clip((rise_bpm - EXERTION_FROM_BPM) / EXERTION_SPAN_BPM, 0, 1.5)
        aim = (p.target_low + p.target_high) / 2 + gains.aim_points + gains.exertion_points * min(effort, 1)
        error = self.error.add(aim - level)
        trend = error - self.usual_error.add(error)
        head_start_lpm = gains.exertion_lpm * effort
        if guard.mode is not Mode.AUTO:
            self.integral_lpm = flow_lpm - head_start_lpm
        elif not guard.delivery.in_doubt:
            self.integral_lpm += gains.integral * error * guard.clock.dt_s
        self.integral_lpm = _clip(self.integral_lpm, p.min_flow - head_start_lpm, p.max_flow - head_start_lpm)
        ideal_lpm = self.integral_lpm + head_start_lpm + gains.proportional * error + gains.derivative * trend
        self.wanted_lpm = round(_clip(flow_lpm, ideal_lpm - gains.slack_lpm, ideal_lpm + gains.slack_lpm), 2)
        return self.wanted_lpm


def _clip(value: float, lowest: float, highest: float) -> float:
    return lowest if value < lowest else highest if value > highest else value
