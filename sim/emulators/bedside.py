"""A patient with emulated devices attached: what a controller finds at the far end of its cables."""

from typing import Protocol

from drivers.settings import Hardware
from safety.errors import InputError
from sim.emulators.alicat import VALVES
from sim.emulators.gasboard import GasboardEmulator
from sim.emulators.oximeters import OXIMETERS
from sim.world import Moment, Patient


class Emulator(Protocol):
    def receive(self, data: bytes) -> bytes:
        """The device's reply."""


class Bedside:
    def __init__(self, patient: Patient, oximeter: str = "nonin2", valve: str = "alicat") -> None:
        for kind, name, known in (("oximeter", oximeter, OXIMETERS), ("valve", valve, VALVES)):
            if name not in known:
                raise InputError(f"there is no {kind} called {name!r}: choose from {', '.join(known)}")
        self.patient, self._oximeter_name, self._valve_name = patient, oximeter, valve
        self.oximeter, self.valve, self.purity = OXIMETERS[oximeter](), VALVES[valve](), GasboardEmulator()
        self.emulators: dict[str, Emulator] = {
            "oximeter": self.oximeter,
            "valve": self.valve,
            "purity": self.purity,
        }

    def hardware(self, ports: dict[str, str]) -> Hardware:
        """The config's sections for these devices on those ports."""
        name = self._oximeter_name
        oximeter = (
            {"driver": "nonin", "format": int(name[-1])} if name.startswith("nonin") else {"driver": name}
        )
        sections = {
            "oximeter": oximeter,
            "valve": {"driver": self._valve_name.removesuffix("-old")},
            "purity": {},
        }
        return Hardware.model_validate(
            {device: {**sections[device], "port": port} for device, port in ports.items()}
        )

    def second(self, flow_lpm: float) -> tuple[Moment, bytes, bytes]:
        """The patient lives a second on this flow. Also gives the oximeter's and purity sensor's bytes."""
        moment = self.patient.step(flow_lpm)
        reading = moment.reading
        self.valve.measured, self.valve.silent = reading.flow, reading.valve_ok is False
        return (
            moment,
            self.oximeter.emit(reading, self.patient.pleth(self.oximeter.rate_hz)),
            self.purity.emit(
                reading.purity_percent, flow_lpm if reading.flow is None else max(reading.flow, 0)
            ),
        )
