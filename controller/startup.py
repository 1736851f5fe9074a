"""What comes before the slow imports: choose the config, and set the valve to the prescribed flow (S9)."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from controller.accepted import last_accepted, save_accepted
from controller.config import Config, load_for_service
from controller.instance import claim
from drivers.park import park
from safety.errors import InputError

SAVE_WAIT_S = 0.2
PARK_WAIT_S = 5.0


def start(config_path: Path, signals: SimpleQueue[int], unattended: bool = False) -> bool:
    """Run the service until it is told to stop. False if it failed first."""
    config, refusal = _starting_config(config_path)
    flow_lpm = config.prescription.prescribed_flow
    with claim(config):
        _within(SAVE_WAIT_S, lambda: _try_to_save(config_path, config))
        parked = _park(config, tries=1)
        if refusal and not unattended:
            outcome = "is at" if parked else "did not confirm"
            raise InputError(f"{refusal}\nThe valve {outcome} the last accepted flow, {flow_lpm:g} L/min.")

        from controller.service import serve

        return serve(config_path, config, refusal, signals)


def park_only(config_path: Path) -> bool:
    """For after a crash. An edit that the service never accepted does not count."""
    config = last_accepted(config_path) or load_for_service(config_path)
    with claim(config):
        return park_firmly(config)


def park_firmly(config: Config) -> bool:
    """Twice if need be: no loop follows to repeat a command that was lost."""
    return _park(config, tries=2)


def _park(config: Config, tries: int) -> bool:
    order = (config.valve, config.prescription.prescribed_flow, config.state_folder)
    return _within(PARK_WAIT_S, lambda: any(park(*order) for _ in range(tries)))


def _within(seconds: float, chore: Callable[[], bool | None]) -> bool:
    """False if it takes longer. A sick disk or adapter can hang any call, and the alarms must still start."""
    outcomes: SimpleQueue[bool | Exception] = SimpleQueue()

    def work() -> None:
        try:
            outcomes.put(bool(chore()))
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=work, name="start or stop", daemon=True).start()
    try:
        outcome = outcomes.get(timeout=seconds)
    except Empty:
        return False
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _starting_config(config_path: Path) -> tuple[Config, str | None]:
    try:
        return load_for_service(config_path), None
    except InputError as error:
        if config := last_accepted(config_path):
            return config, str(error)
        raise


def _try_to_save(config_path: Path, config: Config) -> None:
    with suppress(Exception):  # the running service tries again, and reports it
        save_accepted(config_path, config)
