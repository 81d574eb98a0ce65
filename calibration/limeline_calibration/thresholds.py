"""Thresholds from the figures of good fruit that the fit did not see."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limeline.errors import InputError
from limeline.model.manifest import Calibration, Check, Limit, Origin
from limeline.views import VIEWS

DEFAULT_RATE = 0.02
_TAIL = 0.8, 0.97  # the quantiles between which the steepness of a test's tail is measured


@dataclass(frozen=True)
class Figures:
    values: np.ndarray  # (views, measures)
    fruit: np.ndarray  # for each view, the number of its fruit, in rising order
    measures: list[str]

    def badness(self, checks: Sequence[Check]) -> np.ndarray:
        """For each view and test, a figure that is higher the worse it is."""
        return np.column_stack([check.side * self.values[:, self.measures.index(check.measure)] for check in checks])

    def without(self, numbers: np.ndarray) -> "Figures":
        kept = ~np.isin(self.fruit, numbers)
        return Figures(self.values[kept], self.fruit[kept], self.measures)

    def worst(self, of_views: np.ndarray) -> np.ndarray:
        """For each fruit, the highest over its views."""
        return np.maximum.reduceat(of_views, np.flatnonzero(np.diff(self.fruit, prepend=-1)))


def fruit_needed(rate: float) -> int:
    """A threshold at the worst of n fruit is passed by 1 in n + 1 more, so no lower rate can be set from them."""
    return math.ceil(1 / rate - 1e-9) - 1


def for_rate(figures: Figures, checks: Sequence[Check], rate: float, origin: Origin) -> Calibration:
    """Thresholds that together reject this share of good fruit."""
    views = figures.badness(checks)
    # Photos show one view. On the belt each further view is another chance of a false reject.
    belt = _limits(figures.worst(views), checks, rate, chances=VIEWS if origin.kind == "photos" else 1)
    still = _limits(views, checks, rate)
    return Calibration(rule="false_reject_rate", false_reject_rate=rate, origin=origin, still=still, belt=belt)


def min_max(figures: Figures, origin: Origin, checks: Sequence[Check]) -> Calibration:
    """The paper's rule: each figure must lie between the least and the greatest seen."""
    checks = [check.model_copy(update={"side": side}) for check in checks for side in (1, -1)]
    views = figures.badness(checks)
    limits = _as_limits(checks, np.median(views, axis=0), views.max(axis=0))
    rate = len(checks) / (origin.fruit + 1)  # at most: each limit is passed by 1 in n + 1
    return Calibration(rule="min_max", false_reject_rate=rate, origin=origin, still=limits, belt=limits)


def _limits(badness: np.ndarray, checks: Sequence[Check], rate: float, chances: int = 1) -> list[Limit]:
    """Put all tests on one scale, on which 1 more is e times as rare, and cut that scale once.

    One cut, at an order statistic, is what makes the rate hold for the tests together.
    """
    median, low, high, upper = np.quantile(badness, (0.5, *_TAIL, 0.95), axis=0)
    unit = np.maximum(high - low, 1e-9) / math.log((1 - _TAIL[0]) / (1 - _TAIL[1]))
    zero = high - unit * np.log([check.share for check in checks])
    floors = np.array([-np.inf if check.floor is None else check.floor for check in checks])
    floors = np.maximum(floors, median + [check.margin or 0.1 for check in checks] * (upper - median))
    rarity = np.where(badness > floors, (badness - zero) / unit, -1e3).max(axis=1)
    cut = np.quantile(rarity, 1 - rate, method="weibull") + math.log(chances)
    return _as_limits(checks, median, np.maximum(zero + unit * cut, floors))


def _as_limits(checks: Sequence[Check], medians: np.ndarray, thresholds: np.ndarray) -> list[Limit]:
    if not (thresholds > medians).all():
        raise InputError("The good fruit are too alike to set thresholds from. Show many different fruit.")
    return [
        Limit(
            reason=check.reason,
            measure=check.measure,
            median=check.side * median,
            threshold=check.side * threshold,
        )
        for check, median, threshold in zip(checks, medians, thresholds, strict=True)
    ]
