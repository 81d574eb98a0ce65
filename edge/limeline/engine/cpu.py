"""The ONNX Runtime back end."""

from collections.abc import Sequence

import numpy as np
import onnxruntime

from limeline.engine.interface import INPUT, Outputs
from limeline.errors import Fault, first_line

# A few crops' feature maps fit the processor's cache. A large batch in one call is slower, and far larger.
_CHUNK = 4


class OnnxRuntimeEngine:
    name = "onnxruntime (CPU)"

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise Fault(f"ONNX Runtime cannot load the model: {first_line(error)}. Upgrade it.") from error

    def infer(self, crops: np.ndarray) -> Outputs:
        return Outputs(*self.run(crops, Outputs._fields))

    def run(self, crops: np.ndarray, outputs: Sequence[str]) -> list[np.ndarray]:
        """Any of the graph's outputs, by name."""
        try:
            chunks = [
                self._session.run(outputs, {INPUT: crops[start : start + _CHUNK]})
                for start in range(0, len(crops), _CHUNK)
            ]
        except Exception as error:
            raise Fault(f"ONNX Runtime failed: {first_line(error)}. Check the box's memory.") from error
        return [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def close(self) -> None:
        pass
