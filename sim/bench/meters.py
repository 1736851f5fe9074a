"""A real meter in the gas path, so that a real valve is in the loop."""

from pathlib import Path
from typing import Protocol

from drivers import link
from drivers.codecs.alicat import END, MODELS, Dialect
from drivers.sfm4300 import Meter as Sfm4300

TRIES = 3
SFM4300_ADDRESS = 0x2A


class Meter(Protocol):
    def flow_lpm(self) -> float:
        """Raises OSError if there is no reading."""

    def close(self) -> None: ...


class AlicatMeter:
    """An M-series meter. It is only ever polled."""

    def __init__(self, path: str) -> None:
        self._dialect = Dialect("alicat", "A")
        self._device = link.open_or_refuse(link.Port(path, MODELS["alicat"].baud))
        self._device.timeout = link.REPLY_TIMEOUT_S

    def flow_lpm(self) -> float:
        for _ in range(TRIES):
            self._device.write(self._dialect.poll)
            flow_lpm = self._dialect.metered_lpm(self._device.read_until(END))
            if flow_lpm is not None:
                return max(flow_lpm, 0.0)
        raise OSError(f"the meter on {self._device.port} does not answer as unit A at 19200 baud")

    def close(self) -> None:
        link.close_port(self._device)


def open_meter(path: str) -> Meter:
    """An SFM4300 on an I2C bus, or else an Alicat on a serial port."""
    if Path(path).name.startswith("i2c-"):
        return Sfm4300(path, SFM4300_ADDRESS)
    return AlicatMeter(path)
