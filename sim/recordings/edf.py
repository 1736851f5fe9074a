"""EDF and EDF+, as sleep laboratories and CPAP machines write them."""

import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import edfio
import numpy as np

from safety.errors import InputError
from sim.recordings import names
from sim.recordings.recording import Choices, Recording, Samples, assemble, check_length
from sim.world import Array

FASTEST_OXYGEN_FLOW_HZ = 2  # a faster "Flow" is the breath
SLOWEST_PPG_HZ = 20
MOST_PPG_SAMPLES = 20_000_000


def read_edf(path: Path, choices: Choices) -> Recording:
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", UserWarning)
        try:
            recording = _read(edfio.read_edf(path, header_encoding="latin-1"), path, choices)
        except InputError:
            raise
        except (ValueError, LookupError, ArithmeticError, UnboundLocalError) as error:
            raise InputError(f"it is not a valid EDF file ({error})") from error
    recording.notes.extend(str(remark.message) for remark in remarks)
    return recording


def _read(edf: edfio.Edf, path: Path, choices: Choices) -> Recording:
    check_length(edf.duration)
    signals, notes = edf.signals, list[str]()
    labels = [signal.label for signal in signals]
    if choices.flow is None:
        for flow_place in names.matches(names.FLOW, labels):
            if signals[flow_place].sampling_frequency > FASTEST_OXYGEN_FLOW_HZ:
                labels[flow_place] += " waveform"
    columns = names.pick_columns(labels, choices, notes)
    broken = edf.reserved.startswith("EDF+D")
    onsets_s = _onsets(edf) if broken else np.arange(edf.num_data_records) * edf.data_record_duration

    def samples(place: int) -> Samples:
        signal = signals[place]
        within_s = np.arange(signal.samples_per_data_record) / signal.sampling_frequency
        # Sleep systems repeat each second's value hundreds of times.
        kept = slice(None, None, max(1, int(signal.sampling_frequency)))
        values = signal.data.reshape(len(onsets_s), -1)[:, kept]
        return Samples(np.add.outer(onsets_s, within_s[kept]).ravel(), values.ravel())

    pulse, flow = (None if place is None else samples(place) for place in columns[1:])
    recording = assemble(path, samples(columns.spo2), pulse, flow, notes)
    with suppress(ValueError):  # an anonymous file has no date
        recording = replace(recording, start=edf.startdatetime)
    if (place := names.first(names.PPG, labels)) is not None and not broken:
        rate_hz = signals[place].sampling_frequency
        if SLOWEST_PPG_HZ <= rate_hz <= MOST_PPG_SAMPLES / edf.duration:
            return replace(recording, ppg=signals[place].data, waveform_hz=rate_hz)
    return recording


def _onsets(edf: edfio.Edf) -> Array:
    """When each data record starts. edfio has no public way to ask, and would close the gaps."""
    records = edf._timekeeping_signal.digital.reshape(edf.num_data_records, -1)
    return np.array([float(record.tobytes().partition(b"\x14")[0]) for record in records])
