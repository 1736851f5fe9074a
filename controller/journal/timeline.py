"""Puts the journal's seconds on the calendar, though the clock may have been unset or stepped."""

from typing import NamedTuple

from controller.journal.clock import EARLIEST_UNIX_S
from safety.prescription import Prescription


class Span(NamedTuple):
    """Consecutive seconds under one prescription and one setting of the clock."""

    first: int
    run: int
    time_ms: int
    unix_s: int
    clock_set: bool
    prescription: Prescription
    length_s: int = 0

    @property
    def end_unix_s(self) -> int:
        return self.unix_s + self.length_s

    def clip(self, start_unix_s: float, end_unix_s: float) -> "Span":
        """The part between two times, which may be empty."""
        skip = int(max(start_unix_s - self.unix_s, 0))
        return self._replace(
            first=self.first + skip,
            time_ms=self.time_ms + 1000 * skip,
            unix_s=self.unix_s + skip,
            length_s=int(max(min(end_unix_s, self.end_unix_s) - self.unix_s - skip, 0)),
        )


def date(spans: list[Span]) -> list[Span]:
    """The same spans in the same order, each at its best known time."""
    spans = spans.copy()
    pairs = [(index, index + 1) for index in range(len(spans) - 1)]
    # A clock that is set or put back also dates what came before it, by the monotonic time between.
    for a, b in reversed(pairs):
        early, late = spans[a], spans[b]
        corrected = late.clock_set > early.clock_set or early.end_unix_s > late.unix_s
        if early.run == late.run and corrected:
            between_s = max(round((late.time_ms - early.time_ms) / 1000), early.length_s)
            spans[a] = early._replace(unix_s=late.unix_s - between_s, clock_set=late.clock_set)
    # A time that is still unknown at least lies after what came before, and before what came after.
    for a, b in pairs:
        if not spans[b].clock_set:
            spans[b] = spans[b]._replace(unix_s=max(spans[b].unix_s, spans[a].end_unix_s))
    for a, b in reversed(pairs):
        early, late = spans[a], spans[b]
        absurd = early.unix_s < EARLIEST_UNIX_S <= late.unix_s
        if not early.clock_set and (absurd or early.end_unix_s > late.unix_s):
            spans[a] = early._replace(unix_s=late.unix_s - early.length_s)
    return spans
