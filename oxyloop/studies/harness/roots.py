"""Root finding for many cases at once."""

from collections.abc import Callable

import numpy as np

from sim.world import Array


def bisect(rising: Callable[[Array], Array], ends: tuple[float, float], cases: int, halvings: int) -> Array:
    """Where each case crosses zero, or the nearer end. NaN, a lung that cannot live, counts as under."""
    low, high = np.full(cases, ends[0]), np.full(cases, ends[1])
    for _ in range(halvings):
        middle = (low + high) / 2
        over = rising(middle) > 0
        low, high = np.where(over, low, middle), np.where(over, middle, high)
    return np.asarray((low + high) / 2)
