import numpy as np
import pytest

from benchmarks.ppg import accuracy
from drivers.ppg import UNKNOWN, Ppg, beat_times_s
from safety.signal import LOWEST_QUALITY, PULSE_DISAGREEMENT
from sim.virtual.pleth import Pleth


def reduce(rate_hz=75, seconds=60, nominal_hz=None, **finger):
    pleth, ppg = Pleth(), Ppg(nominal_hz or rate_hz)
    return [ppg.update(pleth.second(rate_hz, **finger)) for _ in range(seconds)]


@pytest.mark.parametrize("rate_hz", [20, 25, 60, 75, 100, 125, 500])
def test_the_features_do_not_depend_on_the_rate(rate_hz):
    features = reduce(rate_hz, pulse_bpm=80, breaths_per_min=22, amplitude=0.3, variation_ms=30)[-1]
    assert features.amplitude == pytest.approx(0.3, abs=0.04)
    assert features.quality > 0.8
    assert features.beat_interval_ms == pytest.approx(750, abs=25)
    assert 15 < features.beat_variation_ms < 60
    assert features.breaths_per_min == pytest.approx(22, abs=1)


@pytest.mark.parametrize(
    "case",
    [
        {"pulse_bpm": 30},
        {"pulse_bpm": 45},
        {"pulse_bpm": 140, "variation_ms": 10},
        {"pulse_bpm": 200, "variation_ms": 5},
        {"pulse_bpm": 70, "variation_ms": 250},
        {"pulse_bpm": 120, "variation_ms": 150},
        {"pulse_bpm": 75, "amplitude": 0.02},
        {"pulse_bpm": 75, "rate_hz": 71, "nominal_hz": 75},
        {"pulse_bpm": 75, "rate_hz": 79, "nominal_hz": 75},
    ],
    ids=str,
)
def test_an_honest_waveform_is_never_marked_bad(case):
    seconds = reduce(seconds=300, **case)
    assert seconds[0] == UNKNOWN
    for features in seconds[10:]:
        assert features.quality >= LOWEST_QUALITY
    pulses = [60_000 / features.beat_interval_ms for features in seconds if features.beat_interval_ms]
    assert len(pulses) > (50 if case.get("variation_ms", 0) > 100 else 280)
    assert pulses == pytest.approx([case["pulse_bpm"]] * len(pulses), rel=PULSE_DISAGREEMENT)


@pytest.mark.parametrize("height", [0.25, 0.7])
def test_bigeminy_is_a_good_signal_with_no_interval_to_contradict_the_oximeter(height):
    age_s = np.arange(75 * 30) / 75 % 1.4
    wave = np.exp(-(((age_s - 0.3) / 0.1) ** 2)) + height * np.exp(-(((age_s - 0.8) / 0.1) ** 2))
    features = Ppg(75).update(0.2 + 0.6 * wave)
    assert features.quality > LOWEST_QUALITY
    assert features.beat_interval_ms is None


def test_noise_has_a_low_quality_and_no_beats():
    ppg = Ppg(75)
    for second in np.random.default_rng(0).random((60, 75)):
        features = ppg.update(second)
        assert features.beat_interval_ms is features.breaths_per_min is None
    assert features.quality < LOWEST_QUALITY


@pytest.mark.parametrize(("pulsed_s", "level", "quality"), [(0, 0.5, None), (20, 0.5, 0), (20, 0, None)])
def test_a_flat_line_is_bad_only_if_it_pulsed_before_and_is_not_zero(pulsed_s, level, quality):
    pleth, ppg = Pleth(), Ppg(75)
    for _ in range(pulsed_s):
        ppg.update(pleth.second(75, 70))
    assert [ppg.update(np.full(75, level)) for _ in range(15)][-1].quality == quality


def test_a_waveform_without_breathing_reports_no_rate():
    wave = 0.5 + 0.3 * np.sin(2 * np.pi * 1.2 * np.arange(75 * 300) / 75)
    ppg = Ppg(75)
    seconds = [
        ppg.update(second)
        for second in (wave + np.random.default_rng(0).normal(0, 0.01, len(wave))).reshape(-1, 75)
    ]
    assert np.mean([features.breaths_per_min is not None for features in seconds]) < 0.25


def test_beat_times_of_a_whole_recording():
    times_s = beat_times_s(np.sin(2 * np.pi * 1.25 * np.arange(2503) / 125), 125)
    assert times_s == pytest.approx(0.8 * np.arange(1, 25), abs=0.005)
    assert len(beat_times_s(np.empty(0), 125)) == 0


def test_on_people_it_was_not_tuned_on(data):
    scores = accuracy(data / "bidmc", range(27, 54))
    assert scores["Breaths, mean error a minute"] <= 2
    assert scores["Breaths reported, % of marked windows"] > 60
    assert scores["Seconds of poor quality, %"] < 1
