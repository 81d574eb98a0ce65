"""Thresholds from the figures of good fruit that the fit did not see."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from limeline.errors import InputError
from limeline.model.manifest import Calibration, Check, Limit, Origin, Share
from limeline.track.views import VIEWS
from limeline_calibration.measurements import Measurements

DEFAULT_RATE = 0.02
FEWEST_FRUIT = 30
_TAIL = 0.8, 0.97  # the quantiles between which the steepness of a test's tail is measured
_NEVER = -1e3


@dataclass(frozen=True)
class Goal:
    """What the user asks of the thresholds. At most one of the first five is set."""

    false_reject_rate: float | None = None
    catch: float | None = None  # the share of defects
    miss_cost: float | None = None  # in false rejects
    min_max: bool = False
    by_hand: Mapping[str, float] = field(default_factory=dict)
    defect_share: float = 0.05  # of the fruit on the line, which weighs the cost

    @property
    def rate(self) -> float | None:
        chosen = self.catch or self.miss_cost or self.min_max or self.by_hand
        return None if chosen else self.false_reject_rate or DEFAULT_RATE

    @property
    def fruit_needed(self) -> int:
        return max(FEWEST_FRUIT, needed_for(self.rate) if self.rate else 0)

    def require(self, fruit: int) -> None:
        if fruit < self.fruit_needed:
            purpose = f" for {100 * self.rate:g}% false rejects" if self.rate else ""
            raise InputError(
                f"Too few good fruit: found {fruit}, and {self.fruit_needed} are needed{purpose}. "
                "Add more; a few hundred is best."
            )


def needed_for(rate: float) -> int:
    """A threshold at the worst of n fruit is passed by 1 in n + 1 more, so they can set no lower rate."""
    return math.ceil(1 / rate - 1e-9) - 1


def share_beyond(rank: float, count: int, doubtful: int = 0) -> Share:
    """Of more fruit like these, how many lie beyond the one with that rank from the worst.

    The interval reaches high enough to hold if the `doubtful` fruit, which were set aside, are of this kind.
    """
    low, high = betaincinv([rank, rank + doubtful], count + 1 - rank, [0.025, 0.975])
    return Share(expected=rank / (count + 1), low=low, high=high)


def set_thresholds(
    goal: Goal,
    checks: Sequence[Check],
    origin: Origin,
    good: Measurements,
    suspects: np.ndarray,
    bad: Measurements | None = None,
    earlier: Calibration | None = None,
) -> Calibration:
    goal.require(len(good))
    good = good if goal.min_max else good.without(suspects)
    scale = _Scale(good.worst(good.badness(checks)), checks)
    rule, rank = "false_reject_rate", None
    if goal.rate:
        rank = max(1.0, goal.rate * (len(good) + 1))
        # Photos show one view. On the belt each further view is another chance of a false reject.
        belt = scale.limits(scale.cut(goal.rate) + (math.log(VIEWS) if origin.kind == "photos" else 0))
        of_views = _Scale(good.badness(checks), checks)
        still = of_views.limits(of_views.cut(goal.rate))
    elif goal.min_max:
        both = [check.model_copy(update={"side": side}) for check in checks for side in (1, -1)]
        views = good.badness(both)
        rule, rank = "min_max", len(set(good.fruit[views.argmax(axis=0)]))
        still = belt = _as_limits(both, np.median(views, axis=0), views.max(axis=0))
    elif goal.by_hand:
        assert earlier is not None
        rule, still, belt = "by_hand", _typed(earlier.still, goal.by_hand), _typed(earlier.belt, goal.by_hand)
    else:
        if bad is None:
            raise InputError("A goal for defects needs some to try. Give them with --bad.")
        defects = scale.rarity(bad.worst(bad.badness(checks)))
        rule = "catch" if goal.catch else "cost"
        still = belt = scale.limits(_to_catch(goal.catch, defects) if goal.catch else _cheapest(goal, scale, defects))
    limits = still if origin.kind == "photos" else belt
    rank = rank or np.count_nonzero(good.scores(limits) > 1) + 0.5
    return Calibration.model_validate(
        {
            "rule": rule,
            "false_rejects": share_beyond(rank, len(good), 0 if goal.min_max else len(suspects)),
            "missed": share_beyond(np.count_nonzero(bad.scores(limits) <= 1) + 0.5, len(bad)) if bad else None,
            "origin": origin,
            "still": still,
            "belt": belt,
        }
    )


class _Scale:
    """Puts all tests on one scale of rarity, on which 1 more is e times as rare among good fruit.

    That scale is cut once, at an order statistic, which is what makes a rate hold for the tests together.
    """

    def __init__(self, badness: np.ndarray, checks: Sequence[Check]) -> None:
        self._checks = checks
        self._median, low, high, upper = np.quantile(badness, (0.5, *_TAIL, 0.95), axis=0)
        self._unit = np.maximum(high - low, 1e-9) / math.log((1 - _TAIL[0]) / (1 - _TAIL[1]))
        self._zero = high - self._unit * np.log([check.share for check in checks])
        margins = self._median + [check.margin or 0.01 for check in checks] * (upper - self._median)
        self._floors = np.maximum(margins, [-np.inf if check.floor is None else check.floor for check in checks])
        self.good = self.rarity(badness)

    def rarity(self, badness: np.ndarray) -> np.ndarray:
        return np.where(badness > self._floors, (badness - self._zero) / self._unit, _NEVER).max(axis=1)

    def cut(self, rate: float) -> float:
        return float(np.quantile(self.good, 1 - rate, method="weibull"))

    def limits(self, cut: float) -> list[Limit]:
        return _as_limits(self._checks, self._median, np.maximum(self._zero + self._unit * cut, self._floors))


def _to_catch(catch: float, defects: np.ndarray) -> float:
    if len(defects) < needed_for(1 - catch):
        raise InputError(
            f"Too few defects: found {len(defects)}, and {needed_for(1 - catch)} are needed to catch "
            f"{100 * catch:g}%. Add more, or ask for less."
        )
    cut = float(np.quantile(defects, 1 - catch, method="weibull"))
    if cut < _NEVER / 2 or np.mean(defects == _NEVER) > 1 - catch:
        raise InputError(
            f"Catching {100 * catch:g}% of these defects would reject most good fruit. "
            "Ask for less, or teach with edge-train --bad."
        )
    return cut - 1e-6


def _cheapest(goal: Goal, scale: _Scale, defects: np.ndarray) -> float:
    steps = np.unique(np.concatenate([scale.good, defects]))
    cuts = np.append((steps[:-1] + steps[1:]) / 2, steps[-1] + 1)
    rejected = 1 - np.searchsorted(np.sort(scale.good), cuts) / len(scale.good)
    missed = np.searchsorted(np.sort(defects), cuts) / len(defects)
    return float(
        cuts[np.argmin((1 - goal.defect_share) * rejected + (goal.miss_cost or 0) * goal.defect_share * missed)]
    )


def _typed(limits: list[Limit], typed: Mapping[str, float]) -> list[Limit]:
    limits = list(limits)
    for name, value in typed.items():
        named = [index for index, limit in enumerate(limits) if name in (limit.reason, limit.measure)]
        if not named:
            known = ", ".join(dict.fromkeys(limit.measure for limit in limits))
            raise InputError(f"This model has no test {name!r}. Choose from {known}.")
        sided = [i for i in named if (value - limits[i].median) * (limits[i].threshold - limits[i].median) > 0]
        if not sided or not math.isfinite(value):
            limit = limits[named[0]]
            raise InputError(
                f"{name}={value:g} would reject most good fruit, whose median is {limit.median:.4g}. "
                f"The threshold is now {limit.threshold:.4g}: give one on that side."
            )
        limits[sided[0]] = limits[sided[0]].model_copy(update={"threshold": value})
    return limits


def _as_limits(checks: Sequence[Check], medians: np.ndarray, thresholds: np.ndarray) -> list[Limit]:
    if not (thresholds > medians).all():
        raise InputError("The good fruit are too alike to set thresholds from. Show many different fruit.")
    return [
        Limit(reason=check.reason, measure=check.measure, median=check.side * median, threshold=check.side * threshold)
        for check, median, threshold in zip(checks, medians, thresholds, strict=True)
    ]
