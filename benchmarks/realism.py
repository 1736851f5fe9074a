"""Holds the virtual patients to published figures and real recordings: the table in docs/simulator.md."""

import csv
import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from oxyloop.terminal import print_table
from sim.scenario import Scenario, load_scenario
from sim.virtual.body import Body, Demand
from sim.virtual.cohorts import draw_cohort
from sim.virtual.lung import AIR, DRY_GAS_MMHG, NO_DIFFUSION_LIMIT
from sim.virtual.oximeter import Finger, Oximeter
from sim.virtual.person import Person, stack
from sim.virtual.steady import Case, alveolar_po2, solve
from sim.virtual.ward import Ward

PATIENTS, SEED = 60, 7
WATER_VAPOUR_MMHG = 47
# Morgan et al., J Clin Monit Comput 37:201, 2023. Shunt %, log SD, mean V/Q, FiO2, P50 and base excess
# give pH, PaCO2, PaO2 and venous admixture.
BLOOD_GASES = np.array(
    [
        (24, 2, 0.8, 0.69, 26, 0, 7.55, 24.9, 48.5, 32.6),
        (24, 2, 0.6, 0.77, 26, 0, 7.46, 33.1, 53.2, 33.6),
        (24, 2, 0.7, 0.72, 26, 0, 7.51, 28.4, 50.5, 33.1),
        (20, 2, 0.3, 0.88, 31, 8, 7.39, 59.0, 69.0, 34.4),
        (15, 2, 0.3, 0.75, 31, 6, 7.40, 52.7, 68.0, 32.3),
        (20, 2, 0.3, 0.87, 22, 8, 7.39, 58.9, 48.9, 34.6),
        (15, 2, 0.3, 0.73, 21, 6, 7.40, 52.6, 46.0, 32.5),
    ]
).T
HEALTHY = Person(
    shunt=0.01,
    log_sd=0.4,
    mean_vq=0.95,
    diffusion_ml_min_mmhg=40,
    vo2_ml_min=260,
    vco2_ml_min=215,
    cardiac_output_lpm=5.5,
    haemoglobin_g_dl=15,
    base_excess=-1,
    lung_volume_l=3,
    delay_s=18,
    prescribed_flow=0,
)


def blood_gas_errors():
    """The largest error in pH, PaCO2, PaO2 and admixture over the published rows."""
    shunt, log_sd, mean_vq, fio2, p50, base_excess, *published = BLOOD_GASES
    found = solve(Case(fio2, shunt / 100, log_sd, mean_vq, 5 * 55.0, 5 * 42.9, 5, 10.8, p50, base_excess))
    return abs(np.array([found.ph, found.paco2, found.pao2, found.admixture_percent]) - published).max(axis=1)


@cache
def cohort(kind):
    return draw_cohort(kind, PATIENTS, SEED)


def live(people, scenario, flow_lpm=None):
    """SaO2, PaCO2, valid SpO2 and ventilation, each by second and patient, on a fixed flow."""
    ward = Ward(people, scenario, SEED)
    flows = stack(people).prescribed_flow if flow_lpm is None else np.zeros(len(people)) + flow_lpm
    seconds = []
    for _ in range(scenario.seconds):
        now = ward.step(flows)
        spo2 = np.where(now.finger.flagged, np.nan, now.spo2)
        seconds.append((now.sao2, now.paco2, spo2, ward.body.ventilation_lpm))
    return np.stack(seconds, axis=1)


def doing(kind, duration, **episode):
    return Scenario.model_validate({"duration": duration, "episode": [{"kind": kind, **episode}]})


def calm(people, **changes):
    return [replace(person, wander=0, mouth_effect=0, **changes) for person in people]


def oxygen_off():
    """Seconds to 90 % of the fall."""
    sao2 = live(calm(cohort("mixed")), doing("rest", "30 min"), 0)[0]
    return ((sao2 - sao2[0]) / (sao2[-1] - sao2[0]) >= 0.9).argmax(axis=0)


def settling(on):
    """Seconds until SaO2 stays within a point of where it ends, the step of an oximeter's display."""
    people = cohort("mixed")
    start, end = (calm(people, prescribed_flow=0), stack(people).prescribed_flow) if on else (calm(people), 0)
    sao2 = live(start, doing("rest", "30 min"), end)[0]
    return (abs(sao2 - sao2[-1]) > 1).sum(axis=0)


@cache
def walk(kind, flow_lpm=None):
    return live(cohort(kind), doing("walk", "6 min"), flow_lpm)


def early_fallers():
    """Of those who fall under 88 % on a walk, the share who do so within a minute."""
    low = walk("copd")[0] < 88
    return low[:60].any(axis=0).sum() / low.any(axis=0).sum()


@cache
def day(hours=24):
    """SpO2 awake, for two thirds of the hours, and then asleep."""
    parts = load_scenario("day").lasting(2400 * hours), load_scenario("night").lasting(1200 * hours)
    return [live(cohort("copd")[:20], part)[2] for part in parts]


def in_band(spo2):
    return 100 * np.mean(abs(spo2[np.isfinite(spo2)] - 90) <= 2)


def valid(spo2):
    return 100 * np.isfinite(spo2).mean()


def sleep_fall(kind):
    """Percent of ventilation lost."""
    ventilation = live(calm(cohort("mixed")), doing(kind, "20 min"))[3]
    return 100 * (1 - np.mean(ventilation[300:] / ventilation[0]))


def retention(kind):
    """The rise of PaCO2 in an hour of 5 L/min at rest."""
    paco2 = live(calm(cohort(kind)), doing("rest", "1 h"), 5)[1]
    return paco2[-1] - paco2[0]


