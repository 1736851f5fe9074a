"""The waveform's reduction: its cost, alone and through bytes, and its accuracy on BIDMC.

The accuracy needs BIDMC in $OXYLOOP_DATA/bidmc. The constants were chosen on records 1 to 26. Records 27 to
53 are other people, and gave only the rule that withholds the interval of premature beats.
"""

import os
import time
from pathlib import Path

import numpy as np

from drivers.breathing import SPAN_S
from drivers.ppg import CLEAR_QUALITY, Ppg
from oxyloop.terminal import print_table
from safety.reading import Reading
from safety.signal import PULSE_DISAGREEMENT
from sim.emulators.oximeters import OXIMETERS
from sim.emulators.wired import Wired
from sim.recordings.patient import RecordedPatient
from sim.recordings.read import read_recording
from sim.virtual.pleth import Pleth
from sim.world import Moment

SECONDS = 7200
GROUPS = {"1-26 (tuned on)": range(1, 27), "27-53 (unseen)": range(27, 54)}
MARK_HZ = 125
ANNOTATORS_AGREE_PER_MIN = 2


class Canned:
    """A patient who costs nothing."""

    def __init__(self, rate_hz):
        pleth = Pleth()
        self.seconds = [pleth.second(rate_hz, 75) for _ in range(SECONDS)]
        self._now_s = -1

    def step(self, flow_lpm):
        self._now_s += 1
        return Moment(90.0, Reading(self._now_s, 90, 75))

    def pleth(self, rate_hz):
        return self.seconds[self._now_s]


def microseconds_each(call, arguments):
    start_s = time.process_time()
    for argument in arguments:
        call(argument)
    return f"{(time.process_time() - start_s) / len(arguments) * 1e6:.0f}"


def cost(name):
    rate_hz = OXIMETERS[name]().rate_hz
    patient = Canned(rate_hz)
    flows = [2 + second % 10 / 10 for second in range(SECONDS)]
    alone = microseconds_each(Ppg(rate_hz).update, patient.seconds)
    return name, str(rate_hz), alone, microseconds_each(Wired(patient, name).step, flows)


def marked_rate(marks_s, end_s):
    """The two annotators' mean over the estimate's own span, or NaN where they disagree."""
    spans = [marks[(marks >= end_s - SPAN_S) & (marks <= end_s)] for marks in marks_s.T]
    rates = [60 * (len(span) - 1) / np.ptp(span) if len(span) > 2 else np.nan for span in spans]
    return np.mean(rates) if np.ptp(rates) <= ANNOTATORS_AGREE_PER_MIN else np.nan


def replayed(folder, record, oximeter="nonin2"):
    """For each second: quality, the pulse by the waveform and as recorded, and breaths likewise."""
    recording = read_recording(folder / f"bidmc{record:02}.hea")
    breaths = next(folder.rglob(f"bidmc_{record:02}_Breaths.csv"))
    marks_s = np.genfromtxt(breaths, delimiter=",", skip_header=1) / MARK_HZ
    patient = Wired(RecordedPatient(recording, 2.0), oximeter)
    rows = []
    for second in range(len(recording)):
        now = patient.step(2.0).reading
        marked = marked_rate(marks_s, second + 1) if second > SPAN_S + 3 and second % 5 == 4 else None
        pulse = now.beat_interval_ms and 60_000 / now.beat_interval_ms
        rows.append((now.ppg_quality, pulse, now.pulse, now.breaths_per_min, marked))
    return np.array(rows, float)


def accuracy(folder, records, oximeter="nonin2"):
    seconds = np.concatenate([replayed(folder, record, oximeter) for record in records])
    quality, pulse, recorded_pulse, breaths, marked = seconds.T
    return {
        "Seconds of poor quality, %": 100 * np.mean(quality < CLEAR_QUALITY),
        "Seconds that contradict the pulse, %": 100
        * np.mean(abs(pulse - recorded_pulse) > PULSE_DISAGREEMENT * recorded_pulse),
        "Seconds with a beat interval, %": 100 * np.isfinite(pulse).mean(),
        "Pulse, mean error a minute": np.nanmean(abs(pulse - recorded_pulse)),
        "Breaths, mean error a minute": np.nanmean(abs(breaths - marked)),
        "Breaths reported, % of marked windows": 100 * np.isfinite(breaths[np.isfinite(marked)]).mean(),
    }


def main():
    header = ("CPU for a second of signal", "Hz", "Reduction, µs", "With emulators and drivers, µs")
    print_table(header, map(cost, OXIMETERS))
    folder = Path(os.environ.get("OXYLOOP_DATA", "")) / "bidmc"
    if not folder.is_dir():
        print("No accuracy: OXYLOOP_DATA does not name a folder with bidmc in it.")
        return
    scores = [accuracy(folder, records) for records in GROUPS.values()]
    rows = [(name, *(f"{score[name]:.2f}" for score in scores)) for name in scores[0]]
    print_table(("BIDMC through Nonin format 2", *GROUPS), rows)


if __name__ == "__main__":
    main()
