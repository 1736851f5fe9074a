"""The page's routes, and who may use them."""

import asyncio
import secrets
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request as HttpRequest
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from controller.channel import MAX_REQUEST_BYTES, Unreachable
from controller.files import explain
from controller.status import STALE_AFTER_S, Request, Status
from oxyloop.html.pages import render
from oxyloop.page.access import refusal
from oxyloop.page.view import view
from safety.errors import InputError
from safety.wishes import MANUAL_S

SHARED_FOR_S = 0.25  # however many browsers ask, the service is asked no more often than this
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

Ask = Callable[[Request], Status]


class Action(NamedTuple):
    """A button that only the demo has."""

    label: str
    run: Callable[[], None]


def make_app(ask: Ask, token: str | None = None, actions: Mapping[str, Action] | None = None) -> Starlette:
    page = _Page(ask, actions or {})

    async def guard(request: HttpRequest, proceed: RequestResponseEndpoint) -> Response:
        if refused := refusal(request, token):
            code, why = refused
            asks_token = code == 401 and request.url.path == "/"
            response = _html("page/locked.html", code) if asks_token else _error(code, why)
        else:
            response = await proceed(request)
        response.headers.update(HEADERS)
        return response

    routes = [
        Route("/", page.shell),
        Route("/view", page.view),
        Route("/command", page.command, methods=["POST"]),
        Route("/demo/{name}", page.act, methods=["POST"]),
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


class _Page:
    def __init__(self, ask: Ask, actions: Mapping[str, Action]) -> None:
        self._ask, self._actions = ask, actions
        self._turn = asyncio.Lock()
        self._asked_s = self._answered_s = float("-inf")
        self._view: dict[str, object] = {}
        self._fresh_s = 0.0

    async def shell(self, request: HttpRequest) -> Response:
        return _html("page/shell.html", actions=self._actions, manual_s=MANUAL_S)

    async def view(self, request: HttpRequest) -> Response:
        async with self._turn:
            if time.monotonic() - self._answered_s > SHARED_FOR_S:
                await run_in_threadpool(self._refresh)
        fresh_s = self._fresh_s - (time.monotonic() - self._asked_s)
        return JSONResponse(self._view | {"fresh_s": fresh_s}, 503 if "error" in self._view else 200)

    def _refresh(self) -> None:
        self._asked_s = time.monotonic()
        try:
            status = self._ask(Request(flow=None))
        except InputError as error:
            self._view = {"error": str(error)}
        else:
            self._view = view(status) if status.live else {"error": "the control loop has stalled"}
            self._fresh_s = STALE_AFTER_S - status.age_s
        self._answered_s = time.monotonic()

    async def command(self, request: HttpRequest) -> Response:
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                return _error(413, f"a command is at most {MAX_REQUEST_BYTES} bytes")
        try:
            await run_in_threadpool(self._ask, Request.model_validate_json(body))
        except ValidationError as error:
            return _error(400, "; ".join(map(explain, error.errors())))
        except InputError as error:
            return _error(503 if isinstance(error, Unreachable) else 400, str(error))
        return JSONResponse({})

    async def act(self, request: HttpRequest) -> Response:
        action = self._actions.get(request.path_params["name"])
        if action is None:
            return _error(404, "there is no such button")
        action.run()
        return JSONResponse({})


def _html(template: str, code: int = 200, **values: object) -> Response:
    nonce = secrets.token_urlsafe()
    headers = {"Content-Security-Policy": POLICY.format(nonce)}
    return HTMLResponse(render(template, nonce=nonce, **values), code, headers)


def _error(code: int, why: str) -> Response:
    return JSONResponse({"error": why}, code)
