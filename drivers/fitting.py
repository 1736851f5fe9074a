"""Turns what `oxyloop calibrate` measures into a calibration, or says why it is not good enough."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import ValidationError

from drivers.calibration import OximeterCurve, Points, ValveCurve, code_for
from safety.errors import InputError

SECONDS_A_LEVEL = 10
REFERENCE_LAG_S = 5  # fixed, because on a steady fall no fit can tell a lag from an offset
LARGEST_RMS_POINTS = 2.0
LARGEST_BIAS_POINTS = 1.5
SHUT_LPM = 0.05
UNSTEADY_LPM = 0.3
TOP_SHARE = 0.97
FEWEST_CODES = 150

Pair = tuple[float | None, float | None]
"""One second: the MAX30102's ratio, and the reference's SpO2."""
Sweep = Sequence[tuple[int, float]]
"""DAC codes, and the flow at each."""


def levels_missing(pairs: Sequence[Pair], needed: range) -> list[int]:
    seconds = Counter(round(spo2) for _, spo2 in _aligned(pairs))
    return [level for level in needed if seconds[level] < SECONDS_A_LEVEL]


def fit_oximeter(pairs: Sequence[Pair], needed: range, led_ma: float) -> OximeterCurve:
    if missing := levels_missing(pairs, needed):
        raise InputError(
            f"both oximeters must give {SECONDS_A_LEVEL} s of good readings at each SpO2 from {needed[0]} to "
            f"{needed[-1]} %, and these are lacking: {', '.join(map(str, missing))}"
        )
    ratios, spo2 = np.array(_aligned(pairs)).T
    levels = spo2.round()
    covered = range(_reach(pairs, needed[0], -1), _reach(pairs, needed[-1], +1) + 1)
    swap_leds = bool(np.cov(ratios, spo2)[0, 1] > 0)  # true R falls as saturation rises
    ratios = 1 / ratios if swap_leds else ratios
    # Each level counts once, however long it lasted. R is fitted to SpO2, because the other way round its
    # noise would flatten the line, and low saturations would read high.
    typical = np.array(
        [[np.median(values[levels == level]) for values in (spo2, ratios)] for level in covered]
    )
    per_point, at_zero = np.polyfit(typical[:, 0], typical[:, 1], 1).tolist()
    slope = 1 / min(per_point, -1e-9)
    errors = (slope * (ratios - at_zero) - spo2)[np.isin(levels, covered)]
    rms = float(np.sqrt(np.mean(errors**2)))
    bias = np.abs(slope * (typical[:, 1] - at_zero) - typical[:, 0])[np.isin(covered, needed)].max()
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


def _aligned(pairs: Sequence[Pair]) -> list[tuple[float, float]]:
    """The good seconds, allowing for the reference's longer averaging."""
    together = zip(pairs, pairs[REFERENCE_LAG_S:], strict=False)
    return [(ratio, spo2) for (ratio, _), (_, spo2) in together if ratio and spo2]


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
    points = _rising_part(opening), _rising_part(closing)
    if min(code_for(way, 0.9 * top_lpm) - code_for(way, 0.1 * top_lpm) for way in points) < FEWEST_CODES:
        raise InputError("the valve jumps from shut to open. Lower the gain of its current driver")
    return ValveCurve(format=1, opening=points[0], closing=points[1])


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
    if len(points) == 1:
        raise InputError("the gas stopped during the sweep. Check the concentrator, and try again")
    return tuple(points)
