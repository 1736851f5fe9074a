"""A GPIO chip, with the face of `gpiod.Chip`."""

import errno
import os
from collections import defaultdict
from typing import Self

import gpiod
from gpiod.line import Bias, Direction, Edge, Value

from sim.emulators.i2c import Clock


class GpioChip:
    def __init__(self, clock: Clock, label: str = "pinctrl-bcm2711") -> None:
        self.clock, self.label = clock, label
        self.path = "gpiochip"
        self.requests: dict[int, LineRequest] = {}
        self.changes: defaultdict[int, list[tuple[float, bool]]] = defaultdict(list)
        """For each output, when it went high or low. Like a Pi's, it keeps its level when released."""
        self.vanished = False

    def __enter__(self) -> Self:
        self.require_present()
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def require_present(self) -> None:
        if self.vanished:
            raise OSError(errno.ENODEV, os.strerror(errno.ENODEV))

    def get_info(self) -> gpiod.ChipInfo:
        return gpiod.ChipInfo(name=self.path, label=self.label, num_lines=58)

    def request_lines(self, config: dict[int, gpiod.LineSettings], consumer: str) -> "LineRequest":
        ((line, settings),) = config.items()
        if line in self.requests:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY))
        self.requests[line] = request = LineRequest(self, line, settings)
        if settings.direction is Direction.OUTPUT:
            request.set_value(line, settings.output_value)
        return request

    def is_high(self, line: int) -> bool:
        return bool(self.changes[line]) and self.changes[line][-1][1]

    def ground(self, line: int, closed: bool) -> None:
        """Close or open a switch between the line and ground. Without a pull-up, nothing changes."""
        request = self.requests.get(line)
        if request and request.settings.bias is Bias.PULL_UP and request.settings.edge_detection is Edge.BOTH:
            kinds = gpiod.EdgeEvent.Type
            kind = kinds.RISING_EDGE if closed == request.settings.active_low else kinds.FALLING_EDGE
            request.edges.append(gpiod.EdgeEvent(kind.value, round(self.clock() * 1e9), line, 0, 0))


class LineRequest:
    def __init__(self, chip: GpioChip, line: int, settings: gpiod.LineSettings) -> None:
        self._chip, self._line, self.settings = chip, line, settings
        self.edges: list[gpiod.EdgeEvent] = []

    def set_value(self, line: int, value: Value) -> None:
        self._require_held()
        if line != self._line or self.settings.direction is not Direction.OUTPUT:
            raise OSError(errno.EPERM, os.strerror(errno.EPERM))
        high = (value is Value.ACTIVE) != self.settings.active_low
        if high != self._chip.is_high(line):
            self._chip.changes[line].append((self._chip.clock(), high))

    def wait_edge_events(self, timeout: float) -> bool:
        self._require_held()
        return bool(self.edges)

    def read_edge_events(self) -> list[gpiod.EdgeEvent]:
        assert self.edges, "the real call would block"
        edges, self.edges = self.edges, []
        return edges

    def release(self) -> None:
        del self._chip.requests[self._line]

    def _require_held(self) -> None:
        if self._chip.requests.get(self._line) is not self:
            raise gpiod.RequestReleasedError
        self._chip.require_present()
