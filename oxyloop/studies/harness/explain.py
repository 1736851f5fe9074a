"""Which inputs a fitted ensemble of trees leans on."""

from typing import Any

import numpy as np
from markupsafe import Markup
from sklearn.base import is_classifier

from oxyloop.html.chart import HALF_PX, Dots, chart
from oxyloop.studies.harness.findings import Table
from oxyloop.studies.harness.splits import SEED, Column
from sim.world import Array

EXPLAINED_ROWS = 1000
SHOWN_INPUTS = 10
PLOTTED_INPUTS = 2
SHUFFLES = 5


def shap_values(trees: Any, features: Array) -> Array:
    """What each input adds to each row's prediction: log odds, for a boosted classifier."""
    from shap import TreeExplainer  # takes seconds to import

    return np.asarray(TreeExplainer(trees).shap_values(features), dtype=float)


def explain(
    trees: Any, features: Array, truth: Column, names: list[str], unit: str
) -> tuple[Table, list[Markup]]:
    """Give it rows of people whom the trees were not fitted on."""
    random = np.random.default_rng(SEED)
    rows = random.permutation(len(truth))[:EXPLAINED_ROWS]
    features, truth = features[rows], truth[rows]
    shap = shap_values(trees, features)
    size = np.abs(shap).mean(axis=0)
    top = np.argsort(-size, kind="stable")[:SHOWN_INPUTS]

    def error(inputs: Array) -> float:
        predicted = trees.predict_proba(inputs)[:, 1] if is_classifier(trees) else trees.predict(inputs)
        return float(np.mean((predicted - truth) ** 2))

    def shuffled(column: int) -> float:
        inputs = features.copy()
        random.shuffle(inputs[:, column])
        return error(inputs)

    intact = error(features)
    table = Table(
        "What the boosted trees lean on",
        {
            names[column]: {
                f"Mean |SHAP|, {unit}": float(size[column]),
                "Importance": float(np.mean([shuffled(column) for _ in range(SHUFFLES)])) - intact,
            }
            for column in top
        },
        "On unseen people. Importance is the rise in mean squared error when the input is shuffled: "
        "at or under zero, the input does not help.",
    )
    charts = [
        chart(
            f"SHAP of {names[column]}",
            [Dots("", shap[:, column], features[:, column])],
            x_label=names[column],
            y_label=unit,
            width=HALF_PX,
        )
        for column in top[:PLOTTED_INPUTS]
    ]
    return table, charts
