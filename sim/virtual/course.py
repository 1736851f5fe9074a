"""A patient's day, second by second. No flow can change it, so every controller meets the same one."""

from collections import deque
from math import tau
from typing import NamedTuple

import numpy as np

from sim.scenario import Activity, Bout, Scenario
from sim.virtual.blood import Values
from sim.virtual.body import Demand
from sim.virtual.oximeter import MEMORY_S, Finger
from sim.virtual.person import Person
from sim.world import Array

BLOCK_S = 600  # worked out at once; `Lag` overflows on much more
CHORE_EFFORT = 0.6
SLEEP_METABOLISM = -0.12
OPIOID_FALL = 0.55  # of the drive to breathe
FLARE_SHUNT = 0.07
FLARE_WASTE = 0.25  # of alveolar ventilation
# Thresholds on a standard normal. They leave the signal valid for 99 % of sleep, about 93 % of a day
# and 68 % of a walk (Buekers 2019).
DROPOUT_ASLEEP, DROPOUT_SITTING, DROPOUT_WALKING = 2.45, 1.68, 0.68


class Noises(NamedTuple):
    """Independent standard normal processes. The defaults are their time constants in seconds."""

    ventilation: Values = 60
    slow_ventilation: Values = 600
    matching: Values = 500
    mouth: Values = 240
    effort: Values = 20
    surge: Values = 50
    pulse: Values = 5
    slow_pulse: Values = 300
    cycle: Values = 40
    depth: Values = 90
    dropout: Values = 9
    artefact: Values = 8
    artefact_size: Values = 60
    noticed: Values = 40
    spo2: Values = 3
    drift: Values = 400
    amplitude: Values = 40
    rate: Values = 25
    rate_known: Values = 30


class Lag:
    """First-order lags, one to a row, that carry on from block to block."""

    def __init__(self, *time_constants_s: float) -> None:
        seconds = np.array(time_constants_s)[:, None]
        self.keep = np.exp(-1 / seconds)
        self._decay = np.exp(-np.arange(1, BLOCK_S + 1) / seconds)
        self._weight = (1 - self.keep) / self._decay
        self._last = np.zeros_like(seconds)

    def __call__(self, *rows: Array) -> Array:
        lagged: Array = self._decay * (self._last + np.cumsum(self._weight * rows, axis=1))
        self._last = lagged[:, -1:]
        return lagged


