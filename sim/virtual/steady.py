"""The lung at a steady state, for any number of cases at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sim.virtual.blood import Blood, Values
from sim.virtual.lung import (
    DRY_GAS_MMHG,
    ML_PER_L_MMHG,
    NO_DIFFUSION_LIMIT,
    PERFUSION,
    Gases,
    compartments,
    exchange,
)
from sim.world import Array

MAX_ITERATIONS = 40
TOLERANCE = 1e-5  # of the last Newton step, in natural logarithms
NUDGE = 1e-6
LONGEST_STEP = 0.5
BATCH = 512  # keeps the arrays in the processor's cache


class Case(NamedTuple):
    """Each field is a number or a one-dimensional array."""

    fio2: Values
    shunt: Values
    """As a share of cardiac output, from 0 to 1."""
    log_sd: Values
    mean_vq: Values
    vo2_ml_min: Values = 250.0
    vco2_ml_min: Values = 200.0
    cardiac_output_lpm: Values = 5.0
    haemoglobin_g_dl: Values = 14.0
    p50_mmhg: Values = 26.8
    base_excess: Values = 0.0
    diffusion_ml_min_mmhg: Values = NO_DIFFUSION_LIMIT


class Steady(NamedTuple):
    """Arrays over the cases. NaN marks a lung that cannot supply the oxygen that its body uses."""

    sao2: Array
    pao2: Array
    paco2: Array
    ph: Array
    admixture_percent: Array
    gases: Gases


def solve(case: Case, start: Steady | None = None) -> Steady:
    """`start`, the answer for nearby cases, saves about half the time."""
    table = np.array(np.broadcast_arrays(*map(np.atleast_1d, case)), dtype=float)
    case = Case(*table)
    blood = _blood(case)
    state = _first_guess(case) if start is None else np.vstack(start.gases)
    with np.errstate(all="ignore"):  # impossible cases run off to NaN
        if start is not None:
            state = np.where(np.isnan(state), _first_guess(case), state)
        for first in range(0, table.shape[1], BATCH):
            _converge(table[:, first : first + BATCH], state[:, first : first + BATCH])
        gases = _gases(state)
        o2 = gases.venous_o2 + case.vo2_ml_min / case.cardiac_output_lpm
        co2 = gases.venous_co2 - case.vco2_ml_min / case.cardiac_output_lpm
        pao2, paco2 = np.full_like(o2, 60), np.full_like(o2, 40)
        for _ in range(MAX_ITERATIONS):
            pao2, paco2 = blood.refine(pao2, paco2, o2, co2)
        admixture = admixture_percent(case, pao2, paco2)
        return Steady(blood.sao2(o2, pao2), pao2, paco2, blood.ph(paco2), admixture, gases)


def alveolar_po2(case: Case, paco2: Values) -> Values:
    """Of the ideal alveolar gas."""
    return case.fio2 * DRY_GAS_MMHG - paco2 * (
        case.fio2 + (1 - case.fio2) * case.vo2_ml_min / case.vco2_ml_min
    )


def admixture_percent(case: Case, pao2: Values, paco2: Values) -> Values:
    """The shunt that alone would explain a blood gas. The case's shunt, log SD and mean V/Q play no part."""
    blood = _blood(case)
    shortfall = blood.contents(alveolar_po2(case, paco2), paco2)[0] - blood.contents(pao2, paco2)[0]
    return 100 * shortfall / (shortfall + case.vo2_ml_min / case.cardiac_output_lpm)


def _blood(case: Case) -> Blood:
    return Blood(case.haemoglobin_g_dl, case.p50_mmhg, case.base_excess)


def _gases(state: Array) -> Gases:
    return Gases(*np.split(state[:-2], 2), *state[-2:])


def _first_guess(case: Case) -> Array:
    blood = _blood(case)
    airing = ML_PER_L_MMHG * compartments(case.mean_vq, case.log_sd)
    stale = 4 / (4 + airing)  # how near each compartment's CO2 is to venous; blood holds 4 mL/L/mmHg
    output = case.vco2_ml_min / case.cardiac_output_lpm / (1 - case.shunt)
    venous_pco2 = output / (PERFUSION @ (airing * stale))
    po2 = np.maximum(case.fio2 * DRY_GAS_MMHG - 70 / airing, 40)
    return np.vstack([po2, venous_pco2 * stale, 0.6 * blood.capacity, blood.contents(35.0, venous_pco2)[1]])


def _converge(table: Array, state: Array) -> None:
    """Newton's method in place. A finished case is left alone, so no case depends on its neighbours."""
    pending = np.arange(table.shape[1])
    for _ in range(MAX_ITERATIONS):
        step = _newton_step(Case(*table[:, pending]), state[:, pending])
        state[:, pending] *= np.exp(step / (1 + abs(step) / LONGEST_STEP))
        pending = pending[abs(step).max(axis=0) > TOLERANCE]
        if not pending.size:
            return
    state[:, pending] = np.nan


def _newton_step(case: Case, state: Array) -> Array:
    """In logarithms. Compartments meet only in the veins, so each is eliminated as a 2 x 2 system."""
    blood, gases = _blood(case), _gases(state)
    airing = ML_PER_L_MMHG * compartments(case.mean_vq, case.log_sd)
    flow_lpm = case.cardiac_output_lpm * (1 - case.shunt)

    def at(gases: Gases) -> Array:
        return np.array(exchange(blood, gases, airing, case.fio2, case.diffusion_ml_min_mmhg / flow_lpm))

    here = at(gases)
    by_po2, by_pco2, by_o2, by_co2 = (
        (at(gases._replace(**{name: value * (1 + NUDGE)})) - here) / NUDGE
        for name, value in zip(Gases._fields, gases, strict=True)
    )
    cancel = _canceller(by_po2, by_pco2)

    def once_balanced(change: Array) -> Array:
        """What a change does to the whole lung's exchange, after each compartment has absorbed it."""
        po2, pco2 = cancel(change)
        return np.asarray(PERFUSION @ (change[2:] + by_po2[2:] * po2 + by_pco2[2:] * pco2))

    surplus = once_balanced(here) - np.array([case.vo2_ml_min, case.vco2_ml_min]) / flow_lpm
    o2, co2 = np.clip(_canceller(once_balanced(by_o2), once_balanced(by_co2))(surplus), -0.3, 0.3)
    return np.vstack([*cancel(here[:2] + by_o2[:2] * o2 + by_co2[:2] * co2), o2, co2])


def _canceller(a: Array, b: Array) -> Callable[[Array], tuple[Array, Array]]:
    """Cramer's rule for x a + y b + c = 0, on the first two rows of each."""
    determinant = a[0] * b[1] - a[1] * b[0]
    return lambda c: ((c[1] * b[0] - c[0] * b[1]) / determinant, (c[0] * a[1] - c[1] * a[0]) / determinant)
