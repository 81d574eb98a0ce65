import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from limeline.errors import InputError
from limeline.model.goal import Goal, HandThreshold
from limeline.model.manifest import Check, Origin
from limeline_calibration.by_hand import carry, retype
from limeline_calibration.evaluate import rank
from limeline_calibration.measurements import Measurements
from limeline_calibration.suspects import find_suspects
from limeline_calibration.thresholds import set_thresholds

CHECKS = [
    Check(reason="spot", measure="reconstruction_error"),
    Check(reason="blemish", measure="log_density", side=-1, share=2),
]


def fruit(rng, count, views=1, worse=0.0):
    """Views of one fruit are alike, and the two figures have tails of different kinds."""
    own = np.repeat(rng.normal(worse, 1, (count, 2)), views, axis=0) + rng.normal(0, 0.7, (count * views, 2))
    values = np.column_stack([np.exp(0.3 * own[:, 0]), -100 - 5 * own[:, 1]])
    return Measurements(values, np.repeat(np.arange(count), views), [check.measure for check in CHECKS])


def calibrate(good, bad=None, earlier=None, kind="belt", typed=None, **goal):
    goal["by_hand"] = retype((), typed, earlier.belt) if typed else goal.get("by_hand", ())
    origin = Origin(kind=kind, segmenter="belt", fruit=len(good), views=4)
    return set_thresholds(Goal(**goal), CHECKS, origin, good, find_suspects(good, CHECKS), bad, earlier)


@pytest.mark.parametrize("views", [1, 4])
@pytest.mark.parametrize("rate", [0.01, 0.02, 0.15])
def test_the_true_rate_for_each_fruit_lies_in_the_interval(rate, views):
    rng = np.random.default_rng(0)
    future, calibrations = (
        fruit(rng, 20_000, views),
        [calibrate(fruit(rng, 300, views), false_reject_rate=rate) for _ in range(150)],
    )
    true = np.array([np.mean(future.scores(calibration.belt) > 1) for calibration in calibrations])
    low, high = np.array([(each.false_rejects.low, each.false_rejects.high) for each in calibrations]).T
    assert np.mean((low <= true) & (true <= high)) >= 0.9
    assert true.mean() == pytest.approx(rate, rel=0.2)


def test_thresholds_from_photos_allow_for_the_views_on_the_belt():
    rng = np.random.default_rng(1)
    calibration = calibrate(fruit(rng, 5000), kind="photos", false_reject_rate=0.05)
    assert np.mean(fruit(rng, 20_000).scores(calibration.still) > 1) == pytest.approx(0.05, abs=0.01)
    assert 0.01 < np.mean(fruit(rng, 20_000, 4).scores(calibration.belt) > 1) < 0.06


def test_the_median_good_fruit_scores_about_zero_in_each_test():
    good = fruit(np.random.default_rng(0), 501)
    assert [np.median(good.scores([limit])) for limit in calibrate(good).belt] == [0, 0]


def test_a_few_bad_fruit_in_the_sample_do_not_set_the_threshold():
    good = fruit(np.random.default_rng(2), 300)
    clean = calibrate(good)
    good.values[:9, 1] = -400
    assert set(range(9)) <= set(find_suspects(good, CHECKS))
    dirty = calibrate(good)
    assert dirty.belt[1].threshold == pytest.approx(clean.belt[1].threshold, abs=2)
    assert dirty.false_rejects.high > 0.05  # it would be that high if they were good after all


def test_catching_a_share_of_defects():
    rng = np.random.default_rng(3)
    calibrations = [calibrate(fruit(rng, 300), fruit(rng, 300, worse=3), catch=0.98) for _ in range(40)]
    future = fruit(rng, 20_000, worse=3)
    missed = [np.mean(future.scores(each.belt) <= 1) for each in calibrations]
    assert np.mean(missed) == pytest.approx(0.02, abs=0.005)
    assert sum(each.missed.low < true < each.missed.high for each, true in zip(calibrations, missed, strict=True)) >= 35


