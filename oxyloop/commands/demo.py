"""`oxyloop demo`"""

from pathlib import Path
from typing import Annotated

import typer
from markupsafe import Markup

from controller.step import Controller
from oxyloop.comparison import alarm_rows, describe, score_pair, score_table
from oxyloop.html import axes
from oxyloop.html.chart import BLUE, GREY, PURPLE, Line, Span, chart
from oxyloop.html.pages import check_output, duration, write_page
from oxyloop.html.trace_charts import target_band, trace_charts
from oxyloop.terminal import print_json, print_table
from safety.prescription import Prescription
from sim.emulators.wired import Wired
from sim.loop import run, run_fixed
from sim.replay import Pair
from sim.scenario import Scenario, load_scenario
from sim.virtual.patient import virtual_patient
from sim.virtual.person import Person

app = typer.Typer(add_completion=False)
SEED = 7  # its dropouts leave most of the walk in view
CAVEAT = (
    "Both runs are simulations of the same patient and the same events. "
    "The figures are of true saturation, which the controller never sees."
)


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The chart.")] = Path("oxyloop-demo.html"),
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the noise and the dropouts.")] = SEED,
    live: Annotated[bool, typer.Option("--live", help="Watch it on the status page, in real time.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --live.")] = 8765,
) -> None:
    """A virtual COPD patient rests, walks and loses the probe, under the loop and on a fixed flow."""
    if live:
        from oxyloop.page.demo import serve_demo

        serve_demo(port)
        return
    check_output(out)
    scenario, person = load_scenario("demo"), Person()
    prescription = person.prescription
    pair = Pair(
        run(Wired(virtual_patient(person, scenario, seed)), Controller(prescription), scenario.seconds),
        run_fixed(virtual_patient(person, scenario, seed), prescription.prescribed_flow, scenario.seconds),
    )
    scores, alarms = score_pair(pair, prescription), alarm_rows(pair.closed_loop)
    figures = score_table(scores)
    story = f"A virtual COPD patient, for {duration(scenario.seconds)}. {scenario.description}. " + describe(
        prescription
    )
    charts = _truth_chart(pair, scenario, prescription) + trace_charts(
        pair.closed_loop, prescription, label="What the controller saw"
    )
    write_page(
        out,
        "demo.html",
        story=story,
        caveat=CAVEAT,
        scores=scores,
        charts=charts,
        figures=figures,
        alarms=alarms,
    )
    if json:
        print_json({**scores, "prescription": prescription, "caveat": CAVEAT, "chart": str(out)})
        return
    print(story)
    print_table(*figures)
    for message, priority, _, first, _ in alarms:
        print(f"After {first}, a {priority} alarm: {message}")
    print(CAVEAT, f"Chart: {out}", sep="\n")


def _truth_chart(pair: Pair, scenario: Scenario, prescription: Prescription) -> Markup:
    (walk,), (lost_probe,) = scenario.bouts([SEED]), scenario.faults
    events = [
        Span(walk.start_s, walk.end_s, "Walking", PURPLE),
        Span(lost_probe.start, lost_probe.start + lost_probe.duration, "Probe off", GREY),
    ]
    return chart(
        "True saturation",
        [
            target_band(prescription),
            Line("Fixed flow", pair.fixed_flow.sao2, colour=GREY),
            Line("Closed loop", pair.closed_loop.sao2, colour=BLUE),
        ],
        y_label="SaO2, %",
        x_range=(0, scenario.seconds),
        x_ticks=axes.elapsed,
        strips={"Event": events},
        height=200,
    )
