"""Journals made by the real controller, recorder and store, faster than real time."""

from contextlib import closing

from controller.journal.reader import open_journal
from controller.journal.settings import JournalSettings
from controller.journal.store import Store
from controller.journal.verify import verify
from controller.journal.writer import Recorder
from controller.step import Controller
from safety.prescription import Prescription
from safety.reading import Reading

PRESCRIPTION = Prescription(target_low=88, target_high=92, prescribed_flow=2.0, min_flow=0.5, max_flow=5.0)
NEW_YEAR_UNIX_S = 1_798_761_600  # 2027, UTC


def steady(second, spo2=90, **fields):
    return Reading(float(second), spo2, 70 + second % 2, **fields)


def live(levels, unix_s=NEW_YEAR_UNIX_S, events=None, prescription=PRESCRIPTION, metered=True):
    """One start of the service: an entry for each SpO2. `events` holds the arguments of `apply` by second."""
    controller, recorder, entries = Controller(prescription, forecast=False), Recorder(), []
    for second, spo2 in enumerate(levels):
        if second in (events or {}):
            recorder.apply(controller, *events[second])
        reading = steady(second, spo2, flow=controller.flow if metered else None)
        entries.append(recorder.step(controller, reading, unix_s + second))
    return entries


def store(path, entries, clock_set=True, **settings):
    with closing(Store(JournalSettings(path=path, **settings))) as opened:
        opened.prepare()
        opened.append([entry._replace(clock_set=clock_set) for entry in entries])
    return path


def seconds_in(path):
    with open_journal(path) as journal:
        return [second for span in journal.spans for second in journal.seconds(span)]


def verified(path):
    with open_journal(path) as journal:
        return verify(journal, journal.spans)
