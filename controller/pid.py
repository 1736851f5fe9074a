"""The control law: a PID on the forecast, with a head start from the pulse. docs/control.md explains it."""

from dataclasses import dataclass, field
from math import exp
from typing import NamedTuple

from controller.signs import Effort, Hunting, Swing, clip
from models.average import Average
from safety.decision import Forecast
from safety.guard import Guard
from safety.modes import Mode


class Gains(NamedTuple):
    proportional: float
    """L/min for each point of error."""
    integral: float
    """L/min each second for each point, at rest."""
    effort_integral: float
    """The same in exertion, where it learns the head start."""
    derivative: float
    """The share of the trend that is expected to go on."""
    on_its_way: float
    """Points still to come from each L/min that was added lately."""
    smoothing_s: float


WITH_FORECAST = Gains(2.1, 0.012, 0.023, 0.1, 0.12, 3.5)
ALONE = Gains(0.9, 0.0055, 0.0065, 0.1, 0.5, 4.5)

AIM_POINTS = 0.65  # over the middle of the band, because falls are quicker and deeper than rises
AIM_PER_LPM, GAIN_PER_LPM, USUAL_LPM, MOST_NEED_LPM = 0.1, 0.28, 2.0, 3.0
RIPPLE_FROM_POINTS, RIPPLE_SPAN_POINTS, RIPPLE_AIM_POINTS, RIPPLE_IN_EFFORT = 0.35, 0.7, -0.4, 0.4
DIPS_FROM_POINTS, LIFT_PER_POINT = 1.7, 1.5
FORECAST_WEIGHT, FORECAST_REACH_POINTS = 0.9, 6
TOP_POINTS, TOP_POINTS_IN_DIPS = 0.5, 1.5
TOP_LPM_PER_POINT, TOP_LPM_PER_POINT_IN_DIPS = 1.1, 1.6
SLACK_LPM, SLACK_LPM_IN_DIPS, SMOOTHING_S_IN_DIPS = 0.07, 0.17, 24
FIRST_HEAD_START_LPM = 3.6
BLIND_RISE_LPM_PER_S, BLIND_RISE_EFFORT = 0.06, 0.2
INTEGRATED_POINTS = 4
HANDOVER_S = 60


