"""The last two minutes of SpO2 and pulse, and what this patient's own rhythm says comes next.

Sleep apnoea repeats, but with a period and shape of each patient's own, which no shared model can know. A
ridge regression on the patient's last hour learns them, and its forecast is one more input to the trees.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import GetPydanticSchema
from pydantic_core import core_schema

from safety.decision import HORIZON_S

SPO2_AGES_S = (0, 1, 3, 6, 10, 15, 21, 28, 36, 45, 55, 66, 78, 92)  # the edges of the windows
PULSE_AGES_S = SPO2_AGES_S[1:10]
SPO2_WINDOWS = len(SPO2_AGES_S) - 1
SPAN_S = SPO2_AGES_S[-1]
BATCH_S = 30
KEPT_S = SPAN_S + HORIZON_S + BATCH_S - 1
MEMORY_S = 2000
POINTS_PER_BPM = 0.4  # puts pulse on SpO2's scale, so that one penalty suits both
PENALTY_SHARE, LEAST_PENALTY = 0.03, 0.05

_AS_LISTS = core_schema.no_info_plain_validator_function(
    np.array, serialization=core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
)
Array = Annotated[NDArray[np.float64], GetPydanticSchema(lambda *_: _AS_LISTS)]


def _window_matrix() -> Array:
    """Takes (SpO2, pulse) pairs, newest first, to each window's mean less the span's; then that mean."""
    rows = []
    for channel, ages, scale in ((0, SPO2_AGES_S, 1.0), (1, PULSE_AGES_S, POINTS_PER_BPM)):
        for newest, oldest in pairwise(ages):
            row = np.zeros((SPAN_S, 2))
            row[:, channel] = -scale / SPAN_S
            row[newest:oldest, channel] += scale / (oldest - newest)
            rows.append(row.ravel())
    return np.array([*rows, np.tile([1 / SPAN_S, 0], SPAN_S)])


_WINDOWS = _window_matrix()
_INPUTS = len(_WINDOWS) - 1


def _zeros(*shape: int) -> Any:
    return field(default_factory=lambda: np.zeros(shape))


@dataclass(slots=True)
class History:
    pairs: Array = _zeros(KEPT_S, 2)
    """SpO2 and pulse each second, newest first."""
    moments: Array = _zeros(_INPUTS + 1, _INPUTS + 1)
    """Mean products of the windows and of the SpO2 that followed them."""
    weights: Array = _zeros(_INPUTS + 1)
    unlearnt_s: int = 0

    def restart(self, spo2: float, pulse: float) -> None:
        """As if these values had always stood. What was learnt is kept."""
        self.pairs[:] = spo2, pulse
        self.weights[-1] = 1
        self.unlearnt_s = -HORIZON_S

    def add(self, spo2: float, pulse: float, seconds: int) -> None:
        """Seconds that were missed become a straight line."""
        pairs = self.pairs
        pairs[seconds:] = pairs[:-seconds]
        if seconds == 1:
            pairs[0] = spo2, pulse
        else:
            pairs[:seconds] = np.linspace((spo2, pulse), pairs[seconds], seconds, endpoint=False)
        self.unlearnt_s += seconds
        if self.unlearnt_s >= BATCH_S:
            self._learn()

    def summary(self) -> tuple[list[float], float, float]:
        """The windows, the mean SpO2 that they are measured from, and the rhythm's forecast."""
        means = _WINDOWS.dot(self.pairs[:SPAN_S].ravel())
        windows = means.tolist()
        return windows, windows.pop(), float(self.weights.dot(means))

    def _learn(self) -> None:
        self.unlearnt_s = 0
        rows = sliding_window_view(self.pairs[HORIZON_S:].ravel(), 2 * SPAN_S)[::2].copy() @ _WINDOWS.T
        rows[:, -1] = self.pairs[:BATCH_S, 0] - rows[:, -1]
        self.moments += (rows.T @ rows - BATCH_S * self.moments) / MEMORY_S
        penalty = (PENALTY_SHARE * self.moments[0, 0] + LEAST_PENALTY) * np.eye(_INPUTS)
        self.weights[:-1] = np.linalg.solve(self.moments[:-1, :-1] + penalty, self.moments[:-1, -1])
