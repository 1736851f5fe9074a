"""The command line. Only the chosen subcommand is imported, so that each starts as fast as it can."""

import sys
from importlib import import_module
from shlex import quote

import typer

from safety.errors import InputError

COMMANDS = {
    "demo": "Watch the loop look after a virtual patient. Needs no data or hardware.",
    "run": "Run the control service.",
    "check": "Validate a config and probe its devices.",
    "status": "Show what the running service is doing.",
    "page": "Serve the live status page.",
    "calibrate": "Calibrate a MAX30102 oximeter or a proportional valve.",
    "replay": "Send a recording through the loop, or verify a journal.",
    "simulate": "Run a virtual trial or a fault campaign.",
    "bench": "Play a patient to a controller over serial ports, in real time.",
    "train": "Train the SpO2 forecaster.",
    "study": "Redo one of five published studies.",
    "report": "Write a clinician's report from a journal.",
    "export": "Write a journal as CSV or EDF+.",
    "data": "Download a public data set.",
}
EXTRAS = {
    "lab": ("joblib", "onnx", "pandas", "pooch", "scipy", "skl2onnx", "sklearn", "threadpoolctl", "wfdb"),
    "studies": ("imblearn", "shap"),
    "cluster": ("dask", "distributed"),
}


def overview() -> typer.Typer:
    """The top-level help, which lists the subcommands without importing them."""
    app = typer.Typer(no_args_is_help=True, add_completion=False)

    @app.callback(invoke_without_command=True)
    def top(version: bool = typer.Option(False, "--version", help="Print the version.")) -> None:
        """A closed-loop home oxygen controller. Research software, not a medical device."""
        if version:
            print(import_module("importlib.metadata").version("oxyloop"))

    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return app


def main() -> None:
    name, *arguments = sys.argv[1:] or [""]
    try:
        if name in COMMANDS:
            app = import_module(f"oxyloop.commands.{name}").app
            typer.main.get_command(app)(arguments, prog_name=f"oxyloop {name}")
        else:
            overview()(prog_name="oxyloop")
    except (InputError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        extra = next((extra for extra, modules in EXTRAS.items() if missing in modules), None)
        if extra is None:
            raise
        extra = "studies" if name == "study" else extra  # it includes lab, so one install will do
        # pip finds oxyloop installed already, however that was done, and adds only the extra.
        _fail(f"this needs the {extra} extra. Run: {quote(sys.executable)} -m pip install 'oxyloop[{extra}]'")


def _fail(message: str) -> None:
    print(f"oxyloop: {message}", file=sys.stderr)
    sys.exit(2)
