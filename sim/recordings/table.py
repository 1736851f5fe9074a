"""Tables of text as people, devices and spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import isfinite, nan
from pathlib import Path
from unicodedata import normalize

from safety.errors import InputError
from sim.recordings.recording import MAX_TEXT_MIB, check_size

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 100
LONGEST_HEADER = 1 << 14
NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)(?:%|[a-z/]+)?")


class Table:
    """The header is the line, and the separator the one, that `likeness` scores highest."""

    def __init__(self, path: Path, likeness: Callable[[list[str]], float]) -> None:
        check_size(path, MAX_TEXT_MIB)
        self.path = path
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = [file.readline(LONGEST_HEADER) for _ in range(HEADER_WITHIN_LINES)]
        if "\0" in lines[0]:
            raise InputError("it is not UTF-8 text. If it is a spreadsheet or UTF-16, save it as CSV UTF-8")
        splits = [
            (likeness(cells), len(cells), -place, separator, cells)
            for place, line in enumerate(lines)
            if line.strip()
            for separator in SEPARATORS
            for cells in [_split(line, separator)]
        ]
        if not splits:
            raise InputError("it is empty")
        *_, place, self._separator, self.header = max(splits)
        self._header_line = 1 - place

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each line's number and cells, as many as the header has. Blank rows are left out."""
        width, line = len(self.header), self._header_line
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for _ in range(self._header_line):
                file.readline(LONGEST_HEADER)
            reader = csv.reader(file, delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    line = self._header_line + reader.line_num
                    if len(cells) != width:
                        if "".join(cells[width:]).strip():
                            raise InputError(
                                f"line {line} has {len(cells)} values under {width} column names. If commas "
                                "also mark its decimals or dates, save it with semicolons between columns"
                            )
                        cells = (cells + [""] * width)[:width]
                    if any(cells):
                        yield line, cells
            except csv.Error as error:
                raise InputError(f"line {line + 1} is not valid CSV ({error}): check its quotes") from error


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


@lru_cache(maxsize=1 << 12)
def number(text: str) -> float:
    """NaN unless it is a number, which may have a decimal comma or a unit after it."""
    try:
        value = float(text)
    except ValueError:
        found = NUMBER.fullmatch(
            "".join(normalize("NFKC", text).lower().split()).replace("\N{MINUS SIGN}", "-")
        )
        value = float(found[1].replace(",", ".")) if found else nan
    return value if isfinite(value) else nan
