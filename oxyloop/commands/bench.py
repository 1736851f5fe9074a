"""`oxyloop bench`"""

import shlex
import signal
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from controller.config import load_config
from drivers.settings import AlicatSettings, SerialOximeterSettings
from oxyloop.bench import as_json, print_results, tally, write_junit, write_report
from oxyloop.html.pages import check_output
from oxyloop.terminal import print_json, progress
from safety.errors import InputError
from safety.prescription import Prescription
from sim.bench.checks import Outcome
from sim.bench.patients import bench_patient
from sim.bench.run import Result, Run, Wiring
from sim.bench.script import load_script, shipped_scripts, whole_recording
from sim.emulators.alicat import VALVES
from sim.emulators.oximeters import OXIMETERS
from sim.recordings.read import read_recording
from sim.recordings.recording import Recording
from sim.virtual.person import Person
from sim.virtual.person_file import load_person

app = typer.Typer(add_completion=False)
SERVICES_AT_ONCE = 4
PATIENT, ELSEWHERE = "The patient and the devices", "A controller that the bench does not start"


def option(panel: str, metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar=metavar, **limits)


@app.command()
def bench(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(help=f"TOML files, or any of: {', '.join(shipped_scripts())}. Default: all."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The HTML report.")] = Path("oxyloop-bench.html"),
    junit: Annotated[Path | None, typer.Option(help="The JUnit XML. Default: beside the report.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    config: Annotated[
        Path | None, option(PATIENT, "FILE", "Take the prescription and protocols from this config.")
    ] = None,
    patient: Annotated[
        Path | None, option(PATIENT, "FILE", "A virtual patient. Default: typical COPD.")
    ] = None,
    recording: Annotated[
        Path | None, option(PATIENT, "FILE", "A recorded patient. Played whole if no scenario is named.")
    ] = None,
    seed: Annotated[int, option(PATIENT, "N", "Of the virtual patient.", min=0)] = 0,
    oximeter: Annotated[str | None, option(PATIENT, "NAME", f"One of {', '.join(OXIMETERS)}.")] = None,
    valve: Annotated[str | None, option(PATIENT, "NAME", f"One of {', '.join(VALVES)}.")] = None,
    oximeter_port: Annotated[str | None, option(ELSEWHERE, "PORT", "Play the oximeter here.")] = None,
    valve_port: Annotated[str | None, option(ELSEWHERE, "PORT", "Play the valve here.")] = None,
    purity_port: Annotated[str | None, option(ELSEWHERE, "PORT", "Play the purity sensor here.")] = None,
    ptys: Annotated[
        Path | None, option(ELSEWHERE, "FOLDER", "Play them on pseudo-terminals named here.")
    ] = None,
    meter: Annotated[
        str | None,
        option(ELSEWHERE, "PORT", "For a real valve: an Alicat meter's port, or an SFM4300's /dev/i2c-N."),
    ] = None,
    socket: Annotated[
        Path | None, option(ELSEWHERE, "PATH", "Its status socket, for modes and alarms.")
    ] = None,
    restart: Annotated[str, option(ELSEWHERE, "COMMAND", "Restarts it. Run before each scenario.")] = "",
    wait: Annotated[int, option(ELSEWHERE, "SECONDS", "How long to wait for it.", min=1)] = Wiring.wait_s,
) -> None:
    """Play a patient to a controller in real time, and judge it. Never with a person connected."""
    if patient and recording:
        raise InputError("give --patient or --recording, not both")
    source = load_person(patient) if patient else read_recording(recording) if recording else None
    names = scenarios or shipped_scripts()
    scripts = [load_script(name) for name in names]
    if isinstance(source, Recording) and not scenarios:
        names, scripts = ["recording"], [whole_recording(source)]
    junit = junit or out.with_name(f"{out.stem}.xml")
    inputs = [path for path in (config, patient, recording, *map(Path, names)) if path]
    check_output(out, inputs)
    try:
        check_output(junit, inputs, (".xml",))
    except InputError as error:
        raise InputError(str(error).replace("--out", "--junit")) from error
    prescription = (source.prescription if source else None) or Person().prescription
    if config:
        prescription, oximeter, valve = _from_config(config, oximeter, valve, bool(meter))
    ports = {"oximeter": oximeter_port, "valve": valve_port, "purity": purity_port}
    wiring = Wiring(
        oximeter or Wiring.oximeter,
        valve or Wiring.valve,
        {device: port for device, port in ports.items() if port},
        ptys,
        meter,
        socket,
        _words(restart),
        wait,
    )
    _check_wiring(wiring, len(scripts))
    runs = [
        Run(Path(name).stem, script, bench_patient(source, script, prescription, seed), prescription, wiring)
        for name, script in zip(names, scripts, strict=True)
    ]
    results = _play(runs, SERVICES_AT_ONCE if wiring.own_service else 1)
    write_junit(junit, results)
    write_report(out, results, prescription, wiring, (recording or patient or Path("typical COPD")).name)
    if json:
        print_json(as_json(results) | {"report": str(out), "junit": str(junit)})
    else:
        print_results(results)
        print(f"Report: {out}\nJUnit: {junit}")
    raise typer.Exit(1 if tally(results)[Outcome.FAILED] else 0)


def _from_config(
    path: Path, oximeter: str | None, valve: str | None, metered: bool
) -> tuple[Prescription, str, str | None]:
    config = load_config(path)
    if isinstance(config.oximeter, SerialOximeterSettings):
        oximeter = oximeter or config.oximeter.protocol
    if isinstance(config.valve, AlicatSettings):
        valve = valve or config.valve.driver
    if not oximeter or not (valve or metered):
        raise InputError(
            f"{path} has an I2C device, and the bench plays serial ones: give --oximeter, --valve or --meter"
        )
    return config.prescription, oximeter, valve


def _words(command: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(command))
    except ValueError as error:
        raise InputError(f"--restart is not a command: {error}") from error


def _check_wiring(wiring: Wiring, scripts: int) -> None:
    ports, elsewhere = wiring.ports, not wiring.own_service
    refusals = {
        "give real ports or --ptys, not both": ports and wiring.ptys,
        "--ptys must name a folder that exists": wiring.ptys and not wiring.ptys.is_dir(),
        "real ports need --oximeter-port, and one of --valve-port and --meter": ports
        and ("oximeter" not in ports or ("valve" in ports) == bool(wiring.meter)),
        "--meter, --socket and --restart need --oximeter-port or --ptys": not elsewhere
        and (wiring.meter or wiring.socket or wiring.restart),
        "each scenario needs a fresh controller: name one scenario, or give --restart": elsewhere
        and scripts > 1
        and not wiring.restart,
    }
    for refusal, applies in refusals.items():
        if applies:
            raise InputError(refusal)


def _play(runs: Sequence[Run], at_once: int) -> list[Result]:
    """An interruption fails what is left, stops every service, and still leaves a report."""

    def cancel(*_: object) -> None:
        for run in runs:
            run.cancelled.set()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, cancel)
    total_s = sum(run.script.seconds for run in runs)
    with progress("Playing", total_s) as advance, ThreadPoolExecutor(at_once) as pool:
        longest_first = sorted(runs, key=lambda run: -run.script.seconds)
        try:
            played = dict(
                zip(longest_first, pool.map(lambda run: run.play(advance), longest_first), strict=True)
            )
            return [played[run] for run in runs]
        finally:
            cancel()
