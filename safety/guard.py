"""All of safety behind two calls a second: `observe` a reading, then `decide` on a wanted flow."""

from dataclasses import dataclass, field
from math import inf
from sys import float_info
from typing import Any, Self

from safety.advice import Advice
from safety.alarm_table import AlarmCode
from safety.alarms import Alarms, Conditions
from safety.decision import Decision, Forecast, Reason, ReasonCode
from safety.delivery import Delivery
from safety.envelope import Envelope
from safety.events import Event, EventKind
from safety.modes import Mode, Situation, choose_mode
from safety.need import Exertion, RaisedFlow, RestingNeed
from safety.prescription import HIGHEST_FLOW_LPM, Prescription
from safety.reading import Reading, number_within
from safety.signal import Clock, Signal
from safety.vitals import check_vitals
from safety.wishes import Wishes

LOST_ALARM_S = 55  # S6 promises 60

# Events that switch a standing alarm on or off.
SWITCHES = {
    EventKind.BYPASS_MISMATCHED: (AlarmCode.BYPASS_MISMATCHED, True),
    EventKind.BYPASS_CONFIRMED: (AlarmCode.BYPASS_MISMATCHED, False),
    EventKind.CONFIG_REFUSED: (AlarmCode.CONFIG_REFUSED, True),
    EventKind.CONFIG_ACCEPTED: (AlarmCode.CONFIG_REFUSED, False),
    EventKind.JOURNAL_FAILED: (AlarmCode.JOURNAL_FAILED, True),
    EventKind.JOURNAL_RECOVERED: (AlarmCode.JOURNAL_FAILED, False),
}
MODE_REASONS = {
    Mode.MANUAL: ReasonCode.MANUAL,
    Mode.PROBE_OFF: ReasonCode.PROBE_OFF,
    Mode.STANDBY: ReasonCode.STANDBY,
    Mode.MONITOR: ReasonCode.MONITOR,
}


