"""The product's own forecaster, on the people whom it was not trained on."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from models.forecaster import Forecaster
from oxyloop.studies.harness.splits import Column
from safety.decision import HORIZON_S
from safety.reading import Reading
from sim.recordings.recording import Recording
from sim.world import Array

TRAINED_ON = "bidmc"  # the only set with both waveforms that the shipped model has seen


class Forecasts(NamedTuple):
    person: Column
    spo2: Array
    """What came."""
    forecast: Array
    last: Array


def forecast_unseen(recordings: Iterable[Recording]) -> Forecasts | None:
    held_out, people, rows = Forecaster().manifest.held_out, [], []
    for recording in recordings:
        if recording.name.startswith(TRAINED_ON) and recording.person not in held_out:
            continue
        forecaster, spo2 = Forecaster(), recording.spo2.tolist()
        for second, later in enumerate(spo2[HORIZON_S:]):
            forecast = forecaster.update(Reading(second, spo2[second], float(recording.pulse[second])))
            if forecast and np.isfinite(later + spo2[second]):
                people.append(recording.person)
                rows.append((later, forecast.spo2, spo2[second]))
    return Forecasts(np.array(people), *np.array(rows).T) if rows else None