@pytest.mark.parametrize("goal", [{"catch": 0.9}, {"miss_cost": 20}])
def test_a_goal_for_defects_from_photos_allows_for_the_views_on_the_belt(goal):
    rng = np.random.default_rng(9)
    calibration = calibrate(fruit(rng, 5000), fruit(rng, 5000, worse=3), kind="photos", **goal)
    on_belt, stated = fruit(rng, 20_000, 4), calibration.false_rejects.expected
    assert np.mean(on_belt.scores(calibration.still) > 1) > 2 * stated
    assert 0.5 * stated < np.mean(on_belt.scores(calibration.belt) > 1) < 1.2 * stated
    assert np.mean(fruit(rng, 20_000, 4, worse=3).scores(calibration.belt) <= 1) < 1.3 * calibration.missed.high


def test_filmed_defects_are_caught_on_the_belt_when_the_good_fruit_are_photos():
    rng = np.random.default_rng(10)
    calibration = calibrate(fruit(rng, 5000), fruit(rng, 5000, 4, worse=3), kind="photos", catch=0.9)
    assert np.mean(fruit(rng, 20_000, 4, worse=3).scores(calibration.belt) <= 1) == pytest.approx(0.1, abs=0.015)
    assert calibration.missed.expected == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("typed", [-104, -110, -116])
def test_a_threshold_by_hand_is_as_strict_on_another_scale(typed):
    rng = np.random.default_rng(11)
    old, new = fruit(rng, 5000), fruit(rng, 5000)
    new.values[:, 1] = 3 * new.values[:, 1] - 400
    (carried,) = carry((HandThreshold("log_density", -1, typed),), old, new)
    assert carried.threshold == pytest.approx(3 * typed - 400, abs=1.5) and carried.carried_from == typed


def test_the_dearer_a_miss_the_fewer_are_missed():
    rng = np.random.default_rng(4)
    good, bad = fruit(rng, 1000), fruit(rng, 1000, worse=2.5)
    cheap, dear = (calibrate(good, bad, miss_cost=cost) for cost in (1, 100))
    assert dear.missed.expected < cheap.missed.expected / 3
    assert dear.false_rejects.expected > cheap.false_rejects.expected


def test_min_max_accepts_the_whole_sample_and_nothing_beyond():
    good = fruit(np.random.default_rng(5), 100)
    calibration = calibrate(good, min_max=True)
    assert good.scores(calibration.belt).max() == pytest.approx(1) and calibration.missed is None
    assert {limit.threshold for limit in calibration.belt} == {*good.values.min(axis=0), *good.values.max(axis=0)}


def test_a_threshold_by_hand_changes_that_one_alone():
    good = fruit(np.random.default_rng(6), 100)
    earlier = calibrate(good)
    typed = calibrate(good, earlier=earlier, typed={"log_density": -105})
    assert typed.belt[0] == earlier.belt[0] and typed.belt[1].threshold == -105
    assert typed.false_rejects.expected > 0.1


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"false_reject_rate": 0.005}, "100, and 199 are needed for the goal of 0.5%"),
        ({"catch": 0.99}, "found 50, and 99 are needed"),
        ({"typed": {"log_density": -50}}, "would reject most good fruit"),
        ({"typed": {"density": -150}}, "no test 'density'"),
        ({"by_hand": [HandThreshold("log_density", -1, -90)]}, "--clear-threshold log_density"),
    ],
)
def test_what_cannot_be_done_is_refused(goal, message):
    rng = np.random.default_rng(7)
    good = fruit(rng, 100)
    with pytest.raises(InputError, match=message):
        calibrate(good, fruit(rng, 50, worse=3), calibrate(good) if "typed" in goal else None, **goal)


def test_auroc_and_misses_agree_with_a_direct_count():
    rng = np.random.default_rng(8)
    good, bad = rng.normal(0, 1, 300).round(1), rng.normal(2, 1, 200).round(1)
    ranking = rank(good, bad)
    assert ranking.auroc.value == pytest.approx(roc_auc_score([0] * 300 + [1] * 200, [*good, *bad]))
    assert ranking.missed[0.05].value == np.mean(bad <= np.quantile(good, 0.95))
    assert ranking.auroc.low < ranking.auroc.value < ranking.auroc.high
