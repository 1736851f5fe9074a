"""Trains on people from several sources, and scores each person with a model that never saw them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256

import numpy as np

from models.examples import Examples, Floats
from models.features import NAMES
from models.fitting import Centre, add_interval, fit_centre
from models.manifest import Manifest, Score
from safety.errors import InputError

FOLDS = 4
FEWEST_EXAMPLES = 500
SWING = NAMES.index("rises_600s")
Subset = Callable[[Examples], np.ndarray]
"""Picks some of a run's examples."""


def train(
    runs: Sequence[Examples],
    shares: Mapping[str, float],
    taught: Subset,
    subsets: Mapping[str, Subset],
    seed: int,
    advance: Callable[[float], None],
) -> tuple[bytes, Manifest]:
    """The model is the first fold's. `shares` weigh the sources, whatever their lengths.

    It learns from the `taught` examples alone, and each of `subsets` gets a score.
    """
    fold_of = split_by_person(runs, seed)
    lessons = [run.only(taught(run)) for run in runs]
    others = [
        [run for run in lessons if fold_of[run.person] != fold and len(run.rows)] for fold in range(FOLDS)
    ]
    centres = []
    for known in others:
        centres.append(_fit(known, shares, seed))
        advance(0.5)
    models = []
    for centre, known in zip(centres, others, strict=True):
        misses = [run.later - centres[fold_of[run.person]].predict(run.rows) for run in known]
        rows = np.concatenate([run.rows for run in known])
        models.append(add_interval(centre, rows, np.concatenate(misses), seed))
        advance(0.5)
    tested = [(run, models[fold_of[run.person]].predict(run.rows)) for run in runs if len(run.rows)]
    scores = {name: score for name, subset in subsets.items() if (score := _score(tested, subset))}
    model = models[0].to_onnx()
    held_out = sorted(person for person, fold in fold_of.items() if fold == 0)
    checksum = sha256(model).hexdigest()
    return model, Manifest(
        format=1, features=NAMES, sha256=checksum, seed=seed, scores=scores, held_out=held_out
    )


def split_by_person(runs: Sequence[Examples], seed: int) -> dict[str, int]:
    """Each person's fold. Every source is dealt evenly over the folds."""
    people = defaultdict(list)
    for person, source in sorted({run.person: run.source for run in reversed(runs)}.items()):
        people[source].append(person)
    rng = np.random.default_rng(seed)
    # From the last fold, so that the only person of a source is trained on.
    return {
        str(person): (-1 - place) % FOLDS
        for source in sorted(people)
        for place, person in enumerate(rng.permutation(people[source]))
    }


def _fit(runs: Sequence[Examples], shares: Mapping[str, float], seed: int) -> Centre:
    counts: Counter[str] = Counter()
    for run in runs:
        counts[run.source] += len(run.rows)
    if counts.total() < FEWEST_EXAMPLES:
        raise InputError(
            "too little to train on once people are held out: add recordings or virtual patients"
        )
    rows, later = np.concatenate([run.rows for run in runs]), np.concatenate([run.later for run in runs])
    each = [shares[run.source] / max(counts[run.source], 1) for run in runs]
    # Deep swings would otherwise drown the small changes that control depends on.
    weights = np.repeat(each, [len(run.rows) for run in runs]) / (1 + rows[:, SWING])
    return fit_centre(rows, later, weights / weights.mean(), seed)


def _score(tested: Sequence[tuple[Examples, Floats]], subset: Subset) -> Score | None:
    picked = [(run, np.column_stack([run.now, run.later, said])[subset(run)]) for run, said in tested]
    people = {run.person for run, table in picked if len(table)}
    if not people:
        return None
    now, later, centre, low, high = np.concatenate([table for _, table in picked], dtype=float).T
    return Score(
        people=len(people),
        forecasts=len(now),
        rmse=round(np.sqrt(np.mean((centre - later) ** 2)), 3),
        no_change_rmse=round(np.sqrt(np.mean((now - later) ** 2)), 3),
        covered_percent=round(100 * np.mean((low <= later) & (later <= high)), 1),
    )
