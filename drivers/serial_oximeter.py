"""Any oximeter that streams over a serial port."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import NamedTuple

import serial

from drivers.codecs import nonin, unchecked
from drivers.codecs.vitals import Decoded, Vitals
from drivers.link import Connect, Port, SerialLink
from drivers.ppg import Ppg
from drivers.settings import SerialOximeterSettings
from drivers.silence import SILENT_S, Silence
from safety.prescription import Prescription
from safety.reading import Flag, Reading

KEEP_ALIVE_S = 3.5  # so every fourth step; the maker asks for one in 5 s
WAKE_S = 2.5
BACKLOG_S = 5
TORN_BYTES = 50  # losing more than this misplaces the beats
LISTEN_S = 1.5


class Wire(NamedTuple):
    setting: str
    """How the config asks for it."""
    baud: int
    rate_hz: int
    decode: Callable[[bytes], Decoded]
    wake: tuple[bytes | float, ...]
    """Sent for as long as it makes no sense."""
    lookalike: str
    """The protocol of the devices that are taken for it."""
    keep_alive: bytes = b""
    parity: str = serial.PARITY_NONE


def _nonin(number: int, other: int) -> Wire:
    setting = f'driver = "nonin" with format = {number}'
    return Wire(
        setting, 9600, 75, partial(nonin.decode, number), (nonin.select_format(number),), f"nonin{other}"
    )


PROTOCOLS = {
    "nonin2": _nonin(2, other=7),
    "nonin7": _nonin(7, other=2),
    "contec5": Wire(
        'driver = "contec5"',
        19200,
        60,
        unchecked.CONTEC5.decode,
        (b"\0",),
        "contec9",
        parity=serial.PARITY_ODD,
    ),
    "contec9": Wire(
        'driver = "contec9"',
        115200,
        60,
        unchecked.CONTEC9.decode,
        (unchecked.CONTEC9_STOP_DUMP, 0.05, unchecked.CONTEC9_STOP, 0.05, unchecked.CONTEC9_START),
        "contec5",
        keep_alive=unchecked.CONTEC9_KEEP_ALIVE,
    ),
    "berrymed": Wire('driver = "berrymed"', 115200, 100, unchecked.BERRYMED.decode, (), "contec9"),
}


class SerialOximeter:
    def __init__(self, settings: SerialOximeterSettings, connect: Connect = SerialLink) -> None:
        self._wire = wire = PROTOCOLS[settings.protocol]
        self._link = connect(Port(settings.port, settings.baud or wire.baud, wire.parity))
        advice = f"switch it on, check its cable, or try {PROTOCOLS[wire.lookalike].setting}"
        self._silence = Silence(self._link, "oximeter", advice)
        self._ppg = Ppg(wire.rate_hz)
        self._rest = b""
        self._vitals = Vitals(None, None, Flag.NO_DEVICE)
        self._read_s = math.inf
        self._woken_s = self._kept_alive_s = -math.inf

    @property
    def problem(self) -> str | None:
        return self._silence.problem

    def read(self, now_s: float) -> Reading:
        received = self._link.read()
        if now_s - self._read_s > BACKLOG_S:  # the loop stood still, and a full buffer keeps its oldest bytes
            received = self._rest = b""
        self._read_s = now_s
        vitals, pleth, skipped, self._rest = self._wire.decode(self._rest + received)
        self._silence.note(now_s, bool(received), vitals is not None)
        self._prompt(now_s)
        age_s = round(self._silence.age_s, 1)
        if self._silence.lost:
            self._ppg.reset()
            return Reading(now_s, flags=Flag.NO_DEVICE, age_s=age_s)
        self._vitals = vitals or self._vitals
        if skipped > TORN_BYTES or (self._vitals.spo2 is None and self._vitals.pulse is None):
            self._ppg.reset()
        return Reading(now_s, *self._vitals, age_s, *self._ppg.update(pleth))

    def prescribe(self, prescription: Prescription) -> None:
        """Its maker has calibrated it for any band."""

    def waveform(self) -> list[float]:
        return self._ppg.waveform()

    def close(self) -> None:
        self._link.close()

    def _prompt(self, now_s: float) -> None:
        """By the clock, since a device that has stopped sends nothing to react to."""
        wire, silence = self._wire, self._silence
        needs_waking = silence.age_s > SILENT_S or (silence.lost and wire.keep_alive)
        if needs_waking and now_s - self._woken_s > WAKE_S:
            self._woken_s = self._kept_alive_s = now_s
            self._link.send(*wire.wake)
        elif wire.keep_alive and now_s - self._kept_alive_s > KEEP_ALIVE_S:
            self._kept_alive_s = now_s
            self._link.send(wire.keep_alive)


def identify(path: str) -> str | None:
    """The settings under which the device on this port makes sense. Takes some seconds."""
    for wire in PROTOCOLS.values():
        with closing(SerialLink(Port(path, wire.baud, wire.parity))) as link:
            if wire.keep_alive:  # the others stream unasked
                link.send(*wire.wake)
            time.sleep(LISTEN_S)
            if wire.decode(link.read()).vitals:
                return wire.setting
    return None
