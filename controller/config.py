"""The service's config file."""

import os
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, field_validator

from controller.files import load_toml
from controller.journal.settings import JournalSettings
from drivers.settings import Hardware, Section
from safety.errors import InputError
from safety.prescription import Prescription

DEFAULT_CONFIG = Path("/etc/oxyloop/config.toml")
RELOADABLE = ("prescription", "bypass")
Model = TypeVar("Model", bound=BaseModel)


class BypassSettings(Section):
    flow: float = Field(gt=0, strict=True)
    """What someone has set the bypass's own flow meter to, in L/min. No software can read it."""


class ForecastSettings(Section):
    enabled: bool = True
    model: Path | None = None
    """A folder written by `oxyloop train`, in place of the shipped model."""


class Config(Hardware):
    bench: bool = False
    socket: Path | None = None
    prescription: Prescription
    bypass: BypassSettings | None = None
    forecast: ForecastSettings = ForecastSettings()
    journal: JournalSettings = JournalSettings()

    @field_validator("prescription", mode="before")
    @classmethod
    def _true_is_not_one_litre(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, dict) else ():
            if isinstance(value, bool) and key != "co2_retainer":
                raise ValueError(f"{key} cannot be true or false")
        return values

    @property
    def socket_path(self) -> Path:
        return self.socket or Path(f"{self.journal.path}.sock")

    @property
    def state_folder(self) -> Path:
        return Path(f"{self.journal.path}.state")

    @property
    def bypass_mismatched(self) -> bool:
        return self.bypass is not None and self.bypass.flow != self.prescription.prescribed_flow

    def require_safeguards(self) -> None:
        """Off the bench, a patient must be able to hear an alarm and to outlive this program."""
        needed = {
            "gpio.buzzer": self.gpio and self.gpio.buzzer,
            "gpio.heartbeat": self.gpio and self.gpio.heartbeat,
            "bypass.flow": self.bypass,
        }
        missing = [key for key, value in needed.items() if value is None]
        if missing and not self.bench:
            raise InputError(
                f"a patient needs a buzzer and a bypass, and the config lacks {', '.join(missing)}. "
                "With no patient connected, set bench = true, above every [section]"
            )


def load_config(path: Path) -> Config:
    """Relative paths in it start from its own folder."""
    config = _anchored(load_toml(path, Config), path.absolute().parent)
    journal = os.path.realpath(config.journal.path)  # Path.resolve raises on a loop of links
    if journal == os.path.realpath(path) or os.path.isdir(journal):  # noqa: PTH112
        raise InputError(f"{path}: journal.path must name a file of its own, not {config.journal.path}")
    return config


def load_for_service(path: Path) -> Config:
    config = load_config(path)
    config.require_safeguards()
    return config


def _anchored(model: Model, folder: Path) -> Model:
    changes: dict[str, object] = {}
    for key, value in model:
        if isinstance(value, BaseModel):
            changes[key] = _anchored(value, folder)
        elif isinstance(value, Path) or key == "port":
            if "\0" in str(value):
                raise InputError(f"{key} has a null character in it")
            changes[key] = type(value)(folder / os.path.expanduser(value))  # noqa: PTH111
    return model.model_copy(update=changes)
