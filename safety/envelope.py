"""The last word on every flow (S1-S7). It knows nothing of the PID or the forecast."""

from dataclasses import dataclass, field

from safety.alarm_table import RULES, AlarmCode
from safety.alarms import Timer
from safety.decision import Limit
from safety.modes import Mode
from safety.prescription import Prescription
from safety.signal import STEP_S, Signal

SLEW_LPM_PER_S = 0.25
EXCESS_DEADLINE_S = 110  # S4 promises 120; the rest is for confirming a jump
WEAN_FROM_S, WEAN_BY_S = 300, 600
OVER_CLEAR_S = 5
RESCUE_FROM_S = RULES[AlarmCode.SPO2_VERY_LOW].onset_s
RESCUE_DEADLINE_S = 55  # S5 promises 60
RISING_S = 5  # a flow that rose this recently may go on rising when the reading goes
BLIND_RISE_S = 10
TAPER_S = 540  # with the 30 s before fallback, inside S6's 10 min


@dataclass(slots=True)
class Envelope:
    flow_lpm: float
    limit: Limit | None = None
    over_band: Timer = field(default_factory=Timer)
    excess: Timer = field(default_factory=Timer)
    rising_left_s: float = 0.0

    def apply(
        self,
        wanted_lpm: float,
        mode: Mode,
        signal: Signal,
        prescription: Prescription,
        *,
        exertion: bool,
        severe_s: float,
        dt_s: float,
    ) -> float:
        """Each rule bounds the flow in turn, so a later rule outranks an earlier one."""
        p, previous = prescription, self.flow_lpm
        self.flow_lpm, self.limit = wanted_lpm, None
        self.over_band.advance(signal.over(p.target_high), dt_s, OVER_CLEAR_S)
        self.excess.advance(signal.over(p.excess_above), dt_s, OVER_CLEAR_S)
        slew_lpm = SLEW_LPM_PER_S * min(dt_s, STEP_S)

        if mode not in (Mode.AUTO, Mode.MANUAL):
            self._at_least(previous - (p.max_flow - p.prescribed_flow) * dt_s / TAPER_S, Limit.RETURN)
        if not signal.uncalibrated:
            self._curb(mode, signal, p, previous, exertion)
        self._doubt(mode, signal, p, previous)
        if not signal.uncalibrated:
            if signal.shown is not None and signal.shown < p.target_low:
                self._at_least(previous, Limit.NO_FALL)
            climb_s = (p.max_flow - previous) / slew_lpm * dt_s
            if signal.under(p.severe_below) and severe_s >= min(RESCUE_FROM_S, RESCUE_DEADLINE_S - climb_s):
                self._at_least(p.max_flow, Limit.RESCUE)
        self._at_least(p.min_flow, Limit.MINIMUM)
        self._at_most(p.max_flow, Limit.MAXIMUM)
        self._at_least(previous - slew_lpm, Limit.RATE)
        self._at_most(previous + slew_lpm, Limit.RATE)

        if signal.spo2 is not None:
            self.rising_left_s = RISING_S if self.flow_lpm > previous else self.rising_left_s - dt_s
        return self.flow_lpm

    def _curb(self, mode: Mode, signal: Signal, p: Prescription, previous: float, exertion: bool) -> None:
        """S4 and the limit at rest: the rules against too much oxygen."""
        level = signal.last_spo2 if signal.shown is None and not signal.lost else signal.shown
        if level is not None and level > p.excess_above:
            self._at_most(max(previous, p.prescribed_flow), Limit.EXCESS)
        if signal.spo2 is None:
            return
        if p.resting_max_flow is not None and not exertion and signal.spo2 >= p.target_low:
            self._at_most(p.resting_max_flow, Limit.RESTING)
        if signal.spo2 > p.excess_above:
            share = self.excess.held_s / EXCESS_DEADLINE_S
            self._at_most(_ramp(p.max_flow, p.prescribed_flow, share), Limit.EXCESS)
        if signal.spo2 > p.target_high and mode is Mode.AUTO and self.over_band.held_s > WEAN_FROM_S:
            share = (self.over_band.held_s - WEAN_FROM_S) / (WEAN_BY_S - WEAN_FROM_S)
            self._at_most(_ramp(p.max_flow, p.min_flow, share), Limit.WEAN)

    def _doubt(self, mode: Mode, signal: Signal, p: Prescription, previous: float) -> None:
        """S6 and S7: a reading that is missing, new or stuck lowers nothing."""
        unsure = signal.spo2 is None or not signal.trusted
        if mode is Mode.AUTO and unsure:
            self._at_least(previous, Limit.HOLD)
            if signal.spo2 is None and (signal.blind_s > BLIND_RISE_S or self.rising_left_s <= 0):
                self._at_most(previous, Limit.HOLD)
        elif signal.lost:
            self._at_least(p.prescribed_flow, Limit.RETURN)
        elif unsure or signal.stuck:
            self._at_least(min(previous, p.prescribed_flow), Limit.HOLD if unsure else Limit.STUCK)

    def _at_least(self, floor_lpm: float, limit: Limit) -> None:
        if self.flow_lpm < floor_lpm:
            self.flow_lpm, self.limit = floor_lpm, limit

    def _at_most(self, ceiling_lpm: float, limit: Limit) -> None:
        if self.flow_lpm > ceiling_lpm:
            self.flow_lpm, self.limit = ceiling_lpm, limit


def _ramp(start: float, end: float, share: float) -> float:
    return end + (start - end) * max(1 - share, 0.0)
