from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from safety.errors import InputError
from sim.recordings.read import read_recording
from sim.recordings.recording import MAX_TEXT_MIB, Choices, DateOrder
from tests.sim.recordings.support import PULSE, SPO2, START, table

PLAIN = table("time,spo2,pulse", "{when:%Y-%m-%d %H:%M:%S},{spo2},{pulse}")
LAYOUTS = {
    "plain": PLAIN,
    "contec": table("DATE,TIME,SPO2,PULSE", "{when:%Y-%m-%d, %H:%M:%S}, {spo2}, {pulse}", 1, (127, 255)),
    "emay": table("Date,Time,SpO2(%),PR(bpm)", "{when:%m/%d/%Y,%I:%M:%S %p},{spo2},{pulse}"),
    "a column for each part of the time": table(
        "year,month,day,hour,minute,second,pulse,spo2", "{when:%Y,%-m,%-d,%-H,%-M,%-S},{pulse},{spo2}"
    ),
    "viatom": table(
        "Time,Oxygen Level,Pulse Rate,Motion,O2 Reminder,PR Reminder",
        "{when:%H:%M:%S %b %d %Y},{spo2},{pulse},0,0,0",
        4,
        ("--", "--"),
    ),
    "o2 insight": table(
        "Time,SpO2(%),Pulse Rate(bpm),Motion,SpO2 Reminder,PR Reminder,",
        '"{when:%I:%M:%S%p %b %d, %Y}",{spo2},{pulse},0,0,0,',
        2,
        (255, 65535),
    ),
}
HABITS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";").replace("; 2026", ", 2026"),
    "tabs": lambda text: text.replace(",", "\t").replace("\t 2026", ", 2026"),
    "upper case": str.upper,
    "lower case": str.lower,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n"),
    "title": lambda text: "SpO2 report, pulse oximeter, time of night\nLowest SpO2,90\n\n" + text,
    "summary": lambda text: "Start time,Mean SpO2,Mean pulse\n23:59:00,93,67\n\n" + text,
    "units and totals": lambda text: text.replace("\n", "\n,%,bpm\n", 1) + "Mean,93,67\n",
    "newest first": lambda text: "\n".join([text.split("\n")[0], *text.split("\n")[:0:-1]]),
}


@pytest.fixture
def read(tmp_path):
    def read(text, **choices):
        path = tmp_path / "night.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_recording(path, Choices(**choices))

    return read


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_alike_however_it_was_saved(read, layout, habit):
    recording = read(HABITS[habit](LAYOUTS[layout]))
    assert_array_equal(recording.spo2, SPO2)
    assert_array_equal(recording.pulse, PULSE)
    assert recording.start == START


@pytest.mark.parametrize(
    ("title", "time"),
    [
        ("time", "{when:%H:%M:%S}"),
        ("time", "{when:%I:%M:%S %p}"),
        ("", "{when:%H:%M:%S}.250"),
        ("Timestamp", "{when:%Y-%m-%dT%H:%M:%S}Z"),
        ("time", "{when:%Y%m%d %H:%M:%S}-05:00"),
        ("Date", "{when:%d.%m.%y %H:%M:%S}"),
        ("time", "{when:%a %d %b %Y %H:%M:%S}"),
        ("Time [s]", "{s}"),
        ("elapsed_ms", "{s}000"),
        ("t", "1771000{s:03}"),
        ("timestamp", "1771000{s:03}000"),
        ("timestamp", "1771000{s:03}000000000"),
        ("time", "{when:%H:%M:%S} UTC"),
        ("time", "{when:%H%M%S}"),
        ("time", "{when:%Y%m%d%H%M%S}"),
        ("Hour,Min,Second", "{when:%H,%M,%S}"),
    ],
)
def test_times_in_any_form(read, title, time):
    assert_array_equal(read(table(f"{title},SpO₂", time + ",{spo2}")).spo2, SPO2)


