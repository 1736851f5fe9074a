"""Reads a journal, even while the service writes it, and never changes it."""

import json
import os
import sqlite3
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing, contextmanager
from math import inf
from pathlib import Path
from stat import S_ISREG
from typing import Any, NamedTuple

from controller.journal import codec, minutes, schema
from controller.journal.timeline import Span, date
from safety.errors import InputError
from safety.prescription import Prescription
from safety.reading import Reading


class Second(NamedTuple):
    id: int
    unix_s: int
    reading: Reading
    outcome: codec.Outcome


class StoredEvent(NamedTuple):
    second: int
    kind: str
    detail: dict[str, Any]


class StoredCheckpoint(NamedTuple):
    second: int
    after_gap: bool
    software: str
    model: str | None


class Journal:
    def __init__(self, database: sqlite3.Connection, path: Path) -> None:
        self._database, self.path = database, path
        run = database.execute
        self.states = {row[0]: codec.State(*row[1:]) for row in run("SELECT * FROM states")}
        self.events = [
            StoredEvent(second, kind, json.loads(detail))
            for _, second, kind, detail in run("SELECT * FROM events ORDER BY id")
        ]
        (oldest,) = run("SELECT min(id) FROM seconds").fetchone()
        if oldest is None:
            raise InputError(f"{path} holds no seconds yet")
        rows = run("SELECT * FROM spans ORDER BY id").fetchall()
        ends = [row[0] for row in rows[1:]] + [schema.next_second(database)]
        spans = [
            Span(first, run_id, time_ms, unix_s, bool(is_set), Prescription(**json.loads(text)), end - first)
            for (first, run_id, time_ms, unix_s, is_set, text), end in zip(rows, ends, strict=True)
        ]
        # Retention may have taken the start of the first span.
        spans[0] = spans[0].clip(spans[0].unix_s + oldest - spans[0].first, inf)
        self.spans = date(spans)

    def between(self, start_unix_s: float = -inf, end_unix_s: float = inf) -> list[Span]:
        inside = (span for span in self.spans if span.unix_s < end_unix_s and span.end_unix_s > start_unix_s)
        return [span.clip(start_unix_s, end_unix_s) for span in inside]

    def events_in(self, spans: list[Span]) -> Iterator[tuple[int, StoredEvent]]:
        """Each with its time."""
        for event in self.events:
            # A stop is stored under the second that would have come next.
            second = event.second - (event.kind == "stop")
            span = spans[bisect_right(spans, second, key=lambda span: span.first) - 1]
            if 0 <= second - span.first < span.length_s:
                yield span.unix_s + second - span.first, event

    def seconds(self, span: Span) -> Iterator[Second]:
        query = "SELECT * FROM seconds WHERE id >= ? AND id < ? ORDER BY id"
        for row in self._database.execute(query, (span.first, span.first + span.length_s)):
            second, late_ms, *stored, command, state, forecast, below, above, digest = row
            since_s = second - span.first
            reading = codec.decode_reading(span.time_ms + 1000 * since_s + late_ms, tuple(stored))
            outcome = codec.Outcome(command, self.states[state], forecast, below, above, digest)
            yield Second(second, span.unix_s + since_s, reading, outcome)

    def summaries(self, first_minute: int, last_minute: int) -> bytes:
        """Unpacked, end to end. The minute that is not over yet is summarised now."""
        query = "SELECT * FROM minutes WHERE id BETWEEN ? AND ?"
        stored = dict(self._database.execute(query, (first_minute, last_minute)))
        return b"".join(
            zlib.decompress(stored.get(minute) or minutes.summarise(self._database, minute))
            for minute in range(first_minute, last_minute + 1)
        )

    def checkpoints(self) -> list[StoredCheckpoint]:
        rows = self._database.execute("SELECT id, after_gap, software, model FROM checkpoints ORDER BY id")
        return [StoredCheckpoint(*row) for row in rows]

    def snapshot(self, checkpoint: StoredCheckpoint) -> bytes:
        query = "SELECT state FROM checkpoints WHERE id = ?"
        return zlib.decompress(self._database.execute(query, (checkpoint.second,)).fetchone()[0])


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """The journal as it stood when it was opened."""
    try:
        is_file = S_ISREG(path.stat().st_mode)
        readable = os.access(path, os.R_OK)
    except PermissionError:
        is_file, readable = True, False
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if not is_file:
        raise InputError(f"{path} is not a file: name the journal itself")
    if not readable:
        raise InputError(f"you may not read {path}: join the service's group, or use sudo")
    # With no log beside it, nobody is writing. Opened as immutable, it needs no side files, which the
    # reader may have no right to make and the service would have no right to write.
    real = path.resolve()
    how = "mode=ro" if Path(f"{real}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{real.as_uri()}?{how}", uri=True)) as database:
            database.execute("BEGIN")
            schema.require_journal(database, path)
            yield Journal(database, path)
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except (sqlite3.DatabaseError, zlib.error, json.JSONDecodeError) as error:
        raise InputError(f"{path} is damaged, or is not an oxyloop journal: {error}") from error
