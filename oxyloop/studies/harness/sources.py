"""Recordings for a study, from the files and folders that the user names."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from oxyloop.studies.harness.findings import Advance
from safety.errors import InputError
from sim.recordings.bidmc import record_number
from sim.recordings.read import find_recordings, read_recording
from sim.recordings.recording import Choices, Recording

SPO2 = r"s[pa][o0]2(percent|pct)?|(oxygen|o2)(saturation|sat|level)(percent)?"
PULSE = r"(pulse(rate)?|pr|hr|heartrate)(bpm|min)?"


class Source(NamedTuple):
    paths: Sequence[Path]
    spo2_column: str | None = None
    by_folder: bool | None = None
    """Each folder holds one person's files. Otherwise each file is a person, but for BIDMC's repeats."""

    def read(self, advance: Advance) -> Iterator[Recording]:
        return (recording for _, recording in self.with_files(advance))

    def with_files(self, advance: Advance) -> Iterator[tuple[Path, Recording]]:
        """One at a time, so that only what a study keeps of each stays in memory. A file counts once."""
        found = (file for path in self.paths for file in (find_recordings(path) if path.is_dir() else [path]))
        files = list({file.resolve(): file.absolute() for file in found}.values())
        files.sort(key=lambda file: file.parent)  # a folder's files come together
        folders = Counter(file.parent for file in files if record_number(file) is None)
        if self.by_folder is None and 1 < len(folders) < folders.total():
            # A wrong guess would put one person's nights on both sides of a split.
            raise InputError(
                f"the recordings are in {len(folders)} folders, and it is not known who is who: give "
                "--by-folder if each folder is one person, or --by-file if each file is"
            )
        stems = Counter(file.stem for file in files)
        for file in files:
            recording = read_recording(file, Choices(spo2=self.spo2_column))
            if stems[file.stem] > 1 and record_number(file) is None:  # every unit calls its journal the same
                recording = replace(recording, name=f"{file.parent.name}/{file.stem}", person=str(file))
            yield file, replace(recording, person=str(file.parent)) if self.by_folder else recording
            advance(1 / len(files))
