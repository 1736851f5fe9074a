import re
from pathlib import Path

import pytest

from controller.accepted import find_socket, last_accepted, save_accepted
from controller.config import load_config, load_for_service
from controller.instance import claim
from controller.keeper import Keeper
from controller.status import Board
from safety.errors import InputError
from tests.controller.support import BENCH_CONFIG, until

SHIPPED = Path(__file__).parents[2] / "deploy/config.toml"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config.toml").write_text(BENCH_CONFIG)
    return tmp_path / "config.toml"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("min_flow", "minimum_flow", "unknown key prescription.minimum_flow"),
        ("bench = true", "bench = true\ncolour = 1", "unknown key colour"),
        ("[valve]", "[valve]\nspeed = 1", "speed"),
        ("target_low = 88\n", "", "prescription.target_low is missing"),
        ("min_flow = 0.5", "min_flow = 0", "min_flow"),
        ("min_flow = 0.5", "min_flow = true", "min_flow"),
        ("prescribed_flow = 2.0", "prescribed_flow = nan", "prescribed_flow"),
        ("prescribed_flow = 2.0", "prescribed_flow = 2,5", "line 6"),
        ("target_high = 92", "target_high = 80", "target_high"),
        ('"nonin"', '"nonnin"', "oximeter.driver must be one of 'nonin', .* not 'nonnin'"),
        ('driver = "alicat"', "", "valve.driver is missing"),
        ("bench = true", "", "gpio.buzzer, gpio.heartbeat, bypass.flow"),
        ("data/journal.db", "config.toml", "journal.path"),
        ("data/journal.db", ".", "journal.path"),
        ("data/journal.db", r"a\u0000", "null character"),
        pytest.param("= 5.0", "= " + "[" * 5000, "not valid TOML", id="endless nesting"),
        pytest.param("= 5.0", "= " + "5" * 5000, "not valid TOML", id="endless number"),
    ],
)
def test_a_mistake_is_refused_by_name(path, old, new, named):
    path.write_text(BENCH_CONFIG.replace(old, new))
    with pytest.raises(InputError, match=named):
        load_for_service(path)


def test_relative_paths_start_from_the_config(path):
    config = load_config(path)
    assert config.valve.port == str(path.parent / "valve")
    assert config.socket_path == path.parent / "data/journal.db.sock"


def test_the_shipped_config_runs_only_once_a_prescription_is_filled_in(path):
    with pytest.raises(InputError, match=r"prescribed_flow is missing.*bypass\.flow is missing"):
        load_for_service(SHIPPED)
    path.write_text(re.sub(r"(?m)^# (\w+ = |\[\w+\]$)", r"\1", SHIPPED.read_text()))
    config = load_for_service(path)
    assert not config.bench
    assert not config.bypass_mismatched


def test_two_configs_in_one_folder_do_not_collide(path):
    other = path.with_name("other.toml")
    other.write_text(BENCH_CONFIG.replace("journal.db", "journal.two").replace("2.0", "3.0"))
    with claim(load_config(path)), claim(load_config(other)):
        for each in (path, other):
            save_accepted(each, load_config(each))
            each.write_text("broken")
    assert [last_accepted(each).prescription.prescribed_flow for each in (path, other)] == [2, 3]
    assert find_socket(path) != find_socket(other)


def test_a_user_who_cannot_write_beside_the_config_keeps_the_copy_at_home(path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(path.parent / "home"))
    monkeypatch.setattr("os.access", lambda *_: False)
    save_accepted(path, load_config(path))
    assert last_accepted(path) == load_config(path)
    assert len(list(path.parent.glob("home/oxyloop/*.json"))) == 1


def test_a_reload_that_the_disk_refuses_is_still_the_last_accepted(path, monkeypatch):
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(path.parent / "run"))
    save_accepted(path, load_config(path))
    (path.parent / "..config.toml.accepted.new").mkdir()  # in the way of the next write
    path.write_text(BENCH_CONFIG.replace("2.0", "3.0"))
    with pytest.raises(IsADirectoryError):
        save_accepted(path, load_config(path))
    assert last_accepted(path).prescription.prescribed_flow == 3.0


def test_a_reload_takes_the_prescription_and_leaves_the_hardware_for_a_restart(path):
    keeper = Keeper(path, load_config(path), None, Board())
    path.write_text(BENCH_CONFIG.replace("2.0", "3.0").replace('"alicat"', '"basis2"'))
    keeper.reload()
    assert until(lambda: keeper.refusal) == "restart to apply the change to valve"
    keeper.finish()
    accepted = last_accepted(path)
    assert (accepted.prescription.prescribed_flow, accepted.valve.driver) == (3.0, "alicat")


def test_the_history_of_need_is_handed_to_the_next_start(path):
    config = load_config(path)
    keeper = Keeper(path, config, None, Board())
    keeper.need_history = [1.5, 2.25]
    keeper.finish()
    until((config.state_folder / "need.json").exists)
    keeper = Keeper(path, config, None, Board())
    keeper.finish()
    assert keeper.need_history == [1.5, 2.25]
