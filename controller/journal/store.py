"""The open journal file, as its one writer sees it. Every call here may block or fail."""

import json
import platform
import sqlite3
import zlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

from controller.journal import codec, minutes, schema
from controller.journal.damage import Damaged, Inspection
from controller.journal.settings import JournalSettings
from controller.journal.timeline import Span
from safety.decision import Decision
from safety.prescription import Prescription
from safety.reading import Reading

DAY_S = 86_400
CLOCK_STEP_S = 2
PRUNED_AT_ONCE_S = 6 * 3600  # so that a shortened retention cannot hold up a batch


class Note(NamedTuple):
    """A row of `events`."""

    kind: str
    detail: dict[str, object]


class Checkpoint(NamedTuple):
    state: bytes
    model: str | None
    after_gap: bool


class Entry(NamedTuple):
    """One second, on its way to the disk."""

    reading: Reading
    decision: Decision
    prescription: Prescription
    unix_s: float
    clock_set: bool
    notes: Sequence[Note] = ()
    checkpoint: Checkpoint | None = None


@cache
def software() -> str:
    """What must be the same for a replay to be exact, besides the model."""
    return f"oxyloop {version('oxyloop')} on {platform.machine()}"


class Store:
    def __init__(self, settings: JournalSettings) -> None:
        self._path = settings.path
        self._retention_s = settings.retention_days * DAY_S
        self._path.parent.mkdir(mode=0o750, parents=True, exist_ok=True)
        # SQLite gives its side files the mode of this one.
        if not self._path.exists():
            self._path.touch(mode=0o640)
        self._database = sqlite3.connect(self._path, timeout=1)
        self._span: Span | None = None
        self._states: dict[codec.State, int] = {}
        self._as_left: tuple[int, int] | None = None
        self._inspection: Inspection | None = None

    def prepare(self) -> None:
        database = self._database
        is_new = not database.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]
        if not is_new:
            schema.require_journal(database, self._path)
        if self._path.stat().st_mode & 0o027:
            self._path.chmod(0o640)
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = FULL")  # or a power cut could take back minutes
        database.execute("PRAGMA cache_size = -256")  # KiB; it only appends, so more is of no use
        database.execute("PRAGMA journal_size_limit = 1048576")
        database.execute("PRAGMA wal_autocheckpoint = 250")
        if is_new:
            database.executescript(schema.TABLES)
        self._states = {codec.State(*row[1:]): row[0] for row in database.execute("SELECT * FROM states")}
        self._as_left = self._stamp()

    def append(self, entries: Sequence[Entry], last_notes: Sequence[Note] = ()) -> None:
        """One transaction. After an error this store is not to be used again."""
        # SQLite would go on writing, unaware, to a file that was deleted or scribbled on.
        if self._stamp() != self._as_left:
            raise OSError("something else changed the file")
        if self._inspection and self._inspection.found_damage:
            raise Damaged
        with self._database:
            first = schema.next_second(self._database)
            for second, entry in enumerate(entries, first):
                self._insert(second, entry)
            self._note(first + len(entries), last_notes)
        self._as_left = self._stamp()
        self._inspection = self._inspection or Inspection(self._path)

    def close(self) -> None:
        if self._inspection:
            self._inspection.stop()
        self._database.close()

    def _stamp(self) -> tuple[int, int]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns

    def _insert(self, second: int, entry: Entry) -> None:
        late_ms, reading = self._place(second, entry), codec.encode_reading(entry.reading)
        command, state, *forecast_and_digest = codec.Outcome.of(entry.decision)
        self._add(
            "seconds", (second, late_ms, *reading, command, self._state_id(state), *forecast_and_digest)
        )
        self._note(second, entry.notes)
        if entry.checkpoint:
            snapshot, model, after_gap = entry.checkpoint
            self._add("checkpoints", (second, after_gap, software(), model, zlib.compress(snapshot)))
            self._prune(second - self._retention_s)
        minute, place = divmod(second, minutes.SECONDS)
        if place == minutes.SECONDS - 1:
            self._add("minutes", (minute, minutes.summarise(self._database, minute)))

    def _place(self, second: int, entry: Entry) -> int:
        """How late this second is in its span, which is a new one if the last does not describe it."""
        span, time_ms = self._span, round(entry.reading.time * 1000)
        if span and (span.clock_set, span.prescription) == (entry.clock_set, entry.prescription):
            late_ms = time_ms - span.time_ms - (second - span.first) * 1000
            if abs(late_ms) < 900 and abs(entry.unix_s - span.unix_s - (second - span.first)) < CLOCK_STEP_S:
                return late_ms
        run = span.run if span else second
        self._span = Span(second, run, time_ms, round(entry.unix_s), entry.clock_set, entry.prescription)
        self._add("spans", (*self._span[:5], json.dumps(asdict(entry.prescription))))
        return 0

    def _state_id(self, state: codec.State) -> int:
        if state not in self._states:
            self._states[state] = len(self._states)
            self._add("states", (self._states[state], *state))
        return self._states[state]

    def _note(self, second: int, notes: Sequence[Note]) -> None:
        for kind, detail in notes:
            self._add("events", (None, second, kind, json.dumps(detail)))

    def _add(self, table: str, row: tuple[object, ...]) -> None:
        self._database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def _prune(self, before: int) -> None:
        """Cut at a checkpoint, so that what is left can be verified from its first second."""
        run = self._database.execute
        before = min(before, run("SELECT min(id) FROM seconds").fetchone()[0] + PRUNED_AT_ONCE_S)
        (cut,) = run("SELECT max(id) FROM checkpoints WHERE id <= ?", (before,)).fetchone()
        if cut:
            run("DELETE FROM seconds WHERE id < ?", (cut,))
            run("DELETE FROM checkpoints WHERE id < ?", (cut,))
            run("DELETE FROM events WHERE second < ?", (cut,))
            run("DELETE FROM minutes WHERE id < ?", (cut // minutes.SECONDS,))
            run("DELETE FROM spans WHERE id < (SELECT max(id) FROM spans WHERE id <= ?)", (cut,))
