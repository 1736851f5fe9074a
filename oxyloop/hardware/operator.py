"""Words with the person who is setting the unit up. They go to standard error, to leave JSON clean."""

import typer

from controller.config import Config
from oxyloop.hardware.probe import running_service
from safety.errors import InputError


def say(text: str) -> None:
    typer.echo(text, err=True)


def agrees(question: str) -> bool:
    return typer.confirm(question, default=None, err=True)


def require_stopped(config: Config) -> None:
    if running_service(config):
        raise InputError("the service is running. Stop it first: sudo systemctl stop oxyloop")


def require_no_patient(already_told: bool) -> None:
    if already_told:
        return
    say("This takes the flow far from the prescribed one. Lead the tube outdoors, away from any flame.")
    try:
        disconnected = typer.confirm("Is the patient disconnected, and on other oxygen?", err=True)
    except typer.Abort:
        disconnected = False
    if not disconnected:
        raise InputError("nothing was done. Disconnect the patient, then answer y or pass --no-patient")
