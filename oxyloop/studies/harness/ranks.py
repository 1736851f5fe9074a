"""Do several models really differ? Friedman's test, then Holm's against the best."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from sim.world import Array


class Ranking(NamedTuple):
    chi_squared: float
    p: float
    mean_rank: Array
    """1 is the best."""
    holm_p: Array
    """That each model ranks as well as the best one, for which it is NaN."""


def rank(scores: Array) -> Ranking:
    """`scores` has a row for each fold and a column for each model; more is better."""
    folds, models = scores.shape
    mean_rank = stats.rankdata(-scores, axis=1).mean(axis=0)
    all_tied = not np.ptp(scores, axis=1).any()
    chi_squared, p = (0.0, 1.0) if all_tied else stats.friedmanchisquare(*scores.T)
    z = (mean_rank - mean_rank.min()) / np.sqrt(models * (models + 1) / (6 * folds))
    others = np.arange(models) != mean_rank.argmin()
    holm_p = np.full(models, np.nan)
    holm_p[others] = holm(2 * stats.norm.sf(z[others]))
    return Ranking(float(chi_squared), float(p), mean_rank, holm_p)


def holm(p: Array) -> Array:
    order = np.argsort(p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)
