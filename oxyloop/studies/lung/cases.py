"""Lungs drawn at random and solved by the simulator: the publication's, and those met in practice."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oxyloop.studies.harness.findings import Advance
from oxyloop.studies.harness.roots import bisect
from oxyloop.studies.harness.splits import Column
from oxyloop.studies.lung.gases import OPTIONAL, TYPICAL, Measured, measure, with_error
from sim.virtual.lung import AIR
from sim.virtual.steady import Case, solve
from sim.world import Array

Ranges = dict[str, tuple[float, float]]

TARGETS = "shunt", "log_sd", "mean_vq"
CANDIDATES = 2048
HALVINGS = 8
LIVING_PACO2 = 15, 100
FIRST_SAO2, FIO2_STEP = 90, 0.10
ACUTE_LUNGS: Ranges = {
    "shunt": (0.055, 0.366),
    "log_sd": (0.27, 2.2),
    "mean_vq": (0.089, 1.7),
    "fio2": (AIR, 0.9),
}
HOME_LUNGS: Ranges = {"shunt": (0, 0.1), "log_sd": (0.27, 1.9), "mean_vq": (0.15, 1.7), "fio2": (AIR, 0.35)}
PUBLISHED_BODIES: Ranges = {
    "vco2_ml_min": (190, 225),
    "vo2_ml_min": (189, 375),
    "haemoglobin_g_dl": (6, 17.5),
    "p50_mmhg": (20, 32.8),
    "base_excess": (-9, 10),
    "cardiac_output_lpm": (4.2, 6.5),
}
BODIES = PUBLISHED_BODIES | {
    "vo2_ml_min": (160, 375),
    "haemoglobin_g_dl": (6, 20),
    "base_excess": (-9, 15),
    "cardiac_output_lpm": (3.2, 7.5),
}
QUOTIENTS = 0.7, 0.95
FIO2_STEPS = 0.03, 0.4
UNKNOWN_P50_SD = 1.2
# Every case for the estimator lies within these, so a patient outside them is refused.
TRAINED: Ranges = BODIES | {
    "fio2": (AIR, 0.9),
    "second_fio2": (AIR + FIO2_STEPS[0], 1),
    "pao2": (38, 110),
    "second_pao2": (40, 300),
    "paco2": (22, 85),
    "second_paco2": (22, 95),
    "ph": (7.15, 7.6),
    "vco2_ml_min": (115, 350),
}


class Cases(NamedTuple):
    lungs: Array
    """A column for each of TARGETS."""
    measured: Measured
    home: Column


def published_cases(count: int, random: np.random.Generator, advance: Advance) -> Cases:
    """Each is first on the FiO2 that gives an SaO2 of 90 %, then on 0.10 more. There is no error."""

    def batch() -> Array:
        case = _draw(ACUTE_LUNGS | PUBLISHED_BODIES, random)
        low, high = ACUTE_LUNGS["fio2"]
        richest = solve(case._replace(fio2=high))
        on_air = solve(case._replace(fio2=low), richest).sao2
        fits = (
            (richest.sao2 > FIRST_SAO2)
            & ~(on_air > FIRST_SAO2)
            & (richest.paco2 > LIVING_PACO2[0])
            & (richest.paco2 < LIVING_PACO2[1])
        )
        case = Case(*(column[fits] for column in np.broadcast_arrays(*case)))
        fio2 = _first_fio2(case)
        measured = measure(case._replace(fio2=fio2), fio2 + FIO2_STEP)
        return _rows(case, measured, home=False)[np.isfinite(measured).all(axis=0)]

    return _collect(batch, count, advance)


def limits(home_only: bool) -> tuple[Array, Array]:
    """The lowest and highest of TARGETS."""
    highest = HOME_LUNGS if home_only else ACUTE_LUNGS
    return np.array([HOME_LUNGS[name][0] for name in TARGETS]), np.array(
        [highest[name][1] for name in TARGETS]
    )


def practical_cases(count: int, home_only: bool, random: np.random.Generator, advance: Advance) -> Cases:
    """Home and acute lungs on any two FiO2s, measured with error and often only in part."""

    def some(home: bool) -> Array:
        case = _draw((HOME_LUNGS if home else ACUTE_LUNGS) | BODIES, random)
        unknown = (random.random((len(OPTIONAL), CANDIDATES)) < 0.4) | (random.random(CANDIDATES) < 0.4)
        case = case._replace(
            fio2=np.where(random.random(CANDIDATES) < (0.6 if home else 0.1), AIR, case.fio2),
            vco2_ml_min=case.vo2_ml_min * random.uniform(*QUOTIENTS, CANDIDATES),
            # An unusual P50 is rare among those in whom nobody thought to measure it.
            p50_mmhg=np.where(
                unknown[0], random.normal(TYPICAL.p50_mmhg, UNKNOWN_P50_SD, CANDIDATES), case.p50_mmhg
            ),
        )
        measured = with_error(measure(case, case.fio2 + _log_uniform(FIO2_STEPS, random)), random)
        inside = [(v >= TRAINED[name][0]) & (v <= TRAINED[name][1]) for name, v in measured._asdict().items()]
        for name, missing in zip(OPTIONAL, unknown, strict=True):
            getattr(measured, name)[missing] = np.nan
        return _rows(case, measured, home)[np.all(inside, axis=0)]

    return _collect(lambda: random.permutation(np.vstack([some(True), some(home_only)])), count, advance)


def _first_fio2(case: Case) -> Array:
    steady = None

    def surplus(fio2: Array) -> Array:
        nonlocal steady
        steady = solve(case._replace(fio2=fio2), steady)
        return steady.sao2 - FIRST_SAO2

    return bisect(surplus, ACUTE_LUNGS["fio2"], len(case.shunt), HALVINGS)


def _draw(ranges: Ranges, random: np.random.Generator) -> Case:
    drawn = {name: random.uniform(*ends, CANDIDATES) for name, ends in ranges.items()}
    return Case(**drawn | {"mean_vq": _log_uniform(ranges["mean_vq"], random)})


def _log_uniform(ends: tuple[float, float], random: np.random.Generator) -> Array:
    return np.exp(random.uniform(np.log(ends[0]), np.log(ends[1]), CANDIDATES))


def _rows(case: Case, measured: Measured, home: bool) -> Array:
    return np.column_stack(
        [*(getattr(case, name) for name in TARGETS), *measured, np.full(len(case.shunt), home)]
    )


def _collect(batch: Callable[[], Array], count: int, advance: Advance) -> Cases:
    parts, missing = [], count
    while missing:
        parts.append(batch()[:missing])
        missing -= len(parts[-1])
        advance(len(parts[-1]) / count)
    rows = np.vstack(parts)
    return Cases(rows[:, : len(TARGETS)], Measured(*rows[:, len(TARGETS) : -1].T), rows[:, -1] == 1)
