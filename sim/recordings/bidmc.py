"""The BIDMC PPG and Respiration Dataset (Pimentel et al. 2017), in either of PhysioNet's forms."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from safety.errors import InputError
from sim.recordings import names
from sim.recordings.physionet import (
    DamagedRecord,
    Signals,
    read_signals,
    read_wfdb,
    record_pair,
    with_waveforms,
)
from sim.recordings.recording import Choices, Recording
from sim.recordings.table import Table, number
from sim.recordings.text import read_text

FILE = re.compile(
    r"bidmc_?(\d\d)(?:n?\.(?:hea|dat)|_(?:Numerics|Signals|Breaths)\.csv|_Fix\.txt)", re.IGNORECASE
)
WAVEFORM_HZ = 125
# The headers name the same MIMIC subject for each of these groups, so 53 records are 46 people.
SAME_PERSON = (range(6, 10), range(20, 24), range(38, 40))


def record_number(path: Path) -> int | None:
    found = FILE.fullmatch(path.name)
    return int(found[1]) if found else None


def read_bidmc(path: Path, record: int, choices: Choices) -> Recording:
    as_text = "_" in path.name
    recording = _from_csv(path, record, choices) if as_text else _from_wfdb(path, record, choices)
    person = next((group[0] for group in SAME_PERSON if record in group), record)
    return replace(recording, name=f"bidmc{record:02}", person=f"bidmc{person:02}")


def _from_wfdb(path: Path, record: int, choices: Choices) -> Recording:
    try:
        return read_wfdb(path, choices)
    except DamagedRecord as error:
        # As published, record 19's header gives SpO2 a gain of NaN. Only its CSV has the values.
        name = f"bidmc_{record:02}_Numerics.csv"
        numerics = next(
            (each for each in (path.with_name(name), path.parent / "bidmc_csv" / name) if each.exists()), None
        )
        if numerics is None:
            raise InputError(f"{error}. Put {name} beside it, or replay that file") from error
        recording = read_text(numerics, choices)
        recording.notes.append(f"SpO2 and pulse come from {name}, because {error}.")
        return with_waveforms(recording, read_signals(record_pair(path)[0]))


def _from_csv(path: Path, record: int, choices: Choices) -> Recording:
    numerics, signals = (
        path if kind.lower() in path.name.lower() else path.with_name(f"bidmc_{record:02}_{kind}.csv")
        for kind in ("Numerics", "Signals")
    )
    if path not in (numerics, signals):
        raise InputError(f"there is no SpO2 in it: replay {numerics.name}")
    if not numerics.exists():
        raise InputError(f"there is no SpO2 in it: that is in {numerics.name}, which must be beside it")
    recording = read_text(numerics, choices)
    if not signals.exists():
        recording.notes.append(f"There is no PPG, because {signals.name} is not beside it.")
        return recording
    # Its time column is rounded and repeats, so rows are counted instead.
    table = Table(signals, lambda cells: len(names.matches(names.PPG, cells)))
    values = np.fromiter((number(cell) for _, cells in table.rows() for cell in cells), float)
    return with_waveforms(
        recording, Signals(table.header, values.reshape(-1, len(table.header)), WAVEFORM_HZ)
    )
