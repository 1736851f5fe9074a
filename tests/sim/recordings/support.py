"""Small recordings in each format, with values that the tests know."""

from datetime import datetime, timedelta

import numpy as np

from sim.recordings.recording import Recording

START = datetime(2026, 2, 13, 23, 59, 0)
SPO2 = np.array([90 + second // 8 % 7 for second in range(120)], float)
PULSE = np.array([60 + second // 8 for second in range(120)], float)
SPO2[40:56] = PULSE[40:56] = np.nan


def table(header, row, step_s=1, missing=("", ""), start=START):
    """`row` is a format for the fields when, s (seconds), spo2 and pulse."""
    lines = [header]
    for second in range(0, len(SPO2), step_s):
        spo2, pulse = missing if np.isnan(SPO2[second]) else (int(SPO2[second]), int(PULSE[second]))
        lines.append(row.format(when=start + timedelta(seconds=second), s=second, spo2=spo2, pulse=pulse))
    return "\n".join(lines) + "\n"


def recording(spo2, flow=np.nan, **fields):
    spo2 = np.asarray(spo2, float)
    pulse = 70.0 + np.arange(len(spo2)) // 7 % 3  # or the signal would count as frozen
    return Recording("test", "test", spo2, pulse, np.full(len(spo2), flow), **fields)


def write_bidmc(folder, number, level, seconds=300):
    """A record in both of PhysioNet's forms, with their quirks. Returns its header, numerics and signals."""
    name, ticks = f"bidmc{number:02}", np.arange(seconds + 1)
    spo2, pulse = level + ticks // 20 % 2, 71 + ticks // 9 % 3
    time_s = np.arange(seconds * 125 + 1) / 125
    pleth, breath = 0.5 + 0.2 * np.sin(2 * np.pi * 1.2 * time_s), np.sin(2 * np.pi * time_s / 4)
    (folder / "bidmc_csv").mkdir(parents=True, exist_ok=True)
    for suffix, kind, rate_hz, gain, signals in (
        ("n", "Numerics", 1, 100, {"HR": pulse + 1, "PULSE": pulse, "SpO2": spo2}),
        ("", "Signals", 125, 10000, {"RESP": breath, "PLETH": pleth}),
    ):
        values = np.column_stack(list(signals.values()))
        (values * gain).round().astype("<i2").tofile(folder / f"{name}{suffix}.dat")
        lines = [f"{name}{suffix} {len(signals)} {rate_hz} {len(values)}"]
        lines += [f"{name}{suffix}.dat 16 {gain}(0)/NU 0 0 0 0 0 {label}, " for label in signals]
        (folder / f"{name}{suffix}.hea").write_text("\n".join(lines) + "\n")
        rows = np.column_stack([(np.arange(len(values)) / rate_hz).round(2), values])
        path = folder / "bidmc_csv" / f"bidmc_{number:02}_{kind}.csv"
        np.savetxt(path, rows, "%.5g", ",", header=", ".join(["Time [s]", *signals]), comments="")
    return folder / f"{name}.hea", path.with_name(f"bidmc_{number:02}_Numerics.csv"), path
