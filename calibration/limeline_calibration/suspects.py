"""Finds the fruit in a good sample that seem to be bad, so that they do not set the thresholds."""

from collections.abc import Sequence

import numpy as np

from limeline.model.manifest import Check
from limeline_calibration.measurements import Measurements

_FENCE = 5.0  # times as far above the median as the 90th percentile is, and more for a test with a margin


def find_suspects(figures: Measurements, checks: Sequence[Check]) -> np.ndarray:
    """The numbers of the fruit that lie far beyond all the usual ones, in any test."""
    worst = figures.worst(figures.badness(checks))
    median, upper = np.quantile(worst, (0.5, 0.9), axis=0)
    fences = median + [_FENCE + (check.margin or 0) for check in checks] * (upper - median)
    fences = np.maximum(fences, [1.5 * check.floor if check.floor else -np.inf for check in checks])
    return np.unique(figures.fruit)[(worst > fences).any(axis=1)]
