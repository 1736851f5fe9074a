import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from safety.prescription import Prescription

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that docs/development.md describes."""
    folder = os.environ.get("OXYLOOP_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("OXYLOOP_DATA does not name a folder of real data")
    return Path(folder).resolve()


@pytest.fixture
def prescription():
    return Prescription(target_low=88, target_high=92, prescribed_flow=2.0, min_flow=0.5, max_flow=5.0)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a scratch folder, and requires the given exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "oxyloop", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=280)
        assert result.returncode == status, result.stdout + result.stderr
        assert "Traceback" not in result.stderr
        return result

    return run
