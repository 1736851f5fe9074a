"""A closed-loop home oxygen controller.

The names load on first use, so that the service can set its valve before numpy is imported.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from controller.step import Controller as Controller
    from models.forecaster import Forecaster as Forecaster
    from safety.decision import Decision as Decision
    from safety.decision import Forecast as Forecast
    from safety.events import Event as Event
    from safety.events import EventKind as EventKind
    from safety.modes import Mode as Mode
    from safety.prescription import Prescription as Prescription
    from safety.reading import Flag as Flag
    from safety.reading import Reading as Reading

_HOMES = {
    "Controller": "controller.step",
    "Decision": "safety.decision",
    "Event": "safety.events",
    "EventKind": "safety.events",
    "Flag": "safety.reading",
    "Forecast": "safety.decision",
    "Forecaster": "models.forecaster",
    "Mode": "safety.modes",
    "Prescription": "safety.prescription",
    "Reading": "safety.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oxyloop' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(_HOMES[name]), name)
    return value