def diffusion_share(activity):
    """Percent of the alveolar-arterial oxygen gap on air that is owed to diffusion, in fibrosis."""
    gaps = []
    for changes in {}, {"diffusion_ml_min_mmhg": NO_DIFFUSION_LIMIT}:
        people = calm(cohort("fibrosis"), prescribed_flow=0, **changes)
        ward = Ward(people, doing(activity, "6 min"), SEED)
        for _ in range(360):
            demand = ward.step(np.zeros(PATIENTS)).demand
        air = Case(AIR, None, None, None, demand.vo2_ml_min, demand.vco2_ml_min)
        gaps.append(alveolar_po2(air, ward.body.paco2) - ward.body.pao2)
    return 100 * np.mean(1 - gaps[1] / gaps[0])


def induced_hypoxaemia(path):
    """The median of a volunteer's four oximeters, and one healthy virtual patient on the same gas."""
    with path.open(encoding="utf-8-sig") as file:
        _, *rows, _ = csv.reader(file)
    table = np.array([[*row[1:3], *row[4:6], *row[-8:-5]] for row in rows], dtype=float)
    real, (fio2, percent, mmhg) = np.median(table[:, :4], axis=1), table[:, 4:].T
    # The laboratory is well above sea level: end-tidal CO2, given in both units, tells its air pressure.
    thinning = (100 * np.median(mmhg[percent > 0] / percent[percent > 0]) - WATER_VAPOUR_MMHG) / DRY_GAS_MMHG
    measured = np.flatnonzero(fio2 > 5)  # the gas monitor pauses to zero itself
    fio2 = np.interp(np.arange(len(fio2)), measured, fio2[measured])
    body = Body(HEALTHY)
    oximeter = Oximeter(HEALTHY, body.sao2)
    sitting = Demand(
        HEALTHY.vo2_ml_min, HEALTHY.vco2_ml_min, HEALTHY.cardiac_output_lpm, 1, 1, 1, HEALTHY.shunt, 1, 1
    )
    finger = Finger(HEALTHY.delay_s, *[0] * (len(Finger._fields) - 1))
    virtual, drive = [], 1.0
    for oxygen_percent, exhaled_mmhg in np.pad([thinning * fio2, mmhg], ((0, 0), (900, 0)), "edge").T:
        if exhaled_mmhg > 0:  # breathe as hard as the volunteer did
            drive += (np.clip(1.2 + 0.4 * (body.paco2 - exhaled_mmhg), 0.5, 3) - drive) / 5
        body.breathe(sitting._replace(drive=drive), 1000, oxygen_percent)  # so much flow acts as a mask
        virtual.append(oximeter.step(body.sao2, finger))
    return real, np.array(virtual[900:])


def recovery_s(spo2):
    """From the last second within 3 points of the lowest, to 90 %."""
    return np.argmax(spo2[np.flatnonzero(spo2 <= spo2.min() + 3)[-1] :] >= 90)


def _spread(values):
    return f"{np.mean(values):.1f} ± {np.std(values):.1f}"


def _whole(*values):
    return ", ".join(f"{value:.0f}" for value in values)


def rows():
    errors = "pH {:.2f}, PaCO2 {:.1f}, PaO2 {:.1f}, admixture {:.1f}".format(*blood_gas_errors())
    yield "Seven blood gases, largest error", "", errors
    yield "Oxygen off, t90 quartiles, s", "272, 378, 630", _whole(*np.percentile(oxygen_off(), (25, 50, 75)))
    settled = (np.percentile(settling(on), 95) for on in (True, False))
    yield "Oxygen on, off: 95 % have settled, s", "210, 270", _whole(*settled)
    copd, _, walking, _ = walk("copd")
    yield "Walk, COPD: fall, points", "6.0 ± 4.9", _spread(copd[0] - copd.min(axis=0))
    yield "Walk, COPD: under 88 within 1 min, %", "53", _whole(100 * early_fallers())
    yield "Walk, fibrosis: nadir, %", "82 ± 4", _spread(walk("fibrosis")[0].min(axis=0))
    still_low = 100 * np.mean(walk("fibrosis", 6)[0].min(axis=0) < 89.5)
    yield "Walk, fibrosis: under 90 on 6 L/min, %", "14", _whole(still_low)
    yield "Diffusion's share at rest, walking, %", "19, 40", _whole(*map(diffusion_share, ("rest", "walk")))
    yield (
        "Fixed flow in band: day, exertion, %",
        "52, 19",
        _whole(in_band(np.vstack(day())), in_band(walking)),
    )
    yield "Valid by day, night, walking, %", "93, 99, 68", _whole(*map(valid, (*day(), walking)))
    yield "Ventilation lost in NREM, REM, %", "21, 39", _whole(sleep_fall("sleep"), sleep_fall("rem"))
    for kind in "retainer", "copd":
        yield f"PaCO2 rise on 5 L/min, {kind}, mmHg", "", _spread(retention(kind))
    for path in sorted(Path(os.environ.get("OXYLOOP_DATA", "")).glob("induced-hypoxaemia/*.csv")):
        real, virtual = induced_hypoxaemia(path)
        recorded, simulated = (
            f"nadir {each.min():.0f}, back in {recovery_s(each)} s" for each in (real, virtual)
        )
        fit = f"bias {np.mean(virtual - real):.1f}, r {np.corrcoef(real, virtual)[0, 1]:.2f}"
        yield f"FiO2 steps, volunteer {path.stem}", recorded, f"{simulated}; {fit}"


if __name__ == "__main__":
    print_table(("Fact", "Published or recorded", "Simulated"), rows())
