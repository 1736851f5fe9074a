"""Who may see the page and press its buttons. There is no cookie, so no other site can borrow one."""

from contextlib import suppress
from ipaddress import ip_address
from secrets import compare_digest

from starlette.requests import Request

from safety.errors import InputError

SHORTEST_TOKEN = 16
MAKE_A_TOKEN = "Set OXYLOOP_PAGE_TOKEN, for instance to the output of: openssl rand -hex 16"


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ip_address(host or "").is_loopback
    return host == "localhost"


def check_exposure(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise InputError(
            f"other devices could reach {host or 'it'}, so the page needs a token. {MAKE_A_TOKEN}"
        )
    if token and len(token) < SHORTEST_TOKEN:
        raise InputError(f"the token must have at least {SHORTEST_TOKEN} characters. {MAKE_A_TOKEN}")


def refusal(request: Request, token: str | None) -> tuple[int, str] | None:
    """An HTTP status and its reason, or None if the request may go on."""
    headers = request.headers
    if token:
        given = request.query_params.get("token") or headers.get("authorization", "").removeprefix("Bearer ")
        if not compare_digest(given.strip().encode(), token.encode()):
            return 401, "the token is missing or wrong"
    # Another site can point its own name at this machine, and would then count as the page's origin.
    elif not is_loopback(request.url.hostname):
        return 403, "without a token, the page answers only to localhost"
    if request.method == "GET" and request.url.path == "/":
        return None  # a link may lead here; the shell holds no data and cannot be framed
    foreign_origin = "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")
    if foreign_origin or headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return 403, "other sites may not use this page"
    # A browser lets no other site send this type without asking first, and that is never granted.
    if request.method == "POST" and headers.get("content-type", "").partition(";")[0] != "application/json":
        return 415, "a command must be sent as application/json"
    return None
