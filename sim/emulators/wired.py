"""The real drivers joined to the emulators in memory, on a virtual clock."""

from drivers.rig import open_rig
from safety.reading import Reading
from sim.emulators.bedside import Bedside, Emulator
from sim.world import Array, Moment, Patient


class MemoryLink:
    """What a script sends after a pause goes out at the end of the second."""

    problem: str | None = None

    def __init__(self, emulator: Emulator) -> None:
        self.received = b""
        self._emulator = emulator
        self._later: list[bytes] = []

    def read(self) -> bytes:
        for message in self._later:
            self.received += self._emulator.receive(message)
        received, self.received, self._later = self.received, b"", []
        return received

    def send(self, *script: bytes | float) -> None:
        self._later, paused = [], False
        for item in script:
            if not isinstance(item, bytes):
                paused = True
            elif paused:
                self._later.append(item)
            else:
                self.received += self._emulator.receive(item)

    def reopen(self) -> None:
        self.received = b""

    def close(self) -> None:
        self.reopen()


class Wired:
    """The same patient, with every command and reading passed through the devices' real bytes."""

    def __init__(
        self, patient: Patient, oximeter: str = "nonin2", valve: str = "alicat", purity: bool = False
    ) -> None:
        self.bedside = Bedside(patient, oximeter, valve)
        self.links = {name: MemoryLink(emulator) for name, emulator in self.bedside.emulators.items()}
        hardware = self.bedside.hardware({name: name for name in self.links if purity or name != "purity"})
        self.rig = open_rig(hardware, None, connect=lambda port: self.links[port.path])
        self.bedside.valve.gas = "O2"  # as parking it at the start would
        self._now_s = 0.0

    def step(self, flow_lpm: float) -> Moment:
        self.rig.valve.command(flow_lpm, self._now_s)
        moment, oximeter_bytes, purity_bytes = self.bedside.second(self.bedside.valve.setpoint)
        self.links["oximeter"].received += oximeter_bytes
        if self.rig.purity:
            self.links["purity"].received += purity_bytes
        self._now_s += 1
        sensed = self.rig.sense(self._now_s)
        return moment._replace(reading=Reading(moment.reading.time, *sensed[1:]))

    def pleth(self, rate_hz: int) -> Array | None:
        return self.bedside.patient.pleth(rate_hz)
