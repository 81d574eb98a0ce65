"""A model and its engine: crops in, figures out."""

import logging
from collections.abc import Sequence

import numpy as np

from limeline.config.vision import Backend
from limeline.engine.cpu import OnnxRuntimeEngine
from limeline.engine.interface import Engine
from limeline.errors import Fault
from limeline.model.folder import Model
from limeline.score.parity import open_engine, score_gap
from limeline.score.scorer import Scorer, measure

log = logging.getLogger(__name__)
_DOUBT_FACTOR, _LEAST_DOUBT = 5, 0.05


class Inspector:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self.gpu_failed = False
        self.still = Scorer(model.calibration.still, model.taught.measures)
        self.belt = Scorer(model.calibration.belt, model.taught.measures)
        self._opened = engine
        self.cpu = engine if isinstance(engine, OnnxRuntimeEngine) else OnnxRuntimeEngine(model.taught.graph)
        self._doubt = 0.0 if self.cpu is engine else max(_LEAST_DOUBT, _DOUBT_FACTOR * score_gap(engine, model))

    @classmethod
    def open(cls, model: Model, backend: Backend = "auto", quiet: bool = False) -> "Inspector":
        engine, why = open_engine(model, backend)
        if not quiet:
            log.info("Backend: %s.%s", engine.name, f" {why}" if why else "")
        return cls(model, engine)

    def measure(self, crops: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """One row for each crop, with a column for each of the model's measures."""
        crops = np.asarray(crops)
        if self.engine is self.cpu:
            return self._measure(self.cpu, crops)
        try:
            figures = self._measure(self.engine, crops)
        except Fault as error:
            log.error("%s The CPU takes over.", error)
            self.engine, self.gpu_failed = self.cpu, True
            return self._measure(self.cpu, crops)
        # A GPU rounds more coarsely. The CPU takes the close calls, so no verdict depends on the back end.
        margins = np.minimum(*(np.abs(scorer.scores(figures) - 1) for scorer in (self.still, self.belt)))
        if (close := ~(margins > self._doubt)).any():
            figures[close] = self._measure(self.cpu, crops[close])
        return figures

    def close(self) -> None:
        self._opened.close()

    def _measure(self, engine: Engine, crops: np.ndarray) -> np.ndarray:
        return measure(*engine.infer(crops), self.model.taught.density)
