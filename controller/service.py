"""Starts the loop, watches it, and leaves the valve at the prescribed flow however it ends (S9).

The loop has a thread of its own. The main thread only waits, so it can still act when the loop hangs.
"""

import signal
import threading
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from controller.accepted import last_accepted
from controller.config import Config, load_for_service
from controller.instance import claim
from controller.systemd import notify
from drivers.park import park
from safety.errors import InputError

if TYPE_CHECKING:
    from controller.keeper import Keeper
    from controller.loop import Loop

HUNG_AFTER_S = 8
LAST_STEP_S = 1.0
LOOP_FAILED = 0  # in the queue of signals, none of which has this number


def serve(config_path: Path, signals: SimpleQueue[int], unattended: bool = False) -> bool:
    """Control until a signal other than SIGHUP comes. False if the loop failed first."""
    config, refusal = _starting_config(config_path)
    with claim(config):
        parked = _park(config)
        if refusal and not unattended:
            flow_lpm = config.prescription.prescribed_flow
            outcome = "is at" if parked else "did not confirm"
            raise InputError(f"{refusal}\nThe valve {outcome} the last accepted flow, {flow_lpm:g} L/min.")
        # Only now, with the valve set, is there time for the slow imports.
        from controller.logs import log, logging_in_background

        with logging_in_background():
            log.info("started", valve_confirmed=parked, **asdict(config.prescription))
            try:
                return _control(config_path, config, refusal, signals)
            except Exception:
                log.error("failed", exc_info=True)
                return False


def park_only(config_path: Path) -> bool:
    """For after a crash. An edit that the service never accepted does not count."""
    config = last_accepted(config_path) or load_for_service(config_path)
    with claim(config):
        return _park(config) or _park(config)


def _starting_config(config_path: Path) -> tuple[Config, str | None]:
    try:
        return load_for_service(config_path), None
    except InputError as error:
        if config := last_accepted(config_path):
            return config, str(error)
        raise


def _park(config: Config) -> bool:
    return park(config.valve, config.prescription.prescribed_flow)


def _control(config_path: Path, config: Config, refusal: str | None, signals: SimpleQueue[int]) -> bool:
    from controller.keeper import Keeper
    from controller.status import Board

    board = Board()
    keeper = Keeper(config_path, config, refusal, board)
    # Each stack unwinds in reverse, and goes on if a callback raises. The valve comes before the disk.
    with ExitStack() as afterwards, ExitStack() as stop:
        stop.callback(_park_at_stop, keeper)
        stop.callback(keeper.finish)

        from controller.journal.writer import JournalWriter
        from controller.loop import Loop
        from drivers.rig import open_rig

        journal = JournalWriter(config.journal)
        afterwards.callback(journal.close)
        rig = open_rig(config, config.prescription, config.state_folder)
        stop.callback(rig.close)
        loop = Loop(rig, journal, keeper, board)
        thread = threading.Thread(target=_run, args=(loop, signals), name="loop", daemon=True)
        thread.start()
        stop.callback(_halt, loop, thread)
        return _watch(loop, keeper, signals)


def _run(loop: "Loop", signals: SimpleQueue[int]) -> None:
    from controller.logs import log

    try:
        loop.run()
    except BaseException:
        log.error("loop_failed", exc_info=True)
        signals.put(LOOP_FAILED)


def _watch(loop: "Loop", keeper: "Keeper", signals: SimpleQueue[int]) -> bool:
    from controller.logs import log

    if keeper.config.forecast.enabled:
        threading.Thread(target=loop.load_forecaster, name="forecast", daemon=True).start()
    # Waits are counted, not timed: a pause of the whole process is not a hang of the loop.
    steps = idle_s = 0
    while idle_s < HUNG_AFTER_S:
        with suppress(Empty):
            number = signals.get(timeout=1)
            if number != signal.SIGHUP:
                return number != LOOP_FAILED
            keeper.reload()
            continue
        steps, idle_s = loop.steps, idle_s + 1 if loop.steps == steps else 0
    log.error("loop_hung")
    return False


def _halt(loop: "Loop", thread: threading.Thread) -> None:
    from controller.logs import log

    notify("STOPPING=1")
    loop.stopping.set()
    thread.join(LAST_STEP_S)
    if late_ms := sorted(round(late_s * 1000, 1) for late_s in loop.lateness_s.copy()):
        p99_ms = late_ms[int(0.99 * len(late_ms))]
        log.info("stopping", steps=loop.steps, late_p99_ms=p99_ms, late_max_ms=late_ms[-1])


def _park_at_stop(keeper: "Keeper") -> None:
    from controller.logs import log

    flow_lpm = keeper.config.prescription.prescribed_flow
    if _park(keeper.config) or _park(keeper.config):
        log.info("parked", flow=flow_lpm)
    else:
        log.error("not_parked", flow=flow_lpm, cause="the valve did not confirm")
