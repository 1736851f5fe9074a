"""The Gasboard purity sensor, from the device's side."""

import struct


class GasboardEmulator:
    def __init__(self) -> None:
        self.only_when_asked = False
        self._frame = b""

    def emit(self, purity_percent: float | None, flow_lpm: float) -> bytes:
        """A second's bytes. It is silent without a purity."""
        self._frame = b""
        if purity_percent is not None:
            body = b"\x16\x09\x01" + struct.pack(
                ">4H", round(purity_percent * 10), round(flow_lpm * 10), 250, 0
            )
            self._frame = body + bytes([-sum(body) % 256])
        return b"" if self.only_when_asked else self._frame * 2

    def receive(self, data: bytes) -> bytes:
        return self._frame * data.count(b"\x11\x01\x01\xed")
