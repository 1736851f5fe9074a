"""An ultrasonic sensor of the concentrator's purity."""

from drivers.codecs import gasboard
from drivers.link import Connect, Port, SerialLink
from drivers.settings import PuritySettings
from drivers.silence import Silence

BAUD = 9600


class Gasboard:
    def __init__(self, settings: PuritySettings, connect: Connect = SerialLink) -> None:
        self._link = connect(Port(settings.port, settings.baud or BAUD))
        self._silence = Silence(self._link, "purity sensor", "check its power and wiring")
        self._rest = b""
        self._gas: gasboard.Gas | None = None

    @property
    def problem(self) -> str | None:
        return self._silence.problem

    @property
    def flow_lpm(self) -> float | None:
        """As of the last `read`."""
        return self._gas.flow_lpm if self._gas else None

    def read(self, now_s: float) -> float | None:
        received = self._link.read()
        gas, self._rest = gasboard.decode(self._rest + received)
        self._silence.note(now_s, bool(received), gas is not None)
        if gas is None:
            self._link.send(gasboard.READ)  # some are set to speak only when asked
        self._gas = None if self._silence.lost else gas or self._gas
        # Without flow it goes on showing the gas trapped in it.
        return self._gas.oxygen_percent if self._gas and self._gas.flow_lpm else None

    def close(self) -> None:
        self._link.close()
