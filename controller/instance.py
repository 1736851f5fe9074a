"""One service to a journal. The drivers lock their own ports."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from controller.config import Config
from safety.errors import InputError


@contextmanager
def claim(config: Config) -> Iterator[None]:
    """The kernel frees the lock when the process dies, however it dies."""
    with ExitStack() as held:
        try:
            config.journal.path.parent.mkdir(0o750, parents=True, exist_ok=True)
            config.state_folder.mkdir(0o750, exist_ok=True)
            folder = os.open(config.state_folder, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"oxyloop is already running on {config.journal.path}: stop it first") from None
        except OSError:
            pass  # a failed disk is no reason to leave a patient without control
        yield
