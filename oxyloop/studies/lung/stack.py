"""The stacked regressor, and an estimator that also says how unsure it is."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from oxyloop.studies.harness.splits import SEED, Rows, hold_out
from oxyloop.studies.lung.cases import Cases
from oxyloop.studies.lung.gases import OPTIONAL, Measured, inputs
from sim.world import Array

COVERAGE = 0.9
SCHEDULE = (0.01, 50), (0.003, 30), (0.0005, 20)  # learning rates and their epochs


class Stack:
    """Three learners fit 70 % of the cases, a linear blend of them fits 20 %, and 10 % are left to test."""

    def __init__(self, features: Array, lungs: Array) -> None:
        train, self.blending, self.test = hold_out(np.arange(len(lungs)), (7, 2, 1))
        self._inputs = StandardScaler().fit(features[train])
        self.limits = lungs[train].min(axis=0), lungs[train].max(axis=0)
        seen = self._inputs.transform(features[train]), StandardScaler().fit_transform(lungs[train])
        self._learners = [
            _network(*seen),
            make_pipeline(PolynomialFeatures(3 if features.shape[1] < 15 else 2), Ridge(0.1)).fit(*seen),
            ExtraTreesRegressor(15, min_samples_leaf=5, max_features=0.5, random_state=SEED).fit(*seen),
        ]
        self._blend = LinearRegression().fit(self._opinions(features[self.blending]), lungs[self.blending])

    def predict(self, features: Array) -> Array:
        return np.asarray(self._blend.predict(self._opinions(features))).clip(*self.limits)

    def _opinions(self, features: Array) -> Array:
        scaled = self._inputs.transform(features)
        return np.hstack([learner.predict(scaled) for learner in self._learners])


class Estimator:
    """Trees learn how large the stack's errors are; other cases then set the width (conformal prediction)."""

    def __init__(self, cases: Cases) -> None:
        features = _inputs(cases.measured)
        self._stack = Stack(features, cases.lungs)
        self.test: Rows = self._stack.test
        learn, calibrate = self._stack.blending[::2], self._stack.blending[1::2]
        predicted = self._stack.predict(features)
        errors, context = np.abs(predicted - cases.lungs) + 1e-9, np.hstack([features, predicted])
        self._sizes = [
            HistGradientBoostingRegressor(loss="gamma", max_iter=40, max_depth=4).fit(
                context[learn], error[learn]
            )
            for error in errors.T
        ]
        self._width = np.quantile(errors[calibrate] / self._size(context[calibrate]), COVERAGE, axis=0)

    def estimate(self, measured: Measured) -> tuple[Array, Array, Array]:
        """Each lung, and the low and high ends of its interval."""
        features = _inputs(measured)
        lungs = self._stack.predict(features)
        reach = self._width * self._size(np.hstack([features, lungs]))
        return lungs, (lungs - reach).clip(*self._stack.limits), (lungs + reach).clip(*self._stack.limits)

    def _size(self, context: Array) -> Array:
        return np.column_stack([size.predict(context) for size in self._sizes])


def _network(features: Array, lungs: Array) -> Any:
    network = MLPRegressor(
        hidden_layer_sizes=(64, 64), activation="tanh", tol=0, warm_start=True, random_state=SEED
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # its epochs are a budget
        for rate, epochs in SCHEDULE:
            network.set_params(learning_rate_init=rate, max_iter=epochs, n_iter_no_change=epochs)
            network.fit(features, lungs)
    return network


def _inputs(measured: Measured) -> Array:
    second = np.log(
        [measured.second_fio2 - measured.fio2 + 0.05, measured.second_pao2, measured.second_paco2]
    )
    return np.column_stack(
        [inputs(measured), *second, *(np.isnan(getattr(measured, name)) for name in OPTIONAL)]
    )
