import json
import re
import stat
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from oxyloop.cli import EXTRAS
from oxyloop.html.chart import GREY
from oxyloop.replay import Setup, replay_one
from sim.emulators.wired import Wired
from sim.recordings.patient import UNMOVED, RecordedPatient
from sim.recordings.read import read_folder, read_recording
from sim.replay import replay
from tests.oxyloop.drawings import paths, points
from tests.sim.recordings.support import SPO2, recording, table, write_bidmc

NIGHT = table("time,spo2,pulse", "{when},{spo2},{pulse}")


@pytest.fixture
def night(tmp_path):
    (tmp_path / "night.csv").write_text(NIGHT)
    return "night.csv"


def assert_brought_into_band(record, prescription):
    closed_loop, fixed_flow = replay(record, prescription)
    assert fixed_flow.sao2[-120:].mean() < 87
    assert 88 <= closed_loop.sao2[-120:].mean() <= 92
    assert closed_loop.sao2[-120:].min() >= 87


def test_a_low_record_is_brought_into_the_band_and_a_high_one_weaned(tmp_path, prescription):
    assert_brought_into_band(read_recording(write_bidmc(tmp_path, 1, 84)[0]), prescription)
    high = read_recording(write_bidmc(tmp_path, 2, 97)[1])
    assert replay(high, prescription).closed_loop.flow[-1] == prescription.min_flow


def test_the_recorded_waveform_reaches_the_driver(tmp_path):
    wired = Wired(RecordedPatient(read_recording(write_bidmc(tmp_path, 1, 90, seconds=30)[0]), 2))
    readings = [wired.step(2).reading for _ in range(30)]
    assert readings[-1].beat_interval_ms == pytest.approx(1000 / 1.2, rel=0.02)


def test_an_oximeter_that_reads_high_is_allowed_for(prescription):
    closed_loop, fixed_flow = replay(
        recording([89] * 400), replace(prescription, spo2_offset=3), forecast=False
    )
    assert fixed_flow.sao2[-1] == 86
    assert 87.5 <= closed_loop.sao2[-1] <= 92


def test_all_real_bidmc_records(data, prescription):
    low, high = [], []
    for record in read_folder(data / "bidmc"):
        if record.name in ("bidmc32", "bidmc49"):
            assert_brought_into_band(record, prescription)
            low.append(record)
            continue
        trace = replay(record, prescription).closed_loop
        assert np.isfinite(trace.spo2).sum() > 0.8 * np.isfinite(record.spo2).sum(), record.name
        if abs(np.nanmean(record.spo2) - 98) <= 1:
            assert trace.flow[-1] == prescription.min_flow, record.name
            high.append(record)
    assert len(low) == 2
    assert len(high) > 10


def test_it_prints_a_comparison_and_writes_one_page(cli, tmp_path):
    printed = cli("replay", write_bidmc(tmp_path, 1, 84)[2]).stdout
    chart = tmp_path / "oxyloop-replay-bidmc_01_Signals.html"
    page = chart.read_text()
    for text in (printed, page):
        assert "recorded trace is fact" in text
        assert "closed-loop trace is a simulation" in text
        assert "with PPG" in text
    for shown in ("Target 88", "30 s forecast", "Commanded", "Automatic"):
        assert shown in page
    assert not re.search(r"https?:|<script|src=", page)
    assert not chart.stat().st_mode & stat.S_IRWXO


def test_a_long_recording_is_drawn_as_ranges_that_keep_its_lowest_second():
    spo2 = np.full(4000, 90.0)
    spo2[2001], spo2[3000:3200] = 72, np.nan
    charts = replay_one(recording(spo2), Setup(None, {}, UNMOVED, True, None, False)).charts
    overview, _, close_up, _ = re.findall("<figure>.*?</figure>", charts, re.S)
    assert "mean and range of each 15 s" in overview
    (ranges, means), (seconds,) = paths(overview, GREY), paths(close_up, GREY)
    assert ranges.count("M") == means.count("M") == 2
    assert np.ptp(points(ranges)[:, 1]) == np.ptp(points(seconds)[:, 1])
    assert np.ptp(points(means)[:, 1]) == pytest.approx(np.ptp(points(seconds)[:, 1]) / 15, abs=0.2)


