import json

import pytest
from typer.testing import CliRunner

from oxyloop.commands.study import app


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs `oxyloop study` in this process, which saves importing scikit-learn each time."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        found = json.loads(result.stdout)
        return found | {name: table["rows"] for name, table in found["tables"].items()}

    return run
