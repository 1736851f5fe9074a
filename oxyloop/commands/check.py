from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from controller.config import DEFAULT_CONFIG, load_config
from oxyloop.hardware import operator
from oxyloop.hardware.commission import commission
from oxyloop.hardware.findings import FAILED, Finding
from oxyloop.hardware.host import check_config, check_host
from oxyloop.hardware.probe import check_service, probe_devices, running_service
from oxyloop.terminal import print_json

app = typer.Typer(add_completion=False)


@app.command()
def check(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The service's config.")] = DEFAULT_CONFIG,
    with_gas: Annotated[
        bool, typer.Option("--commission", help="Also prove the flows, the buzzer and the bypass, with gas.")
    ] = False,
    no_patient: Annotated[bool, typer.Option("--no-patient", help="Say so now, and not be asked.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Validate a config and probe its devices. Exits with 1 if anything failed."""
    settings = load_config(config)
    if with_gas:
        operator.require_stopped(settings)
        operator.require_no_patient(no_patient)
    findings: list[Finding] = []

    def note(found: Iterable[Finding]) -> bool:
        for finding in found:
            findings.append(finding)
            if not as_json:
                print(finding, flush=True)
        return all(finding.verdict is not FAILED for finding in findings)

    note(check_config(settings))
    note(check_host(settings))
    if status := running_service(settings):
        passed = note(check_service(status, settings))
    else:
        operator.say("Listening to the devices...")
        passed = note(probe_devices(settings))
    if with_gas:
        skipped = Finding("commissioning", FAILED, "Not run. Mend what failed above first.")
        passed = note(commission(settings) if passed else [skipped])
    if as_json:
        print_json({"passed": passed, "findings": [finding._asdict() for finding in findings]})
    raise typer.Exit(0 if passed else 1)
