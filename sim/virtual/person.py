"""Everything that makes one virtual patient differ from the next. The defaults are a typical COPD patient."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from types import SimpleNamespace
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field

from safety.prescription import Prescription


def _within(lowest: float, highest: float) -> Any:
    return Field(ge=lowest, le=highest, strict=True)


@dataclass(frozen=True)
class Person:
    """Figures are for sitting awake. The bounds are checked when a patient file is read."""

    name: str = "patient"

    # Gas exchange
    shunt: Annotated[float, _within(0, 0.5)] = 0.025
    log_sd: Annotated[float, _within(0.1, 2.5)] = 1.35
    mean_vq: Annotated[float, _within(0.05, 3)] = 0.48
    diffusion_ml_min_mmhg: Annotated[float, _within(3, 200)] = 30.0
    vo2_ml_min: Annotated[float, _within(100, 500)] = 240.0
    vco2_ml_min: Annotated[float, _within(80, 500)] = 195.0
    cardiac_output_lpm: Annotated[float, _within(2.5, 10)] = 5.0
    haemoglobin_g_dl: Annotated[float, _within(5, 22)] = 14.0
    p50_mmhg: Annotated[float, _within(15, 40)] = 26.8
    base_excess: Annotated[float, _within(-15, 20)] = 1.0

    # Stores, which set how fast saturation moves. The last two are in litres of blood that hold as much.
    lung_volume_l: Annotated[float, _within(1, 10)] = 4.0
    o2_store_l: Annotated[float, _within(1, 20)] = 4.0
    co2_store_l: Annotated[float, _within(5, 50)] = 15.0

    # Breathing
    breaths_per_min: Annotated[float, _within(6, 40)] = 18.0
    dead_space: Annotated[float, _within(0.1, 0.6)] = 0.33
    inspiratory_share: Annotated[float, _within(0.2, 0.55)] = 0.33
    mouth_effect: Annotated[float, _within(-0.8, 0.5)] = -0.2  # on the oxygen caught, with the mouth open
    wander: Annotated[float, _within(0, 0.2)] = 0.07  # standard deviation of ventilation, as a share
    co2_response: Annotated[float, _within(0, 0.1)] = 0.03  # share of ventilation for each mmHg
    hypoxic_response: Annotated[float, _within(0, 0.05)] = 0.008  # and for each point of saturation
    sleep_fall: Annotated[float, _within(0, 0.5)] = 0.2
    rem_fall: Annotated[float, _within(0, 0.7)] = 0.38

    # Exertion: a walk is an effort of 1
    walk_vo2_ratio: Annotated[float, _within(1, 5)] = 2.3
    output_per_vo2: Annotated[float, _within(2, 8)] = 5.5  # L/min of blood for each L/min of oxygen
    ventilation_response: Annotated[float, _within(0.3, 1.5)] = 0.9  # 1 keeps pace with CO2 output
    vo2_lag_s: Annotated[float, _within(2, 200)] = 30.0
    output_lag_s: Annotated[float, _within(2, 200)] = 25.0
    ventilation_lag_s: Annotated[float, _within(2, 200)] = 60.0

    # Pulse
    pulse_bpm: Annotated[float, _within(35, 140)] = 80.0
    walk_pulse_bpm: Annotated[float, _within(0, 80)] = 28.0  # the rise
    pulse_lag_s: Annotated[float, _within(2, 200)] = 25.0
    beat_variation_ms: Annotated[float, _within(0, 300)] = 25.0  # over 100 in atrial fibrillation

    # Oximeter
    delay_s: Annotated[float, _within(0, 90)] = 20.0  # from lung to finger; shorter as cardiac output rises
    averaging_s: Annotated[float, _within(1, 30)] = 8.0
    noise_points: Annotated[float, _within(0, 3)] = 0.4
    bias_points: Annotated[float, _within(-10, 10)] = 0.0
    skin_points: Annotated[float, _within(0, 6)] = (
        0.0  # more over-reading at 90 %, growing as saturation falls
    )
    ppg_amplitude: Annotated[float, _within(0.01, 0.9)] = 0.5
    signal_steadiness: Annotated[float, _within(-2, 10)] = 0.0  # 10 is never disturbed by movement

    # Oxygen supply
    valve_lag_s: Annotated[float, _within(0.01, 10)] = 0.6
    valve_dead_band_lpm: Annotated[float, _within(0, 1)] = 0.05  # shut below this
    valve_hysteresis_lpm: Annotated[float, _within(0, 1)] = 0.04
    purity_percent: Annotated[float, _within(70, 100)] = 94.5  # up to 2 L/min
    purity_droop_points: Annotated[float, _within(0, 25)] = 4.0  # lost by 5 L/min

    # Prescription
    prescribed_flow: Annotated[float, _within(0, 15)] = 2.0
    min_flow: Annotated[float, _within(0, 15)] = 0.5
    max_flow: Annotated[float, _within(0, 15)] = 5.0
    target_low: Annotated[float, _within(0, 100)] = 88.0
    target_high: Annotated[float, _within(0, 100)] = 92.0
    co2_retainer: bool = True

    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}

    @property
    def prescription(self) -> Prescription:
        limits = self.prescribed_flow, self.min_flow, self.max_flow
        return Prescription(self.target_low, self.target_high, *limits, co2_retainer=self.co2_retainer)


def stack(people: Sequence[Person]) -> Person:
    """A stand-in whose every field is an array over the people."""
    names = [field.name for field in fields(Person)]
    return as_people({name: np.array([getattr(person, name) for person in people]) for name in names})


def as_people(columns: dict[str, Any]) -> Person:
    return cast(Person, SimpleNamespace(**(vars(Person()) | columns)))
