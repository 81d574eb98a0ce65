"""A model and its engine: crops in, figures and verdicts out."""

from collections.abc import Sequence

import numpy as np

from limeline.config import Backend
from limeline.engine.choose import open_engine
from limeline.engine.interface import Engine
from limeline.model.folder import Model
from limeline.score import Scorer, measure


class Inspector:
    def __init__(self, model: Model, engine: Engine) -> None:
        self.model, self.engine = model, engine
        self.still = Scorer(model.calibration.still, model.taught.measures)
        self.belt = Scorer(model.calibration.belt, model.taught.measures)

    @classmethod
    def open(cls, model: Model, backend: Backend = "auto") -> "Inspector":
        return cls(model, open_engine(model, backend))

    def measure(self, crops: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
        """One row for each crop, with a column for each of the model's measures."""
        return measure(*self.engine.infer(np.asarray(crops)), self.model.taught.density)

    def close(self) -> None:
        self.engine.close()
