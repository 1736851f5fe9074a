"""The safety rules as promised, checked from outside the controller.

It sees only readings, events and decisions. Its figures are typed from the rules in docs/safety.md and are
not imported from safety/, on purpose: a mistake there must not agree with itself here.
"""

from collections import Counter, deque
from collections.abc import Iterator
from math import inf, isfinite

from safety.decision import Decision
from safety.events import Event
from safety.prescription import Prescription
from safety.reading import Flag, Reading

ROUNDING = 1e-6
NO_FINGER = int(Flag.NO_DEVICE | Flag.PROBE_OFF)
DISOWNED = int(Flag.SEARCHING | Flag.ARTEFACT | Flag.LOW_PERFUSION)
LOW_BATTERY, UNCALIBRATED = int(Flag.LOW_BATTERY), int(Flag.UNCALIBRATED)
LOW_SPO2_ALARMS = {"spo2_very_low", "spo2_low"}
LONG_PAUSES = {"raised_flow", "need_rising"}
Promises = Iterator[tuple[str, object]]
"""Each promise that applies this second, and whether it was kept."""


def _number(value: object, lowest: float = -1e308, highest: float = 1e308) -> float | None:
    if isinstance(value, int | float) and not isinstance(value, bool) and lowest <= value <= highest:
        return value
    return None


