"""Steps a controller through a journal's readings and events, and compares every decision."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from controller.journal.codec import Outcome
from controller.journal.reader import Journal, Second, StoredCheckpoint, StoredEvent
from controller.journal.store import software
from controller.journal.timeline import Span
from controller.step import Controller, Forecasts
from safety.errors import InputError
from safety.events import Event, EventKind
from safety.prescription import Prescription

EVENT_KINDS = {kind.value for kind in EventKind}  # the other rows, such as starts, move nothing


class Difference(NamedTuple):
    unix_s: int
    recorded: Outcome
    replayed: Outcome


@dataclass
class Verdict:
    reproduced_s: int = 0
    differences: list[Difference] = field(default_factory=list)
    """The first after each checkpoint. What follows it proves nothing."""
    unchecked_s: Counter[str] = field(default_factory=Counter)
    """By the reason why."""


class _Unverifiable(Exception):
    pass


def verify(
    journal: Journal,
    spans: list[Span],
    model: Path | None = None,
    advance: Callable[[float], None] = lambda seconds: None,
) -> Verdict:
    """From the last checkpoint before the spans. `model` is its folder, if not the shipped one."""
    checkpoints = journal.checkpoints()
    firsts = [checkpoint.second for checkpoint in checkpoints]
    replay = _Replay(journal, model)
    seconds = _seconds(journal, firsts, spans)
    for passed, group in groupby(seconds, lambda second: bisect_right(firsts, second.id)):
        stretch = list(group)
        replay.check(checkpoints[passed - 1] if passed else None, stretch)
        advance(len(stretch))
    return replay.verdict


def _seconds(journal: Journal, firsts: list[int], wanted: list[Span]) -> Iterator[Second]:
    first = max((second for second in firsts if second <= wanted[0].first), default=wanted[0].first)
    end = wanted[-1].first + wanted[-1].length_s
    for span in journal.spans:
        origin_s = span.unix_s - span.first
        yield from journal.seconds(span.clip(origin_s + first, origin_s + end))


class _Replay:
    def __init__(self, journal: Journal, model: Path | None) -> None:
        self._journal, self._model = journal, model
        self._events: dict[int, list[StoredEvent]] = defaultdict(list)
        for event in journal.events:
            if event.kind in EVENT_KINDS:
                self._events[event.second].append(event)
        self._controller: Controller | None = None
        self.verdict = Verdict()

    def check(self, checkpoint: StoredCheckpoint | None, stretch: list[Second]) -> None:
        """The seconds from one checkpoint to the next. Without a gap, the same controller carries on."""
        controller, self._controller = self._controller, None
        left_s = len(stretch)
        try:
            if checkpoint is None:
                raise _Unverifiable("they come before the first checkpoint")
            if controller is None or checkpoint.after_gap:
                controller = self._restore(checkpoint)
                self._events.pop(checkpoint.second, None)  # they are in it already
            for second in stretch:
                for event in self._events.get(second.id, ()):
                    self._apply(controller, event)
                outcome = Outcome.of(controller.step(second.reading))
                left_s -= 1
                if outcome != second.outcome:
                    self.verdict.differences.append(Difference(second.unix_s, second.outcome, outcome))
                    raise _Unverifiable("they follow a difference")
                self.verdict.reproduced_s += 1
            self._controller = controller
        except _Unverifiable as why:
            self.verdict.unchecked_s += Counter({str(why): left_s})

    def _restore(self, checkpoint: StoredCheckpoint) -> Controller:
        if checkpoint.software != software():
            raise _Unverifiable(f"they were decided by {checkpoint.software}, and this is {software()}")
        forecaster = self._forecaster(checkpoint.model) if checkpoint.model else None
        try:
            return Controller.restore(self._journal.snapshot(checkpoint), forecaster)
        except ValueError as error:
            raise _Unverifiable("their checkpoint cannot be restored by this release") from error

    def _apply(self, controller: Controller, stored: StoredEvent) -> None:
        detail = stored.detail
        prescription = Prescription(**detail["prescription"]) if "prescription" in detail else None
        forecaster = self._forecaster(detail["model"]) if "model" in detail else None
        controller.apply(Event(EventKind(stored.kind), detail.get("flow"), prescription), forecaster)

    def _forecaster(self, checksum: str) -> Forecasts:
        from models.forecaster import Forecaster

        try:
            forecaster = Forecaster(self._model)
        except InputError as error:
            raise _Unverifiable(f"they need a model, but {error}") from error
        if forecaster.checksum != checksum:
            raise _Unverifiable(f"they were decided with another model ({checksum[:12]})")
        return forecaster
