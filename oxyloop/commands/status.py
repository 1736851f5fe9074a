from pathlib import Path
from typing import Annotated

import typer

from controller.accepted import find_socket
from controller.channel import Unreachable, ask
from controller.config import DEFAULT_CONFIG
from controller.status import Status

app = typer.Typer(add_completion=False)
BARS = "▁▂▃▄▅▆▇█"
TREND_COLUMNS = 60


@app.command()
def status(
    config: Annotated[Path, typer.Option(metavar="FILE", help="The service's config.")] = DEFAULT_CONFIG,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what the running service is doing."""
    now = ask(find_socket(config))
    if not now.live:
        raise Unreachable(f"the service has not stepped for {now.age_s:.0f} s, so it has no live numbers")
    print(now.model_dump_json(indent=2) if as_json else "\n".join(describe(now)))


def describe(now: Status) -> list[str]:
    order = now.prescription
    spo2 = "no reading" if now.spo2 is None else f"{now.spo2:.0f} %"
    measured = "" if now.measured_flow is None else f", measured {now.measured_flow:.1f}"
    forecast = now.forecast
    rows = [
        *((f"{alarm.priority.upper()} ALARM", f"{alarm.message} {alarm.advice}") for alarm in now.alarms),
        ("Audio", now.pause_left_s and f"paused for {now.pause_left_s:.0f} s more"),
        ("SpO2", f"{spo2} (target {order.target_low:g}-{order.target_high:g})"),
        ("Pulse", "no reading" if now.pulse is None else f"{now.pulse:.0f} a minute"),
        ("Flow", f"{now.flow:.1f} L/min (prescribed {order.prescribed_flow:.1f}{measured})"),
        ("Purity", now.purity_percent and f"{now.purity_percent:.0f} %"),
        ("Status", now.status),
        ("Mode", f"{now.mode.label}. {now.sentence}"),
        ("In 30 s", forecast and f"{forecast.spo2:.0f} % ({forecast.low:.0f}-{forecast.high:.0f})"),
        ("SpO2 trend", _trend(now)),
        ("Alarms", not now.alarms and "none"),
        *(("Problem", problem) for problem in now.problems),
    ]
    return [f"{label:<14}{text}" for label, text in rows if text]


def _trend(now: Status) -> str | None:
    """A column for each minute's lowest value, and a gap where there was none."""
    lowest: dict[int, float] = {}
    for age_s, spo2 in zip(now.trend.age_s, now.trend.spo2, strict=True):
        if spo2 is not None:
            minute = min(int(age_s // 60), TREND_COLUMNS - 1)
            lowest[minute] = min(spo2, lowest.get(minute, spo2))
    if not lowest:
        return None
    low, high = min(lowest.values()), max(lowest.values())
    step = max(high - low, len(BARS) - 1) / (len(BARS) - 1)
    minutes = range(max(lowest), -1, -1)
    bars = "".join(BARS[round((lowest[m] - low) / step)] if m in lowest else " " for m in minutes)
    return f"{bars}  {low:.0f}-{high:.0f} % in the last {len(minutes)} min"
