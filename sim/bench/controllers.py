"""The controller under test: a service that the bench starts, or one that runs elsewhere."""

import json
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from controller.channel import ask
from controller.status import Status
from drivers.settings import Hardware
from safety.errors import InputError
from safety.prescription import Prescription

STOP_WAIT_S = 20
ASK_EVERY_S = 0.5


def config_text(hardware: Hardware, prescription: Prescription, folder: Path) -> str:
    sections: dict[str, dict[str, Any]] = {
        "prescription": asdict(prescription),
        **hardware.model_dump(exclude_none=True),
        "journal": {"path": str(folder / "journal.db")},
    }
    lines = ["bench = true"]
    for name, section in sections.items():
        # JSON's strings, numbers and booleans are also TOML's.
        pairs = (
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in section.items()
            if value is not None
        )
        lines += [f"\n[{name}]", *pairs]
    return "\n".join(lines) + "\n"


class Service:
    """The unmodified `oxyloop run`, in a process of its own."""

    def __init__(self, config: Path) -> None:
        self._log = config.with_name("service.log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "oxyloop", "run", "--config", str(config)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def stop(self) -> int:
        """Its exit status."""
        self._process.terminate()
        try:
            return self._process.wait(STOP_WAIT_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            return self._process.wait()


class StatusWatch:
    """Asks on its own thread, so that a slow answer never holds up the patient's bytes."""

    def __init__(self, socket: Path | None) -> None:
        self.status: Status | None = None
        self._closed = threading.Event()
        if socket:
            threading.Thread(target=self._watch, args=(socket,), name="status", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self, socket: Path) -> None:
        while not self._closed.wait(ASK_EVERY_S):
            try:
                status = ask(socket)
                self.status = status if status.live else None
            except InputError:
                self.status = None
