"""A status as the pieces of HTML that the page swaps in. The browser judges nothing but their age."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from markupsafe import Markup

from controller.status import TREND_S, Status
from oxyloop.html.axes import extent
from oxyloop.html.chart import Layer, Line, chart
from oxyloop.html.pages import ENVIRONMENT
from oxyloop.html.trace_charts import target_band
from safety.alarm_table import AlarmCode
from safety.modes import Mode

PARTS = ("alarms", "numbers", "mode", "waveform", "trend", "detail")
CHART_PX = 400
INK = "currentColor"
VALVE_ALARMS = {AlarmCode.VALVE_SILENT, AlarmCode.FLOW_MISMATCH}

MODE_WORDS = {
    Mode.AUTO: "Automatic flow",
    Mode.FALLBACK: "Automatic control has paused",
    Mode.MANUAL: "Flow set by hand",
    Mode.PROBE_OFF: "Probe off on purpose",
    Mode.STANDBY: "Standing by",
    Mode.MONITOR: "Monitoring only",
}


def view(status: Status) -> dict[str, object]:
    prescription = status.prescription
    values = {
        "status": status,
        "level": _level(status),
        "mode_words": MODE_WORDS[status.mode],
        "valve_failed": any(alarm.code in VALVE_ALARMS for alarm in status.alarms),
        "pause_left_min": ceil(status.pause_left_s / 60),
        "wave": _wave(status.waveform),
        **_trends(status),
    }
    macros = ENVIRONMENT.get_template("page/parts.html").make_module(values)
    return {
        "parts": {name: getattr(macros, name)() for name in PARTS},
        "mode": status.mode,
        "alarm": f"{status.alarms[0].priority} {status.alarms[0].code}" if status.alarms else None,
        "sounding": status.sound is not None,
        "flow": {"now": status.flow, "min": prescription.min_flow, "max": prescription.max_flow},
    }


def _level(status: Status) -> str:
    spo2, prescription = status.spo2, status.prescription
    if spo2 is None:
        return "none"
    if spo2 < prescription.target_low:
        return "very-low" if spo2 < prescription.severe_below else "low"
    return "high" if spo2 > prescription.target_high else "good"


def _wave(samples: Sequence[float]) -> str:
    """Points in a box of 100 by 100, stretched to fill it, as an oximeter draws them."""
    x, y = np.linspace(0, 100, len(samples)), np.interp(samples, extent([samples]), (94, 6))
    return " ".join(map("{:.1f},{:.0f}".format, x, y)) if np.isfinite(y).all() else ""


def _trends(status: Status) -> dict[str, Markup]:
    trend, prescription = status.trend, status.prescription
    # From the newest point, so that the charts change once a point and not once a second.
    x = np.round(min(trend.age_s, default=0) - np.array(trend.age_s))
    spo2 = np.array(trend.spo2, float)
    lowest = 5 * (np.nanmin([*spo2, prescription.target_low - 4]) // 5)
    ticks = [(-TREND_S, "1 hour ago"), (-TREND_S / 2, "30 min"), (0, "now")]

    def hour(title: str, layers: Sequence[Layer], y_label: str, y_range: tuple[float, float]) -> Markup:
        return chart(
            title,
            layers,
            y_label=y_label,
            x_range=(-TREND_S, 0),
            y_range=y_range,
            x_ticks=lambda low, high: ticks,
            width=CHART_PX,
            height=170,
        )

    flows = [
        Line("Prescribed", [prescription.prescribed_flow] * 2, (-TREND_S, 0), INK, dashed=True),
        Line("", trend.flow, x, INK),
    ]
    levels: list[Layer] = [target_band(prescription), Line("", spo2, x, INK)]
    return {
        "spo2_chart": hour("Oxygen level, last hour", levels, "%", (lowest, 100)),
        "flow_chart": hour("Flow, last hour", flows, "L/min", (0, prescription.max_flow * 1.05)),
    }
