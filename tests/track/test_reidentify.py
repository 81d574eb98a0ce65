"""The belt's move across a gap, from exact landmarks."""

import numpy as np
import pytest

from limeline.segment.belt import BeltFacts, Course
from limeline.track.reidentify import Landmarks, find_move

VIEW = (0, 0, 1200, 600)
COURSE = Course(axis=0, sign=1, flow=((1, 0), (0, 0), (0, 0)), speed_px_s=500)
FACTS = BeltFacts(frame_px=VIEW[2:], fruit_px=40, course=COURSE, visible=VIEW, path=VIEW, hides=(), teacher="")


def lot(rng, lanes, pitch_px, unlike=2.0, jitter_px=5.0):
    places = np.array([(x, 30 + 50 * lane) for x in np.arange(-3000, 1500, pitch_px) for lane in range(lanes)], float)
    return places + rng.uniform(-jitter_px, jitter_px, places.shape), rng.normal(0, unlike, (len(places), 4))


def seen(rng, fruit, moved_px):
    places = fruit[0] + (moved_px, 0) + rng.normal(0, 0.5, fruit[0].shape)
    inside = (places[:, 0] > 0) & (places[:, 0] < VIEW[2])
    return Landmarks(places[inside], rng.normal(fruit[1], 0.3)[inside], np.full(inside.sum(), 27.0))


@pytest.mark.parametrize(("lanes", "pitch_px", "jitter_px"), [(1, 200, 40), (3, 90, 5), (4, 60, 0), (11, 45, 0)])
@pytest.mark.parametrize("seed", range(5))
def test_any_move_is_found_whatever_was_expected_on_cups_and_in_a_crowd_too(lanes, pitch_px, jitter_px, seed):
    rng = np.random.default_rng(seed)
    fruit, moved_px = lot(rng, lanes, pitch_px, jitter_px=jitter_px), rng.uniform(-30, 450)
    move = find_move(seen(rng, fruit, 0), seen(rng, fruit, moved_px), 500, (-250, 750), FACTS)
    assert move.proven and move.along_px == pytest.approx(moved_px, abs=1.5)


@pytest.mark.parametrize("seed", range(5))
def test_no_move_is_proven_by_other_fruit(seed):
    rng = np.random.default_rng(seed)
    fruit = lot(rng, 3, 90)
    move = find_move(seen(rng, fruit, 0), seen(rng, fruit, 1900), 300, (-1000, 3000), FACTS)
    assert move is None or not move.sure


def test_fruit_that_are_all_alike_on_cups_prove_no_move():
    rng = np.random.default_rng(0)
    fruit = lot(rng, 3, 60, unlike=0, jitter_px=0)
    assert not find_move(seen(rng, fruit, 0), seen(rng, fruit, 80), 200, (-100, 300), FACTS).proven
