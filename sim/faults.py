"""Device faults: one table, applied around any patient, for trials, the bench and the fault campaign."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from math import inf, nan
from typing import NamedTuple

import numpy as np

from controller.step import Forecasts
from safety.decision import Forecast
from safety.errors import InputError
from safety.reading import Flag, Reading
from sim.virtual.lung import AIR
from sim.virtual.supply import warmed
from sim.world import Array, Moment, Patient

USUAL_PURITY_PERCENT = 94.0


class FaultKind(StrEnum):
    PROBE_OFF = "probe_off"
    DROPOUTS = "dropouts"
    FROZEN = "frozen"
    STUCK_HIGH = "stuck_high"
    BIAS = "bias"
    NOISE = "noise"
    LOW_PERFUSION = "low_perfusion"
    LOW_BATTERY = "low_battery"
    OXIMETER_UNPLUGGED = "oximeter_unplugged"
    GARBAGE = "garbage"
    STALE = "stale"
    VALVE_SILENT = "valve_silent"
    VALVE_STUCK = "valve_stuck"
    VALVE_SHUT = "valve_shut"
    VALVE_OPEN = "valve_open"
    KINK = "kink"
    LEAK = "leak"
    CONCENTRATOR_OFF = "concentrator_off"
    LOW_PURITY = "low_purity"
    WARM_UP = "warm_up"
    MODEL_RAISES = "model_raises"
    MODEL_NAN = "model_nan"
    MODEL_WRONG = "model_wrong"
    CLOCK_STALL = "clock_stall"
    CLOCK_JUMP = "clock_jump"
    CLOCK_BACKWARDS = "clock_backwards"


@dataclass(frozen=True)
class Fault:
    kind: FaultKind
    start_s: float = 0
    duration_s: float = inf
    size: float | None = None
    """In the unit that its row of FAULTS gives. None takes the usual size."""

    def __post_init__(self) -> None:
        sizes = FAULTS[self.kind].size
        if self.size is None:
            return
        if sizes is None:
            raise InputError(f"{self.kind} takes no size")
        if not sizes.lowest <= self.size <= sizes.highest:
            raise InputError(f"the size of {self.kind} is {sizes.lowest:g} to {sizes.highest:g} {sizes.unit}")

    def active(self, now_s: float) -> bool:
        return 0 <= now_s - self.start_s < self.duration_s

    @property
    def amount(self) -> float:
        sizes = FAULTS[self.kind].size
        return self.size if self.size is not None else sizes.usual if sizes else 0.0


class Size(NamedTuple):
    usual: float
    lowest: float
    highest: float
    unit: str


class Spell(NamedTuple):
    """A fault under way."""

    size: float
    age_s: float
    before: Reading
    """The last reading with an SpO2 before it began."""
    flow_before_lpm: float
    dice: random.Random


class Effect(NamedTuple):
    group: str
    size: Size | None = None
    reading: Callable[[Reading, Spell], Reading] | None = None
    flow: Callable[[float, Spell], float] | None = None
    """What passes the flow meter, given the command."""
    reaches: Callable[[Spell], float] | None = None
    """The share of that which gets to the cannula."""
    purity: Callable[[Spell], float] | None = None
    forecast: Callable[[float, float], float] | None = None
    """Of a forecast SpO2 and the size."""
    flattens_pleth: bool = False


def _blank(flags: Flag) -> Callable[[Reading, Spell], Reading]:
    return lambda now, _: Reading(
        now.time, flags=flags, flow=now.flow, purity_percent=now.purity_percent, valve_ok=now.valve_ok
    )


def _dropouts(now: Reading, spell: Spell) -> Reading:
    return _blank(Flag.SEARCHING)(now, spell) if spell.dice.random() < spell.size else now


def _frozen(now: Reading, spell: Spell) -> Reading:
    return now._replace(spo2=spell.before.spo2, pulse=spell.before.pulse, flags=Flag.NONE)


def _shifted(now: Reading, points: float) -> Reading:
    return now._replace(spo2=min(100.0, (now.spo2 + points + 0.5) // 1)) if now.spo2 else now


def _garbage(now: Reading, spell: Spell) -> Reading:
    choose = spell.dice.choice
    return now._replace(spo2=choose((0, 127, 255, nan, None)), pulse=choose((0, 511, nan, None)))


def _flagged(flag: Flag) -> Callable[[Reading, Spell], Reading]:
    return lambda now, _: now._replace(flags=now.flags | flag)


def _crash(spo2: float, size: float) -> float:
    raise RuntimeError("a simulated fault of the model")


def _share(usual: float, of: str) -> Size:
    return Size(usual, 0, 1, f"(the share of {of})")


FAULTS = {
    FaultKind.PROBE_OFF: Effect("sensor", reading=_blank(Flag.PROBE_OFF), flattens_pleth=True),
    FaultKind.DROPOUTS: Effect("sensor", _share(0.7, "readings lost"), _dropouts),
    FaultKind.FROZEN: Effect("sensor", reading=_frozen),
    FaultKind.STUCK_HIGH: Effect("sensor", reading=lambda now, _: now._replace(spo2=100.0)),
    FaultKind.BIAS: Effect(
        "sensor", Size(3, -20, 20, "points"), lambda now, spell: _shifted(now, spell.size)
    ),
    FaultKind.NOISE: Effect(
        "sensor", Size(3, 0, 20, "points"), lambda now, spell: _shifted(now, spell.dice.gauss(0, spell.size))
    ),
    FaultKind.LOW_PERFUSION: Effect("sensor", reading=_flagged(Flag.LOW_PERFUSION)),
    FaultKind.LOW_BATTERY: Effect("sensor", reading=_flagged(Flag.LOW_BATTERY)),
    FaultKind.OXIMETER_UNPLUGGED: Effect("bus", reading=_blank(Flag.NO_DEVICE), flattens_pleth=True),
    FaultKind.GARBAGE: Effect("bus", reading=_garbage),
    FaultKind.STALE: Effect(
        "bus", reading=lambda now, spell: _frozen(now, spell)._replace(age_s=spell.age_s + 1)
    ),
    FaultKind.VALVE_SILENT: Effect(
        "bus",
        reading=lambda now, _: now._replace(flow=None, valve_ok=False),
        flow=lambda _, spell: spell.flow_before_lpm,
    ),
    FaultKind.VALVE_STUCK: Effect("valve", flow=lambda _, spell: spell.flow_before_lpm),
    FaultKind.VALVE_SHUT: Effect("valve", flow=lambda _, spell: 0.0),
    FaultKind.VALVE_OPEN: Effect("valve", Size(6, 0, 15, "L/min"), flow=lambda _, spell: spell.size),
    FaultKind.KINK: Effect(
        "valve", _share(0.7, "flow lost"), flow=lambda flow, spell: flow * (1 - spell.size)
    ),
    FaultKind.LEAK: Effect("valve", _share(0.5, "flow lost"), reaches=lambda spell: 1 - spell.size),
    FaultKind.CONCENTRATOR_OFF: Effect("concentrator", flow=lambda _, spell: 0.0),
    FaultKind.LOW_PURITY: Effect(
        "concentrator", Size(65, 21, 94, "% oxygen"), purity=lambda spell: spell.size
    ),
    FaultKind.WARM_UP: Effect("concentrator", purity=lambda spell: warmed(USUAL_PURITY_PERCENT, spell.age_s)),
    FaultKind.MODEL_RAISES: Effect("model", forecast=_crash),
    FaultKind.MODEL_NAN: Effect("model", forecast=lambda spo2, size: nan),
    FaultKind.MODEL_WRONG: Effect(
        "model", Size(8, -50, 50, "points"), forecast=lambda spo2, size: spo2 + size
    ),
    FaultKind.CLOCK_STALL: Effect(
        "clock", reading=lambda now, spell: now._replace(time=now.time - spell.age_s)
    ),
    FaultKind.CLOCK_JUMP: Effect(
        "clock", Size(3600, -1e9, 1e9, "s"), lambda now, spell: now._replace(time=now.time + spell.size)
    ),
    FaultKind.CLOCK_BACKWARDS: Effect(
        "clock", reading=lambda now, spell: now._replace(time=now.time - 2 * spell.age_s)
    ),
}


class Faulty:
    """A patient whose devices fail. Faults of the model need a FaultyForecaster as well."""

    def __init__(self, patient: Patient, faults: Sequence[Fault]) -> None:
        self._patient, self._faults = patient, faults
        self._now_s = -1
        self._dice = random.Random(0)
        self._good = Reading(0.0, 90.0, 80.0)  # what a fault at the very start freezes
        self._flow_lpm: float | None = None
        self._began: dict[Fault, tuple[Reading, float]] = {}
        self._spells: list[tuple[Effect, Spell]] = []

    def step(self, flow_lpm: float) -> Moment:
        self._now_s += 1
        self._spells = [self._spell(fault, flow_lpm) for fault in self._faults if fault.active(self._now_s)]
        share, purity = 1.0, None
        for effect, spell in self._spells:
            if effect.flow:
                flow_lpm = effect.flow(flow_lpm, spell)
            if effect.reaches:
                share *= effect.reaches(spell)
            if effect.purity:
                purity = min(effect.purity(spell), purity or inf)
        if purity is not None:  # weak oxygen acts as less flow of the usual kind
            share *= (purity - 100 * AIR) / (USUAL_PURITY_PERCENT - 100 * AIR)
        self._flow_lpm = flow_lpm
        moment = self._patient.step(flow_lpm * share)
        reading = moment.reading
        if reading.spo2 is not None:
            self._good = reading
        if share != 1 or any(effect.flow for effect, _ in self._spells):
            reading = reading._replace(flow=round(flow_lpm, 2))
        if purity is not None:
            reading = reading._replace(purity_percent=round(purity, 1))
        for effect, spell in self._spells:
            if effect.reading:
                reading = effect.reading(reading, spell)
        return moment._replace(reading=reading)

    def pleth(self, rate_hz: int) -> Array | None:
        wave = self._patient.pleth(rate_hz)
        flat = wave is not None and any(effect.flattens_pleth for effect, _ in self._spells)
        return np.zeros(rate_hz) if flat else wave

    def _spell(self, fault: Fault, command_lpm: float) -> tuple[Effect, Spell]:
        flow_lpm = command_lpm if self._flow_lpm is None else self._flow_lpm
        before = self._began.setdefault(fault, (self._good, flow_lpm))
        return FAULTS[fault.kind], Spell(fault.amount, self._now_s - fault.start_s, *before, self._dice)


class FaultyForecaster:
    """Updated once a second, it fails as the faults of the model say."""

    def __init__(self, forecaster: Forecasts, faults: Sequence[Fault]) -> None:
        self._forecaster, self._faults = forecaster, faults
        self._now_s = -1

    def update(self, reading: Reading) -> Forecast | None:
        self._now_s += 1
        forecast = self._forecaster.update(reading)
        for fault in self._faults:
            spoil = FAULTS[fault.kind].forecast
            if spoil and forecast and fault.active(self._now_s):
                forecast = Forecast(*(spoil(value, fault.amount) for value in forecast))
        return forecast
