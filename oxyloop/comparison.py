"""The closed loop beside a fixed flow, as `demo` and `replay` show it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import nan

from oxyloop.html.pages import duration, number
from safety.alarms import Alarm
from safety.prescription import Prescription
from sim.metrics import score
from sim.replay import Pair
from sim.trace import Trace

Scores = Mapping[str, Mapping[str, float]]
"""By run, then by figure."""

RUNS = {"recorded": "Recorded", "fixed_flow": "Fixed flow", "closed_loop": "Closed loop"}
# Each figure's title and decimals.
FIGURES = {
    "in_band_percent": ("Time in band, %", 1),
    "under_band_percent": ("Time under band, %", 1),
    "over_band_percent": ("Time over band, %", 1),
    "under_85_percent": ("Time under 85, %", 1),
    "mean_spo2": ("Mean saturation, %", 1),
    "min_spo2": ("Lowest saturation, %", 1),
    "mean_flow_lpm": ("Mean flow, L/min", 2),
    "alarms": ("Medium and high alarms", 0),
}


def score_pair(pair: Pair, prescription: Prescription) -> dict[str, dict[str, float]]:
    scores = {name: score(trace, prescription) for name, trace in pair._asdict().items()}
    # A fixed flow has no alarms to raise, which is not the same as needing none.
    del scores["fixed_flow"]["alarms"], scores["fixed_flow"]["alarms_per_night"]
    return scores


def pool(each: Sequence[Scores]) -> Scores:
    """Several recordings as one, weighted by their valid time."""
    pooled = {}
    for run in RUNS:
        rows = [scores[run] for scores in each]
        valid_s = sum(row["valid_s"] for row in rows)
        figures = [figure for figure in FIGURES if figure in rows[0]]
        totals = {figure: sum(row[figure] * row["valid_s"] for row in rows) / valid_s for figure in figures}
        totals |= {"valid_s": valid_s, "min_spo2": min(row["min_spo2"] for row in rows)}
        if "alarms" in totals:
            totals["alarms"] = sum(row["alarms"] for row in rows)
        pooled[run] = totals
    return pooled


def score_table(scores: Scores, titles: Mapping[str, str] = RUNS) -> tuple[list[str], list[list[str]]]:
    runs = [run for run in titles if run in scores]
    rows = [
        [title, *(number(scores[run].get(figure, nan), digits) for run in runs)]
        for figure, (title, digits) in FIGURES.items()
    ]
    return ["", *(titles[run] for run in runs)], rows


def alarm_rows(trace: Trace) -> list[list[str]]:
    """A row for each kind of alarm and priority, in the order in which they first came."""
    counts, seconds, first_s = Counter[Alarm](), Counter[Alarm](), dict[Alarm, int]()
    for code, priority, start_s, end_s in trace.alarms:
        alarm = Alarm(code, priority)
        first_s.setdefault(alarm, start_s)
        counts[alarm] += 1
        seconds[alarm] += end_s - start_s
    return [
        [alarm.message, alarm.priority, str(counts[alarm]), duration(start_s), duration(seconds[alarm])]
        for alarm, start_s in first_s.items()
    ]


def describe(prescription: Prescription) -> str:
    return (
        f"Target {prescription.target_low:g}-{prescription.target_high:g} %, "
        f"prescribed {prescription.prescribed_flow:g} L/min, "
        f"limits {prescription.min_flow:g}-{prescription.max_flow:g} L/min."
    )
