from functools import partial
from hashlib import sha256
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest

from oxyloop.download import list_files
from safety.errors import InputError
from sim.recordings.read import read_recording
from tests.sim.recordings.support import write_bidmc


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A local server with one record."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder, asked = tmp_path / "mirror", []
    write_bidmc(folder, 1, 95, seconds=10)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    sums = (f"{sha256(path.read_bytes()).hexdigest()} {path.relative_to(folder)}\n" for path in files)
    (folder / "SHA256SUMS.txt").write_text("".join(sums))

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", folder=folder, asked=asked)
        server.shutdown()


def test_it_downloads_credits_and_fetches_only_what_is_missing_or_damaged(cli, mirror, tmp_path):
    result = cli("data", "bidmc", "--url", mirror.url)
    assert "100%" in result.stderr
    assert "Pimentel" in result.stdout
    (tmp_path / "data/bidmc/bidmc01n.dat").write_bytes(b"torn")
    mirror.asked.clear()
    cli("data", "bidmc", "--url", mirror.url, "--all")
    assert mirror.asked == ["/SHA256SUMS.txt", "/bidmc01n.dat", "/bidmc_csv/bidmc_01_Signals.csv"]
    assert read_recording(tmp_path / "data/bidmc/bidmc01.hea").spo2[0] == 95


def test_a_file_that_fails_its_checksum_is_not_kept(cli, mirror, tmp_path):
    (mirror.folder / "bidmc01.dat").write_bytes(b"wrong")
    assert "bidmc01.dat does not match" in cli("data", "bidmc", "--url", mirror.url, status=2).stderr
    assert not list((tmp_path / "data/bidmc").iterdir())


@pytest.mark.parametrize("manifest", ["<html>Please sign in</html>", "0" * 64 + " ../outside", ""])
def test_a_list_that_is_not_of_the_set_is_refused(mirror, manifest):
    (mirror.folder / "SHA256SUMS.txt").write_text(manifest)
    with pytest.raises(InputError, match="not a list of checksums"):
        list_files(mirror.url)


def test_a_missing_set_is_named(mirror):
    with pytest.raises(InputError, match=r"cannot download .*/moved/SHA256SUMS\.txt: 404"):
        list_files(f"{mirror.url}/moved")
