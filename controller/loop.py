"""One step a second in real time: devices in, the pure step, valve out. It waits only for the clock."""

import ctypes
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from queue import SimpleQueue
from typing import Any

from controller.journal.writer import JournalWriter
from controller.keeper import Keeper
from controller.logs import log
from controller.status import Board
from controller.step import Controller
from controller.systemd import notify
from drivers.rig import Rig
from safety.decision import Decision
from safety.events import Event, EventKind
from safety.reading import Reading

LATENESS_STEPS = 3600


class Loop:
    def __init__(self, rig: Rig, journal: JournalWriter, keeper: Keeper, board: Board) -> None:
        self.steps = 0
        self.lateness_s: deque[float] = deque(maxlen=LATENESS_STEPS)
        """From when each step was due until its command had been sent."""
        self.stopping = threading.Event()
        self._rig, self._journal, self._keeper, self._board = rig, journal, keeper, board
        self._controller = Controller(keeper.config.prescription, False, keeper.need_history)
        self._controller.snapshot()  # the first one builds its codec, which would make the first step late
        self._forecasts: SimpleQueue[tuple[Event, Any]] = SimpleQueue()
        self._forecast_problem: str | None = None
        self._faults: set[EventKind] = set()
        self._logged: dict[str, set[str]] = {}

    def run(self) -> None:
        """Steps are due on a fixed grid, so they never drift. Missed ones are skipped, not made up."""
        start_s, tick = time.monotonic(), 0
        while not self.stopping.wait(start_s + tick - time.monotonic()):
            due_s = start_s + tick
            tick = max(tick, round(time.monotonic() - start_s))
            self._step(float(int(start_s) + tick), due_s)
            tick += 1

    def _load_forecaster(self) -> None:
        """Slow, so it has a thread of its own. The PID controls alone meanwhile."""
        try:
            from models.forecaster import Forecaster

            forecaster = Forecaster(self._keeper.config.forecast.model)
            self._forecasts.put((Event(EventKind.FORECAST_LOADED), forecaster))
        except Exception as error:  # S8, which covers a board that onnxruntime does not support
            self._forecast_problem = f"no forecast: {error}"
            self._forecasts.put((Event(EventKind.FORECAST_REFUSED), None))
        with suppress(AttributeError):  # glibc would keep the megabytes that loading has freed
            ctypes.CDLL(None).malloc_trim(0)

    def _step(self, now_s: float, due_s: float) -> None:
        while not self._forecasts.empty():
            self._apply(*self._forecasts.get())
        for event in (*self._changes(), *self._rig.events(now_s), *self._board.take_events()):
            self._apply(event)
        reading = self._rig.sense(now_s)
        decision = self._journal.step(self._controller, reading)
        if self.stopping.is_set():  # a step that hung must not undo the stop's command
            return
        self._rig.actuate(decision, now_s)
        self.lateness_s.append(time.monotonic() - due_s)
        self._keeper.need_history = list(self._controller.need_history)
        try:
            self._tell(reading, decision)
        except Exception:  # control matters more than its display
            log.error("status_failed", exc_info=True)
        if not self.steps:
            notify("READY=1")
            if self._keeper.config.forecast.enabled:
                threading.Thread(target=self._load_forecaster, name="forecast", daemon=True).start()
        notify("WATCHDOG=1")
        self.steps += 1

    def _changes(self) -> list[Event]:
        config, events = self._keeper.config, []
        if config.prescription != self._controller.prescription:
            self._rig.prescribe(config.prescription)
            events.append(Event(EventKind.PRESCRIPTION, prescription=config.prescription))
        for holds, begins, ends in (
            (config.bypass_mismatched, EventKind.BYPASS_MISMATCHED, EventKind.BYPASS_CONFIRMED),
            (self._journal.problem, EventKind.JOURNAL_FAILED, EventKind.JOURNAL_RECOVERED),
            (self._keeper.refusal, EventKind.CONFIG_REFUSED, EventKind.CONFIG_ACCEPTED),
        ):
            if bool(holds) != (begins in self._faults):
                self._faults ^= {begins}
                events.append(Event(begins if holds else ends))
        return events

    def _apply(self, event: Event, forecaster: Any = None) -> None:
        self._journal.apply(self._controller, event, forecaster)
        detail = asdict(event.prescription) if event.prescription else {}
        log.info(event.kind.value, **detail, **({} if event.flow is None else {"flow": event.flow}))

    def _tell(self, reading: Reading, decision: Decision) -> None:
        others = filter(None, (self._journal.problem, self._forecast_problem))
        problems = [*self._rig.problems(), *self._keeper.problems, *others]
        self._board.publish(reading, decision, self._controller.prescription, self._rig.waveform(), problems)
        self._log_changes("alarm", {f"{alarm.priority} {alarm.code}" for alarm in decision.alarms})
        self._log_changes("problem", set(problems))
        if self._logged.get("mode") != {decision.mode}:
            self._logged["mode"] = {decision.mode}
            log.info("mode", mode=decision.mode.value, reason=decision.reason.code.value)

    def _log_changes(self, kind: str, now: set[str]) -> None:
        before, self._logged[kind] = self._logged.get(kind, set()), now
        for what in sorted(before - now):
            log.info(f"{kind}_ended", what=what)
        for what in sorted(now - before):
            log.warning(kind, what=what)
