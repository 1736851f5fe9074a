"""The journal's size, and the speed of everything that writes or reads it. Times are CPU time."""

import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from controller.journal.reader import open_journal
from controller.journal.settings import JournalSettings
from controller.journal.store import DAY_S, Entry, Store
from controller.journal.verify import verify
from controller.journal.writer import Recorder
from controller.step import Controller
from models.forecaster import Forecaster
from oxyloop.export import WRITERS
from oxyloop.report.page import render_report
from oxyloop.report.summary import summarise
from safety.events import Event, EventKind
from sim.scenario import load_scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

START_UNIX_S = 1_798_761_600
DAYS = 30


@contextmanager
def timed(what: str) -> Iterator[None]:
    start_s = time.process_time()
    yield
    print(f"{what}: {time.process_time() - start_s:.2f} s")


def live_a_day() -> list[Entry]:
    person, recorder = Person(), Recorder()
    patient = virtual_patient(person, load_scenario("day"))
    # A full history of need makes the checkpoints as large as they get.
    controller = Controller(person.prescription, False, [2 + hour / 7001 for hour in range(336)])
    recorder.apply(controller, Event(EventKind.FORECAST_LOADED), Forecaster())
    return [
        recorder.step(controller, patient.step(controller.flow).reading, START_UNIX_S + second)
        for second in range(DAY_S)
    ]


def repeat_the_day(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        for table, rows in (("seconds", DAY_S), ("minutes", DAY_S // 60), ("checkpoints", DAY_S)):
            columns = ", ".join(
                row[1] for row in database.execute(f"PRAGMA table_info({table})").fetchall()[1:]
            )
            for day in range(1, DAYS):
                database.execute(
                    f"INSERT INTO {table} SELECT id + {day * rows}, {columns} FROM {table} WHERE id < {rows}"
                )


def main() -> None:
    entries = live_a_day()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "journal.db")
        with timed("Writing a day"), closing(Store(JournalSettings(path=path))) as store:
            store.prepare()
            store.append(entries)
        repeat_the_day(path)
        print(f"Size over {DAYS} days: {path.stat().st_size / DAYS / 1e6:.2f} MB a day")
        for days in (1, DAYS):
            with timed(f"A report of {days} d"), open_journal(path) as journal:
                spans = journal.between(START_UNIX_S, START_UNIX_S + days * DAY_S)
                render_report(summarise(journal, spans, lambda seconds: None), "", path.name)
        with open_journal(path) as journal:
            for suffix, days in ((".csv", 1), (".edf", 1), (".edf", DAYS)):
                spans = journal.between(START_UNIX_S, START_UNIX_S + days * DAY_S)
                with timed(f"Exporting {days} d as {suffix}"):
                    WRITERS[suffix](journal, spans, path.with_suffix(suffix), lambda seconds: None)
            with timed("Verifying an hour"):
                verdict = verify(journal, journal.between(START_UNIX_S + 7200, START_UNIX_S + 10800))
            print(f"Reproduced {verdict.reproduced_s} decisions, with {len(verdict.differences)} differences")


if __name__ == "__main__":
    main()
