"""Finds the beats in a PPG, and says how alike they look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

RATE_HZ = 25  # every waveform is brought to this rate first
RISE = 3  # samples that an upstroke is measured over
REFRACTORY = 6  # samples: 250 beats a minute
NEIGHBOURHOOD = 31  # samples: the lull between beats at 25 a minute is still within reach of one
SMALLEST_RISE = 0.4  # of the neighbours' steepest, which leaves out the dicrotic wave
DOUBTFUL_RISE = 0.2
LATEST_DICROTIC = 9  # samples after the upstroke
SHAPE = np.arange(-5, 11)  # samples around an upstroke that are compared


class Beats(NamedTuple):
    times_s: Array
    """Of each upstroke's steepest point."""
    shapes: Array
    """A row of samples for each."""
    doubtful_s: Array
    """Rises too small for a beat and too late for a dicrotic wave, such as premature beats make."""


def resample(samples: Array, rate_hz: float) -> Array:
    """Each new sample is the mean of the span it covers, which is the only smoothing needed."""
    step = rate_hz / RATE_HZ
    edges = len(samples) - step * np.arange(int(len(samples) / step), -1, -1)
    area = np.interp(edges, np.arange(len(samples) + 1.0), np.concatenate(([0.0], samples.cumsum())))
    result: Array = (area[1:] - area[:-1]) / step
    return result


def _running_max(values: Array, reach: int) -> Array:
    """The greatest value within `reach` samples of each, in a few passes that double the span."""
    edge = np.zeros(reach)
    widest, span = np.concatenate((edge, values, edge)), 1
    while span <= 2 * reach:
        shift = min(span, 2 * reach + 1 - span)
        widest = np.maximum(widest[shift:], widest[:-shift])
        span += shift
    return widest


def find_beats(wave: Array) -> Beats:
    rise = wave[RISE:] - wave[:-RISE]
    first, last = -SHAPE[0], max(len(rise) - SHAPE[-1], 0)
    at = ((rise == _running_max(rise, REFRACTORY)) & (rise > 0))[first:last].nonzero()[0] + first
    gaps = at - np.concatenate(([-RATE_HZ], at[:-1]))
    share = rise[at] / _running_max(rise, NEIGHBOURHOOD)[at]
    doubtful = at[(share > DOUBTFUL_RISE) & (share <= SMALLEST_RISE) & (gaps > LATEST_DICROTIC)]
    at = at[(share > SMALLEST_RISE) & (gaps > REFRACTORY)]  # of two that tie, the first
    before, peak, after = rise[at - 1], rise[at], rise[at + 1]
    offset = 0.5 * (after - before) / (2 * peak - before - after + 1e-12)  # the top of their parabola
    times_s = (at + offset + (RISE + 1) / 2) / RATE_HZ
    return Beats(times_s, wave[at[:, None] + (SHAPE + RISE // 2)], doubtful / RATE_HZ)


def median(values: Array) -> float:
    """Many times faster than numpy's on a dozen values."""
    ordered: list[float] = sorted(values.tolist())
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def likeness(shapes: Array) -> float:
    """The typical correlation of a beat with the sum of the others. Their timing plays no part."""
    centred = shapes - shapes.sum(1, keepdims=True) / shapes.shape[1]
    unit = centred / np.sqrt((centred * centred).sum(1, keepdims=True) + 1e-12)
    others = unit.sum(0) - unit
    return median((unit * others).sum(1) / np.sqrt((others * others).sum(1) + 1e-12))