class Oracle:
    def __init__(self, prescription: Prescription) -> None:
        self.p = prescription
        self.tested: Counter[str] = Counter()
        """How often each promise applied, so that a run which never tested one can be told."""
        self.flow = self.previous = prescription.prescribed_flow
        self.alarms: dict[str, str] = {}
        self.time: float | None = None
        self.now_s = self.clock_s = 0.0
        """A slow step counts as one second towards deadlines (`now_s`), as it does in S2."""
        self.runs: dict[str, float] = {}
        self.pressed_s = self.manual_s = self.probe_off_s = -inf
        self.probe_off = self.uncalibrated = self.at_risk = False
        self.values: tuple[float, float | None] | None = None
        self.lowest_pulse, self.highest_pulse = inf, 0.0
        self.commands = deque([self.flow], maxlen=20)
        self.raised: deque[tuple[float, float]] = deque()
        self.raised_s = 0.0

    def apply(self, event: Event) -> None:
        if event.kind == "pause_audio":
            self.pressed_s = self.now_s
        elif event.kind == "manual":
            self.manual_s = self.now_s
        elif event.kind in ("probe_off", "automatic"):
            self.probe_off, self.probe_off_s = event.kind == "probe_off", self.now_s
        elif event.kind == "prescription" and event.prescription:
            self.p, self.at_risk = event.prescription, False
            self.runs = {name: self.runs.get(name, 0.0) for name in ("still", "silent")}

    def check(self, reading: Reading, decision: Decision, forecast_failed: bool = False) -> list[str]:
        """The promises that this step broke."""
        self.previous, self.flow = self.flow, decision.flow
        self.before, self.alarms = self.alarms, dict(decision.alarms)
        broken = []
        for promises in (
            self._signal(reading, decision),
            self._limits(),
            self._too_much(decision),
            self._too_little(decision),
            self._blind(decision),
            self._machine(reading, decision, forecast_failed),
            self._decline(decision),
            self._sound(decision),
        ):
            for promise, kept in promises:
                self.tested[promise] += 1
                if not kept:
                    broken.append(promise)
        return broken

    def _run(self, name: str, holds: object) -> float:
        """For how long this has held. None pauses the count, which reads 0 meanwhile."""
        if holds is None:
            return 0.0
        seconds = self.runs[name] = self.runs.get(name, 0.0) + self.step_s if holds else 0.0
        return seconds

    def _rises_to(self, level: float) -> bool:
        return self.flow >= min(level, self.previous + self.slew) - ROUNDING

    def _signal(self, reading: Reading, decision: Decision) -> Promises:
        """Checks what the controller says it believes. The later promises rest on that."""
        time, last = _number(reading.time), self.time
        elapsed_s = 0 if time is None else 1 if last is None else time - last
        clock_ok = 0.01 <= elapsed_s <= 5
        self.time, self.step_s = time, min(elapsed_s, 1) if clock_ok else 1
        self.now_s += self.step_s
        self.clock_s += elapsed_s if clock_ok else 1
        self.slew = 0.25 * self.step_s
        if not clock_ok:
            yield "bad time is a fault", "clock_fault" in self.alarms

        flags, raw = int(_number(reading.flags, 0) or 0), _number(reading.spo2, 30, 100)
        pulse, quality = _number(reading.pulse, 20, 250), _number(reading.ppg_quality, 0, 1)
        self.reads: float | None = None
        self.owned, self.still_s, jumped = False, 0.0, False
        if raw is not None and not flags & NO_FINGER and _number(reading.age_s, 0, 5) is not None:
            self.reads, self.uncalibrated = raw - self.p.spo2_offset, bool(flags & UNCALIBRATED)
            self.still_s = self._run("still", pulse is not None and (raw, pulse) == self.values)
            jumped = self.values is not None and abs(raw - self.values[0]) > 8
            self.values = raw, pulse
            self.owned = not flags & DISOWNED and (quality is None or quality >= 0.3)
            self.lowest_pulse = min(self.lowest_pulse, pulse or inf)
            self.highest_pulse = max(self.highest_pulse, pulse or 0)
            self._run("smooth", not jumped)
        self.usable = decision.spo2
        leapt = self._run("reads", self.reads is not None) > self.step_s and jumped
        if not self.owned or not clock_ok or leapt or flags & LOW_BATTERY:
            yield "a bad reading is not used", self.usable is None
        if self.still_s >= 300:
            yield "S7 frozen for 5 min is missing", self.usable is None
        beat_ms = _number(reading.beat_interval_ms, 1)
        self.owned &= not (pulse and beat_ms and abs(60_000 / beat_ms / pulse - 1) > 0.3)
        sound = self.owned and clock_ok and not flags & LOW_BATTERY and self.runs.get("smooth", 0) > 4
        if self.usable is not None or (sound and self.still_s < 60):
            yield "a good reading is used", self.usable == self.reads

    def _limits(self) -> Promises:
        # New limits are reached as fast as S2 allows.
        highest = max(self.p.max_flow, self.previous - self.slew)
        yield "S1 within limits", self._rises_to(self.p.min_flow) and self.flow <= highest + ROUNDING
        yield "S2 at most 0.25 L/min a second", abs(self.flow - self.previous) <= self.slew + ROUNDING
        self.falls = self.flow < min(self.previous, self.p.max_flow) - ROUNDING
        self.rises = self.flow > max(self.previous, self.p.min_flow) + ROUNDING

    def _too_much(self, decision: Decision) -> Promises:
        p, reads = self.p, -inf if self.reads is None or self.uncalibrated else self.reads
        excess, at_100 = reads > p.target_high + 2, self.reads == 100 - p.spo2_offset
        if excess:
            yield "S4 no rise over the prescribed flow", not self.rises or self.flow <= p.prescribed_flow
        settling = self.runs.get("excess", 0) < 4
        if self._run("excess", excess and (settling or self.usable is not None)) >= 120:
            yield "S4 down within 2 min", self.flow <= p.prescribed_flow + ROUNDING
        weaning = reads > p.target_high and self.usable and decision.mode == "auto"
        if self._run("over", weaning and self.still_s < 10 and not at_100) >= 660:
            yield "S4 weans to the minimum", self.flow <= p.min_flow + ROUNDING
        if self.still_s >= 60 or at_100:
            yield "S7 no weaning when stuck", not self.falls or self.flow >= p.prescribed_flow
        if self._run("at 100", self.reads == 100 - p.spo2_offset and self.usable is not None) >= 360:
            yield "S7 stuck at 100 alarms", self.alarms.get("stuck_at_100") == "medium"
        if p.resting_max_flow and self.usable and reads >= p.target_low and not decision.exertion:
            steady = self.runs.get("usable", 0) >= 40
            highest = max(p.resting_max_flow, self.previous - self.slew * steady)
            yield "the limit at rest", self.flow <= highest + ROUNDING

    def _under(self, level: float) -> bool | None:
        if self.reads is not None and self.reads < level:
            return self.owned or None
        return None if self.usable is None else False

    def _too_little(self, decision: Decision) -> Promises:
        p = self.p
        if self.reads is not None and self.reads < p.target_low:
            yield "S3 no fall under the band", not self.falls
        under, severe = self._under(p.target_low), self._under(max(p.target_low - 3, 85))
        severe_s = self._run("severe", severe)
        if severe_s >= 30:
            yield "S5 very low alarms high", self.alarms.get("spo2_very_low") == "high"
        if self._run("under", under) >= 300:
            yield "S5 low alarms medium", self.alarms.get("spo2_low") in ("medium", "high")
        steers = not self.uncalibrated
        called = self._run("falling", bool(severe and steers)) >= 30 or self.runs.get("rescue")
        if self._run("rescue", bool(called and under and steers)) > 30:
            yield "S5 maximum within 60 s", self.flow >= p.max_flow - ROUNDING
        if severe_s >= 60 and steers:
            yield "S5 a dropout resets nothing", self._rises_to(p.max_flow)
        if self.usable is None and (low := LOW_SPO2_ALARMS & self.before.keys()):
            yield "only a good reading ends a low alarm", low <= self.alarms.keys()

    def _blind(self, decision: Decision) -> Promises:
        p, mode = self.p, decision.mode
        blind_s, usable_s = self._run("blind", not self.usable), self._run("usable", bool(self.usable))
        if self.usable:
            self.at_risk = self.usable < p.target_low or self.flow > p.prescribed_flow + 1
        if usable_s > 180:
            self.probe_off &= self.now_s - self.probe_off_s < 180
        by_hand = self.now_s - self.manual_s <= 901
        if not by_hand:
            yield "manual times out", mode != "manual"
        if usable_s >= 40:
            yield "S6 control resumes", decision.reason.code not in ("signal_lost", "signal_frozen")
            yield "the probe's return ends quiet", mode not in ("probe_off", "standby")
        low = self.reads is not None and self.reads < p.target_low
        tapering_s = self._run("tapering", blind_s and not low and mode != "manual")
        if not blind_s:
            return
        if mode == "auto":
            yield "S6 holds", not self.falls and (not self.rises or blind_s <= 10 or low)
        yield "S6 never under the prescribed flow", not self.falls or self.flow >= p.prescribed_flow
        if blind_s >= 30:
            asked = (by_hand and mode == "manual") or (self.probe_off and mode in ("probe_off", "standby"))
            yield "S6 fallback after 30 s", mode == "fallback" or asked
            yield "S6 back to the prescribed flow", self._rises_to(p.prescribed_flow)
        if tapering_s >= 600:
            yield "S6 tapers within 10 min", abs(self.flow - p.prescribed_flow) <= ROUNDING
        if blind_s >= 60 and not self.probe_off:
            lost = {self.alarms.get("signal_lost"), self.alarms.get("signal_lost_at_risk")}
            yield "S6 alarms within 60 s", lost & {"medium", "high"}
            if self.at_risk:
                yield "S6 alarms high if at risk", "high" in lost

    def _machine(self, reading: Reading, decision: Decision, forecast_failed: bool) -> Promises:
        if forecast_failed:
            dropped = decision.forecast is None and self.alarms.get("forecast_dropped") == "low"
            yield "S8 a failed forecast is dropped", dropped
        elif decision.forecast is not None:
            yield "S8 a forecast in use is finite", all(map(isfinite, decision.forecast))
        if self._run("silent", reading.valve_ok is False) >= 10:
            yield "S9 a silent valve", not decision.heartbeat and self.alarms.get("valve_silent") == "high"
        flow, commands = _number(reading.flow, 0, 100), self.commands
        astray = flow is not None and not min(commands) * 0.8 - 0.3 < flow < max(commands) * 1.2 + 0.3
        if self.step_s == 1:
            commands.append(self.flow)
        else:  # the last 20 steps would no longer be the last 20 s
            commands.extend((0, 100))
        if self._run("astray", astray and decision.mode != "standby") >= 10:
            bypassed = not decision.heartbeat or self.now_s - self.pressed_s <= 10
            yield "S9 a valve astray", bypassed and self.alarms.get("flow_mismatch") == "high"

    def _decline(self, decision: Decision) -> Promises:
        p = self.p
        if self._run("at maximum", bool(self.previous >= p.max_flow and self._under(p.target_low))) >= 180:
            yield "S10 no recovery", self.alarms.get("no_recovery") == "high"
        if decision.exertion:
            yield "S10 exertion needs a raised pulse", self.highest_pulse >= self.lowest_pulse + 10
        elif self.previous > p.prescribed_flow + 1:
            self.raised.append((self.clock_s, self.step_s))
            self.raised_s += self.step_s
        while self.raised and self.raised[0][0] <= self.clock_s - 3600:
            self.raised_s -= self.raised.popleft()[1]
        if self.raised_s >= 1800:
            code, priority = ("raised_flow", "medium") if p.co2_retainer else ("raised_flow_notice", "low")
            yield "S10 raised for half an hour", self.alarms.get(code) == priority

    def _sound(self, decision: Decision) -> Promises:
        loud = {code for code, priority in self.alarms.items() if priority != "low"}
        if any(self.before.get(code) != self.alarms[code] for code in loud):
            yield "a new or higher alarm sounds", decision.sound in ("medium", "high")
        if loud - LONG_PAUSES and self.now_s - self.pressed_s >= 120:
            highest = "high" if "high" in self.alarms.values() else "medium"
            yield "a pause ends after 120 s", decision.sound == highest
        if not self.alarms:
            yield "no alarm, no sound", decision.sound is None and decision.heartbeat
