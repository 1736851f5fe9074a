from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from drivers.ppg import beat_times_s
from oxyloop.studies.early_warning import study as method
from oxyloop.studies.early_warning.records import Record, gather
from oxyloop.studies.early_warning.variability import FEATURES, SCALES, by_hour, by_window, variability
from oxyloop.studies.harness.sources import Source
from safety.errors import InputError
from sim.recordings.read import read_folder
from sim.recordings.recording import Recording
from tests.controller.journal.support import NEW_YEAR_UNIX_S, live, store


def test_features_agree_with_neurokit_on_bidmc(data):
    import neurokit2 as nk

    ratios = []
    for recording in read_folder(data / "bidmc"):
        beats_s = beat_times_s(recording.ppg, recording.waveform_hz)
        beats_s = beats_s[beats_s < 300]
        intervals_ms = 1000 * np.diff(beats_s)
        ours = dict(zip(FEATURES, variability(intervals_ms, beats_s[1:]), strict=True))
        given = {"RRI": intervals_ms, "RRI_Time": beats_s[1:]}
        time = nk.hrv_time(given).iloc[0]
        assert list(ours.values())[:4] == pytest.approx(
            time[["HRV_MeanNN", "HRV_SDNN", "HRV_RMSSD", "HRV_pNN50"]].tolist()
        )
        assert ours["SD1"] == pytest.approx(time["HRV_SDSD"] / np.sqrt(2))
        tolerance = 0.2 * intervals_ms.std(ddof=1)
        entropies = nk.entropy_multiscale(intervals_ms, scale=list(SCALES), dimension=2, tolerance=tolerance)[
            1
        ]["Value"]
        assert list(ours.values())[-len(SCALES) :] == pytest.approx(entropies, abs=0.005)
        bands = nk.hrv_frequency(given, normalize=False, interpolation_rate=4).iloc[0]
        # At these lengths NeuroKit2's rounding leaves out the last of the three segments.
        if len(nk.intervals_process(*given.values(), interpolate=True, interpolation_rate=4)[0]) % 4 != 2:
            ratios.append([ours["LF power"] / bands["HRV_LF"], ours["HF power"] / bands["HRV_HF"]])
    errors = np.abs(np.array(ratios) - 1)
    assert len(errors) > 30
    assert errors.max() < 0.1
    assert (np.median(errors, axis=0) < 0.02).all()
    poincare = nk.hrv_nonlinear(given).iloc[0]
    assert [ours["SD1"], ours["SD2"]] == pytest.approx([poincare["HRV_SD1"], poincare["HRV_SD2"]])


def test_a_breathing_sway_is_high_frequency_power_and_a_missed_beat_is_dropped():
    even_s = np.arange(0, 600, 0.8)
    beats_s = np.cumsum(0.8 + 0.04 * np.sin(2 * np.pi * 0.25 * even_s))
    first, second = (dict(zip(FEATURES, row, strict=True)) for row in by_window(np.delete(beats_s, 500), 600))
    assert first["HF power"] == pytest.approx(40**2 / 2, rel=0.05)
    assert first["LF power"] < 5
    assert first["SD2"] ** 2 + first["SD1"] ** 2 == pytest.approx(2 * first["SDNN"] ** 2, rel=0.02)
    assert second["SDNN"] == pytest.approx(first["SDNN"], rel=0.02)
    assert np.isnan(by_window(beats_s[:200], 300)).all()


def test_an_hours_statistics_are_of_the_eight_before_it_and_nothing_later():
    from scipy import stats

    values = np.random.default_rng(0).gamma(2, size=12 * 12)
    table, span = by_hour(values[:, None]), values[24:120]
    assert np.isnan(table[:7]).all()
    assert table[9] == pytest.approx(
        [
            span.mean(),
            np.median(span),
            span.min(),
            span.max(),
            span.var(),
            stats.skew(span),
            stats.kurtosis(span),
        ]
    )


def test_alerts_are_counted_daily_and_only_near_ones_are_true():
    windows = np.ones((12 * 200, len(FEATURES)))
    hours = method.tabulate(0, Record("ann", windows, windows[:, 0], np.zeros(200, bool), [180.0], []))
    assert (hours.hour[0], hours.hour[-1]) == (8, 179)  # nothing from the event on
    counted = method.count_alerts(hours, ((hours.hour >= 20) & (hours.hour < 50)) | (hours.hour >= 150))
    assert counted["False alerts a patient-month"].value == pytest.approx(2 / 100 * 730)
    assert (counted["Events"], counted["Events warned of"].value, counted["Median notice, h"]) == (1, 1, 30)
    assert counted["By chance"].value == 1
    early = method.count_alerts(hours, hours.hour == 20)  # within 72 h of hours 80 to 91, of 80 to 107
    assert (early["Events warned of"].value, early["By chance"].value) == (0, pytest.approx(12 / 28))


