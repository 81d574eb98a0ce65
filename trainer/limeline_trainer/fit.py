"""What fitting any architecture gives, and the folds that keep its thresholds honest."""

from dataclasses import dataclass

import numpy as np

from limeline.score import Density
from limeline_calibration.thresholds import Check, Figures

FOLDS = 5
MAX_POINTS = 1024  # of the KDE, so that scoring costs the same after any amount of teaching


@dataclass(frozen=True)
class Fit:
    graph: bytes
    errors: list[str]
    density: Density
    checks: list[Check]
    held_out: Figures  # of each teaching view, from a fit that did not see its fruit


def folds(fruit: np.ndarray) -> np.ndarray:
    """The fold of each view. Folds are runs of fruit, because neighbouring photos often show the same one."""
    return fruit * FOLDS // (fruit.max() + 1)


def evenly(count: int, most: int) -> np.ndarray:
    """At most that many indices, spread over all."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
