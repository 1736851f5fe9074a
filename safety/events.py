"""Whatever moves the controller besides a reading. Each is journalled, so that a replay is exact."""

from enum import StrEnum
from typing import NamedTuple

from safety.prescription import Prescription


class EventKind(StrEnum):
    PAUSE_AUDIO = "pause_audio"
    PROBE_OFF = "probe_off"  # on purpose
    MANUAL = "manual"  # carries `flow`
    AUTOMATIC = "automatic"  # ends MANUAL or PROBE_OFF
    PRESCRIPTION = "prescription"  # carries `prescription`
    BYPASS_MISMATCHED = "bypass_mismatched"  # the bypass is not known to be set to the prescribed flow
    BYPASS_CONFIRMED = "bypass_confirmed"
    CONFIG_REFUSED = "config_refused"
    CONFIG_ACCEPTED = "config_accepted"
    JOURNAL_FAILED = "journal_failed"
    JOURNAL_RECOVERED = "journal_recovered"
    FORECAST_LOADED = "forecast_loaded"
    FORECAST_REFUSED = "forecast_refused"


class Event(NamedTuple):
    """It takes effect at the next step."""

    kind: EventKind
    flow: float | None = None
    prescription: Prescription | None = None
