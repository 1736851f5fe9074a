"""What one step decided, and why."""

from enum import StrEnum
from typing import NamedTuple

from safety.alarm_table import Priority
from safety.alarms import Alarm
from safety.modes import Mode

HORIZON_S = 30


class Forecast(NamedTuple):
    """SpO2 in 30 s at the present flow, with its 80 % interval."""

    spo2: float
    low: float
    high: float


class ReasonCode(StrEnum):
    """Journals store these values."""

    IN_BAND = "in_band"
    UNDER_BAND = "under_band"
    OVER_BAND = "over_band"
    FALL_EXPECTED = "fall_expected"
    NO_READING = "no_reading"
    SIGNAL_LOST = "signal_lost"
    SIGNAL_FROZEN = "signal_frozen"
    DELIVERY_FAILED = "delivery_failed"
    CONTROL_FAILED = "control_failed"
    MANUAL = "manual"
    PROBE_OFF = "probe_off"
    STANDBY = "standby"
    MONITOR = "monitor"


class Limit(StrEnum):
    """The rule that changed the flow asked for. Journals store these values."""

    MINIMUM = "S1_minimum"
    MAXIMUM = "S1_maximum"
    RATE = "S2_rate"
    NO_FALL = "S3_no_fall"
    EXCESS = "S4_excess"
    WEAN = "S4_wean"
    RESCUE = "S5_rescue"
    HOLD = "S6_hold"
    RETURN = "S6_return"
    STUCK = "S7_stuck"
    RESTING = "resting_limit"


SENTENCES = {
    ReasonCode.IN_BAND: "Your oxygen level is on target",
    ReasonCode.UNDER_BAND: "Your oxygen level is under target",
    ReasonCode.OVER_BAND: "Your oxygen level is over target",
    ReasonCode.FALL_EXPECTED: "Your oxygen level is expected to fall",
    ReasonCode.NO_READING: "Waiting for a good reading",
    ReasonCode.SIGNAL_LOST: "There is no usable reading",
    ReasonCode.SIGNAL_FROZEN: "The reading is frozen",
    ReasonCode.DELIVERY_FAILED: "The valve is not delivering what is asked of it",
    ReasonCode.CONTROL_FAILED: "Automatic control has failed",
    ReasonCode.MANUAL: "You chose the flow by hand",
    ReasonCode.PROBE_OFF: "The probe is off on purpose",
    ReasonCode.STANDBY: "The probe and the concentrator are off",
    ReasonCode.MONITOR: "This oximeter only monitors",
}
CLAUSES = {
    None: "",
    Limit.MINIMUM: ", the lowest allowed",
    Limit.MAXIMUM: ", the highest allowed",
    Limit.RATE: " and changing as fast as is allowed",
    Limit.NO_FALL: " and will not fall while you are under target",
    Limit.EXCESS: " and is limited because you are well over target",
    Limit.WEAN: " and is being lowered because you have stayed over target",
    Limit.RESCUE: " and is forced to the highest allowed",
    Limit.HOLD: " and is being held",
    Limit.RETURN: " and is returning to your prescribed flow",
    Limit.STUCK: " and is kept up because the reading may be stuck",
    Limit.RESTING: ", your limit at rest",
}


class Reason(NamedTuple):
    code: ReasonCode
    spo2: float | None
    flow: float
    limit: Limit | None = None

    def __str__(self) -> str:
        level = "" if self.spo2 is None else f" (SpO2 {self.spo2:.0f} %)"
        return (
            f"{SENTENCES[self.code]}{level}. The flow is set to {self.flow:.1f} L/min{CLAUSES[self.limit]}."
        )


class Decision(NamedTuple):
    flow: float
    """L/min."""
    mode: Mode
    alarms: tuple[Alarm, ...]
    """Most urgent first."""
    reason: Reason
    forecast: Forecast | None
    spo2: float | None
    """The reading less the prescription's offset, or None if it failed a signal check."""
    pulse: float | None
    exertion: bool
    sound: Priority | None
    """What the buzzer should play now."""
    pause_left_s: float
    """Until paused audio sounds again; 0 when nothing is paused."""
    heartbeat: bool
    """False hands the patient to the hardware bypass."""
