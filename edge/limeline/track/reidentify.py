"""How far the belt ran while it was unseen, from knowing its fruit again by their places, sizes and colours.

It may have braked, stood or crept back meanwhile, so every move that it could have made is weighed.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.track.belt_motion import split_along
from limeline.track.prediction import as_rows, true_sizes

# How much one fruit may differ from itself: its place in diameters, and more as it goes; its size; its colour.
_PLACE, _PLACE_PER_MOVE, _SIZE, _COLOUR = 0.06, 0.015, 0.06, 0.008
# Fruit lie still on one belt and jostle on another. For each scale of those, how well unrelated fruit usually fit.
_CHANCE_FITS = {0.3: 0.002, 1.0: 0.02, 2.5: 0.1}
_TURNED = 0.15  # how well it fits when it has turned a blemish into view
_STRAY = 0.1  # the chance that a fruit has rolled away, or is hidden
# Logarithms of odds: against chance, in all and for each fruit; against the next best; for a long move backwards.
_WITNESSED, _EACH_WITNESS, _SURE, _BACKWARDS = 1.5, 1.5, 3.0, -3.0
_STEADY, _FEWEST_MOVES = 2, 30  # a steady belt is that much likelier than all other moves, or than so many
_MOST_ROWS, _MOST_WITNESSES, _OPTIONS_EACH = 40, 16, 6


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
    sure: bool  # else another fits nearly as well, so one fruit may be taken for another
    proven: bool  # by the fruit alone, and not because it was expected


def find_move(
    before: Landmarks, after: Landmarks, expected_px: float, limits_px: tuple[float, float], facts: BeltFacts
) -> Move | None:
    """The likeliest within the limits. None if nothing shows it, and the fruit may all have gone out of sight."""
    pairs, sign = _Pairs(before, after, facts), np.sign(sum(limits_px))
    options = np.append(expected_px, pairs.likely_moves(*limits_px))
    distinct = np.abs(options[:, None] - options) > 3 * _spread_px(options, facts)[:, None]
    evidence = np.max([pairs.odds(options, distinct, scale) for scale in _CHANCE_FITS], axis=0)
    as_expected, out_of_sight = _priors(limits_px, facts)
    odds = evidence + as_expected * ~distinct[0] + _BACKWARDS * (options * sign < -facts.fruit_px)

    chosen = int(odds.argmax())
    sure = bool(odds[chosen] >= max(0.0, out_of_sight, *odds[distinct[chosen]]) + _SURE)
    moves_px = pairs.moves_near(options[chosen])
    witnessed = len(moves_px) > 0 and evidence[chosen] > max(_WITNESSED, 0 if sure else _EACH_WITNESS * len(moves_px))
    if witnessed and odds[chosen] > out_of_sight - _SURE:
        return Move(float(np.median(moves_px)), sure, proven=sure and bool(evidence[chosen] > _SURE))
    return Move(expected_px, sure, proven=False) if sure or math.isinf(out_of_sight) else None


def _priors(limits_px: tuple[float, float], facts: BeltFacts) -> tuple[float, float]:
    """The log odds that the belt kept its speed, and that it left no fruit in view, against any one other move."""
    axis, (low_px, high_px), one_px = facts.course.axis, limits_px, _PLACE * facts.fruit_px
    view_px = facts.visible[2 + axis] - facts.visible[axis] - facts.fruit_px
    beyond_px = max(high_px - view_px, 0) + max(-low_px - view_px, 0)
    as_expected = math.log(_FEWEST_MOVES + _STEADY * (high_px - low_px) / one_px)
    return as_expected, math.log(beyond_px / one_px) if beyond_px else -math.inf


class _Pairs:
    """Each object before the gap, in rows, against each one after it."""

    def __init__(self, before: Landmarks, after: Landmarks, facts: BeltFacts) -> None:
        self._every = len(before.places) // _MOST_ROWS + 1  # or a crowd would take so long as to make another gap
        before = Landmarks(*(each[:: self._every] for each in vars(before).values()))
        self._before, self._after, self._facts = before, after, facts
        flow = facts.course.at((before.places[:, None] + after.places) / 2)
        self._along, across = split_along(after.places - before.places[:, None], flow)
        self._spread_px, self._across = _spread_px(self._along, facts), across
        changes = np.nan_to_num(after.looks - before.looks[:, None], nan=0.5)
        self._resized, self._recoloured = changes[..., 0], np.linalg.norm(changes[..., 1:], axis=2)

    def likely_moves(self, low_px: float, high_px: float) -> np.ndarray:
        """Those that would carry some of the fruit onto their nearest likenesses."""
        possible = (low_px <= self._along) & (self._along <= high_px) & (np.abs(self._across) < 5 * self._spread_px)
        every = len(self._along) // _MOST_WITNESSES + 1
        likeness = (self._likeness(1.0) * possible)[::every]
        best = np.argsort(-likeness, axis=1)[:, :_OPTIONS_EACH]
        return np.take_along_axis(self._along[::every], best, 1)[np.take_along_axis(likeness, best, 1) > 0]

    def odds(self, options: np.ndarray, distinct: np.ndarray, scale: float) -> np.ndarray:
        """On cups, or among like fruit, any move by a whole pitch fits well. Only a fit beyond that is evidence."""
        likeness = self._likeness(scale)
        fits = [self._fits(move_px, likeness, scale) for move_px in options]
        totals, counts = np.array([(each.sum(), len(each)) for each in fits]).T
        chances = (distinct @ totals + 4 * _CHANCE_FITS[scale]) / (distinct @ counts + 4)
        ratios = (each / chance for each, chance in zip(fits, chances, strict=True))
        return np.array([np.log(_STRAY + (1 - _STRAY) * each).sum() / 2 for each in ratios])  # each pair counts twice

    def moves_near(self, move_px: float) -> np.ndarray:
        return np.asarray(self._along[np.hypot(self._along - move_px, self._across) < 4 * self._spread_px])

    def _likeness(self, scale: float) -> np.ndarray:
        """In all but their places along the belt. A fruit that turns shows other colours, however still it lies."""
        same_row = _bell(self._across / self._spread_px / scale)
        same_colour = np.maximum(_bell(self._recoloured / max(scale, 1.0)), _TURNED)
        return np.asarray(same_row * _bell(self._resized / scale) * same_colour)

    def _fits(self, move_px: float, likeness: np.ndarray, scale: float) -> np.ndarray:
        """For each object that should be in both frames after that move, or seems to be, its best."""
        misses = (self._along - move_px) / self._spread_px
        fits, near = likeness * _bell(misses / scale), np.hypot(misses, self._across / self._spread_px) < 4
        stayed = _in_view(self._before, move_px, self._facts) | near.any(axis=1)
        were_there = (self._every == 1 and _in_view(self._after, -move_px, self._facts)) | near.any(axis=0)
        return np.append(fits.max(axis=1, initial=0)[stayed], fits.max(axis=0, initial=0)[were_there])


def _spread_px(move_px: np.ndarray, facts: BeltFacts) -> np.ndarray:
    return np.asarray(_PLACE * facts.fruit_px + _PLACE_PER_MOVE * np.abs(move_px))


def _bell(deviations: np.ndarray) -> np.ndarray:
    """With long tails."""
    return np.asarray(1 / (1 + deviations**2 / 3) ** 2)


def _in_view(landmarks: Landmarks, move_px: float, facts: BeltFacts) -> np.ndarray:
    places, reach_px = landmarks.places + move_px * facts.course.at(landmarks.places), landmarks.reach_px[:, None]
    return np.asarray(((places - reach_px > facts.visible[:2]) & (places + reach_px < facts.visible[2:])).all(axis=1))


def _colour(image: np.ndarray, detection: Detection) -> np.ndarray:
    """The shares of blue, green and red in its middle, which a dimmer lamp does not change."""
    (x, y), half_px = detection.centre, 0.3 * detection.area_px**0.5
    middle = image[max(int(y - half_px), 0) : int(y + half_px) + 1, max(int(x - half_px), 0) : int(x + half_px) + 1]
    levels = np.add(cv2.mean(middle)[:3], 4)
    return np.asarray(levels / levels.sum())