@pytest.mark.parametrize(
    "times",
    [
        ("2026-10-25 01:59:58", "2026-10-25 01:59:59", "2026-10-25 01:00:00", "2026-10-25 01:00:01"),
        (
            "2026-03-29T00:59:58+00:00",
            "2026-03-29T00:59:59Z",
            "2026-03-29T02:00:00+01",
            "2026-03-29T02:00:01+01",
        ),
        ("2026-02-13 23:59:58", "2026-02-13 23:59:59", "2026-02-13 00:00:00", "2026-02-13 00:00:01"),
        ("12:59:58", "12:59:59", "1:00:00", "1:00:01"),
        ("59:58.0", "59:59.0", "00:00.0", "00:01.0"),
        ("46066.999977", "46066.999988", "46067", "46067.000012"),
        ("998", "999", "1,000", "1.001"),
    ],
    ids=["summer time", "zones", "stuck date", "12 hours", "minutes", "spreadsheet", "thousands"],
)
def test_the_clock_may_jump_while_time_runs_on(read, times):
    rows = "".join(f"{time};{90 + place}\n" for place, time in enumerate(times))
    assert read("time;spo2\n" + rows).spo2.tolist() == [90, 91, 92, 93]


def test_decimal_commas_units_and_flow(read):
    recording = read("Time;SpO2 %;Heart rate;O2 flow L/min\n0;91,5 %;60;1,5\n1;92;65,535;2 L/min\n")
    assert recording.spo2.tolist() == [91.5, 92]
    assert_array_equal(recording.pulse, [60, np.nan])
    assert recording.flow.tolist() == [1.5, 2]


def test_a_typographic_minus(read):
    assert read("time,spo2\n\N{MINUS SIGN}1,90\n0,91\n").spo2.tolist() == [90, 91]


def test_missing_rows_are_a_gap_but_one_late_sample_is_not(read):
    spo2 = read("time,spo2\n0,90\n2,91\n4,92\n8,93\n10,94\n20,95\n").spo2
    assert_array_equal(spo2, [90, 90, 91, 91, *[92] * 4, 93, 93, 94, 94, *[np.nan] * 8, 95, 95])


def test_a_count_with_a_gap_is_not_taken_for_a_clock(read):
    assert len(read("time,spo2\n" + "".join(f"{s},90\n" for s in (*range(50), *range(100, 150)))).spo2) == 150


def test_fast_or_jittery_sampling_gives_one_value_a_second(read):
    assert read("time,spo2\n" + "".join(f"{i / 25},{90 + i // 25}\n" for i in range(75))).spo2.tolist() == [
        90,
        91,
        92,
    ]
    assert read("time,spo2\n0.02,90\n0.98,91\n2.03,92\n2.97,93\n").spo2.tolist() == [90, 91, 92, 93]


def test_what_was_assumed_is_said(read):
    recording = read("time,spo2,flow\n1,0.91,-3\n0,0.9,-2\n2,about 0.9,-1\n3,0.93,4\nlater,0.9,1\n")
    assert_array_equal(recording.spo2, [90, 91, np.nan, 93])
    assert np.isnan(recording.flow).all()
    for remark in ("fraction", "sorted", "line 4", "line 6", "taken for seconds", "breathing"):
        assert remark in " ".join(recording.notes)


def test_rows_that_share_a_time_are_not_dropped_in_silence(read):
    recording = read("time,spo2\n0,90\n0,97\n1,91\n1,98\n2,92\n")
    assert recording.spo2.tolist() == [97, 98, 92]
    assert "repeats with another SpO2 in 2" in " ".join(recording.notes)


def test_midnight_settles_the_date_order(read):
    start = datetime(2026, 3, 4, 23, 59)
    for order in ("%d/%m/%Y", "%m/%d/%Y"):
        recording = read(table("time,spo2", f"{{when:{order} %H:%M:%S}},{{spo2}}", start=start))
        assert (recording.start, len(recording)) == (start, len(SPO2))


