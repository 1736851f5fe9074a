import json

from typer.testing import CliRunner

from oxyloop.commands import calibrate, check
from safety.reading import Reading
from sim.emulators.wired import MemoryLink


def run(app, unit, *arguments, typed=""):
    """The command in this process, where the emulated bus is."""
    arguments = [*arguments, "--config", str(unit.config_path)]
    return CliRunner().invoke(app, arguments, input=typed, catch_exceptions=False)


def run_calibrate(unit, *arguments, typed=""):
    return run(calibrate.app, unit, *arguments, typed=typed)


def run_check(unit, *arguments, typed=""):
    """Each subject's last finding."""
    result = run(check.app, unit, "--json", *arguments, typed=typed)
    report = json.loads(result.stdout[result.stdout.index("{") :])  # the runner echoes what is typed
    assert result.exit_code == (0 if report["passed"] else 1)
    return {finding["subject"]: finding for finding in report["findings"]}


def failures(findings):
    return {
        subject: finding["detail"] for subject, finding in findings.items() if finding["verdict"] == "failed"
    }


class StreamingLink(MemoryLink):
    """Each read finds what `second` emits."""

    def __init__(self, emulator, second):
        super().__init__(emulator)
        self._second = second

    def read(self):
        return self._second()


def reading(spo2):
    return Reading(0, round(spo2), 72)
