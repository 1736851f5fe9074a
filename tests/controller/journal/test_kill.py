"""Real processes, killed and starved of disk."""

import os
import random
import resource
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from controller.journal.reader import open_journal
from safety.alarm_table import AlarmCode
from tests.controller.journal.support import seconds_in, verified
from tests.controller.support import alarms, home_in

SERVICE_KILLS = int(os.environ.get("OXYLOOP_KILLS", "4"))  # each takes about five seconds
WRITER_KILLS = 50
# It commits without a rest, so that most kills land inside a write. Forking saves the imports.
HAMMER = """
import os, random, signal, sys, time
from controller.journal.store import software
from tests.controller.journal.support import *
from controller.journal.writer import JournalWriter

random.seed(0)
software(), live([90])
for _ in range(int(sys.argv[2])):
    if not (child := os.fork()):
        journal = JournalWriter(JournalSettings(path=sys.argv[1]), batch_s=0)
        controller = Controller(PRESCRIPTION, forecast=False)
        for second in range(100_000):
            journal.step(controller, steady(second, 86 + second % 5))
            time.sleep(0.0005)
        os._exit(1)
    time.sleep(random.uniform(0.002, 0.08))
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""


def is_whole(path):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_service_killed_at_random_loses_at_most_5_s(tmp_path):
    dice, path = random.Random(7), tmp_path / "data" / "journal.db"
    with home_in(tmp_path) as home:
        for kill in range(SERVICE_KILLS):
            home.start()
            first_s = home.wait(lambda status: True).reading["time"]
            time.sleep(dice.uniform(0 if kill else 5, 6))
            last_s = home.ask().reading["time"]
            home.stop(signal.SIGKILL)
            assert is_whole(path)
            kept_s = max(seconds_in(path)[-1].reading.time, first_s - 1)
            assert last_s - kept_s <= 5
    verdict = verified(path)
    assert verdict.reproduced_s == len(seconds_in(path))


def test_a_writer_killed_in_mid_write_leaves_a_whole_journal_that_replays(tmp_path, pytestconfig):
    path = tmp_path / "journal.db"
    subprocess.run(
        [sys.executable, "-c", HAMMER, path, str(WRITER_KILLS)], check=True, cwd=pytestconfig.rootpath
    )
    assert is_whole(path)
    assert not list(tmp_path.glob("*damaged*"))
    with open_journal(path) as journal:
        assert sum(event.kind == "start" for event in journal.events) > 1
    assert verified(path).reproduced_s == len(seconds_in(path))


def test_on_a_full_disk_the_service_alarms_carries_on_and_catches_up(tmp_path):
    with home_in(tmp_path) as home:
        pid = home.start().pid
        home.wait(lambda status: status.spo2)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        failed = home.wait(lambda status: AlarmCode.JOURNAL_FAILED in alarms(status))
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
        home.wait(lambda status: AlarmCode.JOURNAL_FAILED not in alarms(status))
        assert home.stop() == 0
    path = tmp_path / "data" / "journal.db"
    seconds = seconds_in(path)
    assert failed.reading["time"] in [second.reading.time for second in seconds]
    assert verified(path).reproduced_s == len(seconds)
