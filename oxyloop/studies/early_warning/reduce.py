"""One recording or journal, reduced to a row for each five minutes."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from controller.journal.reader import open_journal
from drivers.ppg import beat_times_s
from oxyloop.studies.early_warning.variability import FEATURES, WINDOW_S, by_window
from safety.need import Exertion
from sim.journal import bounds
from sim.recordings.recording import Recording
from sim.world import Array

VARIATION_SPAN_S = 10  # what each journalled figure covers
WAVEFORM, JOURNALLED, PULSE = "waveform", "journalled", "pulse"


class Part(NamedTuple):
    name: str
    start: datetime | None
    rows: Array
    """FEATURES, then the mean flow, the mean flow at rest and the seconds of rest."""
    beats_from: str


def reduce(file: Path, recording: Recording) -> Part:
    if recording.ppg is None:
        windows, beats_from = by_window(beats_from_pulse(recording.pulse), len(recording)), PULSE
    else:
        windows = by_window(beat_times_s(recording.ppg, recording.waveform_hz), len(recording))
        beats_from = WAVEFORM
    if recording.prescription is not None:  # only a journal has one
        rmssd_ms = np.sqrt(_mean(_journalled_variation_ms(file, len(recording)) ** 2)[0])
        if np.isfinite(rmssd_ms).any():
            windows[:, FEATURES.index("RMSSD")], beats_from = rmssd_ms, JOURNALLED
            windows[:, FEATURES.index("SD1")] = rmssd_ms / np.sqrt(2)
    rows = np.column_stack([windows, _mean(recording.flow)[0], *_mean(_resting_lpm(recording))])
    return Part(recording.name, recording.start, rows, beats_from)


def beats_from_pulse(pulse_bpm: Array) -> Array:
    """A gap becomes one long interval, which is then dropped as unsound."""
    beats = np.concatenate([[0], np.cumsum(np.nan_to_num(pulse_bpm) / 60)])
    return np.interp(np.arange(1, beats[-1]), beats, np.arange(len(beats)))


def _journalled_variation_ms(file: Path, seconds: int) -> Array:
    """The driver saw the waveform, and kept this much of what the averaged pulse hides."""
    variation_ms = np.full(seconds, np.nan)
    with open_journal(file) as journal:
        start_unix_s = bounds(journal.spans)[0]
        for span in journal.between(end_unix_s=start_unix_s + seconds):
            for unix_s in range(span.unix_s, span.end_unix_s, VARIATION_SPAN_S):
                for second in journal.seconds(span.clip(unix_s, unix_s + 1)):
                    if second.outcome.state.pulse_usable:
                        variation_ms[unix_s - start_unix_s] = second.reading.beat_variation_ms
    return variation_ms


def _resting_lpm(recording: Recording) -> Array:
    """The flow that the rising-need alarm counts: with a signal, and without exertion."""
    flow_lpm, exertion = np.where(np.isnan(recording.spo2), np.nan, recording.flow), Exertion()
    if np.isfinite(flow_lpm).any():
        active = [exertion.update(pulse if pulse > 0 else None, 1) for pulse in recording.pulse.tolist()]
        flow_lpm[active] = np.nan
    return flow_lpm


def _mean(each_second: Array) -> tuple[Array, Array]:
    """Of each whole window, and how many seconds it is of."""
    windows = each_second[: len(each_second) // WINDOW_S * WINDOW_S].reshape(-1, WINDOW_S)
    known = np.isfinite(windows).sum(axis=1)
    return np.nansum(windows, axis=1) / np.where(known, known, np.nan), known
