"""An Alicat mass-flow controller. Each command's replies are judged at the next step."""

import errno
import math
import threading
from contextlib import suppress
from pathlib import Path

import serial

from drivers import link
from drivers.codecs.alicat import END, LITRES, MODELS, OTHER_UNIT, Dialect, Frame
from drivers.devices import Delivery
from drivers.settings import AlicatSettings
from drivers.silence import Silence

SETTLE_S = 0.5
SETTLED_LPM = 0.05
SMALL_MOVE_LPM = 0.25
LONGEST_LINE = 200
PARK_ATTEMPTS = 3
MEMO_WAIT_S = 0.5
ASK_UNIT_S = 30  # a reply can be lost, and the unit can be changed on the valve's own keys
ADVICE = "check its power, and that `port`, `driver`, `baud` and `unit_id` match it"


def _port(settings: AlicatSettings) -> link.Port:
    return link.Port(settings.port, settings.baud or MODELS[settings.driver].baud, reply_end=END)


class PowerUpMemo:
    """What was last written to the valve's memory, which cannot be read back. Losing this costs one write."""

    def __init__(self, settings: AlicatSettings, folder: Path | None) -> None:
        self._valve = f"1 {settings.driver} {settings.unit_id} {settings.port}"  # 1 is the format's version
        self._path = folder and folder / "valve-power-up"
        self._saved = b""
        if self._path:
            with suppress(OSError):
                self._saved = self._path.read_bytes()

    def holds(self, flow_lpm: float) -> bool:
        return self._saved == self._line(flow_lpm)

    def keep(self, flow_lpm: float) -> threading.Thread:
        self._saved = self._line(flow_lpm)
        writing = threading.Thread(target=self._write, name="power-up memo", daemon=True)
        writing.start()
        return writing

    def _line(self, flow_lpm: float) -> bytes:
        return f"{self._valve} {flow_lpm:.2f}\n".encode()

    def _write(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.write_bytes(self._saved)


class Alicat:
    def __init__(
        self, settings: AlicatSettings, state_dir: Path | None = None, connect: link.Connect = link.SerialLink
    ) -> None:
        self.names_its_unit = False
        """Old firmware does not, nor can it be given a power-up setpoint."""
        self._dialect = Dialect(settings.driver, settings.unit_id)
        self._link = connect(_port(settings))
        self._silence = Silence(self._link, "valve", ADVICE)
        self._memo = PowerUpMemo(settings, state_dir)
        self._rest = b""
        self._commanded_lpm: float | None = None
        self._frame: Frame | None = None
        self._fault: str | None = None
        self._wrong_unit: str | None = None
        self._set_up = False
        self._ask_unit_s = -math.inf
        self._to_save_lpm: float | None = None
        self._saving_lpm: float | None = None

    @property
    def problem(self) -> str | None:
        return self._silence.problem or (self._fault and f"The valve {self._fault}.")

    def prescribe(self, flow_lpm: float) -> None:
        self._to_save_lpm = None if self._memo.holds(flow_lpm) else flow_lpm

    def command(self, flow_lpm: float, now_s: float) -> None:
        setpoint = self._dialect.setpoint(flow_lpm)
        chores = self._chores(flow_lpm)
        script: list[bytes | float] = [setpoint, *chores, setpoint] if chores else [setpoint]
        if self._frame and (self._wrong_unit or now_s >= self._ask_unit_s):
            self._ask_unit_s = now_s + ASK_UNIT_S
            script.append(self._dialect.full_scale)
        if self._frame and abs(self._frame.flow_lpm - flow_lpm) > SETTLED_LPM:
            script += [SETTLE_S, self._dialect.poll]  # the echo shows the flow before it has moved
        self._commanded_lpm = flow_lpm
        self._link.send(*script)

    def read(self, now_s: float) -> Delivery:
        received = self._link.read()
        *lines, rest = (self._rest + received).split(END)
        self._rest = rest[-LONGEST_LINE:]
        if self._commanded_lpm is None:
            return Delivery(None, None)
        self._frame = self._fault = None
        for line in lines:
            if frame := self._dialect.parse(line):
                self._frame = frame
            elif unit := OTHER_UNIT.search(line):
                self._wrong_unit = f"counts in {unit[1].decode()}: set its flow unit to SLPM"
            elif LITRES.search(line):
                self._wrong_unit, self.names_its_unit = None, True
        self._silence.note(now_s, bool(received), self._frame is not None)
        if self._saving_lpm is not None:
            self._finish_saving(self._saving_lpm, refused=b"?" in received)
        if self._silence.lost:
            self._set_up = False  # it may come back reset, or be another
        if self._frame is None:
            return Delivery(False, None)
        self._fault = self._wrong_unit or self._frame.fault(self._commanded_lpm)
        return Delivery(not self._fault, None if self._wrong_unit else round(self._frame.flow_lpm, 2))

    def close(self) -> None:
        self._link.close()

    def _chores(self, flow_lpm: float) -> list[bytes]:
        dialect = self._dialect
        if self._frame is None or self._commanded_lpm is None:
            return []
        if not self._set_up:
            self._set_up, self._ask_unit_s = True, -math.inf
            remedies = dialect.remedies(self._frame, self._commanded_lpm)
            return [*remedies, dialect.unsaved_setpoints]
        if self._fault:
            return dialect.remedies(self._frame, self._commanded_lpm)
        to_save = self._to_save_lpm
        if to_save is not None and (
            dialect.model.saves_by_command or abs(to_save - flow_lpm) <= SMALL_MOVE_LPM
        ):
            self._saving_lpm, self._to_save_lpm = to_save, None
            return dialect.power_up(to_save)
        return []

    def _finish_saving(self, flow_lpm: float, refused: bool) -> None:
        self._saving_lpm = None
        self._set_up = False  # a save cut short would leave every setpoint wearing the memory
        if self._frame is None:
            self._to_save_lpm = self._to_save_lpm or flow_lpm
        elif not refused:
            self._memo.keep(flow_lpm)


def park(settings: AlicatSettings, flow_lpm: float, state_dir: Path | None = None) -> bool:
    """Sets the flow and waits for the valve to confirm it.

    A BASIS 2 can save only its present flow, and control may never bring that back to the prescribed one.
    So it is saved here too, if there is a `state_dir` in which to note it.
    """
    dialect = Dialect(settings.driver, settings.unit_id)
    try:
        device = link.open_port(_port(settings))
    except link.PORT_ERRORS as error:
        if link.error_number(error) == errno.EWOULDBLOCK:
            raise link.PortTaken(f"the valve's port {settings.port} {link.explain(error)}") from error
        return False
    try:
        device.timeout = link.REPLY_TIMEOUT_S
        parked = _insist(device, dialect, flow_lpm)
        if parked and state_dir and not dialect.model.saves_by_command:
            _save(device, dialect, flow_lpm, PowerUpMemo(settings, state_dir))
        return parked
    except link.PORT_ERRORS:
        return False
    finally:
        link.close_port(device)


def _insist(device: serial.Serial, dialect: Dialect, flow_lpm: float) -> bool:
    remedies: list[bytes] = []
    for _ in range(PARK_ATTEMPTS):
        for line in [*remedies, dialect.setpoint(flow_lpm)]:
            frame = dialect.parse(_exchange(device, line))
        if frame and not frame.fault(flow_lpm):
            return True
        remedies = dialect.remedies(frame, flow_lpm) if frame else []
    return False


def _save(device: serial.Serial, dialect: Dialect, flow_lpm: float, memo: PowerUpMemo) -> None:
    if not memo.holds(flow_lpm):
        replies = [_exchange(device, line) for line in dialect.power_up(flow_lpm)]
        if all(reply and b"?" not in reply for reply in replies):
            memo.keep(flow_lpm).join(MEMO_WAIT_S)


def _exchange(device: serial.Serial, line: bytes) -> bytes:
    device.reset_input_buffer()
    device.write(line)
    return device.read_until(END, LONGEST_LINE)
