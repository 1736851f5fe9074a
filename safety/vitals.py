"""The patient checks that need only this second's values (S5, S10)."""

from safety import status
from safety.alarm_table import AlarmCode
from safety.alarms import Conditions
from safety.prescription import Prescription
from safety.signal import Signal

NEAR_MAXIMUM_LPM = 0.05


def check_vitals(signal: Signal, flow_lpm: float, prescription: Prescription) -> Conditions:
    under_band = signal.under(prescription.target_low)
    raised = flow_lpm > prescription.prescribed_flow
    pulse = signal.pulse
    # A pulse alarm waits out a dropout. Once the signal is lost, that alarm takes over.
    unknown = None if signal.spo2 is None and not signal.lost else False
    return {
        AlarmCode.SPO2_VERY_LOW: signal.under(prescription.severe_below),
        AlarmCode.SPO2_LOW: under_band,
        AlarmCode.NO_RECOVERY: under_band and flow_lpm >= prescription.max_flow - NEAR_MAXIMUM_LPM,
        AlarmCode.SPO2_HIGH: raised and signal.over(prescription.target_high),
        AlarmCode.STUCK_AT_100: signal.pegged.held_s > 0 and not signal.lost,
        AlarmCode.PULSE_SLOW: unknown if pulse is None else pulse < status.SLOW_MODERATE_BPM,
        AlarmCode.PULSE_FAST: unknown if pulse is None else pulse > status.FAST_MODERATE_BPM,
        AlarmCode.PULSE_EXTREME: (
            unknown if pulse is None else not status.SLOW_SEVERE_BPM <= pulse <= status.FAST_SEVERE_BPM
        ),
    }
