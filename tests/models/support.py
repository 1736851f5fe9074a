from math import sin, tau

import numpy as np

from safety.reading import Reading


def dips(seconds, period_s=50, depth=4, level=92, seed=0):
    """Periodic breathing, as an oximeter shows it."""
    noise = np.random.default_rng(seed).normal(0, 0.3, seconds)
    waves = [sin(tau * second / period_s) for second in range(seconds)]
    return [
        Reading(second, round(level + depth * wave + noise[second]), round(70 - 5 * wave))
        for second, wave in enumerate(waves)
    ]


def follow(forecaster, readings):
    return [forecaster.update(reading) for reading in readings]
