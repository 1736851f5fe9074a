"""One day, second by second."""

from datetime import date

import numpy as np
from markupsafe import Markup

from oxyloop.html import axes
from oxyloop.html.chart import BLUE, GREEN, ORANGE, Layer, Line, Ribbon, Span, chart, runs
from oxyloop.html.trace_charts import ALARM_COLOURS, MODE_COLOURS
from oxyloop.period import local
from safety.alarm_table import PRIORITIES
from sim.journal import NOT_RECORDED, Episode, Log, Mask
from sim.world import Array

GAP_COLOUR = "#eccfa8"


def strip(day: date, log: Log, extent: tuple[int, int], episodes: list[Episode]) -> Markup:
    """`extent` is in Unix time, as the x axis is."""
    unix_s = log.start_unix_s + np.arange(len(log))

    def stretches(when: Mask, label: str, colour: str) -> list[Span]:
        return [Span(unix_s[a], unix_s[0] + b, label, colour) for a, b in runs(when) if when[a]]

    def ordered(name: str) -> Array:
        return np.array([[getattr(span.prescription, name)] * 2 + [np.nan] for span in log.spans]).ravel()

    def ticks(low_s: float, high_s: float) -> axes.Ticks:
        marks = axes.clock(local(low_s))(0, high_s - low_s)
        form = "%H:%M" if high_s - low_s > 300 else "%H:%M:%S"
        return [(low_s + at_s, local(low_s + at_s).strftime(form)) for at_s, _ in marks]

    edges_s = np.array([[span.unix_s, span.end_unix_s, span.end_unix_s] for span in log.spans]).ravel()
    levels: list[Layer] = [
        Ribbon("Target", ordered("target_low"), ordered("target_high"), edges_s, GREEN),
        Line("SpO2", log.spo2, unix_s, BLUE),
    ]
    flows = [
        Line("Measured", log.measured_flow, unix_s, ORANGE),
        Line("Set", log.flow, unix_s, BLUE),
        Line("Prescribed", ordered("prescribed_flow"), edges_s, "#000", dashed=True),
    ]
    modes = stretches(log.state == NOT_RECORDED, "Not recorded", GAP_COLOUR)
    for mode, colour in MODE_COLOURS.items():
        modes += stretches(log.in_mode(mode), mode.label, colour)
    today = [episode for episode in episodes if episode.end_unix_s > log.start_unix_s]
    alarms = [
        Span(each.start_unix_s, each.end_unix_s, f"{priority.capitalize()} alarm", ALARM_COLOURS[priority])
        for priority in PRIORITIES
        for each in today
        if each.priority is priority
    ]
    strips = {"Mode": modes, "Alarm": alarms}
    if unset := [span for span in log.spans if not span.clock_set]:
        strips["Clock"] = [Span(span.unix_s, span.end_unix_s, "Clock not set", "#000") for span in unset]
    lowest = min(75, 5 * (np.nanmin(log.spo2, initial=100) // 5))
    highest_lpm = max(span.prescription.max_flow for span in log.spans)
    return chart(
        f"{day:%A %-d %B %Y}",
        levels,
        y_label="SpO2, %",
        x_range=extent,
        y_range=(lowest, 100),
        x_ticks=lambda low, high: [(at, "") for at, _ in ticks(low, high)],
        height=110,
    ) + chart(
        "",
        flows,
        y_label="L/min",
        x_range=extent,
        y_range=(0, highest_lpm * 1.05),
        x_ticks=ticks,
        strips=strips,
        height=75,
    )
