"""The three regressors and their settings, which are chosen without the test rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ParameterGrid

from oxyloop.studies.harness.splits import SEED, Fold
from sim.world import Array

Grid = dict[str, list[Any]]
Setting = tuple[tuple[str, Any], ...]

BOOSTING, FOREST, LINEAR = "Gradient boosting", "Random forest", "Linear"
TREES = "trees"
GRIDS: dict[str, Grid] = {
    BOOSTING: {"learning_rate": [0.01, 0.05, 0.1, 0.2], TREES: [50, 100, 200]},
    FOREST: {"max_depth": [2, 5, 10, 20], TREES: [50, 100, 200]},
    LINEAR: {"fit_intercept": [True, False], "positive": [False, True]},
}
QUICK_GRIDS: dict[str, Grid] = {
    BOOSTING: {"learning_rate": [0.1, 0.2], TREES: [5, 10]},
    FOREST: {"max_depth": [2, 5], TREES: [2, 4]},
    LINEAR: GRIDS[LINEAR],
}
SEARCH_ROWS = 3000


def build(name: str, setting: Setting) -> Any:
    values = dict(setting)
    trees = values.pop(TREES, None)
    if name == BOOSTING:
        return HistGradientBoostingRegressor(
            max_iter=trees, max_depth=3, early_stopping=False, random_state=SEED, **values
        )
    if name == FOREST:
        return RandomForestRegressor(trees, random_state=SEED, **values)
    return LinearRegression(**values)


def search(name: str, grid: Grid, features: Array, truth: Array, fold: Fold) -> dict[Setting, float]:
    """The RMSE of every setting on the fold's second part."""
    train, check = (np.random.default_rng(SEED).permutation(rows)[:SEARCH_ROWS] for rows in fold)
    return {
        setting: float(np.sqrt(np.mean((predicted - truth[check]) ** 2)))
        for setting, predicted in _predictions(name, grid, features[train], truth[train], features[check])
    }


def _predictions(
    name: str, grid: Grid, seen: Array, truth: Array, unseen: Array
) -> Iterator[tuple[Setting, Array]]:
    """The first trees of a large ensemble are a small one, so only the largest is fitted."""
    sizes = grid.get(TREES)
    for values in ParameterGrid({key: options for key, options in grid.items() if key != TREES}):
        setting = tuple(values.items())
        if sizes is None:
            yield setting, build(name, setting).fit(seen, truth).predict(unseen)
            continue
        model = build(name, (*setting, (TREES, max(sizes)))).fit(seen, truth)
        if name == BOOSTING:
            stages = np.array(list(model.staged_predict(unseen)))
        else:
            votes = np.array([tree.predict(unseen) for tree in model.estimators_])
            stages = votes.cumsum(axis=0) / np.arange(1, len(votes) + 1)[:, None]
        for size in sizes:
            yield (*setting, (TREES, size)), stages[size - 1]
