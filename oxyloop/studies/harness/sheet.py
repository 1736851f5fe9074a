"""A user's own table, by column."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from oxyloop.studies.harness.splits import Column
from safety.errors import InputError
from sim.recordings.names import listing, words
from sim.recordings.table import Table, number
from sim.world import Array

MAX_MIB, MAX_ROWS = 32, 200_000
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "-", "--", "?"}
SUMMARIES = {"total", "totals", "sum", "mean", "average"}
MOST_CATEGORIES = 20
ANSWERS = {
    **dict.fromkeys(("yes", "y", "true", "1", "1.0"), "yes"),
    **dict.fromkeys(("no", "n", "false", "0", "0.0"), "no"),
}
GROUPED = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
PERSON = r"(person|patient|subject|participant)(id|no|number)?|id|seqn|mrn"


class Sheet:
    """A column is asked for by a pattern for its name, in lower case and without spaces or punctuation."""

    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        """The header is the line that holds most of the `expected` columns."""
        self.path = path
        if path.is_dir():
            raise self.error("it is a folder, where a table is needed")
        if path.stat().st_size > MAX_MIB << 20:
            raise self.error(f"it is over the limit of {MAX_MIB} MiB for a study's table")
        try:
            table = Table(path, lambda cells: sum(bool(_matching(cells, each)) for each in expected))
            rows = list(islice((row for row in table.rows() if "".join(row[1]).strip()), MAX_ROWS + 1))
        except InputError as error:
            raise self.error(str(error)) from error
        if len(rows) > MAX_ROWS:
            raise self.error(f"it is over the limit of {MAX_ROWS:,} rows for a study's table")
        # Joined files repeat the header, and spreadsheets end in totals.
        rows = [row for row in rows if row[1] != table.header and key(row[1][0]) not in SUMMARIES]
        self.header = table.header
        self.lines = [line for line, _ in rows]
        self._cells = [cells for _, cells in rows]
        if not rows:
            raise self.error("it has no rows under its header")

    def error(self, cause: str, row: int | None = None) -> InputError:
        return InputError(f"{self.path}{'' if row is None else f', line {self.lines[row]}'}: {cause}")

    def find(self, pattern: str) -> int | None:
        found = _matching(self.header, pattern)
        if len(found) > 1:
            names = listing([self.header[column] for column in found])
            raise self.error(f"the columns {names} seem to be the same thing: rename or remove all but one")
        return found[0] if found else None

    def require(self, pattern: str, title: str) -> int:
        column = self.find(pattern)
        if column is None:
            raise self.error(f"it has no column named {title}, only {listing(self.header)}")
        return column

    def named(self, name: str) -> int:
        """The column that the user named in an option."""
        return self.require(re.escape(key(name)), repr(name))

    def texts(self, column: int) -> list[str]:
        """In lower case, and empty where the value is missing."""
        texts = (plain(cells[column]) for cells in self._cells)
        return ["" if text in MISSING else text for text in texts]

    def numbers(self, column: int) -> Array:
        """NaN where the value is missing. Anything else that is no number is refused."""
        texts = self.texts(column)
        values = np.array([number(text) for text in texts])
        for row in np.flatnonzero(np.isnan(values)).tolist():
            if texts[row]:
                raise self.error(f"{self.header[column]} is {texts[row][:40]!r}, which is not a number", row)
        return values

    def inputs(self, column: int) -> dict[str, Array]:
        """A number as it is; words as a column of 0 and 1 for each, or as one column if there are two.

        A constant and free text give none.
        """
        name, texts = self.header[column], self.texts(column)
        answers = [ANSWERS.get(text, text) for text in texts]
        levels, given = sorted(set(answers) - {""}), [text for text in texts if text]
        if len(levels) < 2:
            return {}
        if 2 * np.isfinite([number(text) for text in given]).sum() > len(given):
            self._refuse_grouping(column, texts)
            return {name: self.numbers(column)}
        if len(levels) > MOST_CATEGORIES:
            return {}
        return {
            f"{name}: {level}": np.array([each == level if each else np.nan for each in answers], float)
            for level in (levels[1:] if len(levels) == 2 else levels)
        }

    def _refuse_grouping(self, column: int, texts: list[str]) -> None:
        """1,250 beside 300 would be read as a small number, and no range is known here to tell by."""
        marked = [row for row, text in enumerate(texts) if "," in text or "." in text]
        hundreds = any(len(text) == 3 and text.isdigit() for text in texts)
        if marked and hundreds and all(GROUPED.fullmatch(texts[row]) for row in marked):
            raise self.error(
                f"{self.header[column]} is {texts[marked[0]]}, which may mark thousands or decimals: "
                "save the column without thousands marks, or with the same decimals in every row",
                marked[0],
            )

    def people(self, column: int | None) -> Column:
        """Without a column, each row is a person of its own."""
        if column is None:
            return np.arange(len(self.lines))
        names = self.texts(column)
        if "" in names:
            raise self.error(
                f"{self.header[column]} is empty, so it is not known whose row it is", names.index("")
            )
        return np.unique(np.array(names, object), return_inverse=True)[1]


def plain(text: str) -> str:
    """The same for each way of typing one word."""
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip(".")


def key(name: str) -> str:
    return "".join(words(name))


def _matching(names: Sequence[str], pattern: str) -> list[int]:
    return [place for place, name in enumerate(names) if re.fullmatch(pattern, key(name))]
