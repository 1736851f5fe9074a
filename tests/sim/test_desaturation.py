import numpy as np
import pytest

from sim.desaturation import count_dips

CALM = [92] * 200


@pytest.mark.parametrize(
    ("levels", "at_3", "at_4"),
    [
        ([], 0, 0),
        (CALM, 0, 0),
        ((CALM + [88] * 15) * 3 + CALM, 3, 3),
        (CALM + [89] * 15 + CALM, 1, 0),
        (CALM + [80] * 9 + CALM, 0, 0),
        (CALM + [84] * 15 + [91] * 3 + [84] * 15 + CALM, 1, 1),
        (CALM + [84] * 900, 1, 1),
        (CALM + [np.nan] * 100 + [84] * 100, 0, 0),
        (CALM + ([94] * 35 + [84] * 25) * 10, 10, 10),
    ],
    ids=["empty", "calm", "three", "shallow", "brief", "broken", "sustained", "after a gap", "periodic"],
)
def test_dips(levels, at_3, at_4):
    assert count_dips(np.array(levels, float), 3) == at_3
    assert count_dips(np.array(levels, float), 4) == at_4
