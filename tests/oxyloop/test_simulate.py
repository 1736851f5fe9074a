import json

import pytest
from typer.testing import CliRunner

from oxyloop.commands.simulate import app
from safety.errors import InputError


def test_a_trial_prints_tables_and_writes_a_page_of_its_own(cli, tmp_path):
    (tmp_path / "p.toml").write_text('name = "<b>Ann</b> [red]"\nshunt = 0.04')
    result = cli("simulate", "--patient", "p.toml", "--scenario", "walk", "--duration", "10 min", "--jobs", 1)
    page = (tmp_path / "trial.html").read_text()
    for words in "Full controller", "Under 85", "PaCO2", "Overshoot", "Worst patients":
        assert words in result.stdout
        assert words in page
    assert "<b>Ann</b> [red]" in result.stdout
    assert "<b>Ann" not in page
    assert "nan" not in result.stdout
    assert "Simulating" in result.stderr


def test_json_is_all_that_is_printed(cli):
    small = "--patients", 2, "--scenario", "rest", "--duration", "1 min", "--no-steps", "--jobs", 1
    figures = json.loads(cli("simulate", "--json", "--cohort", "Fibrosis", *small).stdout)
    assert list(figures["arms"]) == ["fixed_flow", "pid", "full"]
    assert [each["person"]["name"] for each in figures["patients"]] == ["fibrosis-1", "fibrosis-2"]
    assert figures["differences"]["full_minus_pid"]["in_band_percent"].keys() == {"mean", "low", "high"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--cohort asthma", "choose from copd"),
        ("--scenario jog", "shipped scenario"),
        ("--duration 8", "with its unit"),
        ("--duration 0", "at least 1 s"),
        ("--patient absent.toml", "cannot read"),
        ("--patient p.toml --patients 3", "one or the other"),
        ("--out trial.toml", r"\.html"),
        ("--model absent", "absent"),
    ],
)
def test_bad_arguments_are_refused_before_any_work(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=cause):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert not list(tmp_path.iterdir())
