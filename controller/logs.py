"""The log: one logfmt line an event on standard error. A blocked pipe costs lines, never time."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Full, Queue

import structlog
from structlog import processors

MAX_WAITING_LINES = 1000
FLUSH_S = 1.0
STANDARD_ERROR = 2

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


class _Lines:
    def __init__(self) -> None:
        self._waiting: Queue[str | None] = Queue(MAX_WAITING_LINES)
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def put(self, line: str | None) -> None:
        with suppress(Full):
            self._waiting.put_nowait(line)

    info = warning = error = put

    def close(self) -> None:
        self.put(None)
        self._thread.join(FLUSH_S)

    def _write(self) -> None:
        for line in iter(self._waiting.get, None):
            with suppress(OSError):
                os.write(STANDARD_ERROR, f"{line}\n".encode(errors="backslashreplace"))


@contextmanager
def logging_in_background() -> Iterator[None]:
    lines = _Lines()
    structlog.configure(
        processors=[
            processors.add_log_level,
            processors.TimeStamper(fmt="iso", key="time"),
            processors.format_exc_info,
            processors.LogfmtRenderer(key_order=["time", "level", "event"], bool_as_flag=False),
        ],
        logger_factory=lambda: lines,
    )
    try:
        yield
    finally:
        lines.close()
