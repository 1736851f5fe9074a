"""Cohorts drawn from a seed. Like a clinic, it screens candidates and takes those who fit."""

from collections.abc import Iterable

import numpy as np

from safety.errors import InputError
from sim.virtual.body import at_rest
from sim.virtual.lung import ML_PER_L_MMHG, PERFUSION, compartments
from sim.virtual.person import Person, as_people
from sim.world import Array

Ranges = dict[str, tuple[float, float]]

RESTING_SAO2 = 90.0, 92.0
FLOWS_LPM = 1.0, 1.0, 1.0, 1.5, 1.5, 2.0, 2.0, 2.5, 3.0
CANDIDATES = 12  # for each place, in each round

EVERYONE: Ranges = {
    "vo2_ml_min": (190, 290),
    "cardiac_output_lpm": (4.2, 6.5),
    "haemoglobin_g_dl": (11.5, 16.5),
    "p50_mmhg": (25.5, 29),
    "co2_store_l": (12, 22),
    "breaths_per_min": (14, 24),
    "dead_space": (0.25, 0.4),
    "inspiratory_share": (0.28, 0.42),
    "mouth_effect": (-0.45, 0.2),
    "wander": (0.04, 0.12),
    "co2_response": (0.015, 0.05),
    "hypoxic_response": (0.003, 0.012),
    "sleep_fall": (0.12, 0.3),
    "rem_fall": (0.3, 0.52),
    "walk_vo2_ratio": (1.6, 3.1),
    "output_per_vo2": (5, 7),
    "ventilation_response": (0.7, 1.15),
    "vo2_lag_s": (10, 35),
    "output_lag_s": (15, 45),
    "ventilation_lag_s": (35, 85),
    "pulse_bpm": (62, 94),
    "walk_pulse_bpm": (18, 40),
    "pulse_lag_s": (12, 45),
    "beat_variation_ms": (12, 45),
    "averaging_s": (2, 16),
    "noise_points": (0.2, 0.6),
    "ppg_amplitude": (0.25, 0.7),
    "signal_steadiness": (-0.3, 0.4),
    "valve_lag_s": (0.2, 1.5),
    "valve_dead_band_lpm": (0, 0.2),
    "valve_hysteresis_lpm": (0, 0.1),
    "purity_percent": (93, 95.5),
    "purity_droop_points": (2, 7),
}
_COPD: Ranges = {
    "paco2": (36, 45),
    "shunt": (0.01, 0.04),
    "log_sd": (0.8, 1.5),
    "diffusion_ml_min_mmhg": (16, 45),
    "lung_volume_l": (2.5, 8.5),
    "o2_store_l": (1.5, 9),
    "delay_s": (12, 42),
}
KINDS: dict[str, Ranges] = {
    "copd": _COPD,
    "retainer": _COPD
    | {
        "paco2": (47, 62),
        "log_sd": (0.8, 1.3),
        "co2_response": (0.004, 0.015),
        "hypoxic_response": (0.008, 0.035),
    },
    "fibrosis": {
        "paco2": (33, 42),
        "shunt": (0.02, 0.04),
        "log_sd": (0.7, 1.35),
        "diffusion_ml_min_mmhg": (9, 19),
        "lung_volume_l": (1.5, 2.8),
        "o2_store_l": (1.2, 5),
        "delay_s": (12, 35),
        "breaths_per_min": (20, 30),
        "ventilation_response": (0.95, 1.3),
        "walk_vo2_ratio": (1.6, 2.5),
    },
    "heart_failure": {
        "paco2": (32, 42),
        "shunt": (0.03, 0.1),
        "log_sd": (0.7, 1.3),
        "diffusion_ml_min_mmhg": (14, 30),
        "lung_volume_l": (2, 4),
        "o2_store_l": (3.5, 7),
        "delay_s": (20, 45),
        "cardiac_output_lpm": (3.2, 4.5),
        "output_per_vo2": (3.5, 5.5),
        "output_lag_s": (30, 70),
        "walk_vo2_ratio": (1.7, 2.7),
        "ventilation_response": (1, 1.3),
        "walk_pulse_bpm": (10, 30),
    },
}
MIXED = "copd", "retainer", "fibrosis", "copd", "heart_failure"
COHORTS = *KINDS, "mixed"
MINORITIES: tuple[tuple[float, Ranges], ...] = (
    (0.2, {"walk_pulse_bpm": (3, 12)}),  # beta blockers or a pacemaker
    (0.15, {"beat_variation_ms": (100, 220)}),  # atrial fibrillation
    (0.2, {"skin_points": (0.3, 2.7)}),  # dark skin
    (0.15, {"o2_store_l": (10, 18)}),  # those who take ten minutes or more to settle
)
DEVICE_BIAS_SD_POINTS = 0.6


