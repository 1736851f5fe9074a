"""The days of a period, and the figures that head its report."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
from markupsafe import Markup

from controller.journal.reader import Journal
from controller.journal.timeline import Span
from oxyloop.period import local
from oxyloop.report.day import DIP_POINTS, FLOW_STEP_LPM, Counts, Day, measure, percentile, pool
from oxyloop.report.strip import strip
from safety.alarm_table import HOUR_S, PRIORITIES
from safety.status import Status
from sim.journal import Episode, bounds, extend_episodes, load
from sim.loop import Advance

ONE_DAY = timedelta(days=1)


@dataclass
class Summary:
    spans: list[Span]
    events: Counter[str]
    trusts_unset_clock: bool
    """Time from an unset clock is kept out of the figures by time of day, unless there is little else."""
    days: list[Day] = field(default_factory=list)
    """Those with anything recorded."""
    strips: list[Markup] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)

    def total(self, name: str) -> Any:
        return sum(getattr(day, name) for day in self.days)

    def statuses_s(self) -> Counter[Status | None]:
        return sum((day.statuses_s for day in self.days), Counter())

    def need(self, situation: str) -> Counts:
        return np.asarray(np.sum([day.needs[situation] for day in self.days], axis=0))

    def raised_nights_h(self) -> dict[date, float]:
        """By the date on which the night began. A night with nothing recorded is left out."""
        nights: dict[date, Counts] = {}
        for day in self.days:
            for night, part in ((day.date - ONE_DAY, day.morning), (day.date, day.evening)):
                nights[night] = nights.get(night, 0) + part
        return {night: raised_s / HOUR_S for night, (recorded_s, raised_s) in nights.items() if recorded_s}

    def figures(self) -> dict[str, Any]:
        start_unix_s, end_unix_s = bounds(self.spans)
        days, recorded_s = self.days, self.total("recorded_s")
        levels = pool([level for day in days for level in day.levels])
        whole_h = [day.therapy_s / HOUR_S for day in days if day.is_whole]
        lowest = next((day for day in days if pool(day.levels).min_spo2 == levels.min_spo2), None)
        verdicts = Counter(day.met_guideline for day in days)
        alarms = Counter(episode.priority for episode in self.episodes)
        return {
            "start": local(start_unix_s),
            "end": local(end_unix_s),
            "recorded_s": recorded_s,
            "gap_s": end_unix_s - start_unix_s - recorded_s,
            "unset_clock_s": self.total("unset_clock_s"),
            "metered_s": self.total("metered_s"),
            "therapy_s": self.total("therapy_s"),
            "whole_days": len(whole_h),
            "therapy_hours_a_day": fmean(whole_h) if whole_h else nan,
            "days_meeting_guideline": verdicts[True],
            "days_missing_guideline": verdicts[False],
            "days_unknown": (days[-1].date - days[0].date).days + 1 - verdicts[True] - verdicts[False],
            "signal_percent": 100 * levels.valid_s / recorded_s,
            "automatic_percent": 100 * self.total("automatic_s") / recorded_s,
            **levels._asdict(),
            "nadir_time": local(lowest.nadir_unix_s) if lowest else None,
            **{f"odi{points}_per_hour": odi(days, points) for points in DIP_POINTS},
            "flow_lpm": {name: flow_figures(self.need(name)) for name in days[0].needs},
            "raised_night_hours": sum(self.raised_nights_h().values()),
            "alarms": {priority: alarms[priority] for priority in PRIORITIES},
        }


def summarise(journal: Journal, spans: list[Span], advance: Advance) -> Summary:
    start_unix_s, end_unix_s = bounds(spans)
    events = Counter(event.kind for _, event in journal.events_in(spans))
    mostly_unset = sum(span.length_s * (-1 if span.clock_set else 1) for span in spans) > 0
    summary = Summary(spans, events, mostly_unset)
    for day in _dates(spans):
        midnight_s, next_midnight_s = _midnight(day), _midnight(day + ONE_DAY)
        log = load(journal, max(midnight_s, start_unix_s), min(next_midnight_s, end_unix_s))
        summary.days.append(measure(day, next_midnight_s - midnight_s, log, mostly_unset))
        extend_episodes(summary.episodes, log)
        # A period of a day or less is drawn to its own scale, so that an incident can be read.
        is_short = end_unix_s - start_unix_s < 24 * HOUR_S
        extent = (
            (log.start_unix_s, log.start_unix_s + len(log)) if is_short else (midnight_s, next_midnight_s)
        )
        summary.strips.append(strip(day, log, extent, summary.episodes))
        advance(summary.days[-1].recorded_s)
    return summary


def odi(days: list[Day], points: int) -> float:
    """Dips for each hour that had a signal."""
    valid_s = sum(level.valid_s for day in days for level in day.levels)
    return sum(day.dips[points] for day in days) * HOUR_S / valid_s if valid_s else nan


def flow_figures(counts: Counts) -> dict[str, float]:
    median, p90 = (round(float(percentile(counts, percent)) * FLOW_STEP_LPM, 2) for percent in (50, 90))
    return {"seconds": int(counts.sum()), "median": median, "p90": p90}


def _dates(spans: list[Span]) -> list[date]:
    ends = ((local(span.unix_s).toordinal(), local(span.end_unix_s - 1).toordinal()) for span in spans)
    return sorted({date.fromordinal(day) for first, last in ends for day in range(first, last + 1)})


def _midnight(day: date) -> int:
    return int(datetime(day.year, day.month, day.day).timestamp())