def test_one_ambiguous_date_is_not_guessed(read):
    recording = read("time,spo2\n03/04/2026 10:00:00,90\n03/04/2026 10:00:01,91\n")
    assert recording.start is None
    assert "--date-order" in " ".join(recording.notes)


@pytest.mark.parametrize(
    ("text", "option", "choices", "seconds"),
    [
        ("time,SpO2 1,SpO2 2\n0,90,95\n", "--spo2-column", {"spo2": "spo2 2"}, 1),
        ("time,SpO2 min,SpO2 max\n0,90,95\n", "--spo2-column", {"spo2": "3"}, 1),
        ("time,A (%),B(percent)\n0,90,95\n", "--spo2-column", {"spo2": "b"}, 1),
        ("time,oximetry\n0,95\n", "--spo2-column", {"spo2": "oximetry"}, 1),
        ("time,spo2,pulse 1,pulse 2\n0,95,60,70\n", "--pulse-column", {"pulse": "none"}, 1),
        ("n,spo2\n0,95\n1,95\n", "--time-column", {"time": "n"}, 2),
        ("spo2\n95\n95\n", "--interval", {"interval_s": 4}, 8),
        ("time,spo2\n00:00,95\n00:01,95\n", "--interval", {"interval_s": 60}, 120),
        (
            "time,spo2\n" + "2026-02-13 23:55,95\n" * 60 + "2026-02-13 23:56,95\n",
            "--interval",
            {"interval_s": 1},
            61,
        ),
        ("time,spo2\n0,95\n1,90\n0,91\n1,92\n", "--interval", {"interval_s": 1}, 4),
        ("time,spo2\n0,95\n1000,95\n", "--time-unit", {"time_unit": "ms"}, 2),
        (
            "time,spo2\n1/2/2026 10:00:00,95\n1/2/2026 10:00:01,95\n2/2/2026 10:00:00,95\n",
            "--date-order",
            {"date_order": DateOrder.DMY},
            86401,
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, text, option, choices, seconds):
    with pytest.raises(InputError, match=option):
        read(text)
    recording = read(text, **choices)
    assert (recording.spo2[0], len(recording)) == (95, seconds)


def test_pulse_follows_the_chosen_oximeter(read):
    assert read("time,SpO2 1,SpO2 2,Pulse 1,Pulse 2\n0,90,95,60,70\n", spo2="SpO2 2").pulse.tolist() == [70]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time,spo2\n", "no rows"),
        ("time spo2\n0 95\n", "not separated by commas"),
        ("0,95,60\n1,95,60\n", "no column names"),
        ("time,pulse,SpO2 alarm\n0,60,88\n", "no SpO2"),
        ("time,spo2\n0,127\n1,0\n", "no SpO2"),
        ("time,spo2,pulse\n0,92,5,60\n", "line 2 has 4 values"),
        ('time,spo2\n0,"92\n1,93\n', "line 2 is not valid CSV"),
        ("time,spo2\nnoon,92\n", "time cannot be read in line 2"),
        ("time,spo2\n2000-01-01 10:00:00,92\n2026-01-01 10:00:00,92\n", "over the limit of 100"),
        (PLAIN.encode("utf-16"), "save it as CSV UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_by_name_and_cause(read, text, cause):
    with pytest.raises(InputError, match=rf"night\.csv: .*{cause}"):
        read(text)


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    with path.open("w") as file:
        file.write(PLAIN)
        file.truncate((MAX_TEXT_MIB + 1) << 20)
    with pytest.raises(InputError, match=f"limit of {MAX_TEXT_MIB} MiB"):
        read_recording(path)


@settings(max_examples=150)
@given(
    st.sampled_from(list(LAYOUTS.values())),
    st.integers(0, 300),
    st.integers(0, 40),
    st.text('019,;:./-e"\n P', max_size=6),
)
def test_damage_gives_a_recording_or_a_message(tmp_path_factory, text, at, cut, typed):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text[:at] + typed + text[at + cut : 500])
    with suppress(InputError):
        assert 20 <= np.nanmin(read_recording(path).spo2) <= 100
