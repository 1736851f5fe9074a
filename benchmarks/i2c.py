"""CPU time of the I2C drivers, and how closely the inner loop holds a flow on emulated valves."""

import random
import time
from itertools import groupby

import numpy as np

from drivers.fitting import fit_valve
from drivers.flow_loop import PERIOD_S, FlowLoop
from drivers.max30102 import RATE_HZ
from drivers.oximetry import Oximetry
from safety.delivery import TOLERANCE_LPM
from sim.emulators.gas_path import Finger, SolenoidValve

VALVES, SECONDS = 100, 120


def flow_errors(chance: random.Random) -> list[float]:
    """Each second's error, on a valve that has drifted since its sweep, under a wandering command."""
    now_s = 0.0
    opens_at = chance.uniform(0.3, 0.8)
    span, hysteresis = chance.uniform(0.1, 0.95 - opens_at), chance.uniform(0.05, 0.15)
    valve = SolenoidValve(lambda: now_s, opens_at, span, hysteresis, lag_s=chance.uniform(0.03, 0.2))
    sweeps: list[list[tuple[int, float]]] = [[], []]
    for sweep, codes in zip(sweeps, (range(0, 4096, 32), range(4064, -1, -32)), strict=True):
        for code in codes:
            valve.drive(code)
            now_s += 0.5
            sweep.append((code, valve.metered_lpm()))
    loop = FlowLoop(fit_valve(sweeps[0], sweeps[1], 5))
    valve.full_lpm *= chance.uniform(0.7, 1.3)
    valve.opens_at += chance.uniform(-0.02, 0.02)
    valve.hysteresis *= chance.uniform(0.8, 1.2)
    target_lpm, rate, errors = 2.0, 0.0, []
    for second in range(SECONDS):
        if second >= 10 and second % 10 == 0:
            rate = chance.choice((-0.25, -0.03, 0, 0.03, 0.25))
        target_lpm = min(max(target_lpm + rate, 0.5), 5)
        for _ in range(round(1 / PERIOD_S)):
            valve.drive(loop.step(target_lpm, valve.metered_lpm()))
            now_s += PERIOD_S
        errors.append(abs(valve.flow_lpm() - target_lpm))
    return errors[10:]


def main() -> None:
    chance, began_s = random.Random(0), time.process_time()
    errors = np.array([flow_errors(chance) for _ in range(VALVES)])
    spent_ms = (time.process_time() - began_s) / (VALVES * SECONDS) * 1000
    middle, high, worst = np.percentile(errors, (50, 99, 100))
    print(f"Flow error on {VALVES} valves: median {middle:.2f}, p99 {high:.2f}, worst {worst:.2f} L/min")
    spells = (len(list(run)) for row in errors > TOLERANCE_LPM for off, run in groupby(row) if off)
    print(f"Longest spell more than {TOLERANCE_LPM} L/min off: {max(spells, default=0)} s")
    print(f"Inner loop with its emulated valve: {spent_ms:.2f} ms of CPU a second")
    finger, oximetry = Finger(), Oximetry(7.2)
    light = np.array([finger(index / RATE_HZ) for index in range(600 * RATE_HZ)], dtype=int)
    seconds = light.reshape(600, RATE_HZ, 2).tolist()
    began_s = time.process_time()
    for samples in seconds:
        oximetry.update(samples)
    print(f"Oximetry: {(time.process_time() - began_s) / len(seconds) * 1000:.2f} ms of CPU a second")


if __name__ == "__main__":
    main()
