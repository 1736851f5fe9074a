"""The SpO2 forecast: its features, the ONNX model, and training."""

import os

# onnxruntime's own builds otherwise report to their maker over the network. It must be set before the import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
