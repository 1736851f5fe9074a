"""A trial's results as tables and charts, for the terminal and the page alike."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from oxyloop.html import axes
from oxyloop.html.chart import BLUE, GREEN, GREY, ORANGE, RED, Dots, Line, bars, chart
from oxyloop.html.pages import duration, number, write_page
from oxyloop.html.trace_charts import target_band
from sim.trials.arms import Arm
from sim.trials.trial import Results, Trial, Worst

Summary = dict[str, Any]
ARMS = {Arm.FIXED: "Fixed flow", Arm.PID: "PID alone", Arm.FULL: "Full controller"}
COLOURS = {Arm.FIXED: GREY, Arm.PID: ORANGE, Arm.FULL: BLUE}
SHOWN = {
    "in_band_percent": ("In band, % of time", 1),
    "under_band_percent": ("Under band, %", 1),
    "over_band_percent": ("Over band, %", 1),
    "under_85_percent": ("Under 85, %", 1),
    "min_spo2": ("Lowest SaO2, %", 1),
    "mean_flow_lpm": ("Oxygen used, L/min", 2),
    "travel_lpm_per_min": ("Valve travel, L/min/min", 2),
    "paco2_rise_mmhg": ("Peak PaCO2 rise, mmHg", 1),
    "alarms_per_night": ("Alarms per 8 h", 1),
}
STEP_FIGURES = {
    "response_s": ("Response, s", 0),
    "settling_s": ("Settling, s", 0),
    "overshoot_points": ("Overshoot, points", 1),
    "steady_error_points": ("Steady error, points", 1),
}


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]


def describe(trial: Trial) -> str:
    patients = f"{len(trial.people)} virtual patient{'s' * (len(trial.people) > 1)}"
    scenarios = ", ".join(f"{name} ({duration(each.seconds)})" for name, each in trial.scenarios.items())
    return f"A simulation of {patients} in {scenarios}, from seed {trial.seed}. Scored on true SaO2."


def tables(summary: Summary) -> dict[str, Table]:
    found = {
        "outcomes": _outcomes(summary),
        "differences": _differences(summary),
        "scenarios": _scenarios(summary),
        "worst": _worst(summary),
    }
    return found | ({"steps": _steps(summary["step_response"])} if summary["step_response"] else {})


def _outcomes(summary: Summary) -> Table:
    rows = [
        [label, *(number(summary["arms"][arm][key], digits) for arm in Arm)]
        for key, (label, digits) in SHOWN.items()
    ]
    return Table(["Mean", *ARMS.values()], rows)


def _differences(summary: Summary) -> Table:
    def difference(pair: str, key: str, digits: int) -> str:
        mean, low, high = (f"{value:+z.{digits}f}" for value in summary["differences"][pair][key].values())
        return f"{mean} ({low} to {high})" if len(summary["patients"]) > 1 else mean

    rows = [
        [label, *(difference(pair, key, digits) for pair in ("full_minus_fixed_flow", "full_minus_pid"))]
        for key, (label, digits) in SHOWN.items()
    ]
    return Table(["Difference (95 % CI)", "Full - fixed", "Full - PID"], rows)


def _each_arm(arms: Summary, key: str) -> list[str]:
    return [number(arms[arm][key]) for arm in Arm]


def _scenarios(summary: Summary) -> Table:
    rows = [
        [name, *_each_arm(each["arms"], "in_band_percent"), *_each_arm(each["arms"], "alarms_per_night")[1:]]
        for name, each in summary["scenarios"].items()
    ]
    return Table(["In band, % of time", *ARMS.values(), "Alarms per 8 h, PID", "Alarms per 8 h, full"], rows)


def _worst(summary: Summary) -> Table:
    rows = [
        [f"{each['patient']} in {each['scenario']}", *_each_arm(each["arms"], "under_band_percent")]
        for each in summary["worst"]
    ]
    return Table(["Worst patients: under band, %", *ARMS.values()], rows)


def _steps(responses: Summary) -> Table:
    rows = [
        [
            f"{ARMS[Arm(arm)]}, target {direction}",
            *(
                "{median:.{0}f} / {worst:.{0}f}".format(digits, **figures[key])
                for key, (_, digits) in STEP_FIGURES.items()
            ),
        ]
        for arm, directions in responses.items()
        for direction, figures in directions.items()
    ]
    return Table(["Step response: median / worst", *(label for label, _ in STEP_FIGURES.values())], rows)


def write_report(path: Path, results: Results, summary: Summary) -> None:
    arms = summary["arms"]
    shares = {"Under": "under_band_percent", "In band": "in_band_percent", "Over": "over_band_percent"}
    in_band = {
        arm: np.array([each["arms"][arm]["in_band_percent"] for each in summary["patients"]]) for arm in Arm
    }
    order = in_band[Arm.FULL].argsort()
    write_page(
        path,
        "trial.html",
        lede=describe(results.trial),
        headlines=[
            (ARMS[arm], f"{number(arms[arm]['in_band_percent'])} %", "of the time in band") for arm in Arm
        ],
        tables=tables(summary),
        shares=bars(
            "Time under, in and over the band",
            list(ARMS.values()),
            {label: [arms[arm][key] for arm in Arm] for label, key in shares.items()},
            x_label="% of time",
            stacked=True,
            colours=(RED, GREEN, ORANGE),
        ),
        patients=chart(
            "Each patient's time in band",
            [Dots(ARMS[arm], in_band[arm][order], np.arange(len(order)) + 1, COLOURS[arm]) for arm in Arm],
            x_label="Patients, from the worst served by the full controller",
            y_label="% of time",
            x_range=(0.5, len(order) + 0.5),
            x_ticks=lambda low, high: [tick for tick in axes.numbers(low, high) if tick[0] % 1 == 0],
        ),
        worse_off=int((in_band[Arm.FULL] < in_band[Arm.FIXED]).sum()),
        count=len(order),
        worst=[(run, _excerpt_charts(run)) for run in results.worst],
    )


def _excerpt_charts(run: Worst) -> list[Markup]:
    start_s, sao2, flow = run.outcome.excerpt
    seconds = start_s + np.arange(len(sao2[Arm.FULL]))
    levels, flows = ([Line(ARMS[arm], of[arm], seconds, COLOURS[arm]) for arm in Arm] for of in (sao2, flow))
    size: dict[str, Any] = {"x_ticks": axes.elapsed, "height": 150}
    return [
        chart("True saturation", [target_band(run.person.prescription), *levels], y_label="SaO2, %", **size),
        chart("Oxygen flow", flows, y_label="L/min", y_range=(0, 1.05 * run.person.max_flow), **size),
    ]
