import numpy as np
import pytest

from models.forecaster import Forecaster
from oxyloop.studies.harness.explain import shap_values
from oxyloop.studies.spo2.forecasts import forecast_unseen
from oxyloop.studies.spo2.regressors import BOOSTING, FOREST, QUICK_GRIDS, build, search
from oxyloop.studies.spo2.samples import gather, read_table
from safety.errors import InputError
from sim.recordings.read import read_folder
from sim.recordings.recording import Recording


def test_a_split_by_row_rewards_recognising_the_person(study, tmp_path):
    """Each person has a waveform level and an SpO2 of their own, and the two are unrelated."""
    random = np.random.default_rng(0)
    rows = [
        f"{person},{spo2},{person + random.normal(0, 0.05):.3f},{random.random():.3f},80"
        for person, spo2 in enumerate([86, 97, 88, 99, 87, 96, 85, 98])
        for _ in range(200)
    ]
    (tmp_path / "rows.csv").write_text("person,spo2,ppg,resp,pulse\n" + "\n".join(rows))
    found = study("spo2", "--table", "rows.csv", "--quick")
    r2 = {name: row["R²"] for name, row in found["scores"].items()}
    assert r2["Random forest, by row"]["value"] > 0.5 > 0 > r2["Random forest, by person"]["value"]
    assert r2["Persistence"]["value"] == pytest.approx(1)
    assert found["at_90"]["Persistence"]["Share missed"]["value"] == 0
    assert found["scores"]["Product's forecaster, 30 s ahead"]["RMSE"]["value"] < 3
    assert next(iter(found["importance"])) == "PPG"


@pytest.mark.parametrize(("ahead_s", "lag_s"), [(0, 1), (1, 1), (5, 5)])
def test_baselines_never_see_the_answer(ahead_s, lag_s):
    clock, wave = np.arange(60.0), np.arange(240) / 4
    samples = gather([Recording("a", "a", clock, clock, clock, None, wave, wave, waveform_hz=4)], ahead_s)
    assert set(samples.spo2 - samples.features[:, 0]) == {ahead_s}
    assert set(samples.spo2 - samples.last) == {lag_s}
    assert set(samples.last - samples.average) == {4.5}


def test_a_recording_without_waveforms_is_refused():
    with pytest.raises(InputError, match="night has no PPG"):
        gather([Recording("night", "night", *np.ones((3, 60)))], 1)


@pytest.mark.parametrize("name", [BOOSTING, FOREST])
def test_the_search_scores_small_ensembles_as_if_each_were_fitted_and_shap_adds_up(name):
    features = np.random.default_rng(0).random((200, 2))
    truth, rows = 5 * features[:, 0], np.arange(200)
    order = np.random.default_rng(0).permutation(rows[:150])  # as the search shuffles them
    for setting, rmse in search(name, QUICK_GRIDS[name], features, truth, (rows[:150], rows[150:])).items():
        model = build(name, setting).fit(features[order], truth[order])
        assert rmse == pytest.approx(np.sqrt(np.mean((model.predict(features[150:]) - truth[150:]) ** 2)))
    assert np.ptp(model.predict(features) - shap_values(model, features).sum(axis=1)) < 1e-4


def test_the_forecaster_is_scored_only_on_people_it_never_saw(data):
    scored = set(forecast_unseen(read_folder(data / "bidmc")).person)
    assert scored
    assert scored <= set(Forecaster().manifest.held_out)


@pytest.mark.parametrize(
    ("title", "stamp"), [("time_s", "{}.{}"), ("time (ms)", "{}{}00"), ("time", "10:00:{:02}.{}")]
)
def test_a_table_follows_its_times_through_fast_rows_and_gaps(tmp_path, title, stamp):
    rows = (f"a,{stamp.format(s, tenths)},{90 + s},{tenths},0" for s in (0, 1, 4) for tenths in (0, 5))
    (path := tmp_path / "rows.csv").write_text(f"person,{title},spo2,ppg,resp\n" + "\n".join(rows))
    (recording,) = read_table(path)
    assert recording.spo2 == pytest.approx([90, 91, np.nan, np.nan, 94], nan_ok=True)


def test_a_constant_spo2_is_refused(study, tmp_path):
    (tmp_path / "flat.csv").write_text("person,spo2,ppg,resp\n" + "a,95,1,1\n" * 20)
    with pytest.raises(InputError, match="95 throughout"):
        study("spo2", "--table", "flat.csv")
