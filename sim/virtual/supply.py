"""From the flow commanded to the oxygen breathed: valve, concentrator and nasal cannula."""

from math import e, exp

from sim.virtual.blood import Values
from sim.virtual.lung import AIR
from sim.virtual.person import Person

WARM_UP_S = 150.0  # time constant: full purity in about ten minutes


def at_least(value: Values, floor: Values) -> Values:
    """np.maximum, but faster on plain floats."""
    return floor + (value - floor) * (value > floor)


def at_most(value: Values, ceiling: Values) -> Values:
    return ceiling + (value - ceiling) * (value < ceiling)


class Valve:
    def __init__(self, person: Person) -> None:
        self._play_lpm = person.valve_hysteresis_lpm / 2
        self._dead_band_lpm = person.valve_dead_band_lpm
        self._rate = 1 - e ** (-1 / person.valve_lag_s)
        self._position = self._flow_lpm = person.prescribed_flow

    def step(self, command_lpm: Values) -> Values:
        """The flow delivered this second."""
        self._position = at_most(
            at_least(self._position, command_lpm - self._play_lpm), command_lpm + self._play_lpm
        )
        opening = self._position * (self._position > self._dead_band_lpm)
        self._flow_lpm = self._flow_lpm + self._rate * (opening - self._flow_lpm)
        return self._flow_lpm


def purity_percent(person: Person, flow_lpm: Values) -> Values:
    """The sieve beds fall behind as more is drawn from them."""
    overdraw = at_least(flow_lpm - 2.0, 0.0) / 3.0
    return at_least(person.purity_percent - person.purity_droop_points * overdraw * overdraw, 40.0)


def warmed(purity_percent: float, running_s: float) -> float:
    """The purity of a concentrator that was switched on this long ago."""
    return purity_percent - (purity_percent - 100 * AIR) * exp(-running_s / WARM_UP_S)


def cannula_fio2(flow_lpm: Values, purity_percent: Values, caught: Values, ventilation_lpm: Values) -> Values:
    """`caught` is the share of the flow that is breathed in. Room air makes up the rest of each breath."""
    return AIR + (0.01 * purity_percent - AIR) * at_most(flow_lpm * caught / ventilation_lpm, 1.0)