def draw_cohort(kind: str, count: int, seed: int) -> list[Person]:
    """The first patients of a large cohort are those of a small one."""
    if kind not in COHORTS:
        raise InputError(f"there is no cohort {kind!r}: choose from {', '.join(COHORTS)}")
    kinds = [MIXED[index % len(MIXED)] if kind == "mixed" else kind for index in range(count)]
    dice = [np.random.default_rng([seed, index, COHORTS.index(kind)]) for index in range(count)]
    ranges = [_ranges(kind, rng) for kind, rng in zip(kinds, dice, strict=True)]
    people: dict[int, Person] = {}
    while places := [index for index in range(count) if index not in people]:
        drawn = _join(_candidates(ranges[index], dice[index]) for index in places)
        lowest, highest = np.repeat([ranges[index]["paco2"] for index in places], CANDIDATES, axis=0).T
        rest = at_rest(as_people(drawn))
        fits = (rest.sao2 >= RESTING_SAO2[0]) & (rest.sao2 <= RESTING_SAO2[1])
        for row in np.flatnonzero(fits & (rest.paco2 >= lowest) & (rest.paco2 <= highest)):
            index = places[row // CANDIDATES]
            if index not in people:
                values = {name: column[row].item() for name, column in drawn.items()}
                name = f"{kinds[index]}-{index + 1}"
                people[index] = Person(name, co2_retainer=kinds[index] == "retainer", **values)
    return [people[index] for index in range(count)]


def _ranges(kind: str, rng: np.random.Generator) -> Ranges:
    flow_lpm = rng.choice(FLOWS_LPM)
    ranges = EVERYONE | KINDS[kind] | {"skin_points": (0, 0), "prescribed_flow": (flow_lpm, flow_lpm)}
    for share, special in MINORITIES:
        if rng.random() < share:
            ranges |= special
    return ranges


def _candidates(ranges: Ranges, rng: np.random.Generator) -> dict[str, Array]:
    low, high = np.array(list(ranges.values())).T[..., None]
    drawn = dict(zip(ranges, rng.uniform(low, high, (len(ranges), CANDIDATES)), strict=True))
    paco2 = drawn.pop("paco2")
    drawn["vco2_ml_min"] = drawn["vo2_ml_min"] * rng.uniform(0.76, 0.88, CANDIDATES)
    drawn["base_excess"] = 0.4 * (paco2 - 40) + rng.normal(0, 1, CANDIDATES)  # the kidneys have caught up
    drawn["bias_points"] = rng.normal(0, DEVICE_BIAS_SD_POINTS, CANDIDATES)
    # The ventilation that gives about this PaCO2, once mismatch has wasted some of it.
    spread = compartments(0.6, drawn["log_sd"])
    useful = PERFUSION @ (spread / (1 + spread / 4)) / (PERFUSION @ (1 / (1 + spread / 4))) / 0.6
    needed_lpm = drawn["vco2_ml_min"] / (ML_PER_L_MMHG * paco2)
    drawn["mean_vq"] = 1.02 * needed_lpm / (useful * drawn["cardiac_output_lpm"] * (1 - drawn["shunt"]))
    return {name: column.round(3) for name, column in drawn.items()}


def _join(parts: Iterable[dict[str, Array]]) -> dict[str, Array]:
    tables = list(parts)
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
