"""Per-minute summaries: the few columns that a report needs, packed so that a month loads in a second.

They keep each second's value, not a mean, so the report uses the very metrics that a replay does.
"""

import sqlite3
import struct
import zlib

SECONDS = 60
COLUMNS = ("spo2", "pulse", "flow", "command", "state")
MISSING = -(2**15)
TYPES = ("h", "h", "h", "h", "i")

_SELECT = f"SELECT id, {', '.join(COLUMNS)} FROM seconds WHERE id >= ? AND id < ?"
_LAYOUT = struct.Struct("<" + "".join(f"{SECONDS}{code}" for code in TYPES))


def summarise(database: sqlite3.Connection, minute: int) -> bytes:
    """Column after column. Seconds that are yet to come are MISSING."""
    first = minute * SECONDS
    values = [MISSING] * (len(COLUMNS) * SECONDS)
    for second, *row in database.execute(_SELECT, (first, first + SECONDS)):
        values[second - first :: SECONDS] = [MISSING if value is None else value for value in row]
    return zlib.compress(_LAYOUT.pack(*values))
