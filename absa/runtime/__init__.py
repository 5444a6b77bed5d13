"""The fast CPU path: a trained network exported to ONNX, quantised, checked, and run without torch."""
