"""Proves an engine on the fruit model's reference crops."""

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.choice import open_proven
from limeline.engine.interface import Engine
from limeline.model.folder import Model
from limeline.score.scorer import Scorer, measure


def open_engine(model: Model, backend: Backend = "auto") -> tuple[Engine, str]:
    """The engine, and why it is not the GPU's if that was wanted."""
    return open_proven(model.taught.graph, backend, lambda engine: score_gap(engine, model), "the model", half=True)


def score_gap(engine: Engine, model: Model) -> float:
    """The most by which any test of a reference crop differs from when the model was taught."""
    taught, reference = model.taught, model.taught.reference
    scorer = Scorer(model.calibration.still, taught.measures)
    expected = scorer.tests(measure(reference.errors, reference.latent, taught.density))
    found = scorer.tests(measure(*engine.infer(reference.crops), taught.density))
    return float((np.abs(found - expected) / np.maximum(1, np.abs(expected))).max())
