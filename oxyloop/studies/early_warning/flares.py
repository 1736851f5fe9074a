"""Virtual patients over weeks, some with a flare.

Weeks are too long to live second by second. So ten minutes of the simulator's course stand for each hour,
and the flow is the one at which the steady lung rests in the middle of the band: a perfect controller.
"""

from math import tau

import numpy as np
from scipy.signal import lfilter

from oxyloop.studies.early_warning.records import Cohort, Record
from oxyloop.studies.early_warning.reduce import beats_from_pulse
from oxyloop.studies.early_warning.variability import FEATURES, WINDOW_S, WINDOWS_AN_HOUR, by_window
from oxyloop.studies.harness.findings import Advance
from oxyloop.studies.harness.roots import bisect
from oxyloop.studies.harness.splits import SEED
from safety.alarm_table import HOUR_S
from safety.need import RestingNeed
from sim.scenario import Scenario
from sim.virtual.body import Demand, resting_case
from sim.virtual.cohorts import draw_cohort
from sim.virtual.course import BLOCK_S, Course
from sim.virtual.oximeter import Finger
from sim.virtual.person import Person, as_people
from sim.virtual.steady import solve
from sim.world import Array

FIRST_EVENT_H = 5 * 24
ONSETS_H = 24, 72
RESTING_VO2 = 1.15  # of the usual; above it, the patient is doing chores
# Well people also differ from one day to the next, or a flare would be the only thing that ever changed.
DRIFT_H = 24
DRIFT_SD = {"pulse": 0.04, "variation": 0.15, "ventilation": 0.04}


def simulate(patients: int, days: int, advance: Advance) -> Cohort:
    records = []
    for index, person in enumerate(draw_cohort("mixed", patients, SEED)):
        records.append(_live(person, 24 * days, index % 3 > 0, np.random.default_rng([SEED, index])))
        advance(1 / patients)
    description = (
        f"Simulated, not real: {patients} virtual patients for up to {days} days. Two in three have a "
        "flare that builds over one to three days; its peak is the event, and ends the record. Ten "
        "minutes stand for each hour, and the flow is that of a perfect controller."
    )
    return Cohort(records, [], description, simulated=True)


def _live(person: Person, hours: int, flares: bool, random: np.random.Generator) -> Record:
    episodes: list[dict[str, object]] = [
        {"kind": "sleep", "start": _thinned(16), "duration": _thinned(8), "every": _thinned(24)},
        {"kind": "chores", "start": "5 min", "duration": ["1 min", "8 min"], "every": ["15 min", "60 min"]},
    ]
    if flares:
        hours, onset_h = int(random.integers(FIRST_EVENT_H, hours + 1)), int(random.integers(*ONSETS_H))
        timing = {"start": _thinned(hours - onset_h), "onset": _thinned(onset_h)}
        episodes.append({"kind": "flare", "intensity": [0.7, 1.2], **timing})
    course = Course(person, Scenario.model_validate({"duration": _thinned(hours), "episode": episodes}), SEED)
    pulse, variation, ventilation = (_drift(sd, hours, random) for sd in DRIFT_SD.values())
    windows = np.full((hours, WINDOWS_AN_HOUR, len(FEATURES)), np.nan)
    resting = np.full((hours, len(Demand._fields)), np.nan)
    for hour in range(hours):
        demand, finger = np.split(course.next_block().T, [len(Demand._fields)])
        beats_s = _beats_s(Finger(*finger), pulse[hour], variation[hour], random)
        windows[hour, : BLOCK_S // WINDOW_S] = by_window(beats_s, BLOCK_S)
        if (still := Demand(*demand).vo2_ml_min < RESTING_VO2 * person.vo2_ml_min).any():
            resting[hour] = demand[:, still].mean(axis=1)
    rested = np.isfinite(resting[:, 0])
    flow_lpm = np.full(hours, np.nan)
    flow_lpm[rested] = _flow_needed_lpm(person, Demand(*resting[rested].T), ventilation[rested])
    need, rising = RestingNeed(), np.zeros(hours, bool)
    for hour in range(hours):
        if rested[hour]:
            need.add(float(flow_lpm[hour]), HOUR_S)
        rising[hour] = need.rising
    events_h = [float(hours)] if flares else []
    return Record(
        person.name, np.vstack(list(windows)), flow_lpm.repeat(WINDOWS_AN_HOUR), rising, events_h, []
    )


def _thinned(hours: int) -> str:
    return f"{hours * BLOCK_S} s"


def _drift(sd: float, hours: int, random: np.random.Generator) -> Array:
    """A factor near 1 for each hour."""
    keep = np.exp(-1 / DRIFT_H)
    walk, _ = lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.standard_normal(hours), zi=[random.normal()])
    return np.asarray(np.exp(sd * walk))


def _beats_s(finger: Finger, pulse: float, variation: float, random: np.random.Generator) -> Array:
    """Each beat is moved by breathing and by chance, to about the patient's beat-to-beat variation."""
    beats_s = beats_from_pulse(finger.pulse_bpm * pulse)
    second = beats_s.astype(int).clip(max=BLOCK_S - 1)
    breath = np.interp(beats_s, np.arange(BLOCK_S), np.cumsum(finger.breaths_per_min) / 60)
    sway = 0.6 * np.sin(tau * breath) + 0.3 * random.standard_normal(len(beats_s))
    return np.sort(beats_s + variation * finger.variation_ms[second] / 1000 * sway)


def _flow_needed_lpm(person: Person, demand: Demand, ventilation: Array) -> Array:
    pace = demand.cardiac_output_lpm * (1 - demand.shunt) / (person.cardiac_output_lpm * (1 - person.shunt))
    changes = {
        name: getattr(demand, name) for name in ("vo2_ml_min", "vco2_ml_min", "cardiac_output_lpm", "shunt")
    }
    changes["mean_vq"] = person.mean_vq * demand.drive * ventilation * demand.efficiency / pace
    changes["dead_space"] = 1 - (1 - person.dead_space) * demand.efficiency
    changes |= {"inspiratory_share": demand.caught, "log_sd": np.full(len(pace), person.log_sd)}
    hourly, middle = as_people(vars(person) | changes), (person.target_low + person.target_high) / 2
    allowed = person.min_flow, person.max_flow
    return bisect(
        lambda flow_lpm: solve(resting_case(hourly, flow_lpm)).sao2 - middle, allowed, len(pace), halvings=6
    )
