"""One calendar day's figures. They add up, so a report of any span holds one day's seconds at a time."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from math import nan
from time import localtime

import numpy as np
from numpy.typing import NDArray

from safety.alarm_table import HOUR_S
from safety.delivery import METER_RANGE_LPM, NO_FLOW_LPM
from safety.modes import Mode
from safety.prescription import HIGHEST_FLOW_LPM, Prescription
from safety.status import Status, judge
from sim.desaturation import count_dips
from sim.journal import NOT_RECORDED, Log, Mask
from sim.metrics import Saturation, saturation
from sim.world import Array

Counts = NDArray[np.int64]

GUIDELINE_S = 15 * HOUR_S
WHOLE_SHARE = 0.95
NIGHT_STARTS_H, NIGHT_ENDS_H = 22, 7
DIP_POINTS = (3, 4)
SLOT_S = 1800
SLOTS = 24 * HOUR_S // SLOT_S
SPO2_BINS = 101
FLOW_STEP_LPM = 0.1
FLOW_BINS = round(HIGHEST_FLOW_LPM / FLOW_STEP_LPM) + 1
ZONE_STEP_S = 900  # every zone changes its offset on a quarter of an hour

_judge = lru_cache(maxsize=1 << 16)(judge)


@dataclass(frozen=True)
class Day:
    date: date
    length_s: int
    """Not 24 hours when summer time starts or ends."""
    recorded_s: int
    unset_clock_s: int
    metered_s: int
    therapy_s: int
    automatic_s: int
    levels: list[Saturation]
    """One for each prescription."""
    nadir_unix_s: int
    dips: dict[int, int]
    statuses_s: Counter[Status | None]
    needs: dict[str, Counts]
    """Seconds at each step of flow: at rest, on exertion and by night."""
    morning: Counts
    """Seconds of night that were recorded, and that had a raised flow. So is `evening`."""
    evening: Counts
    spo2_profile: Counts
    """Seconds by slot of the day and by value. So is `flow_profile`."""
    flow_profile: Counts

    @property
    def is_whole(self) -> bool:
        return self.metered_s >= WHOLE_SHARE * self.length_s

    @property
    def met_guideline(self) -> bool | None:
        """None if it depends on time that nothing measured."""
        if self.therapy_s >= GUIDELINE_S:
            return True
        return None if self.therapy_s + self.length_s - self.metered_s >= GUIDELINE_S else False


def measure(day: date, length_s: int, log: Log, trust_unset_clock: bool) -> Day:
    recorded, unset = log.state != NOT_RECORDED, log.each_second(lambda span: not span.clock_set) == 1
    of_day_s = _time_of_day(log)
    timed = recorded & (~unset | trust_unset_clock)
    morning, evening = (
        timed & (of_day_s < NIGHT_ENDS_H * HOUR_S),
        timed & (of_day_s >= NIGHT_STARTS_H * HOUR_S),
    )

    metered = (log.measured_flow >= METER_RANGE_LPM[0]) & (log.measured_flow <= METER_RANGE_LPM[1])
    flowing = metered & (log.measured_flow >= np.minimum(NO_FLOW_LPM, log.flow / 2))
    delivered = np.where(metered, log.measured_flow, log.flow)
    raised = delivered > log.each_second(lambda span: span.prescription.raised_above)

    # Only a flow that the loop chose on a good reading says what the patient needs.
    signal, automatic = np.isfinite(log.spo2), log.in_mode(Mode.AUTO)
    steered, exertion = signal & automatic, log.where(lambda state: state.exertion)
    situations = {
        "rest": steered & ~exertion & timed & ~(morning | evening),
        "exertion": steered & exertion,
        "night": steered & ~exertion & (morning | evening),
    }

    orders = list(dict.fromkeys(span.prescription for span in log.spans))
    which = log.each_second(lambda span: orders.index(span.prescription))
    statuses_s: Counter[Status | None] = Counter()
    for index, order in enumerate(orders):
        statuses_s += _statuses(log, signal & (which == index), order)

    slot, flow_steps = of_day_s // SLOT_S, log.flow / FLOW_STEP_LPM
    return Day(
        date=day,
        length_s=length_s,
        recorded_s=int(recorded.sum()),
        unset_clock_s=int(unset.sum()),
        metered_s=int(metered.sum()),
        therapy_s=int(flowing.sum()),
        automatic_s=int(automatic.sum()),
        levels=[saturation(log.spo2[which == index], order) for index, order in enumerate(orders)],
        nadir_unix_s=log.start_unix_s + int(np.where(signal, log.spo2, np.inf).argmin()),
        dips={points: count_dips(log.spo2, points) for points in DIP_POINTS},
        statuses_s=statuses_s,
        needs={name: _by_slot(slot, flow_steps, when, FLOW_BINS).sum(0) for name, when in situations.items()},
        morning=np.array([morning.sum(), (morning & raised).sum()]),
        evening=np.array([evening.sum(), (evening & raised).sum()]),
        spo2_profile=_by_slot(slot, log.spo2, timed & signal, SPO2_BINS),
        flow_profile=_by_slot(slot, flow_steps, timed & steered, FLOW_BINS),
    )


def pool(levels: list[Saturation]) -> Saturation:
    """As if they had been scored together, each against its own band."""
    table = np.array([level for level in levels if level.valid_s])
    if not table.size:
        return Saturation(0, *[nan] * (len(Saturation._fields) - 1))
    _, *means = np.average(table, axis=0, weights=table[:, 0]).tolist()
    lowest = min(level.min_spo2 for level in levels if level.valid_s)
    return Saturation(int(table[:, 0].sum()), *means)._replace(min_spo2=lowest)


def percentile(counts: Counts, percent: float) -> Array:
    """The bin that holds it, along the last axis. NaN where nothing was counted."""
    running = counts.cumsum(axis=-1)
    total = running[..., -1:]
    return np.where(total[..., 0] > 0, (running < total * percent / 100).sum(axis=-1), nan)


def _by_slot(slot: Counts, values: Array, when: Mask, bins: int) -> Counts:
    cells = slot[when] * bins + values[when].round().clip(0, bins - 1).astype(int)
    return np.bincount(cells, minlength=SLOTS * bins).reshape(SLOTS, bins)


def _time_of_day(log: Log) -> Counts:
    unix_s = log.start_unix_s + np.arange(len(log))
    first, last = unix_s[[0, -1]] // ZONE_STEP_S
    offsets_s = np.array([localtime(step * ZONE_STEP_S).tm_gmtoff for step in range(first, last + 1)])
    return np.asarray((unix_s + offsets_s[unix_s // ZONE_STEP_S - first]) % (24 * HOUR_S))


def _statuses(log: Log, when: Mask, order: Prescription) -> Counter[Status | None]:
    """Each distinct pair of readings is judged once. Both fit one integer, in tenths."""
    tenths = np.round(10 * np.nan_to_num([log.spo2[when], log.pulse[when]])).astype(int)
    pairs, counts = np.unique(tenths[0] << 16 | tenths[1], return_counts=True)
    seconds: Counter[Status | None] = Counter()
    for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
        seconds[_judge((pair >> 16) / 10, (pair & 0xFFFF) / 10 or None, order)] += count
    return seconds
