"""Renders templates. Every value is escaped, and a page needs no other file and no network."""

import os
from collections.abc import Iterable, Sequence
from math import isfinite
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from controller.files import write_atomically
from safety.errors import InputError

PRIVATE = 0o640  # what shows a real patient is no more open than the journal


def number(value: float | None, digits: int = 1) -> str:
    return f"{value:,.{digits}f}" if value is not None and isfinite(value) else "\N{EN DASH}"


def duration(seconds: float, units: int = 2) -> str:
    """In its largest units, such as "7 h 5 min"."""
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    parts = list(zip((*divmod(hours, 24), minute, second), ("d", "h", "min", "s"), strict=True))
    first = next((place for place, (count, _) in enumerate(parts) if count), 3)
    return " ".join(f"{count} {unit}" for count, unit in parts[first : first + units] if count) or "0 s"


ENVIRONMENT = Environment(
    loader=PackageLoader("oxyloop.html"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters.update(number=number, duration=duration)


def render(template: str, /, **values: object) -> str:
    return ENVIRONMENT.get_template(template).render(values)


def check_output(
    path: Path, inputs: Iterable[Path] = (), suffixes: Sequence[str] = (".html", ".htm")
) -> None:
    """Call before long work, so that a bad --out costs no time and no file."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {' or '.join(suffixes)}, which {path} does not")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"cannot write {path}: it must be a file in a folder that exists")
    if not all(os.access(each, os.W_OK) for each in (path, path.parent) if each.exists()):
        raise InputError(f"cannot write {path}: permission denied. Give --out another place")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"--out would overwrite the input {path}")


def write_page(path: Path, template: str, mode: int = 0o666, /, **values: object) -> None:
    check_output(path)
    # A file's name need not be valid Unicode.
    write_atomically(path, render(template, **values).encode(errors="replace"), mode)
