"""A belt model that can no longer see says so."""

import cv2
import numpy as np
import pytest

from belts_support import simulated_belt
from capture.cameras import noisy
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


def plain(colour):
    return lambda image: noisy(np.full_like(image, colour))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda image: image // 7, "dark"),
        (lambda image: cv2.convertScaleAbs(image, alpha=3), "glare"),
        (plain(120), "covered"),
        (plain((40, 50, 140)), "covered"),
        (lambda image: plain(np.median(image, (0, 1)))(image), "covered"),
        (lambda image: np.where(np.arange(640)[:, None] < 480, np.uint8(150), image), "view_blocked"),
    ],
    ids=["lamps off", "overexposed", "paper", "finger", "the belt's colour", "a box"],
)
def test_a_picture_that_could_hide_fruit_is_a_fault_for_as_long_as_it_lasts(small_belt, change, fault):
    found = faults(small_belt, change, frames=170, until=150)
    assert set(found[64:150]) == {fault} and set(found[150:]) <= {None, "frames_missed"}


def test_one_bad_frame_is_no_fault(small_belt):
    assert not any(faults(small_belt, plain(120), frames=70, until=61))


@pytest.mark.parametrize("belt", ["blue", "black"])
def test_a_belt_that_empties_after_a_full_load_is_no_fault(belt):
    look = SMALL_BELT | {"belt": belt}
    pipeline = Pipeline(simulated_belt(**look, fruit=150, defect_share=0, seed=100), None, LineConfig())
    full = Simulator(SimConfig(**look | {"packed": True, "lanes": 4}, start_loaded=True, fruit=240))
    for frame in full.recording().frames():
        pipeline.step(frame)
        assert not pipeline.fault
    assert frame.time_s > 5 and not pipeline.watcher.outlines_at(frame.time_s)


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