@dataclass(slots=True)
class Pid:
    integral_lpm: float
    head_start_lpm: float = FIRST_HEAD_START_LPM
    """What this patient needs more at full effort."""
    wanted_lpm: float = 0.0
    error: float = 0.0
    handover_lpm: float | None = None
    """What is left of the step that taking over would have made."""
    level: Average = field(default_factory=lambda: Average(3))
    recent_flow: Average = field(default_factory=lambda: Average(80))
    usual_flow: Average = field(default_factory=lambda: Average(600))
    effort: Effort = field(default_factory=Effort)
    swing: Swing = field(default_factory=Swing)
    hunting: Hunting = field(default_factory=Hunting)

    def update(self, guard: Guard, forecast: Forecast | None) -> float:
        """The flow wanted now."""
        p, spo2, flow_lpm = guard.prescription, guard.signal.spo2, guard.envelope.flow_lpm
        added_lpm = flow_lpm - self.recent_flow.add(flow_lpm)
        # Whoever needs much gains less from each litre, and has less in hand for the next fall.
        need_lpm = min(self.usual_flow.add(flow_lpm) - USUAL_LPM, MOST_NEED_LPM)
        if guard.mode is not Mode.AUTO:
            self.handover_lpm = None
        if spo2 is None:  # a dropout in exertion is no reason to stop rising. S6 says for how long
            rise_lpm = BLIND_RISE_LPM_PER_S * (self.effort.share > BLIND_RISE_EFFORT)
            return max(self.wanted_lpm, flow_lpm + rise_lpm)
        if self.handover_lpm is None:  # what was seen before a gap says nothing of now
            self.level.count = self.swing.mean.count = 0

        gains = ALONE if forecast is None else WITH_FORECAST
        level = self.level.add(spo2)
        effort = self.effort.update(guard.signal.pulse, guard.exertion)
        swing = self.swing.update(spo2, level)
        dips = clip(swing - DIPS_FROM_POINTS, 0, 1)
        aim = _aim(p.target_low, p.target_high, need_lpm, effort, swing)

        expected = level + gains.derivative * self.swing.trend_points + gains.on_its_way * added_lpm
        if forecast is not None:
            change = clip(forecast.spo2 - level, -FORECAST_REACH_POINTS, FORECAST_REACH_POINTS)
            expected += FORECAST_WEIGHT * (1 - dips) * change  # flow is too slow to chase each dip
        smoothing_s = _between(gains.smoothing_s, SMOOTHING_S_IN_DIPS, dips)
        self.error += (aim - expected - self.error) / (1 if self.handover_lpm is None else smoothing_s)

        calm_share = self.hunting.update(aim - level, guard.exerting, guard.clock.dt_s)
        scale = _between(calm_share, 1, effort) * (1 + GAIN_PER_LPM * need_lpm)
        top_points = max(level - p.target_high + _between(TOP_POINTS, TOP_POINTS_IN_DIPS, dips), 0)
        cut_lpm = _between(TOP_LPM_PER_POINT, TOP_LPM_PER_POINT_IN_DIPS, dips) * top_points
        ideal_lpm = self._steady_lpm(guard, gains, effort, scale)
        ideal_lpm += scale * (gains.proportional * self.error - cut_lpm)
        ideal_lpm += self._hand_over(guard, ideal_lpm, level, expected)
        slack_lpm = _between(SLACK_LPM, SLACK_LPM_IN_DIPS, dips)
        self.wanted_lpm = round(clip(flow_lpm, ideal_lpm - slack_lpm, ideal_lpm + slack_lpm), 2)
        return self.wanted_lpm

    def _steady_lpm(self, guard: Guard, gains: Gains, effort: float, scale: float) -> float:
        """The two integrals, for rest and for effort. Neither winds up."""
        p = guard.prescription
        if guard.mode is Mode.AUTO and not guard.delivery.in_doubt:
            point_seconds = clip(self.error, -INTEGRATED_POINTS, INTEGRATED_POINTS) * guard.clock.dt_s
            self.integral_lpm += scale * gains.integral * point_seconds * (1 - effort)
            learnt_lpm = self.head_start_lpm + gains.effort_integral * point_seconds * effort
            self.head_start_lpm = clip(learnt_lpm, 0, p.max_flow)
        extra_lpm = self.head_start_lpm * effort
        steady_lpm = guard.envelope.flow_lpm if self.handover_lpm is None else self.integral_lpm + extra_lpm
        steady_lpm = clip(steady_lpm, p.min_flow, p.max_flow)
        self.integral_lpm = steady_lpm - extra_lpm
        return steady_lpm

    def _hand_over(self, guard: Guard, ideal_lpm: float, level: float, expected: float) -> float:
        """Control starts from the flow that it finds, unless that would keep the patient out of the band."""
        left_lpm = guard.envelope.flow_lpm - ideal_lpm if self.handover_lpm is None else self.handover_lpm
        left_lpm *= exp(-guard.clock.dt_s / HANDOVER_S)
        if min(level, expected) < guard.prescription.target_low:
            left_lpm = max(left_lpm, 0.0)
        elif level > guard.prescription.target_high:
            left_lpm = min(left_lpm, 0.0)
        self.handover_lpm = left_lpm
        return left_lpm


def _aim(low: float, high: float, need_lpm: float, effort: float, swing: float) -> float:
    """A small ripple is centred in the band. Dips too deep for the band are lifted instead."""
    ripple = _between(clip((swing - RIPPLE_FROM_POINTS) / RIPPLE_SPAN_POINTS, 0, 1), RIPPLE_IN_EFFORT, effort)
    points = AIM_POINTS + AIM_PER_LPM * need_lpm + RIPPLE_AIM_POINTS * ripple
    points += LIFT_PER_POINT * max(swing - DIPS_FROM_POINTS, 0)
    return min((low + high) / 2 + points * (high - low) / 4, high)


def _between(first: float, second: float, share: float) -> float:
    return first + (second - first) * share
