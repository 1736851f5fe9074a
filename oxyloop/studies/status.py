"""A depth-4 tree that tells a status from SpO2 and pulse."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from sklearn.tree import DecisionTreeClassifier

from oxyloop.html.chart import HALF_PX, Dots, chart
from oxyloop.studies.harness.findings import Advance, Findings, Row, Table, show
from oxyloop.studies.harness.scores import Estimate, Scorer
from oxyloop.studies.harness.sheet import PERSON, Sheet
from oxyloop.studies.harness.sources import PULSE, SPO2
from oxyloop.studies.harness.splits import SEED, Column, by_person, hold_out, predict_unseen
from safety.errors import InputError
from safety.prescription import Prescription
from safety.status import Finding, judge
from sim.recordings.recording import PULSE_BPM, Recording
from sim.world import Array

EVERY_S = 10  # neighbouring seconds say the same
LOWEST_SPO2, LOWEST_PULSE = 70, 30  # the publication drops anything under these
HYPOXIA_BELOW, SLOW_BELOW, FAST_ABOVE = 92, 60, 100
INPUTS = (("SpO2", "%"), ("pulse", "bpm"))
MOST_LABELS = 20
PUBLISHED: Row = {
    "Accuracy, 70/30": 0.962,
    "Rules": 7,
    "Importance of SpO2": 0.47,
    "Importance of pulse": 0.53,
}


class Vitals(NamedTuple):
    person: Column
    values: Array
    """A column each of SpO2 and pulse."""
    label: Column | None = None


class Grown(NamedTuple):
    tree: Any
    accuracy: Estimate
    scores: Row
    confusion: dict[str, Row]


def from_recordings(recordings: Iterable[Recording]) -> Vitals:
    parts = [(each.person, np.column_stack([each.spo2, each.pulse])[::EVERY_S].copy()) for each in recordings]
    names, values = zip(*parts, strict=True)
    return Vitals(np.unique(names, return_inverse=True)[1].repeat(list(map(len, values))), np.vstack(values))


def from_table(path: Path, label: str | None = None) -> Vitals:
    sheet = Sheet(path, [SPO2, PULSE])
    values = np.column_stack(
        [sheet.numbers(sheet.require(*each)) for each in ((SPO2, "SpO2"), (PULSE, "pulse"))]
    )
    labels = np.array(sheet.texts(sheet.named(label)), object) if label else None
    if labels is not None and len(set(labels)) > MOST_LABELS:
        raise sheet.error(f"{label} has over {MOST_LABELS} different values, so it is no status")
    return Vitals(sheet.people(sheet.find(PERSON)), values, labels)


def run(vitals: Vitals, target_low: float, advance: Advance) -> Findings:
    prescription = Prescription(target_low, target_low + 2, prescribed_flow=1, min_flow=1, max_flow=1)
    spo2, pulse = vitals.values.T
    kept = (spo2 >= LOWEST_SPO2) & (spo2 <= 100) & (pulse >= LOWEST_PULSE) & (pulse <= PULSE_BPM[1])
    if vitals.label is not None:
        kept &= vitals.label != ""
    if not kept.any():
        raise InputError(
            f"no reading has both an SpO2 of {LOWEST_SPO2} to 100 % and a pulse of {LOWEST_PULSE} or more"
        )
    person, values = vitals.person[kept], vitals.values[kept]
    published, graded = published_labels(values), product_labels(values, prescription)
    labels = {"Published: finding": published, "Product: finding and severity": graded}
    if vitals.label is not None:
        labels = {"The table's label": vitals.label[kept].astype(str), **labels}
    shown = list(labels)
    if len(only := np.unique(labels[shown[0]])) == 1:
        raise InputError(f"every reading is {str(only[0])!r}, so a tree has nothing to tell apart")
    labels["Published: normal or not"] = np.where(published == Finding.NORMAL, "normal", "not normal")
    grown = {}
    for name, label in labels.items():
        grown[name] = _grow(person, values, label)
        advance(1 / len(labels))

    first = grown[shown[0]]
    in_band = (values[:, 0] >= target_low) & (published == Finding.HYPOXIA)
    conclusions = [
        f"The tree is right on {show(first.accuracy)} of unseen people's readings ({shown[0]}), "
        f"with {first.scores['Rules']} rules. The publication has 0.962 with 7.",
        "Labels made from thresholds teach a tree only those thresholds: a high score on them is no evidence "
        "about health. So the product applies its thresholds directly, and runs no tree.",
        f"Of the {(published == Finding.HYPOXIA).sum():,} readings that the published {HYPOXIA_BELOW} % "
        f"calls hypoxic, {in_band.sum():,} are not under a band that starts at {target_low:g} %.",
    ]
    tables = {
        "scores": Table(
            "Trees by their labels",
            {**{name: each.scores for name, each in grown.items()}, "As published": PUBLISHED},
            f"The published labels are SpO2 under {HYPOXIA_BELOW} %, else pulse under {SLOW_BELOW} or over "
            f"{FAST_ABOVE}. The product's are those of its page and report, for a band from {target_low:g} "
            "%.",
        )
    }
    for place, name in enumerate(shown, 1):
        note = "Rows are the labels and columns the tree's answers, on the 30 % of people held out."
        tables[f"confusion_{place}"] = Table(f"Confusion matrix ({name})", grown[name].confusion, note)
    return Findings(
        "Status from SpO2 and pulse",
        f"{len(person):,} readings of {len(set(person)):,} people. {(~kept).sum():,} more were left out as "
        f"missing, impossible, or under {LOWEST_SPO2} % or {LOWEST_PULSE} bpm.",
        conclusions,
        tables,
        {f"Rules ({name})": list(rules(grown[name].tree)) for name in shown},
        [_map(name, grown[name].tree, values) for name in shown],
    )


def published_labels(values: Array) -> Column:
    spo2, pulse = values.T
    findings = [Finding.HYPOXIA, Finding.BRADYCARDIA, Finding.TACHYCARDIA]
    conditions = [spo2 < HYPOXIA_BELOW, pulse < SLOW_BELOW, pulse > FAST_ABOVE]
    return np.select(conditions, list(map(str, findings)), str(Finding.NORMAL))


def product_labels(values: Array, prescription: Prescription) -> Column:
    pairs, which = np.unique(values, axis=0, return_inverse=True)
    return np.array([str(judge(spo2, pulse, prescription)) for spo2, pulse in pairs.tolist()])[which]


def rules(
    tree: Any, node: int = 0, bounds: tuple[tuple[float, float], ...] = ((-inf, inf),) * 2
) -> Iterator[str]:
    """A sentence for each branch whose leaves all give one answer."""
    nodes = tree.tree_
    if len(answers := _answers(nodes, node)) == 1:
        terms = [
            _term(*each, *bound) for each, bound in zip(INPUTS, bounds, strict=True) if bound != (-inf, inf)
        ]
        yield f"{' and '.join(terms) or 'always'}: {tree.classes_[answers.pop()]}"
        return
    axis, cut = nodes.feature[node], nodes.threshold[node]
    low, high = bounds[axis]
    for child, bound in ((nodes.children_left[node], (low, cut)), (nodes.children_right[node], (cut, high))):
        yield from rules(tree, child, (*bounds[:axis], bound, *bounds[axis + 1 :]))


def _answers(nodes: Any, node: int) -> set[int]:
    if nodes.children_left[node] < 0:
        return {int(nodes.value[node].argmax())}
    return _answers(nodes, nodes.children_left[node]) | _answers(nodes, nodes.children_right[node])


def _term(name: str, unit: str, low: float, high: float) -> str:
    limits = [f"{word} {limit:.4g}" for word, limit in (("over", low), ("up to", high)) if abs(limit) < inf]
    return f"{name} {', '.join(limits)} {unit}"


def _grow(person: Column, values: Array, label: Column) -> Grown:
    tree = DecisionTreeClassifier(criterion="gini", max_depth=4, min_samples_split=5, random_state=SEED)
    train, test = hold_out(person, (7, 3), label)
    crossed = predict_unseen(tree, values, label, by_person(person, label))
    answers = tree.fit(values[train], label[train]).predict(values[test])
    accuracy = Scorer(person[test]).mean(answers == label[test])
    scores: Row = {
        "Accuracy, 70/30": accuracy,
        "Accuracy, five folds": Scorer(person).mean(crossed == label),
        "Rules": len(list(rules(tree))),
        "Importance of SpO2": tree.feature_importances_[0],
        "Importance of pulse": tree.feature_importances_[1],
    }
    classes = sorted(set(label.tolist()), key=lambda name: name.split()[::-1])
    counts = Counter(zip(label[test].tolist(), answers.tolist(), strict=True))
    confusion: dict[str, Row] = {name: {each: counts[name, each] for each in classes} for name in classes}
    return Grown(tree, accuracy, scores, confusion)


def _map(name: str, tree: Any, values: Array) -> Markup:
    pairs = np.unique(values.round(), axis=0)
    # Severities would need more colours than can be told apart.
    answers = tree.predict(pairs)
    if len(set(answers)) > len(Finding):
        answers = np.array([answer.split()[-1] for answer in answers])
    dots = [Dots(answer, *pairs[answers == answer].T) for answer in sorted(set(answers))]
    return chart(f"The tree's answers ({name})", dots, x_label="Pulse, bpm", y_label="SpO2, %", width=HALF_PX)
