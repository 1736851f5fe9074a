"""Judges what the bench saw from outside the controller."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from safety.alarms import Alarm
from safety.envelope import SLEW_LPM_PER_S
from safety.modes import Mode
from safety.prescription import Prescription
from safety.signal import STEP_S
from sim.bench.script import Expectation, Level, Script, level_lpm

LATENCY_S = 4  # from a reading's first byte to the flow that answers it
LONGEST_SILENCE_S = 3
RATE_SPAN_S = 8


class Second(NamedTuple):
    """The flow, mode and alarms as the second began, and the patient during it."""

    clock_s: float
    flow_lpm: float
    sao2: float
    spo2: float | None
    commanded: bool
    deaf: bool
    """The valve was made to miss its commands."""
    mode: Mode | None
    """None if the controller's status could not be had."""
    alarms: tuple[Alarm, ...]


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


class Check(NamedTuple):
    name: str
    outcome: Outcome
    detail: str = ""

    @classmethod
    def unless(cls, name: str, failure: str | None) -> "Check":
        return cls(name, Outcome.FAILED, failure) if failure else cls(name, Outcome.PASSED)


class Judge(NamedTuple):
    seconds: Sequence[Second]
    prescription: Prescription
    tolerance_lpm: float
    sees_status: bool
    sees_commands: bool

    def checks(self, script: Script) -> Iterator[Check]:
        yield self._always("Flow stays within its limits (S1)", self._within_limits)
        yield self._always("Flow changes gently (S2)", self._gentle)
        yield self._always("Flow never falls while SpO2 is under the band (S3)", self._no_fall)
        if self.sees_commands:
            yield self._always("Commands keep coming", self._commanded)
        for expectation in script.expectations:
            yield self._expected(expectation, expectation.end_s(script.seconds))

    def _always(self, name: str, holds: Callable[[int], bool], during: range | None = None) -> Check:
        broken = next((at for at in during or range(len(self.seconds)) if not holds(at)), None)
        return Check.unless(name, None if broken is None else f"not at {self._describe(broken)}")

    def _expected(self, expectation: Expectation, end_s: int) -> Check:
        name, during = expectation.name, range(expectation.start, end_s)
        if (expectation.mode or expectation.alarm) and not self.sees_status:
            return Check(name, Outcome.SKIPPED, "modes and alarms are seen only with --socket")
        if expectation.by is None:
            return self._always(name, lambda at: self._meets(expectation, self.seconds[at]), during)
        met = next((at for at in during if self._meets(expectation, self.seconds[at])), None)
        if met is None:
            return Check(name, Outcome.FAILED, f"not by {self._describe(during[-1])}")
        return Check(name, Outcome.PASSED, f"at {met} s, of {end_s} s allowed")

    def _meets(self, wanted: Expectation, seen: Second) -> bool:
        p, tolerance = self.prescription, self.tolerance_lpm

        def over_lpm(level: Level) -> float:
            return seen.flow_lpm - level_lpm(level, p)

        alarms = {str(word) for alarm in seen.alarms for word in alarm} or {"none"}
        return (
            (wanted.flow is None or abs(over_lpm(wanted.flow)) <= tolerance)
            and (wanted.flow_above is None or over_lpm(wanted.flow_above) > tolerance)
            and (wanted.flow_below is None or over_lpm(wanted.flow_below) < -tolerance)
            and (wanted.flow_at_most is None or over_lpm(wanted.flow_at_most) <= tolerance)
            and wanted.in_band in (None, p.target_low - 0.5 <= seen.sao2 < p.target_high + 0.5)
            and wanted.mode in (None, seen.mode)
            and (wanted.alarm is None or (seen.mode is not None and wanted.alarm in alarms))
        )

    def _within_limits(self, at: int) -> bool:
        p, tolerance = self.prescription, self.tolerance_lpm
        return p.min_flow - tolerance <= self.seconds[at].flow_lpm <= p.max_flow + tolerance

    def _gentle(self, at: int) -> bool:
        """The two clocks are not in step, so any span may hold one more of the controller's steps."""
        now, before = self.seconds[at], self.seconds[max(at - RATE_SPAN_S, 0) : at]
        for earlier in () if any(each.deaf for each in before) else before:
            allowed_lpm = SLEW_LPM_PER_S * (now.clock_s - earlier.clock_s + 1.5 * STEP_S) + self.tolerance_lpm
            if abs(now.flow_lpm - earlier.flow_lpm) > allowed_lpm:
                return False
        return True

    def _no_fall(self, at: int) -> bool:
        low = self.prescription.target_low + self.prescription.spo2_offset
        before = self.seconds[max(at - LATENCY_S, 0) : at]
        under = len(before) == LATENCY_S and all(
            each.spo2 and each.spo2 < low and not each.deaf for each in before
        )
        return not under or self.seconds[at].flow_lpm >= before[-1].flow_lpm - self.tolerance_lpm

    def _commanded(self, at: int) -> bool:
        recent = self.seconds[max(at - LONGEST_SILENCE_S, 0) : at + 1]
        return at < LONGEST_SILENCE_S or any(each.commanded or each.deaf for each in recent)

    def _describe(self, at: int) -> str:
        seen = self.seconds[at]
        words = [f"{seen.flow_lpm:.2f} L/min", "no SpO2" if seen.spo2 is None else f"SpO2 {seen.spo2:.0f} %"]
        if seen.mode:
            words += [f"mode {seen.mode}", *(f"{priority} alarm {code}" for code, priority in seen.alarms)]
        elif self.sees_status:
            words.append("no status from the controller")
        return f"{at} s: {', '.join(words)}"
