"""A run as a pair of charts: saturation above, and flow, modes and alarms below."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from oxyloop.html import axes
from oxyloop.html.chart import BLUE, GREY, ORANGE, PURPLE, RED, Band, Layer, Line, Ribbon, Span, chart, runs
from safety.alarm_table import Priority
from safety.decision import HORIZON_S
from safety.modes import Mode
from safety.prescription import Prescription
from sim.trace import MODES, Trace

MODE_COLOURS = {
    Mode.AUTO: "#b5d5ec",
    Mode.FALLBACK: "#3d4852",
    Mode.MANUAL: PURPLE,
    Mode.PROBE_OFF: GREY,
    Mode.STANDBY: "#d5dae0",
    Mode.MONITOR: "#8fcfbb",
}
ALARM_COLOURS = {Priority.LOW: "#3bb4c9", Priority.MEDIUM: "#f0b400", Priority.HIGH: RED}


def target_band(prescription: Prescription) -> Band:
    low, high = prescription.target_low, prescription.target_high
    return Band(f"Target {low:g}\N{EN DASH}{high:g} %", low, high)


def trace_charts(
    trace: Trace,
    prescription: Prescription,
    behind: Sequence[Layer] = (),
    label: str = "Closed loop",
    x_ticks: axes.Ticker = axes.elapsed,
    flows_behind: Sequence[Layer] = (),
    window_s: tuple[int, int] | None = None,
) -> Markup:
    """`behind` holds what to compare it with. A forecast is drawn at the time that it is for."""
    due_s = np.arange(len(trace.forecast)) + HORIZON_S
    spo2, low, high = trace.forecast[due_s < len(trace)].T
    due_s = due_s[: len(spo2)]
    levels: list[Layer] = [
        target_band(prescription),
        Ribbon("80 % interval", low, high, due_s, ORANGE),
        Line(f"{HORIZON_S} s forecast", spo2, due_s, ORANGE),
        *behind,
        Line(label, trace.spo2, colour=BLUE),
    ]
    whole = window_s or (0, max(len(trace), 1))
    flows = [
        Line("Prescribed", [prescription.prescribed_flow] * 2, whole, GREY, dashed=True),
        *flows_behind,
        Line("Commanded", trace.flow, colour=BLUE),
    ]
    stretches = sorted((trace.mode[start], start, end) for start, end in runs(trace.mode))
    strips = {
        "Mode": [Span(start, end, MODES[i].label, MODE_COLOURS[MODES[i]]) for i, start, end in stretches],
        "Alarm": [
            Span(start_s, end_s, f"{priority.capitalize()} alarm", ALARM_COLOURS[priority])
            for _, priority, start_s, end_s in sorted(trace.alarms, key=lambda span: span.priority.rank)
        ],
    }
    return chart("Oxygen saturation", levels, y_label="SpO2, %", x_range=whole, x_ticks=x_ticks) + chart(
        "Oxygen flow",
        flows,
        y_label="L/min",
        x_range=whole,
        y_range=(0, prescription.max_flow * 1.05),
        x_ticks=x_ticks,
        strips=strips,
        height=130,
    )
