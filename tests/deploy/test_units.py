import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

SOURCE = Path(__file__).parents[2]
UNITS = sorted(SOURCE.glob("deploy/*.service"))
needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


@needs_systemd
@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_the_unit_verifies_cleanly_and_is_sandboxed(unit, tmp_path):
    copy = tmp_path / unit.name
    copy.write_text(unit.read_text().replace("/opt/oxyloop/current", sys.prefix))
    result = analyze("verify", copy)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
    result = analyze("security", "--offline=true", "--threshold=25", copy)
    assert result.returncode == 0, result.stdout


def test_report_16_systemd_never_gives_up():
    head, service = (SOURCE / "deploy/oxyloop.service").read_text().split("[Service]")
    assert "StartLimitIntervalSec=0" in head.splitlines()
    assert {"Type=notify", "Restart=always", "WatchdogSec=15"} <= set(service.splitlines())
    assert any(line.startswith("ExecStopPost=") and line.endswith("--park") for line in service.splitlines())


def test_every_dependency_is_pinned_to_a_version_that_the_project_allows():
    lines = (SOURCE / "deploy/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if line and not line.startswith("#"))
    project = tomllib.loads((SOURCE / "pyproject.toml").read_text())
    for needed in map(Requirement, project["project"]["dependencies"] + project["build-system"]["requires"]):
        assert pins[needed.name] in needed.specifier
