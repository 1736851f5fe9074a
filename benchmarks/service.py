"""The real service on pseudo-terminals, with PPG streaming and every core kept busy.

python -m benchmarks.service [SECONDS]
"""

import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sim.scenario import load_scenario
from sim.virtual.cohorts import draw_cohort
from sim.virtual.patient import virtual_patient
from tests.controller.support import home_in, until

WARM_UP_S = 5


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def main(seconds: float = 40) -> None:
    patient = virtual_patient(draw_cohort("copd", 1, 0)[0], load_scenario("chores"))
    with TemporaryDirectory() as folder, home_in(Path(folder), patient) as home, ExitStack() as busy:
        for _ in range(os.cpu_count() or 1):
            spinner = busy.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            busy.callback(spinner.kill)
        started_s = time.monotonic()
        pid = home.start().pid
        until(lambda: home.valve.history)
        print(f"Prescribed flow commanded: {time.monotonic() - started_s:.2f} s after the process started")
        until(lambda: "forecast_loaded" in home.log)
        time.sleep(WARM_UP_S)

        cpu_before_s, memory_mib = cpu_s(pid), [resident_mib(pid)]
        for _ in range(4):
            time.sleep(seconds / 4)
            memory_mib.append(resident_mib(pid))
        print(f"CPU over {seconds:g} s: {(cpu_s(pid) - cpu_before_s) / seconds:.2%} of one core")
        print("Resident at each quarter:", ", ".join(f"{mib:.1f}" for mib in memory_mib), "MiB")
        home.stop()
        steps, p99, worst = re.findall(r"steps=(\S+) late_p99_ms=(\S+) late_max_ms=(\S+)", home.log)[0]
        print(f"Lateness of {steps} steps, from due to commanded: p99 {p99} ms, worst {worst} ms")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
