"""The service's own journal, as a recording."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from controller.journal.reader import open_journal
from safety.errors import InputError
from sim.journal import bounds, load
from sim.recordings.recording import DAY_S, MAX_DAYS, Recording, Samples, assemble


def read_journal(path: Path) -> Recording:
    with open_journal(path) as journal:
        start_unix_s, end_unix_s = bounds(journal.spans)
        if end_unix_s - start_unix_s > MAX_DAYS * DAY_S:
            raise InputError(f"it spans over {MAX_DAYS} days: take a part with `oxyloop export --from --to`")
        log = load(journal, start_unix_s, end_unix_s)
    prescriptions = [span.prescription for span in log.spans]
    notes = []
    if len(set(prescriptions)) > 1:
        notes.append("The prescription changed in this journal. The last one is used.")
    if not all(span.clock_set for span in log.spans):
        notes.append("The clock was not always set, so some of its times may be wrong.")
    spo2, pulse, flow = (Samples.at_rate(values, 1) for values in (log.spo2, log.pulse, log.flow))
    return replace(
        assemble(path, spo2, pulse, flow, notes),
        start=datetime.fromtimestamp(start_unix_s),
        prescription=replace(prescriptions[-1], spo2_offset=0.0),  # it is already taken off
    )
