"""`oxyloop replay`"""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from controller.files import load_toml
from oxyloop.html.pages import check_output
from oxyloop.period import From, To
from oxyloop.replay import Result, Setup, as_json, print_results, replay_one, write_results
from oxyloop.terminal import print_json, progress
from safety.errors import InputError
from safety.prescription import Prescription
from safety.reading import number_within
from sim.loop import Advance
from sim.recordings.patient import TYPICAL, Response
from sim.recordings.read import find_recordings, read_recording
from sim.recordings.recording import Choices, DateOrder

app = typer.Typer(add_completion=False)
SLOW_TO_READ_BYTES = 10 << 20
PRESCRIPTION, PATIENT, FILE = "Prescription", "The simulated patient", "Settling an ambiguous file"


class HasPrescription(BaseModel):
    prescription: Prescription


def option(panel: str, text: str, within: tuple[float, float] | None = None) -> Any:
    def check(value: float | None) -> float | None:
        if within and value is not None and number_within(value, *within) is None:
            raise typer.BadParameter("it must be from {:g} to {:g}".format(*within))
        return value

    return typer.Option(help=text, rich_help_panel=panel, callback=check if within else None)


@app.command()
def replay(
    path: Annotated[Path, typer.Argument(help="A CSV, EDF, WFDB header or journal, or a folder of them.")],
    out: Annotated[Path | None, typer.Option(help="The chart. Default: oxyloop-replay-NAME.html.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Decide, but leave the recording unchanged.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check that a journal's decisions recur exactly.")
    ] = False,
    start: From = None,
    end: To = None,
    model: Annotated[
        Path | None, typer.Option(help="For --verify: the model's folder, if not the shipped one.")
    ] = None,
    forecast: Annotated[bool, typer.Option(help="Use the forecast, or the PID alone.")] = True,
    config: Annotated[Path | None, option(PRESCRIPTION, "Take the prescription from this config.")] = None,
    target_low: Annotated[float | None, option(PRESCRIPTION, "SpO2, %. Default: 88.")] = None,
    target_high: Annotated[float | None, option(PRESCRIPTION, "SpO2, %. Default: 92.")] = None,
    prescribed_flow: Annotated[float | None, option(PRESCRIPTION, "L/min. Default: 2.")] = None,
    min_flow: Annotated[float | None, option(PRESCRIPTION, "L/min. Default: 0.5.")] = None,
    max_flow: Annotated[float | None, option(PRESCRIPTION, "L/min. Default: 5.")] = None,
    move_to: Annotated[
        float | None, option(PATIENT, "Move it down the curve to this median SpO2.", (70, 99))
    ] = None,
    delay: Annotated[
        float, option(PATIENT, "Seconds until a change of flow shows.", (0, 600))
    ] = TYPICAL.delay_s,
    lag: Annotated[float, option(PATIENT, "Its time constant, in seconds.", (0, 3600))] = TYPICAL.lag_s,
    gain: Annotated[float, option(PATIENT, "Change of ln(PaO2) for 1 L/min.", (0, 1))] = TYPICAL.gain_per_lpm,
    spo2_column: Annotated[str | None, option(FILE, "A column's or channel's name, or its number.")] = None,
    pulse_column: Annotated[str | None, option(FILE, "The same, or none.")] = None,
    flow_column: Annotated[str | None, option(FILE, "The same, or none.")] = None,
    time_column: Annotated[str | None, option(FILE, "A column's name or number.")] = None,
    date_order: Annotated[DateOrder | None, option(FILE, "Of day, month and year.")] = None,
    time_unit: Annotated[str | None, option(FILE, "Of times that are numbers: ms, s, min, h or d.")] = None,
    interval: Annotated[
        float | None, option(FILE, "Seconds between rows, in place of times.", (1e-4, 3600))
    ] = None,
) -> None:
    """Send a recording through emulator, driver, controller and valve, and compare it with a fixed flow."""
    if verify:
        from oxyloop.verify import verify_command

        verify_command(path, json, start, end, model)
        return
    if start or end or model:
        raise InputError("--from, --to and --model go with --verify. To replay part of a journal, export it")
    if shadow and move_to is not None:
        raise InputError("--shadow leaves the recording unchanged, so it cannot go with --move-to")
    changes = {
        "target_low": target_low,
        "target_high": target_high,
        "prescribed_flow": prescribed_flow,
        "min_flow": min_flow,
        "max_flow": max_flow,
    }
    setup = Setup(
        load_toml(config, HasPrescription).prescription if config else None,
        {key: value for key, value in changes.items() if value is not None},
        Response(delay, lag, gain),
        shadow,
        move_to,
        forecast,
    )
    choices = Choices(spo2_column, pulse_column, flow_column, time_column, date_order, time_unit, interval)
    name, folder = path.resolve().stem, path.is_dir()
    out = out or Path(f"oxyloop-replay-{name}.html")
    check_output(out, [path])
    skipped: list[str] = []
    results = list(_replay_all(path, choices, setup, skipped))
    for problem in skipped:
        print(f"oxyloop: skipped {problem}", file=sys.stderr)
    if not results:
        raise InputError(f"nothing in {path} could be replayed")
    write_results(out, name, results, skipped, setup)
    if json:
        print_json(as_json(results, skipped, setup, folder) | {"chart": str(out)})
    else:
        print_results(results, setup, folder)
        print(f"Chart: {out}")


def _replay_all(path: Path, choices: Choices, setup: Setup, skipped: list[str]) -> Iterator[Result]:
    """One bad file does not stop a folder."""
    if not path.is_dir():
        slow = path.exists() and path.stat().st_size > SLOW_TO_READ_BYTES
        with progress("Reading", None) if slow else nullcontext():
            recording = read_recording(path, choices)
        with progress("Replaying", len(recording)) as advance:
            yield replay_one(recording, setup, advance)
        return
    paths = find_recordings(path)
    with progress("Replaying", len(paths)) as advance:
        for each in paths:
            try:
                recording = read_recording(each, choices)
            except InputError as error:
                skipped.append(str(error))
                advance(1)
                continue
            # Makers give the same name to every night's file.
            recording = replace(recording, name=str(each.relative_to(path)))
            yield replay_one(recording, setup, _in_shares(advance, len(recording)))


def _in_shares(advance: Advance, whole_s: int) -> Advance:
    return lambda seconds: advance(seconds / whole_s)
