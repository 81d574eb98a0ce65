"""A model and its engine: crops in, figures and verdicts out."""

from collections.abc import Sequence

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.choose import open_engine, score_gap
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import Engine
from limeline.model.folder import Model
from limeline.score import Scorer, measure

_DOUBT_FACTOR, _LEAST_DOUBT = 5, 0.05


class Inspector:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self.still = Scorer(model.calibration.still, model.taught.measures)
        self.belt = Scorer(model.calibration.belt, model.taught.measures)
        self._cpu = engine if isinstance(engine, OnnxRuntimeEngine) else OnnxRuntimeEngine(model.taught.graph)
        self._doubt = 0.0 if self._cpu is engine else max(_LEAST_DOUBT, _DOUBT_FACTOR * score_gap(engine, model))

    @classmethod
    def open(cls, model: Model, backend: Backend = "auto") -> "Inspector":
        return cls(model, open_engine(model, backend))

    def measure(self, crops: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """One row for each crop, with a column for each of the model's measures."""
        crops, density = np.asarray(crops), self.model.taught.density
        figures = measure(*self.engine.infer(crops), density)
        if self._doubt:
            # A GPU rounds more coarsely. The CPU takes the close calls, so no verdict depends on the back end.
            margins = np.minimum(*(np.abs(scorer.scores(figures) - 1) for scorer in (self.still, self.belt)))
            if (close := ~(margins > self._doubt)).any():
                figures[close] = measure(*self._cpu.infer(crops[close]), density)
        return figures

    def close(self) -> None:
        self.engine.close()
