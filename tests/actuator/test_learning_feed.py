"""Feeding fruit unjudged, for vision to learn from."""

import pytest

from actuator.line import ENCODER, Line
from actuator.vision import LEARNING

# A new line has no odometer and no scale.
NEW = {"state": "starting", "travel_px": None, "speed_px_s": None, "mm_per_px": None} | LEARNING
SORTING = {"session": "a", "mm_per_px": 0.5}


def feeding(**config):
    line = Line(says=NEW, **config)
    assert not line.actuator.levels.permit
    line.says["learning_feed"] = True
    line.run(50)
    assert line.actuator.levels.permit
    return line


def names(line):
    return [event["event"] for event in line.events]


@pytest.mark.parametrize("config", [{}, {"distance_mm": 400}, {"distance_mm": 400, "encoder": ENCODER}])
def test_a_new_line_feeds_diverts_fires_nothing_and_reports_the_stretch(config):
    line = feeding(**config)
    line.decide("uninspected")
    line.run(1950)
    assert line.actuator.levels.divert and line.actuator.levels.alarm and not line.open_ms
    line.says |= {"learning": "fitting", "learning_feed": False}
    line.run(1000)
    assert not line.actuator.levels.permit
    line.says = SORTING
    line.run(100)
    assert names(line) == ["fault", "learning_feed", "not_armed", "unjudged", "fault", "unjudged", "armed"]
    assert line.only("unjudged", "seconds") == [2.2, 1]
    assert line.only("unjudged", "length_mm") == ([1100, 500] if "encoder" in config else [None, None])
    assert line.actuator.levels.permit and line.actuator.levels.divert
    line.run(1000)
    assert not line.actuator.levels.divert


def test_on_a_line_that_was_sorting_the_queue_is_given_up_and_the_stretch_counts_from_the_last_good_moment():
    line = Line(distance_mm=2000)
    line.decide()
    line.says |= {"state": "fault", "reason": "belt_changed"}
    line.run(500)
    line.says |= {"state": "starting", "learning_feed": True} | LEARNING
    line.run(5450)
    line.says = SORTING
    line.run(50)
    assert line.only("abandoned", "reason") == ["learning_feed"] and not line.open_ms
    assert line.only("unjudged", "length_mm") == [3110]


def test_collecting_for_a_teach_follows_on_as_one_feed_and_a_stop_reports_it():
    line = feeding()
    line.says |= {"state": "teaching", "reason": "collecting", "learning": None}
    line.run(500)
    assert line.actuator.levels.permit
    line.actuator.stop(line.ms / 1000)
    assert names(line) == ["fault", "learning_feed", "unjudged", "stopped"] and not line.actuator.levels.permit


@pytest.mark.parametrize(
    ("spoil", "reason", "within_ms"),
    [
        (lambda line: setattr(line, "heard", False), "status_silent", 351),
        (lambda line: setattr(line, "counted", False), "encoder_lost", 301),
        (lambda line: setattr(line, "seq", 5), "learning_belt", 50),
        (lambda line: setattr(line.actuator, "output_failed", True), "output_failed", 1),
        (lambda line: line.says.update(state="fault", reason="camera_lost"), "camera_lost", 50),
        (lambda line: line.says.update(session="b"), "learning_belt", 50),
    ],
)
def test_any_fault_drops_the_permit(spoil, reason, within_ms):
    line = feeding(distance_mm=400, encoder=ENCODER)
    spoil(line)
    line.run(within_ms)
    assert not line.actuator.levels.permit
    assert names(line)[-2:] == ["unjudged", "fault"] and line.only("fault", "reason")[-1] == reason


def test_a_reason_is_no_permission_and_the_flag_excuses_nothing_while_running():
    assert not Line(says={"state": "fault", "reason": "learning_feed"}).actuator.levels.permit
    assert not Line(says={"learning_feed": True, "mm_per_px": None}, distance_mm=400).actuator.levels.permit
