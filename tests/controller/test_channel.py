import json
import socket
from contextlib import closing

import pytest

from controller.channel import Server, Unreachable, ask
from controller.status import Board, Request
from controller.step import Controller
from oxyloop.commands.status import describe
from safety.errors import InputError
from safety.events import Event, EventKind
from safety.reading import Reading


def live(board, prescription, readings):
    controller = Controller(prescription, forecast=False)
    for reading in readings:
        board.publish(reading, controller.step(reading), prescription, [0.5] * 125)
    return board


@pytest.fixture
def board(prescription):
    return live(Board(), prescription, (Reading(t, 82, 70 + t % 3) for t in range(60)))


@pytest.fixture
def path(board, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    with closing(Server(path, board)):
        yield path


def test_the_status_says_what_is_wrong_and_what_to_do(path):
    status = ask(path)
    assert status.live
    assert (status.spo2, status.flow, status.alarms[0].code) == (82, 5.0, "spo2_very_low")
    assert describe(status)[0].startswith("HIGH ALARM    Your oxygen level is very low. Stop and rest.")
    assert path.stat().st_mode & 0o777 == 0o660


def test_the_trend_is_the_last_hour_with_its_gaps(prescription):
    readings = (Reading(t, None if 3000 <= t < 3300 else 90, 70 + t % 3) for t in range(4000))
    status = live(Board(), prescription, readings).answer(Request())
    assert 3590 <= status.trend.age_s[0] <= 3600
    assert 30 <= status.trend.spo2.count(None) <= 32
    assert "▁    " in "".join(describe(status))


def test_commands_become_events_in_order(path, board):
    for command in (("pause_audio",), ("probe_off",), ("manual", 3), ("automatic",)):
        ask(path, *command)
    kinds = EventKind.PAUSE_AUDIO, EventKind.PROBE_OFF, EventKind.MANUAL, EventKind.AUTOMATIC
    assert board.take_events() == [Event(kind, 3.0 if kind == "manual" else None) for kind in kinds]
    with pytest.raises(InputError, match=r"from 0\.5 to 5 L/min"):
        ask(path, "manual", 6)


@pytest.mark.parametrize(
    "line",
    [
        b'{"command": "prescription"}',
        b'{"command": "automatic", "prescription": {}}',
        b'{"command": "manual"}',
        b'{"command": "manual", "flow": NaN}',
        b'{"command": "manual", "flow": true}',
        b"\xff",
    ],
)
def test_a_bad_request_is_refused_and_changes_nothing(path, board, line):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        client.sendall(line + b"\n")
        assert json.loads(client.recv(9999))["error"]
    assert not board.take_events()


def test_a_client_that_stalls_or_floods_keeps_no_other_waiting(path):
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as wordy:
        silent.connect(str(path))
        wordy.connect(str(path))
        wordy.sendall(b"x" * 5000)
        assert ask(path).spo2 == 82


def test_a_deep_folder_and_a_socket_left_by_a_crash(board, tmp_path, monkeypatch):
    path = tmp_path / ("deep" * 40) / "journal.db.sock"
    path.parent.mkdir()
    monkeypatch.chdir(path.parent)
    with socket.socket(socket.AF_UNIX) as crashed:
        crashed.bind(path.name)
    with pytest.raises(Unreachable):
        ask(path)
    with closing(Server(path, board)):
        assert ask(path).spo2 == 82


def test_neither_a_file_nor_a_live_socket_is_replaced(path, board):
    path.with_name("notes").write_text("mine")
    for taken in (path, path.with_name("notes")):
        with pytest.raises(OSError, match="in use"):
            Server(taken, board)
    assert path.with_name("notes").read_text() == "mine"
    assert ask(path).live
