import json
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from oxyloop.page.access import check_exposure
from safety.errors import InputError
from tests.oxyloop.page.support import serving

TOKEN = "0123456789abcdef"
JSON = {"Content-Type": "application/json"}
PAUSE = {"command": "pause_audio"}


def fetch(url, path, body=None, headers=JSON):
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as link:
        link.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        reply = link.getresponse()
        return reply.status, reply.read().decode(), reply.headers


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "pi.example"])
def test_any_address_but_loopback_needs_a_long_token(host):
    for token in (None, "", "short"):
        with pytest.raises(InputError, match="OXYLOOP_PAGE_TOKEN"):
            check_exposure(host, token)
    check_exposure(host, TOKEN)


def test_it_listens_on_loopback_and_lets_no_site_frame_or_keep_it(url):
    status, _, headers = fetch(url, "/")
    assert (urlsplit(url).hostname, status, headers["Cache-Control"]) == ("127.0.0.1", 200, "no-store")
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_press(url, service, headers):
    assert fetch(url, "/view", headers=headers)[0] == 403
    assert fetch(url, "/command", PAUSE, JSON | headers)[0] == 403
    assert service.step(90) == []


@pytest.mark.parametrize(
    ("body", "headers", "status", "why"),
    [
        (PAUSE, {"Content-Type": "text/plain"}, 415, "application/json"),
        ({"command": "prescription"}, JSON, 400, "command"),
        (PAUSE | {"prescription": {"max_flow": 9}}, JSON, 400, "unknown key prescription"),
        ({"command": "manual", "flow": 9}, JSON, 400, "from 0.5 to 5"),
        ({"command": "x" * 2000}, JSON, 413, "at most"),
    ],
)
def test_a_bad_command_is_refused_with_its_cause(url, service, body, headers, status, why):
    answer = fetch(url, "/command", body, headers)
    assert answer[0] == status
    assert why in answer[1]
    assert service.step(90) == []


def test_with_a_token_nothing_is_shown_or_done_without_it(service, monkeypatch):
    monkeypatch.setenv("OXYLOOP_PAGE_TOKEN", TOKEN)
    with serving("page", "--config", service.config) as url:
        assert "This page is locked" in fetch(url, "/")[1]
        for query in ("", "?token=wrong", "?token=%C3%A9"):
            assert fetch(url, f"/view{query}")[0] == fetch(url, f"/command{query}", PAUSE)[0] == 401
        assert service.step(90) == []
        assert (
            fetch(url, "/view", headers={"Authorization": f"Bearer {TOKEN}", "Host": "pi.example"})[0] == 200
        )
        assert fetch(url, f"/command?token={TOKEN}", PAUSE)[0] == 200
        assert len(service.step(90)) == 1
