"""Fits the forecast with scikit-learn, and exports it with skl2onnx."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import lsq_linear
from skl2onnx.algebra import onnx_ops
from skl2onnx.algebra.onnx_operator import OnnxSubEstimator
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from models.examples import Floats
from models.features import FLOW_NAMES, NAMES
from models.forecaster import INPUT, OUTPUT

OPSET = 17
LEVEL = NAMES.index("level")
MORE_FLOW_NEVER_LOWERS = [int(name in FLOW_NAMES) for name in NAMES]
RIDGE = 1e-3
TREES = {"max_iter": 160, "learning_rate": 0.09, "max_depth": 7, "max_leaf_nodes": 48}
INTERVAL_TREES = {"max_iter": 24, "learning_rate": 0.3, "max_depth": 4}
COMMON = {"min_samples_leaf": 200, "l2_regularization": 100, "max_features": 0.3, "early_stopping": False}
INTERVAL = (0.1, 0.9)
INTERVAL_ROWS = 200_000
ROUNDING_POINTS = 0.5  # oximeters show whole points, so no interval is narrower than this either way


class Centre(NamedTuple):
    """A line gives a smooth first guess that can extrapolate, and trees correct it."""

    line: Any
    trees: Any

    def predict(self, rows: Floats) -> Any:
        return self.line.predict(rows) + self.trees.predict(rows)


class Model(NamedTuple):
    """More trees bound the centre's error."""

    centre: Centre
    below: Any
    above: Any

    def predict(self, rows: Floats) -> Floats:
        """Forecast, low and high in each row. `to_onnx` does the same sums."""
        centre = self.centre.predict(rows)
        low = centre + np.minimum(self.below.predict(rows), -ROUNDING_POINTS)
        high = centre + np.maximum(self.above.predict(rows), ROUNDING_POINTS)
        return np.stack([centre, low, high], axis=1).clip(0, 100).astype(np.float32)

    def to_onnx(self) -> bytes:
        def node(name: str, *inputs: Any, **options: Any) -> Any:
            values = (
                np.array([value], np.float32) if isinstance(value, float) else value for value in inputs
            )
            return getattr(onnx_ops, f"Onnx{name}")(*values, op_version=OPSET, **options)

        parts = *self.centre, self.below, self.above
        line, trees, below, above = (OnnxSubEstimator(part, INPUT, op_version=OPSET) for part in parts)
        centre = node("Add", line, trees)
        low = node("Add", centre, node("Min", below, -ROUNDING_POINTS))
        high = node("Add", centre, node("Max", above, ROUNDING_POINTS))
        graph = node("Clip", node("Concat", centre, low, high, axis=1), 0.0, 100.0, output_names=[OUTPUT])
        model = graph.to_onnx(
            [(INPUT, FloatTensorType([None, len(NAMES)]))],
            outputs=[(OUTPUT, FloatTensorType([None, 3]))],
            target_opset={"": OPSET, "ai.onnx.ml": 3},
        )
        for tree_node in model.graph.node:  # hit rates are all 1, and a tenth of the file
            for attribute in [each for each in tree_node.attribute if each.name == "nodes_hitrates"]:
                tree_node.attribute.remove(attribute)
        return bytes(model.SerializeToString())


def fit_centre(rows: Floats, later: Floats, weights: Floats, seed: int) -> Centre:
    line = _fit_line(rows, later, weights)
    # Squared error, because the quantile loss would break the monotonic constraint.
    trees = HistGradientBoostingRegressor(
        **TREES, **COMMON, monotonic_cst=MORE_FLOW_NEVER_LOWERS, random_state=seed
    ).fit(rows, later - line.predict(rows), weights)
    return Centre(line, trees)


def add_interval(centre: Centre, rows: Floats, misses: Floats, seed: int) -> Model:
    """`misses` must be on people unseen in training, or the interval comes out too narrow."""
    some = np.random.default_rng(seed).choice(len(rows), min(len(rows), INTERVAL_ROWS), replace=False)
    below, above = (
        HistGradientBoostingRegressor(
            **INTERVAL_TREES, **COMMON, loss="quantile", quantile=quantile, random_state=seed
        ).fit(rows[some], misses[some])
        for quantile in INTERVAL
    )
    return Model(centre, below, above)


def _fit_line(rows: Floats, later: Floats, weights: Floats) -> Any:
    """Ridge regression on the change, with the flow's signs bounded, which scikit-learn cannot do in part."""
    mean = rows.mean(axis=0, dtype=float)
    design = np.column_stack([rows - mean, np.ones(len(rows))])
    weighted = design.T * (weights / weights.sum())
    root = np.linalg.cholesky(weighted @ design + RIDGE * np.eye(len(NAMES) + 1))
    target = np.linalg.solve(root, weighted @ (later - rows[:, LEVEL]))
    lowest = np.where([*MORE_FLOW_NEVER_LOWERS, 0], 0, -np.inf)
    solution = lsq_linear(root.T, target, (lowest, np.inf), method="bvls").x
    line = LinearRegression()
    line.coef_, line.intercept_ = solution[:-1].copy(), solution[-1] - solution[:-1] @ mean
    line.coef_[LEVEL] += 1
    return line
