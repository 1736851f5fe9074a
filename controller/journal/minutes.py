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

_SELECT = "SELECT {} FROM seconds WHERE id >= ? AND id < ?".format(
    ", ".join(f"coalesce({column}, {MISSING})" for column in COLUMNS)
)
_LAYOUT = struct.Struct("<" + "".join(f"{SECONDS}{code}" for code in TYPES))
_MOST = (2**15 - 1,) * 4 + (2**31 - 1,)


def summarise(database: sqlite3.Connection, minute: int) -> bytes:
    """Column after column. A minute that is not over yet is padded."""
    rows = database.execute(_SELECT, (minute * SECONDS, (minute + 1) * SECONDS)).fetchall()
    rows += [(MISSING,) * len(COLUMNS)] * (SECONDS - len(rows))
    columns = zip(zip(*rows, strict=True), _MOST, strict=True)
    values = (max(MISSING, min(value, most)) for column, most in columns for value in column)
    return zlib.compress(_LAYOUT.pack(*values))
