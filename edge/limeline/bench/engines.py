"""Checks each back end against the CPU, and times it from uint8 crops to scores."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.score.inspector import Inspector
from limeline.score.parity import score_gap
from limeline.score.scorer import measure

_BATCHES = (1, 4, 16, 64, 256)


def bench_engine(inspector: Inspector, crops: np.ndarray) -> dict[str, Any]:
    """`crops` should hold good and bad fruit, for the verdicts to be worth comparing."""
    model = inspector.model
    cpu = Inspector(model, OnnxRuntimeEngine(model.taught.graph))
    exact, decided = (each.belt.scores(each.measure(crops)) for each in (cpu, inspector))
    raw = inspector.belt.scores(measure(*inspector.engine.infer(crops), model.taught.density))
    parity = {
        "reference_gap": score_gap(inspector.engine, model),
        "crops": len(crops),
        "largest_gap": float((np.abs(raw - exact) / np.maximum(1, np.abs(exact))).max()),
        "verdicts_changed": int(np.sum((decided > 1) != (exact > 1))),
    }
    return {"parity": parity, "batches": [time_batch(inspector, count) for count in _BATCHES]}


def time_batch(inspector: Inspector, count: int) -> dict[str, float]:
    crops = inspector.model.taught.reference.crops.take(range(count), axis=0, mode="wrap")
    return {
        "crops": count,
        "engine_ms": median_ms(lambda: inspector.engine.infer(crops)),
        "score_ms": median_ms(lambda: inspector.belt.scores(inspector.measure(crops))),
    }


def median_ms(work: Callable[[], object], seconds: float = 0.3) -> float:
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * float(np.median(times))
