"""The ONNX Runtime back end."""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime

from limeline.engine.interface import Outputs
from limeline.errors import Fault, first_line
from limeline.process.cores import CORES

# A few crops' feature maps fit the processor's cache. A large batch in one call is slower, and far larger.
_CHUNK = 2


@functools.cache
def _workers() -> ThreadPoolExecutor:
    """Whole crops side by side scale far better than ONNX Runtime's own threads do inside so small a network."""
    return ThreadPoolExecutor(CORES)


class OnnxRuntimeEngine:
    name = "onnxruntime (CPU)"

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # reusing buffers as they come free keeps more in the cache
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise Fault(f"ONNX Runtime cannot load the model: {first_line(error)}. Upgrade it.") from error
        self._input = self._session.get_inputs()[0].name

    def infer(self, crops: np.ndarray) -> Outputs:
        return Outputs(*self.run(crops, Outputs._fields))

    def run(
        self, batch: np.ndarray | dict[str, np.ndarray], outputs: Sequence[str], spread: bool = True
    ) -> list[np.ndarray]:
        """Any of the graph's outputs, by name. A caller with threads of its own does not `spread` it over the cores."""
        inputs = batch if isinstance(batch, dict) else {self._input: batch}

        def run_chunk(start: int) -> list[np.ndarray]:
            return self._session.run(outputs, {name: values[start : start + _CHUNK] for name, values in inputs.items()})

        starts = range(0, len(inputs[self._input]), _CHUNK)
        try:
            chunks = list((_workers().map if spread and len(starts) > 1 else map)(run_chunk, starts))
        except Exception as error:
            raise Fault(f"ONNX Runtime failed: {first_line(error)}. Check the box's memory.") from error
        return chunks[0] if len(chunks) == 1 else [np.concatenate(parts) for parts in zip(*chunks, strict=True)]

    def close(self) -> None:
        pass
