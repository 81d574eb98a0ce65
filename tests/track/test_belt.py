"""The belt model, the tracker and the choice of views, on belts whose truth is known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limeline.capture.frame import Frame
from limeline.capture.recording import open_video
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher
from limeline.pipeline import Pipeline
from limeline.segment.refine import cut_from_belt
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline.track.views import VIEWS
from support import SMALL_BELT, drawn, sort_frames, sort_simulated

BELTS = ["blue", "black", "white", "grey"]
ROUGH = {"touching_share": 0.3, "unsteady": True, "dropped_share": 0.02, "debris_share": 0.02, "fruit_px": 64}


def fruit_seen(frames):
    return list(Watcher().watch(frames))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    belt=st.sampled_from(BELTS),
    direction=st.sampled_from(["right", "left", "down", "up"]),
    fruit_px=st.integers(36, 100),
    step=st.floats(0.12, 0.7),
    spacing=st.floats(1.3, 3),
    start_loaded=st.booleans(),
    seed=st.integers(0, 999),
)
def test_each_fruit_gets_one_decision_on_any_belt(step, **belt):
    decisions, counts = sort_simulated(**belt, speed_px_s=30 * step * belt["fruit_px"], fruit=36)
    assert counts["once"] == counts["fruit"] > 20 and not counts["phantom"]
    assert [decision.seq for decision in decisions] == list(range(len(decisions)))
    assert decisions[-1].direction == belt["direction"]
    assert {decision.lane for decision in decisions} == {0, 1, 2}


@pytest.mark.parametrize("belt", BELTS)
def test_masks_agree_with_the_true_ones(belt, data):
    lemons = {"good": data / "lemons/test/good", "bad": data / "lemons/test/bad"}
    simulator = Simulator(SimConfig(**SMALL_BELT, **lemons, belt=belt, fruit=45))
    watcher, ious = Watcher(), []
    for frame in simulator.recording().frames():
        watcher.step(frame)
        for _, detection in watcher.in_view():
            if detection.whole and frame.index % 5 == 0:
                _, mask, _ = cut_from_belt(watcher.last.image, detection, watcher.belt)
                x0, y0, x1, y1 = detection.window(5, frame.image, 2)
                true = simulator.mask(watcher.last.index)[y0:y1, x0:x1]
                ious.append(np.count_nonzero(mask & true) / np.count_nonzero(mask | true))
    assert len(ious) > 100 and np.mean(ious) >= 0.95


@pytest.mark.parametrize("surface", ["flat", "rollers", "cups"])
def test_an_empty_belt_yields_nothing(surface):
    simulator = Simulator(SimConfig(**SMALL_BELT, fruit=0, surface=surface, debris_share=0.02))
    assert sort_frames(Frame(n, n / 30, simulator.image(n)) for n in range(90)) == []


@pytest.mark.parametrize(("scale", "start"), [(1, 0), (1, 10), (1, 25), (0.7, 0), (2.67, 0)])
def test_the_real_clip_holds_four_things(data, scale, start):
    frames = list(open_video(data / "clips/produce.gif").frames())[start:]
    decisions = sort_frames(replace(f, image=cv2.resize(f.image, None, fx=scale, fy=scale)) for f in frames)
    assert [decision.direction for decision in decisions] == ["left"] * 4


@pytest.mark.parametrize(
    ("belt", "colour"),
    [
        ((165, 85, 30), (15, 15, 15)),
        ((165, 85, 30), (240, 240, 240)),
        ((28, 28, 28), (30, 55, 85)),
        ((225, 225, 225), (20, 20, 20)),
        ((225, 225, 225), (160, 160, 160)),
        ((125, 125, 125), (80, 80, 80)),
    ],
)
def test_black_white_brown_and_grey_things_are_found(belt, colour):
    (fruit,) = fruit_seen(drawn(lambda image, x: cv2.circle(image, (x, 120), 40, colour, -1), belt))
    assert len(fruit.crops) == VIEWS
    assert np.median(fruit.areas_px) == pytest.approx(np.pi * 40**2, rel=0.06)


@pytest.mark.parametrize("from_centre_px", [0, 32])
def test_a_defect_with_the_colour_of_the_belt_stays_in_the_mask(from_centre_px):
    def draw(image, x):
        cv2.circle(image, (x, 120), 40, (40, 150, 90), -1)
        cv2.circle(image, (x, 120 + from_centre_px), 13, (165, 85, 30), -1)

    (fruit,) = fruit_seen(drawn(draw))
    assert all(np.count_nonzero((crop[..., 0] > 150) & (crop[..., 3] > 0)) > 400 for crop in fruit.crops)


def test_views_are_spread_over_the_path():
    def draw(image, x):
        cv2.circle(image, (x, 120), 40, (40, 150, x // 4), -1)  # its red tells where it was

    (fruit,) = fruit_seen(drawn(draw))
    places = [4 * np.median(crop[40:56, 40:56, 2]) for crop in fruit.crops]
    assert len(places) == VIEWS and np.diff(places).min() > 110


@pytest.mark.parametrize(
    "belt",
    [
        {"speed_px_s": 1400},
        {"surface": "rollers", "belt": "grey", "start_loaded": True, "start_stopped_s": 1, "speed_px_s": 900},
        {"surface": "cups", "touching_share": 0, "direction": "up", "speed_px_s": 900},
    ],
)
def test_touching_fruit_on_a_belt_that_stops_and_creeps_back_get_one_decision_each(belt):
    _, counts = sort_simulated(**ROUGH | belt, fruit=330)
    assert counts["once"] == counts["fruit"] > 300 and not counts["phantom"]


def test_a_clump_is_uninspected_and_not_one_good_fruit(inspector):
    def draw(image, x):
        for number in range(6):
            cv2.circle(image, (x - 110 * number, 120), 36, (40, 150, 90), -1)
        cv2.ellipse(image, (x - 760, 120), (80, 36), 0, 0, 360, (40, 150, 90), -1)

    *singles, clump = sort_frames(drawn(draw, frames=130), inspector)
    assert len(singles) == 6 and all(decision.views == VIEWS for decision in singles)
    assert (clump.verdict, clump.reason, clump.eject) == ("uninspected", "clump", True)
    assert clump.length_px > 150


def test_the_odometer_follows_the_belt_with_and_without_fruit_in_view():
    simulator = Simulator(SimConfig(**SMALL_BELT | ROUGH, fruit=12))
    watcher, errors = Watcher(), []
    for index in range(400):
        watcher.step(Frame(index, index / 30, simulator.image(index)))
        if watcher.odometer.settled:
            errors.append(watcher.odometer.travel_px - simulator.layout.motion.travel_px(watcher.last.index))
    assert not watcher.in_view() and watcher.odometer.measured
    assert np.ptp(errors) < 0.005 * watcher.odometer.travel_px


def test_a_region_and_lane_edges_keep_the_places_of_the_source():
    simulator = Simulator(SimConfig(**SMALL_BELT, fruit=30))
    decisions = sort_frames(simulator.recording().frames(), region=(60, 125, 500, 225), lane_edges_px=[235])
    truth = [simulator.layout.fruit_at(d.frame, d.x_px, d.y_px) for d in decisions]
    assert len(decisions) == 20 and [d.lane + 1 for d in decisions] == [fruit.lane for fruit in truth]
    assert all(d.offset_px == d.x_px - 320 for d in decisions)


def test_a_covered_lens_is_a_fault_and_the_belt_is_remembered():
    simulator, pipeline = Simulator(SimConfig(**SMALL_BELT)), Pipeline(None, LineConfig())
    faults = []
    for index in range(260):
        image = simulator.image(index)
        pipeline.step(Frame(index, index / 30, image // 20 if 60 <= index < 220 else image))
        faults.append(pipeline.fault)
    assert set(faults[60:220]) == {"view_blocked"} and set(faults[:60] + faults[220:]) == {None}
    assert len(pipeline.watcher.in_view()) > 8


def test_a_belt_that_has_changed_for_good_is_learnt_anew():
    blue, white = (Simulator(SimConfig(**SMALL_BELT, belt=belt)) for belt in ("blue", "white"))
    pipeline, faults = Pipeline(None, LineConfig()), []
    for index in range(120):
        pipeline.step(Frame(index, index / 30, (blue if index < 50 else white).image(index)))
        faults.append(pipeline.fault)
    assert faults[51] == "view_blocked" and set(faults[90:]) == {None} and len(pipeline.watcher.in_view()) > 8


def test_a_fast_cameras_near_copies_are_passed_over_with_no_fruit_or_view_lost():
    simulator = Simulator(SimConfig(**SMALL_BELT | ROUGH | {"speed_px_s": 600, "debris_share": 0}, fps=60, fruit=120))
    watcher, followed, fruit = Watcher(), set(), []
    for frame in simulator.recording().frames():
        fruit += watcher.step(frame)
        followed.add(watcher.last and watcher.last.index)
    assert [len(each.crops) for each in fruit] == [VIEWS] * 120 and len(followed) < 0.65 * frame.index


@pytest.mark.parametrize("surface", ["flat", "cups"])
def test_a_steady_belt_is_followed_at_a_whole_pitch_a_step_through_stops_and_dropped_frames(surface):
    belt = {"width_px": 960, "height_px": 200, "fps": 60, "lanes": 4, "fruit_px": 40, "spacing": 1.5}
    simulator = Simulator(
        SimConfig(**belt, speed_px_s=1800, fruit=1100, surface=surface, unsteady=True, dropped_share=0.02)
    )
    pipeline, scorecard, followed, views = Pipeline(None, LineConfig()), Scorecard(simulator.layout), set(), set()
    for frame in simulator.recording().frames():
        for outcome in pipeline.step(frame):
            scorecard.add(outcome.decision)
            views.add(len(outcome.fruit.crops))
        followed.add(pipeline.watcher.last and pipeline.watcher.last.index)
    counts = scorecard.finish(frame.index + 1)
    assert counts["once"] == 1100 and not counts["phantom"] and views == {VIEWS}
    assert len(followed) < 0.65 * frame.index


@pytest.mark.parametrize(("fruit_px", "speed_px_s"), [(80, 3600), (80, 1200), (40, 1200)])
def test_no_small_fast_fruit_is_lost_while_a_large_view_is_surveyed(fruit_px, speed_px_s):
    belt = {"width_px": 1920, "height_px": 1080, "fps": 60, "lanes": 10, "spacing": 1.5, "fruit": 150}
    _, counts = sort_simulated(**belt, fruit_px=fruit_px, speed_px_s=speed_px_s)
    assert counts["once"] == 150 and not counts["phantom"]
