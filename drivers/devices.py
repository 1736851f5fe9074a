"""What the rig needs of each kind of device.

The loop's thread calls these once a second, so none of them blocks or raises, constructors included.
A device that is absent says so in what it returns, and keeps trying to come back.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from safety.alarm_table import Priority
from safety.events import Event
from safety.prescription import Prescription
from safety.reading import Reading


class Delivery(NamedTuple):
    ok: bool | None
    """Whether the valve confirmed the last command. None until it has had one to confirm."""
    flow_lpm: float | None
    """As measured."""


class Device(Protocol):
    @property
    def problem(self) -> str | None:
        """What is wrong with the device now, and the cure."""

    def close(self) -> None:
        """Let go of the device, leaving a valve as it is. Only this may wait, and only briefly."""


class Oximeter(Device, Protocol):
    def read(self, now_s: float) -> Reading:
        """Everything up to `breaths_per_min`, rounded."""

    def prescribe(self, prescription: Prescription) -> None:
        """An oximeter that is not calibrated for this band flags its readings."""

    def waveform(self) -> Sequence[float]:
        """The last few seconds of PPG from 0 to 1, oldest first, for people to look at."""


class Valve(Device, Protocol):
    def command(self, flow_lpm: float, now_s: float) -> None: ...

    def read(self, now_s: float) -> Delivery: ...

    def prescribe(self, flow_lpm: float) -> None:
        """Make this the flow at power-up. Its memory wears, so it is written only if it differs."""


class PuritySensor(Device, Protocol):
    def read(self, now_s: float) -> float | None:
        """Oxygen in percent."""


class Panel(Device, Protocol):
    """The buzzer, the pause button and the heartbeat that holds off the bypass."""

    def show(self, sound: Priority | None, heartbeat: bool) -> None:
        """Called once for each completed step."""

    def events(self) -> list[Event]:
        """What the button has asked for since the last call."""
