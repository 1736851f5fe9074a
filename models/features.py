"""The forecaster's inputs, kept up one reading at a time. Training and the loop both use this."""

from dataclasses import dataclass


@dataclass(slots=True)
class Features:
    seen_s: float = 0.0