def test_shadow_decides_but_changes_nothing(cli, night):
    result = json.loads(
        cli("replay", night, "--json", "--shadow", "--target-low", 94, "--target-high", 98).stdout
    )
    for run in ("recorded", "fixed_flow", "closed_loop"):
        assert (result[run]["mean_spo2"], result[run]["min_spo2"]) == pytest.approx((np.nanmean(SPO2), 90))
        assert result[run]["in_band_percent"] == pytest.approx(100 * (SPO2 >= 94).sum() / 104)
    assert result["closed_loop"]["max_flow_lpm"] > 2


def test_moving_it_down_leaves_the_recorded_figures_alone(cli, night, tmp_path):
    lines = (
        "[prescription]",
        "target_low=90",
        "target_high=94",
        "prescribed_flow=1",
        "min_flow=1",
        "max_flow=3",
    )
    (tmp_path / "config.toml").write_text("\n".join(("bench=true", *lines)))
    result = json.loads(cli("replay", night, "--json", "--move-to", 86, "--config", "config.toml").stdout)
    assert result["recorded"]["mean_spo2"] == pytest.approx(np.nanmean(SPO2))
    assert result["fixed_flow"]["mean_spo2"] == pytest.approx(86, abs=1)
    assert (result["fixed_flow"]["mean_flow_lpm"], result["closed_loop"]["max_flow_lpm"]) == (1, 3)


def test_a_bad_file_does_not_stop_a_folder(cli, tmp_path):
    for name, text in (("<b>one.csv", NIGHT), ("two.csv", "time,spo2\n0,80\n"), ("list.csv", "eggs,milk\n")):
        (tmp_path / name).write_text(text)
    run = cli("replay", ".", "--json", "--out", "all.html")
    result = json.loads(run.stdout)
    assert [each["name"] for each in result["recordings"]] == ["<b>one.csv", "two.csv"]
    assert result["recorded"]["mean_spo2"] == pytest.approx(np.nanmean([*SPO2, 80]))
    assert "list.csv: there is no SpO2" in result["skipped"][0]
    assert "list.csv" in run.stderr
    assert "&lt;b&gt;one.csv" in (tmp_path / "all.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "cannot read absent.csv"),
        (["night.csv", "--out", "night.csv"], ".html"),
        (["night.csv", "--min-flow", "0"], "min_flow"),
        (["night.csv", "--gain", "nan"], "from 0 to 1"),
        (["night.csv", "--shadow", "--move-to", "90"], "unchanged"),
    ],
)
def test_bad_input_is_named_and_loses_nothing(cli, night, tmp_path, arguments, cause):
    assert cause in cli("replay", *arguments, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == [NIGHT]


def without_extras(folder, *arguments):
    absent = dict.fromkeys(module for modules in EXTRAS.values() for module in modules)
    script = f"import sys; sys.modules.update({absent}); from oxyloop.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_missing_extra_is_named_with_the_command_that_adds_it(tmp_path):
    run = without_extras(tmp_path, "replay", write_bidmc(tmp_path, 1, 90, seconds=5)[0])
    assert run.returncode == 2
    assert run.stderr.endswith("-m pip install 'oxyloop[lab]'\n")


def test_the_demo_needs_no_extra_and_beats_a_fixed_flow(tmp_path):
    result = json.loads(without_extras(tmp_path, "demo", "--json").stdout)
    assert result["closed_loop"]["in_band_percent"] > result["fixed_flow"]["in_band_percent"]
    assert result["closed_loop"]["min_spo2"] > result["fixed_flow"]["min_spo2"]
    page = (tmp_path / result["chart"]).read_text()
    assert "Fallback" in page
    assert "There is no oxygen reading." in page
