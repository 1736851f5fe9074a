"""From one patient's two blood gases to an estimate of their lung, and a patient file for the simulator."""

from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from oxyloop.studies.harness.findings import Advance, Findings, Row, Table
from oxyloop.studies.harness.scores import Estimate
from oxyloop.studies.harness.sheet import Sheet, key
from oxyloop.studies.lung.cases import FIO2_STEPS, HOME_LUNGS, TARGETS, TRAINED, limits
from oxyloop.studies.lung.gases import ERRORS_IN_WORDS, OPTIONAL, Measured, body_of, error_sd, measure
from oxyloop.studies.lung.stack import COVERAGE
from oxyloop.studies.lung.study import NAMES, NOT_FOR_PRESCRIBING, SCALE, check_estimator, train_estimator
from safety.errors import InputError
from sim.virtual.body import at_rest
from sim.virtual.lung import AIR
from sim.virtual.person import Person
from sim.virtual.person_file import titrated, write_person
from sim.virtual.steady import Case
from sim.world import Array

# Each field's name in messages, its unit, and what its column may be called.
COLUMNS = {
    "fio2": ("FiO2", "", r"fi[o0]2(percent|fraction)?"),
    "pao2": ("PaO2", " mmHg", r"pa?[o0]2(mmhg|kpa)?"),
    "paco2": ("PaCO2", " mmHg", r"pa?c[o0]2(mmhg|kpa)?"),
    "ph": ("pH", "", r"ph"),
    "haemoglobin_g_dl": ("haemoglobin", " g/dL", r"(ha?emoglobin|c?t?hg?b)(gdl|gl)?"),
    "p50_mmhg": ("P50", " mmHg", r"p50(mmhg|kpa)?"),
    "cardiac_output_lpm": ("cardiac output", " L/min", r"cardiacoutput(lpm|lmin)?|co(lpm|lmin)"),
    "vo2_ml_min": ("VO2", " mL/min", r"vo2(mlmin)?"),
    "vco2_ml_min": ("VCO2", " mL/min", r"vco2(mlmin)?"),
}
UNITS = {"kpa": 7.50062, "gl": 0.1}
GASES = "pao2", "paco2", "second_pao2", "second_paco2"
WORST_MISFIT_SD = 4
NORMAL_WIDTH_SD = 3.29  # of a 90 % interval


def read_gases(path: Path, home: bool) -> Measured:
    """A row for each gas, in either order. Anything that the estimator was not trained on is refused."""
    sheet = Sheet(path, [pattern for *_, pattern in COLUMNS.values()])
    if len(sheet.lines) != 2:
        raise sheet.error(f"it needs two rows, a blood gas at each of two FiO2s, and has {len(sheet.lines)}")
    columns = {name: _column(sheet, name) for name in COLUMNS}
    fio2 = np.where(columns["fio2"] > 1, columns["fio2"] / 100, columns["fio2"])
    columns["fio2"] = np.where(np.abs(fio2 - AIR) < 0.001, AIR, fio2)
    order = np.argsort(columns["fio2"])
    values = {}
    for name in Measured._fields:
        field = name.removeprefix("second_")
        pair = columns[field][order]
        if name in Measured._fields[:7]:
            value = pair[int(name != field)]
        else:  # one body: a figure on either row serves for both
            value = np.nan if np.isnan(pair).all() else np.nanmean(pair)
        values[name] = np.array([value])
    measured = Measured(**values)
    try:
        _require_trained(measured, home)
    except InputError as error:
        raise sheet.error(str(error)) from error
    return measured


def run(measured: Measured, home: bool, patient_file: Path, count: int, advance: Advance) -> Findings:
    estimator, cases = train_estimator(count, home, advance)
    lung, low, high = (each[0] for each in estimator.estimate(measured))
    # Three separate best guesses need not give back the gases, so the file gets the nearest lung that does.
    fitted, _ = _fit(measured, home, lung, (high - low) / NORMAL_WIDTH_SD)
    figures = {
        name: round(float(np.squeeze(value)), 4) for name, value in fitted._asdict().items() if name != "fio2"
    }
    person = titrated(Person(**figures))  # type: ignore[arg-type]
    resting_sao2 = at_rest(person).sao2[0]
    if np.isnan(resting_sao2):
        outcome = (
            f"No patient file was written: this lung cannot live on {person.max_flow:g} L/min by cannula."
        )
    else:
        write_person(patient_file, figures, comment=f"Estimated from two blood gases. {NOT_FOR_PRESCRIBING}")
        outcome = (
            f"Wrote {patient_file}, whose virtual patient rests at {resting_sao2:.0f} % on "
            f"{person.prescribed_flow:g} L/min. Its breathing, stores and prescription are a typical COPD "
            f"patient's. Run it with: oxyloop simulate --patient {patient_file}"
        )
    conclusions = [
        f"This is an estimate for research. {NOT_FOR_PRESCRIBING}",
        "It takes the lung and its ventilation to be the same at both gases, at sea level, with no "
        "diffusion limit.",
        outcome,
    ]
    if not home:
        conclusions.insert(
            1, "Two gases say little of a small shunt. For a stable home patient, give --home."
        )
    if unknown := [COLUMNS[name][0] for name in OPTIONAL if np.isnan(getattr(measured, name)[0])]:
        conclusions.insert(
            1, f"Not measured, so taken as typical, with wider intervals: {', '.join(unknown)}."
        )
    estimates: dict[str, Row] = {
        name: {
            "Estimate": Estimate(*(float(SCALE[place] * each[place]) for each in (lung, low, high))),
            "In the patient file": float(SCALE[place] * figures[TARGETS[place]]),
        }
        for place, name in enumerate(NAMES)
    }
    again = measure(fitted, measured.second_fio2)
    gases: dict[str, Row] = {
        _title(name): {
            "Measured": getattr(measured, name)[0],
            "The patient file's lung": getattr(again, name)[0],
        }
        for name in GASES
    }
    return Findings(
        "A lung estimated from two blood gases",
        f"Your gases on FiO2 {measured.fio2[0]:.2f} and {measured.second_fio2[0]:.2f}, "
        f"read by a model trained on {count:,} simulated "
        f"lungs{' with a shunt of at most 10 %' if home else ''}.",
        conclusions,
        {
            "lung": Table(f"The lung, with {100 * COVERAGE:.0f} % intervals", estimates, ERRORS_IN_WORDS),
            "gases": Table("Blood gases, mmHg", gases),
            "estimator": check_estimator(estimator, cases),
        },
    )


