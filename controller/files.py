"""Reading the TOML that users write, and writing files that a power cut cannot tear."""

import os
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from safety.errors import InputError

MAX_TOML_BYTES = 1 << 20
T = TypeVar("T")


def load_toml(path: Path, schema: type[T]) -> T:
    """The file as a validated `schema`, or an InputError that names every bad key."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TOML_BYTES + 1)
        if len(content) > MAX_TOML_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_TOML_BYTES >> 20} MiB")
        return TypeAdapter(schema).validate_python(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(explain, error.errors()))) from error
    except (ValueError, RecursionError) as error:  # tomllib's own, endless nesting or an endless number
        raise InputError(f"{path} is not valid TOML: {error}") from error


def explain(problem: ErrorDetails) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {key}"
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] == "union_tag_not_found":
        return f"{key}.{_tag_key(problem)} is missing"
    if problem["type"] == "union_tag_invalid":
        tags = problem["ctx"]
        return f"{key}.{_tag_key(problem)} must be one of {tags['expected_tags']}, not {tags['tag']!r}"
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def _tag_key(problem: ErrorDetails) -> str:
    return str(problem["ctx"]["discriminator"]).strip("'")


def write_atomically(path: Path, content: bytes, mode: int = 0o640) -> None:
    """After a power cut the file is the old one or the new one, whole."""
    draft = path.with_name(f".{path.name}.new")
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
