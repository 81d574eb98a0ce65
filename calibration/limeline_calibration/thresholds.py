"""Thresholds from the figures of good fruit that the fit did not see."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

from limeline.errors import InputError
from limeline.model.goal import Goal, require_fruit
from limeline.model.manifest import Calibration, Check, Limit, Origin, Share
from limeline.track.views import VIEWS
from limeline_calibration.by_hand import lay_over
from limeline_calibration.measurements import Measurements

_TAIL = 0.8, 0.97  # the quantiles between which the steepness of a test's tail is measured
_NEVER = -1e3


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
    """With `earlier`, the tests that are not set by hand keep their thresholds from it."""
    require_fruit(len(good), None if earlier else goal)
    good = good if goal.min_max else good.without(suspects)
    # Photos show one view. On the belt each further view is another chance of a false reject.
    allowance = math.log(VIEWS) if origin.kind == "photos" else 0.0
    rank: float | None = None  # of the thresholds among the good fruit, where the rule says what it is
    if earlier:
        rule, still, belt = "by_hand", earlier.still, earlier.belt
    elif goal.rate:
        rule, rank = "false_reject_rate", max(1.0, goal.rate * (len(good) + 1))
        still, belt = _for_rate(goal.rate, checks, good, allowance)
    elif goal.min_max:
        both = [check.model_copy(update={"side": side}) for check in checks for side in (1, -1)]
        views = good.badness(both)
        rule, rank = "min_max", len(set(good.fruit[views.argmax(axis=0)]))
        still = belt = _as_limits(both, np.median(views, axis=0), views.max(axis=0))
    else:
        rule = "catch" if goal.catch else "cost"
        still, belt = _for_defects(goal, checks, good, bad, allowance)
    if goal.by_hand:
        rule, rank = "by_hand", None
        still, belt = lay_over(still, goal.by_hand), lay_over(belt, goal.by_hand)
    limits = still if origin.kind == "photos" else belt
    rank = rank or np.count_nonzero(good.scores(limits) > 1) + 0.5
    return Calibration.model_validate(
        {
            "rule": rule,
            "false_rejects": share_beyond(rank, len(good), 0 if goal.min_max else len(suspects)),
            "missed": _missed(bad, limits, belt) if bad else None,
            "origin": origin,
            "still": still,
            "belt": belt,
        }
    )


def _for_rate(
    rate: float, checks: Sequence[Check], good: Measurements, allowance: float
) -> tuple[list[Limit], list[Limit]]:
    of_views = _Scale(good.badness(checks), checks)
    of_fruit = _Scale(good.worst(good.badness(checks)), checks)
    return of_views.limits(of_views.cut(rate)), of_fruit.limits(of_fruit.cut(rate) + allowance)


def _for_defects(
    goal: Goal, checks: Sequence[Check], good: Measurements, bad: Measurements | None, allowance: float
) -> tuple[list[Limit], list[Limit]]:
    if bad is None:
        raise InputError("A goal for defects needs some to try. Give them with --bad.")
    scale = _Scale(good.worst(good.badness(checks)), checks)
    defects = scale.rarity(bad.worst(bad.badness(checks)))
    filmed = (bad.views > 1) & (defects > _NEVER)
    defects[filmed] -= allowance  # these have had their further chances, and must be caught by the belt's thresholds
    cut = _to_catch(goal, defects) if goal.catch else _cheapest(goal, scale, defects)
    return scale.limits(cut), scale.limits(cut + allowance)


def _missed(bad: Measurements, of_photos: Sequence[Limit], belt: Sequence[Limit]) -> Share:
    scores = np.where(bad.views > 1, bad.scores(belt), bad.scores(of_photos))
    return share_beyond(np.count_nonzero(scores <= 1) + 0.5, len(bad))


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


def _to_catch(goal: Goal, defects: np.ndarray) -> float:
    catch = goal.catch or 0
    if len(defects) < goal.defects_needed:
        raise InputError(
            f"Too few defects: found {len(defects)}, and {goal.defects_needed} are needed to catch "
            f"{100 * catch:.4g}%. Give edge-calibrate more with --bad, or a lower --catch."
        )
    cut = float(np.quantile(defects, 1 - catch, method="weibull"))
    if cut < _NEVER / 2 or np.mean(defects == _NEVER) > 1 - catch:
        raise InputError(
            f"Catching {100 * catch:.4g}% of these defects would reject most good fruit. "
            "Give edge-calibrate a lower --catch, or teach with edge-train --bad."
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


def _as_limits(checks: Sequence[Check], medians: np.ndarray, thresholds: np.ndarray) -> list[Limit]:
    if not (thresholds > medians).all():
        raise InputError("The good fruit are too alike to set thresholds from. Show many different fruit.")
    return [
        Limit(reason=check.reason, measure=check.measure, median=check.side * median, threshold=check.side * threshold)
        for check, median, threshold in zip(checks, medians, thresholds, strict=True)
    ]
