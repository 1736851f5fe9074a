"""Boosted trees on eight-hour statistics, scored by how far ahead they warn and how often they cry wolf."""

from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from sklearn.ensemble import HistGradientBoostingClassifier

from oxyloop.html.chart import HALF_PX, Line, chart
from oxyloop.studies.early_warning.records import Cohort, Record
from oxyloop.studies.early_warning.variability import FEATURES, SPAN_HOURS, by_hour, statistic_names
from oxyloop.studies.harness.explain import explain, shap_values
from oxyloop.studies.harness.findings import Advance, Findings, Row, Table, portion, show
from oxyloop.studies.harness.scores import Estimate, Scorer
from oxyloop.studies.harness.splits import FOLDS, SEED, Column, Fold, by_person
from safety.errors import InputError
from sim.world import Array

HORIZONS_H = 6, 12, 24, 36
AROUND_H = 2  # hours this near a horizon stand for it
QUIET_H = 72  # an hour is quiet if no event is this near; those just after one are left out
REPEAT_H = 24  # a warning that stays on alerts again after this long
MONTH_H = 730
THRESHOLDS = 0.5, 0.9
BEATS, ALARM = "Beats alone", "Rising-need alarm"
PUBLISHED: dict[str, Row] = {
    "Published, waveform alone": {"6 h": 0.62, "12 h": 0.59},
    "Published, with clinical data": {"6 h": 0.79, "12 h": 0.76},
}
BEAT_INPUTS = len(statistic_names(FEATURES))


class Hours(NamedTuple):
    """A row for each hour that can be judged, record by record and in order."""

    person: Column
    record: Column
    hour: Array
    lead_h: Array
    """Until the next event; infinite without one."""
    need_rising: Column
    features: Array

    @property
    def quiet(self) -> Column:
        return self.lead_h > QUIET_H

    @property
    def near(self) -> Column:
        return self.lead_h <= HORIZONS_H[-1] + AROUND_H


def run(cohort: Cohort, advance: Advance) -> Findings:
    hours = Hours(
        *map(np.concatenate, zip(*(tabulate(*each) for each in enumerate(cohort.records)), strict=True))
    )
    warned, well = len(set(hours.person[hours.near])), len(set(hours.person[hours.quiet]))
    if min(warned, well) < FOLDS:
        raise InputError(
            f"it needs {FOLDS} people with {SPAN_HOURS} hours of beats that end within {HORIZONS_H[-1]} h "
            f"of an event, and {FOLDS} with such hours over {QUIET_H} h from any. There are {warned} and "
            f"{well}"
        )
    names = [*statistic_names((*FEATURES, "flow")), *cohort.clinical_names]
    folds = by_person(hours.person, hours.near)
    advance(0.1)
    beats = _cross_validate(hours, hours.features[:, :BEAT_INPUTS], folds, portion(advance, 0.35))
    risks = {BEATS: beats.risk}
    has_flow = np.isfinite(hours.features[:, names.index("mean of flow")]).any()
    extras = [name for name, has in (("flow", has_flow), ("clinical columns", cohort.clinical_names)) if has]
    if extras:
        risks[f"With {' and '.join(extras)}"] = _cross_validate(
            hours, hours.features, folds, portion(advance, 0.35)
        ).risk
    else:
        advance(0.35)
    warnings = {
        f"{name}, risk over {level}": risk > level for name, risk in risks.items() for level in THRESHOLDS
    }
    if has_flow:
        risks[ALARM], warnings[ALARM] = hours.need_rising.astype(float), hours.need_rising
    areas = {
        name: {f"{lead} h": _auroc(hours, risk, lead) for lead in HORIZONS_H} for name, risk in risks.items()
    }
    alerts = {name: count_alerts(hours, warning) for name, warning in warnings.items()}
    unseen = folds[-1][1][(hours.near | hours.quiet)[folds[-1][1]]]
    used = [names[column] for column in beats.last_columns]
    leaning, charts = explain(
        beats.last_model, hours.features[unseen][:, beats.last_columns], hours.near[unseen], used, "log odds"
    )
    advance(0.2)
    label = " (simulated)" if cohort.simulated else ""
    conclusions = [
        f"From beats alone, AUROC{label} is {show(areas[BEATS]['6 h'])} at 6 h and "
        f"{show(areas[BEATS]['12 h'])} at 12 h. The publication has 0.62 and 0.59, on 2,078 intensive-care "
        "patients whose data is private.",
        *(
            f"{name}: warns of {show(alerts[name]['Events warned of'])} of events, against "
            f"{show(alerts[name]['By chance'])} by chance, with "
            f"{show(alerts[name]['False alerts a patient-month'])} false alerts a patient-month{label}."
            for name in (next(iter(alerts)), ALARM)
            if name in alerts
        ),
        "This study raises no live alarm.",
    ]
    if cohort.simulated:
        conclusions.insert(
            1,
            "The simulator's flare raises the pulse and the need for oxygen because it was written to. "
            "These scores show that the method runs, and say nothing of real patients.",
        )
    return Findings(
        f"Early warning from beat intervals{label}",
        f"{cohort.description} {len(hours.hour):,} hours of {len(set(hours.person))} people, in {FOLDS} "
        "folds by person.",
        conclusions,
        {
            "auroc": Table(
                f"AUROC by hours before the event{label}",
                {**areas, **PUBLISHED},
                f"Hours within {AROUND_H} h of each horizon, against hours over {QUIET_H} h from any event.",
            ),
            "alerts": Table(
                f"Alerts{label}",
                alerts,
                f"A warning that stays on alerts every {REPEAT_H} h. An alert is false if no event follows "
                f"in {QUIET_H} h. By chance is the share of quiet spans of {QUIET_H} h that hold an alert "
                "all the same.",
            ),
            "importance": leaning,
        },
        charts=[
            chart(
                f"AUROC by horizon{label}",
                [
                    Line(name, [each.value for each in row.values()], HORIZONS_H)
                    for name, row in areas.items()
                ],
                x_label="Hours before the event",
                y_label="AUROC",
                width=HALF_PX,
            ),
            _shap_over_time(hours, beats.shap, names),
            *charts,
        ],
    )


