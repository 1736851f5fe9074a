"""How well two blood gases tell a simulated lung: as published, with error, and as met in practice."""

from collections.abc import Iterable, Mapping

import numpy as np
from markupsafe import Markup

from oxyloop.html.chart import GREY, HALF_PX, Band, Dots, chart
from oxyloop.studies.harness.findings import Advance, Cell, Findings, Row, Table, portion, show
from oxyloop.studies.harness.scores import Estimate, Scorer
from oxyloop.studies.harness.splits import SEED
from oxyloop.studies.lung.cases import Cases, practical_cases, published_cases
from oxyloop.studies.lung.gases import ERRORS_IN_WORDS, ONE_POINT_INPUTS, Measured, inputs, with_error
from oxyloop.studies.lung.stack import COVERAGE, Estimator, Stack
from sim.world import Array

NAMES = "Shunt, %", "Log SD", "Mean V/Q"
SCALE = np.array([100, 1, 1])
NOT_FOR_PRESCRIBING = "It has been checked on simulated lungs only, and is not validated for prescribing."
ONE, TWO, NOISY = "One gas", "Two gases", "Two gases, with measurement error"
PUBLISHED_R2: dict[str, tuple[Cell, ...]] = {
    "Published, one gas": (0.77, 0.87, 0.89),
    "Published, two gases": ("over 0.99",) * 3,
}
PUBLISHED_ERRORS = {"Published, two gases": (0.9, 0.04, 0.02)}


def run(count: int, advance: Advance) -> Findings:
    random = np.random.default_rng(SEED)
    cases = published_cases(count, random, portion(advance, 0.25))
    exact, noisy = inputs(cases.measured), inputs(with_error(cases.measured, random))
    pairs = {}
    for name, features in ((ONE, exact[:, :ONE_POINT_INPUTS]), (TWO, exact), (NOISY, noisy)):
        stack = Stack(features, cases.lungs)
        pairs[name] = SCALE * cases.lungs[stack.test], SCALE * stack.predict(features[stack.test])
        advance(0.15)
    r2 = {name: _r2(*pair) for name, pair in pairs.items()}
    errors = {name: np.percentile(np.abs(found - true), 95, axis=0) for name, (true, found) in pairs.items()}
    general, at_home = (
        train_estimator(count, home_only, portion(advance, 0.15)) for home_only in (False, True)
    )

    def listed(name: str) -> str:
        return ", ".join(f"{each.value:.{4 if name == TWO else 3}f}" for each in r2[name])

    reached = all(each.value >= 0.99 for each in r2[TWO])
    return Findings(
        "Gas exchange from two blood gases",
        f"Simulated: {count:,} lungs in the published ranges, and {count:,} more for each estimator. "
        "Scores are on the tenth of each that was held out.",
        [
            f"From two exact gases, R² for shunt, log SD and mean V/Q is {listed(TWO)}, which "
            f"{'agrees with' if reached else 'falls short of'} the published 0.99. From one it is "
            f"{listed(ONE)}.",
            f"95 % of errors from two exact gases are within {', '.join(map(show, errors[TWO]))}, "
            f"against the published {', '.join(map(show, *PUBLISHED_ERRORS.values()))}.",
            "One gas leaves a whole family of lungs possible, so its R² depends on how the cases are spread. "
            "Here they are independent over the published ranges; the publication has "
            f"{', '.join(map(str, PUBLISHED_R2['Published, one gas']))}.",
            f"The publication models no measurement error. With it, R² is {listed(NOISY)}. That is the best "
            "case: cardiac output, VO2, VCO2 and P50 are all measured, and the first gas is known to be at "
            "exactly 90 %. The estimators' tables are nearer to practice.",
            f"Give this command a table of two gases to estimate a patient's lung. {NOT_FOR_PRESCRIBING}",
        ],
        {
            "r2": Table(
                "R² in the published ranges",
                _by_target(r2) | _by_target(PUBLISHED_R2),
                ERRORS_IN_WORDS,
            ),
            "errors": Table(
                "95 % of errors are within",
                _by_target(errors) | _by_target(PUBLISHED_ERRORS),
            ),
            "estimator": check_estimator(*general),
            "home_estimator": check_estimator(*at_home),
        },
        charts=[_bland_altman(name, *pairs[name], place) for place in range(3) for name in (TWO, NOISY)],
    )


def train_estimator(count: int, home_only: bool, advance: Advance) -> tuple[Estimator, Cases]:
    cases = practical_cases(count, home_only, np.random.default_rng(SEED), portion(advance, 0.4))
    estimator = Estimator(cases)
    advance(0.6)
    return estimator, cases


def check_estimator(estimator: Estimator, cases: Cases) -> Table:
    rows: dict[str, Row] = {}
    for home in sorted(set(cases.home), reverse=True):
        group = "Home oxygen" if home else "Acute"
        test = estimator.test[cases.home[estimator.test] == home]
        true = SCALE * cases.lungs[test]
        found, low, high = SCALE * np.array(estimator.estimate(Measured(*np.array(cases.measured)[:, test])))
        scorer, inside = Scorer(test), (low <= true) & (true <= high)
        for place, name in enumerate(NAMES):
            scores = scorer.regression(true[:, place], found[:, place])
            rows[f"{group}: {name}"] = {
                "R²": scores["R²"],
                "MAE": scores["MAE"],
                "Interval's median width": float(np.median((high - low)[:, place])),
                "Truth inside it": scorer.mean(inside[:, place]),
            }
    return Table(
        f"The {'--home ' if cases.home.all() else ''}estimator and its {100 * COVERAGE:.0f} % intervals, on "
        "simulated lungs that it has not seen",
        rows,
        "On any two FiO2s, with measurement error, and mostly without P50, cardiac output, VO2 or VCO2.",
    )


def _by_target(rows: Mapping[str, Iterable[Cell]]) -> dict[str, Row]:
    return {name: dict(zip(NAMES, row, strict=True)) for name, row in rows.items()}


def _r2(true: Array, found: Array) -> list[Estimate]:
    scorer = Scorer(np.arange(len(true)))
    return [scorer.regression(*pair)["R²"] for pair in zip(true.T, found.T, strict=True)]


def _bland_altman(name: str, true: Array, found: Array, place: int) -> Markup:
    error, mean = (found - true)[:, place], (found + true)[:, place] / 2
    reach = 1.96 * error.std()
    layers = (
        Band("Limits of agreement", error.mean() - reach, error.mean() + reach, GREY),
        Dots("", error, mean),
    )
    x_label = f"{NAMES[place]}: mean of estimate and truth"
    return chart(name, layers, x_label=x_label, y_label="Estimate less truth", width=HALF_PX)