def recording(hours=8):
    seconds = 3600 * hours
    pulse = 80 + np.random.default_rng(0).integers(3, size=seconds).astype(float)
    flow = np.where(np.arange(seconds) < 5 * 3600, 1.0, 3.0)
    start = datetime(2025, 3, 14, 8)
    return Path("Ann.csv"), Recording("Ann", "Ann", np.full(seconds, 90.0), pulse, flow, start=start)


@pytest.mark.parametrize(
    "text",
    [
        "recording,hours\nann,25.5",
        "File;Event time\nANN.db;2025-03-15 09:30",
        "patient,time\nAnn,15/03/2025 9:30 AM",
    ],
)
def test_a_recording_and_its_events_become_a_record(tmp_path, text):
    (events := tmp_path / "events.csv").write_text(text)
    (clinical := tmp_path / "clinical.csv").write_text(
        "sex,recording,age,notes\nm,ann,71,seen\nf,bob,60,seen"
    )
    (record,), names, *_ = gather([recording()], events, clinical)
    assert (record.events_h, record.clinical, names) == ([25.5], [71, 1], ["age", "sex: m"])
    assert record.windows[:, 0] == pytest.approx(60000 / 81, rel=0.01)
    assert record.need_rising.tolist() == [False] * 7 + [True]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("bob,2025-03-15 09:30", "'bob' is none of the recordings"),
        ("ann,03/04/2025 09:30", "not one certain date"),
        ("ann,2024-03-15 09:30", "before Ann starts"),
    ],
)
def test_doubtful_events_are_refused(tmp_path, row, cause):
    (events := tmp_path / "events.csv").write_text("recording,time\n" + row)
    with pytest.raises(InputError, match=cause):
        gather([recording(1)], events, None)


def test_simulated_flares_are_labelled_so_and_raise_the_plain_alarm(study):
    found = study("early-warning", "--patients", 10, "--days", 6)
    assert all("simulated" in found["tables"][name]["title"] for name in ("auroc", "alerts"))
    alarm = found["auroc"]["Rising-need alarm"]
    assert alarm["6 h"]["value"] > max(0.75, alarm["36 h"]["value"])
    assert "With flow" in found["auroc"]  # it has no clinical columns
    assert found["alerts"]["Rising-need alarm"]["Events"] == 6


def read(path, by_folder=None):
    return Source([path], None, by_folder).with_files(lambda _: None)


@pytest.mark.parametrize("variation_ms", [None, 40])
def test_a_journal_is_read_with_its_own_clock_flow_and_beat_variation(tmp_path, variation_ms):
    entries = [
        each._replace(reading=each.reading._replace(beat_variation_ms=variation_ms))
        for each in live([90] * 600)
    ]
    store(tmp_path / "ann.db", entries)
    event = datetime.fromtimestamp(NEW_YEAR_UNIX_S + 7200, UTC)
    (events := tmp_path / "events.csv").write_text(f"journal,time\nann.db,{event.isoformat()}")
    (record,) = gather(read(tmp_path / "ann.db"), events, None).records
    assert record.events_h == pytest.approx([2], abs=0.001)
    assert np.isfinite(record.windows[0, 0])
    assert 0.5 <= record.flow_lpm[0] <= 5
    rmssd_ms = record.windows[:, FEATURES.index("RMSSD")]
    assert rmssd_ms == pytest.approx(40) if variation_ms else (rmssd_ms < 15).all()


@pytest.mark.parametrize("row", ["hours\nann,58", "hours\nnight2.csv,10", "time\nann,2025-06-16 08:00"])
def test_a_persons_nights_share_their_events_and_the_alarms_memory(tmp_path, row):
    (folder := tmp_path / "ann").mkdir()
    for night, flow in enumerate((1, 1, 3)):
        times = (datetime(2025, 6, 13 + night, 22) + timedelta(seconds=s) for s in range(0, 9 * 3600, 10))
        lines = "".join(f"{time},90,80,{flow}\n" for time in times)
        (folder / f"night{night}.csv").write_text("time,spo2,pulse,flow\n" + lines)
    (events := tmp_path / "events.csv").write_text("patient," + row)
    (record,) = gather(read(folder, by_folder=True), events, None).records
    assert record.events_h == [58]
    hours = method.tabulate(0, record)
    assert not hours.quiet.any()  # not even on the first night
    assert hours.hour[hours.need_rising][0] == 48 + 3


def test_an_event_whose_name_fits_two_people_is_refused(tmp_path):
    for site in ("north", "south"):
        (folder := tmp_path / "all" / site / "ann").mkdir(parents=True)
        (folder / "night.csv").write_text("time_s,spo2\n0,90\n1,91\n")
    (events := tmp_path / "events.csv").write_text("patient,hours\nann,5")
    with pytest.raises(InputError, match="'ann' is more than one"):
        gather(read(tmp_path / "all", by_folder=True), events, None)
