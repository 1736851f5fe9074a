import numpy as np
import pytest

from safety.errors import InputError


@pytest.fixture
def table(tmp_path):
    random = np.random.default_rng(0)
    pairs = zip(random.integers(80, 101, 1500), random.integers(45, 125, 1500), strict=True)
    rows = [
        f"p{i % 30},{spo2},{pulse},{'ill' if spo2 < 86 else 'well'}" for i, (spo2, pulse) in enumerate(pairs)
    ]
    (path := tmp_path / "vitals.csv").write_text(
        "\n".join(["Patient,SpO2 (%),Pulse,Verdict", *rows, "p0,127,511,ill", "p0,60,80,ill"])
    )
    return path


def test_the_command_prints_the_thresholds_that_the_tree_learnt(cli, table):
    printed = cli("study", "status", "--table", table).stdout
    assert "1,500 readings of 30 people. 2 more were left out" in printed
    assert "SpO2 over 91.5 % and pulse over 100.5 bpm: tachycardia" in printed
    assert "SpO2 up to 84.5 %: severe hypoxia" in printed


def test_it_learns_the_tables_own_labels_and_follows_the_band(study, table):
    found = study("status", "--table", table, "--label", "verdict", "--target-low", 94)
    assert found["rules"]["Rules (The table's label)"] == ["SpO2 up to 85.5 %: ill", "SpO2 over 85.5 %: well"]
    assert found["confusion_1"]["ill"]["well"] == 0 < found["confusion_1"]["ill"]["ill"]
    assert "SpO2 up to 90.5 %: severe hypoxia" in found["rules"]["Rules (Product: finding and severity)"]


def test_the_report_never_replaces_the_input(study, table):
    with pytest.raises(InputError, match="overwrite"):
        study("status", "--table", table.rename("t.html"), "--out", "t.html")


def test_bidmc_counts_as_46_people(study, data):
    found = study("status", data / "bidmc")
    assert "of 46 people" in found["data"]
    assert found["scores"]["Published: finding"]["Accuracy, five folds"]["value"] > 0.9


def test_readings_that_are_all_alike_are_refused(study, tmp_path):
    (tmp_path / "well.csv").write_text("spo2,pulse\n" + "95,70\n" * 40)
    with pytest.raises(InputError, match="every reading is 'normal'"):
        study("status", "--table", "well.csv")
