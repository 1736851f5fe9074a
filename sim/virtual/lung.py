"""West's lung: blood flow spread log-normally over ventilation/perfusion (V/Q), beside a shunt."""

from typing import NamedTuple

import numpy as np

from sim.virtual.blood import Blood, Values
from sim.world import Array

COMPARTMENTS = 20
DRY_GAS_MMHG = 713.0  # sea level, less water vapour at 37 C
ML_PER_L_MMHG = 1 / 0.863  # gas at standard conditions in a litre of lung, for each mmHg
AIR = 0.2095
SPREAD = np.linspace(-3, 3, COMPARTMENTS)
"""Where each compartment lies, in standard deviations of ln(V/Q)."""
PERFUSION = np.exp(-(SPREAD**2) / 2) / np.exp(-(SPREAD**2) / 2).sum()
NO_DIFFUSION_LIMIT = 200.0


def compartments(mean_vq: Values, log_sd: Values) -> Array:
    """Each compartment's V/Q, along the first axis. The mean is geometric and weighted by blood flow."""
    return np.asarray(mean_vq * np.exp(np.multiply.outer(SPREAD, log_sd)))


class Gases(NamedTuple):
    """A lung's state: the pressures in each compartment, and the contents of mixed venous blood."""

    po2: Values
    pco2: Values
    venous_o2: Values
    venous_co2: Values


def exchange(
    blood: Blood, gases: Gases, airing: Values, fio2: Values, diffusion: Values
) -> tuple[Values, Values, Values, Values]:
    """Each compartment's net gain of O2 and CO2, then the O2 and CO2 that cross its membrane.

    All are in mL per litre of its blood. `airing` is V/Q times ML_PER_L_MMHG, and `diffusion` is the
    diffusing capacity over the blood flow, in the same unit. At a steady state both gains are zero.
    """
    po2, pco2, venous_o2, venous_co2 = gases
    o2, co2, _ = blood.contents(po2, pco2)
    room = o2 - venous_o2
    # Piiper and Scheid: blood falls short of equilibrium by exp(-D / (Q x the curve's slope)).
    slope = (abs(room) + 1.0) / (abs(po2 - blood.venous_po2(venous_o2)) + 1.0)
    uptake = room - room * np.exp(-diffusion / slope)
    output = venous_co2 - co2
    # V/Q counts gas breathed in. Less comes out, by what the blood keeps; a compartment that would
    # collapse draws on its neighbours instead.
    kept = uptake - output
    exhaled = np.maximum(airing - kept / DRY_GAS_MMHG, 0.0)
    o2_gain = exhaled * (fio2 * DRY_GAS_MMHG - po2) + fio2 * kept - uptake
    return o2_gain, output - exhaled * pco2, uptake, output
