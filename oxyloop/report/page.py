"""The report's charts and tables."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from itertools import groupby
from math import ceil, nan

import numpy as np
from markupsafe import Markup

from oxyloop.html import axes
from oxyloop.html.chart import (
    BLUE,
    GREEN,
    GREY,
    HALF_PX,
    ORANGE,
    PURPLE,
    RED,
    WIDE_PX,
    Dots,
    Layer,
    Line,
    Ribbon,
    Span,
    bars,
    chart,
)  # fmt: skip
from oxyloop.html.pages import duration, number, render
from oxyloop.html.trace_charts import target_band
from oxyloop.period import local
from oxyloop.report import day as rules
from oxyloop.report.day import FLOW_STEP_LPM, SLOT_S, SLOTS, Counts, Day, percentile, pool
from oxyloop.report.summary import Summary, flow_figures, odi
from safety.alarm_table import HOUR_S, PRIORITIES, WORDS
from sim.journal import Episode

SITUATIONS = {"rest": ("At rest", BLUE), "exertion": ("On exertion", ORANGE), "night": ("By night", PURPLE)}
LEAST_FOR_A_TREND_S = 600
MESSAGES = {code.value: message for code, (message, _) in WORDS.items()}


def render_report(summary: Summary, name: str, source: str) -> str:
    figures = summary.figures()
    # Each prescription, as the first span that it governed.
    orders = [next(spans) for _, spans in groupby(summary.spans, lambda span: span.prescription)]
    last = orders[-1].prescription
    shares = {
        f"{side.capitalize()} band": figures[f"{side}_band_percent"] for side in ("under", "in", "over")
    }
    return render(
        "report.html",
        name=name,
        source=source,
        f=figures,
        summary=summary,
        rules=rules,
        situations=SITUATIONS,
        orders=[(local(span.unix_s), span.prescription) for span in orders],
        ranges=bars(
            "Time under, in and over band",
            [""],
            {f"{label} {number(share)} %": [share] for label, share in shares.items()},
            stacked=True,
            colours=(RED, GREEN, ORANGE),
        ),
        spo2_profile=_profile(
            "SpO2 by time of day",
            "%",
            summary.total("spo2_profile"),
            1,
            Line(
                target_band(last).label,
                [last.target_low] * 2 + [nan] + [last.target_high] * 2,
                (0, 24, nan, 0, 24),
                GREEN,
                True,
            ),
            (last.target_low - 4, min(last.target_high + 4, 100)),
        ),
        flow_profile=_profile(
            "Automatic flow by time of day",
            "L/min",
            summary.total("flow_profile"),
            FLOW_STEP_LPM,
            Line("Prescribed now", [last.prescribed_flow] * 2, (0, 24), GREY, dashed=True),
            (0, last.max_flow),
        ),
        therapy_chart=_therapy(summary.days),
        need=_need(summary, [_day_number(span.unix_s) for span in orders[1:]]),
        nights=_nights(summary),
        statuses=_statuses(summary),
        alarms=_alarms(summary.episodes),
        day_rows=_day_rows(summary),
    )


def _profile(
    title: str, unit: str, counts: Counts, step: float, aim: Line, least: tuple[float, float]
) -> Markup:
    """Drawn in steps, so that a slot between two gaps still shows. The y axis spans at least `least`."""
    hours = (np.arange(SLOTS + 1) * SLOT_S / HOUR_S).repeat(2)[1:-1]
    p5, p25, p50, p75, p95 = (step * percentile(counts, p).repeat(2) for p in (5, 25, 50, 75, 95))
    layers: list[Layer] = [
        Ribbon("5th to 95th percentile", p5, p95, hours, GREY),
        Ribbon("25th to 75th", p25, p75, hours, BLUE),
        Line("Median", p50, hours, BLUE),
        aim,
    ]
    ticks = [(hour, f"{hour:02}:00") for hour in range(0, 25, 3)]
    y_range = axes.extent([p5, p95, least])
    return chart(
        title,
        layers,
        y_label=unit,
        x_range=(0, 24),
        y_range=y_range,
        x_ticks=lambda low, high: ticks,
        height=150,
    )


def _day_number(unix_s: int) -> float:
    """A date's ordinal stands for its noon."""
    moment = local(unix_s)
    return moment.toordinal() + (moment.hour + moment.minute / 60) / 24 - 0.5


