"""Eight classifiers, oversampled inside the folds and, to show the harm, before the split."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from markupsafe import Markup
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from oxyloop.html.chart import GREY, HALF_PX, Line, bars, chart
from oxyloop.studies.harness.findings import Advance, Findings, Row, Table, portion, show
from oxyloop.studies.harness.ranks import Ranking, rank
from oxyloop.studies.harness.scores import Estimate, Scorer
from oxyloop.studies.harness.splits import SEED, Column, Fold, by_person, by_row
from oxyloop.studies.screening.subjects import Subjects
from safety.errors import InputError
from sim.world import Array

FOLDS = 10  # Friedman's test has little power on five
KEPT_INPUTS = 10
SIGNIFICANT = 0.05
PUBLISHED_ACCURACY, PUBLISHED_AUC = "0.67 to 0.71", 0.82
INSIDE, BEFORE = "Inside the folds", "Before the split"


def classifiers() -> dict[str, Any]:
    return {
        "Logistic": LogisticRegression(),
        # An exact radial kernel takes time as the square of the rows.
        "SVM": make_pipeline(Nystroem(random_state=SEED), LinearSVC(random_state=SEED)),
        "Gradient boosting": GradientBoostingClassifier(random_state=SEED),
        "Naive Bayes": GaussianNB(),
        "Nearest neighbours": KNeighborsClassifier(),
        "Decision tree": DecisionTreeClassifier(random_state=SEED),
        "Random forest": RandomForestClassifier(random_state=SEED),
        "Neural network": MLPClassifier((32,), learning_rate_init=0.01, tol=1e-3, random_state=SEED),
    }


class Calls(NamedTuple):
    """One classifier's word on each row, from the fold that had not seen it."""

    score: Array
    obstructed: Column


def run(subjects: Subjects, advance: Advance, smote: bool = False, folds: int = FOLDS) -> Findings:
    person, truth, features = subjects.person, subjects.obstructed, subjects.features
    ill, well = len(set(person[truth])), len(set(person[~truth]))
    if min(ill, well) < FOLDS:
        raise InputError(
            f"it needs {FOLDS} people with obstruction and {FOLDS} without, and has {ill} and {well}"
        )
    sampler = (SMOTE if smote else RandomOverSampler)(random_state=SEED)
    splits = by_person(person, truth, folds)
    if any(len(set(truth[test])) < 2 for _, test in splits):
        raise InputError("too few people have each outcome for every fold to hold both")
    sound = _cross_validate(features, truth, splits, sampler, portion(advance, 0.5))
    # The published order: copies of one person then land on both sides of the split.
    copies, copied_truth = sampler.fit_resample(_preparation().fit_transform(features, truth), truth)
    leaky_splits = by_row(len(copies), copied_truth, folds)
    leaky = _cross_validate(copies, copied_truth, leaky_splits, None, portion(advance, 0.5))

    scorer, row_scorer = Scorer(person), Scorer(np.arange(len(copies)))
    auc = {name: scorer.auroc(truth, calls.score) for name, calls in sound.items()}
    leaky_auc = {name: row_scorer.auroc(copied_truth, calls.score) for name, calls in leaky.items()}
    scores: dict[str, Row] = {
        name: {"AUC": auc[name], **scorer.detection(truth, calls.obstructed)} for name, calls in sound.items()
    }
    inflation: dict[str, Row] = {
        name: {
            "AUC inside": auc[name].value,
            "AUC before": leaky_auc[name].value,
            "AUC inflated by": round(leaky_auc[name].value - auc[name].value, 3),
            "Balanced accuracy inside": _balanced_accuracy(truth, sound[name]),
            "Balanced accuracy before": _balanced_accuracy(copied_truth, leaky[name]),
        }
        for name in sound
    }
    by_fold = [
        [roc_auc_score(truth[test], calls.score[test]) for calls in sound.values()] for _, test in splits
    ]
    ranking = rank(np.array(by_fold))
    return Findings(
        "Screening for airway obstruction",
        f"{len(set(person)):,} people; {100 * truth.mean():.0f} % of rows are obstructed. "
        + " ".join(subjects.notes),
        _conclusions(auc, leaky_auc, ranking),
        {
            "scores": Table(
                f"{folds} folds by person, with {'SMOTE' if smote else 'random oversampling'} inside each",
                {**scores, "Published": {"AUC": f"{PUBLISHED_AUC} at best", "Accuracy": PUBLISHED_ACCURACY}},
            ),
            "inflation": Table(
                "Oversampling inside the folds, and before the split",
                inflation,
                "Oversampling changes the share of obstructed rows, so these are scores that do not "
                "depend on it.",
            ),
            "ranks": _rank_table(list(sound), ranking),
            "confusion": Table("Confusion matrices", {n: _confusion(truth, c) for n, c in sound.items()}),
        },
        charts=_charts(truth, sound, auc, leaky_auc),
    )


