"""Train and test rows. Nobody is on both sides, except in `by_row`, which is here to show that harm."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from safety.errors import InputError
from sim.world import Array

Column = NDArray[Any]
Rows = NDArray[np.intp]
Fold = tuple[Rows, Rows]

FOLDS = 5
SEED = 0


def by_person(person: Column, label: Column | None = None, folds: int = FOLDS) -> list[Fold]:
    """With a `label`, the folds hold about the same share of each class."""
    people = len(np.unique(person))
    if people < folds:
        raise InputError(f"{folds} folds by person need at least {folds} people, and there are {people}")
    if people == len(person):
        return by_row(people, label, folds)  # the same thing, and far quicker
    splitter = GroupKFold if label is None else StratifiedGroupKFold
    return _split(splitter(folds, shuffle=True, random_state=SEED), person, label, person)


def by_row(rows: int, label: Column | None = None, folds: int = FOLDS) -> list[Fold]:
    splitter = KFold if label is None else StratifiedKFold
    return _split(splitter(folds, shuffle=True, random_state=SEED), np.arange(rows), label)


def hold_out(person: Column, tenths: tuple[int, ...], label: Column | None = None) -> list[Rows]:
    """One split by person into parts of so many tenths each, such as (7, 3)."""
    parts = [test for _, test in by_person(person, label, folds=10)]
    ends = np.cumsum(tenths)
    return [np.concatenate(parts[end - size : end]) for size, end in zip(tenths, ends, strict=True)]


def predict_unseen(model: Any, features: Array, truth: Column, folds: list[Fold]) -> Column:
    """Each row's value from a copy of `model` that was fitted without it."""
    predicted = np.empty_like(truth)
    for train, test in folds:
        predicted[test] = clone(model).fit(features[train], truth[train]).predict(features[test])
    return predicted


def _split(splitter: Any, *columns: Column | None) -> list[Fold]:
    try:
        with warnings.catch_warnings(action="ignore"):  # a rare class need not be in every fold
            folds = list(splitter.split(*columns))
    except ValueError as error:
        raise InputError(f"there are too few rows of each class for {splitter.n_splits} folds") from error
    return folds
