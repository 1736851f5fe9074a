"""install.sh against a scratch root, whose systemctl and udevadm only take notes.

Python and pip are stand-ins too, unless OXYLOOP_REAL_INSTALL=1: that takes minutes and a package index.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.controller.support import BENCH_CONFIG

pytestmark = pytest.mark.skipif(not shutil.which("systemd-sysusers"), reason="systemd is not installed")

SOURCE = Path(__file__).parents[2]
SHIPPED = "deploy", "oxyloop", "sim", "controller", "drivers", "models", "safety"
SYSTEMCTL = """
cd "$(dirname "$0")/.."
echo "$*" >> calls
case $1 in
is-active) cat state ;;
restart) [ ! -e opt/oxyloop/current/deploy/crashes ] ;;
esac
"""
PYTHON = f"""
[ "$2" = venv ] || exit 0
mkdir -p "$3/bin" && cd "$3/bin"
printf '#!/bin/sh\\n' > python
printf '#!/bin/sh\\n! grep -q bad-pin "$SOURCE/deploy/requirements.txt"\\n' > pip
printf '#!/bin/sh\\n[ "$1" = --version ] || exec "{sys.executable}" -m oxyloop "$@"\\n' > oxyloop
chmod +x *
"""


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class Machine:
    def __init__(self, folder):
        self.root, self.source = folder / "root", folder / "source"
        for name in SHIPPED:
            shutil.copytree(SOURCE / name, self.source / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(SOURCE / name, self.source)
        script(self.root / "bin/systemctl", SYSTEMCTL)
        script(self.root / "bin/udevadm", "")
        (self.root / "run/systemd/system").mkdir(parents=True)
        (self.root / "state").write_text("inactive\n")
        self.environment = {**os.environ, "SOURCE": str(self.source)}
        if not os.environ.get("OXYLOOP_REAL_INSTALL"):
            self.environment["PYTHON"] = str(script(folder / "python", PYTHON))

    def run(self, action, status=0):
        (self.root / "calls").write_text("")
        command = [self.source / "deploy/install.sh", action, "--root", self.root]
        result = subprocess.run(command, capture_output=True, text=True, env=self.environment)
        assert result.returncode == status, result.stdout + result.stderr
        self.restarts = (self.root / "calls").read_text().splitlines().count("restart oxyloop.service")
        return result.stdout + result.stderr

    @property
    def release(self):
        return (self.root / "opt/oxyloop/current").resolve(strict=True)


def test_install_upgrade_and_uninstall_keep_the_config_the_journal_and_a_working_version(tmp_path):
    machine = Machine(tmp_path)
    root, deploy = machine.root, machine.source / "deploy"
    config, journal = root / "etc/oxyloop/config.toml", root / "var/lib/oxyloop/journal.db"
    unit = root / "etc/systemd/system/oxyloop.service"

    assert "It is not running" in machine.run("install")
    first = machine.release
    assert "oxyloop:" in (root / "etc/passwd").read_text()
    assert (root / "usr/local/bin/oxyloop").exists()
    config.write_text(BENCH_CONFIG)
    journal.write_text("a year of nights")
    (root / "state").write_text("active\n")

    machine.run("install")
    assert (machine.release, machine.restarts) == (first, 0)

    pins = (deploy / "requirements.txt").read_text()
    (deploy / "requirements.txt").write_text("bad-pin===\n=\n")
    assert "failed to build" in machine.run("upgrade", status=1)
    assert (machine.release, machine.restarts) == (first, 0)
    (deploy / "requirements.txt").write_text(pins)

    (deploy / "crashes").touch()
    (deploy / "oxyloop.service").write_text(unit.read_text() + "# newer\n")
    config.write_text(BENCH_CONFIG.replace("min_flow", "retired_key"))
    assert "retired_key" in machine.run("upgrade", status=1)
    assert (machine.release, machine.restarts) == (first, 0)
    config.write_text(BENCH_CONFIG)

    assert "old one is running again" in machine.run("upgrade", status=1)
    assert (machine.release, machine.restarts) == (first, 2)
    assert "# newer" not in unit.read_text()

    (deploy / "crashes").unlink()
    machine.run("upgrade")
    assert machine.release != first
    assert (machine.restarts, "# newer" in unit.read_text()) == (1, True)

    machine.run("uninstall")
    assert "stop oxyloop.service" in (root / "calls").read_text()
    machine.run("uninstall")
    assert not unit.exists()
    assert not (root / "opt/oxyloop").exists()
    assert (config.read_text(), journal.read_text()) == (BENCH_CONFIG, "a year of nights")


def test_report_19_a_32_bit_system_is_refused_with_the_cure(tmp_path):
    machine = Machine(tmp_path)
    getconf = script(tmp_path / "tools/getconf", "echo 32")
    machine.environment["PATH"] = f"{getconf.parent}:{os.environ['PATH']}"
    assert "Install the 64-bit OS" in machine.run("install", status=1)
    assert not (machine.root / "opt").exists()
