"""What the patient has asked for, and when each wish ends."""

from dataclasses import dataclass

from safety.alarm_table import HOUR_S

MANUAL_S = 900
REMOVAL_S = 120  # to take the probe off after saying so
LEAVING_S = 900  # a concentrator that stops later than this has failed, perhaps beside a sleeper
REMINDER_S = 60


@dataclass(slots=True)
class Wishes:
    manual_lpm: float | None = None
    manual_left_s: float = 0.0
    probe_off_s: float | None = None
    """Since the patient said that the probe is off on purpose."""
    removed: bool = False
    leaving_left_s: float = 0.0
    gone_out: bool = False

    def hold(self, flow_lpm: float) -> None:
        self.manual_lpm, self.manual_left_s = flow_lpm, MANUAL_S

    def take_probe_off(self, flow_alarming: bool) -> None:
        # One press must not turn a kinked tube's alarm into a silent standby. A second one is a decision.
        if self.probe_off_s is not None or not flow_alarming:
            self.leaving_left_s = LEAVING_S
        self.probe_off_s, self.manual_lpm = 0.0, None

    def resume(self) -> None:
        self.manual_lpm = None
        self._end_probe_off()

    def update(self, signal_good: bool, flow_stopped: bool, dt_s: float) -> None:
        self.manual_left_s -= dt_s
        if self.manual_left_s < 0:
            self.manual_lpm = None
        if self.probe_off_s is None:
            return
        self.probe_off_s += dt_s
        self.leaving_left_s -= dt_s
        if not signal_good:
            self.removed = True
            self.gone_out = flow_stopped and (self.gone_out or self.leaving_left_s > 0)
        elif self.removed or self.probe_off_s > REMOVAL_S:
            self._end_probe_off()

    @property
    def remind(self) -> bool:
        if self.probe_off_s is None or self.gone_out:
            return False
        return self.probe_off_s >= HOUR_S and self.probe_off_s % HOUR_S < REMINDER_S

    def _end_probe_off(self) -> None:
        self.probe_off_s, self.leaving_left_s = None, 0.0
        self.removed = self.gone_out = False
