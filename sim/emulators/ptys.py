"""The emulators on pseudo-terminals or real serial ports, in real time, for an unmodified controller."""

import os
import select
import threading
import time
import tty
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

from sim.emulators.bedside import Bedside
from sim.world import Patient

SLICES = 10  # a second's bytes go out in this many pieces, cut without regard to frames


class Cable(Protocol):
    """The device's end, which must not block."""

    def fileno(self) -> int: ...

    def close(self) -> None: ...


class Pty:
    """Under a fixed name, like those in /dev/serial/by-id."""

    def __init__(self, name: Path) -> None:
        self._name = name
        self._device, self._host = os.openpty()  # the host's end is held, or it hangs up between its users
        tty.setraw(self._host)
        os.set_blocking(self._device, False)
        if name.is_symlink() and str(name.readlink()).startswith(
            "/dev/pts/"
        ):  # left by a run that was killed
            name.unlink()
        name.symlink_to(os.ttyname(self._host))

    def fileno(self) -> int:
        return self._device

    def close(self) -> None:
        self._name.unlink()
        os.close(self._device)
        os.close(self._host)


class Player:
    """Carries bytes between cables and a bedside's emulators. A device without a cable is unplugged."""

    def __init__(self, bedside: Bedside) -> None:
        self.bedside = bedside
        self.cables: dict[str, Cable] = {}
        self.lock = threading.Lock()
        self._due_s: float | None = None

    def stream(self, oximeter: bytes, purity: bytes) -> None:
        """Takes one second, without drift, and answers commands meanwhile."""
        self._due_s = self._due_s or time.monotonic()
        for index in range(SLICES):
            with self.lock:
                for name, data in (("oximeter", oximeter), ("purity", purity)):
                    self._write(name, data[len(data) * index // SLICES : len(data) * (index + 1) // SLICES])
            self._due_s += 1 / SLICES
            self.answer_until(self._due_s)

    def answer_until(self, deadline_s: float) -> None:
        while True:
            with self.lock:
                names = {cable.fileno(): name for name, cable in self.cables.items()}
            with suppress(OSError):  # unplugged meanwhile
                for number in select.select(names, [], [], max(deadline_s - time.monotonic(), 0))[0]:
                    with self.lock:
                        name = names[number]
                        if name in self.cables:
                            heard = os.read(self.cables[name].fileno(), 4096)
                            if not heard:  # a real adapter has been pulled out
                                self.cables.pop(name).close()
                            self._write(name, self.bedside.emulators[name].receive(heard))
            if time.monotonic() >= deadline_s:
                return

    def plug(self, name: str, cable: Cable) -> None:
        with self.lock:
            self.cables[name] = cable

    def unplug(self, name: str) -> None:
        with self.lock:
            if cable := self.cables.pop(name, None):
                cable.close()

    def close(self) -> None:
        for name in list(self.cables):
            self.unplug(name)

    def _write(self, name: str, data: bytes) -> None:
        if data and name in self.cables:
            with suppress(OSError):  # nobody is listening, and the bytes are lost as on a wire
                os.write(self.cables[name].fileno(), data)


class PtyBench:
    """Plays a patient on pseudo-terminals in `folder`, on its own thread, inside a `with` block."""

    def __init__(
        self, patient: Patient, folder: Path, oximeter: str = "nonin2", valve: str = "alicat"
    ) -> None:
        self.bedside = Bedside(patient, oximeter, valve)
        self.oximeter, self.valve = self.bedside.oximeter, self.bedside.valve
        self.ports = {name: str(folder / name) for name in self.bedside.emulators}
        self.oximeter_port, self.valve_port, self.purity_port = self.ports.values()
        self._player = Player(self.bedside)
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name="bench", daemon=True)

    def __enter__(self) -> Self:
        for name in self.ports:
            self.plug(name)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.join()
        self._player.close()

    def plug(self, name: str) -> None:
        self._player.plug(name, Pty(Path(self.ports[name])))

    def unplug(self, name: str) -> None:
        self._player.unplug(name)

    def _run(self) -> None:
        while not self._stopping:
            self._player.stream(*self.bedside.second(self.valve.setpoint)[1:])
