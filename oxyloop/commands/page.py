from pathlib import Path
from typing import Annotated

import typer

from controller.accepted import find_socket
from controller.channel import ask
from controller.config import DEFAULT_CONFIG
from oxyloop.page.access import check_exposure
from oxyloop.page.app import make_app
from oxyloop.page.server import DEFAULT_PORT, LOOPBACK, serve

app = typer.Typer(add_completion=False)


@app.command()
def page(
    config: Annotated[Path, typer.Option(help="The service's config.")] = DEFAULT_CONFIG,
    host: Annotated[str, typer.Option(help="Any address but loopback needs a token.")] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = DEFAULT_PORT,
    token: Annotated[
        str | None,
        typer.Option(envvar="OXYLOOP_PAGE_TOKEN", help="Prefer the variable: other users can see options."),
    ] = None,
) -> None:
    """Serve the live status page."""
    check_exposure(host, token)
    socket_path = find_socket(config)
    serve(make_app(lambda request: ask(socket_path, request.command, request.flow), token), host, port)
