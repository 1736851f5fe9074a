"""`oxyloop bench`, in real time."""

import json
import os
import shlex
import sys
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from drivers.codecs import nonin
from oxyloop.commands.bench import app
from safety.errors import InputError
from sim.emulators.ptys import Pty

SHORT = """\
duration = "2 s"
[[expect]]
name = "<b>Steady</b> & even"
flow = 7
[[expect]]
name = "Quiet"
alarm = "none"
"""


def drain(port):
    with suppress(BlockingIOError):
        return os.read(port.fileno(), 4096)
    return b""


@contextmanager
def stuck_at_seven(folder, metered):
    """The far ends of two cables: a controller that always gives 7 L/min. Yields the oximeter's bytes."""
    heard, done = bytearray(), threading.Event()

    def control():
        while not done.wait(0.05):
            heard.extend(drain(oximeter))
            asked = drain(other)
            if not metered:
                os.write(other.fileno(), b"\rAS 7.00\r")
            elif asked == b"A\r":
                os.write(other.fileno(), b"A +014.62 +021.89 +007.10 +007.00 O2\r")

    with ExitStack() as stack:
        oximeter, other = (stack.enter_context(closing(Pty(folder / name))) for name in ("oximeter", "other"))
        thread = threading.Thread(target=control)
        thread.start()
        stack.callback(thread.join)
        stack.callback(done.set)
        yield heard


def test_the_real_service_passes_a_short_scenario(cli, tmp_path):
    result = json.loads(cli("bench", "smoke", "--valve", "alicat-old", "--json").stdout)
    assert (result["passed"], result["failed"], result["skipped"]) == (8, 0, 0)
    suites = ElementTree.parse(tmp_path / result["junit"]).getroot()
    assert (suites.get("tests"), suites.get("failures"), len(suites.findall("*/testcase"))) == ("8", "0", 8)
    page = (tmp_path / result["report"]).read_text()
    assert "Bench: passed" in page
    assert "oximeter unplugged" in page


@pytest.mark.parametrize("option", ["--valve-port", "--meter"])
def test_a_bad_controller_on_serial_ports_fails(cli, tmp_path, option):
    (tmp_path / "short.toml").write_text(SHORT)
    (tmp_path / "night.csv").write_text("time,spo2,pulse\n" + "".join(f"{at},83,71\n" for at in range(60)))
    restart = shlex.join([sys.executable, "-c", "open('restarted', 'x')"])
    wiring = ("--oximeter-port", "oximeter", option, "other", "--restart", restart)
    with stuck_at_seven(tmp_path, metered=option == "--meter") as heard:
        printed = cli("bench", "short.toml", "--recording", "night.csv", *wiring, status=1).stdout
    assert nonin.decode(2, bytes(heard[-300:])).vitals[:2] == (83, 71)
    assert (tmp_path / "restarted").exists()
    assert "FAILED short: Flow stays within its limits (S1): not at 0 s: 7.00 L/min" in printed
    cases = ElementTree.parse(tmp_path / "oxyloop-bench.xml").iter("testcase")
    verdicts = {case.get("name"): [child.tag for child in case] for case in cases}
    assert verdicts["Starts at the prescribed flow (S9)"] == ["failure"]
    assert (verdicts["<b>Steady</b> & even"], verdicts["Quiet"]) == ([], ["skipped"])
    assert "&lt;b&gt;Steady" in (tmp_path / "oxyloop-bench.html").read_text()


def test_no_controller_is_a_failure(cli, tmp_path):
    printed = cli("bench", "smoke", "--ptys", ".", "--wait", 1, status=1).stdout
    assert "no command came from the controller" in printed
    assert not (tmp_path / "valve").is_symlink()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nonesuch", "neither a file nor a shipped scenario"),
        ("smoke --oximeter masimo", "no oximeter called 'masimo'"),
        ("smoke --oximeter-port a", "one of --valve-port and --meter"),
        ("smoke --oximeter-port a --valve-port b", "a is absent"),
        ("smoke --meter a", "need --oximeter-port or --ptys"),
        ("--ptys .", "fresh controller"),
        ("smoke --junit notes.txt", "--junit must end in .xml"),
    ],
)
def test_a_bad_command_is_refused_at_once(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with pytest.raises(InputError, match=words):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert not list(tmp_path.iterdir())
