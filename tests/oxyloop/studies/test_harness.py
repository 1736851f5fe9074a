import shutil

import numpy as np
import pytest
from sklearn import metrics

from oxyloop.studies.harness.ranks import holm, rank
from oxyloop.studies.harness.scores import Scorer
from oxyloop.studies.harness.sheet import Sheet
from oxyloop.studies.harness.sources import Source
from oxyloop.studies.harness.splits import by_person, hold_out
from safety.errors import InputError


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.mark.parametrize("stratified", [False, True])
def test_nobody_is_on_both_sides_and_every_row_is_tested_once(random, stratified):
    person = random.integers(30, size=600)
    label = random.random(600) < 0.2 if stratified else None
    folds = by_person(person, label)
    assert all(not set(person[train]) & set(person[test]) for train, test in folds)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(600))
    parts = hold_out(person, (7, 2, 1), label)
    assert sum(len(set(person[part])) for part in parts) == 30
    assert [len(part) / 600 for part in parts] == pytest.approx([0.7, 0.2, 0.1], abs=0.06)


def test_too_few_people_are_refused():
    with pytest.raises(InputError, match="at least 5 people, and there are 3"):
        by_person(np.arange(30) % 3)


def test_scores_are_scikit_learns(random):
    truth = random.normal(90, 3, 500)
    guess = (truth + random.normal(0, 2, 500)).round()  # with ties
    low, called = truth < 89, guess < 89
    scorer = Scorer(random.integers(40, size=500))
    ours = (
        scorer.regression(truth, guess) | scorer.detection(low, called) | {"AUC": scorer.auroc(low, -guess)}
    )
    assert {name: each.value for name, each in ours.items()} == pytest.approx(
        {
            "MSE": metrics.mean_squared_error(truth, guess),
            "RMSE": metrics.root_mean_squared_error(truth, guess),
            "MAE": metrics.mean_absolute_error(truth, guess),
            "R²": metrics.r2_score(truth, guess),
            "Accuracy": metrics.accuracy_score(low, called),
            "Precision": metrics.precision_score(low, called),
            "Recall": metrics.recall_score(low, called),
            "F1": metrics.f1_score(low, called),
            "AUC": metrics.roc_auc_score(low, -guess),
        }
    )
    assert all(each.low < each.value < each.high for each in ours.values())


def test_more_rows_of_the_same_people_do_not_narrow_an_interval(random):
    values = random.normal(size=100)
    mean = Scorer(np.arange(100).repeat(50)).mean(values.repeat(50))
    assert mean.high - mean.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.15)


def test_a_score_without_cases_is_unknown():
    nobody = np.zeros(10, bool)
    assert np.isnan(Scorer(np.arange(10)).detection(nobody, nobody)["Recall"].value)


def test_holm_multiplies_by_the_tests_left_and_never_falls():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_ranks_find_a_steady_order_and_none_in_ties():
    ranking = rank(np.tile([0.6, 0.9, 0.7], (10, 1)))
    assert ranking.mean_rank.tolist() == [3, 1, 2]
    assert ranking.chi_squared == pytest.approx(20)
    assert ranking.holm_p == pytest.approx([1.55e-5, np.nan, 0.0253], rel=0.01, nan_ok=True)
    assert rank(np.ones((5, 3))).p == 1


def test_a_word_among_numbers_is_refused_by_its_line(tmp_path):
    (path := tmp_path / "t.csv").write_text("My table\n\nage;sex\n61,5;f\nNA;m\nsixty;f\n")
    with pytest.raises(InputError, match="line 6: age is 'sixty'"):
        Sheet(path, ["age"]).numbers(0)


def test_files_of_one_name_are_different_people_unless_folders_say_otherwise(tmp_path):
    for name in ("ann/night.csv", "ann/other.csv", "bob/night.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("time_s,spo2\n0,90\n1,91\n")
    by_file, by_folder = (
        list(Source([tmp_path, tmp_path / "bob"], None, each).read(lambda _: None)) for each in (False, True)
    )
    assert [each.name for each in by_file] == ["ann/night", "other", "bob/night"]
    assert (len({each.person for each in by_file}), len({each.person for each in by_folder})) == (3, 2)
    with pytest.raises(InputError, match="give --by-folder if"):
        next(Source([tmp_path]).read(lambda _: None))


def test_two_copies_of_a_bidmc_record_are_one_person(data, tmp_path):
    for copy in ("a", "b"):
        (tmp_path / copy).mkdir()
        shutil.copy(next(data.rglob("bidmc_07_Numerics.csv")), tmp_path / copy)
    read = Source([tmp_path / "a", tmp_path / "b"]).read(lambda _: None)
    assert [each.person for each in read] == ["bidmc06"] * 2
