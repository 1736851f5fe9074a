"""What ships beside a model: what it expects, its checksum, and how it scored."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

SHIPPED = Path(__file__).with_name("shipped")
MODEL_FILE, MANIFEST_FILE, CARD_FILE = "forecaster.onnx", "forecaster.json", "model-card.md"


class Score(BaseModel):
    """In SpO2 points, on people whom the scored model never saw."""

    people: int
    forecasts: int
    rmse: float
    no_change_rmse: float
    covered_percent: float

    @property
    def ratio(self) -> float:
        return self.rmse / self.no_change_rmse if self.no_change_rmse else float("nan")


class Manifest(BaseModel):
    format: Literal[1]
    features: tuple[str, ...]
    sha256: str
    seed: int
    scores: dict[str, Score]
    held_out: list[str]
    """Recorded people whom this very model was not trained on."""
