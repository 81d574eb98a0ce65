"""Measures how the belt looks, apart from the fruit on it."""

import math
from collections import deque

import cv2
import numpy as np

from limeline.model.manifest import Scene
from limeline.segment.look import Glance
from limeline.segment.scale import square

_GRID = (6, 4)
_EVERY_S, _RATE = 0.06, 0.2


def rim_sharpness(image: np.ndarray, mask: np.ndarray) -> float:
    """The share of the step from belt to fruit that is made within a pixel of the rim, whatever their colours."""
    rim = cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, square(3))
    near, far = (sum(cv2.mean(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square(n)), rim)) for n in (3, 11))
    return near / max(far, 1.0)


class SceneMeter:
    def __init__(self) -> None:
        self._belt: np.ndarray | None = None  # a running mean of what was bare, and in a fourth channel its weight
        self._sharpnesses: deque[float] = deque(maxlen=60)
        self._time_s = -math.inf

    def add(self, seen: Glance, time_s: float) -> None:
        if time_s - self._time_s >= _EVERY_S:
            self._time_s = time_s
            if self._belt is None or self._belt.shape[:2] != seen.bare.shape:
                self._belt = np.zeros((*seen.bare.shape, 4), np.float32)
            cv2.accumulateWeighted(cv2.cvtColor(seen.image, cv2.COLOR_BGR2BGRA), self._belt, _RATE, seen.bare)

    def add_rim(self, image: np.ndarray, mask: np.ndarray) -> None:
        self._sharpnesses.append(rim_sharpness(image, mask))

    def scene(self) -> Scene | None:
        if self._belt is None or not self._sharpnesses:
            return None
        seen = self._belt[..., 3] > 0
        colours = self._belt[..., :3] * 255 / np.maximum(self._belt[..., 3:], 1e-6)
        colours[~seen] = cv2.mean(colours, seen.view(np.uint8))[:3]
        patches = cv2.resize(colours, _GRID, interpolation=cv2.INTER_AREA).mean(axis=2).ravel() + 1
        return Scene(
            light=list(cv2.mean(colours)[:3]),
            patches=(patches / np.median(patches)).round(3).tolist(),
            sharpness=float(np.median(self._sharpnesses)),
        )
