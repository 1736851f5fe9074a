"""CPU time and peak memory of `oxyloop demo` and `oxyloop replay`, each as a whole process.

The recordings are generated, in EMAY's layout, with a dip every minute. Other lengths, in hours, may be
given: `python -m benchmarks.replay 720` is a month.
"""

import os
import subprocess
import sys
from datetime import datetime, timedelta
from math import sin, tau
from pathlib import Path
from tempfile import TemporaryDirectory

from oxyloop.terminal import print_table


def write_recording(path: Path, hours: float) -> None:
    start = datetime(2026, 2, 13, 22)
    with path.open("w") as file:
        file.write("Date,Time,SpO2(%),PR(bpm)\n")
        for second in range(round(hours * 3600)):
            spo2 = 90 + 3 * sin(tau * second / 61) + 2 * sin(tau * second / 5400)
            pulse = 70 + 6 * sin(tau * second / 47)
            file.write(f"{start + timedelta(seconds=second):%m/%d/%Y,%I:%M:%S %p},{spo2:.0f},{pulse:.0f}\n")


def measure(folder: str, *arguments: str) -> list[str]:
    command = [sys.executable, "-m", "oxyloop", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return [f"{usage.ru_utime + usage.ru_stime:.1f}", f"{usage.ru_maxrss / 1024:.0f}"]


def main() -> None:
    with TemporaryDirectory() as folder:
        rows = [["demo", *measure(folder, "demo")]]
        for hours in map(float, sys.argv[1:] or (8, 80)):
            write_recording(Path(folder, "night.csv"), hours)
            rows.append([f"replay, {hours:g} h", *measure(folder, "replay", "night.csv")])
    print_table(["", "CPU, s", "Peak memory, MiB"], rows)


if __name__ == "__main__":
    main()