def _by_date(
    title: str,
    days: Sequence[Day],
    layers: Sequence[Layer],
    y_label: str,
    highest: float,
    width: int,
    changes: Sequence[float] = (),
) -> Markup:
    first, last = days[0].date.toordinal(), days[-1].date.toordinal()
    step = ceil((last - first + 1) * 90 / width)
    ticks: axes.Ticks = [(day, f"{date.fromordinal(day):%-d %b}") for day in range(first, last + 1, step)]
    half = (last - first + 1) / 200
    marks = [Span(at - half, at + half, "Prescription changed", "#000") for at in changes]
    return chart(
        title,
        layers,
        y_label=y_label,
        x_range=(first - 1, last + 0.5),
        y_range=(0, highest),
        x_ticks=lambda low, high: ticks,
        strips={"Change": marks} if marks else None,
        width=width,
        height=140,
    )


def _therapy(days: list[Day]) -> Markup:
    x = [day.date.toordinal() for day in days]
    hours = np.array([day.therapy_s / HOUR_S if day.metered_s else nan for day in days])
    whole = np.array([day.is_whole for day in days])
    layers: list[Layer] = [
        Line("15 h", [rules.GUIDELINE_S / HOUR_S] * 2, (x[0] - 1, x[-1] + 0.5), GREEN, dashed=True),
        Dots("Whole day", np.where(whole, hours, nan), x, BLUE),
        Dots("Part day", np.where(whole, nan, hours), x, ORANGE),
    ]
    return _by_date("Hours of therapy", days, layers, "hours", 25.5, HALF_PX)


def _need(summary: Summary, changes: list[float]) -> Markup:
    x = [day.date.toordinal() for day in summary.days]
    edges = [_day_number(at) for span in summary.spans for at in (span.unix_s, span.end_unix_s)]
    prescribed = np.repeat([span.prescription.prescribed_flow for span in summary.spans], 2)
    layers: list[Layer] = [Line("Prescribed", prescribed, edges, GREY, dashed=True)]
    for situation, (label, colour) in SITUATIONS.items():
        daily = [flow_figures(day.needs[situation]) for day in summary.days]
        medians = [each["median"] if each["seconds"] >= LEAST_FOR_A_TREND_S else nan for each in daily]
        # A day that is missing breaks the line.
        calendar = np.full(x[-1] - x[0] + 1, nan)
        calendar[np.array(x) - x[0]] = medians
        layers += [Line("", calendar, np.arange(x[0], x[-1] + 1), colour), Dots(label, medians, x, colour)]
    highest = 1.05 * max(span.prescription.max_flow for span in summary.spans)
    return _by_date("Oxygen need, daily median", summary.days, layers, "L/min", highest, HALF_PX, changes)


def _nights(summary: Summary) -> Markup:
    if not (nights := summary.raised_nights_h()):
        return Markup()
    dots = Dots(
        "By the evening's date", list(nights.values()), [night.toordinal() for night in nights], PURPLE
    )
    title = "Hours each night on over 1 L/min more than prescribed"
    return _by_date(title, summary.days, [dots], "hours", max([3.0, *nights.values()]) * 1.05, WIDE_PX)


def _statuses(summary: Summary) -> list[tuple[str, str, str]]:
    seconds = summary.statuses_s()
    return [
        (str(status).capitalize(), duration(count), number(100 * count / seconds.total()))
        for status, count in seconds.most_common()
    ]


def _alarms(episodes: list[Episode]) -> list[tuple[object, ...]]:
    groups: dict[tuple[int, str], list[Episode]] = defaultdict(list)
    for episode in episodes:
        groups[-episode.priority.rank, episode.code].append(episode)
    return [
        (
            MESSAGES.get(code, code),  # a later release may know more codes
            PRIORITIES[-rank].capitalize(),
            len(group),
            duration(sum(episode.length_s for episode in group)),
            duration(max(episode.length_s for episode in group)),
            f"{local(group[-1].start_unix_s):%-d %b %H:%M}",
        )
        for (rank, code), group in sorted(groups.items(), key=lambda item: item[0])
    ]


def _day_rows(summary: Summary) -> list[tuple[str, ...]]:
    rows, nights = [], summary.raised_nights_h()
    for day in summary.days:
        levels = pool(day.levels)
        therapy_h = day.therapy_s / HOUR_S if day.metered_s else nan
        shares = (levels.under_band_percent, levels.in_band_percent, levels.over_band_percent)
        rows.append(
            (
                f"{day.date:%a %-d %b}{' *' if day.unset_clock_s else ''}",
                number(day.recorded_s / HOUR_S),
                number(therapy_h),
                *(number(100 * part_s / day.recorded_s, 0) for part_s in (levels.valid_s, day.automatic_s)),
                *map(number, shares),
                number(levels.min_spo2, 0),
                number(odi([day], 4)),
                number(nights.get(day.date)),
            )
        )
    return rows
