"""What the page and `oxyloop status` see of the loop, and the little they may ask of it."""

import time
from collections import deque
from collections.abc import Sequence
from queue import Full, Queue
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from safety.alarm_table import AlarmCode, Priority
from safety.decision import Decision
from safety.errors import InputError
from safety.events import Event, EventKind
from safety.modes import Mode
from safety.prescription import Prescription
from safety.reading import Reading
from safety.status import judge

STALE_AFTER_S = 3.0
TREND_S = 3600
TREND_STEP_S = 10
MAX_WAITING_COMMANDS = 16

Command = Literal["status", "pause_audio", "probe_off", "manual", "automatic"]


class Request(BaseModel):
    """No request carries a prescription: only the config does."""

    model_config = ConfigDict(extra="forbid", strict=True)

    command: Command = "status"
    flow: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="after")
    def _flow_goes_with_manual(self) -> Self:
        if (self.command == "manual") != (self.flow is not None):
            raise ValueError("a flow goes with the manual command, and with no other")
        return self


class AlarmStatus(BaseModel):
    code: AlarmCode
    priority: Priority
    message: str
    advice: str


class ForecastStatus(BaseModel):
    spo2: float
    low: float
    high: float


class Trend(BaseModel):
    """The last hour in columns, oldest first."""

    age_s: list[float]
    spo2: list[float | None]
    flow: list[float]


class Status(BaseModel):
    format: Literal[1] = 1
    age_s: float
    """Since the step that this describes."""
    spo2: float | None
    """None unless it passed the signal checks. So is the pulse."""
    pulse: float | None
    flow: float
    measured_flow: float | None
    purity_percent: float | None
    mode: Mode
    reason: str
    sentence: str
    status: str | None
    """The patient's state in words, such as "mild hypoxia". None without a reading."""
    alarms: list[AlarmStatus]
    sound: Priority | None
    pause_left_s: float
    exertion: bool
    forecast: ForecastStatus | None
    prescription: Prescription
    reading: dict[str, float | None]
    """As the devices gave it, unchecked."""
    waveform: list[float]
    trend: Trend
    problems: list[str]
    """What a technician should mend, such as a refused config."""

    @property
    def live(self) -> bool:
        return self.age_s <= STALE_AFTER_S


class _Step(NamedTuple):
    published_s: float
    reading: Reading
    decision: Decision
    prescription: Prescription
    waveform: Sequence[float]
    problems: Sequence[str]


class Board:
    """Stands between the loop's thread and its clients, so that neither ever waits for the other."""

    def __init__(self) -> None:
        self._step: _Step | None = None
        self._trend: deque[tuple[float, float | None, float]] = deque(maxlen=TREND_S // TREND_STEP_S)
        self._events: Queue[Event] = Queue(MAX_WAITING_COMMANDS)

    def publish(
        self,
        reading: Reading,
        decision: Decision,
        prescription: Prescription,
        waveform: Sequence[float] = (),
        problems: Sequence[str] = (),
    ) -> None:
        if not self._trend or reading.time - self._trend[-1][0] >= TREND_STEP_S:
            self._trend.append((reading.time, decision.spo2, decision.flow))
        self._step = _Step(time.monotonic(), reading, decision, prescription, waveform, problems)

    def take_events(self) -> list[Event]:
        return [self._events.get_nowait() for _ in range(self._events.qsize())]

    def answer(self, request: Request) -> Status:
        """The latest status. A command takes effect at the next step."""
        if self._step is None:
            raise InputError("the service is starting")
        status = self._describe(self._step)
        if request.command == "status":
            return status
        low, high = status.prescription.min_flow, status.prescription.max_flow
        if request.flow is not None and not low <= request.flow <= high:
            raise InputError(f"the flow must be from {low:g} to {high:g} L/min, not {request.flow:g}")
        try:
            self._events.put_nowait(Event(EventKind(request.command), flow=request.flow))
        except Full:
            raise InputError("too many commands at once: try again in a second") from None
        return status

    def _describe(self, step: _Step) -> Status:
        reading, decision = step.reading, step.decision
        status = judge(decision.spo2, decision.pulse, step.prescription)
        trend = [point for point in self._trend.copy() if 0 <= reading.time - point[0] <= TREND_S]
        return Status(
            age_s=round(time.monotonic() - step.published_s, 3),
            spo2=decision.spo2,
            pulse=decision.pulse,
            flow=decision.flow,
            measured_flow=reading.flow,
            purity_percent=reading.purity_percent,
            mode=decision.mode,
            reason=decision.reason.code,
            sentence=str(decision.reason),
            status=str(status) if status else None,
            alarms=[
                AlarmStatus(**alarm._asdict(), message=alarm.message, advice=alarm.advice)
                for alarm in decision.alarms
            ],
            sound=decision.sound,
            pause_left_s=decision.pause_left_s,
            exertion=decision.exertion,
            forecast=ForecastStatus(**decision.forecast._asdict()) if decision.forecast else None,
            prescription=step.prescription,
            reading=reading._asdict(),
            waveform=list(step.waveform),
            trend=Trend(
                age_s=[reading.time - time_s for time_s, _, _ in trend],
                spo2=[spo2 for _, spo2, _ in trend],
                flow=[round(flow, 2) for _, _, flow in trend],
            ),
            problems=list(step.problems),
        )
