"""The journal's tables. docs/journal.md describes them for people who query the file themselves."""

import sqlite3
from pathlib import Path

from safety.errors import InputError

APPLICATION_ID = int.from_bytes(b"OXYJ")
VERSION = 1

# Order is `seconds.id` and never a time. Codes are stored as text, once, in `states`.
TABLES = f"""
BEGIN;
CREATE TABLE spans (  -- consecutive seconds under one prescription and one setting of the clock
    id INTEGER PRIMARY KEY,  -- of its first second
    run INTEGER NOT NULL,  -- spans of one run share a monotonic clock
    time_ms INTEGER NOT NULL,  -- monotonic
    unix_s INTEGER NOT NULL,
    clock_set INTEGER NOT NULL,
    prescription TEXT NOT NULL
);
CREATE TABLE states (
    id INTEGER PRIMARY KEY,
    mode TEXT, reason TEXT, bound TEXT, alarms TEXT, sound TEXT,
    exertion INTEGER, heartbeat INTEGER, spo2_usable INTEGER, pulse_usable INTEGER
);
CREATE TABLE seconds (
    id INTEGER PRIMARY KEY,
    late_ms INTEGER,  -- against a whole number of seconds since the start of the span
    spo2 INTEGER, pulse INTEGER, age_s INTEGER, ppg_amplitude INTEGER, ppg_quality INTEGER,
    beat_interval_ms INTEGER, beat_variation_ms INTEGER, breaths_per_min INTEGER,
    flow INTEGER, purity_percent INTEGER, flags INTEGER, valve_ok INTEGER,
    command INTEGER, state INTEGER,
    forecast INTEGER, forecast_below INTEGER, forecast_above INTEGER, digest INTEGER
);
CREATE TABLE minutes (id INTEGER PRIMARY KEY, summary BLOB NOT NULL);
CREATE TABLE events (  -- each came just before its second
    id INTEGER PRIMARY KEY, second INTEGER NOT NULL, kind TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE TABLE checkpoints (  -- the controller after its second's events and before its step
    id INTEGER PRIMARY KEY, after_gap INTEGER NOT NULL,
    software TEXT NOT NULL, model TEXT, state BLOB NOT NULL
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
COMMIT;
"""


def require_journal(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not an oxyloop journal")
    (version,) = database.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise InputError(f"{path} has journal format {version}, and this oxyloop reads {VERSION}: upgrade it")


def next_second(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id) + 1, 0) FROM seconds").fetchone()[0])
