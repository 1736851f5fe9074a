import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from controller.journal import clock, writer
from controller.journal.reader import open_journal
from controller.journal.settings import JournalSettings
from controller.journal.store import DAY_S
from controller.journal.writer import JournalWriter
from controller.step import Controller
from safety.errors import InputError
from safety.events import Event, EventKind
from tests.controller.journal.support import (
    NEW_YEAR_UNIX_S,
    PRESCRIPTION,
    live,
    seconds_in,
    steady,
    store,
    verified,
)
from tests.controller.support import until


class Running:
    def __init__(self, path):
        self.journal = JournalWriter(JournalSettings(path=path), batch_s=0.02)
        self.controller, self.steps = Controller(PRESCRIPTION, forecast=False), 0

    def step(self, count=1):
        for _ in range(count):
            self.journal.step(self.controller, steady(self.steps, 86 + self.steps % 5, ppg_quality=2 / 3))
            self.steps += 1

    def step_until(self, condition):
        return until(lambda: self.step() or condition(self.journal.problem))

    def close(self):
        self.journal.close(timeout_s=60)


def count_in(path):
    with suppress(InputError):  # it is not there yet
        return len(seconds_in(path))
    return 0


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data" / "journal.db"


@pytest.fixture
def running(path):
    with closing(Running(path)) as started:
        yield started


def test_seconds_events_starts_and_stops_are_kept_across_restarts(path):
    for _ in range(2):
        with closing(Running(path)) as running:
            running.step(70)
            running.journal.apply(running.controller, Event(EventKind.MANUAL, flow=3.0))
            running.step(10)
    with open_journal(path) as journal:
        assert [(event.second, event.kind) for event in journal.events] == [
            *((0, "start"), (70, "manual"), (80, "stop")),
            *((80, "start"), (150, "manual"), (160, "stop")),
        ]
    assert [second.reading.time for second in seconds_in(path)] == [*range(80)] * 2
    assert verified(path).reproduced_s == 160
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_only_the_user_and_group_can_read_it(path, running):
    running.step()
    until(path.with_name("journal.db-wal").exists)
    assert [part.stat().st_mode & 0o027 for part in (path.parent, *path.parent.iterdir())] == [0] * 4


def test_the_writer_needs_no_numpy():
    code = "import sys, controller.journal.writer; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_place_that_cannot_be_written_is_reported_and_nothing_is_lost(path):
    path.parent.write_text("a file where the folder should be")
    with closing(Running(path)) as running:
        running.step_until(lambda problem: problem and "cannot write" in problem)
        path.parent.unlink()
        running.step_until(lambda problem: problem is None)
    assert verified(path).reproduced_s == running.steps


