from dataclasses import replace

import cv2
import numpy as np
import pytest

from limeline.capture.frame import Frame
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.pipeline import Pipeline
from limeline.runtime.drift import Drift
from limeline.sim.camera import Simulator
from support import SMALL_BELT


def smudged(image):
    shade = cv2.blur(cv2.circle(np.ones(image.shape, np.float32), (420, 150), 70, (0.65,) * 3, -1), (61, 61))
    return cv2.convertScaleAbs(image * shade)


@pytest.mark.parametrize(
    ("change", "lens", "alarm"),
    [
        ({"light": 0.85}, np.asarray, "light_changed"),
        ({"yellower": 0.25}, np.asarray, "fruit_changed"),
        ({"blur_px": 1.5}, np.asarray, "focus_changed"),
        ({}, smudged, "focus_changed"),
    ],
)
def test_each_change_raises_its_own_alarm_within_200_fruit(small_belt, inspector, change, lens, alarm):
    before, after = (Simulator(SimConfig(**SMALL_BELT, **each, defect_share=0.1, seed=3)) for each in ({}, change))
    pipeline, drift, fruit, index = Pipeline(small_belt, inspector, LineConfig()), Drift(inspector), 0, 0
    while fruit < 260 and alarm not in drift.alarms:
        assert fruit > 60 or not drift.alarms
        image = before.image(index) if fruit < 60 else lens(after.image(index))
        for outcome in pipeline.step(Frame(index, index / 30, image)):
            drift.add(outcome, pipeline.watcher.scene.scene)
            fruit += 1
        index += 1
    assert drift.alarms - {"reject_rate"} == {alarm}


def test_steady_fruit_raise_nothing_and_a_jump_in_rejects_does(inspector, outcomes):
    drift, rng = Drift(inspector), np.random.default_rng(0)
    good, bad = ([outcome for outcome in outcomes if outcome.decision.eject == eject] for eject in (False, True))
    for _ in range(100_000):
        some = bad if rng.random() < 0.1 else good
        drift.add(some[rng.integers(len(some))], lambda: None)
        assert not drift.alarms
    for number in range(200):
        outcome = good[number % len(good)]
        drift.add(replace(outcome, decision=outcome.decision.model_copy(update={"eject": number % 2})), lambda: None)
    assert drift.alarms == {"reject_rate"}
