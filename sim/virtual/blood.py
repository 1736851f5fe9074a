"""How blood carries oxygen and CO2. Pressures are in mmHg, contents in mL of gas per litre of blood."""

from typing import Any, TypeAlias

import numpy as np

Values: TypeAlias = Any
"""A float for one patient, or an array whose last axis runs over patients. The same code serves both."""

O2_ML_PER_G = 1.39
DISSOLVED_O2 = 0.03  # mL/L/mmHg
DISSOLVED_CO2 = 0.683
CURVE_P50 = 26.86  # of Severinghaus's curve
NORMAL_BICARBONATE = 24.4  # mmol/L
LN_10 = 2.302585
LN_40 = 3.688879


def saturation_at(po2: Values) -> Values:
    """Severinghaus's dissociation curve of normal blood, from 0 to 1."""
    cubic = po2 * (po2 * po2 + 150.0)
    return cubic / (cubic + 23400.0)


def po2_at(saturation: Values) -> Values:
    """The exact inverse of `saturation_at`, for saturations under 1."""
    half = 11700.0 * saturation / (1.0 - saturation)
    root = (half + (half * half + 125000.0) ** 0.5) ** (1 / 3)
    return root - 50.0 / root


class Blood:
    """The curve moved by P50 and Kelman's Bohr shift, and Douglas's CO2 content with its Haldane effect."""

    def __init__(self, haemoglobin_g_dl: Values, p50_mmhg: Values, base_excess: Values) -> None:
        self.capacity = 10 * O2_ML_PER_G * haemoglobin_g_dl
        self._p50 = p50_mmhg
        self._red_cells = 0.0289 * haemoglobin_g_dl
        # Van Slyke's equation, linearised at pH 7.4, makes pH a straight line in ln(PCO2). So are the
        # logarithms of the Bohr shift and of bicarbonate, which spares every step a root search.
        bicarbonate = NORMAL_BICARBONATE + base_excess / (1 - 0.014 * haemoglobin_g_dl)
        slope = 1 / (LN_10 + (1.43 * haemoglobin_g_dl + 7.7) / bicarbonate)
        ph = 7.4 + slope * (np.log(bicarbonate / NORMAL_BICARBONATE) + LN_40)
        self._ph = ph, slope
        self._shift = (
            np.log(CURVE_P50 / p50_mmhg) + 0.4 * LN_10 * (ph - 7.4) + 0.06 * LN_40,
            0.4 * LN_10 * slope + 0.06,
        )
        self._bicarbonate = np.log(DISSOLVED_CO2) + LN_10 * (ph - 6.1), 1 - LN_10 * slope

    def ph(self, pco2: Values) -> Values:
        return self._ph[0] - self._ph[1] * np.log(pco2)

    def contents(self, po2: Values, pco2: Values) -> tuple[Values, Values, Values]:
        """Oxygen content, CO2 content, and saturation from 0 to 1."""
        ln_pco2 = np.log(pco2)
        saturation = saturation_at(po2 * np.exp(self._shift[0] - self._shift[1] * ln_pco2))
        plasma = DISSOLVED_CO2 * pco2 + np.exp(self._bicarbonate[0] + self._bicarbonate[1] * ln_pco2)
        # The red cells' term has a pole at pH 8.142, which the best ventilated compartments would reach.
        acidity = np.maximum(8.142 - self._ph[0] + self._ph[1] * ln_pco2, 0.3)
        co2 = plasma * (1.0 - self._red_cells / ((3.352 - 0.456 * saturation) * acidity))
        return self.capacity * saturation + DISSOLVED_O2 * po2, co2, saturation

    def refine(self, po2: Values, pco2: Values, o2: Values, co2: Values) -> tuple[Values, Values]:
        """One damped Newton step from these pressures towards those that give these contents."""
        have_o2, have_co2, saturation = self.contents(po2, pco2)
        step = (o2 - have_o2) / (3.0 * self.capacity * saturation * (1.0 - saturation) + DISSOLVED_O2 * po2)
        return po2 * 2.0 ** (step / (0.7 + abs(step))), pco2 * (co2 / have_co2) ** 2

    def sao2(self, o2: Values, po2: Values) -> Values:
        """Saturation in percent. Taken from the content, it hardly minds an unfinished `refine`."""
        return 100.0 * (o2 - DISSOLVED_O2 * po2) / self.capacity

    def venous_po2(self, o2: Values) -> Values:
        """By Hill's equation, which is close enough on the steep part of the curve."""
        return self._p50 * (o2 / (abs(self.capacity - o2) + 10.0)) ** 0.37
