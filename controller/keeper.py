"""The service's slow chores, in a thread of their own: reloads, state files and opening the socket."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from controller.accepted import save_accepted
from controller.channel import Server
from controller.config import RELOADABLE, Config, load_for_service
from controller.files import write_atomically
from controller.logs import log
from controller.status import Board
from safety.errors import InputError

RETRY_S = 5.0
FINISH_S = 1.0


class Need(BaseModel):
    format: Literal[1] = 1
    hours_lpm: list[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = []


class Keeper:
    """The loop only reads and sets attributes here, so it waits for none of this."""

    def __init__(self, config_path: Path, config: Config, refusal: str | None, board: Board) -> None:
        self.config = config
        """The last one accepted."""
        self.refusal = refusal
        """Why the file, as last read, is not wholly in force."""
        self._config_path, self._board = config_path, board
        self._need_path = config.state_folder / "need.json"
        self.need_history = self._saved_need = self._load_need()
        self._saved_config: Config | None = None
        self._server: Server | None = None
        self._failures: dict[str, str] = {}
        self._reload_wanted = self._finishing = False
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="keeper", daemon=True)
        self._thread.start()

    @property
    def problems(self) -> list[str]:
        return [*filter(None, [self.refusal]), *self._failures.copy().values()]

    def reload(self) -> None:
        self._reload_wanted = True
        self._wake.set()

    def finish(self) -> None:
        """After this, `config` is final."""
        self._finishing = True
        self._wake.set()
        self._thread.join(FINISH_S)

    def _work(self) -> None:
        while True:
            self._wake.clear()
            finishing = self._finishing
            self._attempt(f"listen on {self.config.socket_path}", self._listen)
            self._attempt("keep the accepted config", lambda: self._save_config(self.config))
            self._attempt("keep the history of oxygen need", self._save_need)
            if finishing:
                break
            if self._reload_wanted:
                self._reload_wanted = False
                self._attempt("reload", self._reload)
            self._wake.wait(RETRY_S)
        if self._server:
            self._server.close()

    def _attempt(self, chore: str, do: Callable[[], None]) -> None:
        try:
            do()
            self._failures.pop(chore, None)
        except Exception as error:  # whatever it was, the other chores must go on
            self._failures[chore] = f"cannot {chore}: {error}"

    def _reload(self) -> None:
        try:
            new = load_for_service(self._config_path)
            config = self.config.model_copy(update={key: getattr(new, key) for key in RELOADABLE})
            config.require_safeguards()
        except InputError as error:
            self.refusal = f"the last accepted config stays in force: {error}"
            log.error("reload_refused", cause=str(error))
            return
        # Written first, so that no crash can forget a prescription that has been acted on.
        self._attempt("keep the accepted config", lambda: self._save_config(config))
        if not self._finishing:
            waiting = [key for key, value in new if value != getattr(config, key)]
            self.config = config
            self.refusal = f"restart to apply the change to {', '.join(waiting)}" if waiting else None
            log.info("reloaded")

    def _save_config(self, config: Config) -> None:
        if config != self._saved_config:
            self._saved_config = None
            save_accepted(self._config_path, config)
            self._saved_config = config

    def _load_need(self) -> list[float]:
        try:
            return Need.model_validate_json(self._need_path.read_bytes()).hours_lpm
        except (OSError, ValidationError) as error:
            if not isinstance(error, FileNotFoundError):
                log.warning("need_history_lost", path=str(self._need_path))
            return []

    def _save_need(self) -> None:
        if (history := self.need_history) != self._saved_need:
            self._need_path.parent.mkdir(0o750, parents=True, exist_ok=True)
            write_atomically(self._need_path, Need(hours_lpm=history).model_dump_json().encode())
            self._saved_need = history

    def _listen(self) -> None:
        self._server = self._server or Server(self.config.socket_path, self._board)
