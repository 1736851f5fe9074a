from datetime import date, datetime, time

import numpy as np
import pytest
import wfdb
from edfio import Edf, EdfSignal
from edfio import Recording as EdfRecording
from numpy.testing import assert_allclose, assert_array_equal

from safety.errors import InputError
from sim.recordings.read import find_recordings, read_folder, read_recording
from sim.recordings.recording import Choices
from tests.sim.recordings.support import PULSE, SPO2, write_bidmc

WAVE = np.sin(np.arange(120 * 50) / 8)


def write_edf(path, **signals):
    channels = [
        EdfSignal(np.nan_to_num(data), len(data) / 120, label=label) for label, data in signals.items()
    ]
    started = EdfRecording(startdate=date(2026, 2, 13))
    Edf(channels, recording=started, starttime=time(23, 59), annotations=()).write(path)
    return path


def test_a_sleep_study_gives_its_oximeter_and_not_its_eeg_or_breath(tmp_path):
    others = {"EEG O2-Cz": WAVE, "Flow": WAVE + 2, "Pleth": WAVE}
    recording = read_recording(write_edf(tmp_path / "psg.rec", **others, SaO2=SPO2.repeat(16), HR=PULSE[::4]))
    assert_array_equal(recording.spo2, SPO2)
    assert_array_equal(recording.pulse, PULSE)
    assert np.isnan(recording.flow).all()
    assert_allclose(recording.ppg, WAVE, atol=1e-3)
    assert (recording.waveform_hz, recording.start) == (50, datetime(2026, 2, 13, 23, 59))


def test_an_interrupted_edf_keeps_its_gap(tmp_path):
    path = write_edf(tmp_path / "night.edf", SpO2=SPO2)
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D").replace(b"+119\x14", b"+219\x14"))
    assert_array_equal(read_recording(path).spo2, [*SPO2[:119], *[np.nan] * 100, SPO2[119]])


def test_an_edf_cut_short_is_read_as_far_as_it_goes(tmp_path):
    path = write_edf(tmp_path / "night.edf", SpO2=SPO2)
    path.write_bytes(path.read_bytes()[:-3])
    recording = read_recording(path)
    assert_array_equal(recording.spo2, SPO2[:-1])
    assert "truncated" in " ".join(recording.notes)


@pytest.mark.parametrize("signals", [{"EEG O2-Cz": WAVE}, {"SpO2": np.full(120, -1.0)}])
def test_an_edf_without_an_oximeter_says_so(tmp_path, signals):
    with pytest.raises(InputError, match="no SpO2"):
        read_recording(write_edf(tmp_path / "cpap.edf", **signals))


@pytest.mark.parametrize("length", [0, 100, 300, 600, 768])
def test_a_broken_edf_is_refused(tmp_path, length):
    path = write_edf(tmp_path / "night.edf", SpO2=SPO2)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"not a valid EDF|no SpO2"):
        read_recording(path)


def test_a_wfdb_record_by_any_of_its_names(tmp_path):
    signals = np.column_stack([PULSE, SPO2]).repeat(4, axis=0)
    wfdb.wrsamp("ward", 4, ["bpm", "%"], ["HR", "SpO2"], signals, fmt=["16", "16"], write_dir=str(tmp_path))
    for name in ("ward", "ward.hea", "ward.dat"):
        assert_array_equal(read_recording(tmp_path / name).spo2, SPO2)
    (tmp_path / "stay.hea").write_text("stay/2 2 4 960\nward 480\nward 480\n")
    assert_array_equal(read_recording(tmp_path / "stay.hea").spo2, [*SPO2, *SPO2])
    assert [path.name for path in find_recordings(tmp_path)] == ["stay.hea", "ward.hea"]
    (tmp_path / "ward.dat").unlink()
    with pytest.raises(InputError, match=r"ward\.dat"):
        read_recording(tmp_path / "ward.hea")


