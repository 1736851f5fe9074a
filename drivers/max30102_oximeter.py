"""A MAX30102 as an oximeter. Until it is calibrated over the prescription's band, it only monitors."""

from collections import deque

from drivers.calibration import OximeterCurve, levels_needed
from drivers.max30102 import Light, LightSensor
from drivers.oximetry import Oximetry
from drivers.settings import Max30102Settings
from drivers.worker import Worker
from safety.errors import InputError
from safety.prescription import Prescription
from safety.reading import Flag, Reading

POLL_S = 0.25  # the FIFO holds 1.28 s
SILENT_S = 2.0
BACKLOG_POLLS = 20
TEXTBOOK_INTERCEPT, TEXTBOOK_SLOPE = 110, -25
HIGHEST_PERCENT = 102  # a true 100 with a calibration's error; anything more is not blood
RECALIBRATE = "Run: oxyloop calibrate oximeter"


class Max30102Oximeter(Worker):
    def __init__(self, settings: Max30102Settings) -> None:
        self.ratio: float | None = None
        """Behind the last reading, in the chip's own order of channels."""
        self._settings = settings
        self._sensor = LightSensor(settings.bus_path, settings.led_ma)
        self._oximetry = Oximetry(settings.led_ma)
        self._polls: deque[list[Light] | None] = deque(maxlen=BACKLOG_POLLS)  # None is a gap
        self._heard_s = 0.0
        self._curve: OximeterCurve | None = None
        self._no_curve: str | None = None
        self._prescription: Prescription | None = None
        super().__init__("the oximeter's I2C bus")

    def prescribe(self, prescription: Prescription) -> None:
        self._prescription = prescription

    @property
    def problem(self) -> str | None:
        blinded = "the MAX30102 has too much light: shade it, or lower `led_ma`"
        return super().problem or (blinded if self._oximetry.blinded else self.uncalibrated)

    @property
    def uncalibrated(self) -> str | None:
        """Why it may not steer."""
        curve, prescription = self._curve, self._prescription
        if curve is None or prescription is None:
            return self._no_curve or "the oximeter's calibration has not been checked"
        if curve.led_ma != self._settings.led_ma:
            return f"the oximeter was calibrated with led_ma = {curve.led_ma:g}. {RECALIBRATE}"
        if not curve.covers(prescription):
            needed = levels_needed(prescription)
            return (
                f"the oximeter is calibrated for {curve.lowest_percent}-{curve.highest_percent} %, "
                f"and this prescription needs {needed[0]}-{needed[-1]} %. {RECALIBRATE}"
            )
        return None

    def read(self, now_s: float) -> Reading:
        self.ratio = None
        samples = self._take_samples()
        caution = Flag.UNCALIBRATED if self.uncalibrated else Flag.NONE
        if not samples:
            return Reading(now_s, flags=caution | (Flag.NO_DEVICE if super().problem else Flag.SEARCHING))
        flags, self.ratio, ppg = self._oximetry.update(samples)
        spo2 = pulse = None
        if self.ratio and ppg.beat_interval_ms:
            spo2, pulse = self._spo2(self.ratio), round(60_000 / ppg.beat_interval_ms)
            flags |= Flag.ARTEFACT if spo2 is None else Flag.NONE
        return Reading(now_s, spo2, pulse, flags | caution, 0.0, *ppg)

    def waveform(self) -> list[float]:
        return self._oximetry.waveform()

    def _take_samples(self) -> list[Light]:
        """Those since the last gap."""
        polls = [self._polls.popleft() for _ in range(len(self._polls))]
        if len(polls) == BACKLOG_POLLS:  # the loop stood still, and older ones were dropped
            polls.append(None)
        samples: list[Light] = []
        for poll in polls:
            if poll is None:
                self._oximetry.reset()
            samples = [] if poll is None else samples + poll
        return samples

    def _spo2(self, ratio: float) -> float | None:
        curve = self._curve
        if curve.swap_leds if curve else self._settings.swap_leds:
            ratio = 1 / ratio
        spo2 = curve.spo2(ratio) if curve else TEXTBOOK_INTERCEPT + TEXTBOOK_SLOPE * ratio
        return round(min(spo2, 100.0), 1) if 0 < spo2 <= HIGHEST_PERCENT else None

    def _work(self, now_s: float) -> float:
        if not (self._curve or self._no_curve):
            try:
                self._curve = OximeterCurve.load(self._settings.calibration, "oximeter")
            except InputError as error:
                self._no_curve = str(error)
        samples = self._sensor.drain()
        self._polls.append(samples)
        if samples != []:
            self._heard_s = now_s
        elif now_s - self._heard_s > SILENT_S:
            raise self._sensor.fault("it has stopped taking samples. Check its supply")
        return POLL_S

    def _release(self) -> None:
        self._sensor.close()
        self._polls.append(None)