class Course:
    def __init__(self, person: Person, scenario: Scenario, seed: int) -> None:
        # By name, so that changing one of a person's figures leaves their day as it was.
        key = [seed, *person.name.encode()]
        self._person = person
        self._rng = np.random.default_rng(key)
        self._coming = deque(scenario.bouts(key))
        self._current: list[Bout] = []
        self._now_s = 0
        self._phase = 0.0
        self._noise_lag, self._smoothing = Lag(*Noises()), Lag(*Noises())
        lags = person.vo2_lag_s, person.output_lag_s, person.ventilation_lag_s, person.pulse_lag_s
        self._effort_lag = Lag(*lags, 0.8 * person.ventilation_lag_s, 2)
        self._state_lag = Lag(90, 30, 300, 60, 8, 5, 8)

    def next_block(self) -> Array:
        """One row a second, of the fields of a Demand and then those of a Finger."""
        person, noise = self._person, self._noises()
        level, cycle_s = self._levels()
        asleep = np.maximum(level[Activity.SLEEP], level[Activity.REM] > 0).clip(0, 1)
        effort = np.maximum(
            level[Activity.WALK] * (1 + 0.06 * noise.effort),
            level[Activity.CHORES] * CHORE_EFFORT * (1 + 0.3 * noise.effort).clip(0),
        ) * (1 - np.maximum(asleep, level[Activity.REST]).clip(0, 1))
        airflow = self._airflow(level[Activity.PERIODIC_BREATHING], cycle_s, noise)
        mouth = np.maximum(level[Activity.MOUTH_BREATHING], noise.mouth > 1.2 - 0.5 * asleep - 1.2 * effort)
        surge = (noise.surge - 1.3).clip(0, 1)  # a fright, a cough, an arousal: a faster pulse and no more
        burning, pumping, panting, racing, exhaling, moving = self._effort_lag(*[effort] * 6)
        sleep, rem, flare, opioid, mouth, surge, gasp = self._state_lag(
            asleep,
            level[Activity.REM],
            level[Activity.FLARE],
            level[Activity.HYPOVENTILATION],
            mouth.clip(0, 1),
            surge**0.5,
            airflow - 1,
        )
        extra = person.walk_vo2_ratio - 1
        basal = 1 + SLEEP_METABOLISM * sleep + 0.08 * flare
        output_rise = person.output_per_vo2 * person.vo2_ml_min / 1000 * (basal - 1 + extra * pumping)
        sleeping = 1 - person.sleep_fall * sleep - (person.rem_fall - person.sleep_fall) * rem
        wander = np.exp(person.wander * (1 + rem) * (0.8 * noise.ventilation + 0.6 * noise.slow_ventilation))
        drive = (1 + person.ventilation_response * extra * panting + 0.15 * flare) * sleeping.clip(0.1)
        drive *= wander * (1 - OPIOID_FALL * opioid)
        deeper = 1 + 0.4 * panting  # longer breaths in, and less of each wasted on dead space
        worn = (1 - level[Activity.CANNULA_OFF]).clip(0)
        demand = Demand(
            vo2_ml_min=person.vo2_ml_min * (basal + extra * burning),
            vco2_ml_min=person.vco2_ml_min * (basal + extra * exhaling),
            cardiac_output_lpm=person.cardiac_output_lpm + output_rise,
            drive=drive,
            airflow=airflow,
            reflex=((1 - 0.4 * sleep - 0.3 * rem) * (1 - 0.8 * opioid)).clip(0),
            shunt=person.shunt + FLARE_SHUNT * flare,
            efficiency=(1 - FLARE_WASTE * flare) * np.exp(person.wander * noise.matching),
            caught=person.inspiratory_share * deeper * (1 + person.mouth_effect * mouth) * worn,
        )
        pulse = person.pulse_bpm * (1 - 0.1 * sleep + 0.05 * rem + 0.12 * flare + 0.08 * gasp)
        pulse += person.walk_pulse_bpm * racing + 22 * surge + 2.5 * noise.slow_pulse
        pulse += (0.6 + person.beat_variation_ms / 40) * noise.pulse
        breaths = person.breaths_per_min * drive**0.45 * (1 + 0.2 * flare)
        finger = self._finger(noise, demand, pulse.clip(30, 220), breaths, np.minimum(moving * 1.2, 1), sleep)
        self._now_s += BLOCK_S
        return np.array([*demand, *finger]).T

    def _finger(
        self, noise: Noises, demand: Demand, pulse: Array, breaths: Array, moving: Array, sleep: Array
    ) -> Finger:
        person = self._person
        calm = DROPOUT_SITTING + (DROPOUT_ASLEEP - DROPOUT_SITTING) * sleep + person.signal_steadiness
        calm += (DROPOUT_WALKING - DROPOUT_SITTING) * moving
        shake = (noise.artefact - calm - 0.3).clip(0, 1) ** 0.5
        # Moving venous blood mostly reads low, and the oximeter notices about two times in three.
        error = person.noise_points * (noise.spo2 + 0.7 * noise.drift) + shake * (3 * noise.artefact_size - 4)
        delay_s = person.delay_s * (person.cardiac_output_lpm / demand.cardiac_output_lpm) ** 0.4
        return Finger(
            delay_s=delay_s.round().clip(0, MEMORY_S / 2),
            error_points=error,
            lost=noise.dropout > calm,
            flagged=(shake > 0) & (noise.noticed > -0.4),
            pulse_bpm=pulse,
            pulse_error_bpm=12 * shake * noise.effort,
            shake=np.maximum(shake, 0.25 * moving),
            amplitude=(person.ppg_amplitude * np.exp(0.15 * noise.amplitude - 0.3 * moving)).clip(0, 0.9),
            variation_ms=person.beat_variation_ms
            * np.exp(0.2 * noise.depth)
            * (person.pulse_bpm / pulse) ** 2,
            breaths_per_min=breaths,
            breaths_seen=np.where(noise.rate_known > 1 - 2 * moving, np.nan, breaths + 2.5 * noise.rate),
        )

    def _noises(self) -> Noises:
        """Two lags in a row, so that a threshold is crossed in runs and not in flickers."""
        keep = self._noise_lag.keep
        spread = ((1 - keep) * (1 + keep**2) / (1 + keep) ** 3) ** 0.5
        white = self._rng.standard_normal((len(keep), BLOCK_S))
        return Noises(*self._smoothing(*self._noise_lag(*white)) / spread)

    def _levels(self) -> tuple[dict[Activity, Array], Array]:
        """The intensity of each activity, and the length of the breathing cycle."""
        start, end = self._now_s, self._now_s + BLOCK_S
        while self._coming and self._coming[0].start_s < end:
            self._current.append(self._coming.popleft())
        self._current = [bout for bout in self._current if bout.end_s > start]
        seconds, cycle_s = np.arange(start, end), np.full(BLOCK_S, 60.0)
        level = {activity: np.zeros(BLOCK_S) for activity in Activity}
        for bout in sorted(self._current, key=lambda bout: bout.episode.only_asleep):
            built_up = ((seconds - bout.start_s + 1) / (bout.episode.onset + 1)).clip(0, 1)
            intensity = bout.intensity * built_up * (seconds < bout.end_s)
            if bout.episode.only_asleep:
                intensity *= level[Activity.SLEEP] > 0
            level[bout.episode.kind] = np.maximum(level[bout.episode.kind], intensity)
            if bout.episode.kind is Activity.PERIODIC_BREATHING:
                cycle_s[intensity > 0] = bout.cycle_s
        return level, cycle_s

    def _airflow(self, intensity: Array, cycle_s: Array, noise: Noises) -> Array:
        """Apnoeas and gasps by turns, uneven in length and depth as real ones are."""
        phase = self._phase + np.cumsum(tau / cycle_s * np.exp(0.18 * noise.cycle))
        self._phase = phase[-1] % tau
        depth = intensity * (1 + 0.25 * noise.depth)
        return np.asarray((1 + depth * (3 * np.sin(phase)).clip(-1, 1)).clip(0.02))
