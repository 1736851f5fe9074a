"""Starts the loop, watches it, and leaves the valve at the prescribed flow however it ends (S9).

The loop has a thread of its own. The main thread only waits, so it can still act when the loop hangs.
"""

import signal
import threading
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue

from controller.config import Config
from controller.journal.writer import JournalWriter
from controller.keeper import Keeper
from controller.logs import log, logging_in_background
from controller.loop import Loop
from controller.startup import park_firmly
from controller.status import Board
from controller.systemd import notify
from drivers.rig import open_rig

HUNG_AFTER_S = 8
LAST_STEP_S = 1.0
LOOP_FAILED = 0  # in the queue of signals, none of which has this number


def serve(config_path: Path, config: Config, refusal: str | None, signals: SimpleQueue[int]) -> bool:
    """Control until a signal other than SIGHUP comes. False if the loop failed first."""
    with logging_in_background():
        log.info("started", **asdict(config.prescription))
        try:
            return _control(config_path, config, refusal, signals)
        except Exception:
            log.error("failed", exc_info=True)
            return False


def _control(config_path: Path, config: Config, refusal: str | None, signals: SimpleQueue[int]) -> bool:
    # The callbacks run from last to first, each even if the one before it raised.
    with ExitStack() as stop:
        journal = JournalWriter(config.journal)
        stop.callback(journal.close)
        board = Board()
        keeper = Keeper(config_path, config, refusal, board)
        stop.callback(_park, keeper)
        rig = open_rig(config, config.prescription, config.state_folder)
        stop.callback(rig.close)
        loop = Loop(rig, journal, keeper, board)
        thread = threading.Thread(target=_run, args=(loop, signals), name="loop", daemon=True)
        thread.start()
        stop.callback(_halt, loop, thread)
        return _watch(loop, keeper, signals)


def _run(loop: Loop, signals: SimpleQueue[int]) -> None:
    try:
        loop.run()
    except BaseException:
        log.error("loop_failed", exc_info=True)
        signals.put(LOOP_FAILED)


def _watch(loop: Loop, keeper: Keeper, signals: SimpleQueue[int]) -> bool:
    # Waits are counted, not timed: a pause of the whole process is not a hang of the loop.
    steps = idle_s = 0
    while idle_s < HUNG_AFTER_S:
        try:
            number = signals.get(timeout=1)
        except Empty:
            idle_s = idle_s + 1 if loop.steps == steps else 0
            steps = loop.steps
            continue
        if number != signal.SIGHUP:
            return number != LOOP_FAILED
        keeper.reload()
    log.error("loop_hung")
    return False


def _halt(loop: Loop, thread: threading.Thread) -> None:
    notify("STOPPING=1")
    loop.stopping.set()
    thread.join(LAST_STEP_S)
    if late_ms := sorted(round(late_s * 1000, 1) for late_s in loop.lateness_s.copy()):
        p99_ms = late_ms[int(0.99 * len(late_ms))]
        log.info("stopping", steps=loop.steps, late_p99_ms=p99_ms, late_max_ms=late_ms[-1])


def _park(keeper: Keeper) -> None:
    keeper.finish()
    flow_lpm = keeper.config.prescription.prescribed_flow
    if park_firmly(keeper.config):
        log.info("parked", flow=flow_lpm)
    else:
        log.error("not_parked", flow=flow_lpm, cause="the valve did not confirm")
