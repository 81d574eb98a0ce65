"""How far the belt's own wear has moved: all that shows a stop while no fruit is in view."""

import cv2
import numpy as np

from limeline.segment.belt import BeltFacts
from limeline.segment.detection import Detection
from limeline.segment.scale import shrink

_LONGEST_PX = 480
_MARK_LEVELS, _FEWEST_MARKS = 3.0, 40
_MATCHED = 0.5
_RATE = 0.1  # at which what stands still while the belt runs is learnt, and left out


class BeltMarks:
    def __init__(self, facts: BeltFacts) -> None:
        self._facts = facts
        self._before: np.ndarray | None = None
        self._fixed: np.ndarray | None = None

    def skip(self) -> None:
        self._before = None

    def move(self, image: np.ndarray, detections: list[Detection], expected_px: float) -> float | None:
        """Along the picture's axis, since the frame before. None if too little shows it."""
        edges, factor = self._edges(image, detections)
        before, self._before = self._before, edges
        self._fixed = np.zeros_like(edges) if self._fixed is None else self._fixed
        if before is None:
            return None
        before, after = (_above_noise((each - self._fixed) * (each != 0)) for each in (before, edges))
        if abs(expected_px) > factor:
            cv2.accumulateWeighted(edges, self._fixed, _RATE / 3)
        if min(cv2.countNonZero(before), cv2.countNonZero(after)) < _FEWEST_MARKS:
            return None
        reach = before.shape[1] // 4
        fits = cv2.matchTemplate(after, before[:, reach:-reach], cv2.TM_CCORR_NORMED)[0]
        # Rollers fit at several shifts. The smallest change of speed wins.
        change = np.abs(np.arange(len(fits)) - reach - expected_px / factor) / reach
        best = 1 + int((fits - 0.3 * change)[1:-1].argmax())
        left, peak, right = fits[best - 1 : best + 2]
        if peak < _MATCHED:
            return None
        between = np.clip((right - left) / (2 * (2 * peak - left - right) + 1e-6), -0.5, 0.5)
        shift = float(best - reach + between)
        return shift * factor if abs(shift) > 0.1 else 0.0

    def _edges(self, image: np.ndarray, detections: list[Detection]) -> tuple[np.ndarray, int]:
        """Those across the objects' path, turned so that they move along the rows. A hand's are left out."""
        left, top, right, bottom = map(int, self._facts.path)
        small, factor = shrink(image[top:bottom, left:right], _LONGEST_PX)
        axis = self._facts.course.axis
        edges = cv2.Sobel(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), cv2.CV_32F, 1 - axis, axis, scale=1 / 4)
        margin = 0.3 * self._facts.fruit_px * np.array([-1, -1, 1, 1])
        for each in detections:
            x0, y0, x1, y1 = np.maximum((each.box + margin - (left, top) * 2) / factor, 0).astype(int)
            edges[y0:y1, x0:x1] = 0
        return cv2.transpose(edges) if axis else edges, factor


def _above_noise(edges: np.ndarray) -> np.ndarray:
    return edges - np.clip(edges, -_MARK_LEVELS, _MARK_LEVELS)
