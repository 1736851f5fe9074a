"""What the clinician ordered. An unsafe prescription cannot be constructed."""

from dataclasses import dataclass
from typing import Any, ClassVar

from safety.errors import InputError
from safety.reading import number_within

LOWEST_TARGET_PERCENT = 85  # below it, a reading in the band would be an emergency under S5
HIGHEST_TARGET_PERCENT = 98
NARROWEST_BAND_POINTS = 2
LOWEST_FLOW_LPM = 0.1  # oxygen is never off
HIGHEST_FLOW_LPM = 15
LARGEST_OFFSET_POINTS = 5


@dataclass(frozen=True, slots=True)
class Prescription:
    """Targets are SpO2 in percent, and flows are in L/min."""

    target_low: float
    target_high: float
    prescribed_flow: float
    min_flow: float
    max_flow: float
    co2_retainer: bool = True
    spo2_offset: float = 0.0
    """Points by which this oximeter reads above a blood gas. It is taken off every reading."""
    resting_max_flow: float | None = None
    """The most flow at rest while SpO2 is not under the band."""

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    def __post_init__(self) -> None:
        self._require("target_low", LOWEST_TARGET_PERCENT, HIGHEST_TARGET_PERCENT - NARROWEST_BAND_POINTS)
        self._require(
            "target_high",
            self.target_low + NARROWEST_BAND_POINTS,
            HIGHEST_TARGET_PERCENT,
            f" (at least {NARROWEST_BAND_POINTS} over target_low)",
        )
        self._require("min_flow", LOWEST_FLOW_LPM, HIGHEST_FLOW_LPM, " (oxygen is never off)")
        self._require("max_flow", self.min_flow, HIGHEST_FLOW_LPM, " (no less than min_flow)")
        self._require("prescribed_flow", self.min_flow, self.max_flow, " (min_flow to max_flow)")
        self._require("spo2_offset", -LARGEST_OFFSET_POINTS, LARGEST_OFFSET_POINTS)
        if self.resting_max_flow is not None:
            self._require(
                "resting_max_flow", self.prescribed_flow, self.max_flow, " (prescribed_flow to max_flow)"
            )
        if not isinstance(self.co2_retainer, bool):
            raise InputError(f"co2_retainer must be true or false, not {self.co2_retainer!r}")

    def _require(self, name: str, lowest: float, highest: float, why: str = "") -> None:
        value = getattr(self, name)
        if number_within(value, lowest, highest) is None:
            raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}{why}, not {value!r}")

    @property
    def severe_below(self) -> float:
        """SpO2 under this is an emergency (S5)."""
        return max(self.target_low - 3, LOWEST_TARGET_PERCENT)

    @property
    def excess_above(self) -> float:
        """SpO2 over this never justifies a raised flow (S4)."""
        return self.target_high + 2

    @property
    def raised_above(self) -> float:
        """Flow over this is raised enough to hide a decline (S6, S10)."""
        return self.prescribed_flow + 1
