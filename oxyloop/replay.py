"""Replays recordings, and puts the results into words, figures and charts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from oxyloop.comparison import RUNS, Scores, alarm_rows, describe, pool, score_pair, score_table
from oxyloop.html import axes
from oxyloop.html.chart import GREY, PURPLE, Line
from oxyloop.html.pages import PRIVATE, duration, number, write_page
from oxyloop.html.trace_charts import EVERY_SECOND_WITHIN_S, trace_charts
from oxyloop.terminal import print_table
from safety.prescription import Prescription
from sim.loop import Advance
from sim.metrics import saturation
from sim.recordings.patient import UNMOVED, Response, move_down
from sim.recordings.recording import Recording
from sim.replay import replay
from sim.world import Array

USUAL = Prescription(target_low=88, target_high=92, prescribed_flow=2.0, min_flow=0.5, max_flow=5.0)
NEEDS_NO_OXYGEN_PERCENT = 95
CLOSE_UP_S = 1200
SIMULATED = (
    "The recorded trace is fact. The closed-loop trace is a simulation: the recording is taken to be what "
    "happened at the prescribed flow (or at its own, if it has one), and a change of flow moves it along the "
    "dissociation curve, with an assumed delay of {:g} s, lag of {:g} s and gain of {:g}."
)
SHADOWED = (
    "Shadow: the recorded trace is fact and is left unchanged. The flow is what the controller would have "
    "decided. It never acts on the patient, so it goes further than it would in a closed loop."
)


class Setup(NamedTuple):
    prescription: Prescription | None
    """None: the recording's own, or else the usual one."""
    changes: Mapping[str, Any]
    """To that prescription."""
    response: Response
    shadow: bool
    move_to: float | None
    forecast: bool

    @property
    def titles(self) -> Mapping[str, str]:
        return {"recorded": "Recorded", "closed_loop": "Shadow"} if self.shadow else RUNS

    @property
    def caveat(self) -> str:
        return SHADOWED if self.shadow else SIMULATED.format(*self.response)


@dataclass(frozen=True)
class Result:
    """What is worth keeping of one replay. A folder's traces would not fit in memory."""

    name: str
    facts: dict[str, Any]
    summary: str
    notes: list[str]
    scores: Scores
    charts: Markup
    alarms: list[list[str]]


def replay_one(recording: Recording, setup: Setup, advance: Advance | None = None) -> Result:
    prescription = replace(setup.prescription or recording.prescription or USUAL, **setup.changes)
    lived = recording if setup.move_to is None else move_down(recording, setup.move_to)
    pair = replay(lived, prescription, UNMOVED if setup.shadow else setup.response, setup.forecast, advance)
    recorded = saturation(recording.spo2, prescription)
    notes = recording.notes + _remarks(recording, prescription, setup)
    behind = [Line("Recorded (fact)", recording.spo2, colour=GREY)]
    if not np.allclose(pair.fixed_flow.sao2, recording.spo2, atol=0.05, equal_nan=True):
        behind.append(Line("Fixed flow (simulated)", pair.fixed_flow.sao2, colour=PURPLE))
    label = "As the controller saw it" if setup.shadow else "Closed loop (simulated)"
    x_ticks = axes.clock(recording.start) if recording.start else axes.elapsed
    flows = [Line("Recorded (fact)", recording.flow, colour=GREY)]
    draw = partial(trace_charts, pair.closed_loop, prescription, behind, label, x_ticks, flows)
    charts = draw()
    if len(recording) > EVERY_SECOND_WITHIN_S:
        heading = Markup("<h3>The lowest {}</h3>").format(duration(CLOSE_UP_S))
        charts += heading + draw(_lowest_stretch(pair.closed_loop.sao2, prescription))
    since = f" from {recording.start:%Y-%m-%d %H:%M:%S}" if recording.start else ""
    missing_s = len(recording) - recorded.valid_s
    gaps = f", {duration(missing_s)} of it without SpO2" if missing_s else ""
    return Result(
        recording.name,
        {
            "seconds": len(recording),
            "start": recording.start,
            "ppg": recording.ppg is not None,
            "prescription": prescription,
            "alarms": [span._asdict() for span in pair.closed_loop.alarms],
        },
        f"{duration(len(recording))}{since}{'' if recording.ppg is None else ' with PPG'}{gaps}. "
        + describe(prescription),
        notes,
        {"recorded": recorded._asdict(), **score_pair(pair, prescription)},
        charts,
        alarm_rows(pair.closed_loop),
    )


def _lowest_stretch(sao2: Array, prescription: Prescription) -> tuple[int, int]:
    """On the scale of a night, single dips run together."""
    shortfall = np.cumsum(np.fmax(max(prescription.target_low, np.nanmedian(sao2)) - sao2, 0) ** 2)
    start_s = int(np.argmax(shortfall[CLOSE_UP_S:] - shortfall[:-CLOSE_UP_S])) + 1
    return start_s, start_s + CLOSE_UP_S


def _remarks(recording: Recording, prescription: Prescription, setup: Setup) -> list[str]:
    median, remarks = float(np.nanmedian(recording.spo2)), []
    if setup.move_to is not None:
        remarks.append(
            f"For both simulations it was moved along the curve, from a median of {median:.0f} % "
            f"to {setup.move_to:g} %."
        )
    elif median >= max(NEEDS_NO_OXYGEN_PERCENT, prescription.excess_above) and not setup.shadow:
        remarks.append(
            f"At a median of {median:.0f} % the controller mostly weans. "
            "--move-to 90 makes it stand for a patient on home oxygen."
        )
    if prescription.spo2_offset:
        remarks.append(
            f"The offset of {prescription.spo2_offset:g} is taken off all but the recorded figures."
        )
    return remarks


def as_json(results: Sequence[Result], skipped: Sequence[str], setup: Setup, folder: bool) -> dict[str, Any]:
    each = [{"name": r.name, **r.scores, **r.facts, "notes": r.notes} for r in results]
    pooled = {**pool([result.scores for result in results]), "recordings": each, "skipped": skipped}
    return (pooled if folder else each[0]) | {"shadow": setup.shadow, "caveat": setup.caveat}


def print_results(results: Sequence[Result], setup: Setup, folder: bool) -> None:
    if folder:
        print_table(*_overview(results, setup))
        print(f"All {len(results)} together. The chart's page has the notes on how each was read.")
    else:
        print(f"{results[0].name}: {results[0].summary}", *results[0].notes, sep="\n")
    print_table(*score_table(pool([result.scores for result in results]), setup.titles))
    print(setup.caveat)


def write_results(
    out: Path, name: str, results: Sequence[Result], skipped: Sequence[str], setup: Setup
) -> None:
    write_page(
        out,
        "replay.html",
        PRIVATE,
        name=name,
        caveat=setup.caveat,
        shadow=setup.shadow,
        results=[(result, score_table(result.scores, setup.titles)) for result in results],
        together=score_table(pool([result.scores for result in results]), setup.titles),
        overview=_overview(results, setup),
        skipped=skipped,
    )


def _overview(results: Sequence[Result], setup: Setup) -> tuple[list[str], list[list[str]]]:
    header = [
        "Recording",
        "Length",
        *(f"{title}, % in band" for title in setup.titles.values()),
        "Mean L/min",
        "Alarms",
    ]
    return header, [
        [
            result.name,
            duration(result.facts["seconds"]),
            *(number(result.scores[run]["in_band_percent"]) for run in setup.titles),
            number(result.scores["closed_loop"]["mean_flow_lpm"], 2),
            number(result.scores["closed_loop"]["alarms"], 0),
        ]
        for result in results
    ]
