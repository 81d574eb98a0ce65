"""A belt model that can no longer see says so."""

import cv2
import numpy as np
import pytest

from limeline.capture.frame import Frame
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.pipeline import Pipeline
from limeline.sim.camera import Simulator
from support import SMALL_BELT


def faults(model, change, frames=180, until=None, **after):
    """In each frame, when the scene changes at frame 60."""
    before, later = (Simulator(SimConfig(**SMALL_BELT | each)) for each in ({}, after))
    pipeline, found = Pipeline(model, None, LineConfig()), []
    for index in range(frames):
        changed = 60 <= index < (until or frames)
        pipeline.step(Frame(index, index / 30, change(later.image(index)) if changed else before.image(index)))
        found.append(pipeline.fault)
    assert not any(found[:60])
    return found


def nudged(image):
    return cv2.warpAffine(image, np.array([[1.0, 0, 0], [0, 1, 35]]), image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def test_a_covered_lens_is_a_fault_that_ends_with_it(small_belt):
    found = faults(small_belt, lambda image: image // 20, frames=260, until=220)
    assert set(found[60:220]) == {"view_blocked"} and not any(found[220:])


@pytest.mark.parametrize(
    ("change", "after"),
    [
        (np.asarray, {"belt": "white"}),
        (np.asarray, {"surface": "holes"}),
        (np.asarray, {"fruit_px": 36}),
        (np.asarray, {"direction": "down"}),
        (nudged, {}),
    ],
    ids=["colour", "holes", "small fruit", "turned", "nudged"],
)
def test_another_belt_or_a_moved_camera_is_a_fault_within_three_seconds(small_belt, change, after):
    assert all(faults(small_belt, change, **after)[150:])


@pytest.mark.parametrize(
    "after",
    [{"light": 0.7}, {"exposure_jump": 0.3}, {"shake_px": 4}, {"arm": "over"}, {"stains": 0.3}, {"spacing": 1.1}],
    ids=str,
)
def test_light_shaking_an_arm_dirt_and_a_full_belt_are_no_change(small_belt, after):
    assert not any(faults(small_belt, np.asarray, **after))
