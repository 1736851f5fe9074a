"""The inner loop, which turns a flow into a DAC code. It is pure: the curve leads and the meter trims."""

from drivers.calibration import ValveCurve, code_for
from drivers.mcp4725 import TOP_CODE

PERIOD_S = 0.1
GAIN = 0.2  # the share of an error that one period removes
CLOSE_ENOUGH_LPM = 0.02
NO_FLOW_LPM = 0.05
LARGEST_RISE_LPM = 0.08  # a period: a shortfall is made up gently, and an excess is removed at once
LARGEST_TRIM = 0.15 * TOP_CODE
HYSTERESIS_SHARE = 0.7  # jumping all of it would overshoot whenever it shrinks
SLACK_GAIN = 0.6  # takes up the rest of it, until the flow answers
ANSWER_LPM = 0.03
LEAP_LPM = 0.5
TRAVEL_PERIODS = 4


class FlowLoop:
    def __init__(self, curve: ValveCurve) -> None:
        self.curve = curve
        low_lpm, high_lpm = 0.1 * curve.top_lpm, 0.7 * curve.top_lpm
        span = code_for(curve.opening, high_lpm) - code_for(curve.opening, low_lpm)
        self._codes_per_lpm = span / (high_lpm - low_lpm)
        self._trim = 0.0
        self._drift = 0.0
        """Codes by which the valve had left its curve when the flow was last right."""
        self._target_lpm = 0.0
        self._opening = True
        self._turned_at_lpm: float | None = None
        self._starved = False
        self._travelling = 0

    def step(self, target_lpm: float, measured_lpm: float | None) -> int:
        opening, closing = code_for(self.curve.opening, target_lpm), code_for(self.curve.closing, target_lpm)
        slack = (1 - HYSTERESIS_SHARE) * (opening - closing) / 2
        move_lpm, self._target_lpm = target_lpm - self._target_lpm, target_lpm
        self._travelling = TRAVEL_PERIODS if abs(move_lpm) > LEAP_LPM else max(self._travelling - 1, 0)
        # If no trim brings any flow, the gas is off. A valve left wide open would blast when it came back.
        no_flow = measured_lpm is not None and measured_lpm < NO_FLOW_LPM
        wound_up = no_flow and self._trim >= LARGEST_TRIM
        self._starved = wound_up or (no_flow and self._starved)
        if measured_lpm is None or self._starved:
            self._opening = move_lpm >= 0 and not wound_up
            self._trim = self._drift + (slack if self._opening else -slack)
        elif self._travelling:  # the error is only lag, and trimming for it would overshoot
            self._opening = move_lpm > 0 if move_lpm else self._opening
        elif abs(target_lpm - measured_lpm) > CLOSE_ENOUGH_LPM:
            self._adjust(target_lpm - measured_lpm, measured_lpm)
        elif self._turned_at_lpm is None:
            self._drift = self._trim - (slack if self._opening else -slack)
        code = (opening - slack if self._opening else closing + slack) + self._trim
        return min(max(round(code), 0), TOP_CODE)

    def _adjust(self, error_lpm: float, measured_lpm: float) -> None:
        if self._opening != (error_lpm > 0):
            self._opening, self._turned_at_lpm = error_lpm > 0, measured_lpm
            return  # the jump to the other curve is this period's move
        if self._turned_at_lpm is not None and abs(measured_lpm - self._turned_at_lpm) > ANSWER_LPM:
            self._turned_at_lpm = None
        gain = GAIN if self._turned_at_lpm is None else SLACK_GAIN
        change = min(gain * error_lpm, LARGEST_RISE_LPM) * self._codes_per_lpm
        self._trim = min(max(self._trim + change, -LARGEST_TRIM), LARGEST_TRIM)
