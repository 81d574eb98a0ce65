"""Which way the belt runs, how far it has run and how fast, all from the frames."""

from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np

from limeline.config.vision import Direction
from limeline.segment.belt import BeltModel

_DIRECTIONS: tuple[tuple[Direction, Direction], ...] = (("right", "left"), ("down", "up"))
_MARK_LEVELS, _FEWEST_MARKS = 3.0, 40
_MATCHED = 0.5
_SPEED_OVER_S = 0.045  # longer would be steadier, but would lag when the belt brakes


class Odometer:
    def __init__(self) -> None:
        self.velocity = np.zeros(2)  # pixels a frame, x and y
        self.measured = False
        self.axis, self.sign = 0, 1
        self.settled = False  # the belt has run far enough to be sure of its direction
        self.travel_px = self.speed_px_s = 0.0
        self._evidence = np.zeros(2)  # travel in x and y, but no more than a view of it
        self._lately: deque[tuple[float, float]] = deque()  # time and travel

    @property
    def direction(self) -> Direction:
        return _DIRECTIONS[self.axis][self.sign < 0]

    def advance(self, velocity: np.ndarray, frames: int, time_s: float, measured: bool, size: tuple[int, ...]) -> None:
        self.velocity, self.measured = velocity, measured
        evidence = self._evidence + velocity * frames
        self.axis = int(abs(evidence[1]) > abs(evidence[0]))
        self.sign = -1 if evidence[self.axis] < 0 else 1
        self._evidence = evidence / max(1, abs(evidence[self.axis]) / size[self.axis])
        self.settled = abs(evidence[self.axis]) > size[self.axis] / 8
        self.travel_px += self.sign * float(velocity[self.axis]) * frames
        self._lately.append((time_s, self.travel_px))
        while len(self._lately) > 2 and time_s - self._lately[1][0] >= _SPEED_OVER_S:
            self._lately.popleft()
        since_s, from_px = self._lately[0]
        self.speed_px_s = (self.travel_px - from_px) / (time_s - since_s) if time_s > since_s else 0.0

    def cut_off(self, box: Sequence[float]) -> tuple[bool, bool]:
        """Whether the frame cuts off a box upstream, and whether downstream."""
        start, end = bool(np.isinf(box[self.axis])), bool(np.isinf(box[2 + self.axis]))
        return (start, end) if self.sign > 0 else (end, start)

    def shift_of_marks(self, belt: BeltModel, factor: int, frames: int) -> np.ndarray | None:
        """How far the belt's own wear has moved: all that shows a stop while no fruit is in view."""
        if not self.settled:
            return None
        before, after = (_marks(small, empty, self.axis) for small, empty in belt.marks)
        if min(cv2.countNonZero(before), cv2.countNonZero(after)) < _FEWEST_MARKS:
            return None
        reach = before.shape[1] // 4
        fits = cv2.matchTemplate(after, before[:, reach:-reach], cv2.TM_CCORR_NORMED)[0]
        # Rollers fit at several shifts. The smallest change of speed wins.
        expected = reach + self.velocity[self.axis] * frames / factor
        best = 1 + int((fits - 0.3 * np.abs(np.arange(len(fits)) - expected) / reach)[1:-1].argmax())
        left, peak, right = fits[best - 1 : best + 2]
        if peak < _MATCHED:
            return None
        between = np.clip((right - left) / (2 * (2 * peak - left - right) + 1e-6), -0.5, 0.5)
        shift_px = (best - reach + between) * factor
        return np.eye(2)[self.axis] * (shift_px if abs(shift_px) > 0.1 * factor else 0.0)


def _marks(small: np.ndarray, empty: np.ndarray, axis: int) -> np.ndarray:
    """The edges across the belt that are not part of the scene, turned so that they move along the rows."""
    wear = cv2.cvtColor(small.astype(np.float32) - empty, cv2.COLOR_BGR2GRAY)
    edges = cv2.Sobel(cv2.transpose(wear) if axis else wear, -1, 1, 0, scale=1 / 4)
    return edges - np.clip(edges, -_MARK_LEVELS, _MARK_LEVELS)
