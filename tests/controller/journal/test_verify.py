import json
import sqlite3
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

from controller.journal import writer
from models.forecaster import Forecaster
from safety.events import Event, EventKind
from tests.controller.journal.support import PRESCRIPTION, live, seconds_in, store, verified

LEVELS = [90] * 100 + [87, 86, 85, 84, 84, 83] * 20 + [None] * 80 + [95, 94] * 50 + [89, 90] * 100


@pytest.fixture
def path(tmp_path, monkeypatch):
    """Ten minutes with every kind of event, and a checkpoint every 200 s."""
    monkeypatch.setattr(writer, "CHECKPOINT_S", 200)
    events = {
        2: (Event(EventKind.FORECAST_LOADED), Forecaster()),
        180: (Event(EventKind.PAUSE_AUDIO),),
        230: (Event(EventKind.PROBE_OFF),),
        400: (Event(EventKind.MANUAL, flow=3.3),),
        450: (Event(EventKind.AUTOMATIC),),
        500: (Event(EventKind.PRESCRIPTION, prescription=replace(PRESCRIPTION, target_low=90)),),
    }
    return store(tmp_path / "journal.db", live(LEVELS, events=events))


def tamper(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def test_every_decision_recurs_with_the_model_and_events(path, cli):
    assert any(second.outcome.forecast for second in seconds_in(path))
    assert "All 600 decisions were reproduced exactly" in cli("replay", path, "--verify").stdout


def test_a_part_is_verified_from_the_checkpoint_before_it(path, cli):
    result = cli("replay", path, "--verify", "--json", "--from", "2027-01-01T00:07:30Z")
    assert json.loads(result.stdout) == {"reproduced": 200, "differences": [], "unchecked": {}}


def test_a_changed_command_is_named_and_later_checkpoints_are_still_verified(path, cli):
    tamper(path, "UPDATE seconds SET command = 77 WHERE id = 250")
    said = cli("replay", path, "--verify", status=1).stdout
    assert "450 decisions were reproduced" in said
    assert "flow: recorded 0.77" in said
    assert "149 were not checked" in said


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE seconds SET digest = ~digest WHERE id = 5",
        "UPDATE seconds SET spo2 = 800 WHERE id = 50",
        "DELETE FROM events WHERE kind = 'manual'",
    ],
)
def test_any_other_change_is_a_difference(path, change):
    tamper(path, change)
    assert verified(path).differences


@pytest.mark.parametrize(
    ("column", "value", "why"),
    [
        ("software", "oxyloop 0.0.1 on armv7l", "armv7l"),
        ("model", "abc", "another model"),
        ("state", zlib.compress(b"{}"), "cannot be restored"),
    ],
)
def test_what_cannot_be_verified_says_why(path, column, value, why):
    tamper(path, f"UPDATE checkpoints SET {column} = ?", value)
    verdict = verified(path)
    ((reason, count),) = verdict.unchecked_s.items()
    assert why in reason
    assert (count, verdict.reproduced_s, verdict.differences) == (600, 0, [])
