"""What the emulated chips are attached to: a proportional valve, the bypass, and a finger."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from sim.emulators.gpio import GpioChip
from sim.emulators.i2c import Clock


@dataclass
class Bypass:
    """A retriggerable timer on the heartbeat's rising edges, and the changeover valve that it holds."""

    chip: GpioChip
    line: int
    flow_lpm: float
    timeout_s: float = 5.0

    def held_off(self) -> bool:
        rises_s = [at_s for at_s, high in self.chip.changes[self.line][-2:] if high]
        return bool(rises_s) and self.chip.clock() - rises_s[-1] < self.timeout_s


@dataclass
class SolenoidValve:
    """Drive is a share of the DAC's range. The plunger lags the drive by the hysteresis."""

    clock: Clock
    opens_at: float = 0.45
    span: float = 0.35
    hysteresis: float = 0.10
    full_lpm: float = 10.0
    knob_lpm: float = 8.0
    """The concentrator's own knob caps the flow."""
    lag_s: float = 0.1
    noise_lpm: float = 0.005
    supplied: Callable[[], bool] = lambda: True
    _plunger: float = 0.0
    _flow_lpm: float = 0.0
    _updated_s: float = -math.inf
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    def drive(self, code: int) -> None:
        self.flow_lpm()
        self._plunger = min(max(self._plunger, code / 4096), code / 4096 + self.hysteresis)

    def flow_lpm(self) -> float:
        opening = min(max((self._plunger - self.opens_at) / self.span, 0), 1)
        steady_lpm = min(self.full_lpm * opening**1.3, self.knob_lpm) if self.supplied() else 0.0
        elapsed_s, self._updated_s = self.clock() - self._updated_s, self.clock()
        self._flow_lpm += (steady_lpm - self._flow_lpm) * -math.expm1(-elapsed_s / self.lag_s)
        return self._flow_lpm

    def metered_lpm(self) -> float:
        return self.flow_lpm() + self._random.gauss(0, self.noise_lpm)


@dataclass
class Finger:
    """The light that comes back from it. Its optics follow no published curve, as real ones do not."""

    spo2: float = 93.0
    pulse: float = 72.0
    perfusion: float = 0.02
    brightness: float = 140_000
    noise: float = 15.0
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    def __call__(self, time_s: float) -> tuple[float, float]:
        phase = math.tau * time_s * self.pulse / 60
        blood = self.perfusion * (0.45 * math.sin(phase) + 0.15 * math.sin(2 * phase))
        short = 100 - self.spo2
        ratio = 0.42 + 0.031 * short + 0.0002 * short**2
        level = self.brightness * (1 + 0.1 * self.perfusion * math.sin(math.tau * time_s / 4.3))
        red, infrared = 0.85 * level * (1 - ratio * blood), level * (1 - blood)
        return red + self._random.gauss(0, self.noise), infrared + self._random.gauss(0, self.noise)
