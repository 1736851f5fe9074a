"""A plain status from SpO2 and pulse. The alarms use these same thresholds."""

from enum import StrEnum
from typing import NamedTuple

from safety.prescription import Prescription

# For the pulse, mild is only shown, moderate raises a medium alarm, and severe a high one.
SLOW_MILD_BPM, SLOW_MODERATE_BPM, SLOW_SEVERE_BPM = 50, 40, 30
FAST_MILD_BPM, FAST_MODERATE_BPM, FAST_SEVERE_BPM = 110, 140, 170


class Finding(StrEnum):
    NORMAL = "normal"
    HYPOXIA = "hypoxia"
    BRADYCARDIA = "bradycardia"
    TACHYCARDIA = "tachycardia"


class Severity(StrEnum):
    MILD = "mild"
    MODERATE = "moderate"
    SEVERE = "severe"


class Status(NamedTuple):
    finding: Finding
    severity: Severity | None = None

    def __str__(self) -> str:
        return f"{self.severity} {self.finding}" if self.severity else str(self.finding)


def judge(spo2: float | None, pulse: float | None, prescription: Prescription) -> Status | None:
    """The gravest finding, hypoxia first among equals. None without a reading."""
    if spo2 is None:
        return None
    low, severe = prescription.target_low, prescription.severe_below
    # The band and the emergency level are the two SpO2 alarms; moderate starts halfway between.
    grades = {Finding.HYPOXIA: (spo2 < low) + (spo2 < (low + severe) / 2) + (spo2 < severe)}
    if pulse is not None:
        slow = (SLOW_MILD_BPM, SLOW_MODERATE_BPM, SLOW_SEVERE_BPM)
        fast = (FAST_MILD_BPM, FAST_MODERATE_BPM, FAST_SEVERE_BPM)
        grades[Finding.BRADYCARDIA] = sum(pulse < level for level in slow)
        grades[Finding.TACHYCARDIA] = sum(pulse > level for level in fast)
    finding, grade = max(grades.items(), key=lambda item: item[1])
    return Status(finding, list(Severity)[grade - 1]) if grade else Status(Finding.NORMAL)
