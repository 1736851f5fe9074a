"""Recordings for a study, from the files and folders that the user names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oxyloop.studies.harness.findings import Advance
from sim.recordings.read import find_recordings, read_recording
from sim.recordings.recording import Choices, Recording

SPO2 = r"s[pa][o0]2(percent|pct)?|(oxygen|o2)(saturation|sat|level)(percent)?"
PULSE = r"(pulse(rate)?|pr|hr|heartrate)(bpm|min)?"


class Source(NamedTuple):
    paths: Sequence[Path]
    spo2_column: str | None = None
    by_folder: bool = False
    """Each folder holds one person's files. Otherwise each file is a person, but for BIDMC's repeats."""

    def read(self, advance: Advance) -> Iterator[Recording]:
        """One at a time, so that only what a study keeps of each stays in memory. A file counts once."""
        found = (file for path in self.paths for file in (find_recordings(path) if path.is_dir() else [path]))
        files = list({file.resolve(): file for file in found}.values())
        stems = Counter(file.stem for file in files)
        for file in files:
            recording, folder = read_recording(file, Choices(spo2=self.spo2_column)), file.absolute().parent
            if stems[file.stem] > 1:  # every unit calls its journal the same
                recording = replace(recording, name=f"{folder.name}/{file.stem}", person=str(file))
            yield replace(recording, person=str(folder)) if self.by_folder else recording
            advance(1 / len(files))
