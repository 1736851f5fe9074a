"""The SpO2 forecast: its features, the ONNX model, and training."""
