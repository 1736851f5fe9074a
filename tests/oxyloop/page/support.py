"""The real page process, and a real controller behind the real socket, stepped by the test."""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager

from controller.channel import Server
from controller.config import load_config
from controller.status import Board
from controller.step import Controller
from safety.reading import Reading
from tests.controller.support import BENCH_CONFIG


@contextmanager
def serving(*arguments):
    """The address at which the command serves."""
    command = [sys.executable, "-m", "oxyloop", *map(str, arguments), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.kill()


class Service:
    """Its last step stays fresh unless `stalled` is set."""

    def __init__(self, folder):
        self.config = folder / "config.toml"
        self.config.write_text(BENCH_CONFIG)
        self._settings = load_config(self.config)
        self._board, self._stopping = Board(), threading.Event()
        self.reset()
        self.listen()
        threading.Thread(target=self._keep_fresh, daemon=True).start()

    def reset(self):
        self._controller = Controller(self._settings.prescription, forecast=False)
        self._board.take_events()
        self._now_s, self.stalled, self.problems, self.events = 0, False, [], []
        self.step(90, 20)

    def step(self, spo2, seconds=1, **fields):
        for event in self._board.take_events():
            self.events.append(event)
            self._controller.apply(event)
        for _ in range(seconds):
            self._now_s += 1
            reading = Reading(self._now_s, spo2, 70 + self._now_s % 2, **fields)
            self.decision = self._controller.step(reading)
            self._last = reading, self.decision, self._controller.prescription, [0.2, 0.8, 0.3], self.problems
            self._board.publish(*self._last)
        return self.events

    def listen(self):
        self._server = Server(self._settings.socket_path, self._board)

    def hang_up(self):
        self._server.close()

    def close(self):
        self._stopping.set()
        self.hang_up()

    def _keep_fresh(self):
        while not self._stopping.wait(0.1):
            if not self.stalled:
                self._board.publish(*self._last)
