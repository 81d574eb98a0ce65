"""The tracker and a fruit's life, on exact maps of discs, with no belt model."""

from collections import Counter

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from limeline.capture.frame import Frame
from limeline.segment.belt import BeltFacts, Course
from limeline.segment.detector import find_objects
from limeline.track.fruit import Ending
from limeline.track.odometer import Odometer
from limeline.track.passage import Passage
from limeline.track.tracker import Tracker

SIZE, FRUIT_PX, CELL_PX = (640, 320), 60, 5
LEVEL = ((1, 0), (0, 0), (0, 0))


class Line:
    def __init__(self, flow=LEVEL, sign=1):
        course, box = Course(axis=0, sign=sign, flow=flow, speed_px_s=400), (0, 0, *SIZE)
        self.facts = BeltFacts(
            frame_px=SIZE, fruit_px=FRUIT_PX, course=course, visible=box, path=box, hides=(), teacher=""
        )
        self.odometer = Odometer()
        self.odometer.set_course(self.facts)
        self.tracker, self.passage = Tracker(self.facts, self.odometer), Passage(self.odometer)
        self.decided, self.view_areas, self.index = [], [], 0

    def see(self, time_s, discs, hidden=None, arm=None):
        """`discs` are x, y and diameter. Nothing is seen in the columns `hidden`. `arm` is a box."""
        maps = np.zeros((2, SIZE[1], SIZE[0]), np.uint8)
        for x, y, diameter in discs:
            for layer, share in ((0, 0.5), (1, 0.27)):
                cv2.circle(maps[layer], (round(x * 8), round(y * 8)), round(diameter * share * 8), 255, -1, shift=3)
        if arm:
            left, top, right, bottom = map(int, arm)
            maps[:, top:bottom, left:right] = 0
            maps[0, top:bottom, left:right] = maps[1, top : bottom - 12, left + 12 : right - 12] = 255
        if hidden:
            maps[:, :, slice(*hidden)] = 0
        chances = np.array(
            [cv2.resize(x, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA) for x in maps]
        )
        left = self.tracker.update(find_objects(chances / np.float32(255), SIZE, np.array(self.facts.visible)), time_s)
        frame, self.index = Frame(self.index, time_s, maps), self.index + 1
        due = self.passage.attend(self.tracker, left.riders, frame)
        self.decided += due.decisions
        self.view_areas += [fruit.sighting.detection.area_px for fruit in due.views]

    @property
    def endings(self):
        return Counter(fruit.ending for fruit in self.decided)


def lot(rng, rows=8, pitch_px=85):
    """Each fruit's distance behind the entrance, its place across the belt, and its diameter."""
    return [
        (60 + row * pitch_px + rng.uniform(-9, 9), lane + rng.uniform(-9, 9), FRUIT_PX * rng.uniform(0.9, 1.1))
        for row in range(rows)
        for lane in (70, 160, 250)
    ]


def at(fruit, travel_px):
    return [(travel_px - behind_px, y, diameter) for behind_px, y, diameter in fruit]


@settings(max_examples=20, deadline=None, derandomize=True)
@given(speeds=st.lists(st.sampled_from([-80, 0, 150, 400, 900]), min_size=4, max_size=8), seed=st.integers(0, 999))
def test_any_pace_with_stops_creeping_back_and_uneven_frames_gives_one_decision_each(speeds, seed):
    rng, line = np.random.default_rng(seed), Line()
    fruit, time_s, travel_px = lot(rng), 0.0, 0.0
    while travel_px < 1500:
        line.see(time_s, at(fruit, travel_px))
        gap_s = rng.choice([1 / 30, 1 / 30, 1 / 30, 1 / 25, 1 / 50])
        time_s += gap_s
        travel_px += gap_s * np.interp(time_s, 0.5 + 0.4 * np.arange(len(speeds) + 2), [400, *speeds, 500])
    assert line.endings == {Ending.VIEWED: len(fruit)}


def test_speed_comes_from_the_times_of_the_frames_and_not_their_numbers():
    line, fruit = Line(), lot(np.random.default_rng(0), rows=14)
    for time_s in [*np.arange(0, 1.2, 1 / 30), *np.arange(1.2, 2.4, 1 / 12)]:
        line.see(time_s, at(fruit, 480 * time_s))
        assert time_s < 0.6 or line.odometer.speed_px_s == pytest.approx(480, rel=0.03)


def test_in_perspective_fruit_grow_quicken_and_fan_out():
    line, fruit = Line(flow=((0.6, -0.2), (0.4 / 320, 0), (0, 0.4 / 320))), lot(np.random.default_rng(0))
    for index in range(170):
        discs = []
        for along_px, y, diameter in at(fruit, 12 * index):
            pace = 0.6 * np.exp(along_px * 0.4 / 320)
            discs.append(((pace - 0.6) * 800, 160 + (y - 160) * pace / 1.4, diameter * (pace / 1.2) ** 0.7 * 0.95))
        line.see(index / 30, discs)
    assert line.endings == {Ending.VIEWED: len(fruit)}


def test_a_belt_that_runs_against_its_learnt_direction_is_followed():
    line, fruit = Line(sign=-1), lot(np.random.default_rng(0))
    for index in range(110):
        line.see(index / 30, at(fruit, 14 * index))
    assert len(line.decided) == len(fruit) and line.odometer.direction == "right"


def test_a_bolt_is_no_fruit():
    line, fruit = Line(), [each for each in lot(np.random.default_rng(0)) if each[1] > 100]
    for index in range(110):
        line.see(index / 30, [*at(fruit, 14 * index), (100, 40, 40), (400, 40, 55)])
    assert len(line.decided + line.passage.end(line.tracker.tracks)) == len(fruit)


@pytest.mark.parametrize("fruit_in_view", [True, False])
def test_a_hand_by_a_stopped_belt_is_no_fruit_and_moves_no_odometer(fruit_in_view):
    line = Line()
    fruit = [each for each in lot(np.random.default_rng(0), rows=4) if each[1] > 200 and fruit_in_view]
    for index in range(70):
        line.see(index / 30, at(fruit, 12 * min(index, 45)))
    stopped_px = line.odometer.travel_px
    for index in range(70, 250):
        x = 300 + 200 * np.sin(index / 15)
        line.see(index / 30, at(fruit, 12 * 45), arm=(x, 0, x + 45, 130 + 60 * np.sin(index / 23)))
    assert line.odometer.travel_px == pytest.approx(stopped_px, abs=3)
    assert len(line.decided + line.passage.end(line.tracker.tracks)) == len(fruit)


@pytest.mark.parametrize("hidden", [(0, 70), (280, 350)], ids=["hood", "strut"])
def test_what_hides_a_part_of_the_belt_costs_no_fruit_and_cuts_no_view(hidden):
    line, fruit = Line(), [(behind_px, y, FRUIT_PX) for behind_px, y, _ in lot(np.random.default_rng(0))]
    for index in range(170):
        line.see(index / 30, at(fruit, 9 * index), hidden)
    assert line.endings == {Ending.VIEWED: len(fruit)}
    assert min(line.view_areas) > 0.94 * max(line.view_areas)


def test_a_fruit_that_the_side_of_the_frame_cuts_can_only_be_rejected():
    line = Line()
    for index in range(70):
        line.see(index / 30, [(12 * index - 40, y, FRUIT_PX) for y in (22, 160, 318)])
    assert sorted((fruit.views, fruit.ending.value) for fruit in line.decided) == [
        (0, "no_whole_view"),
        (1, "no_whole_view"),
        (4, "viewed"),
    ]
