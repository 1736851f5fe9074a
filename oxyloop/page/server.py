"""Listens, says where, and serves until it is stopped."""

import os
import socket
from contextlib import suppress

import uvicorn
from starlette.applications import Starlette

from safety.errors import InputError

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 8765
MAX_CONNECTIONS = 200


def serve(app: Starlette, host: str, port: int) -> None:
    """Port 0 takes any that is free."""
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        why = os.strerror(number) if (number := getattr(error, "errno", None) or 0) > 0 else error
        raise InputError(f"cannot listen on {host}, port {port}: {why}") from error
    address = f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}/"
    print(f"The status page is at {address} (Ctrl-C stops it)", flush=True)
    # No access log: a token is part of the address.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    with listener, suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
