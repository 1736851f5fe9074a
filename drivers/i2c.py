"""One chip on an I2C bus. Every call here may block, so none belongs in the loop's thread."""

import errno
import fcntl
import os
import struct

from smbus2 import SMBus, i2c_msg

from drivers.link import PortTaken

TRIES = 3
CURES = {
    errno.ENOENT: "no such bus. Switch I2C on (sudo raspi-config nonint do_i2c 0), or correct `bus`",
    errno.EACCES: "permission denied. Add this user to the group i2c, and log in again",
    errno.ENOTTY: "that is not an I2C bus. Correct `bus`",
}
NO_ANSWER = "no answer. Check its power, its SDA and SCL wires and its address"


class Chip:
    def __init__(self, name: str, bus_path: str, address: int) -> None:
        self._label = f"{name} at {address:#04x} on {bus_path}"
        self._bus_path = bus_path
        self._address = address
        self._bus = SMBus()

    def transfer(self, write: bytes = b"", read: int = 0, tries: int = TRIES) -> bytes:
        """Plain messages, because an SMBus block read sends a command byte and stops at 32 bytes."""
        messages = [i2c_msg.write(self._address, write)] if write else []
        if read:
            messages.append(i2c_msg.read(self._address, read))
        try:
            if self._bus.fd is None:
                self._open()
            self._bus.i2c_rdwr(*messages)
        except OSError as error:
            if tries > 1:
                return self.transfer(write, read, tries - 1)
            self.close()
            raise self.fault(CURES.get(error.errno or 0, f"{NO_ANSWER} ({error.strerror})")) from error
        return bytes(messages[-1]) if read else b""

    def fault(self, cause: str) -> OSError:
        return OSError(f"{self._label}: {cause}")

    def close(self) -> None:
        self._bus.close()

    def _open(self) -> None:
        # Chips share a bus, so each locks one byte of the bus's file: the byte at its address.
        one_byte = struct.pack("hhqqi0q", fcntl.F_WRLCK, os.SEEK_SET, self._address, 1, 0)
        try:
            self._bus.open(self._bus_path)
            assert self._bus.fd is not None
            fcntl.fcntl(self._bus.fd, fcntl.F_OFD_SETLK, one_byte)
        except BlockingIOError as error:
            self.close()
            raise PortTaken(f"{self._label} is in use by another oxyloop: stop that first") from error
        except OSError:
            self.close()
            raise
