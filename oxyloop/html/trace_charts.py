"""A run as a pair of charts: saturation above, and flow, modes and alarms below."""

from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from oxyloop.html import axes
from oxyloop.html.chart import BLUE, GREY, ORANGE, PURPLE, RED, Band, Layer, Line, Ribbon, Span, chart, runs
from oxyloop.html.pages import duration
from safety.alarm_table import Priority
from safety.decision import HORIZON_S
from safety.modes import Mode
from safety.prescription import Prescription
from sim.trace import MODES, Trace

EVERY_SECOND_WITHIN_S = 3600
MOST_BINS = 300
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
    behind: Sequence[Line] = (),
    label: str = "Closed loop",
    x_ticks: axes.Ticker = axes.elapsed,
    flows_behind: Sequence[Line] = (),
    window_s: tuple[int, int] | None = None,
) -> Markup:
    """`behind` holds what to compare it with, second by second."""
    whole = window_s or (0, max(len(trace), 1))
    bin_s = _bin_s(whole[1] - whole[0])
    levels: list[Layer] = [
        target_band(prescription),
        *(_forecast(trace) if bin_s == 1 else ()),
        *_binned([*behind, Line(label, trace.spo2, colour=BLUE)], bin_s),
    ]
    flows = [
        Line("Prescribed", [prescription.prescribed_flow] * 2, whole, GREY, dashed=True),
        *_binned([*flows_behind, Line("Commanded", trace.flow, colour=BLUE)], bin_s),
    ]
    stretches = sorted((trace.mode[start], start, end) for start, end in runs(trace.mode))
    strips = {
        "Mode": [Span(start, end, MODES[i].label, MODE_COLOURS[MODES[i]]) for i, start, end in stretches],
        "Alarm": [
            Span(start_s, end_s, f"{priority.capitalize()} alarm", ALARM_COLOURS[priority])
            for _, priority, start_s, end_s in sorted(trace.alarms, key=lambda span: span.priority.rank)
        ],
    }
    each = f": mean and range of each {duration(bin_s)}" if bin_s > 1 else ""
    return chart(
        f"Oxygen saturation{each}", levels, y_label="SpO2, %", x_range=whole, x_ticks=x_ticks
    ) + chart(
        f"Oxygen flow{each}",
        flows,
        y_label="L/min",
        x_range=whole,
        y_range=(0, prescription.max_flow * 1.05),
        x_ticks=x_ticks,
        strips=strips,
        height=130,
    )


def _forecast(trace: Trace) -> list[Layer]:
    """Drawn at the time that it is for."""
    due_s = np.arange(len(trace.forecast)) + HORIZON_S
    spo2, low, high = trace.forecast[due_s < len(trace)].T
    due_s = due_s[: len(spo2)]
    return [
        Ribbon("80 % interval", low, high, due_s, ORANGE),
        Line(f"{HORIZON_S} s forecast", spo2, due_s, ORANGE),
    ]


def _bin_s(length_s: int) -> int:
    if length_s <= EVERY_SECOND_WITHIN_S:
        return 1
    return next(step_s for step_s in axes.TIME_STEPS_S if length_s / step_s <= MOST_BINS)


def _binned(lines: Sequence[Line], bin_s: int) -> Sequence[Layer]:
    """Over hours, the dips of one line would run together and hide the line behind it."""
    if bin_s == 1:
        return lines
    ranges, means = [], []
    for line in lines:
        y = np.asarray(line.y, float)
        starts, known = np.arange(0, len(y), bin_s), np.isfinite(y)
        counts = np.add.reduceat(known, starts)
        mean = np.add.reduceat(np.nan_to_num(y), starts) / np.where(counts, counts, np.nan)
        edges = np.append(starts, len(y)).repeat(2)[1:-1]
        low, high = (extreme.reduceat(y, starts).repeat(2) for extreme in (np.fmin, np.fmax))
        ranges.append(Ribbon("", low, high, edges, line.colour))
        means.append(line._replace(y=mean, x=edges.reshape(-1, 2).mean(axis=1)))
    return [*ranges, *means]
