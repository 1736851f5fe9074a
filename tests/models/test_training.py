import numpy as np
import pytest

from models.examples import examples_of
from models.features import NAMES
from models.fitting import add_interval, fit_centre
from models.forecaster import INPUT, open_session
from models.training import FOLDS, split_by_person
from safety.reading import Reading
from tests.models.support import dips


def test_onnx_and_scikit_learn_give_the_same_output():
    taught, unseen = (examples_of("made up", "a", dips(2500, 47 + seed, seed=seed), 1) for seed in (0, 9))
    centre = fit_centre(taught.rows, taught.later, np.ones(len(taught.later)), seed=1)
    model = add_interval(centre, unseen.rows, unseen.later - centre.predict(unseen.rows), seed=1)
    (from_onnx,) = open_session(model.to_onnx()).run(None, {INPUT: unseen.rows})
    assert from_onnx[:, 0].std() > 1
    assert from_onnx == pytest.approx(model.predict(unseen.rows), abs=1e-3)


def test_features_are_causal():
    past = dips(300)
    rows = [
        examples_of("made up", "a", past + [Reading(300 + second, level, 70) for second in range(60)], 1).rows
        for level in (80, 99)
    ]
    assert rows[0].shape[1] == len(NAMES)
    assert np.array_equal(rows[0][:270], rows[1][:270])
    assert not np.array_equal(rows[0][270], rows[1][270])


def test_the_label_is_the_reading_30_s_on_and_gaps_have_none():
    readings = [Reading(second, None if second == 90 else 60 + second / 4) for second in range(120)]
    examples = examples_of("made up", "a", readings, 1)
    assert set(examples.later - examples.now) == {7.5}
    assert len(examples.now) == 59


def test_each_source_is_dealt_evenly_and_a_person_is_in_one_fold():
    runs = [examples_of(source, f"{source}{n % 8}", [], 1) for source in "ab" for n in range(20)]
    runs.append(examples_of("derived", "a3", [], 1))
    fold_of = split_by_person(runs, seed=1)
    assert len(fold_of) == 16
    for source in "ab":
        assert sorted(fold_of[f"{source}{n}"] for n in range(8)) == sorted([*range(FOLDS)] * 2)
