"""What fitting any architecture gives, and the folds that keep its thresholds honest."""

from dataclasses import dataclass, field

import numpy as np

from limeline.model.manifest import Check
from limeline.score.scorer import Density
from limeline_calibration.measurements import Measurements

FOLDS = 5
_RUN = 25
MAX_POINTS = 256  # of the KDE, so that scoring costs the same after any amount of teaching


@dataclass(frozen=True)
class Fit:
    graph: bytes
    errors: list[str]
    density: Density
    checks: list[Check]
    held_out: Measurements  # of each teaching view, from a fit that did not see its fruit
    suspects: np.ndarray  # the numbers of the fruit that were left out, as unlike the rest
    losses: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))


def folds(fruit: np.ndarray) -> np.ndarray:
    """The fold of each view. Runs of fruit are dealt to the folds, because neighbouring photos often show one fruit."""
    count = int(fruit.max()) + 1
    runs = FOLDS * int(np.clip(count // (FOLDS * _RUN), 1, 4))
    return fruit * runs // count % FOLDS


def evenly(count: int, most: int) -> np.ndarray:
    """At most that many indices, spread over all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
