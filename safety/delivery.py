"""The delivery checks: whether the oxygen that was commanded is coming (S9)."""

from dataclasses import dataclass

from safety.alarm_table import AlarmCode
from safety.alarms import Alarms, Conditions
from safety.reading import Reading, number_within

METER_RANGE_LPM = (-1, 100)  # a meter at rest may read a little under zero
METER_LAG_S = 3
TOLERANCE_LPM = 0.25
TOLERANCE_SHARE = 0.1
NO_FLOW_LPM = 0.2
LOWEST_PURITY_PERCENT = 82
RETRY_S = 10


@dataclass(slots=True)
class Delivery:
    lagged_lpm: float
    measured_lpm: float | None = None
    stopped: bool = False
    in_doubt: bool = False
    retry_s: float = 0.0

    def check(self, reading: Reading, commanded_lpm: float, dt_s: float) -> Conditions:
        self.retry_s = max(self.retry_s - dt_s, 0.0)
        self.lagged_lpm += (commanded_lpm - self.lagged_lpm) * dt_s / (METER_LAG_S + dt_s)
        measured = self.measured_lpm = number_within(reading.flow, *METER_RANGE_LPM)
        mismatch, self.stopped = None, False
        if measured is not None:
            # A meter lags, so any flow between the recent commands and the last one is honest.
            least, most = sorted((self.lagged_lpm, commanded_lpm))
            self.stopped = measured < min(NO_FLOW_LPM, least / 2)
            off_lpm = max(least - measured, measured - most)
            mismatch = self.stopped or off_lpm > TOLERANCE_LPM + TOLERANCE_SHARE * least
        silent = reading.valve_ok is not None and not reading.valve_ok
        self.in_doubt = silent or bool(mismatch)
        purity = number_within(reading.purity_percent, 0, 100)
        return {
            AlarmCode.VALVE_SILENT: silent,
            AlarmCode.FLOW_MISMATCH: mismatch,
            # With no flow the sensor shows trapped gas.
            AlarmCode.LOW_PURITY: purity is not None and purity < LOWEST_PURITY_PERCENT and not self.stopped,
        }

    def retry(self) -> None:
        """The open bypass shuts the valve's path, so the valve can prove itself only if given it back."""
        self.retry_s = RETRY_S

    def heartbeat(self, alarms: Alarms) -> bool:
        if alarms.due(AlarmCode.VALVE_SILENT):
            return False
        return self.retry_s > 0 or not alarms.due(AlarmCode.FLOW_MISMATCH)
