"""The simulator's truth agrees with its pictures, in every scene."""

import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from limeline.config.sim import SimConfig
from limeline.sim.camera import Simulator
from limeline.sim.film import write_truth
from limeline.sim.layout import Layout
from limeline.sim.scorecard import Scorecard

BELT = {"width_px": 320, "height_px": 240, "fruit_px": 48, "speed_px_s": 360, "spacing": 1.6, "defect_share": 0}
SCENES = {
    "plain": {},
    "rods": {"surface": "rods"},
    "holes": {"surface": "holes"},
    "marks": {"stains": 1, "splice_px": 10},
    "hood": {"hood_px": 60, "bars_px": 8, "direction": "left"},
    "shake": {"shake_px": 4, "bolts": True, "hood_px": 30, "direction": "up"},
    "exposure": {"exposure_jump": 0.5},
    "arm over": {"arm": "over"},
    "arm beside": {"arm": "beside"},
    "stop": {"stop_at_s": 0.8, "stop_for_s": 1, "dropped_share": 0.1},
    "packed": {"packed": True, "lanes": 4},
    "slant": {"slant_deg": -20, "direction": "down"},
    "perspective": {"perspective": 0.5, "direction": "left"},
    "oblique": {"slant_deg": 12, "perspective": 0.3, "shake_px": 3, "arm": "over", "start_loaded": True},
}
each_scene = pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)


@each_scene
def test_the_mask_is_where_the_picture_is_green(scene):
    simulator = Simulator(SimConfig(**BELT | scene))
    for frame in (35, 50):
        blue, green, red = cv2.split(simulator.image(frame).astype(np.int16))
        seen, mask = (green > blue + 25) & (green > red + 5), simulator.mask(frame) > 0
        assert (seen & mask).sum() / (seen | mask).sum() > 0.93


@each_scene
def test_labels_and_fruit_at_name_the_same_fruit(scene):
    simulator = Simulator(SimConfig(**BELT | scene))
    labels = simulator.labels(40)
    assert labels.dtype == np.int32 and labels.shape == (240, 320) and len(np.unique(labels)) > 5
    for label in np.unique(labels)[1:]:
        y, x = np.argwhere(labels == label).mean(axis=0)
        assert simulator.layout.fruit_at(40, x, y).id == label - 1


@each_scene
def test_a_picture_follows_from_its_frame_number(scene):
    in_order, at_once = (Simulator(SimConfig(**BELT | scene)) for _ in range(2))
    pictures = [in_order.image(frame) for frame in range(20, 24)]
    assert np.array_equal(at_once.image(23), pictures[3]) and np.array_equal(in_order.image(20), pictures[0])


@each_scene
def test_the_written_truth_is_on_the_fruit_and_scores_in_full(scene, tmp_path):
    simulator = Simulator(SimConfig(**BELT | scene | {"fruit": 12, "arm": "none", "start_loaded": False}))
    layout, scorecard = simulator.layout, Scorecard(simulator.layout)
    write_truth(layout, tmp_path / "truth.jsonl")
    for record in map(json.loads, (tmp_path / "truth.jsonl").read_text().splitlines()):
        centre = np.argwhere(simulator.labels(record["frame"]) == record["id"] + 1).mean(axis=0)
        assert centre == pytest.approx((record["y_px"], record["x_px"]), abs=2)
        assert scorecard.add(SimpleNamespace(**record, eject=False)).id == record["id"]
    assert +scorecard.finish(layout.frames()) == {"fruit": 12, "good": 12, "once": 12}
    assert not simulator.mask(0).any() and not simulator.mask(layout.frames() - 1).any()


@pytest.mark.parametrize("scene", ["hood", "slant", "perspective"])
def test_the_scorecard_expects_the_fruit_that_were_seen(scene):
    simulator = Simulator(SimConfig(**BELT | SCENES[scene], start_loaded=True))
    seen, inside = set(), set()
    for frame in range(12):
        labels = simulator.labels(frame)
        rim = cv2.dilate((labels > 0).view(np.uint8), np.ones((3, 3))) & ~_open_picture(simulator.layout.config)
        cut = set(labels[cv2.dilate(rim, np.ones((3, 3))) > 0])
        seen |= set(np.unique(labels)[1:])
        inside |= set(np.unique(labels)[1:]) - cut
    assert len(inside) - 3 <= Scorecard(simulator.layout).finish(12)["none"] < len(seen)


def _open_picture(config):
    """For a belt that runs left."""
    picture = np.zeros((config.height_px, config.width_px), bool)
    picture[1:-1, config.bars_px + 1 : -config.hood_px - 1] = True
    return picture


@pytest.mark.parametrize("more", [{}, {"unsteady": True, "dropped_share": 0.2, "start_stopped_s": 0.5}])
def test_frames_to_finds_the_first_frame_across_a_stop(more):
    motion = Layout(SimConfig(**BELT, **more, stop_at_s=2, stop_for_s=3)).motion
    travels = np.array([motion.travel_px(frame) for frame in range(900)])
    for travel_px in np.linspace(1, travels.max() - 1, 200):
        assert motion.frames_to(travel_px) == np.argmax(travels >= travel_px)


def test_the_belt_brakes_stands_once_and_goes_on():
    motion = Layout(SimConfig(**BELT, stop_at_s=2, stop_for_s=3)).motion
    steps = np.diff([motion.travel_px(frame) for frame in range(1500)])
    assert np.flatnonzero(steps == 0).tolist() == list(range(69, 159))
    assert steps[:60] == pytest.approx(12) and steps[168:] == pytest.approx(12)
    assert np.abs(np.diff(steps)).max() < 2
