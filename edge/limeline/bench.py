"""Times the engines on this box."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.choose import score_gap
from limeline.errors import InputError
from limeline.inspector import Inspector
from limeline.model.folder import Model

_BATCHES = (1, 4, 16, 64, 256)
_BACKENDS: tuple[Backend, ...] = ("onnxruntime", "tensorrt")


def bench_engines(model: Model) -> list[dict[str, Any]]:
    engines = []
    for backend in _BACKENDS:
        with suppress(InputError), closing(Inspector.open(model, backend)) as inspector:  # no GPU here
            batches = [_time_batch(inspector, count) for count in _BATCHES]
            gap = score_gap(inspector.engine, model)
            engines.append({"name": inspector.engine.name, "score_gap": gap, "batches": batches})
    return engines


def _time_batch(inspector: Inspector, count: int) -> dict[str, float]:
    crops = inspector.model.taught.reference.crops.take(range(count), axis=0, mode="wrap")
    return {
        "crops": count,
        "engine_ms": _median_ms(lambda: inspector.engine.infer(crops)),
        "score_ms": _median_ms(lambda: inspector.belt.scores(inspector.measure(crops))),
    }


def _median_ms(work: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < 0.3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
