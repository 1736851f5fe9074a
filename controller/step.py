"""The one step that the service, the simulator and a journal's replay all call. It is pure."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

from controller.pid import Pid
from safety.decision import Decision, Forecast
from safety.errors import InputError
from safety.events import Event, EventKind
from safety.guard import Guard
from safety.prescription import Prescription
from safety.reading import Reading

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class Forecasts(Protocol):
    """Any forecaster. One that also has `dump` and `load` is included in snapshots."""

    def update(self, reading: Reading) -> Forecast | None: ...


@dataclass(slots=True)
class State:
    guard: Guard
    pid: Pid
    history: Any

    __pydantic_config__: ClassVar[Any] = {"ser_json_inf_nan": "constants"}


class Controller:
    def __init__(
        self,
        prescription: Prescription,
        forecast: bool | Forecasts | None = True,
        need_history: Iterable[float] = (),
    ) -> None:
        """`forecast` is True for the shipped model, False for the PID alone, or any forecaster."""
        self._guard = Guard.start(prescription, list(need_history))
        self._pid = Pid(prescription.prescribed_flow)
        self._forecaster = None if isinstance(forecast, bool) else forecast
        if forecast is True:
            self._load_shipped_model()

    def _load_shipped_model(self) -> None:
        from models.forecaster import (
            Forecaster,
        )  # late, so that the service sets its valve before numpy loads

        try:
            self._forecaster = Forecaster()
        except InputError:
            self.apply(Event(EventKind.FORECAST_REFUSED))

    @property
    def prescription(self) -> Prescription:
        return self._guard.prescription

    @property
    def flow(self) -> float:
        """The last command, in L/min."""
        return self._guard.envelope.flow_lpm

    @property
    def need_history(self) -> list[float]:
        """Mean flow in each hour of rest. Hand it to the next start, or a slow decline is forgotten."""
        return self._guard.need.hours_lpm

    def apply(self, event: Event, forecaster: Forecasts | None = None) -> None:
        """Take an event in. FORECAST_LOADED comes with its forecaster."""
        self._guard.apply(event)
        if forecaster is not None:
            self._forecaster = forecaster

    def step(self, reading: Reading) -> Decision:
        guard = self._guard
        guard.observe(reading)
        forecast = self._forecast(reading)
        try:
            wanted_lpm = self._pid.update(guard, forecast)
        except Exception:  # the guard falls back and alarms
            wanted_lpm = None
        return guard.decide(wanted_lpm, forecast)

    def _forecast(self, reading: Reading) -> Forecast | None:
        if self._forecaster is None:
            return None
        guard = self._guard
        signal, measured_lpm = guard.signal, guard.delivery.measured_lpm
        flow_lpm = measured_lpm if measured_lpm is not None and guard.delivery.in_doubt else self.flow
        checked = reading._replace(spo2=signal.spo2, pulse=signal.pulse, flow=flow_lpm)
        try:
            return guard.advice.vet(self._forecaster.update(checked), signal.spo2, guard.clock.dt_s)
        except Exception:  # S8: whatever a forecaster does, the loop goes on
            guard.advice.vet(None, signal.spo2, guard.clock.dt_s)
            guard.advice.drop()
            return None

    def snapshot(self) -> bytes:
        """The whole state. Only the same release can restore it."""
        dump = getattr(self._forecaster, "dump", None)
        return _codec().dump_json(State(self._guard, self._pid, dump and dump()))

    @classmethod
    def restore(cls, snapshot: bytes, forecaster: Any = None) -> Self:
        """Go on exactly from a snapshot. The forecaster is used only if one was in use then."""
        try:
            state = _codec().validate_json(snapshot)
            if state.history is not None and forecaster is not None:
                forecaster.load(state.history)
        except ValueError as error:
            raise InputError("this release cannot restore that snapshot of the controller") from error
        controller = cls(state.guard.prescription, forecast=state.history is not None and forecaster)
        controller._guard, controller._pid = state.guard, state.pid
        return controller


@cache
def _codec() -> "TypeAdapter[State]":
    from pydantic import TypeAdapter

    return TypeAdapter(State)
