"""A simulated journal of format 1, which every later release must open. Never make it again.

Its decisions are not verified: a later release may decide otherwise, and need not restore its checkpoints.
"""

import json
from pathlib import Path

from controller.journal.reader import open_journal
from safety.reading import Flag, Reading
from tests.controller.journal.support import NEW_YEAR_UNIX_S, seconds_in

FIXTURE = Path(__file__).with_name("format-1.db")


def test_its_seconds_mean_what_they_meant():
    seconds = seconds_in(FIXTURE)
    _, unix_s, reading, outcome = seconds[190]
    assert (len(seconds), unix_s) == (500, NEW_YEAR_UNIX_S + 190)
    assert reading == Reading(190.0, 90.0, 94.0, Flag.NONE, 0.0, 0.412, 0.97, 634, 14, 18.0, 1.82, 94.5, True)
    assert (outcome.command, outcome.interval) == (185, (90.2, 89.6, 91.1))
    assert outcome.state[:2] == ("auto", "in_band")
    assert seconds[260].outcome.state.alarms == "signal_lost:medium"


def test_its_events_and_prescriptions_open():
    with open_journal(FIXTURE) as journal:
        kinds = [event.kind for event in journal.events]
        assert kinds == ["start", "forecast_loaded", "pause_audio", "prescription", "start", "manual"]
        assert [span.prescription.prescribed_flow for span in journal.spans] == [2, 2.5, 2.5]


def test_it_makes_a_report_and_an_export(cli, tmp_path):
    figures = json.loads(cli("report", FIXTURE, "--json").stdout)
    assert [figures[name] for name in ("recorded_s", "valid_s", "unset_clock_s", "min_spo2")] == [
        500,
        391,
        100,
        89,
    ]
    cli("export", FIXTURE, "--out", "out.csv")
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 501
