"""The published regression split by row and by person, beside two baselines and the product's forecaster."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from oxyloop.html.chart import GREY, HALF_PX, Dots, Line, bars, chart
from oxyloop.studies.harness.explain import explain
from oxyloop.studies.harness.findings import Advance, Findings, Row, Table, portion, show
from oxyloop.studies.harness.scores import Scorer
from oxyloop.studies.harness.splits import FOLDS, Fold, Rows, by_person, by_row
from oxyloop.studies.spo2.forecasts import forecast_unseen
from oxyloop.studies.spo2.regressors import (
    BOOSTING,
    FOREST,
    GRIDS,
    LINEAR,
    QUICK_GRIDS,
    Grid,
    Setting,
    build,
    search,
)
from oxyloop.studies.spo2.samples import AVERAGED_S, INPUTS, Samples
from safety.decision import HORIZON_S
from safety.errors import InputError
from sim.world import Array

LOW_BELOW = 90
BY_ROW, BY_PERSON = "by row", "by person"
PUBLISHED = {
    BOOSTING: (7.3, 2.70, 2.2, 0.88),
    FOREST: (9.0, 3.00, 2.4, 0.85),
    LINEAR: (11.0, 3.32, 2.6, 0.82),
}
PLOTTED_ROWS = 3000


class Tuned(NamedTuple):
    predicted: Array
    searches: list[dict[Setting, float]]
    """One for each fold."""
    last_model: Any


def run(samples: Samples, advance: Advance, quick: bool = False) -> Findings:
    person, truth, grids = samples.person, samples.spo2, QUICK_GRIDS if quick else GRIDS
    if not np.ptp(truth):
        raise InputError(f"SpO2 is {truth[0]:g} throughout, so there is nothing to predict")
    splitters: dict[str, Callable[[Rows], list[Fold]]] = {
        BY_PERSON: lambda rows: by_person(person[rows], folds=min(FOLDS, len(set(person[rows])))),
        BY_ROW: lambda rows: by_row(len(rows)),
    }
    folds = {BY_PERSON: by_person(person), BY_ROW: by_row(len(truth))}
    tuned = {
        (name, split): _tune(name, grid, samples, folds[split], splitters[split], portion(advance, 0.15))
        for split in (BY_ROW, BY_PERSON)
        for name, grid in grids.items()
    }
    scorer = Scorer(person)
    guesses = {f"{name}, {split}": each.predicted for (name, split), each in tuned.items()}
    guesses |= {"Persistence": samples.last, f"Moving average of {AVERAGED_S} s": samples.average}
    scores = {name: scorer.regression(truth, guess) for name, guess in guesses.items()}
    lows = {name: _at_threshold(scorer, truth, guess) for name, guess in guesses.items()}
    row_r2, person_r2 = (scores[f"{BOOSTING}, {split}"]["R²"] for split in (BY_ROW, BY_PERSON))
    mse, *_, r2 = PUBLISHED[BOOSTING]
    conclusions = [
        f"Gradient boosting has an R² of {show(row_r2)} with rows split at random, as published, and of "
        f"{show(person_r2)} on unseen people. The published figure is {r2}"
        + (", which neither split reaches. " if max(row_r2.high, person_r2.high) < r2 else ". ")
        + "Whatever a split by row gains comes from having seen the same people in training.",
        f"SpO2 has a variance of {truth.var():.1f} here, so the published MSE of {mse} would be an R² of "
        f"{1 - mse / truth.var():.2f}.",
        f"Repeating the last SpO2 has an RMSE of {show(scores['Persistence']['RMSE'])}, against "
        f"{show(scores[f'{BOOSTING}, {BY_PERSON}']['RMSE'])} for gradient boosting. None of these "
        "regressors steers the valve.",
    ]
    if (product := forecast_unseen(samples.recordings)) is not None:
        judge, names = (
            Scorer(product.person),
            (f"{who}, {HORIZON_S} s ahead" for who in ("Product's forecaster", "Persistence")),
        )
        for name, guess in zip(names, (product.forecast, product.last), strict=True):
            scores[name] = judge.regression(product.spo2, guess)
            lows[name] = _at_threshold(judge, product.spo2, guess)
        ours, theirs = (show(each["RMSE"]) for each in list(scores.values())[-2:])
        conclusions.append(
            f"The product's forecaster has another task: {HORIZON_S} s ahead, from the history of SpO2 and "
            f"pulse. On the {len(set(product.person))} people here whom it was not trained on, its RMSE is "
            f"{ours}, against {theirs} for persistence."
        )
    else:
        conclusions.append(
            "The product's forecaster is not scored: nobody here is both new to it and recorded for long "
            "enough."
        )
    unseen = folds[BY_PERSON][-1][1]
    leaning, shap_charts = explain(
        tuned[BOOSTING, BY_PERSON].last_model, samples.features[unseen], truth[unseen], list(INPUTS), "points"
    )
    advance(0.1)
    published = {
        f"{name}, published": dict(zip(("MSE", "RMSE", "MAE", "R²"), row, strict=True))
        for name, row in PUBLISHED.items()
    }
    return Findings(
        "SpO2 from instantaneous PPG and respiration",
        f"{len(truth):,} seconds of {len(set(person))} people, predicting {samples.ahead_s} s ahead, in "
        f"{FOLDS} folds." + (" Only the smallest settings were tried." if quick else ""),
        conclusions,
        {
            "scores": Table(
                "Errors, in points of SpO2",
                {**scores, **published},
                f"Rows marked {HORIZON_S} s ahead are of another task and may be of fewer people: compare "
                "them with each other."
                if product
                else "",
            ),
            "at_90": Table(
                f"Telling an SpO2 under {LOW_BELOW} %",
                lows,
                f"The low seconds are those of {len(set(person[truth < LOW_BELOW]))} people.",
            ),
            "settings": Table(
                "The best settings, on average over the folds",
                {
                    name: {
                        split: _words(_best(_mean(tuned[name, split].searches)))
                        for split in (BY_ROW, BY_PERSON)
                    }
                    for name in grids
                },
                "Each fold chooses its own, on a part of its training rows.",
            ),
            "importance": leaning,
        },
        charts=[
            *(
                _against_actual(name, guesses[name], truth)
                for model in grids
                for split in (BY_ROW, BY_PERSON)
                for name in [f"{model}, {split}"]
            ),
            *(_by_setting(name, key, grid, tuned) for name, grid in grids.items() for key in grid),
            *shap_charts,
        ],
    )


def _tune(
    name: str,
    grid: Grid,
    samples: Samples,
    folds: list[Fold],
    split: Callable[[Rows], list[Fold]],
    advance: Advance,
) -> Tuned:
    predicted, searches = np.empty(len(samples.spo2)), []
    for train, test in folds:
        features, truth = samples.features[train], samples.spo2[train]
        searches.append(search(name, grid, features, truth, split(train)[0]))
        model = build(name, _best(searches[-1])).fit(features, truth)
        predicted[test] = model.predict(samples.features[test])
        advance(1 / len(folds))
    return Tuned(predicted, searches, model)


def _best(errors: dict[Setting, float]) -> Setting:
    return min(errors, key=errors.__getitem__)


def _mean(searches: list[dict[Setting, float]]) -> dict[Setting, float]:
    return {setting: float(np.mean([each[setting] for each in searches])) for setting in searches[0]}


def _words(setting: Setting) -> str:
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in setting)


def _at_threshold(scorer: Scorer, truth: Array, guess: Array) -> Row:
    low, called = truth < LOW_BELOW, guess < LOW_BELOW
    return {
        "Low seconds": int(low.sum()),
        "Share missed": scorer.ratio(low & ~called, low),
        "Share of other seconds with a false alarm": scorer.ratio(called & ~low, ~low),
    }


def _against_actual(name: str, guess: Array, truth: Array) -> Markup:
    step, ends = len(truth) // PLOTTED_ROWS + 1, [truth.min(), truth.max()]
    layers = Line("", ends, ends, GREY, dashed=True), Dots("", guess[::step], truth[::step])
    return chart(name, layers, x_label="Actual SpO2, %", y_label="Predicted SpO2, %", width=HALF_PX)


def _by_setting(name: str, key: str, grid: Grid, tuned: dict[tuple[str, str], Tuned]) -> Markup:
    errors = {
        split: [
            min(error for setting, error in means.items() if (key, value) in setting) for value in grid[key]
        ]
        for split in (BY_ROW, BY_PERSON)
        for means in [_mean(tuned[name, split].searches)]
    }
    title = f"{name}: {key.replace('_', ' ')}"
    return bars(
        title, list(map(str, grid[key])), errors, x_label="Least RMSE in the search, points", width=HALF_PX
    )
