"""Beat-interval variability in five-minute windows, and its statistics over eight hours."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.interpolate import make_interp_spline

from sim.world import Array

WINDOW_S = 300
WINDOWS_AN_HOUR = 3600 // WINDOW_S
SPAN_HOURS = 8
FEWEST_WINDOWS = 8  # in a span
LEAST_COVERED = 0.8
USUAL_INTERVALS = 0.55, 1.6  # of the median; outside them, a beat was invented or missed
SPECTRUM_HZ = 4
BANDS_HZ = (0.04, 0.15), (0.15, 0.4)
SCALES = range(1, 6)
TOLERANCE_SD = 0.2
FEATURES = (
    "mean interval",
    "SDNN",
    "RMSSD",
    "pNN50",
    "LF power",
    "HF power",
    "LF/HF",
    "SD1",
    "SD2",
    *(f"entropy at scale {scale}" for scale in SCALES),
)
STATISTICS = "mean", "median", "minimum", "maximum", "variance", "skewness", "kurtosis"


def by_window(beats_s: Array, seconds: int) -> Array:
    """A row of FEATURES for each whole window: NaN where too few beats are sound."""
    table = np.full((seconds // WINDOW_S, len(FEATURES)), np.nan)
    edges = beats_s.searchsorted(WINDOW_S * np.arange(len(table) + 1))
    for row in np.flatnonzero(np.diff(edges) > WINDOW_S / 3):
        times_s = beats_s[edges[row] : edges[row + 1]]
        intervals_ms = 1000 * np.diff(times_s)
        usual = intervals_ms / np.median(intervals_ms)
        sound = (usual > USUAL_INTERVALS[0]) & (usual < USUAL_INTERVALS[1])
        if intervals_ms[sound].sum() >= LEAST_COVERED * WINDOW_S * 1000:
            table[row] = variability(intervals_ms[sound], times_s[1:][sound])
    return table


def variability(intervals_ms: Array, times_s: Array) -> list[float]:
    """FEATURES, in ms and ms². Each interval ends at its time."""
    steps, spread = np.diff(intervals_ms), intervals_ms.std(ddof=1)
    low, high = _band_powers(intervals_ms, times_s)
    # Coarse-graining keeps the first scale's tolerance, so that noise loses entropy and structure keeps it.
    coarse = (
        intervals_ms[: len(intervals_ms) // scale * scale].reshape(-1, scale).mean(axis=1) for scale in SCALES
    )
    return [
        intervals_ms.mean(),
        spread,
        float(np.sqrt(steps @ steps / len(steps))),
        100 * np.count_nonzero(np.abs(steps) > 50) / len(intervals_ms),
        low,
        high,
        low / high if high > 1e-6 else np.nan,
        steps.std(ddof=1) / np.sqrt(2),
        (intervals_ms[1:] + intervals_ms[:-1]).std(ddof=1) / np.sqrt(2),
        *(sample_entropy(series, TOLERANCE_SD * spread + 1e-6) for series in coarse),
    ]


def sample_entropy(series: Array, tolerance: float) -> float:
    """How seldom two runs that are alike for two beats stay alike for a third. NaN if none does."""
    centred = (series - series[0]).astype(np.float32)
    close = np.abs(centred[:, None] - centred) <= np.float32(tolerance)
    two = close[:-2, :-2] & close[1:-1, 1:-1]
    pairs, triples = (np.count_nonzero(alike) - len(two) for alike in (two, two & close[2:, 2:]))
    return float(np.log(pairs / triples)) if triples else np.nan


def _band_powers(intervals_ms: Array, times_s: Array) -> list[float]:
    """Welch's method on three half-overlapping halves; several times faster here than scipy's."""
    even = make_interp_spline(times_s, intervals_ms, k=2)(np.arange(times_s[0], times_s[-1], 1 / SPECTRUM_HZ))
    length = len(even) // 2
    parts = np.array([even[start : start + length] for start in (0, length // 2, length)])
    taper = np.hanning(length)
    padded = 2 * length  # a finer grid for the bands' edges
    spectra = np.abs(np.fft.rfft((parts - even.mean()) * taper, padded)) ** 2
    power, hz = (
        2 * spectra.mean(axis=0) / (padded * (taper @ taper)),
        np.fft.rfftfreq(padded, 1 / SPECTRUM_HZ),
    )
    return [np.trapezoid(power[(hz >= low) & (hz < high)]) for low, high in BANDS_HZ]


def by_hour(windows: Array) -> Array:
    """Row h holds STATISTICS of each column over the eight hours up to the end of hour h, and none after."""
    hours, span = len(windows) // WINDOWS_AN_HOUR, SPAN_HOURS * WINDOWS_AN_HOUR
    table = np.full((hours, windows.shape[1] * len(STATISTICS)), np.nan)
    if hours < SPAN_HOURS:
        return table
    spans = sliding_window_view(windows, span, axis=0)[::WINDOWS_AN_HOUR]
    with warnings.catch_warnings(
        action="ignore", category=RuntimeWarning
    ):  # empty or constant spans give NaN
        mean, variance = np.nanmean(spans, axis=2), np.nanvar(spans, axis=2)
        z = (spans - mean[..., None]) / np.sqrt(variance)[..., None]
        shape = np.nanmean(z * z * z, axis=2), np.nanmean((z * z) ** 2, axis=2) - 3
        order = (each(spans, axis=2) for each in (np.nanmedian, np.nanmin, np.nanmax))
        statistics = np.stack([mean, *order, variance, *shape], axis=2)
    statistics[np.isfinite(spans).sum(axis=2) < FEWEST_WINDOWS] = np.nan
    table[SPAN_HOURS - 1 :] = statistics.reshape(len(spans), -1)
    return table


def statistic_names(columns: tuple[str, ...]) -> list[str]:
    return [f"{statistic} of {column}" for column in columns for statistic in STATISTICS]
