"""The last config that the service accepted, kept so that a broken one cannot lose the prescription (S9).

A broken config cannot say where its journal is, so the copy is found from the config's path alone.
"""

import os
import threading
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from controller.config import DEFAULT_CONFIG, Config, load_config
from controller.files import write_atomically
from safety.errors import InputError

DEFAULT_RECORD = Path("/var/lib/oxyloop/accepted.json")

_saving = threading.Lock()


class Record(BaseModel):
    format: Literal[1] = 1
    config: Config


def save_accepted(config_path: Path, config: Config) -> None:
    content = Record(config=config).model_dump_json(indent=2).encode()
    with _saving:
        for path in _places(config_path):
            with suppress(OSError):
                if path.read_bytes() == content:
                    continue
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content)


def last_accepted(config_path: Path) -> Config | None:
    for path in _places(config_path):
        with suppress(OSError, ValidationError):
            return Record.model_validate_json(path.read_bytes()).config
    return None


def find_socket(config_path: Path) -> Path:
    """Where the service of this config listens, whatever has since been done to the file."""
    config = last_accepted(config_path)
    with suppress(InputError):
        current = load_config(config_path)
        if config is None or not os.path.exists(config.socket_path):  # noqa: PTH110
            return current.socket_path
    return (config or load_config(config_path)).socket_path


def _places(config_path: Path) -> list[Path]:
    """Under systemd there is first a copy in memory, which a full or read-only disk cannot leave stale."""
    path = config_path.parent.resolve() / config_path.name
    name = f"accepted-{sha256(bytes(path)).hexdigest()[:16]}.json"
    beside = path.parent / f".{path.name}.accepted"
    own = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "oxyloop", name)  # noqa: PTH111
    if path == DEFAULT_CONFIG and os.access(DEFAULT_RECORD.parent, os.X_OK):
        lasting = DEFAULT_RECORD
    elif os.access(own, os.F_OK) or not (os.access(beside, os.R_OK) or os.access(path.parent, os.W_OK)):
        lasting = own
    else:
        lasting = beside
    runtime = os.environ.get("RUNTIME_DIRECTORY")
    return [Path(runtime, name), lasting] if runtime else [lasting]
