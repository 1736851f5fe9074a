"""All the devices behind one face that never blocks."""

from dataclasses import dataclass
from pathlib import Path

from drivers.alicat import Alicat
from drivers.devices import Device, Oximeter, Panel, PuritySensor, Valve
from drivers.gasboard import Gasboard
from drivers.gpio import GpioPanel
from drivers.link import Connect, SerialLink
from drivers.proportional import ProportionalValve
from drivers.serial_oximeter import SerialOximeter
from drivers.settings import AlicatSettings, Hardware, OximeterSettings, SerialOximeterSettings, ValveSettings
from safety.decision import Decision
from safety.events import Event
from safety.prescription import Prescription
from safety.reading import Flag, Reading


@dataclass
class Rig:
    """Once a second: `events`, `sense`, the controller's step, `actuate`."""

    oximeter: Oximeter
    valve: Valve
    purity: PuritySensor | None = None
    panel: Panel | None = None
    _valve_ok: bool | None = None

    def events(self, now_s: float) -> list[Event]:
        return self.panel.events() if self.panel else []

    def sense(self, now_s: float) -> Reading:
        self._valve_ok, flow_lpm = self.valve.read(now_s)
        purity_percent = self.purity.read(now_s) if self.purity else None
        reading = self.oximeter.read(now_s)
        if (self.purity and self.purity.problem) or (self.panel and self.panel.problem):
            reading = reading._replace(flags=reading.flags | Flag.ACCESSORY_FAULT)
        return reading._replace(flow=flow_lpm, purity_percent=purity_percent, valve_ok=self._valve_ok)

    def actuate(self, decision: Decision, now_s: float) -> None:
        self.valve.command(decision.flow, now_s)
        if self.panel:
            self.panel.show(decision.sound, decision.heartbeat and self._valve_ok is not False)

    def prescribe(self, prescription: Prescription) -> None:
        self.oximeter.prescribe(prescription)
        self.valve.prescribe(prescription.prescribed_flow)

    def waveform(self) -> list[float]:
        return list(self.oximeter.waveform())

    def problems(self) -> list[str]:
        return [problem for device in self._devices() if (problem := device.problem)]

    def close(self) -> None:
        for device in self._devices():
            device.close()

    def _devices(self) -> list[Device]:
        return [device for device in (self.valve, self.oximeter, self.purity, self.panel) if device]


def open_oximeter(settings: OximeterSettings, connect: Connect = SerialLink) -> Oximeter:
    if isinstance(settings, SerialOximeterSettings):
        return SerialOximeter(settings, connect)
    from drivers.max30102_oximeter import Max30102Oximeter

    return Max30102Oximeter(settings)


def open_valve(
    settings: ValveSettings, state_dir: Path | None = None, connect: Connect = SerialLink
) -> Valve:
    if isinstance(settings, AlicatSettings):
        return Alicat(settings, state_dir, connect)
    return ProportionalValve(settings)


def open_rig(
    hardware: Hardware,
    prescription: Prescription | None,
    state_dir: Path | None = None,
    connect: Connect = SerialLink,
) -> Rig:
    """Returns at once, devices or none. Without a prescription, the power-up flow is left alone."""
    rig = Rig(
        open_oximeter(hardware.oximeter, connect),
        open_valve(hardware.valve, state_dir, connect),
        Gasboard(hardware.purity, connect) if hardware.purity else None,
        GpioPanel(hardware.gpio) if hardware.gpio else None,
    )
    if prescription:
        rig.prescribe(prescription)
    return rig
