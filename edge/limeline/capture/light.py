"""Tells a belt from a picture that could hide fruit: one that is dark, glaring or covered.

An empty belt may be as dim, as bright or as plain as any of these. So only the extremes are faults by
themselves. Short of them, nearly all of the picture must also have changed from how it has lately been.
"""

import logging
import math
from collections import deque

import cv2
import numpy as np

from limeline.capture.frame import Frame
from limeline.capture.picture import CLIPPED_LEVEL, clipping
from limeline.config.camera import CameraConfig

log = logging.getLogger(__name__)
PROBLEMS = {
    "dark": "The picture is dark. Check the lamps, the lens cap and the exposure.",
    "glare": "The picture is washed out. Shade the belt, or shorten the exposure.",
    "covered": "The picture shows no belt. Uncover the lens, and clean it.",
}
_POINTS, _CELLS = (96, 54), (32, 18)
_FLICKER_S = 0.1  # tracking bridges a gap this short, where a fault would decide the fruit in view twice
_MEMORIES, _MEMORY_GAP_S = 9, 0.5
_NEARLY_ALL = 0.8  # rails may look like the cover, and round fruit leave a fifth of the belt bare
_DIM_FACTOR = 4
_DARKER, _BRIGHTER, _UNLIKE = 0.35, 1.5, 1.6
_PLAIN_LEVELS, _NOISE_LEVELS = 12, 8


class LightCheck:
    """It goes by the frames' own times, so a recording faults at the same frames on every run."""

    def __init__(self, config: CameraConfig, quiet: bool = False) -> None:
        self.fault: str | None = None
        self._config, self._quiet = config, quiet
        self._good_s = self._remembered_s = -math.inf
        self._memories: deque[np.ndarray] = deque(maxlen=_MEMORIES)
        self._usual: np.ndarray | None = None

    def passes(self, frame: Frame) -> bool:
        points = cv2.resize(frame.image, _POINTS, interpolation=cv2.INTER_NEAREST)
        cells = cv2.resize(points, _CELLS, interpolation=cv2.INTER_AREA)
        problem = self._problem(points, cells)
        if problem is None:
            self.fault, self._good_s = None, frame.time_s
            self._remember(cells, frame.time_s)
        elif frame.time_s - self._good_s > _FLICKER_S:
            if self.fault is None and not self._quiet:
                log.warning("%s", PROBLEMS[problem])
            self.fault = problem
        return problem is None

    def _problem(self, points: np.ndarray, cells: np.ndarray) -> str | None:
        config, usual = self._config, self._usual
        if _share_within(cells, 0, config.dark_level - 1) > 0.99:
            return "dark"
        if _share_within(points, CLIPPED_LEVEL, 255) > config.glare_share:
            return "glare"
        if usual is None:
            return None
        dim = _share_within(cells, 0, _DIM_FACTOR * config.dark_level - 1) > _NEARLY_ALL
        if dim and _nearly_all(_grey(cells) < _DARKER * _grey(usual)):
            return "dark"
        if clipping(points) > config.glare_share and _nearly_all(_grey(cells) > _BRIGHTER * _grey(usual)):
            return "glare"
        if cv2.norm(cells, cv2.blur(cells, (3, 3)), cv2.NORM_INF) < _PLAIN_LEVELS:
            unlike = cv2.max(cells, usual) > _UNLIKE * cv2.min(cells, usual).astype(np.float32) + _NOISE_LEVELS
            if _nearly_all(unlike[..., 0] | unlike[..., 1] | unlike[..., 2]):
                return "covered"
        return None

    def _remember(self, cells: np.ndarray, time_s: float) -> None:
        """The median of a few seconds, so that a hand on its way to the lens does not become usual."""
        if time_s - self._remembered_s >= _MEMORY_GAP_S:
            self._remembered_s = time_s
            self._memories.append(cells)
            self._usual = np.sort(np.stack(self._memories), axis=0)[len(self._memories) // 2]


def _share_within(image: np.ndarray, low: int, high: int) -> float:
    inside = cv2.inRange(image, (low,) * 3, (high,) * 3)
    return cv2.countNonZero(inside) / inside.size


def _nearly_all(mask: np.ndarray) -> bool:
    return bool(np.count_nonzero(mask) > _NEARLY_ALL * mask.size)


def _grey(cells: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cells, cv2.COLOR_BGR2GRAY)
