"""Learnt belt models, the tracker and the choice of views together, on belts whose truth is known."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from belts_support import learn, mask_ious, simulated_belt
from limeline.capture.frame import Frame
from limeline.capture.region import cut_to_region
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher
from limeline.pipeline import Pipeline
from limeline.score.inspector import Inspector
from limeline.sim.camera import Simulator
from limeline.sim.scorecard import Scorecard
from limeline.track.views import VIEWS
from limeline_calibration.sample import from_belt
from limeline_trainer.teach import teach
from support import SMALL_BELT, drawn, need_time, sort_frames, sort_simulated

ROUGH = {"touching_share": 0.3, "unsteady": True, "dropped_share": 0.02, "debris_share": 0.02, "fruit_px": 64}
LEMON_BELT = SMALL_BELT | {"speed_px_s": 480, "fruit": 48}


def fruit_seen(belt, frames):
    return list(Watcher(belt).watch(frames))


@settings(max_examples=12, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    direction=st.sampled_from(["right", "left"]),
    fruit_px=st.integers(60, 100),
    step=st.floats(0.12, 0.7),
    spacing=st.floats(1.3, 3),
    start_loaded=st.booleans(),
    seed=st.integers(0, 999),
)
def test_one_belt_model_serves_any_pace_spacing_and_like_size_either_way(small_belt, step, **belt):
    decisions, counts = sort_simulated(small_belt, **belt, speed_px_s=30 * step * belt["fruit_px"], fruit=36)
    assert counts["once"] == counts["fruit"] > 20 and not counts["phantom"]
    assert [decision.seq for decision in decisions] == list(range(len(decisions)))
    assert decisions[-1].direction == belt["direction"]
    assert {decision.lane for decision in decisions} == {0, 1, 2}


@pytest.mark.parametrize(
    "look",
    [
        {"belt": "black", "direction": "down", "fruit_px": 50, "speed_px_s": 1000, "start_loaded": True},
        {"belt": "white", "direction": "left", "touching_share": 0.4},
        {"belt": "grey", "direction": "up", "fruit_px": 100, "exposure_jump": 0.2},
    ],
    ids=lambda look: look["belt"],
)
def test_each_belt_is_learnt_and_its_masks_agree_with_the_true_ones(look, data):
    look = LEMON_BELT | look | {"good": data / "lemons/test/good", "bad": data / "lemons/test/bad"}
    belt, simulator = simulated_belt(**look), Simulator(SimConfig(**look))
    decisions, counts = sort_simulated(belt, **look)
    assert counts["once"] == counts["fruit"] > 30 and not counts["phantom"]
    assert decisions[-1].direction == look["direction"]
    frames = range(0, simulator.layout.frames(), 4)
    ious = [iou for n in frames for iou in mask_ious(belt, simulator.image(n), simulator.labels(n))]
    assert len(ious) > 50 and np.mean(ious) >= 0.95


@pytest.fixture(scope="module")
def lemons(data, tmp_path_factory):
    """A lot, a model taught on the plain belt, and the lemons that it ejects there."""
    lot = LEMON_BELT | {"good": data / "lemons/test/good", "bad": data / "lemons/extra/bad"}
    lesson = SimConfig(**SMALL_BELT, good=data / "lemons/train/good", fruit=300, seed=1)
    sample = from_belt(Simulator(lesson).recording(), Watcher(simulated_belt(**lot)))
    inspector = Inspector.open(teach(sample, tmp_path_factory.mktemp("lemons")), "onnxruntime")
    return lot, inspector, ejected_lemons(inspector, lot)


def ejected_lemons(inspector, scene):
    decisions, counts = sort_simulated(simulated_belt(**scene), inspector, **scene)
    assert counts["once"] == counts["fruit"] == scene["fruit"] and not counts["phantom"]
    layout = Simulator(SimConfig(**scene)).layout
    return {layout.fruit_at(d.frame, d.x_px, d.y_px).id for d in decisions if d.eject}


@pytest.mark.parametrize(
    "scene",
    [
        {"hood_px": 60},
        {"bars_px": 8},
        {"stop_at_s": 2, "stop_for_s": 10, "arm": "beside", "arm_from_s": 2, "arm_for_s": 10},
        {"splice_px": 10},
        {"shake_px": 4, "bolts": True},
        {"arm": "over", "arm_from_s": 1, "arm_for_s": 7},
    ],
    ids=lambda scene: "-".join(scene),
)
def test_an_unkind_scene_gives_what_the_plain_belt_gives(lemons, scene):
    lot, inspector, on_plain_belt = lemons
    assert 5 < len(on_plain_belt) < 25
    assert len(ejected_lemons(inspector, lot | scene) ^ on_plain_belt) <= 2  # those at the threshold


def test_rows_wall_to_wall_are_parted_exactly(lemons):
    need_time()
    lot, inspector, on_plain_belt = lemons
    scene = lot | {"packed": True, "lanes": 4, "fruit": 130}
    assert len({number for number in ejected_lemons(inspector, scene) if number < 48} ^ on_plain_belt) <= 3
    simulator = Simulator(SimConfig(**scene))
    ious = [
        iou for n in (45, 70, 95) for iou in mask_ious(simulated_belt(**scene), simulator.image(n), simulator.labels(n))
    ]
    assert len(ious) > 60 and np.mean(ious) >= 0.95


def test_a_slanted_belt_in_perspective_gives_each_fruit_all_its_views():
    look = SMALL_BELT | {"slant_deg": 12, "perspective": 0.35, "fruit": 60}
    belt = simulated_belt(**look)
    assert sort_simulated(belt, **look)[1]["once"] == 60
    assert [len(each.crops) for each in fruit_seen(belt, Simulator(SimConfig(**look)).recording().frames())] == [
        VIEWS
    ] * 60


@pytest.mark.parametrize("look", [{"belt": "green"}, {"belt": "white", "defect_share": 1, "white_share": 1}], ids=str)
def test_fruit_with_the_colour_of_their_belt_get_one_decision_each(look):
    need_time()
    look = LEMON_BELT | look
    _, counts = sort_simulated(simulated_belt(**look), **look)
    assert counts["once"] == 48 and not counts["phantom"]


def test_black_and_white_lemons_on_a_belt_with_black_holes_are_not_learnt_as_belt(lemons):
    need_time()
    look = lemons[0] | {
        "surface": "holes",
        "belt": "grey",
        "touching_share": 0.2,
        "black_share": 0.3,
        "white_share": 0.3,
    }
    layout = Simulator(SimConfig(**look)).layout
    tints = Counter(layout.fruit(number).tint for number in range(48))
    assert tints["black"] and tints["white"]
    _, counts = sort_simulated(simulated_belt(**look), **look)
    assert counts["once"] == 48 and not counts["phantom"]


def test_black_and_white_fruit_stones_and_leaves_that_were_never_shown_are_found(small_belt):
    unknown = {"defect_share": 0.6, "black_share": 0.4, "white_share": 0.4, "debris_share": 0.2, "touching_share": 0.2}
    _, counts = sort_simulated(small_belt, **unknown, fruit=90)
    assert counts["once"] == 90 and not counts["phantom"] and not small_belt.facts.hides


def test_an_empty_belt_yields_nothing(small_belt):
    simulator = Simulator(SimConfig(**SMALL_BELT, fruit=0, debris_share=0.02))
    assert sort_frames(small_belt, (Frame(n, n / 30, simulator.image(n)) for n in range(90))) == []


@pytest.mark.parametrize("colour", [(15, 15, 15), (240, 240, 240), (30, 55, 85), (128, 128, 128)])
def test_black_white_brown_and_grey_things_are_found(small_belt, colour):
    (fruit,) = fruit_seen(small_belt, drawn(lambda image, x: cv2.circle(image, (x, 180), 40, colour, -1)))
    assert len(fruit.crops) == VIEWS
    assert np.median(fruit.areas_px) == pytest.approx(np.pi * 40**2, rel=0.04)


@pytest.mark.parametrize("from_centre_px", [0, 32])
def test_a_defect_with_the_colour_of_the_belt_stays_in_the_mask(small_belt, from_centre_px):
    def draw(image, x):
        cv2.circle(image, (x, 180), 40, (40, 150, 90), -1)
        cv2.circle(image, (x, 180 + from_centre_px), 13, (165, 85, 30), -1)

    (fruit,) = fruit_seen(small_belt, drawn(draw))
    assert all(np.count_nonzero((crop[..., 0] > 150) & (crop[..., 3] > 0)) > 400 for crop in fruit.crops)


def test_views_are_spread_over_the_path(small_belt):
    def draw(image, x):
        cv2.circle(image, (x, 180), 40, (40, 150, x // 4), -1)  # its red tells where it was

    (fruit,) = fruit_seen(small_belt, drawn(draw))
    places = [4 * np.median(crop[40:56, 40:56, 2]) for crop in fruit.crops]
    assert len(places) == VIEWS and np.diff(places).min() > 110


@pytest.mark.parametrize(
    "look",
    [
        {"speed_px_s": 1400},
        {"surface": "rollers", "belt": "grey", "start_loaded": True, "start_stopped_s": 1, "speed_px_s": 900},
        {"surface": "cups", "touching_share": 0, "direction": "up", "speed_px_s": 900},
    ],
    ids=["flat", "rollers", "cups"],
)
def test_touching_fruit_on_a_belt_that_stops_and_creeps_back_get_one_decision_each(look):
    if "surface" in look:
        need_time()
    look = SMALL_BELT | ROUGH | look | {"fruit": 330}
    _, counts = sort_simulated(simulated_belt(**look), **look)
    assert counts["once"] == counts["fruit"] > 300 and not counts["phantom"]


def test_a_clump_is_uninspected_and_not_one_good_fruit(small_belt, inspector):
    def draw(image, x):
        for number in range(6):
            cv2.circle(image, (x - 110 * number, 180), 36, (40, 150, 90), -1)
        cv2.ellipse(image, (x - 760, 180), (80, 36), 0, 0, 360, (40, 150, 90), -1)

    *singles, clump = sort_frames(small_belt, drawn(draw, frames=130), inspector)
    assert len(singles) == 6 and all(decision.views == VIEWS for decision in singles)
    assert (clump.verdict, clump.reason, clump.eject) == ("uninspected", "clump", True)
    assert clump.length_px > 150


def test_a_fruit_that_the_end_of_the_frames_leaves_short_of_views_is_not_accepted(small_belt, inspector):
    simulator = Simulator(SimConfig(**SMALL_BELT, defect_share=0))
    decisions = sort_frames(small_belt, (Frame(n, n / 30, simulator.image(n)) for n in range(70)), inspector)
    short = [decision for decision in decisions if decision.views < VIEWS]
    assert len(short) > 8 and all(decision.eject for decision in short)
    assert "too_few_views" in {decision.reason for decision in short}


def test_the_odometer_follows_the_belt_with_and_without_fruit_in_view(small_belt):
    simulator = Simulator(SimConfig(**SMALL_BELT | ROUGH, fruit=12))
    watcher, errors = Watcher(small_belt), []
    for index in range(400):
        watcher.step(Frame(index, index / 30, simulator.image(index)))
        if watcher.odometer.settled:
            errors.append(watcher.odometer.travel_px - simulator.layout.motion.travel_px(watcher.last.index))
    assert not watcher.outlines_at(watcher.last.time_s) and watcher.odometer.measured
    assert np.ptp(errors) < 0.005 * watcher.odometer.travel_px


def test_a_region_and_lane_edges_keep_the_places_of_the_source():
    simulator, region = Simulator(SimConfig(**SMALL_BELT, fruit=30)), (60, 125, 500, 225)
    belt = learn(cut_to_region(frame, region) for frame in simulator.recording().frames())
    decisions = sort_frames(belt, simulator.recording().frames(), region=region, lane_edges_px=[235])
    truth = [simulator.layout.fruit_at(d.frame, d.x_px, d.y_px) for d in decisions]
    assert len(decisions) == 20 and [d.lane + 1 for d in decisions] == [fruit.lane for fruit in truth]
    assert all(d.offset_px == pytest.approx(d.x_px - 320) for d in decisions)


def test_a_fast_cameras_near_copies_are_skipped_with_no_fruit_or_view_lost(small_belt):
    simulator = Simulator(SimConfig(**SMALL_BELT | ROUGH | {"speed_px_s": 600, "debris_share": 0}, fps=60, fruit=120))
    watcher, followed, fruit = Watcher(small_belt), set(), []
    for frame in simulator.recording().frames():
        fruit += watcher.step(frame)
        followed.add(watcher.last and watcher.last.index)
    assert [len(each.crops) for each in fruit] == [VIEWS] * 120 and len(followed) < 0.65 * frame.index


def test_a_steady_belt_is_followed_at_a_whole_pitch_a_step_through_stops_and_dropped_frames():
    look = {"width_px": 960, "height_px": 200, "fps": 60, "lanes": 4, "fruit_px": 40, "spacing": 1.5}
    look |= {"speed_px_s": 1800, "fruit": 1100, "unsteady": True, "dropped_share": 0.02}
    simulator = Simulator(SimConfig(**look))
    pipeline, scorecard = Pipeline(simulated_belt(**look), None, LineConfig()), Scorecard(simulator.layout)
    followed, views = set(), set()
    for frame in simulator.recording().frames():
        for outcome in pipeline.step(frame):
            scorecard.add(outcome.decision)
            views.add(len(outcome.fruit.crops))
        followed.add(pipeline.watcher.last and pipeline.watcher.last.index)
    counts = scorecard.finish(frame.index + 1)
    assert counts["once"] == 1100 and not counts["phantom"] and views == {VIEWS}
    assert len(followed) < 0.65 * frame.index


def test_small_fast_fruit_in_a_large_view_are_learnt():
    look = {"width_px": 1920, "height_px": 1080, "fps": 60, "lanes": 10, "spacing": 1.5, "fruit": 150}
    look |= {"fruit_px": 60, "speed_px_s": 2400}
    _, counts = sort_simulated(simulated_belt(**look), **look)
    assert counts["once"] == 150 and not counts["phantom"]
