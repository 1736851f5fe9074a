"""Every alarm: how urgent it is, when it starts and stops, and what it tells the patient."""

from enum import StrEnum
from math import inf
from typing import NamedTuple

AUDIO_PAUSE_S = 120
HOUR_S = 3600


class Priority(StrEnum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return PRIORITIES.index(self)


PRIORITIES = LOW, MEDIUM, HIGH = tuple(Priority)


class AlarmCode(StrEnum):
    """In the order in which alarms of one priority are shown. Journals store these values."""

    VALVE_SILENT = "valve_silent"
    FLOW_MISMATCH = "flow_mismatch"
    NO_RECOVERY = "no_recovery"
    SPO2_VERY_LOW = "spo2_very_low"
    PULSE_EXTREME = "pulse_extreme"
    SIGNAL_LOST_AT_RISK = "signal_lost_at_risk"
    SPO2_LOW = "spo2_low"
    CLOCK_FAULT = "clock_fault"
    SIGNAL_LOST = "signal_lost"
    STUCK_AT_100 = "stuck_at_100"
    PULSE_SLOW = "pulse_slow"
    PULSE_FAST = "pulse_fast"
    SPO2_HIGH = "spo2_high"
    CONTROL_FAULT = "control_fault"
    RAISED_FLOW = "raised_flow"
    NEED_RISING = "need_rising"
    LOW_PURITY = "low_purity"
    BYPASS_MISMATCHED = "bypass_mismatched"
    RAISED_FLOW_NOTICE = "raised_flow_notice"
    LOW_BATTERY = "low_battery"
    PROBE_OFF_REMINDER = "probe_off_reminder"
    ACCESSORY_FAULT = "accessory_fault"
    UNCALIBRATED = "uncalibrated"
    FORECAST_DROPPED = "forecast_dropped"
    JOURNAL_FAILED = "journal_failed"
    CONFIG_REFUSED = "config_refused"


class Rule(NamedTuple):
    priority: Priority
    onset_s: float
    """Its condition must have held this long."""
    clear_s: float
    """Its condition must be gone this long before the count starts afresh."""
    escalate_s: float = inf
    """Held this long, it goes up one priority."""
    pause_s: float = AUDIO_PAUSE_S
    """Longer for alarms that no act can end within minutes, or the device would be unplugged."""
    chirps: bool = False
    """A low alarm is only shown, unless this is set."""


RULES = {
    AlarmCode.VALVE_SILENT: Rule(HIGH, onset_s=10, clear_s=3),
    AlarmCode.FLOW_MISMATCH: Rule(HIGH, onset_s=10, clear_s=3),
    AlarmCode.NO_RECOVERY: Rule(HIGH, onset_s=180, clear_s=5),
    AlarmCode.SPO2_VERY_LOW: Rule(HIGH, onset_s=30, clear_s=5),
    AlarmCode.PULSE_EXTREME: Rule(HIGH, onset_s=30, clear_s=5),
    AlarmCode.SIGNAL_LOST_AT_RISK: Rule(HIGH, onset_s=0, clear_s=3),
    AlarmCode.SPO2_LOW: Rule(MEDIUM, onset_s=300, clear_s=5, escalate_s=900),
    AlarmCode.CLOCK_FAULT: Rule(LOW, onset_s=0, clear_s=60, escalate_s=30),
    AlarmCode.SIGNAL_LOST: Rule(MEDIUM, onset_s=0, clear_s=3),
    # It must sound: no fall can be seen behind such a reading.
    AlarmCode.STUCK_AT_100: Rule(MEDIUM, onset_s=300, clear_s=5),
    AlarmCode.PULSE_SLOW: Rule(MEDIUM, onset_s=60, clear_s=5),
    AlarmCode.PULSE_FAST: Rule(MEDIUM, onset_s=120, clear_s=5),
    AlarmCode.SPO2_HIGH: Rule(MEDIUM, onset_s=300, clear_s=5),
    AlarmCode.CONTROL_FAULT: Rule(MEDIUM, onset_s=5, clear_s=30),
    AlarmCode.RAISED_FLOW: Rule(MEDIUM, onset_s=0, clear_s=600, pause_s=HOUR_S),
    AlarmCode.NEED_RISING: Rule(MEDIUM, onset_s=0, clear_s=0, pause_s=12 * HOUR_S),
    # A concentrator may take over ten minutes to warm up.
    AlarmCode.LOW_PURITY: Rule(LOW, onset_s=30, clear_s=30, escalate_s=660),
    AlarmCode.BYPASS_MISMATCHED: Rule(MEDIUM, onset_s=0, clear_s=0),
    AlarmCode.RAISED_FLOW_NOTICE: Rule(LOW, onset_s=0, clear_s=600),
    AlarmCode.LOW_BATTERY: Rule(LOW, onset_s=10, clear_s=60, chirps=True),
    AlarmCode.PROBE_OFF_REMINDER: Rule(LOW, onset_s=0, clear_s=0, chirps=True),
    AlarmCode.ACCESSORY_FAULT: Rule(LOW, onset_s=30, clear_s=30, chirps=True),
    AlarmCode.UNCALIBRATED: Rule(LOW, onset_s=0, clear_s=0),
    AlarmCode.FORECAST_DROPPED: Rule(LOW, onset_s=0, clear_s=0),
    AlarmCode.CONFIG_REFUSED: Rule(LOW, onset_s=0, clear_s=0, chirps=True),
    AlarmCode.JOURNAL_FAILED: Rule(LOW, onset_s=0, clear_s=0, chirps=True),
}

_RAISED_FLOW = (
    "You have needed extra oxygen at rest for half of the last hour.",
    "Check the cannula and call your care team. If drowsy or confused, call emergency services.",
)
_GET_HELP = "Sit down and check the probe. If faint or in pain, call emergency services."

# What is wrong, and what to do.
WORDS = {
    AlarmCode.VALVE_SILENT: (
        "The oxygen valve is not answering.",
        "Check that oxygen is flowing. Check the valve's power and cable, or use your backup oxygen.",
    ),
    AlarmCode.FLOW_MISMATCH: (
        "The oxygen flow is not what it should be.",
        "Check that the concentrator is on and the tube is not kinked, then pause the sound to try again. "
        "If nothing flows, use your backup oxygen.",
    ),
    AlarmCode.NO_RECOVERY: (
        "Your oxygen level is still low on the highest flow.",
        "Rest. Check that the cannula is in your nose. No flames or smoking. Call for help.",
    ),
    AlarmCode.SPO2_VERY_LOW: (
        "Your oxygen level is very low.",
        "Stop and rest. Check that the cannula is in your nose. Call for help if it does not rise.",
    ),
    AlarmCode.PULSE_EXTREME: ("Your pulse is dangerously slow or fast.", "Sit down and call for help now."),
    AlarmCode.SIGNAL_LOST_AT_RISK: (
        "The oxygen reading was lost while you needed extra oxygen.",
        "Stop and rest. Put the probe back on a warm finger and keep it still.",
    ),
    AlarmCode.SPO2_LOW: (
        "Your oxygen level has been low for five minutes or more.",
        "Rest and check the cannula. Call your care team if it stays low.",
    ),
    AlarmCode.CLOCK_FAULT: (
        "The controller's clock is unsteady.",
        "If this lasts, restart the controller and call your supplier.",
    ),
    AlarmCode.SIGNAL_LOST: (
        "There is no oxygen reading.",
        "Put the probe on a warm finger and check its cable. "
        "If it is off on purpose, hold the controller's button for 3 seconds or tap Probe off on screen.",
    ),
    AlarmCode.PULSE_SLOW: ("Your pulse is slow.", _GET_HELP),
    AlarmCode.PULSE_FAST: ("Your pulse is fast.", _GET_HELP),
    AlarmCode.SPO2_HIGH: (
        "Your oxygen level is too high on extra oxygen.",
        "Go back to automatic flow. If drowsy or confused, call emergency services.",
    ),
    AlarmCode.CONTROL_FAULT: (
        "Automatic control has failed. You get your prescribed flow.",
        "Restart the controller and call your supplier.",
    ),
    AlarmCode.RAISED_FLOW: _RAISED_FLOW,
    AlarmCode.NEED_RISING: (
        "You need more oxygen at rest than you used to.",
        "This can be the start of a flare. Call your care team today.",
    ),
    AlarmCode.LOW_PURITY: (
        "The concentrator's oxygen is weak.",
        "Let it warm up and check its filter. If this lasts, use your backup oxygen and call your supplier.",
    ),
    AlarmCode.BYPASS_MISMATCHED: (
        "The prescribed flow has changed, but the bypass has not been reset.",
        "Set the bypass to the new flow, confirm that in the config, and reload.",
    ),
    AlarmCode.RAISED_FLOW_NOTICE: _RAISED_FLOW,
    AlarmCode.LOW_BATTERY: (
        "The oximeter's battery is low, so its reading cannot be trusted.",
        "Charge it or change its batteries.",
    ),
    AlarmCode.PROBE_OFF_REMINDER: (
        "The probe is still off, so your oxygen level is not being watched.",
        "Put it back on when you can.",
    ),
    AlarmCode.ACCESSORY_FAULT: (
        "The purity sensor, the buzzer or the button is not working.",
        "Check its cable and call your supplier. Alarms may not sound until it is mended.",
    ),
    AlarmCode.STUCK_AT_100: (
        "The oxygen reading has stayed at 100, so it may be wrong.",
        "Move the probe to another finger, and shade it from bright light.",
    ),
    AlarmCode.UNCALIBRATED: (
        "This oximeter is not calibrated, so it does not steer the flow.",
        "Ask your supplier to calibrate it.",
    ),
    AlarmCode.FORECAST_DROPPED: (
        "The forecast is not in use. Automatic control goes on without it.",
        "Tell your supplier if this lasts.",
    ),
    AlarmCode.CONFIG_REFUSED: (
        "The settings file has a mistake, so the last good settings are in use.",
        "Ask your supplier to correct it.",
    ),
    AlarmCode.JOURNAL_FAILED: (
        "The record of your therapy is not being saved. Your oxygen is not affected.",
        "Ask your supplier to check the memory card.",
    ),
}
