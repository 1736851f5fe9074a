"""WFDB records. Bedside monitors keep the waveforms in NAME and the numbers in NAMEn."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from safety.errors import InputError
from sim.recordings import names
from sim.recordings.recording import Choices, Recording, Samples, assemble, check_length
from sim.world import Array

MOST_VALUES = 60_000_000


class DamagedRecord(InputError):
    pass


class Signals(NamedTuple):
    labels: list[str]
    values: Array
    """A column for each label."""
    rate_hz: float

    def samples(self, place: int) -> Samples:
        return Samples.at_rate(self.values[:, place], self.rate_hz)


def record_pair(path: Path) -> tuple[Path, Path]:
    """The headers of the waveforms and of the numbers, which are one file if it has no partner."""
    header = path.with_suffix(".hea")
    if (numerics := header.with_stem(header.stem + "n")).exists():
        return header, numerics
    waveforms = header.with_name(header.stem.removesuffix("n") + ".hea")
    return waveforms if waveforms.exists() else header, header


def read_wfdb(path: Path, choices: Choices) -> Recording:
    waveforms, numerics = record_pair(path)
    signals, notes = read_signals(numerics), list[str]()
    columns = names.pick_columns(signals.labels, choices, notes)
    pulse, flow = (None if place is None else signals.samples(place) for place in columns[1:])
    recording = assemble(waveforms, signals.samples(columns.spo2), pulse, flow, notes)
    return with_waveforms(recording, signals if waveforms == numerics else read_signals(waveforms))


def read_signals(header: Path) -> Signals:
    import wfdb  # not in the base install

    try:
        facts = wfdb.read_header(header.absolute())
        check_length((facts.n_frames or 0) / facts.fs)
        if (facts.n_frames or 0) * facts.n_signals > MOST_VALUES:
            raise InputError(f"it is too large: the limit is {MOST_VALUES:,} values in a WFDB record")
        record = wfdb.read_record(header.absolute(), layout="uniform")
        labels = [(signal.name or "").strip(", ") for signal in record.metadata.signals]
        return Signals(labels, record.signals.values, facts.fs)
    except (InputError, OSError):
        raise
    except Exception as error:  # wfdb raises this very class
        raise DamagedRecord(f"{header.name} is not a valid WFDB record ({error})") from error


def with_waveforms(recording: Recording, signals: Signals) -> Recording:
    places = (names.first(role, signals.labels) for role in (names.PPG, names.RESPIRATION, names.ECG))
    ppg, respiration, ecg = (None if place is None else signals.values[:, place] for place in places)
    if ppg is None:
        return recording
    return replace(recording, ppg=ppg, respiration=respiration, ecg=ecg, waveform_hz=signals.rate_hz)