def test_each_file_of_a_bidmc_record_gives_the_same_recording(tmp_path):
    header, *tables = write_bidmc(tmp_path, 7, 85, seconds=30)
    expected = read_recording(header)
    assert (expected.name, expected.person, expected.spo2[0], expected.pulse[0]) == (
        "bidmc07",
        "bidmc06",
        85,
        71,
    )
    for path in (header.with_stem("bidmc07n"), *tables):
        recording = read_recording(path)
        assert_array_equal(recording.spo2, expected.spo2)
        assert_allclose(recording.ppg, expected.ppg, atol=1e-4)
        assert recording.waveform_hz == 125


def test_a_bidmc_record_with_a_file_missing_or_broken(tmp_path):
    header, numerics, signals = write_bidmc(tmp_path, 19, 97, seconds=30)
    broken = header.with_stem("bidmc19n")
    broken.write_text(broken.read_text().replace("100(0)", "NaN(-32767)"))
    recording = read_recording(header)
    assert (recording.spo2[0], len(recording.ppg)) == (97, 30 * 125 + 1)
    alone = numerics.rename(tmp_path / "elsewhere.csv")
    for path in (header, signals):
        with pytest.raises(InputError, match=numerics.name):
            read_recording(path)
    signals.unlink()
    assert "no PPG" in " ".join(read_recording(alone.rename(numerics)).notes)


def test_a_users_file_is_not_taken_for_the_record_it_is_named_after(tmp_path):
    write_bidmc(tmp_path, 1, 95, seconds=10)
    (tmp_path / "bidmc01.csv").write_text("time,spo2\n0,80\n")
    assert read_recording(tmp_path / "bidmc01.csv").spo2.tolist() == [80]


def test_a_folder_gives_each_recording_once(tmp_path):
    with pytest.raises(InputError, match="holds no recording"):
        find_recordings(tmp_path)
    header, *_ = write_bidmc(tmp_path, 1, 95, seconds=10)
    for name in ("NIGHT.CSV", "._NIGHT.CSV", "README.txt", "photo.jpg"):
        (tmp_path / name).touch()
    assert find_recordings(tmp_path) == [tmp_path / "NIGHT.CSV", header]


@pytest.mark.parametrize(
    ("name", "mean", "lowest", "gap_s"),
    [
        ("contec.csv", 92.54, 82, 40),
        ("emay.csv", 92.54, 82, 40),
        ("o2-insight.csv", 92.54, 82, 40),
        ("viatom.csv", 92.54, 82, 40),
        ("oximetry.EDF", 94.45, 89, 0),
    ],
)
def test_real_exports(data, name, mean, lowest, gap_s):
    spo2 = read_recording(data / "exports" / name).spo2
    assert np.nanmean(spo2) == pytest.approx(mean, abs=0.05)
    assert (np.nanmin(spo2), np.isnan(spo2).sum()) == (lowest, gap_s)


def test_real_bidmc_is_46_people_and_its_two_forms_agree(data):
    recordings = list(read_folder(data / "bidmc"))
    assert (len(recordings), len({recording.person for recording in recordings})) == (53, 46)
    for number in (1, 13, 32, 49):
        as_text = read_recording(data / "bidmc" / "bidmc_csv" / f"bidmc_{number:02}_Numerics.csv")
        assert_array_equal(as_text.spo2, recordings[number - 1].spo2)
        if as_text.ppg is not None:
            assert_allclose(as_text.ppg, recordings[number - 1].ppg, atol=1e-3)


def test_real_hypoxaemia_needs_its_oximeter_named(data):
    folder = data / "induced-hypoxaemia"
    with pytest.raises(InputError, match=r"ambiguous.*--spo2-column"):
        next(read_folder(folder))
    assert [np.nanmin(each.spo2) for each in read_folder(folder, Choices(spo2="SpO2 2"))] == [70, 72, 67, 77]
