import json

from models.manifest import CARD_FILE, MODEL_FILE
from oxyloop import Forecaster
from tests.models.support import dips, follow


def test_a_seed_rebuilds_the_same_model_from_own_and_virtual_people(cli, tmp_path):
    rows = [f"{each.time},{each.spo2},{each.pulse}" for each in dips(600)]
    (tmp_path / "mine.csv").write_text("\n".join(["time_s,spo2,pulse", *rows]))
    command = "train", "mine.csv", "--patients", 4, "--jobs", 1, "--seed", 5
    manifest = json.loads(cli(*command, "--out", "a", "--json").stdout)
    assert {name: score["people"] for name, score in manifest["scores"].items()} == {
        "your recordings": 1,
        "virtual patients (simulated)": 4,
    }
    assert "your recordings" in cli(*command, "--out", "b").stdout
    assert (tmp_path / "a" / MODEL_FILE).read_bytes() == (tmp_path / "b" / MODEL_FILE).read_bytes()
    assert manifest["sha256"] in (tmp_path / "a" / CARD_FILE).read_text()
    assert 85 < follow(Forecaster(tmp_path / "a"), dips(100))[-1].spo2 < 99
    assert "--replace" in cli(*command, "--out", "a", status=2).stderr


def test_bad_input_is_named_and_leaves_no_model(cli, tmp_path):
    assert "absent.csv" in cli("train", "absent.csv", status=2).stderr
    assert "holds none of the folders" in cli("train", "--data", ".", status=2).stderr
    assert "too little to train on" in cli("train", "--patients", 0, status=2).stderr
    assert not list(tmp_path.rglob(MODEL_FILE))
