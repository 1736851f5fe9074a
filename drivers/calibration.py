"""The files that `oxyloop calibrate` writes and the drivers read."""

from bisect import bisect_left
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, ValidationError

from drivers.mcp4725 import TOP_CODE
from drivers.settings import Section
from safety.errors import InputError
from safety.prescription import Prescription

MAX_BYTES = 1 << 16
POINTS_UNDER_BAND = 3

Points = tuple[tuple[float, int], ...]
"""Flows in L/min, each with the DAC code that gave it."""


def _rises(points: Points) -> Points:
    if len(points) < 2 or not all(a[0] < b[0] and 0 <= a[1] < b[1] <= TOP_CODE for a, b in pairwise(points)):
        raise ValueError("needs two or more points that rise in both flow and code")
    return points


def code_for(points: Points, flow_lpm: float) -> float:
    """Interpolated, and held at either end."""
    after = min(max(bisect_left(points, (flow_lpm,)), 1), len(points) - 1)
    (low_lpm, low_code), (high_lpm, high_code) = points[after - 1 : after + 1]
    share = min(max((flow_lpm - low_lpm) / (high_lpm - low_lpm), 0), 1)
    return low_code + share * (high_code - low_code)


class Calibration(Section):
    format: Literal[1]

    @classmethod
    def load(cls, path: Path, device: str) -> Self:
        cure = f"Run: oxyloop calibrate {device}"
        try:
            with path.open("rb") as file:
                return cls.model_validate_json(file.read(MAX_BYTES).decode("utf-8-sig", "replace"))
        except OSError as error:
            raise InputError(f"the {device} is not calibrated ({path}: {error.strerror}). {cure}") from error
        except ValidationError as error:
            first = error.errors()[0]
            cause = " ".join([*map(str, first["loc"][:1]), first["msg"]])
            raise InputError(f"{path} is damaged, or from another version ({cause}). {cure}") from error


class ValveCurve(Calibration):
    """Hysteresis gives the valve one curve as it opens and another as it closes."""

    opening: Annotated[Points, AfterValidator(_rises)]
    closing: Annotated[Points, AfterValidator(_rises)]

    @property
    def top_lpm(self) -> float:
        return self.opening[-1][0]

    def power_up_code(self, flow_lpm: float) -> int:
        """An unpowered valve is shut, so it comes up along its opening curve."""
        return round(code_for(self.opening, flow_lpm))


class OximeterCurve(Calibration):
    """SpO2 = intercept + slope x R. A line, because the usual parabolas turn back outside their range."""

    intercept: float = Field(ge=90, le=160)
    slope: float = Field(ge=-80, le=-10)
    swap_leds: bool
    led_ma: float
    lowest_percent: int
    highest_percent: int
    rms_error_points: float = Field(ge=0)
    seconds: int = Field(ge=0)

    def spo2(self, ratio: float) -> float:
        return self.intercept + self.slope * ratio

    def covers(self, prescription: Prescription) -> bool:
        needed = levels_needed(prescription)
        return self.lowest_percent <= needed[0] and needed[-1] <= self.highest_percent


def levels_needed(prescription: Prescription) -> range:
    """The band and three points below it, as the oximeter will show them."""
    low = prescription.target_low - POINTS_UNDER_BAND + prescription.spo2_offset
    return range(round(low), min(round(prescription.target_high + prescription.spo2_offset), 100) + 1)
