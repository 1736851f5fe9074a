import os
import signal
import sys
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import typer

from safety.errors import InputError

app = typer.Typer(add_completion=False)


@app.command()
def run(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The TOML config.")],
    unattended: Annotated[
        bool, typer.Option("--unattended", help="If the config is broken, control on the last accepted one.")
    ] = False,
    park: Annotated[
        bool, typer.Option("--park", help="Only set the valve to the last accepted prescription's flow.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only validate the config. No device is touched.")
    ] = False,
) -> None:
    """Run the control service. SIGHUP reloads it; SIGTERM sets the prescribed flow and stops it."""
    # From here on a signal only joins a queue, so none can cut short the setting of the valve.
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, lambda number, _: signals.put(number))

    from controller.config import load_for_service
    from controller.startup import park_only, start

    if dry_run:
        load_for_service(config)
        print(f"{config} is valid.")
    elif park:
        if not park_only(config):
            raise InputError("the valve did not confirm the prescribed flow: check its power and cable")
    else:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle workers would spin
        sys.modules["rich"] = None  # type: ignore[assignment]  # or structlog loads it: 5 MiB, unused
        # An ordinary exit would wait on, or crash in, a thread that is hung or still loading the model.
        os._exit(0 if start(config, signals, unattended) else 1)
