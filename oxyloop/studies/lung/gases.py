"""What can be measured of a lung, how well, and the inputs that a regressor gets from it."""

from typing import NamedTuple

import numpy as np

from oxyloop.studies.harness.roots import bisect
from sim.virtual.blood import Blood
from sim.virtual.lung import AIR
from sim.virtual.steady import Case, admixture_percent, solve
from sim.world import Array

TYPICAL = Case(AIR, 0, 0, 0)
ONE_POINT_INPUTS = 10
BASE_EXCESS_LIMITS = -16.0, 30.0


class Measured(NamedTuple):
    """Arrays over patients. Pressures are in mmHg, and the second gas is on more oxygen."""

    fio2: Array
    pao2: Array
    paco2: Array
    ph: Array
    second_fio2: Array
    second_pao2: Array
    second_paco2: Array
    haemoglobin_g_dl: Array
    # These four are NaN where they were not measured.
    p50_mmhg: Array
    cardiac_output_lpm: Array
    vo2_ml_min: Array
    vco2_ml_min: Array


OPTIONAL = Measured._fields[-4:]
# Standard deviations, as (fixed, share of the value). They are assumptions, which the report lists.
ERRORS = {
    "fio2": (0.005, 0),
    "pao2": (0, 0.02),
    "paco2": (0, 0.025),
    "ph": (0.01, 0),
    "haemoglobin_g_dl": (0.2, 0),
    "p50_mmhg": (0.5, 0),
    "cardiac_output_lpm": (0, 0.1),
    "vo2_ml_min": (0, 0.05),
    "vco2_ml_min": (0, 0.05),
}
ERRORS_IN_WORDS = (
    "Assumed errors (one SD): FiO2 0.005 and none on air, PaO2 2 %, PaCO2 2.5 %, pH 0.01, haemoglobin 0.2 "
    "g/dL, P50 0.5 mmHg, cardiac output 10 %, VO2 and VCO2 5 %."
)


def measure(case: Case, second_fio2: Array) -> Measured:
    """Without error."""
    first = solve(case)
    second = solve(case._replace(fio2=second_fio2), first)
    body = (getattr(case, name) for name in Measured._fields[-5:])
    return Measured(
        case.fio2, first.pao2, first.paco2, first.ph, second_fio2, second.pao2, second.paco2, *body
    )


def error_sd(name: str, values: Array) -> Array:
    fixed, share = ERRORS[name.removeprefix("second_")]
    return np.where((name == "fio2") & (values == AIR), 0, fixed + share * values)


def with_error(exact: Measured, random: np.random.Generator) -> Measured:
    return Measured(
        *(random.normal(values, error_sd(name, values)) for name, values in exact._asdict().items())
    )


def body_of(measured: Measured) -> Case:
    """The case at the first gas, but for its lung. What was not measured is taken to be typical."""
    p50, output = (
        np.nan_to_num(getattr(measured, name), nan=getattr(TYPICAL, name)) for name in OPTIONAL[:2]
    )
    quotient = TYPICAL.vco2_ml_min / TYPICAL.vo2_ml_min
    vo2, vco2, haemoglobin = measured.vo2_ml_min, measured.vco2_ml_min, measured.haemoglobin_g_dl
    vo2 = np.nan_to_num(np.where(np.isnan(vo2), vco2 / quotient, vo2), nan=TYPICAL.vo2_ml_min)
    vco2 = np.where(np.isnan(vco2), quotient * vo2, vco2)
    # Analysers differ in their formula for base excess, so it comes from the simulator's own blood.
    base_excess = bisect(
        lambda excess: Blood(haemoglobin, p50, excess).ph(measured.paco2) - measured.ph,
        BASE_EXCESS_LIMITS,
        len(vo2),
        halvings=16,
    )
    return Case(measured.fio2, 0, 0, 0, vo2, vco2, output, haemoglobin, p50, base_excess)


def inputs(measured: Measured) -> Array:
    """The publication's ten from one gas, then its three changes to the second."""
    body = body_of(measured)
    blood = Blood(body.haemoglobin_g_dl, body.p50_mmhg, body.base_excess)
    first, second = (
        np.array(
            [admixture_percent(body._replace(fio2=fio2), o2, co2), blood.contents(o2, co2)[2], o2 / fio2]
        )
        for fio2, o2, co2 in (measured[:3], measured[4:7])
    )
    return np.column_stack(
        [
            body.vco2_ml_min / body.cardiac_output_lpm,
            body.vo2_ml_min / body.cardiac_output_lpm,
            body.p50_mmhg,
            body.base_excess,
            body.haemoglobin_g_dl,
            measured.fio2,
            measured.ph,
            np.log(measured.paco2),
            np.log(measured.pao2),
            first[0],
            *(second - first),
        ]
    )