def _column(sheet: Sheet, name: str) -> Array:
    title, _, pattern = COLUMNS[name]
    column = sheet.find(pattern) if name in OPTIONAL else sheet.require(pattern, title)
    if column is None:
        return np.full(2, np.nan)
    factor = next((factor for unit, factor in UNITS.items() if key(sheet.header[column]).endswith(unit)), 1)
    return factor * sheet.numbers(column)


def _title(name: str) -> str:
    title = COLUMNS[name.removeprefix("second_")][0]
    return (
        f"{title} on {'more' if 'second' in name else 'less'} oxygen"
        if name in Measured._fields[:7]
        else title
    )


def _require_trained(measured: Measured, home: bool) -> None:
    def require(title: str, value: float, ends: tuple[float, float], unit: str = "") -> None:
        if not ends[0] - 1e-3 <= value <= ends[1] + 1e-3:
            hint = {
                " mmHg": ". If it is in kPa, put (kPa) in its column's name",
                " g/dL": ". If it is in g/L, put (g/L) in its column's name",
            }
            other_unit = value < ends[0] / 2 or value > 3 * ends[1]
            raise InputError(
                f"{title} is {value:.4g}{unit}, outside the {ends[0]:.3g} to {ends[1]:.3g} that the "
                f"estimator was trained on{hint.get(unit, '') if other_unit else ''}"
            )

    for name, (value,) in measured._asdict().items():
        if not np.isnan(value):
            require(_title(name), value, TRAINED[name], COLUMNS[name.removeprefix("second_")][1])
        elif name not in OPTIONAL:
            raise InputError(f"{_title(name)} is missing")
    if home:
        require("with --home, the lower FiO2", measured.fio2[0], HOME_LUNGS["fio2"])
    require("the rise in FiO2", measured.second_fio2[0] - measured.fio2[0], FIO2_STEPS)
    body = body_of(measured)
    require("the base excess from pH and PaCO2", float(np.squeeze(body.base_excess)), TRAINED["base_excess"])
    require("VCO2 over VO2", body.vco2_ml_min[0] / body.vo2_ml_min[0], (0.65, 1))
    starts = np.array([[0.03, 1.0, 0.6], [0.2, 1.0, 0.8], [0.1, 1.8, 0.4], [0.02, 0.5, 1.5]])
    if all(_fit(measured, home, start, 10 * limits(home)[1])[1] > WORST_MISFIT_SD for start in starts):
        raise InputError(
            "no lung that the estimator was trained on gives both these gases. Check the FiO2s, and that "
            "both were drawn at rest, at sea level, once the level had settled"
            + (", or leave out --home" if home else "")
        )


def _fit(measured: Measured, home: bool, guess: Array, spread: Array) -> tuple[Case, float]:
    """The lung near `guess` that best gives the gases, and its worst miss in standard deviations."""
    body = body_of(measured)

    def case(lung: Array) -> Case:
        return body._replace(**dict(zip(TARGETS, lung, strict=True)))

    def misses(lung: Array) -> Array:
        given = measure(case(lung), measured.second_fio2)
        sds = [(getattr(given, n) - getattr(measured, n)) / error_sd(n, getattr(measured, n)) for n in GASES]
        return np.asarray(np.nan_to_num(np.concatenate([*sds, (lung - guess) / spread]), nan=1e3))

    lowest, highest = limits(home)
    best = least_squares(
        misses,
        guess.clip(lowest, highest),
        bounds=(lowest, highest),
        x_scale=highest,
        diff_step=1e-3,
        max_nfev=40,
    )
    return case(best.x), float(np.abs(best.fun[: len(GASES)]).max())
