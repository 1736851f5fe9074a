"""The real service process, with emulated devices on pseudo-terminals."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from controller.accepted import find_socket
from controller.channel import ask
from safety.errors import InputError
from safety.reading import Reading
from sim.emulators.ptys import PtyBench
from sim.world import Moment

DEADLINE_S = 90
BENCH_CONFIG = """\
bench = true

[prescription]
target_low = 88
target_high = 92
prescribed_flow = 2.0
min_flow = 0.5
max_flow = 5.0

[oximeter]
driver = "nonin"
port = "oximeter"

[valve]
driver = "alicat"
port = "valve"

[journal]
path = "data/journal.db"
"""


class SteadyPatient:
    def __init__(self, spo2):
        self.spo2, self._second = spo2, 0

    def step(self, flow_lpm):
        self._second += 1
        return Moment(self.spo2, Reading(self._second, self.spo2, 72 + self._second % 2))

    def pleth(self, rate_hz):
        seconds = self._second + np.arange(rate_hz) / rate_hz
        return 0.5 + 0.3 * np.sin(2 * np.pi * 1.2 * seconds)


def until(condition):
    deadline = time.monotonic() + DEADLINE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def alarms(status):
    return {alarm.code for alarm in status.alarms}


class Home:
    """A patient, their devices, a config and a stand-in for systemd's socket, in one folder."""

    def __init__(self, folder, bench, stack):
        self.folder, self.bench, self.valve, self._stack = folder, bench, bench.valve, stack
        self.config = folder / "config.toml"
        self.config.write_text(BENCH_CONFIG)
        self._notified = []
        self._systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self._systemd.bind("")  # the kernel chooses an abstract name
        self._systemd.setblocking(False)

    def edit(self, old, new):
        assert old in self.config.read_text()
        self.config.write_text(self.config.read_text().replace(old, new))

    def start(self, *options, fault="", stderr=None, config=None, **environment):
        """`fault` is Python that the process runs first."""
        code = f"import os, signal, sys, time\n{fault}\nfrom oxyloop.cli import main\nmain()"
        environment["NOTIFY_SOCKET"] = "@" + self._systemd.getsockname()[1:].decode()
        with (self.folder / "log").open("ab") as log:
            self.process = process = subprocess.Popen(
                [sys.executable, "-c", code, "run", "--config", config or self.config, *options],
                stderr=stderr or log,
                env={**os.environ, **environment},
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def run(self, *options, **details):
        return self.start(*options, **details).wait(DEADLINE_S)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(DEADLINE_S)

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def ask(self, *command):
        return ask(find_socket(self.config), *command)

    def wait(self, condition):
        """The first status that meets it."""

        def met():
            assert self.process.poll() is None, self.log
            with suppress(InputError):
                return condition(status := self.ask()) and status

        return until(met)

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def notified(self):
        with suppress(BlockingIOError):
            while True:
                self._notified.append(self._systemd.recv(100).decode())
        return self._notified


@contextmanager
def home_in(folder, patient=None):
    with PtyBench(patient or SteadyPatient(80), folder) as bench, ExitStack() as stack:
        yield Home(folder, bench, stack)
