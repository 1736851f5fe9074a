import csv
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import datetime

import edfio
import numpy as np
import pytest

from controller.journal.reader import open_journal
from oxyloop.export import WRITERS
from safety.errors import InputError
from safety.events import Event, EventKind
from sim.recordings.read import read_recording
from tests.controller.journal.support import NEW_YEAR_UNIX_S, PRESCRIPTION, live, store

OFFSET = replace(PRESCRIPTION, spo2_offset=1.5)
FIRST = live([91] * 50 + [87] * 40 + [127] * 70 + [92] * 40, events={150: (Event(EventKind.PAUSE_AUDIO),)})
SECOND = live([93] * 97, NEW_YEAR_UNIX_S + 500, {9: (Event(EventKind.MANUAL, flow=3.0),)}, OFFSET)


@pytest.fixture
def path(tmp_path):
    return store(store(tmp_path / "journal.db", FIRST), SECOND, clock_set=False)


def export(path, suffix):
    with open_journal(path) as journal:
        WRITERS[suffix](journal, journal.spans, path.with_suffix(suffix), lambda seconds: None)
    return path.with_suffix(suffix)


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_csv_has_a_row_for_each_second(path, cli):
    cli("export", path, "--out", "out.csv")
    rows = rows_of(path.with_name("out.csv"))
    assert [datetime.fromisoformat(row["time"]).timestamp() for row in rows] == [
        e.unix_s for e in FIRST + SECOND
    ]
    lost, last = rows[150], rows[-1]
    assert (lost["spo2"], lost["raw_spo2"], lost["mode"], lost["events"]) == (
        "",
        "127.0",
        "fallback",
        "pause_audio",
    )
    assert lost["alarms"].startswith("signal_lost")
    assert (last["spo2"], last["flow"], last["clock_set"]) == ("91.5", "3.0", "0")
    assert not path.with_name("out.csv").stat().st_mode & 0o007
    assert {each.name for each in path.parent.iterdir()} == {"journal.db", "out.csv"}


@pytest.mark.parametrize("suffix", [".db", ".csv", ".edf"])
def test_a_journal_and_its_exports_read_back_alike(path, suffix, cli):
    source = path if suffix == ".db" else export(path, suffix)
    recording = read_recording(source)
    expected = np.full((597, 3), np.nan)
    for entry in FIRST + SECOND:
        expected[entry.unix_s - NEW_YEAR_UNIX_S] = (
            entry.decision.spo2,
            entry.decision.pulse,
            entry.decision.flow,
        )
    np.testing.assert_allclose(np.c_[recording.spo2, recording.pulse, recording.flow], expected, atol=0.006)
    assert recording.start == datetime.fromtimestamp(NEW_YEAR_UNIX_S)
    assert '"min_spo2": 87' in cli("replay", source, "--json", "--no-forecast").stdout


def test_edf_is_continuous_edf_plus_with_alarms_and_events_as_annotations(path):
    edf = edfio.read_edf(export(path, ".edf"))
    assert (edf.reserved, edf.duration) == ("EDF+C", 597)
    marks = {mark.text: (mark.onset, mark.duration) for mark in edf.annotations}
    assert marks["manual 3.0"] == (509, None)
    assert marks["clock not set"] == (500, 97)
    assert any("alarm signal_lost" in text for text in marks)


def test_text_in_a_journal_is_no_formula_in_a_spreadsheet(path):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE states SET reason = '=1+1'")
        database.execute("UPDATE events SET kind = '@SUM(A1)'")
    first = rows_of(export(path, ".csv"))[0]
    assert (first["reason"], first["events"]) == ("'=1+1", "'@SUM(A1)")


def test_the_journal_is_never_overwritten(path, cli):
    before = path.read_bytes()
    path.with_name("link.csv").symlink_to(path)
    assert "overwrite" in cli("export", path, "--out", "link.csv", status=2).stderr
    assert ".csv" in cli("export", path, "--out", path, status=2).stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "why"),
    [
        (lambda content: b"", "not an oxyloop journal"),
        (lambda content: b"time,spo2\n" * 99, "not an oxyloop journal"),
        (lambda content: content[: len(content) // 2], "damaged"),
    ],
)
def test_a_file_that_is_no_whole_journal_is_named(path, spoil, why):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=why):
        export(path, ".csv")
