"""Frames that go missing, as when a box cannot keep up with a live camera."""

import pytest

from limeline.capture.frame import Frame
from limeline.config.sim import SimConfig
from limeline.config.vision import LineConfig
from limeline.crop.watcher import Watcher
from limeline.pipeline import Pipeline
from limeline.sim.camera import Simulator
from limeline.track.views import VIEWS
from support import SMALL_BELT

CROSSING = 26  # frames, on the small belt


def sort_with_gaps(small_belt, inspector, indices, counted=True):
    """The decisions, and the frames at which there was a fault. A camera that skips does not count what it lost."""
    simulator = Simulator(SimConfig(**SMALL_BELT, defect_share=0))
    pipeline, decisions, faults = Pipeline(small_belt, inspector, LineConfig()), [], {}
    for count, index in enumerate(indices):
        frame = Frame(index if counted else count, index / 30, simulator.image(index))
        decisions += [outcome.decision for outcome in pipeline.step(frame)]
        faults |= {index: pipeline.fault} if pipeline.fault else {}
    return decisions, faults


def test_short_gaps_are_bridged(small_belt, inspector):
    decisions, faults = sort_with_gaps(small_belt, inspector, [*range(60), *range(60, 180, 3)])
    assert len(decisions) > 60 and not faults
    assert sum(VIEWS - decision.views for decision in decisions) <= 3


def test_fruit_that_lose_views_are_not_accepted(small_belt, inspector):
    decisions, faults = sort_with_gaps(small_belt, inspector, [*range(60), *range(60, 180, CROSSING // 3 + 2)])
    short = [decision for decision in decisions if decision.views < VIEWS]
    assert len(short) > 30 and all(decision.eject for decision in short)
    assert set(faults.values()) == {"frames_missed"} and max(faults) > 160
    assert "frames_missed" in {decision.reason for decision in short}


def test_fruit_that_came_unseen_after_a_stop_are_not_taken_for_those_that_stood_there(small_belt):
    simulator, watcher = Simulator(SimConfig(**SMALL_BELT)), Watcher(small_belt)
    shown = [*range(60), *[60] * 15, *[None] * 90, *[160] * 15, *range(160, 200)]
    frames = [Frame(index, index / 30, simulator.image(n)) for index, n in enumerate(shown) if n is not None]
    passed = [(fruit.sighting.frame > 160, fruit) for fruit in watcher.watch(frames)]
    in_view = len(small_belt.detect(simulator.image(160)))
    later = len(list(Watcher(small_belt).watch(frames[75:])))
    assert sum(after for after, _ in passed) == later > in_view


@pytest.mark.parametrize("counted", [True, False])
def test_a_gap_in_which_fruit_could_pass_unseen_is_a_fault_that_ends_by_itself(small_belt, inspector, counted):
    decisions, faults = sort_with_gaps(small_belt, inspector, [*range(70), *range(70 + CROSSING, 180)], counted)
    assert set(faults.values()) == {"frames_missed"} and min(faults) == 70 + CROSSING and 29 <= len(faults) <= 31
    assert all(decision.views == VIEWS for decision in decisions if decision.verdict == "accept")
    assert [decision.verdict for decision in decisions[-15:]].count("accept") > 12


@pytest.mark.parametrize("frozen", [8, 15])
def test_a_picture_that_freezes_and_then_jumps_loses_no_fruit(small_belt, frozen):
    """As a recorder or a codec does it, with times that run on."""
    simulator = Simulator(SimConfig(**SMALL_BELT, fruit=60))
    shown = [60 if 60 < index <= 60 + frozen else index for index in range(simulator.layout.frames())]
    frames = [Frame(index, index / 30, simulator.image(n)) for index, n in enumerate(shown)]
    sightings = [fruit.sighting for fruit in Watcher(small_belt).watch(frames)]
    found = [simulator.layout.fruit_at(shown[each.frame], *each.detection.centre) for each in sightings]
    assert sorted(fruit.id for fruit in found) == list(range(60))
