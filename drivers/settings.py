"""The config's sections for devices. Importing this loads no driver."""

import os
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PortSettings(Section):
    port: str = Field(pattern=r"^[^\x00]+$")
    """Best under /dev/serial/by-id or by-path, where a name outlasts replugging."""
    baud: int | None = Field(None, ge=1200, le=1_000_000)
    """Only for a device that has been changed from its maker's default."""


class SerialOximeterSettings(PortSettings):
    driver: Literal["nonin", "contec5", "contec9", "berrymed"]
    format: Literal[2, 7] | None = None

    @model_validator(mode="after")
    def _only_nonin_has_formats(self) -> Self:
        if self.format is not None and self.driver != "nonin":
            raise ValueError('format applies only to driver = "nonin"')
        return self

    @property
    def protocol(self) -> str:
        return f"nonin{self.format or 2}" if self.driver == "nonin" else self.driver


class AlicatSettings(PortSettings):
    driver: Literal["alicat", "basis2"]
    unit_id: str = Field("A", pattern="^[A-Z]$")


class PuritySettings(PortSettings):
    driver: Literal["gasboard"] = "gasboard"
    """The OCS-3F speaks the same protocol."""


OximeterSettings = Annotated[SerialOximeterSettings, Field(discriminator="driver")]
ValveSettings = Annotated[AlicatSettings, Field(discriminator="driver")]


class Hardware(Section):
    oximeter: OximeterSettings
    valve: ValveSettings
    purity: PuritySettings | None = None

    @model_validator(mode="after")
    def _one_device_a_port(self) -> Self:
        devices = (self.oximeter, self.valve, self.purity)
        ports = [os.path.realpath(device.port) for device in devices if isinstance(device, PortSettings)]
        for port in ports:
            if ports.count(port) > 1 and os.access(port, os.F_OK):
                raise ValueError(f"two devices have the port {port}")
        return self
