"""How far the belt ran while it was unseen, from knowing its fruit again by their places, sizes and colours.

It may have braked, stood or crept back meanwhile, so every move that it could have made is weighed.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.belt_motion import split_along
from limeline.track.prediction import as_rows, true_sizes

# How much one fruit may differ from itself: its place in diameters, and more as it goes; its size; its colour.
_PLACE, _PLACE_PER_MOVE, _SIZE, _COLOUR = 0.07, 0.02, 0.06, 0.008
_STRAY = 0.1  # the chance that a fruit has rolled away, or is hidden
_CHANCE_FIT = 0.08  # of two unrelated fruit, where the frames themselves show too few to tell
# Logarithms of odds, against any one other move.
_AS_EXPECTED, _OUT_OF_SIGHT, _SURE = 3.0, 1.0, 2.0
_MOST_WITNESSES, _OPTIONS_EACH = 16, 8


@dataclass(frozen=True)
class Landmarks:
    """The objects of one frame."""

    places: np.ndarray
    looks: np.ndarray  # size and colour, each in units of its usual change. A cut one has NaN for its size.
    reach_px: np.ndarray  # how far from an edge each must be, to be whole for sure

    @classmethod
    def of(cls, image: np.ndarray, detections: list[Detection], facts: BeltFacts) -> "Landmarks":
        colours = np.reshape([_colour(image, each) for each in detections], (-1, 3))
        sizes = np.where([each.whole for each in detections], true_sizes(detections, facts), np.nan)
        rows = as_rows([each.completed(facts.course.axis, facts.fruit_px) for each in detections])
        reach_px = 0.75 * np.sqrt(np.maximum(rows[:, 2], facts.fruit_px**2 / 2))
        return cls(rows[:, :2], np.column_stack([sizes / _SIZE, colours / _COLOUR]), reach_px)


@dataclass(frozen=True)
class Move:
    along_px: float  # of the picture's axis
    witnessed: bool  # else no fruit was in both frames, and it is the move that was expected
    sure: bool  # else another fits nearly as well, so one fruit may be taken for another


def find_move(
    before: Landmarks, after: Landmarks, expected_px: float, limits_px: tuple[float, float], facts: BeltFacts
) -> Move | None:
    """The likeliest within the limits. None if it is likelier that all the fruit have gone out of sight."""
    axis = facts.course.axis
    flow = facts.course.at((before.places[:, None] + after.places) / 2)
    along, across = split_along(after.places - before.places[:, None], flow)
    unlike = np.nanmean((after.looks - before.looks[:, None]) ** 2, axis=2)

    def spread_px(move_px: np.ndarray | float) -> np.ndarray:
        return _PLACE * facts.fruit_px + _PLACE_PER_MOVE * np.abs(move_px)

    def likeness(misses_px: np.ndarray) -> np.ndarray:
        return 1 / ((1 + (misses_px / spread_px(along)) ** 2 / 4) ** 2 * (1 + unlike / 2))

    possible = (limits_px[0] <= along) & (along <= limits_px[1]) & (np.abs(across) < 3 * spread_px(along))
    options = np.append(expected_px, _likeliest(along, likeness(across) * possible))
    fits = []
    for move_px in options:
        pairs = likeness(np.hypot(along - move_px, across))
        stayed, were_there = _in_view(before, move_px, facts), _in_view(after, -move_px, facts)
        best = pairs.max(axis=1, initial=0), pairs.max(axis=0, initial=0)
        fits.append(np.append(best[0][stayed | (best[0] > 0.3)], best[1][were_there | (best[1] > 0.3)]))

    # On cups, or among like fruit, any move by a whole pitch fits well. Only a fit beyond that is evidence.
    distinct = np.abs(options[:, None] - options) > 3 * spread_px(options)[:, None]
    totals, counts = np.array([(each.sum(), len(each)) for each in fits]).T
    chance = (distinct @ totals + 4 * _CHANCE_FIT) / (distinct @ counts + 4)
    odds = np.array(
        [np.log(_STRAY + (1 - _STRAY) * x / usual).sum() / 2 for x, usual in zip(fits, chance, strict=True)]
    )
    odds += _AS_EXPECTED * ~distinct[0]

    chosen = int(odds.argmax())
    overlap_px = facts.visible[2 + axis] - facts.visible[axis] - 2 * facts.fruit_px
    out_of_sight = _OUT_OF_SIGHT if max(map(abs, limits_px)) > overlap_px else -np.inf
    if odds[chosen] < out_of_sight:
        return None
    sure = bool(odds[chosen] > max(0.0, out_of_sight, *odds[distinct[chosen]]) + _SURE)
    agreeing = likeness(np.hypot(along - options[chosen], across)) > 0.3
    return Move(float(np.median(along[agreeing])) if agreeing.any() else expected_px, bool(agreeing.any()), sure)


def _likeliest(along: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """The moves that would carry some of the fruit onto their nearest likenesses."""
    every = len(along) // _MOST_WITNESSES + 1
    best = np.argsort(-likeness[::every], axis=1)[:, :_OPTIONS_EACH]
    moves, likeness = (np.take_along_axis(each[::every], best, 1) for each in (along, likeness))
    return np.asarray(moves[likeness > 0])


def _in_view(landmarks: Landmarks, move_px: float, facts: BeltFacts) -> np.ndarray:
    places, reach_px = landmarks.places + move_px * facts.course.at(landmarks.places), landmarks.reach_px[:, None]
    return np.asarray(((places - reach_px > facts.visible[:2]) & (places + reach_px < facts.visible[2:])).all(axis=1))


def _colour(image: np.ndarray, detection: Detection) -> np.ndarray:
    """The shares of blue, green and red in its middle, which a dimmer lamp does not change."""
    (x, y), half_px = detection.centre, 0.3 * detection.area_px**0.5
    middle = image[max(int(y - half_px), 0) : int(y + half_px) + 1, max(int(x - half_px), 0) : int(x + half_px) + 1]
    levels = np.add(cv2.mean(middle)[:3], 4)
    return np.asarray(levels / levels.sum())
