"""A proportional valve behind an MCP4725, held to its flow by an SFM4300."""

import time
from contextlib import closing
from math import inf

from drivers.calibration import ValveCurve, code_for
from drivers.devices import Delivery
from drivers.flow_loop import PERIOD_S, FlowLoop
from drivers.link import PortTaken
from drivers.mcp4725 import Dac
from drivers.settings import ProportionalSettings
from drivers.sfm4300 import Meter
from drivers.worker import Worker
from safety.errors import InputError

FRESH_S = 1.0
TRAVEL_S = 0.1
WORN_OUT = "the valve's MCP4725 did not store its power-up flow: replace it"


class ProportionalValve(Worker):
    def __init__(self, settings: ProportionalSettings) -> None:
        self._settings = settings
        self._dac = Dac(settings.bus_path, settings.address)
        self._meter = Meter(settings.bus_path, settings.meter_address)
        self._loop: FlowLoop | None = None
        self._target_lpm: float | None = None
        self._prescribed_lpm: float | None = None
        self._stored_lpm: float | None = None
        self._worn_out = False
        self._measured = (-inf, 0.0)  # when, and the flow
        super().__init__("the valve's I2C bus")

    def command(self, flow_lpm: float, now_s: float) -> None:
        self._target_lpm = flow_lpm

    def prescribe(self, flow_lpm: float) -> None:
        self._prescribed_lpm = flow_lpm

    def read(self, now_s: float) -> Delivery:
        """It counts as confirmed only while the DAC reads back and the meter answers."""
        measured_s, flow_lpm = self._measured
        fresh = time.monotonic() - measured_s <= FRESH_S
        return Delivery(None if self._target_lpm is None else fresh, round(flow_lpm, 2) if fresh else None)

    @property
    def problem(self) -> str | None:
        return super().problem or (WORN_OUT if self._worn_out else None)

    def _work(self, now_s: float) -> float:
        self._loop = loop = self._loop or FlowLoop(ValveCurve.load(self._settings.calibration, "valve"))
        prescribed_lpm = self._prescribed_lpm
        if prescribed_lpm is not None and prescribed_lpm != self._stored_lpm:
            self._worn_out = not self._dac.set_power_up(loop.curve.power_up_code(prescribed_lpm))
            self._stored_lpm = prescribed_lpm
        measured_lpm = None
        try:
            measured_lpm = self._meter.flow_lpm()
        finally:  # without the meter, the curve alone still gets near the flow
            if self._target_lpm is None:
                self._dac.state()
            else:
                self._dac.set(loop.step(self._target_lpm, measured_lpm))
        self._measured = (now_s, measured_lpm)
        return PERIOD_S

    def _release(self) -> None:
        self._dac.close()
        self._meter.close()


def settle(dac: Dac, curve: ValveCurve, flow_lpm: float) -> bool:
    """Reach the flow from wherever the valve is, and make it the flow at power-up.

    A valve that is too far open stops there on the first code, and one that is too far shut on the second.
    """
    dac.set(round(code_for(curve.closing, flow_lpm)))
    time.sleep(TRAVEL_S)
    dac.set(curve.power_up_code(flow_lpm))
    return dac.set_power_up(curve.power_up_code(flow_lpm))


def park(settings: ProportionalSettings, flow_lpm: float) -> bool:
    """By the curve alone: at a start or a stop the bypass is open, and the meter has nothing to measure."""
    try:
        with closing(Dac(settings.bus_path, settings.address)) as dac:
            return settle(dac, ValveCurve.load(settings.calibration, "valve"), flow_lpm)
    except PortTaken:
        raise
    except (OSError, InputError):
        return False
