"""The last word on every flow (S1-S7). It knows nothing of the PID or the forecast."""

from dataclasses import dataclass, field

from safety.alarm_table import RULES, AlarmCode
from safety.alarms import Timer
from safety.decision import Limit
from safety.modes import Mode
from safety.prescription import Prescription
from safety.signal import STEP_S, Signal

SLEW_LPM_PER_S = 0.25
# Each ceiling comes down between two times. The first leaves the peaks of sleep apnoea to the control law.
EXCESS_S = (45, 110)  # S4 promises 120
WEAN_S = (300, 600)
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
    rescuing: bool = False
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
        slew_lpm = SLEW_LPM_PER_S * min(dt_s, STEP_S)

        if signal.lost or mode not in (Mode.AUTO, Mode.MANUAL):
            self._at_least(previous - (p.max_flow - p.prescribed_flow) * dt_s / TAPER_S, Limit.RETURN)
        if not signal.uncalibrated:
            self._curb(mode, signal, p, previous, exertion, dt_s)
        self._doubt(mode, signal, p, previous)
        if signal.shown is not None and signal.shown < p.target_low:
            self._at_least(previous, Limit.NO_FALL)
        if not signal.uncalibrated:
            self._rescue(signal, p, severe_s, climb_s=(p.max_flow - previous) / slew_lpm * dt_s)
        self._at_least(p.min_flow, Limit.MINIMUM)
        self._at_most(p.max_flow, Limit.MAXIMUM)
        self._at_least(previous - slew_lpm, Limit.RATE)
        self._at_most(previous + slew_lpm, Limit.RATE)

        if signal.spo2 is not None:
            self.rising_left_s = RISING_S if self.flow_lpm > previous else self.rising_left_s - dt_s
        return self.flow_lpm

    def _curb(
        self, mode: Mode, signal: Signal, p: Prescription, previous: float, exertion: bool, dt_s: float
    ) -> None:
        """S4 and the limit at rest: the rules against too much oxygen. A brief dropout does not stop them."""
        level = signal.shown if signal.lost else signal.latest
        in_excess = level is not None and level > p.excess_above
        self.excess.advance(in_excess, dt_s, OVER_CLEAR_S)
        # Weaning starts afresh after a loss, or control would resume with a drop to the minimum.
        self.over_band.advance(not signal.lost and signal.over(p.target_high), dt_s, OVER_CLEAR_S)
        if in_excess:
            self._at_most(max(previous, p.prescribed_flow), Limit.EXCESS)
        if signal.spo2 is None:
            return
        if p.resting_max_flow is not None and not exertion and signal.spo2 >= p.target_low:
            self._at_most(p.resting_max_flow, Limit.RESTING)
        if in_excess:
            self._bring_down(p.max_flow, p.prescribed_flow, self.excess.held_s, EXCESS_S, Limit.EXCESS)
        if signal.spo2 > p.target_high and mode is Mode.AUTO:
            self._bring_down(p.max_flow, p.min_flow, self.over_band.held_s, WEAN_S, Limit.WEAN)

    def _doubt(self, mode: Mode, signal: Signal, p: Prescription, previous: float) -> None:
        """S6 and S7: a reading that is missing, new or stuck lowers nothing."""
        if signal.lost:
            self._at_least(p.prescribed_flow, Limit.RETURN)
        elif signal.spo2 is None or not signal.trusted:
            self._at_least(previous, Limit.HOLD)
            may_rise = signal.spo2 is not None or (signal.blind_s <= BLIND_RISE_S and self.rising_left_s > 0)
            if mode is Mode.AUTO and not may_rise:
                self._at_most(previous, Limit.HOLD)
        elif signal.stuck:
            self._at_least(p.prescribed_flow, Limit.STUCK)
        elif signal.pegged.held_s:
            self._at_least(min(previous, p.prescribed_flow), Limit.STUCK)

    def _rescue(self, signal: Signal, p: Prescription, severe_s: float, climb_s: float) -> None:
        """S5. A long climb starts early. Once the alarm is due, only a reading in the band calls it off."""
        under_band = signal.under(p.target_low)
        self.rescuing = under_band is not False and (self.rescuing or severe_s >= RESCUE_FROM_S)
        no_time_left = signal.under(p.severe_below) and severe_s + climb_s >= RESCUE_DEADLINE_S
        if under_band and (self.rescuing or no_time_left):
            self._at_least(p.max_flow, Limit.RESCUE)

    def _bring_down(
        self, start_lpm: float, end_lpm: float, held_s: float, times_s: tuple[int, int], limit: Limit
    ) -> None:
        from_s, by_s = times_s
        if held_s > from_s:
            self._at_most(end_lpm + (start_lpm - end_lpm) * max(by_s - held_s, 0.0) / (by_s - from_s), limit)

    def _at_least(self, floor_lpm: float, limit: Limit) -> None:
        if self.flow_lpm < floor_lpm:
            self.flow_lpm, self.limit = floor_lpm, limit

    def _at_most(self, ceiling_lpm: float, limit: Limit) -> None:
        if self.flow_lpm > ceiling_lpm:
            self.flow_lpm, self.limit = ceiling_lpm, limit
