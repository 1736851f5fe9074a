"""Steps the controller and records what it did. The disk is only ever touched by another thread."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from controller.journal.clock import clock_is_set
from controller.journal.codec import rounded
from controller.journal.damage import is_damage, set_aside
from controller.journal.settings import JournalSettings
from controller.journal.store import Checkpoint, Entry, Note, Store
from safety.decision import Decision
from safety.events import Event
from safety.reading import Reading

if TYPE_CHECKING:
    from controller.step import Controller

BATCH_S = 3.0  # with the write itself, a power cut then takes under 5 s
BACKLOG_S = 3600  # a disk fault shorter than this loses nothing
SLOW_S = 15
CHECKPOINT_S = 3600


class Recorder:
    """The pure half: turns steps and events into entries, with a checkpoint hourly and after a gap."""

    def __init__(self) -> None:
        self._notes = [Note("start", {})]
        self._model: str | None = None
        self._since_checkpoint_s = 0
        self.after_gap = True

    def apply(self, controller: "Controller", event: Event, forecaster: Any = None) -> None:
        controller.apply(event, forecaster=forecaster)
        detail: dict[str, object] = {}
        if event.flow is not None:
            detail["flow"] = event.flow
        if event.prescription is not None:
            detail["prescription"] = asdict(event.prescription)
        if forecaster is not None:
            detail["model"] = self._model = forecaster.checksum
        self._notes.append(Note(event.kind.value, detail))

    def step(
        self, controller: "Controller", reading: Reading, unix_s: float, clock_set: bool = True
    ) -> Entry:
        checkpoint = None
        if self.after_gap or self._since_checkpoint_s >= CHECKPOINT_S:
            checkpoint = Checkpoint(controller.snapshot(), self._model, self.after_gap)
            self.after_gap, self._since_checkpoint_s = False, 0
        self._since_checkpoint_s += 1
        reading = rounded(reading)
        decision = controller.step(reading)
        notes, self._notes = self._notes, []
        return Entry(reading, decision, controller.prescription, unix_s, clock_set, notes, checkpoint)


class JournalWriter:
    """Call `apply` and `step` in place of the controller's own. Neither blocks, nor fails with the disk."""

    def __init__(self, settings: JournalSettings, batch_s: float = BATCH_S) -> None:
        self._settings = settings
        self._batch_s = batch_s
        self._recorder = Recorder()
        self._backlog: deque[Entry] = deque()
        self._lost_s = 0
        self._clock_set = False
        self._store: Store | None = None
        self._error: str | None = None
        self._wants_checkpoint = threading.Event()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why seconds are not reaching the disk, or None while they are."""
        return self._error or ("the disk is not keeping up" if len(self._backlog) > SLOW_S else None)

    def apply(self, controller: "Controller", event: Event, forecaster: Any = None) -> None:
        self._recorder.apply(controller, event, forecaster)

    def step(self, controller: "Controller", reading: Reading) -> Decision:
        has_room = len(self._backlog) < BACKLOG_S
        if has_room and (self._lost_s or self._wants_checkpoint.is_set()):
            self._wants_checkpoint.clear()
            self._recorder.after_gap = True
        entry = self._recorder.step(controller, reading, time.time(), self._clock_set)
        if not has_room:
            self._lost_s += 1
        elif self._lost_s:
            self._backlog.append(
                entry._replace(notes=[Note("lost", {"seconds": self._lost_s}), *entry.notes])
            )
            self._lost_s = 0
        else:
            self._backlog.append(entry)
        return entry.decision

    def close(self, timeout_s: float = 3.0) -> None:
        """Write what is left, but do not wait for ever on a hung disk."""
        self._closing.set()
        self._thread.join(timeout_s)

    def _work(self) -> None:
        self._write()
        while not self._closing.wait(self._batch_s):
            self._write()
        self._write([Note("stop", {})])
        self._drop_store()

    def _write(self, last_notes: Sequence[Note] = ()) -> None:
        # It applies to the seconds to come: those that are waiting may date from before it was set.
        self._clock_set = clock_is_set()
        entries = [self._backlog[index] for index in range(len(self._backlog))]
        try:
            if self._store is None:
                self._store = Store(self._settings)
                self._store.prepare()
            if entries or last_notes:
                self._store.append(entries, last_notes)
                if self._error:  # the file may be a new one
                    self._wants_checkpoint.set()
                self._error = None
        except Exception as error:  # whatever it was, the thread must live to try again
            self._fail(error)
        else:
            for _ in entries:
                self._backlog.popleft()

    def _fail(self, error: Exception) -> None:
        path = self._settings.path
        self._error = f"cannot write {path}: {error}"
        if is_damage(error):
            with suppress(OSError):
                self._error = f"{path} was damaged, and is kept as {set_aside(path).name}"
        self._drop_store()

    def _drop_store(self) -> None:
        if self._store:
            with suppress(sqlite3.Error):
                self._store.close()
        self._store = None
