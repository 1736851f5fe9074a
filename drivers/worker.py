"""A device's own thread, so that a bus that hangs cannot hold up the loop."""

import threading
import time
from abc import ABC, abstractmethod

from safety.errors import InputError

RETRY_S = 0.5
STALLED_S = 2.0
CLOSE_WAIT_S = 1.0


class Worker(ABC):
    """Only the thread touches the device. The loop exchanges whole values with it, and never waits."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._fault: str | None = None
        self._turned_s = time.monotonic()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._start()

    @abstractmethod
    def _work(self, now_s: float) -> float:
        """Serve the device once, setting it up first if need be. Returns the seconds until the next turn."""

    @abstractmethod
    def _release(self) -> None:
        """Let go of the device, so that the next turn sets it up afresh."""

    @property
    def problem(self) -> str | None:
        if time.monotonic() - self._turned_s > STALLED_S:
            return f"{self._name} has hung: check its wiring, then switch the power off and on"
        return self._fault

    def turn(self) -> float:
        try:
            pause_s = self._work(time.monotonic())
            self._fault = None
        except Exception as error:  # of any kind: a thread that died would never reconnect
            foreseen = isinstance(error, OSError | InputError)
            self._fault = str(error) if foreseen else f"{self._name} failed: {error!r}"
            self._release()
            pause_s = RETRY_S
        self._turned_s = time.monotonic()
        return pause_s

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_WAIT_S)

    def _start(self) -> None:
        self._thread.start()

    def _run(self) -> None:
        try:
            while not self._closing.wait(self.turn()):
                pass
        finally:
            self._release()
