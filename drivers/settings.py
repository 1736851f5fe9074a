"""The config's sections for devices. Importing this loads no driver."""

import os
from pathlib import Path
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


class I2cSettings(Section):
    bus: Annotated[int, Field(ge=0, strict=True)] | Annotated[str, Field(pattern=r"^/[^\x00]+$")] = 1
    """The N of /dev/i2c-N, or a path. A software bus is the cure for a chip that stretches the clock."""

    @property
    def bus_path(self) -> str:
        return self.bus if isinstance(self.bus, str) else f"/dev/i2c-{self.bus}"


class Max30102Settings(I2cSettings):
    driver: Literal["max30102"]
    calibration: Path = Path("/var/lib/oxyloop/max30102.json")
    led_ma: float = Field(7.2, ge=0.2, le=51)
    swap_leds: bool = False
    """For clones. A calibration measures the order of the LEDs, and then overrides this."""


class ProportionalSettings(I2cSettings):
    """An MCP4725 that drives a proportional valve, and an SFM4300 on the same bus."""

    driver: Literal["mcp4725"]
    calibration: Path = Path("/var/lib/oxyloop/valve.json")
    address: int = Field(0x60, ge=0x60, le=0x67)
    meter_address: int = Field(0x2A, ge=0x28, le=0x2E)


GpioLine = Annotated[int, Field(ge=0, le=511, strict=True)]


class GpioSettings(Section):
    """On a Raspberry Pi a line's number is its BCM number, not its place on the header."""

    buzzer: GpioLine | None = None
    button: GpioLine | None = None
    heartbeat: GpioLine | None = None
    chip: str | None = Field(default=None, pattern=r"^/[^\x00]+$")
    """Only for another board. A Pi's chip is found by its label."""

    @model_validator(mode="after")
    def _one_job_a_line(self) -> Self:
        lines = [line for line in (self.buzzer, self.button, self.heartbeat) if line is not None]
        if len(set(lines)) < len(lines):
            raise ValueError("buzzer, button and heartbeat each need a line of their own")
        return self


OximeterSettings = Annotated[SerialOximeterSettings | Max30102Settings, Field(discriminator="driver")]
ValveSettings = Annotated[AlicatSettings | ProportionalSettings, Field(discriminator="driver")]


class Hardware(Section):
    oximeter: OximeterSettings
    valve: ValveSettings
    purity: PuritySettings | None = None
    gpio: GpioSettings | None = None

    @model_validator(mode="after")
    def _one_device_a_port(self) -> Self:
        devices = (self.oximeter, self.valve, self.purity)
        ports = [os.path.realpath(device.port) for device in devices if isinstance(device, PortSettings)]
        for port in ports:
            if ports.count(port) > 1 and os.access(port, os.F_OK):
                raise ValueError(f"two devices have the port {port}")
        return self
