"""Fetches a PhysioNet data set, and checks each file against the set's own list of checksums."""

import re
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import pooch

from safety.errors import InputError

MANIFEST = "SHA256SUMS.txt"
ENTRY = re.compile(r"([0-9a-f]{64}) [ *]?([\w.-]+(?:/[\w.-]+)*)")
TIMEOUT_S = 30

pooch.get_logger().setLevel("WARNING")  # or it would print two lines for every file


def list_files(url: str) -> dict[str, str]:
    """Each file's name and SHA-256."""
    with TemporaryDirectory() as folder:
        fetch(url, MANIFEST, None, Path(folder))
        lines = (Path(folder) / MANIFEST).read_text(encoding="utf-8", errors="replace").splitlines()
    entries = [ENTRY.fullmatch(line) for line in lines if line]
    files = {entry[2]: entry[1] for entry in entries if entry and ".." not in PurePosixPath(entry[2]).parts}
    if not files or len(files) < len(entries):
        raise InputError(f"{MANIFEST} at {url} is not a list of checksums of files in the set")
    return files


def fetch(url: str, name: str, sha256: str | None, folder: Path) -> None:
    """A file that is already right is not fetched again, and one that arrives wrong is not kept."""
    source, target = f"{url.rstrip('/')}/{name}", folder / name
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(
            source, sha256, target.name, target.parent, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_S)
        )
    except OSError as error:
        raise InputError(f"cannot download {source}: {error}. Run it again to go on from here") from error
    except ValueError as error:
        raise InputError(f"{source} does not match its checksum, and was not kept") from error