@dataclass(slots=True)
class Guard:
    prescription: Prescription
    envelope: Envelope
    delivery: Delivery
    need: RestingNeed
    clock: Clock = field(default_factory=Clock)
    signal: Signal = field(default_factory=Signal)
    exertion: Exertion = field(default_factory=Exertion)
    raised_flow: RaisedFlow = field(default_factory=RaisedFlow)
    wishes: Wishes = field(default_factory=Wishes)
    advice: Advice = field(default_factory=Advice)
    alarms: Alarms = field(default_factory=Alarms)
    switched: Conditions = field(default_factory=dict)
    forecast_refused: bool = False
    exerting: bool = False
    at_risk: bool = False
    mode: Mode = Mode.AUTO

    @classmethod
    def start(cls, prescription: Prescription, need_history: list[float]) -> Self:
        """S9: every start is at the prescribed flow."""
        flow_lpm = float(prescription.prescribed_flow)
        history = [hour for hour in need_history if number_within(hour, 0, HIGHEST_FLOW_LPM) is not None]
        return cls(prescription, Envelope(flow_lpm), Delivery(flow_lpm), RestingNeed(history))

    def apply(self, event: Event) -> None:
        match event.kind:
            case EventKind.PAUSE_AUDIO:
                self.alarms.pause_audio()
                if self.alarms.due(AlarmCode.FLOW_MISMATCH):
                    self.delivery.retry()
            case EventKind.PROBE_OFF:
                self.wishes.take_probe_off(self.alarms.due(AlarmCode.FLOW_MISMATCH))
            case EventKind.MANUAL if (flow_lpm := number_within(event.flow, 0, inf)) is not None:
                self.wishes.hold(flow_lpm)
            case EventKind.AUTOMATIC:
                self.wishes.resume()
            case EventKind.PRESCRIPTION if event.prescription is not None:
                if _aim(event.prescription) != _aim(self.prescription):
                    self.need = RestingNeed()  # another aim needs another flow, so old hours prove nothing
                self.prescription = event.prescription
            case EventKind.FORECAST_LOADED | EventKind.FORECAST_REFUSED:
                self.forecast_refused = event.kind == EventKind.FORECAST_REFUSED
            case kind if kind in SWITCHES:
                code, on = SWITCHES[kind]
                self.switched[code] = on

    def observe(self, reading: Reading) -> None:
        """Run every check, and choose the mode."""
        p, signal, wishes, flow_lpm = self.prescription, self.signal, self.wishes, self.envelope.flow_lpm
        self.clock.tick(reading.time)
        dt_s = self.clock.dt_s
        signal.check(reading, self.clock, p)
        conditions = self.delivery.check(reading, flow_lpm, dt_s)
        wishes.update(signal.trusted and not signal.lost, self.delivery.stopped, dt_s)
        if wishes.gone_out:
            conditions[AlarmCode.FLOW_MISMATCH] = False
        self.exerting = self.exertion.update(signal.pulse, dt_s)
        raised = self.raised_flow.update(flow_lpm > p.raised_above and not self.exerting, dt_s)
        self.alarms.advance(conditions, dt_s)
        self.alarms.advance(check_vitals(signal, flow_lpm, p), dt_s)
        self.alarms.advance(self._check_loss(), dt_s)
        self.alarms.advance(self.switched, dt_s)
        self.alarms.advance(
            {
                AlarmCode.RAISED_FLOW: raised and p.co2_retainer,
                AlarmCode.RAISED_FLOW_NOTICE: raised and not p.co2_retainer,
                AlarmCode.NEED_RISING: self.need.rising,
                AlarmCode.CLOCK_FAULT: self.clock.faulty,
                AlarmCode.LOW_BATTERY: signal.low_battery,
                AlarmCode.ACCESSORY_FAULT: signal.accessory_fault,
                AlarmCode.UNCALIBRATED: signal.uncalibrated,
                AlarmCode.PROBE_OFF_REMINDER: wishes.remind,
            },
            dt_s,
        )
        self.mode = choose_mode(
            Situation(
                gone_out=wishes.gone_out,
                delivery_failed=self._delivery_failed(),
                manual=wishes.manual_lpm is not None,
                probe_off=wishes.removed,
                signal_lost=signal.lost,
                uncalibrated=signal.uncalibrated,
            )
        )

    def decide(self, wanted: Any, forecast: Forecast | None) -> Decision:
        """`wanted` is the controller's flow. It is heeded only in automatic mode, and may be anything."""
        p, signal, alarms, dt_s = self.prescription, self.signal, self.alarms, self.clock.dt_s
        mode, wanted_lpm = self.mode, None
        if mode is Mode.AUTO:
            wanted_lpm = number_within(wanted, -float_info.max, float_info.max)
        elif mode is Mode.MANUAL:
            wanted_lpm = self.wishes.manual_lpm
        failed = mode is Mode.AUTO and wanted_lpm is None
        if failed:
            mode = Mode.FALLBACK
        flow_lpm = self.envelope.apply(
            p.prescribed_flow if wanted_lpm is None else wanted_lpm,
            mode,
            signal,
            p,
            exertion=self.exerting,
            severe_s=alarms.held_s(AlarmCode.SPO2_VERY_LOW),
            dt_s=dt_s,
        )
        if mode is Mode.AUTO and signal.spo2 is not None and not self.exerting:
            self.need.add(flow_lpm, dt_s)
        dropped = self.advice.dropped or self.forecast_refused
        alarms.advance({AlarmCode.CONTROL_FAULT: failed, AlarmCode.FORECAST_DROPPED: dropped}, dt_s)
        alarms.settle(dt_s)
        code = ReasonCode.CONTROL_FAILED if failed else self._explain(forecast)
        reason = Reason(code, signal.spo2, flow_lpm, self.envelope.limit)
        return Decision(
            flow_lpm,
            mode,
            alarms.active,
            reason,
            forecast,
            signal.spo2,
            signal.pulse,
            self.exerting,
            alarms.sound,
            alarms.pause_left_s,
            self.delivery.heartbeat(alarms),
        )

    def _check_loss(self) -> Conditions:
        """S6's alarm, graded by how the patient was when the signal went."""
        p, signal = self.prescription, self.signal
        if signal.spo2 is not None and not signal.lost:
            self.at_risk = False
        was_low = signal.latest is not None and signal.latest < p.target_low
        self.at_risk |= was_low or self.envelope.flow_lpm > p.raised_above
        unwatched: bool | None = False
        if signal.lost and not self.wishes.removed:
            unwatched = True if signal.spo2 is None and signal.blind_s >= LOST_ALARM_S else None
        return {
            AlarmCode.SIGNAL_LOST: not self.at_risk and unwatched,
            AlarmCode.SIGNAL_LOST_AT_RISK: self.at_risk and unwatched,
        }

    def _delivery_failed(self) -> bool:
        return self.alarms.due(AlarmCode.VALVE_SILENT) or self.alarms.due(AlarmCode.FLOW_MISMATCH)

    def _explain(self, forecast: Forecast | None) -> ReasonCode:
        p, signal = self.prescription, self.signal
        if self.mode is Mode.FALLBACK:
            if self._delivery_failed():
                return ReasonCode.DELIVERY_FAILED
            return ReasonCode.SIGNAL_FROZEN if signal.frozen else ReasonCode.SIGNAL_LOST
        if self.mode is not Mode.AUTO:
            return MODE_REASONS[self.mode]
        if signal.spo2 is None:
            return ReasonCode.NO_READING
        if signal.spo2 < p.target_low:
            return ReasonCode.UNDER_BAND
        if forecast is not None and forecast.spo2 < p.target_low:
            return ReasonCode.FALL_EXPECTED
        return ReasonCode.OVER_BAND if signal.spo2 > p.target_high else ReasonCode.IN_BAND


def _aim(p: Prescription) -> tuple[float, ...]:
    return p.target_low, p.target_high, p.prescribed_flow, p.spo2_offset
