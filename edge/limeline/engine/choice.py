"""Opens the back end that was asked for, and uses it only once it has given a graph's stored answers."""

import logging
from collections.abc import Callable

from limeline.config.vision import Backend
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.gpu import Gpu, TensorRtEngine, gpu_present, require_gpu
from limeline.engine.interface import Engine
from limeline.errors import Fault

log = logging.getLogger(__name__)
TOLERANCE = 0.05


def open_proven(
    graph: bytes, backend: Backend, gap: Callable[[Engine], float], name: str, half: bool = False
) -> tuple[Engine, str]:
    """The engine, and why it is not the GPU's if that was wanted. `gap` says how far off an engine's answers are."""

    def proven(engine: Engine) -> Engine:
        try:
            if not (found := gap(engine)) <= TOLERANCE:
                raise Fault(
                    f"The reference scores of {name} are off by {found:.2g} on {engine.name}, so it is not used."
                )
        except Fault:
            engine.close()
            raise
        return engine

    def on_gpu(gpu: Gpu) -> Engine:
        if half:
            from limeline.engine.half import to_half  # onnx is slow to import, and a CPU box has no need of it

            try:
                return proven(TensorRtEngine(gpu, to_half(graph), "FP16"))
            except Fault as error:
                log.info("Using FP32. %s", error)
        return proven(TensorRtEngine(gpu, graph, "FP32"))

    engine, why = None, ""
    if backend == "tensorrt":
        engine = on_gpu(require_gpu())
    elif backend == "auto":
        try:
            engine = on_gpu(Gpu())
        except Fault as error:
            why = str(error)
    return engine or proven(OnnxRuntimeEngine(graph)), why


def backends_present() -> list[Backend]:
    return ["onnxruntime", "tensorrt"] if gpu_present() else ["onnxruntime"]
