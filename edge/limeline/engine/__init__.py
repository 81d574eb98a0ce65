"""One ONNX graph, run by ONNX Runtime or by TensorRT."""