def _preparation() -> Any:
    """Fills gaps, scales, and keeps the inputs that correlate most with the outcome."""
    return make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), _Strongest(k=KEPT_INPUTS))


class _Strongest(SelectKBest):  # type: ignore[misc]
    def fit(self, features: Array, truth: Column) -> Any:
        with warnings.catch_warnings(action="ignore"):  # of fewer inputs than k, or a constant one
            return super().fit(features, truth)


def _cross_validate(
    features: Array, truth: Column, folds: list[Fold], sampler: Any, advance: Advance
) -> dict[str, Calls]:
    results = {name: Calls(np.empty(len(truth)), np.empty(len(truth), bool)) for name in classifiers()}
    for train, test in folds:
        preparation = _preparation().fit(features[train], truth[train])
        seen, unseen = (
            (preparation.transform(features[train]), truth[train]),
            preparation.transform(features[test]),
        )
        if sampler is not None:
            seen = sampler.fit_resample(*seen)
        for name, model in classifiers().items():
            with warnings.catch_warnings(
                action="ignore"
            ):  # small tables cut the kernel and the network short
                model.fit(*seen)
            if hasattr(model, "predict_proba"):
                score = model.predict_proba(unseen)[:, 1] - 0.5
            else:
                score = model.decision_function(unseen)
            results[name].score[test], results[name].obstructed[test] = score, score > 0
            advance(1 / len(folds) / len(results))
    return results


def _balanced_accuracy(truth: Column, calls: Calls) -> float:
    return float(calls.obstructed[truth].mean() + 1 - calls.obstructed[~truth].mean()) / 2


def _confusion(truth: Column, calls: Calls) -> Row:
    counts = np.bincount(2 * truth + calls.obstructed, minlength=4).tolist()
    return dict(zip(("Rightly cleared", "False alarms", "Missed", "Found"), counts, strict=True))


def _rank_table(names: list[str], ranking: Ranking) -> Table:
    rows: dict[str, Row] = {
        names[place]: {
            "Mean rank": ranking.mean_rank[place],
            "Holm's p against the best": ranking.holm_p[place],
        }
        for place in np.argsort(ranking.mean_rank, kind="stable")
    }
    note = (
        f"Friedman's chi-squared is {ranking.chi_squared:.1f}, p = {ranking.p:.2g}. "
        "Folds share training rows, and the best was picked from them, so these p values are on the small "
        "side."
    )
    return Table("Ranks by AUC in each fold", rows, note)


def _conclusions(auc: dict[str, Estimate], leaky_auc: dict[str, Estimate], ranking: Ranking) -> list[str]:
    best, leaky_best = (max(each, key=lambda name: each[name].value) for each in (auc, leaky_auc))
    worst = max(auc, key=lambda name: leaky_auc[name].value - auc[name].value)
    side = (
        "under"
        if auc[best].high < PUBLISHED_AUC
        else "over"
        if auc[best].low > PUBLISHED_AUC
        else "in line with"
    )
    behind = [name for name, p in zip(auc, ranking.holm_p, strict=True) if p < SIGNIFICANT]
    return [
        f"The best AUC is {show(auc[best])} ({best}), {side} the published {PUBLISHED_AUC}. That came from "
        "1,603 referred patients with other inputs, and from oversampling before the split.",
        f"Oversampling before the split moves one AUC from {auc[worst].value:.2f} to "
        f"{leaky_auc[worst].value:.2f} ({worst}), and the winner would be: {leaky_best}. A model that "
        "memorises rows meets their copies in the test.",
        "Friedman's test finds that the classifiers differ. Behind the best by Holm's test: "
        f"{', '.join(behind) or 'none'}."
        if ranking.p < SIGNIFICANT
        else "Friedman's test finds no difference between the classifiers.",
    ]


def _charts(
    truth: Column, sound: dict[str, Calls], auc: dict[str, Estimate], leaky_auc: dict[str, Estimate]
) -> list[Markup]:
    sides = {INSIDE: list(auc.values()), BEFORE: list(leaky_auc.values())}
    charts = [
        bars(
            "AUC by when it oversamples",
            list(auc),
            {side: [each.value for each in areas] for side, areas in sides.items()},
            intervals={
                side: ([a.low for a in areas], [a.high for a in areas]) for side, areas in sides.items()
            },
            width=HALF_PX,
        )
    ]
    names = sorted(auc, key=lambda name: -auc[name].value)
    for title, group in (("ROC, the better four", names[:4]), ("ROC, the other four", names[4:])):
        lines = [Line(name, *roc_curve(truth, sound[name].score)[1::-1]) for name in group]
        chance = Line("", [0, 1], [0, 1], GREY, dashed=True)
        charts.append(
            chart(title, [*lines, chance], x_label="False alarm rate", y_label="Recall", width=HALF_PX)
        )
    return charts
