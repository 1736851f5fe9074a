"""SpO2 in 30 s, from gradient-boosted trees run by onnxruntime."""

from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from pydantic import TypeAdapter

from models.features import NAMES, Features
from models.manifest import MANIFEST_FILE, MODEL_FILE, SHIPPED, Manifest
from safety.decision import Forecast
from safety.errors import InputError
from safety.reading import Reading

INPUT, OUTPUT = "features", "forecast"


class Forecaster:
    def __init__(self, folder: Path | str | None = None) -> None:
        """`folder` is one that `oxyloop train` wrote. A model that does not match is an InputError."""
        model, self.manifest = _read(Path(folder or SHIPPED))
        self.checksum = self.manifest.sha256
        self._session = open_session(model)
        self._features = Features()
        # Bound once, which halves the cost of a call.
        self._row, self._answer = np.zeros((1, len(NAMES)), np.float32), np.zeros((1, 3), np.float32)
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input(INPUT, onnxruntime.OrtValue.ortvalue_from_numpy(self._row))
        self._binding.bind_ortvalue_output(OUTPUT, onnxruntime.OrtValue.ortvalue_from_numpy(self._answer))

    def update(self, reading: Reading) -> Forecast | None:
        """Give it every reading in turn. None while there is no SpO2 or too little history."""
        row = self._features.update(reading)
        if row is None:
            return None
        self._row[0] = row
        self._session.run_with_iobinding(self._binding)
        return Forecast(*self._answer[0].tolist())

    def dump(self) -> Any:
        """Its history, as plain data."""
        return _codec().dump_python(self._features)

    def load(self, history: Any) -> None:
        self._features = _codec().validate_python(history)


@lru_cache(maxsize=4)
def open_session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Idle threads would spin, and hold whole cores.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _read(folder: Path) -> tuple[bytes, Manifest]:
    refused = f"the model in {folder} is refused"
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        model = (folder / MODEL_FILE).read_bytes()
    except OSError as error:
        raise InputError(f"{refused}: cannot read {error.filename}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{refused}: {MANIFEST_FILE} is damaged, or from a later release") from error
    if sha256(model).hexdigest() != manifest.sha256:
        raise InputError(f"{refused}: {MODEL_FILE} does not match its checksum")
    if manifest.features != NAMES:
        raise InputError(f"{refused}: it expects other features than this release computes. Train it again")
    return model, manifest


@cache
def _codec() -> TypeAdapter[Features]:
    return TypeAdapter(Features)
