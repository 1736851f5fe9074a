"""The commissioning run: proves with real gas what a probe cannot. No patient may be connected."""

from collections.abc import Iterator
from contextlib import closing

import typer

from controller.config import Config
from drivers.fitting import TOP_SHARE
from drivers.gasboard import Gasboard
from drivers.park import park
from drivers.rig import Rig, open_rig
from drivers.settings import GpioSettings
from oxyloop.hardware.findings import Finding, judged
from oxyloop.hardware.operator import agrees, say
from oxyloop.hardware.probe import one_second
from safety.alarm_table import Priority
from safety.delivery import LOWEST_PURITY_PERCENT, NO_FLOW_LPM
from safety.reading import Reading

SETTLE_S = 9
MAXIMUM_S = 30  # a concentrator's tank can make up a shortfall for a while
STEADY_S = 5
BUTTON_S = 20
TAKEOVER_S = 10
TOLERANCE_LPM, TOLERANCE_SHARE = 0.15, 0.05
BYPASS_TOLERANCE_LPM = 0.3  # what a ball flow meter or the purity sensor can resolve


def commission(config: Config) -> Iterator[Finding]:
    order, gpio = config.prescription, config.gpio or GpioSettings()
    try:
        with closing(open_rig(config, None)) as rig:
            yield _check_flow(rig, "minimum flow", order.min_flow)
            yield from _check_maximum(rig, order.max_flow)
            if gpio.buzzer is not None:
                yield _check_buzzer(rig, order.prescribed_flow, has_button=gpio.button is not None)
            if gpio.heartbeat is not None:
                yield from _check_bypass(rig, order.prescribed_flow)
            yield _check_flow(rig, "prescribed", order.prescribed_flow)
    finally:
        park(config.valve, order.prescribed_flow)


def _hold(rig: Rig, flow_lpm: float, seconds: int) -> list[Reading]:
    """The readings once it has settled."""
    return [one_second(rig, flow_lpm, heartbeat=True) for _ in range(seconds)][-STEADY_S:]


def _check_flow(rig: Rig, subject: str, flow_lpm: float) -> Finding:
    say(f"Holding {flow_lpm:g} L/min for {SETTLE_S} s...")
    flows = [reading.flow or 0.0 for reading in _hold(rig, flow_lpm, SETTLE_S)]
    worst = max(flows, key=lambda flow: abs(flow - flow_lpm))
    passed = abs(worst - flow_lpm) <= min(TOLERANCE_LPM + TOLERANCE_SHARE * flow_lpm, flow_lpm / 2)
    cure = "Check that the concentrator is on, and that the heartbeat switches the gas to the valve"
    return judged(subject, passed, f"{worst:.2f} L/min flowed for {flow_lpm:g}", cure)


def _check_maximum(rig: Rig, flow_lpm: float) -> Iterator[Finding]:
    say(f"Holding {flow_lpm:g} L/min for {MAXIMUM_S} s...")
    readings = _hold(rig, flow_lpm, MAXIMUM_S)
    least = min(reading.flow or 0.0 for reading in readings)
    cure = "Turn the concentrator's own knob up past it, look for a kink, or have max_flow lowered"
    yield judged(
        "maximum flow", least >= TOP_SHARE * flow_lpm, f"{least:.2f} L/min flowed for {flow_lpm:g}", cure
    )
    if purity := readings[-1].purity_percent:
        cure = "Let the concentrator warm up. If it stays weak, it is too small for max_flow"
        yield judged("purity", purity >= LOWEST_PURITY_PERCENT, f"{purity:g} % oxygen at maximum flow", cure)


def _check_buzzer(rig: Rig, flow_lpm: float, has_button: bool) -> Finding:
    """The heartbeat goes on, so that the bypass's own alarm is not taken for the buzzer."""
    say("Press the pause button when you hear the buzzer." if has_button else "Listen for the buzzer.")
    rig.events(0.0)  # a press from before the buzzer proves nothing
    pressed = False
    for _ in range(BUTTON_S if has_button else STEADY_S):
        one_second(rig, flow_lpm, heartbeat=True, sound=Priority.HIGH)
        if pressed := bool(rig.events(0.0)):
            break
    one_second(rig, flow_lpm, heartbeat=True)
    if pressed:
        return judged("buzzer", True, "It was heard, and the button works", "")
    if not agrees("Did the buzzer sound?"):
        return judged("buzzer", False, "It was not heard", "Check its transistor, its supply and gpio.buzzer")
    if has_button:
        return judged("button", False, "No press arrived", "Wire it between gpio.button and ground")
    return judged("buzzer", True, "It was heard", "")


def _check_bypass(rig: Rig, flow_lpm: float) -> Iterator[Finding]:
    """Twice, an odd number of beats apart: a dead Pi may leave the line high or low."""
    sensor = _proven_flow_sensor(rig, flow_lpm)
    say("Stopping the heartbeat, twice. The bypass should take over and sound its own alarm...")
    delays_s = [_takeover_s(rig, flow_lpm), _takeover_s(rig, flow_lpm)]
    if None in delays_s:
        seen = f"The valve's path was not seen to shut within {TAKEOVER_S} s of the last heartbeat"
        yield judged("bypass", False, seen, "Its timer must follow edges, not a level, and shut that path")
        return
    yield judged("bypass", True, f"It took over within {max(filter(None, delays_s))} s", "")
    measured_lpm = _bypass_flow_lpm(rig, flow_lpm, sensor)
    passed = abs(measured_lpm - flow_lpm) <= min(BYPASS_TOLERANCE_LPM, flow_lpm / 2)
    yield judged("bypass flow", passed, f"{measured_lpm:g} L/min", f"Set its needle valve to {flow_lpm:g}")
    heard = agrees("Is the bypass's own alarm sounding?")
    yield judged("bypass alarm", heard, "It was heard" if heard else "It was not heard", "Check its battery")


def _takeover_s(rig: Rig, flow_lpm: float) -> int | None:
    flowing_lpm = _hold(rig, flow_lpm, SETTLE_S | 1)[-1].flow or 0.0
    shut_lpm = min(NO_FLOW_LPM, flow_lpm / 2)
    for second in range(2, TAKEOVER_S + 1) if flowing_lpm > shut_lpm else ():
        measured_lpm = one_second(rig, flow_lpm).flow
        if measured_lpm is not None and measured_lpm <= shut_lpm:
            return second
    return None


def _proven_flow_sensor(rig: Rig, flow_lpm: float) -> Gasboard | None:
    """The purity sensor, if it agrees with the valve's meter.

    Some models read ten times too high, and a bypass set by one would give a tenth of the flow.
    """
    if not isinstance(sensor := rig.purity, Gasboard):
        return None
    metered_lpm = _hold(rig, flow_lpm, SETTLE_S)[-1].flow
    if metered_lpm and sensor.flow_lpm and abs(sensor.flow_lpm - metered_lpm) <= BYPASS_TOLERANCE_LPM:
        return sensor
    say("The purity sensor's flow differs from the valve's, so it will not measure the bypass.")
    return None


def _bypass_flow_lpm(rig: Rig, flow_lpm: float, sensor: Gasboard | None) -> float:
    """The valve's meter is in the shut path. The purity sensor, before the split, sees both paths."""
    if sensor:
        for _ in range(SETTLE_S):
            one_second(rig, flow_lpm)
        if sensor.flow_lpm is not None:
            return sensor.flow_lpm
    question = "Put a flow meter on the cannula's end of the tube. What does it show, in L/min?"
    return float(typer.prompt(question, type=float, err=True))
