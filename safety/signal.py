"""The signal checks: whether this second's SpO2 may be believed, and how long none could be."""

from dataclasses import dataclass, field
from sys import float_info

from safety.alarms import Timer
from safety.prescription import Prescription
from safety.reading import Flag, Reading, number_within

STEP_S = 1.0
SHORTEST_STEP_S, LONGEST_STEP_S = 0.01, 5.0  # a clock that crawls would stop every timer
SPO2_RANGE_PERCENT = (30, 100)
PULSE_RANGE_BPM = (20, 250)
OLDEST_S = 5
JUMP_POINTS = 8  # no blood moves further between two readings
DRIFT_POINTS_PER_S = 1  # but it moves on while there are none
JUMP_SETTLE_S = 3
LOWEST_QUALITY = 0.3
PULSE_DISAGREEMENT = 0.35  # as a share of the reported pulse
PULSE_DISAGREEMENT_S = 10
STILL_S = 60
FROZEN_S = 300
PEG_LAPSE_S = 10  # noise on a reading that is stuck at 100 does not free it
TRUST_S = 5
LOST_S = 30
BLIND_CAP_S = 60
REPAYMENT = 2  # each good second cancels two blind ones, so only a mostly missing signal adds up

# Plain integers, because arithmetic on flags is slow.
ABSENT = int(Flag.NO_DEVICE | Flag.PROBE_OFF)
DOUBTFUL = int(Flag.SEARCHING | Flag.ARTEFACT | Flag.LOW_PERFUSION)
UNCALIBRATED = int(Flag.UNCALIBRATED)
LOW_BATTERY = int(Flag.LOW_BATTERY)
ACCESSORY_FAULT = int(Flag.ACCESSORY_FAULT)


@dataclass(slots=True)
class Clock:
    """Time that stalls, jumps or runs backwards is a fault, and counts as one ordinary step."""

    last_s: float | None = None
    dt_s: float = STEP_S
    skipped_s: float = 0.0
    faulty: bool = False

    def tick(self, time: float) -> None:
        now_s = number_within(time, -float_info.max, float_info.max)
        elapsed_s = STEP_S if now_s is None or self.last_s is None else now_s - self.last_s
        self.faulty = now_s is None or not SHORTEST_STEP_S <= elapsed_s <= LONGEST_STEP_S
        self.dt_s = STEP_S if self.faulty else elapsed_s
        self.skipped_s = max(elapsed_s - self.dt_s, 0.0)
        self.last_s = now_s


@dataclass(slots=True)
class Signal:
    """Three views of SpO2, each less the prescription's offset. Doubt never hides a low reading."""

    shown: float | None = None
    """What the oximeter shows from a finger, however doubtful. If low, it stops the flow from falling."""
    plausible: float | None = None
    """The same unless the device or its waveform disowns it. If low, it counts towards alarms."""
    spo2: float | None = None
    """The same if it passed every check. Only this can lower the flow or end an alarm."""
    pulse: float | None = None
    last_spo2: float | None = None
    uncalibrated: bool = False
    low_battery: bool = False
    accessory_fault: bool = False
    pegged: Timer = field(default_factory=Timer)
    """How long it has read 100."""
    stuck: bool = False
    frozen: bool = False
    trusted: bool = False
    lost: bool = False
    blind_s: float = 0.0

    previous: tuple[float, float | None] | None = None
    gap_s: float = 0.0
    still_s: float = 0.0
    settling_s: float = 0.0
    disagreeing_s: float = 0.0
    credit_s: float = 0.0
    losses: int = 0

    def check(self, reading: Reading, clock: Clock, prescription: Prescription) -> None:
        flags = int(number_within(reading.flags, 0, float_info.max) or 0)
        self.low_battery, self.accessory_fault = bool(flags & LOW_BATTERY), bool(flags & ACCESSORY_FAULT)
        raw = number_within(reading.spo2, *SPO2_RANGE_PERCENT)
        self.shown = self.plausible = self.spo2 = self.pulse = None
        if raw is not None and not flags & ABSENT and number_within(reading.age_s, 0, OLDEST_S) is not None:
            pulse = number_within(reading.pulse, *PULSE_RANGE_BPM)
            self.uncalibrated = bool(flags & UNCALIBRATED)
            self.shown = raw - prescription.spo2_offset
            self._compare(raw, pulse, clock.dt_s)
            if self._waveform_agrees(reading, pulse, clock.dt_s) and not flags & DOUBTFUL:
                self.plausible = self.shown
                if not (self.settling_s or self.frozen or clock.faulty or self.low_battery):
                    self.spo2 = self.last_spo2 = self.shown
                    self.pulse = pulse
        else:
            self.gap_s += clock.dt_s
        self._count_blindness(clock)

    def _compare(self, raw: float, pulse: float | None, dt_s: float) -> None:
        """Jumps and stillness (S7). SpO2 without a pulse is honestly constant, so it never counts."""
        possible_points = JUMP_POINTS + DRIFT_POINTS_PER_S * self.gap_s
        jumped = self.previous is not None and abs(raw - self.previous[0]) > possible_points
        self.settling_s = JUMP_SETTLE_S if jumped else max(self.settling_s - dt_s, 0.0)
        self.still_s = self.still_s + dt_s if pulse is not None and (raw, pulse) == self.previous else 0.0
        self.previous, self.gap_s = (raw, pulse), 0.0
        self.frozen = self.still_s >= FROZEN_S
        self.pegged.advance(raw == SPO2_RANGE_PERCENT[1], dt_s, PEG_LAPSE_S)
        self.stuck = max(self.still_s, self.pegged.held_s) >= STILL_S

    def _waveform_agrees(self, reading: Reading, pulse: float | None, dt_s: float) -> bool:
        interval_ms = number_within(reading.beat_interval_ms, 1, 60_000)
        disagrees = pulse and interval_ms and abs(60_000 / interval_ms - pulse) > PULSE_DISAGREEMENT * pulse
        self.disagreeing_s = self.disagreeing_s + dt_s if disagrees else 0.0
        quality = number_within(reading.ppg_quality, 0, 1)
        return self.disagreeing_s < PULSE_DISAGREEMENT_S and (quality is None or quality >= LOWEST_QUALITY)

    def _count_blindness(self, clock: Clock) -> None:
        """S6. Good seconds earn trust, and only trusted ones pay blind time back."""
        earned_s = -clock.dt_s if self.spo2 is None else clock.dt_s
        self.credit_s = min(max(self.credit_s + earned_s - clock.skipped_s, 0.0), TRUST_S)
        if self.credit_s == TRUST_S:
            self.trusted = True
            self.blind_s = max(self.blind_s - REPAYMENT * clock.dt_s, 0.0)
            if not self.blind_s:
                self.losses = 0
            # A signal that came back only to go again must prove itself in full.
            self.lost = self.lost and self.losses > 1
        else:
            self.trusted = self.trusted and self.credit_s > 0
            self.blind_s = min(self.blind_s + clock.dt_s + clock.skipped_s, BLIND_CAP_S)
            if self.spo2 is None and self.blind_s >= LOST_S and not (self.trusted or self.lost):
                self.lost = True
                self.losses += 1

    @property
    def latest(self) -> float | None:
        """What the oximeter shows, however doubtful, or else the last value that was believed."""
        return self.last_spo2 if self.shown is None else self.shown

    def under(self, level: float) -> bool | None:
        """Whether SpO2 is under the level, or None if nobody can tell."""
        if self.plausible is not None and self.plausible < level:
            return True
        return None if self.spo2 is None else False

    def over(self, level: float) -> bool | None:
        return None if self.spo2 is None else self.spo2 > level
