"""Turns what `oxyloop calibrate` measures into a calibration, or says why it is not good enough."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import ValidationError

from drivers.calibration import OximeterCurve, Points, ValveCurve
from safety.errors import InputError

SECONDS_A_LEVEL = 10
LONGEST_LAG_S = 20
LARGEST_RMS_POINTS = 2.0
LARGEST_BIAS_POINTS = 1.5
SHUT_LPM = 0.05
UNSTEADY_LPM = 0.3
TOP_SHARE = 0.97

Pair = tuple[float | None, float | None]
"""One second: the MAX30102's ratio, and the reference's SpO2."""
Sweep = Sequence[tuple[int, float]]
"""DAC codes, and the flow at each."""


def levels_missing(pairs: Sequence[Pair], needed: range) -> list[int]:
    seconds = Counter(round(spo2) for ratio, spo2 in pairs if ratio and spo2)
    return [level for level in needed if seconds[level] < SECONDS_A_LEVEL]


def fit_oximeter(pairs: Sequence[Pair], needed: range, led_ma: float) -> OximeterCurve:
    if missing := levels_missing(pairs, needed):
        raise InputError(
            f"both oximeters must give {SECONDS_A_LEVEL} s of good readings at each SpO2 from {needed[0]} to "
            f"{needed[-1]} %, and these are lacking: {', '.join(map(str, missing))}"
        )
    ratios, spo2 = _aligned(pairs)
    levels = spo2.round()
    covered = range(_reach(pairs, needed[0], -1), _reach(pairs, needed[-1], +1) + 1)
    seen = [level for level in covered if level in levels]
    swap_leds = bool(np.cov(ratios, spo2)[0, 1] > 0)  # true R falls as saturation rises
    ratios = 1 / ratios if swap_leds else ratios
    # Each level counts once, however long it lasted. R is fitted to SpO2, because the other way round its
    # noise would flatten the line, and low saturations would read high.
    typical = np.array([[np.median(values[levels == level]) for values in (spo2, ratios)] for level in seen])
    per_point, at_zero = np.polyfit(typical[:, 0], typical[:, 1], 1).tolist()
    slope = 1 / min(per_point, -1e-9)
    errors = (slope * (ratios - at_zero) - spo2)[np.isin(levels, seen)]
    rms = float(np.sqrt(np.mean(errors**2)))
    bias = np.abs(slope * (typical[:, 1] - at_zero) - typical[:, 0])[np.isin(seen, needed)].max()
    try:
        curve = OximeterCurve(
            format=1,
            intercept=round(-slope * at_zero, 2),
            slope=round(slope, 2),
            swap_leds=swap_leds,
            led_ma=led_ma,
            lowest_percent=covered[0],
            highest_percent=covered[-1],
            rms_error_points=round(rms, 2),
            seconds=len(errors),
        )
    except ValidationError as error:
        raise InputError("the MAX30102 does not follow the reference. Put both on the same hand") from error
    if rms > LARGEST_RMS_POINTS or bias > LARGEST_BIAS_POINTS:
        raise InputError(
            f"the oximeters disagree by {rms:.1f} points RMS (limit {LARGEST_RMS_POINTS:g}), "
            f"and by {bias:.1f} at the worst level (limit {LARGEST_BIAS_POINTS:g}). "
            "Keep the hand warm, still and shaded"
        )
    return curve


def _reach(pairs: Sequence[Pair], level: int, step: int) -> int:
    """How far the well-measured levels go on without a break."""
    while not levels_missing(pairs, range(level + step, level + step + 1)):
        level += step
    return level


def _aligned(pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
    """The good seconds, shifted by the lag between the two oximeters' averaging."""
    table = np.pad(np.array(pairs, dtype=float), ((LONGEST_LAG_S, 0), (0, 0)), constant_values=np.nan)

    def shifted(lag_s: int) -> np.ndarray:
        both = np.stack((np.roll(table[:, 0], lag_s), table[:, 1]))
        good: np.ndarray = both[:, np.isfinite(both).all(axis=0)]
        return good

    most = shifted(0).shape[1]
    choices = [both for lag_s in range(-5, LONGEST_LAG_S + 1) if (both := shifted(lag_s)).shape[1] > most / 2]
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios, spo2 = max(choices, key=lambda both: np.nan_to_num(abs(np.corrcoef(both)[0, 1])))
    return ratios, spo2


def fit_valve(opening: Sweep, closing: Sweep, max_flow_lpm: float) -> ValveCurve:
    top_lpm = max(flow_lpm for _, flow_lpm in opening)
    if top_lpm <= SHUT_LPM:
        raise InputError(
            "no gas flowed. Switch the concentrator on, and check the valve's supply and the bypass's relay"
        )
    if top_lpm < TOP_SHARE * max_flow_lpm:
        raise InputError(
            f"the most that flowed was {top_lpm:.1f} L/min, and max_flow is {max_flow_lpm:g}. "
            "Turn the concentrator's own knob up"
        )
    try:
        return ValveCurve(format=1, opening=_rising_part(opening), closing=_rising_part(closing))
    except ValidationError as error:
        raise InputError("the valve jumps from shut to open. Lower the gain of its current driver") from error


def _rising_part(sweep: Sweep) -> Points:
    """Without the dead band at the bottom, and the plateau where the concentrator has no more to give."""
    (code, flow_lpm), *rest = sorted(sweep)
    if flow_lpm > SHUT_LPM:
        raise InputError(
            f"{flow_lpm:.2f} L/min flows with the valve off: it leaks, or is not normally closed"
        )
    points = [(0.0, code)]
    for code, flow_lpm in rest:
        if len(points) == 1 and flow_lpm <= SHUT_LPM:
            points = [(0.0, code)]
        elif flow_lpm > points[-1][0] + SHUT_LPM:
            points.append((round(flow_lpm, 3), code))
        elif flow_lpm < points[-1][0] * 0.9 - UNSTEADY_LPM:
            raise InputError("the flow fell as the valve opened. Let the concentrator warm up, and try again")
    return tuple(points)
