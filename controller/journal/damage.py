"""Finds out that a journal is damaged, and puts it out of the way."""

import sqlite3
import threading
from itertools import count
from pathlib import Path


class Damaged(Exception):
    pass


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Inspection:
    """Reads the whole file once, since writing touches only its end. That can take a minute on a card."""

    def __init__(self, path: Path) -> None:
        self.found_damage = False
        self._database = sqlite3.connect(path, check_same_thread=False)
        self._thread = threading.Thread(target=self._run, name="journal inspection", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        while self._thread.is_alive():
            self._database.interrupt()
            self._thread.join(0.05)
        self._database.close()

    def _run(self) -> None:
        try:
            self._database.execute("PRAGMA cache_size = -256")  # KiB, which stay in the service's memory
            self.found_damage = self._database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]
        except sqlite3.Error as error:
            self.found_damage = is_damage(error)


def set_aside(path: Path) -> Path:
    """Rename a damaged journal and its side files, to a name that nothing else has."""
    names = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{suffix}")).exists():
            part.rename(f"{aside}{suffix}")
    return aside
