"""Scores with 95 % intervals. Rows of one person are not independent, so the bootstrap redraws people."""

from dataclasses import dataclass

import numpy as np

from oxyloop.studies.harness.splits import SEED, Column
from sim.world import Array

DRAWS = 400


@dataclass(frozen=True)
class Estimate:
    """NaN where the data cannot tell, such as a recall without one true case."""

    value: float
    low: float
    high: float


class Scorer:
    """Scores any predictions of the same rows on the same draws, so that differences are paired."""

    def __init__(self, person: Column) -> None:
        people, self._person = np.unique(person, return_inverse=True)
        count, random = len(people), np.random.default_rng(SEED)
        # How often each person is drawn. The first row is the sample itself.
        self._drawn = np.ones((DRAWS + 1, count), np.uint8)
        for draw in self._drawn[1:]:
            draw[:] = np.bincount(random.integers(count, size=count), minlength=count)

    def ratio(self, top: Column, bottom: Column) -> Estimate:
        """The sum of one column over the sum of another."""
        return summarise(_divide(self._sum(top), self._sum(bottom)))

    def mean(self, values: Column) -> Estimate:
        return self.ratio(values, np.ones(len(values)))

    def regression(self, truth: Array, predicted: Array) -> dict[str, Estimate]:
        rows, centred = self._sum(np.ones(len(truth))), truth - truth.mean()
        mse = self._sum((predicted - truth) ** 2) / rows
        variance = self._sum(centred**2) / rows - (self._sum(centred) / rows) ** 2
        return {
            "MSE": summarise(mse),
            "RMSE": summarise(np.sqrt(mse)),
            "MAE": self.mean(np.abs(predicted - truth)),
            "R²": summarise(1 - _divide(mse, variance)),
        }

    def detection(self, truth: Column, called: Column) -> dict[str, Estimate]:
        """Both columns are boolean."""
        hit = truth & called
        return {
            "Accuracy": self.mean(truth == called),
            "Precision": self.ratio(hit, called),
            "Recall": self.ratio(hit, truth),
            "F1": self.ratio(2 * hit, truth.astype(int) + called),
        }

    def auroc(self, truth: Column, score: Array) -> Estimate:
        levels, level = np.unique(score, return_inverse=True)
        areas, pairs = np.empty((2, len(self._drawn)))
        for index, drawn in enumerate(self._drawn):
            weight = drawn[self._person]
            cases, others = (np.bincount(level, weight * side, len(levels)) for side in (truth, ~truth))
            areas[index] = cases @ (np.cumsum(others) - others / 2)  # a tie counts half
            pairs[index] = cases.sum() * others.sum()
        return summarise(_divide(areas, pairs))

    def _sum(self, values: Column) -> Array:
        totals: Array = np.einsum("dp,p->d", self._drawn, np.bincount(self._person, values))
        return totals


def summarise(draws: Array) -> Estimate:
    """The sample's own figure, which comes first, and the middle 95 % of the redrawn ones."""
    defined = draws[1:][np.isfinite(draws[1:])]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return Estimate(float(draws[0]), float(low), float(high))


def _divide(top: Array, bottom: Array) -> Array:
    quotient: Array = np.divide(top, bottom, out=np.full(len(top), np.nan), where=bottom > 1e-12)
    return quotient
