"""Scenarios: what happens to a patient and their devices, as TOML that a user can write."""

import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from controller.files import load_toml
from safety.errors import InputError
from sim.faults import Fault, FaultKind

SHIPPED = Path(__file__).with_name("scenarios")
DAY_S = 86400
LONGEST_S = 60 * DAY_S
MOST_BOUTS = 200_000
UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), DAY_S),
}
TERM = rf"(\d+(?:\.\d+)?)\s*({'|'.join(UNITS_S)})(?![a-z])\s*"


def parse_duration(text: object) -> int:
    """Seconds, from words such as "90 s", "1 h 30 min" or "3 days"."""
    words = str(text).strip().lower()
    if words != "0" and not re.fullmatch(f"(?:{TERM})+", words):
        raise InputError(
            f'{text!r} is not a time with its unit, such as "90 s", "6 min", "1.5 h" or "3 days"'
        )
    seconds = sum(float(number) * UNITS_S[unit] for number, unit in re.findall(TERM, words))
    if seconds > LONGEST_S:
        raise InputError(f"{text!r} is over the limit of {LONGEST_S // DAY_S} days")
    return round(seconds)


def _as_range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def as_key(value: Any) -> Any:
    """So that "Heart failure" is heart_failure."""
    return re.sub("[ -]", "_", value.strip().lower()) if isinstance(value, str) else value


Seconds = Annotated[int, BeforeValidator(parse_duration)]
Length = Annotated[Seconds, Field(gt=0)]
Share = Annotated[float, Field(ge=0, le=1.5)]
RANGE = BeforeValidator(_as_range), AfterValidator(lambda pair: tuple(sorted(pair)))
"""One value, or [low, high] to draw from afresh for each patient and each repeat."""


class Activity(StrEnum):
    REST = "rest"
    CHORES = "chores"
    WALK = "walk"
    SLEEP = "sleep"
    REM = "rem"
    PERIODIC_BREATHING = "periodic_breathing"
    MOUTH_BREATHING = "mouth_breathing"
    FLARE = "flare"
    HYPOVENTILATION = "hypoventilation"
    CANNULA_OFF = "cannula_off"


class Bout(NamedTuple):
    """An episode as it befalls one patient."""

    start_s: int
    end_s: int
    intensity: float
    cycle_s: int
    episode: "Episode"


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Episode(Table):
    kind: Annotated[Activity, BeforeValidator(as_key)]
    start: Annotated[tuple[Seconds, Seconds], *RANGE] = (0, 0)
    duration: Annotated[tuple[Length, Length], *RANGE] | None = None
    """To the end of the run, unless given."""
    every: Annotated[tuple[Length, Length], *RANGE] | None = None
    """From one start to the next."""
    until: Seconds = LONGEST_S
    """No repeat starts after this."""
    onset: Seconds = 0
    """The time it takes to build up to its intensity."""
    intensity: Annotated[tuple[Share, Share], *RANGE] = (1, 1)
    cycle: Annotated[tuple[Length, Length], *RANGE] = (37, 70)
    """Of periodic breathing."""
    only_asleep: bool = False

    @model_validator(mode="after")
    def _repeats_end(self) -> Self:
        if self.every and not self.duration:
            raise InputError("an episode with `every` needs a `duration`")
        if self.until < self.start[0]:
            raise InputError("`until` comes before `start`")
        return self

    def bouts(self, seconds: int, rng: np.random.Generator) -> Iterator[Bout]:
        def draw(span: tuple[int, int]) -> int:
            return int(rng.integers(*span, endpoint=True))

        start = draw(self.start)
        while start < seconds and start <= self.until:
            length = draw(self.duration) if self.duration else LONGEST_S
            yield Bout(start, start + length, rng.uniform(*self.intensity), draw(self.cycle), self)
            start += draw(self.every) if self.every else seconds


class TimedFault(Table):
    kind: Annotated[FaultKind, BeforeValidator(as_key)]
    start: Seconds = 0
    duration: Length = LONGEST_S
    size: float | None = None

    @model_validator(mode="after")
    def _size_fits(self) -> Self:
        self.as_fault()
        return self

    def as_fault(self) -> Fault:
        return Fault(self.kind, self.start, self.duration, self.size)


class Scenario(Table):
    format: Literal[1] = 1
    description: str = ""
    seconds: Length = Field(alias="duration")
    episodes: tuple[Episode, ...] = Field((), alias="episode", max_length=1000)
    faults: tuple[TimedFault, ...] = Field((), alias="fault", max_length=100)

    @field_validator("episodes", "faults", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        if isinstance(value, dict):
            raise InputError("it needs double brackets, as in [[episode]] or [[fault]]")
        return value

    @model_validator(mode="after")
    def _all_happens(self) -> Self:
        starts = [(each.kind, each.start[0]) for each in self.episodes]
        for kind, start in [*starts, *((each.kind, each.start) for each in self.faults)]:
            if start >= self.seconds:
                raise InputError(f"{kind} starts at {start} s, but the scenario ends at {self.seconds} s")
        return self._not_too_busy()

    def _not_too_busy(self) -> Self:
        if sum(self.seconds // each.every[0] for each in self.episodes if each.every) > MOST_BOUTS:
            raise InputError(f"the episodes repeat over {MOST_BOUTS:,} times: lengthen `every`")
        return self

    def lasting(self, seconds: int) -> "Scenario":
        """Cut short or drawn out. Episodes that repeat go on repeating."""
        if seconds < 1:
            raise InputError("a run lasts at least 1 s")
        return self.model_copy(update={"seconds": seconds})._not_too_busy()

    def bouts(self, seed: list[int]) -> list[Bout]:
        """In order. Each episode has its own dice, so a longer run begins like a shorter one."""
        bouts = (
            bout
            for index, episode in enumerate(self.episodes)
            for bout in episode.bouts(self.seconds, np.random.default_rng([*seed, index + 1]))
        )
        return sorted(bouts, key=lambda bout: bout.start_s)


def shipped_scenarios() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.toml"))


def load_scenario(name_or_path: str | Path) -> Scenario:
    if name_or_path in shipped_scenarios():
        return load_toml(SHIPPED / f"{name_or_path}.toml", Scenario)
    if not Path(name_or_path).exists():
        choices = ", ".join(shipped_scenarios())
        raise InputError(f"{name_or_path} is neither a file nor a shipped scenario ({choices})")
    return load_toml(Path(name_or_path), Scenario)
