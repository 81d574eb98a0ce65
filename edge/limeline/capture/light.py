"""Holds back a picture that is too dark or too bright to show any fruit.

An empty belt may be dim, bright or plain, so only the extremes count here. The belt's own check finds the rest.
"""

import math

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.capture.picture import CLIPPED_LEVEL
from limeline.config.camera import CameraConfig

PROBLEMS = {
    "dark": "The picture is dark. Check the lamps, the lens cap and the exposure.",
    "glare": "The picture is washed out. Shade the belt, or shorten the exposure.",
    "covered": "The picture shows no belt. Uncover the lens, and clean it.",
}
FLICKER_S = 0.1  # tracking takes a gap this short in its stride
_POINTS, _CELLS = (96, 54), (32, 18)


class LightCheck:
    """It goes by the frames' own times, so a recording faults at the same frames on every run."""

    def __init__(self, config: CameraConfig) -> None:
        self.fault: str | None = None
        self.good_s = -math.inf  # when a frame last passed
        self._config = config

    def passes(self, frame: Frame) -> bool:
        problem = self._problem(frame.image)
        if problem is None:
            self.fault, self.good_s = None, frame.time_s
        elif frame.time_s - self.good_s > FLICKER_S:
            self.fault = problem
        return problem is None

    def _problem(self, image: np.ndarray) -> str | None:
        points = cv2.resize(image, _POINTS, interpolation=cv2.INTER_NEAREST)
        cells = cv2.resize(points, _CELLS, interpolation=cv2.INTER_AREA)
        if _share_within(cells, 0, self._config.dark_level - 1) > 0.99:
            return "dark"
        return "glare" if _share_within(points, CLIPPED_LEVEL, 255) > self._config.glare_share else None


def _share_within(image: np.ndarray, low: int, high: int) -> float:
    inside = cv2.inRange(image, (low,) * 3, (high,) * 3)
    return cv2.countNonZero(inside) / inside.size
