"""Opens the engine that was asked for, and proves it on the model's reference crops."""

import logging

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.gpu import Gpu, TensorRtEngine, gpu_present, require_gpu
from limeline.engine.interface import Engine
from limeline.errors import Fault
from limeline.model.folder import Model
from limeline.score.scorer import Scorer, measure

log = logging.getLogger(__name__)
TOLERANCE = 0.05  # of the distance from the median good fruit to the threshold


def open_engine(model: Model, backend: Backend = "auto") -> tuple[Engine, str]:
    """The engine, and why it is not the GPU's if that was wanted."""
    engine, why = None, ""
    if backend == "tensorrt":
        engine = _open_tensorrt(require_gpu(), model)
    elif backend == "auto":
        try:
            engine = _open_tensorrt(Gpu(), model)
        except Fault as error:
            why = str(error)
    return engine or _proven(OnnxRuntimeEngine(model.taught.graph), model), why


def backends_present() -> list[Backend]:
    return ["onnxruntime", "tensorrt"] if gpu_present() else ["onnxruntime"]


def score_gap(engine: Engine, model: Model) -> float:
    """The most by which any test of a reference crop differs from when the model was taught."""
    taught, reference = model.taught, model.taught.reference
    scorer = Scorer(model.calibration.still, taught.measures)
    expected = scorer.tests(measure(reference.errors, reference.latent, taught.density))
    found = scorer.tests(measure(*engine.infer(reference.crops), taught.density))
    return float((np.abs(found - expected) / np.maximum(1, np.abs(expected))).max())


def _open_tensorrt(gpu: Gpu, model: Model) -> Engine:
    from limeline.engine.half import to_half  # onnx is slow to import, and a CPU box has no need of it

    try:
        return _proven(TensorRtEngine(gpu, to_half(model.taught.graph), "FP16"), model)
    except Fault as error:
        log.info("Using FP32. %s", error)
    return _proven(TensorRtEngine(gpu, model.taught.graph, "FP32"), model)


def _proven(engine: Engine, model: Model) -> Engine:
    try:
        gap = score_gap(engine, model)
        if not gap <= TOLERANCE:
            raise Fault(
                f"The scores of the model's reference crops are off by {gap:.2g} on {engine.name}, so it is not used."
            )
    except Fault:
        engine.close()
        raise
    return engine
