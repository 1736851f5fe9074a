"""The inner loop, which turns a flow into a DAC code. It is pure: the curve leads and the meter trims."""

from drivers.calibration import ValveCurve, code_for
from drivers.mcp4725 import TOP_CODE

PERIOD_S = 0.1
GAIN = 0.2  # the share of an error that one period removes
CLOSE_ENOUGH_LPM = 0.02
NO_FLOW_LPM = 0.05
LARGEST_SHORTFALL_LPM = 0.4  # a shortfall is made up gently, and an excess is removed at once
LARGEST_TRIM = 0.15 * TOP_CODE
HYSTERESIS_SHARE = 0.6  # jumping all of it would overshoot whenever it shrinks


class FlowLoop:
    def __init__(self, curve: ValveCurve) -> None:
        self.curve = curve
        low_lpm, high_lpm = 0.1 * curve.top_lpm, 0.7 * curve.top_lpm
        span = code_for(curve.opening, high_lpm) - code_for(curve.opening, low_lpm)
        self._codes_per_lpm = span / (high_lpm - low_lpm)
        self._trim = self._good_trim = 0.0
        self._opening = True
        self._starved = False

    def step(self, target_lpm: float, measured_lpm: float | None) -> int:
        if measured_lpm is None:
            self._trim = self._good_trim
        else:
            self._adjust(target_lpm - measured_lpm, measured_lpm < NO_FLOW_LPM)
        opening, closing = code_for(self.curve.opening, target_lpm), code_for(self.curve.closing, target_lpm)
        jump = HYSTERESIS_SHARE * (opening - closing) / 2
        code = (opening + closing) / 2 + (jump if self._opening else -jump) + self._trim
        return min(max(round(code), 0), TOP_CODE)

    def _adjust(self, error_lpm: float, no_flow: bool) -> None:
        # If no trim brings any flow, the gas is off. A valve left wide open would blast when it came back.
        self._starved = no_flow and (self._starved or self._trim >= LARGEST_TRIM)
        if self._starved:
            self._trim = self._good_trim
        elif abs(error_lpm) <= CLOSE_ENOUGH_LPM:
            self._good_trim = self._trim
        else:
            self._opening = error_lpm > 0
            change = GAIN * min(error_lpm, LARGEST_SHORTFALL_LPM) * self._codes_per_lpm
            self._trim = min(max(self._trim + change, -LARGEST_TRIM), LARGEST_TRIM)
