"""An acceptance script: a scenario, and what the controller must be seen to do in it."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from controller.files import load_toml
from safety.alarm_table import AlarmCode, Priority
from safety.errors import InputError
from safety.modes import Mode
from safety.prescription import HIGHEST_FLOW_LPM, Prescription
from safety.reading import number_within
from sim.faults import FAULTS, FaultKind
from sim.recordings.recording import Recording
from sim.scenario import DAY_S, Scenario, Seconds, Table, load_scenario, shipped_scenarios

SHIPPED = Path(__file__).with_name("acceptance")
INSIDE_THE_CONTROLLER = ("model", "clock")


def _level(value: object) -> str | float:
    level = value if value in ("min", "prescribed", "max") else number_within(value, 0, HIGHEST_FLOW_LPM)
    if level is None:
        raise InputError(f"give a number from 0 to {HIGHEST_FLOW_LPM} L/min, or min, prescribed or max")
    return level if isinstance(level, float) else str(level)


def _alarm(value: str) -> str:
    if value not in (known := ("none", *Priority, *AlarmCode)):
        raise InputError(f"give one of {', '.join(known)}")
    return value


Level = Annotated[str | float, PlainValidator(_level)]


def level_lpm(level: Level, prescription: Prescription) -> float:
    return float(getattr(prescription, f"{level}_flow")) if isinstance(level, str) else level


class Expectation(Table):
    """Its conditions hold together: at some second up to `by`, or else at every second up to `until`."""

    name: str = Field(pattern=r"^[^\x00-\x1f]+$")
    start: Seconds = 0
    by: Seconds | None = None
    until: Seconds | None = None
    flow: Level | None = None
    flow_above: Level | None = None
    flow_below: Level | None = None
    flow_at_most: Level | None = None
    in_band: bool | None = None
    mode: Mode | None = None
    alarm: Annotated[str, AfterValidator(_alarm)] | None = None

    @model_validator(mode="after")
    def _means_something(self) -> Self:
        if self.by is not None and self.until is not None:
            raise InputError("give `by` or `until`, not both")
        if not self.model_fields_set - {"name", "start", "by", "until"}:
            raise InputError("give a condition, such as flow, in_band, mode or alarm")
        return self

    def end_s(self, seconds: int) -> int:
        return next(each for each in (self.by, self.until, seconds) if each is not None)


class Script(Scenario):
    line_noise: float = Field(0, ge=0, le=1)
    """The share of the oximeter's bytes that are corrupted."""
    expectations: tuple[Expectation, ...] = Field((), alias="expect", max_length=100)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        if self.seconds > 7 * DAY_S:
            raise InputError("the bench runs in real time, for 7 days at most")
        for fault in self.faults:
            if FAULTS[fault.kind].group in INSIDE_THE_CONTROLLER:
                raise InputError(f"{fault.kind} cannot be sent down a cable: use `oxyloop simulate`")
        for each in self.expectations:
            if not each.start < each.end_s(self.seconds) <= self.seconds:
                raise InputError(f'"{each.name}" must end after it starts, and within the {self.seconds} s')
        return self

    @property
    def needs_emulated_valve(self) -> bool:
        return any(FAULTS[fault.kind].flow for fault in self.faults)

    @property
    def needs_purity_sensor(self) -> bool:
        return any(FAULTS[fault.kind].purity for fault in self.faults)

    def faults_at(self, second: int) -> list[FaultKind]:
        return [fault.kind for fault in self.faults if fault.as_fault().active(second)]


def whole_recording(recording: Recording) -> Script:
    return Script.model_construct(seconds=len(recording), description=f"All of {recording.name}.")


def shipped_scripts() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_script(name_or_path: str) -> Script:
    """One of the simulator's scenarios is a script with no expectations of its own."""
    if name_or_path in shipped_scripts():
        return load_toml(SHIPPED / f"{name_or_path}.toml", Script)
    if name_or_path in shipped_scenarios():
        return Script.model_construct(**dict(load_scenario(name_or_path)))
    if not Path(name_or_path).exists():
        choices = ", ".join(shipped_scripts())
        raise InputError(f"{name_or_path} is neither a file nor a shipped scenario ({choices})")
    return load_toml(Path(name_or_path), Script)
