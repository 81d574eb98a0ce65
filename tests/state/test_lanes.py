"""Lanes and the scale are in pixels. On another picture they are right, or a fault."""

import bisect
import random

import pytest

from limeline.config.vision import LineConfig
from limeline.errors import InputError
from limeline.runtime.line_in_force import LineInForce
from limeline.state.framing import Framing
from limeline.state.line_settings import Scale, line_settings_path, read_line_settings, set_lanes, set_scale
from limeline.track.lanes import lane_edges

SMALL, LARGE, TALL = (360, 640, 3), (720, 1280, 3), (480, 640, 3)
SIZES = [(640, 360), (1280, 720), (1920, 1080), (854, 480), (640, 480), (1280, 960), (360, 640), (1280, 360)]


def started(shape, axis=0, **configured):
    in_force = LineInForce(LineConfig(**configured))
    in_force.fit(read_line_settings(), shape, axis)
    return in_force


def store_as_released(edges):
    line_settings_path().parent.mkdir()
    line_settings_path().write_text(f'{{"recipe":"default","lot":"Finca 17","lane_edges_px":{edges},"scale":null}}')


@pytest.mark.parametrize("seed", range(5))
def test_a_place_on_the_belt_keeps_its_drawn_lane_or_the_line_is_in_fault(seed):
    rng = random.Random(seed)
    for _ in range(40):
        drawn, now = (Framing(frame_px=rng.choice(SIZES), axis=rng.randrange(2)) for _ in range(2))
        shares = sorted(rng.sample(range(1, 20), rng.randint(1, 5)))
        set_lanes([share * drawn.across_px / 20 for share in shares], drawn)
        in_force = started(shape := (*now.frame_px[::-1], 3), now.axis)
        same_shape = len({round(each.frame_px[0] / each.frame_px[1], 1) for each in (drawn, now)}) == 1
        assert in_force.fault == (None if same_shape and drawn.axis == now.axis else "lanes_misfit")
        edges = lane_edges(in_force.line, now.axis, shape)
        assert in_force.lanes == len(shares) + 1 and now.holds(edges)
        for place in [] if in_force.fault else [n + 0.5 for n in range(20)]:
            assert bisect.bisect(edges, place * now.across_px / 20) == bisect.bisect(shares, place)


def test_a_misfit_lets_the_belt_be_learnt_and_ends_when_lanes_are_drawn_again(caplog):
    set_lanes([100], Framing(frame_px=(640, 360), axis=0))
    in_force = started(TALL, axis=None)
    assert (in_force.fault, in_force.lanes) == (None, 2)
    in_force.fit(read_line_settings(), TALL, 0)
    assert in_force.fault == "lanes_misfit" and "Draw them again" in caplog.text
    set_lanes([130], Framing(frame_px=(640, 480), axis=0))
    in_force.fit(read_line_settings(), TALL, 0)
    assert (in_force.fault, in_force.line.lane_edges_px) == (None, (130,))


def test_one_lane_fits_any_picture():
    set_lanes([], Framing(frame_px=(640, 360), axis=0))
    in_force = started(TALL, 1, lanes=4)
    assert (in_force.fault, in_force.lanes) == (None, 1)


@pytest.mark.parametrize("stored", [True, False])
def test_edges_with_no_picture_hold_for_the_first_that_they_are_used_on(stored, caplog):
    configured = {} if stored else {"lane_edges_px": (120, 240)}
    store_as_released([120.0, 240.0] if stored else "null")
    before = line_settings_path().read_bytes()
    first = started(SMALL, **configured)
    assert (first.fault, first.line.lane_edges_px) == (None, (120, 240)) and "which picture" in caplog.text
    assert started(LARGE, **configured).fault == started(SMALL, 1, **configured).fault == "lanes_misfit"
    assert started(SMALL, **configured).fault is None and line_settings_path().read_bytes() == before


@pytest.mark.parametrize("edges", [(240, 480), (180, 360), (0, 180), (-5,)])
def test_edges_outside_the_picture_are_a_fault(edges):
    assert started(SMALL, lane_edges_px=edges).fault == "lanes_misfit"
    assert started(SMALL, lane_edges_px=edges, frame_px=(640, 360)).fault == "lanes_misfit"
    store_as_released(list(edges))
    assert started(SMALL).fault == "lanes_misfit"


def test_the_configuration_may_say_which_picture_its_pixels_are_for():
    started(SMALL, lane_edges_px=(180,))
    configured = {"lane_edges_px": (180,), "mm_per_px": 0.5, "frame_px": (1280, 720)}
    right, wrong = started(LARGE, **configured), started(SMALL, **configured)
    assert (right.fault, right.line.mm_per_px) == (None, 0.5)
    assert (wrong.fault, wrong.line.mm_per_px) == ("frame_size_changed", None)


def test_a_scale_from_another_picture_is_a_fault_and_no_older_one_takes_its_place():
    set_scale(Scale(mm_per_px=0.52, frame_px=(640, 360)))
    right, wrong = started(SMALL, mm_per_px=0.5), started(LARGE, mm_per_px=0.5)
    assert (right.fault, right.line.mm_per_px) == (None, 0.52)
    assert (wrong.fault, wrong.line.mm_per_px) == ("scale_misfit", None)
    set_scale(None)
    wrong.fit(read_line_settings(), LARGE, 0)
    assert (wrong.fault, wrong.line.mm_per_px) == (None, 0.5)


@pytest.mark.parametrize("edges", [[0], [360], [90, 90], [float("nan")], list(range(1, 65))])
def test_lanes_that_the_picture_cannot_hold_are_refused(edges):
    with pytest.raises(InputError, match="between 0 and 360"):
        set_lanes(edges, Framing(frame_px=(640, 360), axis=0))
