"""Reads a recording of any kind, or a folder of them."""

from collections.abc import Iterator
from pathlib import Path

from safety.errors import InputError
from sim.recordings.bidmc import read_bidmc, record_number
from sim.recordings.edf import read_edf
from sim.recordings.journal import read_journal
from sim.recordings.physionet import read_wfdb, record_pair
from sim.recordings.recording import MAX_BINARY_MIB, NO_CHOICES, Choices, Recording, check_size
from sim.recordings.text import read_text

SUFFIXES = (".hea", ".edf", ".csv", ".tsv", ".txt", ".db")
NOT_RECORDINGS = ("readme", "license", "sha256sums")


def read_recording(path: Path, choices: Choices = NO_CHOICES) -> Recording:
    """Raises InputError, naming the file and the cause."""
    if not path.exists() and Path(f"{path}.hea").exists():
        path = Path(f"{path}.hea")  # WFDB's tools name a record without a suffix
    try:
        return _read(path, choices)
    except InputError as error:
        raise InputError(str(error) if str(error).startswith(str(path)) else f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from error


def _read(path: Path, choices: Choices) -> Recording:
    check_size(path, MAX_BINARY_MIB)
    if not path.is_file():
        raise InputError("it is not a regular file")
    if (record := record_number(path)) is not None:
        return read_bidmc(path, record, choices)
    if path.suffix.lower() in (".hea", ".dat") and path.with_suffix(".hea").exists():
        return read_wfdb(path, choices)
    with path.open("rb") as file:
        magic = file.read(16)
    if magic == b"SQLite format 3\0":
        return read_journal(path)
    if magic.startswith(b"0       ") or path.suffix.lower() == ".edf":
        return read_edf(path, choices)
    return read_text(path, choices)


def find_recordings(folder: Path) -> list[Path]:
    """One file for each recording in the folder and those under it."""
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES
        and path.stem.lower() not in NOT_RECORDINGS
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    found: dict[object, Path] = {}
    # Of one record's several files, a header is best: it always leads to the waveform.
    for path in sorted(paths, key=lambda path: (path.suffix != ".hea", "Numerics" not in path.name)):
        found.setdefault(record_number(path) or (record_pair(path) if path.suffix == ".hea" else path), path)
    if not found:
        raise InputError(f"{folder} holds no recording: no file in it ends in {', '.join(SUFFIXES)}")
    return sorted(found.values())


def read_folder(folder: Path, choices: Choices = NO_CHOICES) -> Iterator[Recording]:
    return (read_recording(path, choices) for path in find_recordings(folder))
