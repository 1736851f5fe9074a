"""Who is obstructed, and everything known of them that is not spirometry."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from oxyloop.studies.harness.sheet import ANSWERS, PERSON, Sheet, key
from oxyloop.studies.harness.splits import Column
from sim.recordings.names import listing, words
from sim.world import Array

OBSTRUCTED_BELOW = 0.70
FEV1, FVC = (rf"(pre)?{name}(pre)?(ml|l|litres|liters)?" for name in ("fev1", "fvc"))
# Any of these would give the answer away.
SPIROMETRY = re.compile(r"fev|fvc|fef|^pefr?|mmef|spiro|tiffeneau|^gold|obstruct|^ratio$")
MOST_LITRES = 15
FEWEST_NUMBERED_ROWS = 20


class Subjects(NamedTuple):
    person: Column
    obstructed: Column
    features: Array
    """NaN where a value is missing."""
    notes: list[str]


def read_subjects(
    path: Path, label: str | None = None, person: str | None = None, drop: Sequence[str] = ()
) -> Subjects:
    sheet = Sheet(path, [re.escape(key(label))] if label else [FEV1, FVC])
    who = sheet.named(person) if person else sheet.find(PERSON)
    answer = sheet.named(label) if label else None
    truth = _from_spirometry(sheet) if answer is None else _from_label(sheet, answer)
    unused = {who, answer, *map(sheet.named, drop)}
    columns: list[Array] = []
    used: list[str] = []
    left_out: list[str] = []
    for column, name in sorted(enumerate(sheet.header), key=lambda pair: key(pair[1])):
        if column not in unused and key(name):
            inputs = [] if SPIROMETRY.search(key(name)) else list(sheet.inputs(column).values())
            if inputs and _is_numbering(name, inputs[0]):
                inputs = []
            columns += inputs
            (used if inputs else left_out).append(name)
    if not columns:
        raise sheet.error("it has no column besides spirometry to predict from")
    known = np.isfinite(truth)
    notes = [f"Inputs: {listing(used, 50)}."]
    if left_out:
        notes.append(f"Left out as spirometry, numbering, constant or free text: {listing(left_out, 50)}.")
    if who is None:
        notes.append("Each row is taken for one person.")
    if not known.all():
        notes.append(f"Rows left out for want of an outcome: {(~known).sum():,}.")
    features = np.column_stack(columns)
    return Subjects(sheet.people(who)[known], truth[known] == 1, features[known], notes)


def _from_spirometry(sheet: Sheet) -> Array:
    volumes = (
        sheet.numbers(sheet.require(pattern, f"{name} (or give --label, a yes-or-no column)"))
        for pattern, name in ((FEV1, "FEV1"), (FVC, "FVC"))
    )
    # No lung holds 15 L or as little as 15 mL, so each value shows its own unit, even written as 2,025.
    fev1, fvc = (np.where(volume < MOST_LITRES, volume * 1000, volume).round(3) for volume in volumes)
    for row in np.flatnonzero((fev1 <= 0) | (fvc <= 0) | (fev1 > fvc) | (fvc > 1000 * MOST_LITRES)).tolist():
        raise sheet.error(
            f"an FEV1 of {fev1[row]:g} mL with an FVC of {fvc[row]:g} mL is not possible. "
            "Correct it, or leave the cell empty",
            row,
        )
    return np.where(np.isnan(fev1 + fvc), np.nan, fev1 / fvc < OBSTRUCTED_BELOW)


def _from_label(sheet: Sheet, column: int) -> Array:
    texts = sheet.texts(column)
    for row, text in enumerate(texts):
        if text and text not in ANSWERS:
            raise sheet.error(f"{sheet.header[column]} must be yes or no (or 1 or 0), not {text[:40]!r}", row)
    return np.array([ANSWERS[text] == "yes" if text else np.nan for text in texts], float)


def _is_numbering(name: str, values: Array) -> bool:
    """Where the cases were entered before the controls, a row's number gives the answer away."""
    steps = np.diff(values)
    counts = len(values) >= FEWEST_NUMBERED_ROWS and ((steps >= 1).all() or (steps <= -1).all())
    return bool(counts) or words(name)[-1] == "id"