def tabulate(index: int, record: Record) -> Hours:
    statistics = by_hour(np.column_stack([record.windows, record.flow_lpm]))
    ends_h, events_h = np.arange(1.0, len(statistics) + 1), np.array([-np.inf, *record.events_h, np.inf])
    coming = events_h.searchsorted(ends_h, side="right")
    rows = np.isfinite(statistics[:, 0]) & (ends_h - events_h[coming - 1] > QUIET_H)
    features = np.hstack([statistics, np.tile(record.clinical, (len(statistics), 1))])
    person, number = (np.full(rows.sum(), each) for each in (record.person, index))
    return Hours(
        person,
        number,
        ends_h[rows],
        (events_h[coming] - ends_h)[rows],
        record.need_rising[rows],
        features[rows],
    )


def count_alerts(hours: Hours, warning: Column) -> Row:
    alert, record, again_h = np.zeros(len(warning), bool), -1, 0.0
    for row in np.flatnonzero(warning):
        if hours.record[row] != record or hours.hour[row] >= again_h:
            alert[row], record, again_h = True, hours.record[row], hours.hour[row] + REPEAT_H
    rows = np.flatnonzero(~hours.quiet)
    keys = np.column_stack([hours.record[rows], (hours.hour + hours.lead_h)[rows].round(3)])
    _, first, event = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    notice_h = np.zeros(len(first))
    np.maximum.at(notice_h, event, hours.lead_h[rows] * alert[rows])
    clock_h = hours.hour + hours.record * (hours.hour.max() + QUIET_H)  # records end to end, well apart
    lately = clock_h - np.maximum.accumulate(np.where(alert, clock_h, -np.inf)) < QUIET_H
    whole, scorer = hours.quiet & (hours.hour >= QUIET_H + SPAN_HOURS), Scorer(hours.person)
    return {
        "Events": len(first),
        "Events warned of": Scorer(hours.person[rows[first]]).mean(notice_h > 0),
        "By chance": scorer.ratio(lately & whole, whole),
        "Median notice, h": float(np.median(notice_h[notice_h > 0])) if notice_h.any() else np.nan,
        "False alerts a patient-month": scorer.ratio(alert & hours.quiet, hours.quiet / MONTH_H),
    }


class Crossed(NamedTuple):
    risk: Array
    shap: Array
    """Zero for quiet hours, which are not explained."""
    last_model: Any
    last_columns: Column


def _cross_validate(hours: Hours, features: Array, folds: list[Fold], advance: Advance) -> Crossed:
    risk, shap = np.empty(len(features)), np.zeros(features.shape)
    for train, test in folds:
        train = train[(hours.near | hours.quiet)[train]]
        if len(set(hours.near[train])) < 2:
            raise InputError("too few people have events for every fold to learn from some")
        columns = np.flatnonzero(np.isfinite(features[train]).any(axis=0))
        model = HistGradientBoostingClassifier(
            max_iter=60, max_depth=3, max_bins=63, early_stopping=False, random_state=SEED
        )
        model.fit(features[np.ix_(train, columns)], hours.near[train])
        risk[test] = model.predict_proba(features[np.ix_(test, columns)])[:, 1]
        if len(before := test[~hours.quiet[test]]):
            shap[np.ix_(before, columns)] = shap_values(model, features[np.ix_(before, columns)])
        advance(1 / len(folds))
    return Crossed(risk, shap, model, columns)


def _auroc(hours: Hours, risk: Array, horizon_h: int) -> Estimate:
    rows = hours.quiet | (np.abs(hours.lead_h - horizon_h) <= AROUND_H)
    return Scorer(hours.person[rows]).auroc(~hours.quiet[rows], risk[rows])


def _shap_over_time(hours: Hours, shap: Array, names: list[str]) -> Markup:
    before = ~hours.quiet
    leads_h, which, counts = np.unique(np.ceil(hours.lead_h[before]), return_inverse=True, return_counts=True)
    top = np.argsort(-np.abs(shap).sum(axis=0))[:4]
    lines = [
        Line(names[column], np.bincount(which, shap[before, column]) / counts, -leads_h) for column in top
    ]
    return chart(
        "SHAP as the event nears",
        lines,
        x_label="Hours to the event",
        y_label="Mean SHAP, log odds",
        width=HALF_PX,
    )
