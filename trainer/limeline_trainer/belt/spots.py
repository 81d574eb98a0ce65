"""Where to point a teacher."""

import cv2
import numpy as np

from limeline.segment.colour import largest_channel
from limeline.segment.scale import fitted, rescaled, resized
from limeline_trainer.belt.candidates import Spots
from limeline_trainer.belt.footage import Footage

_MAP_PX, _APART_PX = 160, 4
_WORTH_A_LOOK = 0.35
_MOST_SPOTS = 400
_FULL_LEVELS = 14, 60


def find_spots(footage: Footage) -> list[Spots]:
    """For each frame that has any. The order spreads over the footage, so that the first few show all of it."""
    differences = [largest_channel(cv2.absdiff(small, footage.empty)) for small in footage.smalls]
    # White fruit on a white belt differ from it by little, but by more than anything else does.
    full_levels = float(np.clip(np.percentile(differences, 95), *_FULL_LEVELS))
    found = [
        _spots(footage, number, np.minimum(differences[number] / full_levels, 1))
        for number in range(len(footage.frames))
    ]
    counts = np.array([len(spots.points) for spots in found])
    order: list[int] = []
    apart = np.full(len(found), float(len(found)))
    while (merit := apart * counts**0.25).any():
        order.append(int(merit.argmax()))
        apart = np.minimum(apart, np.abs(np.arange(len(found)) - order[-1]))
    return [found[number] for number in order]


def _spots(footage: Footage, number: int, different: np.ndarray) -> Spots:
    contrast = footage.contrast(number)
    strange = fitted(np.minimum(contrast.bold, 2) + np.clip(contrast.faint, 0, 2) / 2, _MAP_PX)
    # Fruit that are always there and have no colour are within the belt's range. They differ from its mean.
    merit = np.maximum(strange - 0.8, 0) + 0.6 * resized(different, strange.shape[::-1])
    merit = cv2.GaussianBlur(cv2.erode(merit, np.ones((3, 3))), (0, 0), 1.2)
    points: list[tuple[int, int]] = []
    while (best := cv2.minMaxLoc(merit))[1] > _WORTH_A_LOOK and len(points) < _MOST_SPOTS:
        points.append(best[3])
        cv2.circle(merit, best[3], _APART_PX, 0, cv2.FILLED)
    return Spots(number, rescaled(np.reshape(points, (-1, 2)), footage.size[0] / merit.shape[1]))