def test_a_hung_disk_stops_no_step_and_what_overflows_is_a_recorded_gap(path, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(writer, "clock_is_set", freed.wait)
    monkeypatch.setattr(writer, "BACKLOG_S", 50)
    with closing(Running(path)) as running:
        running.step(80)
        assert running.journal.problem == "the disk is not keeping up"
        freed.set()
        until(lambda: running.journal.problem is None and count_in(path) == 50)
        running.step(10)
    assert [second.reading.time for second in seconds_in(path)] == [*range(50), *range(80, 90)]
    assert verified(path).reproduced_s == 60
    with open_journal(path) as journal:
        assert (50, "lost", {"seconds": 30}) in journal.events


@pytest.mark.parametrize("intact_bytes", [0, 4096])
def test_a_damaged_file_is_set_aside_whole_and_a_new_one_begun(path, intact_bytes):
    content = store(path, live([90] * 100)).read_bytes()
    damaged = content[:intact_bytes].ljust(len(content), b"\xee")
    path.write_bytes(damaged)
    earlier = path.with_name("journal.damaged-1.db")
    earlier.write_text("an earlier one")
    with closing(Running(path)) as running:
        running.step(3)
        until(path.with_name("journal.damaged-2.db").exists)
        running.step_until(lambda problem: problem is None)
    assert path.with_name("journal.damaged-2.db").read_bytes() == damaged
    assert earlier.read_text() == "an earlier one"
    assert verified(path).reproduced_s == running.steps


@pytest.mark.parametrize("while_running", [False, True])
def test_damage_far_from_the_end_is_found_too(path, while_running):
    def scribble():
        with path.open("r+b") as file:
            file.seek(path.stat().st_size // 2 // 4096 * 4096)
            file.write(b"\xee" * 4096)

    store(path, live([90] * 3000))
    if not while_running:
        scribble()
    with closing(Running(path)) as running:
        if while_running:
            running.step_until(lambda problem: count_in(path) > 3000)
            scribble()
        running.step_until(lambda problem: path.with_name("journal.damaged-1.db").exists())
        running.step_until(lambda problem: problem is None)
        running.step()
    assert seconds_in(path)[-1].reading.time == running.steps - 1


def test_seconds_from_before_the_clock_was_set_take_their_date_from_those_after(path, monkeypatch):
    wall = SimpleNamespace(time=lambda: 50 + running.steps, is_set=False)
    monkeypatch.setattr(writer, "time", wall)
    monkeypatch.setattr(writer, "clock_is_set", lambda: wall.is_set)
    with closing(Running(path)) as running:
        running.step(10)
        wall.time, wall.is_set = lambda: NEW_YEAR_UNIX_S + running.steps, True
        running.step_until(lambda problem: running.steps > 20 and count_in(path) > 20)
    with open_journal(path) as journal:
        assert all(span.clock_set for span in journal.spans)
    assert [second.unix_s - NEW_YEAR_UNIX_S for second in seconds_in(path)] == [*range(running.steps)]


def test_a_journal_deleted_while_running_is_begun_again(path, running):
    running.step(5)
    until(path.with_name("journal.db-wal").exists)
    path.parent.rename(path.parent.with_name("gone"))
    running.step_until(lambda problem: path.exists() and problem is None)
    running.step(5)
    running.close()
    verdict = verified(path)
    assert verdict.reproduced_s >= 5
    assert not verdict.differences


@pytest.mark.parametrize(
    ("change", "why"), [("application_id = 1", "not an oxyloop journal"), ("user_version = 99", "format 99")]
)
def test_another_program_s_database_or_a_later_format_is_left_alone(path, change, why):
    with closing(sqlite3.connect(store(path, live([90])))) as database:
        database.execute(f"PRAGMA {change}")
    before = path.read_bytes()
    with closing(Running(path)) as running:
        running.step_until(lambda problem: problem and why in problem)
    assert path.read_bytes() == before
    with pytest.raises(InputError, match=why):
        seconds_in(path)


def test_retention_counts_recorded_time_and_cuts_at_a_checkpoint(path, monkeypatch):
    monkeypatch.setattr("controller.journal.store.DAY_S", 1000)
    monkeypatch.setattr(writer, "CHECKPOINT_S", 250)
    store(path, live([90] * 400), retention_days=1)
    store(path, live([88, 90] * 700, unix_s=4_000_000_000), retention_days=1)
    seconds = seconds_in(path)
    assert (seconds[0].id, seconds[-1].id) == (650, 1799)
    assert (seconds[0].reading.time, seconds[0].unix_s) == (250, 4_000_000_250)
    assert verified(path).reproduced_s == len(seconds)


def test_a_day_takes_under_6_mb(path):
    def widest(entry):
        second = int(entry.reading.time)
        reading = entry.reading._replace(
            pulse=60 + second * 7 % 90, flow=1.3 + second * 13 % 370 / 100, age_s=0.3, valve_ok=True,
            ppg_amplitude=0.456, ppg_quality=0.98, beat_interval_ms=812, beat_variation_ms=45,
            breaths_per_min=18.5, purity_percent=93.4,
        )  # fmt: skip
        decision = entry.decision._replace(flow=1.3 + second * 17 % 370 / 100, forecast=(90.1, 88.0, 92.2))
        return entry._replace(reading=reading, decision=decision)

    entries = [widest(entry) for entry in live([85 + second * 5 % 8 for second in range(7200)])]
    before = store(path, entries[:3600]).stat().st_size
    assert (store(path, entries[3600:]).stat().st_size - before) * DAY_S / 3600 < 6e6


def test_the_clock_is_believed_only_if_something_set_it(tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "SYNCHRONISED", tmp_path / "synchronized")
    monkeypatch.setattr(clock, "HARDWARE_CLOCK", tmp_path / "since_epoch")
    monkeypatch.setattr(clock, "time", lambda: 1_800_000_000)
    assert not clock.clock_is_set()
    clock.HARDWARE_CLOCK.write_text("42\n")  # a Pi 5 with no battery
    assert not clock.clock_is_set()
    clock.HARDWARE_CLOCK.write_text("1800000001\n")
    assert clock.clock_is_set()
    clock.HARDWARE_CLOCK.unlink()
    clock.SYNCHRONISED.touch()
    assert clock.clock_is_set()
