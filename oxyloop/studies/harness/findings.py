"""What a study found, as plain data. The terminal, the JSON and the page all show this one object."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from markupsafe import Markup

from oxyloop.studies.harness.scores import Estimate

Cell = Estimate | float | int | str | None
Row = Mapping[str, Cell]
Advance = Callable[[float], None]
"""Told each share of the work as it is done. The shares add up to 1."""


@dataclass(frozen=True)
class Table:
    title: str
    rows: Mapping[str, Row]
    note: str = ""

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def text(self, space: str = " ") -> list[list[str]]:
        """`space` goes inside an interval, where a page should not break the line."""
        return [
            [name, *(show(row.get(column), space) for column in self.columns)]
            for name, row in self.rows.items()
        ]


@dataclass(frozen=True)
class Findings:
    title: str
    data: str
    """What it ran on, and whether that is real or simulated."""
    conclusions: list[str]
    """Where it agrees with the publication and where it differs. Their figures come from the tables."""
    tables: dict[str, Table]
    rules: dict[str, list[str]] = field(default_factory=dict)
    charts: list[Markup] = field(default_factory=list)


def portion(advance: Advance, share: float) -> Advance:
    """For a step that is this share of the whole."""
    return lambda done: advance(done * share)


def show(cell: Cell, space: str = " ") -> str:
    if isinstance(cell, Estimate):
        if math.isnan(cell.value):
            return "n/a"
        # Enough places to tell an R² of 0.9995 from 1.
        places = 4 if 0.99 <= cell.low < 1 else _places(max(abs(cell.low), abs(cell.high)))
        return f"{cell.value:.{places}f} ({cell.low:.{places}f}{space}to{space}{cell.high:.{places}f})"
    if isinstance(cell, float):
        return "n/a" if math.isnan(cell) else f"{cell:.3g}" if abs(cell) < 1000 else f"{cell:,.0f}"
    if isinstance(cell, int):
        return f"{cell:,}"
    return cell or ""


def _places(size: float) -> int:
    return 3 if size <= 1 else 2 if size < 10 else 1
