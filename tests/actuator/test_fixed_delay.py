"""A fixed delay counts from one place in the picture, wherever the fruit was decided."""

from itertools import pairwise

import pytest

from actuator.line import VIEW, Line
from limeline.shots.view import View


def steady(**config):
    line = Line(says=VIEW, **config)
    line.run(1000)
    return line


def test_shots_land_alike_wherever_their_fruit_were_decided():
    line, places = steady(), []
    for lane, offset_px in enumerate((260.0, 230.0, 245.0, 0.0, -280.0)):
        places.append(line.decide(lane=lane, offset_px=offset_px))
        line.run(37)
    line.run(1500)
    shots = dict(zip(line.only("fire", "lane"), line.only("fire"), strict=True))
    datum_mm = View(640, 0, 64).datum_px(1000) / 2
    assert [shots[lane] - place for lane, place in enumerate(places)] == pytest.approx([datum_mm + 250] * 5, abs=1)
    assert not line.lost()


def test_the_noise_of_a_decision_s_speed_does_not_move_its_shot():
    line = steady(delay_ms=3000)
    line.decide(offset_px=-280.0, speed_px_s=500.0)
    line.decide(offset_px=-280.0, speed_px_s=1100.0, lane=1)
    line.run(4000)
    first_ms, second_ms = line.only("fire", "ms")
    assert first_ms == second_ms and not line.lost()


@pytest.mark.parametrize("speed_px_s", [0.0, -300.0])
def test_a_delay_cannot_be_counted_on_a_belt_that_stands_or_runs_back(speed_px_s):
    line = steady(belt_mm=lambda time_s: speed_px_s / 2 * time_s)
    line.decide()
    line.run(1000)
    assert line.lost() == [("unplaced", "belt_stopped")] and line.only("unjudged") and not line.open_ms


def test_a_fruit_decided_on_a_belt_that_barely_moves_is_given_up_as_it_starts():
    line = steady(belt_mm=lambda time_s: 0.05 * time_s + 500 * max(0, time_s - 1.2))
    line.decide(offset_px=-280.0)
    line.run(200)
    assert line.lost() == [("abandoned", "speed_changed")]


@pytest.mark.parametrize("share", [0, 0.5, 1.6])
def test_a_shot_is_given_up_when_the_belt_is_seen_to_change_its_speed(share):
    line = steady(belt_mm=lambda time_s: 500 * (min(time_s, 1.25) + share * max(0, time_s - 1.25)))
    line.decide()
    line.run(1000)
    assert line.lost() == [("abandoned", "speed_changed")] and not line.open_ms


def test_a_shot_that_is_only_in_doubt_is_fired_and_reported():
    line = steady(belt_mm=lambda time_s: 500 * (min(time_s, 1.25) + 0.8 * max(0, time_s - 1.25)))
    line.decide()
    line.run(1000)
    assert line.open_ms and line.lost() == [("contradicted", "speed_changed")]


def test_an_odometer_that_only_assumes_the_motion_is_allowed_its_error():
    line = steady(belt_mm=lambda time_s: 500 * (min(time_s, 1.25) + 0.85 * max(0, time_s - 1.25)), delay_ms=3000)
    line.decide()
    line.measured = False
    line.run(4000)
    assert line.only("fire") and not line.lost()


@pytest.mark.parametrize(
    ("stop_s", "news", "lost"),
    [
        (0, {}, []),
        (0.3, {}, [("contradicted", "speed_changed")]),
        (0, {"epoch": 1}, [("contradicted", "position_lost")]),
    ],
)
def test_in_the_dark_it_fires_by_the_clock_and_is_checked_afterwards(stop_s, news, lost):
    line = steady(belt_mm=lambda time_s: 500 * (min(time_s, 1.3) + max(0, time_s - 1.3 - stop_s)))
    line.decide()
    line.freeze(state="fault", reason="too_dark")
    line.run(800)
    line.thaw(**news)
    line.run(100)
    assert line.only("fire", "seq") == [0] and line.lost() == lost


def test_a_decision_of_an_older_epoch_is_fired_by_its_time_but_cannot_be_confirmed():
    line = steady()
    line.says["epoch"] = 1
    line.run(100)
    line.decide(epoch=0, travel_px=-5000.0)
    line.run(1000)
    assert line.only("fire", "seq") == [0] and line.lost() == [("contradicted", "position_lost")]


@pytest.mark.parametrize(("length_px", "apart_ms"), [(330.0, [110, 110]), (150.0, [75])])
def test_a_clump_gets_a_shot_for_each_fruit_and_never_one_between_two(length_px, apart_ms):
    line = steady(dwell_ms=5)
    line.decide("uninspected", reason="clump", length_px=length_px)
    line.run(1500)
    shots_ms = line.only("fire", "ms")
    assert [later - earlier for earlier, later in pairwise(shots_ms)] == pytest.approx(apart_ms, abs=1)


def test_with_no_scale_a_clump_is_counted_in_vision_s_usual_fruit():
    line = steady(dwell_ms=5)
    line.says["mm_per_px"] = None
    line.decide("uninspected", reason="clump", length_px=4 * 64.0)
    line.run(1500)
    assert len(line.only("fire")) == 4


# The mean offset_px of 60 decisions of release 0.1.0 on the simulator, against which installed delays were set.
@pytest.mark.parametrize(
    ("view", "speed_px_s", "released_px"),
    [
        (View(640, 0, 57), 150, 242.6),
        (View(640, 0, 57), 300, 246.6),
        (View(640, 0, 57), 480, 247.2),
        (View(640, 0, 57), 900, 248.6),
        (View(640, 0, 34), 480, 259.2),
        (View(640, 0, 86), 480, 238.6),
        (View(960, 0, 57), 480, 379.5),
        (View(400, 0, 57), 480, 148.4),
        (View(360, 0, 57), 480, 128.5),
        (View(400, -80, 57), 480, 68.4),
        (View(400, 80, 57), 480, 228.4),
        (View(1280, 0, 114), 600, 492.9),
    ],
)
def test_an_installed_delay_hits_where_it_did(view, speed_px_s, released_px):
    assert abs(view.datum_px(speed_px_s) - released_px) / speed_px_s < 0.012
