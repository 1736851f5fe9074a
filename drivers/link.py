"""A serial port that never makes the loop wait.

Opening, writing and closing can each hang on a sick USB adapter, so they happen on the link's own thread.
The loop only drains what the kernel has already received.
"""

import errno
import select
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

import serial

from safety.errors import InputError

RETRY_S = 0.5
REPLY_TIMEOUT_S = 0.5
CLOSE_WAIT_S = 1.0
READ_BYTES = 4000  # just under what a terminal hands over in one read
MOST_BYTES = 1 << 16
PORT_ERRORS = (OSError, termios.error, ValueError)  # pyserial raises all three

CURES = {
    errno.ENOENT: "is absent: check the cable, and that brltty has not taken the adapter",
    errno.EACCES: "may not be opened by this user: add the user to the port's group, usually dialout",
    errno.EPERM: "is a kind of port that the unit does not allow: add a DeviceAllow line to it",
    errno.EBUSY: "is busy: if ModemManager has it, run `systemctl mask --now ModemManager`",
    errno.EWOULDBLOCK: "is locked by another program: stop the other oxyloop",
    errno.ENOTTY: "is not a serial port",
}


class Port(NamedTuple):
    path: str
    baud: int
    parity: str = serial.PARITY_NONE
    reply_end: bytes = b""
    """For a device that must finish each reply before it is sent more."""


class PortTaken(InputError):
    """Another process holds the port's lock."""


class Link(Protocol):
    @property
    def problem(self) -> str | None:
        """Why the port is not open."""

    def read(self) -> bytes:
        """All that has arrived since the last call."""

    def send(self, *script: bytes | float) -> None:
        """Messages, and pauses in seconds. They replace any still unsent, so none goes out stale."""

    def reopen(self) -> None: ...

    def close(self) -> None: ...


Connect = Callable[[Port], Link]


def open_port(port: Port) -> serial.Serial:
    """Locked, with no flow control: XON and XOFF are ordinary data bytes here."""
    device = serial.Serial(port.path, port.baud, timeout=0, write_timeout=REPLY_TIMEOUT_S, exclusive=True)
    if port.parity != device.parity:
        device.parity = port.parity  # in one step, glibc refuses a pseudo-terminal's second opening
    return device


def close_port(device: serial.Serial) -> None:
    with suppress(*PORT_ERRORS):
        device.reset_output_buffer()  # or the kernel waits 30 s to deliver it
    with suppress(*PORT_ERRORS):
        device.close()


def error_number(error: BaseException) -> int | None:
    """pyserial sometimes keeps the number only in the error that it caught."""
    causes = (error, error.__context__)
    return next(
        (cause.args[0] for cause in causes if cause and cause.args and isinstance(cause.args[0], int)), None
    )


def explain(error: BaseException) -> str:
    """The cause and cure of one of PORT_ERRORS, to follow the port's name."""
    return CURES.get(error_number(error) or 0, f"failed ({error}): check the cable")


def open_or_refuse(port: Port) -> serial.Serial:
    try:
        return open_port(port)
    except PORT_ERRORS as error:
        raise InputError(f"{port.path} {explain(error)}") from error


class SerialLink:
    def __init__(self, port: Port) -> None:
        self.problem: str | None = None
        self._port = port
        self._changed = threading.Condition()  # guards what follows, and is never held over a slow call
        self._device: serial.Serial | None = None
        self._received = b""
        self._script: list[bytes | float] = []
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=f"link {port.path}", daemon=True)
        self._thread.start()

    def read(self) -> bytes:
        with self._changed:
            self._drain()
            received, self._received = self._received, b""
        return received

    def send(self, *script: bytes | float) -> None:
        with self._changed:
            self._script = list(script)
            self._changed.notify()

    def reopen(self) -> None:
        with self._changed:
            self._device = None
            self._changed.notify()

    def close(self) -> None:
        self._closing = True
        self.reopen()
        self._thread.join(CLOSE_WAIT_S)

    def _drain(self) -> bytes:
        fresh = b""
        try:
            while self._device and len(fresh) < MOST_BYTES:
                fresh += (chunk := self._device.read(READ_BYTES))
                if len(chunk) < READ_BYTES:
                    break
        except PORT_ERRORS as error:
            self._fail(error)
        self._received = (self._received + fresh)[-MOST_BYTES:]
        return fresh

    def _fail(self, error: BaseException) -> None:
        self.problem = f"{self._port.path} {explain(error)}"
        self.reopen()

    def _run(self) -> None:
        while not self._closing:
            try:
                self._serve(open_port(self._port))
            except PORT_ERRORS as error:
                self._fail(error)
            with self._changed:
                self._changed.wait_for(lambda: self._closing, RETRY_S)

    def _serve(self, device: serial.Serial) -> None:
        try:
            with self._changed:
                self._device, self.problem = None if self._closing else device, None
            while message := self._next_message():
                device.write(message)
                self._await_reply(device)
        finally:
            self.reopen()
            close_port(device)

    def _next_message(self) -> bytes | None:
        """Waits for one. None once the port is to be closed."""
        with self._changed:
            while self._device:
                item = self._script.pop(0) if self._script else None
                if isinstance(item, bytes):
                    return item
                self._changed.wait(item)
        return None

    def _await_reply(self, device: serial.Serial) -> None:
        end, deadline_s = self._port.reply_end, time.monotonic() + REPLY_TIMEOUT_S
        while end and self._device and (left_s := deadline_s - time.monotonic()) > 0:
            select.select([device], [], [], left_s)
            with self._changed:
                if end in self._drain():
                    return
            time.sleep(0.01)  # take the reply in a few pieces, not byte by byte
