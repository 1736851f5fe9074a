"""The bench's results as a table, JSON, JUnit XML and a page."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle, groupby
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup

from oxyloop.html.axes import elapsed
from oxyloop.html.chart import BLUE, GREY, ORANGE, PURPLE, Line, Span, chart
from oxyloop.html.pages import write_page
from oxyloop.html.trace_charts import ALARM_COLOURS, MODE_COLOURS, target_band
from oxyloop.terminal import print_table
from safety.prescription import Prescription
from sim.bench.checks import Outcome
from sim.bench.run import Result, Wiring

FAULT_COLOURS = (ORANGE, PURPLE, "#7a4b16")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def tally(results: Sequence[Result]) -> Counter[Outcome]:
    return Counter(check.outcome for result in results for check in result.checks)


def summary(results: Sequence[Result]) -> str:
    counts = tally(results)
    return "Checks: " + ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome) + "."


def print_results(results: Sequence[Result]) -> None:
    rows = [(result.name, *(str(tally([result])[outcome]) for outcome in Outcome)) for result in results]
    print_table(("Scenario", *map(str.capitalize, Outcome)), rows)
    for result in results:
        for name, outcome, detail in result.checks:
            if outcome is not Outcome.PASSED:
                print(f"{outcome.upper()} {result.name}: {name}: {detail}")
    print(summary(results))


def as_json(results: Sequence[Result]) -> dict[str, object]:
    scenarios = [
        {"name": result.name, "outcome": result.outcome, "checks": [each._asdict() for each in result.checks]}
        for result in results
    ]
    return {**{outcome: tally(results)[outcome] for outcome in Outcome}, "scenarios": scenarios}


def write_junit(path: Path, results: Sequence[Result]) -> None:
    root = ElementTree.Element("testsuites", _totals(results), name="oxyloop bench")
    for result in results:
        suite = ElementTree.SubElement(root, "testsuite", _totals([result]), name=result.name)
        for name, outcome, detail in result.checks:
            case = ElementTree.SubElement(suite, "testcase", classname=result.name, name=name)
            if outcome is not Outcome.PASSED:
                ElementTree.SubElement(
                    case, "failure" if outcome is Outcome.FAILED else "skipped", message=detail
                )
        ElementTree.SubElement(suite, "system-err").text = result.log
    ElementTree.indent(root)
    text = ElementTree.tostring(root, "unicode")
    path.write_text('<?xml version="1.0" encoding="UTF-8"?>\n' + NOT_XML.sub("?", text), encoding="utf-8")


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = tally(results)
    totals = {
        "tests": counts.total(),
        "failures": counts[Outcome.FAILED],
        "errors": 0,
        "skipped": counts[Outcome.SKIPPED],
        "time": sum(len(result.seconds) for result in results),
    }
    return {name: str(total) for name, total in totals.items()}


def write_report(
    path: Path, results: Sequence[Result], prescription: Prescription, wiring: Wiring, patient: str
) -> None:
    sections = [(result, _charts(result, prescription, bool(wiring.meter))) for result in results]
    write_page(
        path,
        "bench.html",
        sections=sections,
        summary=summary(results),
        prescription=prescription,
        wiring=wiring,
        patient=patient,
    )


def _charts(result: Result, prescription: Prescription, metered: bool) -> Markup:
    seconds, whole = result.seconds, (0, len(result.seconds))
    if not seconds:
        return Markup()
    levels = (
        target_band(prescription),
        Line("The patient", [each.sao2 for each in seconds], colour=GREY, dashed=True),
        Line("Sent by the oximeter", np.array([each.spo2 for each in seconds], float), colour=BLUE),
    )
    flows = (
        Line("Prescribed", [prescription.prescribed_flow] * 2, whole, GREY, dashed=True),
        Line("Measured" if metered else "Commanded", [each.flow_lpm for each in seconds], colour=BLUE),
    )
    faults = [", ".join(result.script.faults_at(at)).replace("_", " ") for at in range(len(seconds))]
    colours = dict(zip(dict.fromkeys(filter(None, faults)), cycle(FAULT_COLOURS)))
    priorities = (each.alarms[0].priority if each.alarms else None for each in seconds)
    strips = {
        "Fault": _spans([(names, colours[names]) if names else None for names in faults]),
        "Mode": _spans(
            [(each.mode.label, MODE_COLOURS[each.mode]) if each.mode else None for each in seconds]
        ),
        "Alarm": _spans(
            [(f"{each.capitalize()} alarm", ALARM_COLOURS[each]) if each else None for each in priorities]
        ),
    }
    above = chart("Oxygen saturation", levels, y_label="SpO2, %", x_range=whole, x_ticks=elapsed, height=130)
    return above + chart(
        "Oxygen flow",
        flows,
        y_label="L/min",
        x_range=whole,
        y_range=(0, max(prescription.max_flow, *(each.flow_lpm for each in seconds)) * 1.05),
        x_ticks=elapsed,
        strips={name: spans for name, spans in strips.items() if spans},
        height=110,
    )


def _spans(marks: Sequence[tuple[str, str] | None]) -> list[Span]:
    """From each second's label and colour."""
    spans, start = [], 0
    for mark, run in groupby(marks):
        end = start + len(list(run))
        if mark:
            spans.append(Span(start, end, *mark))
        start = end
    return spans
