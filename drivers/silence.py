"""The watchdog on a serial device. A port can stay open long after the device behind it has gone."""

from drivers.link import Link

SILENT_S = 2.5
REOPEN_S = 10


class Silence:
    def __init__(self, link: Link, name: str, advice: str) -> None:
        self.age_s = 0.0
        """Since the device last made sense."""
        self.lost = True
        self._link, self._name, self._advice = link, name, advice
        self._heard_s: float | None = None
        self._reopened_s = 0.0
        self._garbled = False

    def note(self, now_s: float, received: bool, understood: bool) -> None:
        if understood or self._heard_s is None:
            self._heard_s = self._reopened_s = now_s
        self.age_s = now_s - self._heard_s
        self.lost = not understood and (self.lost or self.age_s > SILENT_S)
        self._garbled = not understood and (self._garbled or received)
        if now_s - self._reopened_s >= REOPEN_S:
            self._reopened_s = now_s
            self._link.reopen()

    @property
    def problem(self) -> str | None:
        if self._link.problem:
            return f"The {self._name}'s port {self._link.problem}."
        if self.age_s <= SILENT_S:
            return None
        symptom = "sends bytes that make no sense" if self._garbled else "is silent"
        return f"The {self._name} {symptom}: {self._advice}."
