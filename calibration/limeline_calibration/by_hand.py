"""Thresholds set by hand: typing them, laying them over a rule's, and carrying them to a model that is taught anew."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from limeline.errors import InputError
from limeline.model.goal import HandThreshold
from limeline.model.manifest import Limit
from limeline_calibration.measurements import Measurements

ALL = "all"
# For each test that is named, its new threshold, or None to hand it back to the rule.
Typed = Mapping[str, float | None]
ByHand = tuple[HandThreshold, ...]
_FIXED_SCALES = "shape", "brightness"  # geometry, and a ratio to the median fruit: no teach changes their units
_QUANTILES = np.linspace(0.5, 0.95, 10)  # further out, they would rest on one or two fruit


def retype(by_hand: ByHand, typed: Typed, limits: Sequence[Limit]) -> ByHand:
    """`limits` are those in force. A test is named by its reason or its measure."""
    for name in (name for name, value in typed.items() if value is None):
        cleared = [limit.measure for limit in (limits if name == ALL else _named(name, limits))]
        by_hand = tuple(each for each in by_hand if each.measure not in cleared)
    for name, value in typed.items():
        if value is not None:
            new = _threshold(name, value, limits)
            others = (each for each in by_hand if (each.measure, each.side) != (new.measure, new.side))
            by_hand = (*others, new)
    return by_hand


def lay_over(limits: Sequence[Limit], by_hand: ByHand) -> list[Limit]:
    require_tests(by_hand, [limit.measure for limit in limits])
    tests = {(limit.measure, limit.side): limit for limit in limits}
    for each in by_hand:
        like = next(limit for limit in limits if limit.measure == each.measure)
        limit = tests.get((each.measure, each.side), like)  # the rule may set only the other side
        if each.side * (each.threshold - limit.median) <= 0:
            raise InputError(
                f"The threshold set by hand, {each}, would reject most of these good fruit, whose median is "
                f"{limit.median:.4g}. Change it with edge-calibrate --threshold or --clear-threshold {each.measure}."
            )
        tests[each.measure, each.side] = limit.model_copy(update={"threshold": each.threshold})
    return list(tests.values())


def require_tests(by_hand: ByHand, measures: Collection[str]) -> None:
    for each in by_hand:
        if each.measure not in measures:
            raise InputError(
                f"The threshold of {each.measure} is set by hand, and the new model has no such test. "
                f"Clear it first, with edge-calibrate --clear-threshold {each.measure}."
            )


def carry(by_hand: ByHand, old: Measurements, new: Measurements) -> ByHand:
    """Each threshold on a new network's scale, as strict with its good fruit as it was with the old one's."""
    require_tests(by_hand, new.measures)
    return tuple(each if each.measure in _FIXED_SCALES else _rescaled(each, old, new) for each in by_hand)


def _rescaled(hand: HandThreshold, old: Measurements, new: Measurements) -> HandThreshold:
    """It keeps its quantile. Beyond the last one, it keeps its distance from the median, in that one's distances."""
    before, after = (
        np.quantile(hand.side * figures.values[:, figures.measures.index(hand.measure)], _QUANTILES)
        for figures in (old, new)
    )
    badness = hand.side * hand.threshold
    if badness <= before[-1]:
        badness = np.interp(badness, before, after)
    else:
        badness = after[0] + (badness - before[0]) / (before[-1] - before[0]) * (after[-1] - after[0])
    typed = hand.threshold if hand.carried_from is None else hand.carried_from
    return replace(hand, threshold=float(hand.side * badness), carried_from=typed)


def _named(name: str, limits: Sequence[Limit]) -> list[Limit]:
    if named := [limit for limit in limits if name in (limit.reason, limit.measure)]:
        return named
    known = ", ".join(dict.fromkeys(limit.measure for limit in limits))
    raise InputError(f"This model has no test {name!r}. Choose from {known}.")


def _threshold(name: str, value: float, limits: Sequence[Limit]) -> HandThreshold:
    named = _named(name, limits)
    for limit in named:
        if math.isfinite(value) and limit.side * (value - limit.median) > 0:
            return HandThreshold(limit.measure, limit.side, value)
    raise InputError(
        f"{name}={value:g} would reject most good fruit, whose median is {named[0].median:.4g}. "
        f"The threshold is now {named[0].threshold:.4g}: give one on that side."
    )
