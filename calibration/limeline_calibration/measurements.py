"""What a model measured on each view of a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limeline.model.folder import Arrays
from limeline.model.manifest import Check, Limit
from limeline.score.scorer import Scorer


@dataclass(frozen=True)
class Measurements:
    values: np.ndarray  # (views, measures)
    fruit: np.ndarray  # for each view, the number of its fruit, in rising order
    measures: list[str]

    @classmethod
    def stored(cls, arrays: Arrays, measures: list[str]) -> "Measurements":
        return cls(arrays["values"], arrays["fruit"], measures)

    def __len__(self) -> int:
        return len(self._firsts)

    @property
    def _firsts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.fruit, prepend=-1))

    @property
    def views(self) -> np.ndarray:
        """How many each fruit has."""
        return np.diff(self._firsts, append=len(self.fruit))

    def badness(self, checks: Sequence[Check]) -> np.ndarray:
        """For each view and test, a figure that is higher the worse it is."""
        columns = [check.side * self.values[:, self.measures.index(check.measure)] for check in checks]
        return np.column_stack(columns)

    def without(self, numbers: np.ndarray) -> "Measurements":
        kept = ~np.isin(self.fruit, numbers)
        return Measurements(self.values[kept], self.fruit[kept], self.measures)

    def worst(self, of_views: np.ndarray) -> np.ndarray:
        """For each fruit, the highest over its views."""
        return np.maximum.reduceat(of_views, self._firsts)

    def scores(self, limits: Sequence[Limit]) -> np.ndarray:
        """Of each fruit."""
        return self.worst(Scorer(limits, self.measures).scores(self.values))

    def worst_views(self, limits: Sequence[Limit]) -> np.ndarray:
        """For each fruit, the index of the view that decides."""
        return np.lexsort((-Scorer(limits, self.measures).scores(self.values), self.fruit))[self._firsts]
