"""The part of a journal that --from and --to choose. Times are local, so TZ sets their zone."""

from datetime import datetime, timedelta
from math import inf
from typing import Annotated

import typer

from controller.journal.reader import Journal
from controller.journal.timeline import Span
from safety.errors import InputError
from sim.journal import bounds

From = Annotated[
    str | None, typer.Option("--from", help="A local time such as 2027-03-01 or 2027-03-01T22:00.")
]
To = Annotated[str | None, typer.Option("--to", help="As --from. A date alone includes that whole day.")]
DATE_CHARACTERS = len("2027-03-01")


def local(unix_s: float) -> datetime:
    return datetime.fromtimestamp(unix_s).astimezone()


def choose(journal: Journal, start: str | None, end: str | None) -> list[Span]:
    start_unix_s = _unix_s("--from", start.strip(), 0) if start else -inf
    end_unix_s = _unix_s("--to", end.strip(), 1) if end else inf
    if start_unix_s >= end_unix_s:
        raise InputError(f"--from {start} is not before --to {end}")
    if spans := journal.between(start_unix_s, end_unix_s):
        return spans
    first, last = map(local, bounds(journal.spans))
    raise InputError(f"{journal.path} has nothing then: it runs from {first:%F %R} to {last:%F %R}")


def _unix_s(option: str, text: str, whole_days: int) -> int:
    try:
        moment = datetime.fromisoformat(text)
        return int((moment + timedelta(days=whole_days if len(text) <= DATE_CHARACTERS else 0)).timestamp())
    except (ValueError, OverflowError):
        raise InputError(f"{option} must be like 2027-03-01 or 2027-03-01T22:00, not {text!r}") from None
