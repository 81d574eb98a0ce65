"""The goal that a model folder keeps."""

from dataclasses import replace
from pathlib import Path

from limeline.model.folder import MANIFEST, read_manifest
from limeline.model.goal import DEFAULT_RATE, Goal, HandThreshold
from limeline.model.manifest import Calibration, Manifest, Share


def read_goal(folder: Path) -> Goal:
    """The default one, for a folder that is not taught yet."""
    return goal_in_force(read_manifest(folder)) if (folder / MANIFEST).exists() else Goal()


def goal_in_force(manifest: Manifest) -> Goal:
    goal, before = Goal(), None
    for revision in manifest.standing():
        calibration = revision.calibration
        if revision.goal:
            goal = revision.goal
        elif calibration.rule == "by_hand" and before:
            goal = _with_typed(goal, before, calibration)
        else:
            goal = _rule_behind(calibration)
        before = calibration
    return goal


def _rule_behind(calibration: Calibration) -> Goal:
    """Format 1 holds what a goal gave, and not the goal. A miss's cost is not in it, so the rate stands for that."""
    if calibration.rule == "min_max":
        return Goal(min_max=True)
    if calibration.rule == "catch" and calibration.missed:
        return Goal(catch=1 - _misses_allowed(calibration.missed))
    rate = float(f"{calibration.false_rejects.expected:.6g}")
    if calibration.rule == "cost":
        rate = max(rate, 1 / (calibration.origin.fruit + 1))  # the lowest that those fruit can set
    return Goal() if rate == DEFAULT_RATE else Goal(rate)


def _misses_allowed(missed: Share) -> float:
    """With none of n missed, `expected` is half of 1 in n + 1, which is the least that n defects can set."""
    none_missed = missed.low < 0.02 * missed.expected  # one miss puts `low` at 0.07 times `expected` or more
    return 2 * missed.expected if none_missed else missed.expected


def _with_typed(goal: Goal, before: Calibration, after: Calibration) -> Goal:
    """In format 1, the thresholds that were typed are those that differ from the calibration before."""
    by_hand = {(each.measure, each.side): each for each in goal.by_hand}
    for old, new in zip([*before.still, *before.belt], [*after.still, *after.belt], strict=True):
        if new.threshold != old.threshold:
            by_hand[new.measure, new.side] = HandThreshold(new.measure, new.side, new.threshold)
    return replace(goal, by_hand=tuple(by_hand.values()))
